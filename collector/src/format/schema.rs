//! How a table is declared. Every cell is one 64-bit word, and the word 0 is "unknown" wherever a
//! column can be unknown, so that a column which an older file lacks reads correctly as zeroes.

use super::texts::TextId;

/// The most columns that a table may have.
pub const MAX_COLUMNS: usize = 32;

/// One kind of row.
#[derive(Debug)]
pub struct Table {
    pub id: u16,
    pub name: &'static str,
    pub doc: &'static str,
    pub shape: Shape,
    pub columns: &'static [Column],
}

/// Where a table's rows stand in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// No time: a name or a fact that events refer to. A later row with the same key replaces an earlier one.
    Definition,
    /// Column 0 is the time.
    Instant,
    /// Column 0 is the start and column 1 the signed duration.
    Span,
    /// Something that happened, at a time that its source does not give.
    Untimed,
}

impl Shape {
    pub const fn has_time(self) -> bool {
        matches!(self, Self::Instant | Self::Span)
    }
}

#[derive(Debug)]
pub struct Column {
    pub name: &'static str,
    pub doc: &'static str,
    pub storage: Storage,
    pub meaning: Meaning,
}

/// How a word holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Unsigned,
    /// Zigzag-coded.
    Signed,
    /// 0 is unknown; otherwise the value plus one.
    Optional,
    Flag,
    /// The bits of a 64-bit floating-point number.
    Real,
    /// 0 is none; otherwise a text of the segment, counted from one.
    Text,
    /// 0 is unknown; otherwise one of these names, counted from one.
    Choice(&'static [&'static str]),
}

/// What a value stands for, so that a reader can show a table that it has no code for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Plain,
    /// Nanoseconds of `CLOCK_BOOTTIME`.
    Time,
    /// A number that mostly grows from row to row.
    Serial,
    Address,
    /// A text whose parents are the enclosing ranges.
    Path,
    /// The id of a row of the `symbols` table.
    Symbol,
    /// The id of a row of the `operations` table.
    Operation,
    /// The id of a row of the `devices` table.
    Device,
}

/// A value that fits one word.
pub trait Cell: Copy {
    const STORAGE: Storage;
    fn to_word(self) -> u64;
    fn from_word(word: u64) -> Self;
}

macro_rules! cell {
    ($type:ty, $storage:ident, |$value:ident| $to:expr, |$word:ident| $from:expr) => {
        impl Cell for $type {
            const STORAGE: Storage = Storage::$storage;
            #[inline]
            fn to_word(self) -> u64 {
                let $value = self;
                $to
            }
            #[inline]
            fn from_word($word: u64) -> Self {
                $from
            }
        }
    };
}

cell!(u64, Unsigned, |value| value, |word| word);
cell!(i64, Signed, |value| ((value << 1) ^ (value >> 63)) as u64, |word| (word >> 1) as i64
    ^ -((word & 1) as i64));
cell!(Option<u64>, Optional, |value| value.map_or(0, |known| known.wrapping_add(1)), |word| word
    .checked_sub(1));
cell!(f64, Real, |value| value.to_bits(), |word| f64::from_bits(word));
cell!(bool, Flag, |value| value.into(), |word| word != 0);
cell!(Option<TextId>, Text, |value| value.map_or(0, |id| id.number().into()), |word| TextId::new(
    word as u32
));

/// A typed row of a table.
pub trait Row: Copy + Default + Send + Sync + 'static {
    const TABLE: &'static Table;
    type Words: AsRef<[u64]>;
    fn to_words(&self) -> Self::Words;
    /// Builds a row from the word at each column position.
    fn from_words(word: impl Fn(usize) -> u64) -> Self;
}

/// A row that lasts: the half-open interval from its start to its end.
pub trait Span: Row {
    fn start_ns(&self) -> u64;
    /// As recorded: negative where the source reported an end before the start.
    fn raw_duration_ns(&self) -> i64;
    /// The duration, with an inverted one counted as zero.
    fn elapsed_ns(&self) -> u64 {
        self.raw_duration_ns().max(0) as u64
    }
    fn end_ns(&self) -> u64 {
        self.start_ns().saturating_add(self.elapsed_ns())
    }
}

impl Table {
    /// The position of a column. In a constant, a wrong name fails to compile.
    pub const fn position(&self, name: &str) -> usize {
        let mut position = 0;
        while !self.columns[position].name.as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
            position += 1;
        }
        position
    }

    pub(crate) fn text_positions(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|&position| self.columns[position].storage == Storage::Text)
    }
}

/// Declares an enumeration that is stored as a [`Storage::Choice`]. Variants may only be appended.
macro_rules! choice {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$variant_meta])* $variant,)+ }

        impl $name {
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];
            const NAMES: &'static [&'static str] = &[$($text),+];

            pub const fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl Cell for Option<$name> {
            const STORAGE: Storage = Storage::Choice($name::NAMES);
            #[inline]
            fn to_word(self) -> u64 {
                self.map_or(0, |choice| choice as u64 + 1)
            }
            #[inline]
            fn from_word(word: u64) -> Self {
                $name::ALL.get((word as usize).wrapping_sub(1)).copied()
            }
        }
    };
}

/// Declares a table: its row type and its description. Columns may only be appended.
///
/// The shapes `Instant`, `Span` and `Launched` bring their leading columns with them.
macro_rules! table {
    ($(#[doc = $doc:literal])+ Instant $row:ident = ($id:literal, $name:literal) { $($columns:tt)* }) => {
        table!(@declare Instant [$($doc)+] $row $id $name {
            /// When it happened.
            time_ns: u64 as Time,
            $($columns)*
        });
    };
    ($(#[doc = $doc:literal])+ Span $row:ident = ($id:literal, $name:literal) { $($columns:tt)* }) => {
        table!(@declare Span [$($doc)+] $row $id $name {
            /// When it began.
            start_ns: u64 as Time,
            /// How long it lasted; negative if its source reported inverted times.
            duration_ns: i64,
            $($columns)*
        });
        impl Span for $row {
            #[inline]
            fn start_ns(&self) -> u64 { self.start_ns }
            #[inline]
            fn raw_duration_ns(&self) -> i64 { self.duration_ns }
        }
    };
    ($(#[doc = $doc:literal])+ Launched $row:ident = ($id:literal, $name:literal) { $($columns:tt)* }) => {
        table!($(#[doc = $doc])+ Span $row = ($id, $name) {
            /// Its number among this process's rows of the table.
            id: Option<u64> as Serial,
            /// The thread that launched it.
            thread: Option<u64>,
            /// The id of the outermost HIP call that launched it; unknown if it is unlinked.
            call: Option<u64> as Serial,
            /// That call's operation.
            operation: Option<u64> as Operation,
            /// When it was enqueued.
            launch_ns: Option<u64> as Time,
            /// The stream of that call.
            stream: Option<u64> as Address,
            /// The innermost push/pop range of the launching thread.
            range: Option<TextId> as Path,
            /// Whether a graph replay launched it.
            graph: bool,
            $($columns)*
        });
    };
    ($(#[doc = $doc:literal])+ $shape:ident $row:ident = ($id:literal, $name:literal) { $($columns:tt)* }) => {
        table!(@declare $shape [$($doc)+] $row $id $name { $($columns)* });
    };
    (@meaning) => { Meaning::Plain };
    (@meaning $meaning:ident) => { Meaning::$meaning };
    (@declare $shape:ident [$($doc:literal)+] $row:ident $id:literal $name:literal {
        $($(#[doc = $column_doc:literal])+ $column:ident: $type:ty $(as $meaning:ident)?,)+
    }) => {
        $(#[doc = $doc])+
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct $row { $($(#[doc = $column_doc])+ pub $column: $type,)+ }

        impl Row for $row {
            const TABLE: &'static Table = &Table {
                id: $id,
                name: $name,
                doc: concat!($($doc),+).trim_ascii(),
                shape: Shape::$shape,
                columns: &[$(Column {
                    name: stringify!($column),
                    doc: concat!($($column_doc),+).trim_ascii(),
                    storage: <$type as Cell>::STORAGE,
                    meaning: table!(@meaning $($meaning)?),
                }),+],
            };
            type Words = [u64; [$(stringify!($column)),+].len()];

            #[inline]
            fn to_words(&self) -> Self::Words {
                [$(self.$column.to_word()),+]
            }
            #[inline]
            fn from_words(word: impl Fn(usize) -> u64) -> Self {
                Self { $($column: Cell::from_word(word(const { Self::TABLE.position(stringify!($column)) })),)+ }
            }
        }
        const _: () = assert!($row::TABLE.columns.len() <= MAX_COLUMNS);
    };
}

pub(super) use {choice, table};

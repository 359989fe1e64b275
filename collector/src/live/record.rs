//! What threads put in rings. A record is a header word, one word of ticks, then by kind:
//!
//! ```text
//!   kind         header's value   after the ticks
//!   ThreadStart  thread id
//!   ThreadEnd
//!   Enter        operation        CallArgs, if there are any
//!   Exit         result           CallArgs, if the call gave any back
//!   CallText     text length      text
//!   Push, Mark   text length      text
//!   Pop
//!   Frame        text length      text
//!   FrameEnd     frames above it
//!   RangeStart   text length      id, text
//!   RangeStop                     id
//!   Row          table            the row's words, then a length and a text for each of its texts
//!   Done         table            id, start_ns, end_ns
//!   Switch       thread id or 0
//!   Unload       table            id
//! ```
//!
//! Texts are padded to whole words.

use crate::format::tables::{Direction, Domain};
use crate::format::{Cell, TextId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    ThreadStart,
    ThreadEnd,
    Enter,
    Exit,
    CallText,
    Push,
    Pop,
    Mark,
    RangeStart,
    RangeStop,
    Row,
    Done,
    Switch,
    Unload,
    Frame,
    FrameEnd,
}

impl Kind {
    const ALL: [Self; 16] = {
        use Kind::*;
        [
            ThreadStart,
            ThreadEnd,
            Enter,
            Exit,
            CallText,
            Push,
            Pop,
            Mark,
            RangeStart,
            RangeStop,
            Row,
            Done,
            Switch,
            Unload,
            Frame,
            FrameEnd,
        ]
    };
}

pub mod flag {
    /// Ranges and `Switch`: recording is on.
    pub const RECORDING: u8 = 1;
    /// `Enter`: a graph capture is open.
    pub const CAPTURING: u8 = 1;
    /// `Enter`: the call copies memory.
    pub const COPIES: u8 = 2;
    /// `Enter`: the call makes no row, and only lends its stream and size to the work that it launches.
    pub const HIDDEN: u8 = 4;
    /// `Exit`: the value is a status.
    pub const HAS_RESULT: u8 = 1;
    /// `CallText`: the arguments on exit, not on entry.
    pub const ON_EXIT: u8 = 1;
    /// `Row`: GPU work, which takes its call, stream and range from the thread.
    pub const LINKED: u8 = 1;
    /// `Row`: its times will follow in a `Done`.
    pub const PENDING: u8 = 2;
    /// `Row`: launched by a graph replay.
    pub const GRAPH: u8 = 4;
}

/// Words before a record's body.
pub const PREFIX_WORDS: usize = 2;

/// ```text
///   bits 0..8 kind   8..16 flags   16..32 words in the whole record   32..64 value
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Header(pub u64);

impl Header {
    #[inline]
    pub fn new(kind: Kind, flags: u8, value: u32, body_words: usize) -> Self {
        let words = (PREFIX_WORDS + body_words) as u64;
        debug_assert!(words <= u16::MAX.into());
        Self(kind as u64 | u64::from(flags) << 8 | words << 16 | u64::from(value) << 32)
    }

    #[inline]
    pub fn kind(self) -> Option<Kind> {
        Kind::ALL.get(usize::from(self.0 as u8)).copied()
    }

    /// Whether it is of that kind, and has no body.
    #[inline]
    pub fn is_bare(self, kind: Kind) -> bool {
        self.0 as u8 == kind as u8 && self.words() == PREFIX_WORDS as u64
    }

    /// Of an `Exit`.
    #[inline]
    pub fn result(self) -> Option<u64> {
        self.has(flag::HAS_RESULT).then_some(self.value().into())
    }

    #[inline]
    pub fn has(self, flag: u8) -> bool {
        (self.0 >> 8) as u8 & flag != 0
    }

    #[inline]
    pub fn words(self) -> u64 {
        self.0 >> 16 & 0xffff
    }

    #[inline]
    pub fn value(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// The id of a domain's operation in the `operations` table.
pub const fn operation_id(domain: Domain, operation: u16) -> u32 {
    (domain as u32) << 16 | operation as u32
}

pub const fn is_hip_operation(id: u64) -> bool {
    id >> 16 == Domain::Hip as u64
}

/// The arguments that a call's row keeps; see the `calls` table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallArgs {
    pub stream: Option<u64>,
    pub event: Option<u64>,
    pub bytes: Option<u64>,
    pub direction: Option<Direction>,
    pub address: Option<u64>,
    pub source_address: Option<u64>,
    pub value: Option<u64>,
}

impl CallArgs {
    pub(super) const WORDS: usize = 7;

    pub(super) fn to_words(self) -> [u64; Self::WORDS] {
        [
            self.stream.to_word(),
            self.event.to_word(),
            self.bytes.to_word(),
            self.direction.to_word(),
            self.address.to_word(),
            self.source_address.to_word(),
            self.value.to_word(),
        ]
    }

    pub(super) fn from_words(word: impl Fn(usize) -> u64) -> Self {
        Self {
            stream: Cell::from_word(word(0)),
            event: Cell::from_word(word(1)),
            bytes: Cell::from_word(word(2)),
            direction: Cell::from_word(word(3)),
            address: Cell::from_word(word(4)),
            source_address: Cell::from_word(word(5)),
            value: Cell::from_word(word(6)),
        }
    }
}

/// The texts of one row on its way through a ring.
#[derive(Debug, Default)]
pub struct RowTexts<'a> {
    texts: [&'a [u8]; RowTexts::MAX],
    len: usize,
}

impl<'a> RowTexts<'a> {
    pub(super) const MAX: usize = 3;

    /// The cell for this text.
    pub fn add(&mut self, text: &'a (impl AsRef<[u8]> + ?Sized)) -> Option<TextId> {
        self.texts[self.len] = text.as_ref();
        self.len += 1;
        TextId::new(self.len as u32)
    }

    pub(super) fn as_slice(&self) -> &[&'a [u8]] {
        &self.texts[..self.len]
    }
}

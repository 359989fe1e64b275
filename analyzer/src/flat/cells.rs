//! Turns a batch's words into the cells that users see, a column at a time.

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::HashMap;
use roctape_collector::format::tables::{Pause, Range};
use roctape_collector::format::{self, Cell, Meaning, Row, Shape, Storage, TextList};

use super::Column;
use super::columns::{Named, Origin};
use super::processes::Fact;
use crate::model::{Batch, Process, Trace, Window};

const PATH_SEPARATOR: &str = " > ";

/// One column of some rows. `None` is unknown.
#[derive(Debug, PartialEq)]
pub enum Cells {
    /// An address comes as its bits.
    Integers(Vec<Option<i64>>),
    Reals(Vec<f64>),
    Flags(Vec<bool>),
    /// Each row is a position in `values`.
    Texts {
        values: Vec<String>,
        rows: Vec<Option<u32>>,
    },
}

/// Some rows of one table and one process.
pub struct Rows<'a> {
    trace: &'a Trace,
    process: &'a Process,
    len: usize,
    declared: &'static [format::Column],
    words: Vec<Cow<'a, [u64]>>,
    texts: Cow<'a, TextList>,
}

impl<'a> Rows<'a> {
    pub(super) fn of_process(trace: &'a Trace, process: &'a Process) -> Self {
        Self { trace, process, len: 1, declared: &[], words: Vec::new(), texts: Cow::default() }
    }

    pub(super) fn of_batch(
        trace: &'a Trace,
        table: &'static format::Table,
        batch: &'a Batch,
        window: Window,
    ) -> Self {
        let process = batch.process;
        let words = match table.id {
            id if id == Range::TABLE.id => {
                transposed(batch.rows().map(|row| process.clip_range(row, window)))
            }
            id if id == Pause::TABLE.id => {
                transposed(batch.rows().map(|row| process.clip_pause(row, window)))
            }
            _ => (0..table.columns.len()).map(|position| batch.words(position).into()).collect(),
        };
        let texts = Cow::Borrowed(&batch.texts);
        let mut rows = Self { trace, process, len: batch.len(), declared: table.columns, words, texts };
        // A scan gives all of a table without times. A window holds those rows that have one after all.
        if table.shape == Shape::Untimed && window != Window::ALL {
            let time = table.columns.iter().position(|column| column.meaning == Meaning::Time);
            let time_ns = |word| Some(process.trace_ns(number(&table.columns[time?], word)?));
            rows.retain(time.unwrap_or(0), |word| {
                time_ns(word).is_some_and(|time_ns| window.contains(time_ns))
            });
        }
        rows
    }

    /// Keeps the rows whose word in one column passes.
    pub(super) fn retain(&mut self, position: usize, keep: impl FnMut(u64) -> bool) {
        let kept: Vec<bool> = self.words[position].iter().copied().map(keep).collect();
        for column in &mut self.words {
            *column = column.iter().zip(&kept).filter(|(_, kept)| **kept).map(|(&word, _)| word).collect();
        }
        self.len = self.words[position].len();
    }

    pub fn process(&self) -> &Process {
        self.process
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// `column` is one of those that were read.
    pub fn cells(&self, column: &Column) -> Cells {
        match column.origin {
            Origin::Process(fact) => self.fact(fact),
            Origin::Stored(position) => self.stored(position),
            Origin::End => {
                let end = |(&start, &duration)| {
                    Some(self.process.signed_trace_ns(start).saturating_add(i64::from_word(duration).max(0)))
                };
                Cells::Integers(self.words[0].iter().zip(&*self.words[1]).map(end).collect())
            }
            Origin::Name(position, named) => {
                self.texts(position, |word| self.name(named, number(&self.declared[position], word)?))
            }
            Origin::Path(position) => self.texts(position, |word| {
                let path = self.texts.path(Cell::from_word(word));
                (!path.is_empty()).then(|| path.join(PATH_SEPARATOR))
            }),
            Origin::Function(position) => {
                self.texts(position, |word| Some(self.functions(word)?.pop()?.to_string()))
            }
            Origin::Functions(position) => {
                self.texts(position, |word| Some(self.functions(word)?.join(PATH_SEPARATOR)))
            }
            Origin::Depth(position) => self.integers(position, |word| {
                Some(self.texts.depth(Cell::from_word(word)).checked_sub(1)? as i64)
            }),
        }
    }

    fn fact(&self, fact: Fact) -> Cells {
        let text = |value: Option<String>| Cells::Texts {
            rows: vec![value.is_some().then_some(0); self.len],
            values: Vec::from_iter(value),
        };
        match fact {
            Fact::Integer(of) => Cells::Integers(vec![of(self.process); self.len]),
            Fact::Flag(of) => Cells::Flags(vec![of(self.process); self.len]),
            Fact::Text(of) => text(of(self.process)),
            Fact::Property(key) => text(self.process.property(key).map(String::from)),
        }
    }

    fn stored(&self, position: usize) -> Cells {
        let (declared, words) = (&self.declared[position], self.words[position].iter().copied());
        match declared.storage {
            Storage::Flag => Cells::Flags(words.map(Cell::from_word).collect()),
            Storage::Real => Cells::Reals(words.map(Cell::from_word).collect()),
            Storage::Text => {
                self.texts(position, |word| self.texts.get(Cell::from_word(word)).map(String::from))
            }
            Storage::Choice(names) => {
                self.texts(position, |word| names.get(word.checked_sub(1)? as usize).map(|&name| name.into()))
            }
            Storage::Signed => self.integers(position, |word| Some(i64::from_word(word))),
            // A capture filter's 0 is no reading of the clock: it has held from the start.
            Storage::Unsigned if declared.name == "since_ns" => self.integers(position, |word| {
                Some(if word == 0 { 0 } else { self.process.signed_trace_ns(word) })
            }),
            _ if declared.meaning == Meaning::Time => {
                self.integers(position, |word| Some(self.process.signed_trace_ns(number(declared, word)?)))
            }
            Storage::Unsigned | Storage::Optional => {
                self.integers(position, |word| Some(number(declared, word)? as i64))
            }
        }
    }

    fn functions(&self, stack: u64) -> Option<Vec<Arc<str>>> {
        let ids = self.trace.functions_of(self.process, Some(self.texts.get(Cell::from_word(stack))?), false);
        Some(ids.into_iter().map(|id| self.trace.function(id).name).collect())
    }

    fn name(&self, named: Named, id: u64) -> Option<String> {
        let process = self.process;
        match named {
            Named::Kernel => {
                process.symbols.get(&id)?.raw_name.as_ref().map(|_| process.kernel_name(id).into())
            }
            Named::Category => Some(match self.trace.kernel_class(process, id) {
                class if class.is_communication() => "communication".into(),
                class if class.is_copy() => "copy".into(),
                _ => "compute".into(),
            }),
            Named::Operation => process.operations.get(&id)?.name.clone(),
            Named::Device => Some(process.device_label(Some(id))),
            Named::Thread => process.thread_name(id).map(String::from),
            Named::Stream => Some(process.stream_label(id).into()),
        }
    }

    fn integers(&self, position: usize, cell: impl Fn(u64) -> Option<i64>) -> Cells {
        Cells::Integers(self.words[position].iter().copied().map(cell).collect())
    }

    /// Spells each distinct word once.
    fn texts(&self, position: usize, spell: impl Fn(u64) -> Option<String>) -> Cells {
        let (mut values, mut known) = (Vec::new(), HashMap::new());
        let mut place = |word| {
            values.push(spell(word)?);
            Some(values.len() as u32 - 1)
        };
        let rows = self.words[position].iter().map(|&word| *known.entry(word).or_insert_with(|| place(word)));
        Cells::Texts { rows: rows.collect(), values }
    }
}

fn number(declared: &format::Column, word: u64) -> Option<u64> {
    if declared.storage == Storage::Optional { Cell::from_word(word) } else { Some(word) }
}

fn transposed<'a, R: Row>(rows: impl Iterator<Item = R>) -> Vec<Cow<'a, [u64]>> {
    let rows: Vec<_> = rows.map(|row| row.to_words()).collect();
    (0..R::TABLE.columns.len()).map(|at| rows.iter().map(|words| words.as_ref()[at]).collect()).collect()
}

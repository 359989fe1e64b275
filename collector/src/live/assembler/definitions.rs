//! Gives each piece of the trace the definitions that its rows need.

use super::Assembler;
use super::launches::column;
use crate::format::tables::{CodeObject, Counter, CpuSample, Kernel, PcSample, Symbol, Transfer, Trigger};
use crate::format::{Cell, Row, Table, file_header};
use crate::live::catalog::{Definition, Key};
use crate::live::triggers::Reason;

impl Assembler {
    pub fn define(&mut self, definition: Definition) {
        self.catalog.define(definition, &mut self.encoder, &mut self.texts);
    }

    pub fn set_property(&mut self, key: &str, value: impl ToString) {
        self.define(Definition::property(key, &value.to_string()));
    }

    pub fn add_trigger(&mut self, snapshot: u64, reason: &Reason) {
        let (start_ns, duration_ns) = (reason.start_ns, reason.duration_ns as i64);
        let row = Trigger { start_ns, duration_ns, snapshot, reason: self.texts.text(&reason.text) };
        self.push(&row);
    }

    /// Starts a file, with the names of all that is open.
    pub fn begin_piece(&mut self) {
        self.encoder.bytes.extend(file_header());
        self.catalog.begin_piece(&mut self.encoder, &mut self.texts);
        let mut threads: Vec<_> = self.threads.iter().map(|thread| thread.id).collect();
        threads.extend(self.process_ranges.values().map(|open| open.row.thread));
        let mut keys = Vec::new();
        for table in [Kernel::TABLE, Transfer::TABLE] {
            for words in self.in_flight.of(table) {
                threads.push(Cell::from_word(words[column::THREAD]));
                keys.extend(symbol_of(table, words));
            }
        }
        threads.dedup();
        keys.extend(threads.into_iter().flatten().flat_map(Key::thread_names));
        self.need(keys);
    }

    pub(super) fn need(&mut self, keys: impl IntoIterator<Item = Key>) {
        keys.into_iter().for_each(|key| self.catalog.need(key, &mut self.encoder, &mut self.texts));
    }
}

pub(super) fn symbol_of(table: &Table, words: &[u64]) -> Option<Key> {
    const SYMBOL: usize = Kernel::TABLE.position("symbol");
    const COUNTED_SYMBOL: usize = Counter::TABLE.position("symbol");
    let position = (table.id == Kernel::TABLE.id).then_some(SYMBOL);
    let position = position.or((table.id == Counter::TABLE.id).then_some(COUNTED_SYMBOL))?;
    Some(Key::of(Symbol::TABLE, words[position]))
}

/// A sample can come in a later piece than its kernel, and be in another code object.
pub(super) fn of_sample(table: &Table, words: &[u64]) -> impl Iterator<Item = Key> + use<> {
    let sample = (table.id == PcSample::TABLE.id).then(|| PcSample::from_words(|position| words[position]));
    let PcSample { symbol, code_object, .. } = sample.unwrap_or_default();
    let keys = [(Symbol::TABLE, symbol), (CodeObject::TABLE, code_object)];
    keys.into_iter().filter_map(|(table, id)| Some(Key::of(table, id?)))
}

/// A thread that is only sampled has no ring, by which its name would be kept.
pub(super) fn of_cpu_sample(table: &Table, words: &[u64]) -> impl Iterator<Item = Key> + use<> {
    const THREAD: usize = CpuSample::TABLE.position("thread");
    let thread = (table.id == CpuSample::TABLE.id).then(|| Cell::from_word(words[THREAD]));
    thread.flatten().into_iter().flat_map(Key::thread_names)
}

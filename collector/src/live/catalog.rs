//! The definitions that a later piece of the trace may need again.
//!
//! Facts about the process are repeated in every piece, and symbols and thread names only in those
//! that refer to them. What the program has unloaded or ended is kept a while longer, for the
//! records that are still in the rings. A log of it all lies in the arena, for a rescuer.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::Ordering;

use super::arena::Arena;
use crate::format::tables::{
    self, CaptureFilter, CodeObject, Device, Label, Module, Operation, Property, Source, Subject, Symbol,
};
use crate::format::{Cell, MAX_COLUMNS, Row, SegmentEncoder, Table, TextId, Texts};

const BY_ID: [&Table; 5] = [Module::TABLE, Operation::TABLE, Device::TABLE, CodeObject::TABLE, Symbol::TABLE];
/// How many of each class are kept once they are retired.
const MAX_RETIRED: usize = 2048;
/// The log is rewritten once it has grown by its first size and this much.
const SPARE_LOG_WORDS: usize = 8 << 10;

/// A definition replaces the one with the same key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// The table, and a label's subject.
    class: (u16, u64),
    id: u64,
}

impl Key {
    pub fn of(table: &Table, id: u64) -> Self {
        Self { class: (table.id, 0), id }
    }

    pub fn label(subject: Subject, id: u64) -> Self {
        Self { class: (Label::TABLE.id, Some(subject).to_word()), id }
    }

    fn property(name: &[u8]) -> Self {
        Self::of(Property::TABLE, BuildHasherDefault::<DefaultHasher>::default().hash_one(name))
    }

    fn is_repeated(self) -> bool {
        let by_need = [Self::of(Symbol::TABLE, 0), Self::of(CodeObject::TABLE, 0)];
        let mut by_need = by_need.into_iter().chain(Self::thread_names(0));
        by_need.all(|key| key.class != self.class)
    }

    pub fn thread_names(thread: u64) -> [Self; 2] {
        [Subject::Thread, Subject::OsThread].map(|subject| Self::label(subject, thread))
    }
}

#[derive(Debug)]
pub struct Definition {
    table: &'static Table,
    /// As in a `Row` record: the row's words, then a length and a text for each of its texts.
    body: Box<[u64]>,
}

impl Definition {
    pub fn new(table: &'static Table, body: Box<[u64]>) -> Option<Self> {
        (body.len() >= table.columns.len()).then_some(Self { table, body })
    }

    pub fn property(name: &str, value: &str) -> Self {
        let mut body = Property { key: TextId::new(1), value: TextId::new(2) }.to_words().to_vec();
        for text in [name, value] {
            body.push(text.len() as u64);
            body.extend(words_of(text.as_bytes()));
        }
        Self { table: Property::TABLE, body: body.into() }
    }

    pub fn word(&self, column: &str) -> u64 {
        self.body[self.table.position(column)]
    }

    pub fn text(&self, column: &str) -> Option<Vec<u8>> {
        let mut at = self.table.columns.len();
        let len_at = |at: usize| self.body.get(at).map(|&len| len as u32 as usize);
        for _ in 0..self.word(column).checked_sub(1)? {
            at += 1 + len_at(at)?.div_ceil(8);
        }
        let len_bytes = len_at(at)?;
        Some(self.body[at + 1..].iter().flat_map(|word| word.to_le_bytes()).take(len_bytes).collect())
    }

    fn key(&self) -> Key {
        match self.table.id {
            id if id == Property::TABLE.id => Key::property(&self.text("key").unwrap_or_default()),
            id if id == Label::TABLE.id => Key { class: (id, self.word("subject")), id: self.word("id") },
            id if id == Source::TABLE.id => Key::of(self.table, self.word("domain")),
            // Only the filter in force matters to a later piece, and only the last row of other tables of changes.
            id if id == CaptureFilter::TABLE.id => Key::of(self.table, self.word("kind")),
            id if BY_ID.iter().any(|table| table.id == id) => Key::of(self.table, self.word("id")),
            _ => Key::of(self.table, 0),
        }
    }

    fn encode(&self, encoder: &mut SegmentEncoder, texts: &mut Texts) {
        let words = &mut [0; MAX_COLUMNS][..self.table.columns.len()];
        words.copy_from_slice(&self.body[..words.len()]);
        for position in self.table.text_positions() {
            let text = self.text(self.table.columns[position].name);
            words[position] = text.and_then(|text| texts.text(text)).to_word();
        }
        encoder.push_words(self.table, words, texts);
    }

    fn log(&self, log: &mut Vec<u64>) {
        log.push(u64::from(self.table.id) << 32 | self.body.len() as u64);
        log.extend(&self.body);
    }
}

pub fn words_of(bytes: &[u8]) -> impl ExactSizeIterator<Item = u64> {
    bytes.chunks(8).map(|bytes| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
}

#[derive(Debug)]
struct Entry {
    definition: Definition,
    /// The current piece has it.
    is_written: bool,
    is_retired: bool,
}

/// Which of the arena's two logs is whole, and up to where.
#[derive(Clone, Copy, Debug, Default)]
pub struct LogMark {
    pub slot: u64,
    pub words: u64,
}

#[derive(Debug, Default)]
pub struct Catalog {
    entries: BTreeMap<Key, Entry>,
    /// By class, oldest first.
    retired: BTreeMap<(u16, u64), VecDeque<u64>>,
    unlogged: Vec<u64>,
    mark: LogMark,
    first_log_words: usize,
}

impl Catalog {
    /// It takes the current piece to have none of them.
    pub fn load(arena: &Arena, mark: LogMark) -> Self {
        let mut catalog = Self { mark, ..Self::default() };
        let log = arena.definitions(mark.slot).iter().take(mark.words as usize);
        let mut words = log.map(|word| word.load(Ordering::Relaxed));
        while let Some(header) = words.next() {
            let body = words.by_ref().take(header as u32 as usize).collect();
            let definition =
                tables::by_id((header >> 32) as u16).and_then(|table| Definition::new(table, body));
            definition.into_iter().for_each(|definition| catalog.insert(definition, false));
        }
        catalog
    }

    pub fn get(&self, key: Key) -> Option<&Definition> {
        self.entries.get(&key).map(|entry| &entry.definition)
    }

    pub fn property(&self, name: &str) -> Option<String> {
        String::from_utf8(self.get(Key::property(name.as_bytes()))?.text("value")?).ok()
    }

    /// Keeps a definition without writing it.
    pub fn add(&mut self, definition: Definition) {
        definition.log(&mut self.unlogged);
        self.insert(definition, false);
    }

    /// Keeps a definition and writes it.
    pub fn define(&mut self, definition: Definition, encoder: &mut SegmentEncoder, texts: &mut Texts) {
        definition.encode(encoder, texts);
        definition.log(&mut self.unlogged);
        self.insert(definition, true);
    }

    fn insert(&mut self, definition: Definition, is_written: bool) {
        let key = definition.key();
        let is_known =
            self.entries.insert(key, Entry { definition, is_written, is_retired: false }).is_some();
        if is_known && let Some(retired) = self.retired.get_mut(&key.class) {
            retired.retain(|&id| id != key.id);
        }
        // Nothing tells us when a stream is gone, so only the latest names are kept.
        if key == Key::label(Subject::Stream, key.id) {
            self.retire(key);
        }
    }

    /// The thing is gone from the program.
    pub fn retire(&mut self, key: Key) {
        let Some(entry) = self.entries.get_mut(&key).filter(|entry| !entry.is_retired) else { return };
        entry.is_retired = true;
        let retired = self.retired.entry(key.class).or_default();
        retired.push_back(key.id);
        if retired.len() > MAX_RETIRED
            && let Some(id) = retired.pop_front()
        {
            self.entries.remove(&Key { id, ..key });
        }
    }

    /// Writes a definition, unless the piece has it.
    pub fn need(&mut self, key: Key, encoder: &mut SegmentEncoder, texts: &mut Texts) {
        let Some(entry) = self.entries.get_mut(&key).filter(|entry| !entry.is_written) else { return };
        entry.is_written = true;
        entry.definition.encode(encoder, texts);
        if key == Key::of(Symbol::TABLE, key.id)
            && let Some(code_object) = Cell::from_word(entry.definition.word("code_object"))
        {
            self.need(Key::of(CodeObject::TABLE, code_object), encoder, texts);
        }
    }

    /// Writes those that every piece has.
    pub fn begin_piece(&mut self, encoder: &mut SegmentEncoder, texts: &mut Texts) {
        for (key, entry) in &mut self.entries {
            entry.is_written = key.is_repeated();
            if entry.is_written {
                entry.definition.encode(encoder, texts);
            }
        }
    }

    /// Brings the arena's log up to date, without touching what the last mark covers.
    /// What does not fit is left out, and only a rescuer misses it.
    pub fn store(&mut self, arena: &Arena) -> LogMark {
        let mut words = std::mem::take(&mut self.unlogged);
        let mut mark = self.mark;
        if mark.words as usize + words.len() > 2 * self.first_log_words + SPARE_LOG_WORDS {
            words.clear();
            self.entries.values().for_each(|entry| entry.definition.log(&mut words));
            (mark, self.first_log_words) = (LogMark { slot: mark.slot ^ 1, words: 0 }, words.len());
        }
        if !words.is_empty() && arena.write_definitions(mark.slot, mark.words as usize, &words).is_ok() {
            self.mark = LogMark { words: mark.words + words.len() as u64, ..mark };
        }
        self.mark
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::clock::Clock;

    #[test]
    fn symbols_that_come_and_go_take_bounded_room_and_the_others_reach_a_rescuer() {
        let (arena, _) = Arena::create(Clock::best()).unwrap();
        let symbol =
            |id| Definition::new(Symbol::TABLE, Symbol { id, ..Symbol::default() }.to_words().into());
        let mut catalog = Catalog::default();
        catalog.add(Definition::property("pid", "7"));
        for id in 0..50_000 {
            catalog.add(symbol(id).unwrap());
            if id > 0 {
                catalog.retire(Key::of(Symbol::TABLE, id));
            }
            assert!(catalog.store(&arena).words < 60_000 && catalog.entries.len() <= MAX_RETIRED + 2);
        }
        let rescued = Catalog::load(&arena, catalog.store(&arena));
        let has = |id| rescued.get(Key::of(Symbol::TABLE, id)).is_some();
        assert_eq!(
            (has(0), has(1), has(49_999), rescued.property("pid")),
            (true, false, true, Some("7".into()))
        );
    }
}

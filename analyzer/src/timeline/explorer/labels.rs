//! What runs and events are called. The words are those of the offline page's captions.

use std::sync::Arc;

use hashbrown::HashMap;
use indexmap::IndexSet;
use parking_lot::Mutex;
use roctape_collector::format::Row;

use super::atlas::Atlas;
use super::runs::Run;
use super::sheet::Sheet;
use super::tape::{TapeId, Topic};
use crate::model::{Batch, Result};
use crate::timeline::captions::{Captions, UNFINISHED};
use crate::timeline::shape::{Caption, TextPool};

/// For the names of ranges and marks that runs keep. Others are read again when they are shown.
const MAX_NAMES_BYTES: usize = 32 << 20;
/// What the set takes for a name, beside its text.
const NAME_OVERHEAD_BYTES: usize = 64;
/// A longer name is cut, so that replies stay small.
const MAX_NAME_BYTES: usize = 1024;
const MAX_CACHED_NAMES: usize = 20_000;

/// What a run keeps of an event's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Label {
    /// A symbol, operation or direction, or a position in [`Names`].
    what: u32,
    status: u16,
}

impl Label {
    const NOT_KEPT: u32 = u32::MAX;
}

/// An event's naming word and status, with what gives them their meaning.
pub(super) type Naming = (usize, TapeId, (u64, u16));

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Name {
    pub text: String,
    /// A kernel's, if `text` is shortened.
    pub full: Option<String>,
    pub style: &'static str,
}

#[derive(Default)]
pub(super) struct Names {
    own: Mutex<(IndexSet<Box<str>, hashbrown::DefaultHashBuilder>, usize)>,
    /// Shortening a kernel's name takes far longer than drawing it.
    defined: Mutex<HashMap<Naming, Arc<Name>>>,
}

impl Names {
    pub fn label(&self, sheet: &Sheet, topic: Topic, ordinal: usize) -> Label {
        let (word, status) = sheet.naming(ordinal);
        let what = sheet.own_name(topic, ordinal).map_or(Some(word as usize), |name| self.keep(name));
        Label { what: what.and_then(|what| what.try_into().ok()).unwrap_or(Label::NOT_KEPT), status }
    }

    /// Its position, unless there is no more room.
    pub fn keep(&self, name: &str) -> Option<usize> {
        let (names, size_bytes) = &mut *self.own.lock();
        names.get_index_of(name).or_else(|| {
            *size_bytes = size_bytes.saturating_add(name.len() + NAME_OVERHEAD_BYTES);
            (*size_bytes <= MAX_NAMES_BYTES).then(|| names.insert_full(name.into()).0)
        })
    }

    pub fn kept(&self, position: usize) -> String {
        self.own.lock().0[position].to_string()
    }

    /// A file that grows may define what was unknown.
    pub fn forget_definitions(&self) {
        self.defined.lock().clear();
    }
}

impl Atlas {
    /// Of a kernel, call, copy or pause; of a range or mark, the name of one that has none.
    pub fn name(&self, naming: Naming) -> Arc<Name> {
        if let Some(known) = self.names.defined.lock().get(&naming) {
            return Arc::clone(known);
        }
        let (process, tape, (what, status)) = naming;
        let (layout, mut pool) = (tape.topic.layout(), TextPool::default());
        let word = |position| match position {
            _ if position == layout.what => what,
            _ if Some(position) == layout.status => status.into(),
            _ => 0,
        };
        let batch = Batch::empty(&self.trace.processes()[process], tape.topic.table());
        let caption = caption(&batch, tape, word, &mut pool);
        let full = caption.kind.has_full_name().then(|| pool.text(caption.fields[0]));
        let name = Arc::new(Name {
            text: pool.text(caption.name).into(),
            full: full.filter(|full| !full.is_empty()).map(String::from),
            style: caption.kind.description().style,
        });
        let mut defined = self.names.defined.lock();
        if defined.len() >= MAX_CACHED_NAMES {
            defined.clear();
        }
        defined.insert(naming, Arc::clone(&name));
        name
    }

    /// Of a range or mark.
    pub fn own_name(&self, process: usize, tape: TapeId, text: &str) -> Arc<Name> {
        let unnamed = self.name((process, tape, (0, 0)));
        if text.is_empty() {
            return unnamed;
        }
        let shown = &text[..text.floor_char_boundary(MAX_NAME_BYTES)];
        let cut = if shown.len() < text.len() { "…" } else { "" };
        let text = format!("{shown}{cut}{}", if tape.unfinished { UNFINISHED } else { "" });
        Arc::new(Name { text, full: None, style: unnamed.style })
    }

    pub fn name_of_event(&self, process: usize, tape: TapeId, sheet: &Sheet, ordinal: usize) -> Arc<Name> {
        match sheet.own_name(tape.topic, ordinal) {
            Some(text) => self.own_name(process, tape, text),
            None => self.name((process, tape, sheet.naming(ordinal))),
        }
    }
}

/// Names runs for one reply.
pub(super) struct Namer<'a> {
    atlas: &'a Atlas,
    known: HashMap<(usize, TapeId, Label), Arc<Name>>,
    sheet: Sheet,
    loaded: Option<(usize, TapeId, usize)>,
}

impl<'a> Namer<'a> {
    pub fn new(atlas: &'a Atlas) -> Self {
        Self { atlas, known: HashMap::new(), sheet: Sheet::default(), loaded: None }
    }

    pub fn name(&mut self, process: usize, run: &Run) -> Result<Arc<Name>> {
        let (atlas, Run { tape, label, first, .. }) = (self.atlas, *run);
        if label.what != Label::NOT_KEPT {
            let name = || match tape.topic.has_own_names() {
                true => atlas.own_name(process, tape, &atlas.names.kept(label.what as usize)),
                false => atlas.name((process, tape, (label.what.into(), label.status))),
            };
            return Ok(Arc::clone(self.known.entry((process, tape, label)).or_insert_with(name)));
        }
        if self.loaded.replace((process, tape, first.segment())) != self.loaded {
            self.sheet.load(atlas.origin(process, tape, first.segment()))?;
        }
        Ok(match self.sheet.holds(first.ordinal()) {
            true => atlas.name_of_event(process, tape, &self.sheet, first.ordinal()),
            false => atlas.name((process, tape, (0, 0))),
        })
    }
}

/// Of the row that has these words.
pub(super) fn caption(
    batch: &Batch,
    tape: TapeId,
    word: impl Fn(usize) -> u64,
    pool: &mut TextPool,
) -> Caption {
    let mut captions = Captions::new(batch);
    let plain = match tape.topic {
        Topic::Ranges => captions.range(&Row::from_words(word), pool),
        Topic::Marks => captions.mark(&Row::from_words(word), pool),
        Topic::Calls => captions.call(&Row::from_words(word), pool),
        Topic::Pauses => captions.pause(&Row::from_words(word), pool),
        Topic::Kernels => captions.kernel(&Row::from_words(word), pool),
        Topic::Copies => captions.copy(&Row::from_words(word), pool),
    };
    if tape.unfinished { Caption { name: pool.extended(plain.name, UNFINISHED), ..plain } } else { plain }
}

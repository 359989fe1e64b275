//! What the page draws: an event, or several merged, and the texts that they refer to.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::rc::Rc;

use super::kind::Kind;

/// Texts are cut here, with an ellipsis.
const MAX_TEXT_BYTES: usize = 16 << 10;

/// A field's value: a number, or the number of a text. 0 is unknown, and otherwise the value plus one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Word(pub u64);

impl From<Option<u64>> for Word {
    fn from(value: Option<u64>) -> Self {
        Self(value.map_or(0, |known| known.saturating_add(1)))
    }
}

/// What an event is called and what its card lists. It is worked out only for events that may be shown.
#[derive(Debug)]
pub(super) struct Caption {
    pub kind: Kind,
    pub name: Word,
    /// As [`Kind::description`] lists them; for merged events only the full name.
    pub fields: Box<[Word]>,
    /// A call's id in its process, or that of the call that launched GPU work. Unknown for merged events.
    pub call: Word,
}

impl Caption {
    pub fn new<const N: usize>(kind: Kind, name: Word, fields: [Word; N]) -> Self {
        debug_assert_eq!(N, kind.description().fields.len());
        Self { kind, name, fields: fields.into(), call: Word::default() }
    }

    pub fn with_call(self, call: Option<u64>) -> Self {
        Self { call: call.into(), ..self }
    }

    /// Leaves what it is called, by which a search finds it.
    fn drop_details(&mut self) {
        let kept = usize::from(self.kind.has_full_name());
        if self.fields.len() > kept {
            self.fields = self.fields[..kept].into();
        }
        self.call = Word::default();
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut Word> {
        let fields = self.fields.iter_mut().zip(self.kind.description().fields);
        std::iter::once(&mut self.name)
            .chain(fields.filter(|(_, field)| field.is_text()).map(|(word, _)| word))
    }
}

/// Where events stand in time, in nanoseconds since the start of the trace.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub start_ns: u64,
    pub end_ns: u64,
    pub events: u64,
    /// The sum of their durations.
    pub busy_ns: u64,
    /// The duration and start of the longest, and of those the earliest.
    longest: (u64, Reverse<u64>),
}

impl Extent {
    pub fn event(start_ns: u64, end_ns: u64) -> Self {
        let busy_ns = end_ns - start_ns;
        Self { start_ns, end_ns, events: 1, busy_ns, longest: (busy_ns, Reverse(start_ns)) }
    }

    pub fn longest_ns(&self) -> u64 {
        self.longest.0
    }
}

#[derive(Debug)]
pub(super) struct Shape {
    pub extent: Extent,
    /// That of its longest event.
    pub caption: Caption,
}

impl Shape {
    pub fn absorb(&mut self, other: Extent, caption: impl FnOnce() -> Caption) {
        let extent = &mut self.extent;
        extent.start_ns = extent.start_ns.min(other.start_ns);
        extent.end_ns = extent.end_ns.max(other.end_ns);
        extent.events += other.events;
        extent.busy_ns = extent.busy_ns.saturating_add(other.busy_ns);
        if other.longest > extent.longest {
            extent.longest = other.longest;
            self.caption = caption();
        }
        self.caption.drop_details();
    }
}

/// Texts, each kept once.
#[derive(Debug, Default)]
pub(super) struct TextPool {
    texts: Vec<Rc<str>>,
    words: HashMap<Rc<str>, Word>,
    size_bytes: usize,
}

impl TextPool {
    pub fn word(&mut self, text: &str) -> Word {
        let cut;
        let text = if text.len() > MAX_TEXT_BYTES {
            cut = format!("{}…", &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]);
            &cut
        } else {
            text
        };
        self.words.get(text).copied().unwrap_or_else(|| self.push(text.into()))
    }

    pub fn optional(&mut self, text: Option<impl AsRef<str>>) -> Word {
        text.map_or_else(Word::default, |text| self.word(text.as_ref()))
    }

    /// The word for a text with more after it.
    pub fn extended(&mut self, word: Word, suffix: &str) -> Word {
        self.word(&format!("{}{suffix}", self.text(word)))
    }

    fn push(&mut self, text: Rc<str>) -> Word {
        self.size_bytes += text.len();
        self.texts.push(Rc::clone(&text));
        let word = Word(self.texts.len() as u64);
        self.words.insert(text, word);
        word
    }

    pub fn size_bytes(&self) -> usize {
        self.size_bytes
    }

    /// Empty for an unknown word.
    pub fn text(&self, word: Word) -> &str {
        (word.0 as usize).checked_sub(1).map_or("", |index| &self.texts[index])
    }

    pub fn texts(&self) -> impl ExactSizeIterator<Item = &str> {
        self.texts.iter().map(|text| &**text)
    }

    /// Keeps only the texts of these shapes, numbered in order of first use. Other words become invalid.
    pub fn retain<'a>(&mut self, shapes: impl Iterator<Item = &'a mut Shape>) {
        let old = std::mem::take(self).texts;
        let mut renumbered = vec![None; old.len()];
        for word in shapes.flat_map(|shape| shape.caption.texts_mut()) {
            if let Some(index) = (word.0 as usize).checked_sub(1) {
                *word = *renumbered[index].get_or_insert_with(|| self.push(Rc::clone(&old[index])));
            }
        }
    }
}

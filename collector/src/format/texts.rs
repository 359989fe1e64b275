//! The texts that rows refer to. A text can have a parent, which makes a path of nested range names
//! one cell. A parent always has a lower id than its child.

use std::hash::BuildHasher;
use std::num::NonZeroU32;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::density::SpelledSizes;
use super::segment::Malformed;

/// The most names in a path.
pub const MAX_PATH_DEPTH: usize = 1024;
/// The most that a segment's texts take once decompressed.
pub(super) const MAX_TEXT_BYTES: usize = 64 << 20;
const ENTRY_HEADER_BYTES: usize = 8;

/// A text of one [`Texts`] or [`TextList`]; it means nothing in another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TextId(NonZeroU32);

impl TextId {
    pub(crate) fn new(number: u32) -> Option<Self> {
        NonZeroU32::new(number).map(Self)
    }

    pub(crate) fn number(self) -> u32 {
        self.0.get()
    }

    /// Its position in its list, for arrays that hold something per text.
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    fn at(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }
}

#[derive(Clone, Debug)]
struct Entry {
    parent: Option<TextId>,
    bytes: Range<usize>,
}

/// The texts of rows that are being written, each kept once.
#[derive(Debug, Default)]
pub struct Texts {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
    by_content: HashTable<TextId>,
    hasher: DefaultHashBuilder,
}

impl Texts {
    pub fn text(&mut self, text: impl AsRef<[u8]>) -> Option<TextId> {
        self.child(None, text)
    }

    /// The path of `parent` with one more name. The caller keeps to [`MAX_PATH_DEPTH`].
    pub fn child(&mut self, parent: Option<TextId>, name: impl AsRef<[u8]>) -> Option<TextId> {
        let name = name.as_ref();
        let Self { bytes, entries, by_content, hasher } = self;
        let content = |id: &TextId| (entries[id.index()].parent, &bytes[entries[id.index()].bytes.clone()]);
        let hash = hasher.hash_one((parent, name));
        if let Some(&known) = by_content.find(hash, |id| content(id) == (parent, name)) {
            return Some(known);
        }
        let id = TextId::at(entries.len());
        by_content.insert_unique(hash, id, |id| hasher.hash_one(content(id)));
        entries.push(Entry { parent, bytes: bytes.len()..bytes.len() + name.len() });
        bytes.extend_from_slice(name);
        Some(id)
    }

    /// Takes on the texts of `other` under the same ids, and keeps its own memory.
    pub(crate) fn replace_with(&mut self, other: &Texts) {
        self.bytes.clear();
        self.entries.clear();
        self.by_content.clear();
        for entry in &other.entries {
            self.child(entry.parent, &other.bytes[entry.bytes.clone()]);
        }
    }

    /// Roughly the memory in use.
    pub fn size_bytes(&self) -> usize {
        self.bytes.len() + self.entries.len() * size_of::<Entry>()
    }

    /// The text's own name and its parent.
    pub(crate) fn get(&self, id: TextId) -> (Option<TextId>, &[u8]) {
        let entry = &self.entries[id.index()];
        (entry.parent, &self.bytes[entry.bytes.clone()])
    }

    /// Brings a text of `other` here, with its parents.
    pub(crate) fn adopt(&mut self, other: &Texts, id: Option<TextId>) -> Option<TextId> {
        let names: Vec<_> = std::iter::successors(id, |&id| other.get(id).0).collect();
        names.iter().rev().fold(None, |parent, &id| self.child(parent, other.get(id).1))
    }

    /// Brings a text of a segment here, with its parents.
    pub fn import(&mut self, list: &TextList, id: Option<TextId>) -> Option<TextId> {
        list.path(id).into_iter().fold(None, |parent, name| self.child(parent, name))
    }
}

/// Picks the texts that one segment uses out of a [`Texts`], and numbers them anew.
#[derive(Debug, Default)]
pub(super) struct TextPacker {
    /// By a text's index: its number in the segment, or 0.
    numbers: Vec<u32>,
    used: Vec<TextId>,
    last: (u64, u64),
    pub packed: Vec<u8>,
    pub sizes: SpelledSizes,
}

impl TextPacker {
    pub fn clear(&mut self) {
        self.used.drain(..).for_each(|id| self.numbers[id.index()] = 0);
        self.packed.clear();
        self.sizes.clear();
        self.last = (0, 0);
    }

    pub fn count(&self) -> u32 {
        self.used.len() as u32
    }

    /// The word that stands for a text in the segment.
    #[inline]
    pub fn pack(&mut self, texts: &Texts, word: u64) -> u64 {
        if word != self.last.0 {
            self.last = (word, self.pack_with_parents(texts, TextId::new(word as u32)).into());
        }
        self.last.1
    }

    fn pack_with_parents(&mut self, texts: &Texts, id: Option<TextId>) -> u32 {
        let Some(id) = id else { return 0 };
        match self.numbers.get(id.index()) {
            Some(0) => {}
            Some(&packed) => return packed,
            None => self.numbers.resize(texts.entries.len(), 0),
        }
        let (parent, mut name) = texts.get(id);
        let parent = self.pack_with_parents(texts, parent);
        // Shortened names are better than a segment that no reader accepts.
        if self.packed.len() + name.len() > MAX_TEXT_BYTES / 2 {
            name = &name[..name.len().min(16)];
        }
        self.packed.extend_from_slice(&(u64::from(parent) | (name.len() as u64) << 32).to_le_bytes());
        self.packed.extend_from_slice(name);
        self.sizes.push(parent, name);
        self.used.push(id);
        self.numbers[id.index()] = self.count();
        self.count()
    }
}

/// The texts of a segment that was read. Bytes that are not UTF-8 show as `\xNN`.
#[derive(Clone, Debug, Default)]
pub struct TextList {
    text: String,
    entries: Vec<(Entry, u16)>,
}

impl TextList {
    pub(super) fn unpack(
        mut packed: &[u8],
        count: u32,
        max_text_bytes: usize,
    ) -> Result<(Self, SpelledSizes), Malformed> {
        const CUT: Malformed = Malformed("a text runs past the end of the text block");
        let (mut list, mut sizes) = (Self::default(), SpelledSizes::default());
        for _ in 0..count {
            let (header, rest) = packed.split_first_chunk::<ENTRY_HEADER_BYTES>().ok_or(CUT)?;
            let header = u64::from_le_bytes(*header);
            let (name, rest) = rest.split_at_checked((header >> 32) as usize).ok_or(CUT)?;
            packed = rest;
            sizes.push(header as u32, name);
            let parent = TextId::new(header as u32);
            let depth = match parent.map(|parent| list.entries.get(parent.index())) {
                None => 1,
                Some(Some(&(_, depth))) if usize::from(depth) < MAX_PATH_DEPTH => depth + 1,
                Some(_) => return Err(Malformed("a text's parent comes after it, or its path is too deep")),
            };
            let start = list.text.len();
            for chunk in name[..name.len().min(max_text_bytes)].utf8_chunks() {
                list.text.push_str(chunk.valid());
                list.text.extend(chunk.invalid().escape_ascii().map(char::from));
            }
            list.entries.push((Entry { parent, bytes: start..list.text.len() }, depth));
        }
        Ok((list, sizes))
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Every id, parents before their children.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = TextId> + use<> {
        (0..self.entries.len()).map(TextId::at)
    }

    fn entry(&self, id: Option<TextId>) -> Option<&(Entry, u16)> {
        self.entries.get(id?.index())
    }

    /// The text itself; of a path, its last name.
    pub fn get(&self, id: Option<TextId>) -> Option<&str> {
        self.entry(id).map(|(entry, _)| &self.text[entry.bytes.clone()])
    }

    pub fn parent(&self, id: Option<TextId>) -> Option<TextId> {
        self.entry(id)?.0.parent
    }

    /// The number of names in a path.
    pub fn depth(&self, id: Option<TextId>) -> usize {
        self.entry(id).map_or(0, |&(_, depth)| depth.into())
    }

    /// The names of a path, outermost first.
    pub fn path(&self, id: Option<TextId>) -> Vec<&str> {
        let ids = std::iter::successors(id, |&id| self.parent(Some(id)));
        let mut names: Vec<_> = ids.filter_map(|id| self.get(Some(id))).collect();
        names.reverse();
        names
    }
}

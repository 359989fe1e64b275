//! Holds any number of events in bounded memory, by merging the shortest.
//!
//! Time is cut into cells whose width is a power of two. Events of one shelf that are shorter than a
//! cell and begin in the same one become one shape; longer events stay as they are. The width is the
//! least that keeps to the budget. Cells nest as the width doubles, so the result does not depend on the
//! order of events, and they need no sorting.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::shape::{Caption, Extent, Shape, TextPool};

/// Texts may pass their budget by this much, so that a trace that stays near it is not swept after every batch.
const MAX_TEXT_SLACK_BYTES: usize = 128 << 20;

/// Events that may be merged with each other, such as a thread's calls at one depth. Numbered from 0.
pub(super) type ShelfId = usize;

#[derive(Debug)]
pub(super) struct Sketch {
    max_shapes: usize,
    /// For names and arguments.
    max_text_bytes: usize,
    /// 0 while nothing is merged.
    cell_ns: u64,
    is_short_of_text: bool,
    long: Vec<(ShelfId, Shape)>,
    cells: HashMap<(ShelfId, u64), Shape>,
    texts: TextPool,
}

/// A finished sketch.
#[derive(Default)]
pub(super) struct Sketched {
    /// The shapes of each shelf, by start.
    pub shelves: Vec<Vec<Shape>>,
    pub texts: TextPool,
    /// Every event at least this long has a shape of its own.
    pub cell_ns: u64,
    /// Whether the budget for texts made it merge.
    pub is_short_of_text: bool,
}

impl Sketched {
    /// Merges further.
    pub fn reduced_to(self, max_shapes: usize) -> Self {
        let Self { shelves, texts, cell_ns, is_short_of_text } = self;
        let max_text_bytes = texts.size_bytes();
        let mut sketch =
            Sketch { cell_ns, is_short_of_text, texts, ..Sketch::new(max_shapes, max_text_bytes) };
        let shelf_count = shelves.len();
        for (shelf, shapes) in shelves.into_iter().enumerate() {
            shapes.into_iter().for_each(|shape| sketch.add(shelf, shape.extent, |_| shape.caption));
        }
        sketch.finish(shelf_count)
    }
}

impl Sketch {
    pub fn new(max_shapes: usize, max_text_bytes: usize) -> Self {
        let texts = TextPool::default();
        Self {
            max_shapes,
            max_text_bytes,
            cell_ns: 0,
            is_short_of_text: false,
            long: Vec::new(),
            cells: HashMap::new(),
            texts,
        }
    }

    /// The words that `caption` gets from the pool are valid until the next [`Self::keep_to_budget`].
    pub fn add(&mut self, shelf: ShelfId, extent: Extent, caption: impl FnOnce(&mut TextPool) -> Caption) {
        let caption = || caption(&mut self.texts);
        if extent.longest_ns() >= self.cell_ns {
            self.long.push((shelf, Shape { extent, caption: caption() }));
            return;
        }
        match self.cells.entry((shelf, extent.start_ns >> self.cell_ns.trailing_zeros())) {
            Entry::Occupied(cell) => cell.into_mut().absorb(extent, caption),
            Entry::Vacant(cell) => drop(cell.insert(Shape { extent, caption: caption() })),
        }
    }

    /// To be called after each batch of events.
    pub fn keep_to_budget(&mut self) {
        while self.long.len() + self.cells.len() > self.max_shapes && self.widen_cells() {}
        if self.texts.size_bytes() > self.max_text_bytes + self.max_text_bytes.min(MAX_TEXT_SLACK_BYTES) {
            self.keep_to_text_budget();
        }
    }

    fn keep_to_text_budget(&mut self) {
        loop {
            self.texts.retain(self.long.iter_mut().map(|(_, shape)| shape).chain(self.cells.values_mut()));
            if self.texts.size_bytes() <= self.max_text_bytes || !self.widen_cells() {
                return;
            }
            self.is_short_of_text = true;
        }
    }

    /// False once one cell covers all of time, which leaves a shape per shelf.
    fn widen_cells(&mut self) -> bool {
        let Some(cell_ns) = self.cell_ns.checked_mul(2) else { return false };
        self.cell_ns = cell_ns.max(1);
        let cells = std::mem::take(&mut self.cells).into_iter().map(|((shelf, _), shape)| (shelf, shape));
        let mut long = std::mem::take(&mut self.long);
        let cell_ns = self.cell_ns;
        for (shelf, shape) in
            cells.chain(long.extract_if(.., |(_, shape)| shape.extent.longest_ns() < cell_ns))
        {
            self.add(shelf, shape.extent, |_| shape.caption);
        }
        self.long = long;
        true
    }

    pub fn finish(mut self, shelf_count: usize) -> Sketched {
        self.keep_to_budget();
        self.keep_to_text_budget();
        let mut shelves: Vec<Vec<Shape>> = std::iter::repeat_with(Vec::new).take(shelf_count).collect();
        let cells = self.cells.into_iter().map(|((shelf, _), shape)| (shelf, shape));
        for (shelf, shape) in self.long.into_iter().chain(cells) {
            shelves[shelf].push(shape);
        }
        for shapes in &mut shelves {
            shapes.sort_by_key(|shape| (shape.extent.start_ns, shape.extent.end_ns));
        }
        Sketched {
            shelves,
            texts: self.texts,
            cell_ns: self.cell_ns,
            is_short_of_text: self.is_short_of_text,
        }
    }
}

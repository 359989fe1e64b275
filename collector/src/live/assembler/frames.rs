//! Host functions share a thread's stack with the program's ranges, and yield where the two cross.
//!
//! ```text
//!   as it ran                                 as it is recorded
//!   begin()─────┐         end()─────┐         begin │ step ───────────────────│ end
//!         step ─┼───────────────┐   │               │ begin │           │ end │
//! ```
//!
//! A call's parts add up to its whole time, and only the first is of the kind `Function`.

use super::Assembler;
use crate::format::tables::Range;

impl Assembler {
    /// Ends the call that has `above` calls above it. It first changes places with all that is still open inside it.
    #[inline]
    pub(super) fn end_frame(&mut self, ring: usize, above: usize, now_ns: u64, recording: bool) {
        let ranges = self.threads[ring].ranges.iter().enumerate();
        let Some((depth, _)) = ranges.rev().filter(|(_, open)| open.row.is_function()).nth(above) else {
            return;
        };
        for depth in depth..self.threads[ring].ranges.len() - 1 {
            let ranges = &mut self.threads[ring].ranges;
            self.pauses.settle(&mut ranges[depth + 1], now_ns);
            let at_ns = ranges[depth + 1].row.start_ns;
            let part = self.pauses.split(&mut ranges[depth], at_ns);
            ranges.swap(depth, depth + 1);
            self.push_range(part);
            self.move_path(ring, depth);
            self.move_path(ring, depth + 1);
        }
        let last = self.threads[ring].ranges.pop();
        self.push_range(last.and_then(|open| self.pauses.close(open, now_ns, recording)));
    }

    /// Pops the program's innermost range. The calls that began inside it go on outside.
    #[cold]
    pub(super) fn pop_under_frames(&mut self, ring: usize, now_ns: u64, recording: bool) {
        let ranges = &mut self.threads[ring].ranges;
        let Some(depth) = ranges.iter().rposition(|open| !open.row.is_function()) else { return };
        let (popped, calls) = (ranges.remove(depth), depth..ranges.len());
        for depth in calls.clone().rev() {
            let part = self.pauses.split(&mut self.threads[ring].ranges[depth], now_ns);
            self.push_range(part);
        }
        self.push_range(self.pauses.close(popped, now_ns, recording));
        calls.for_each(|depth| self.move_path(ring, depth));
    }

    /// Puts the range's name under the path of its new place.
    fn move_path(&mut self, ring: usize, depth: usize) {
        let thread = &mut self.threads[ring];
        self.buffer.clear();
        self.buffer.extend(thread.ranges[depth].row.name.map_or(&[][..], |name| self.texts.get(name).1));
        thread.ranges[depth].row.name = self.texts.child(thread.path_below(depth), &self.buffer);
    }

    #[inline]
    fn push_range(&mut self, row: Option<Range>) {
        if let Some(row) = row {
            self.push(&row);
            self.has_visible_change = true;
        }
    }
}

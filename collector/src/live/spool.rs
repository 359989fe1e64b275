//! The file's next bytes, between the collector and the writer thread, so that a slow disk holds up
//! neither the collector nor the program. The byte at offset N of all pieces lies at N modulo the spool's size.

use std::sync::atomic::AtomicU8;

use super::arena::Arena;

#[derive(Clone, Copy)]
pub struct Spool<'a>(pub &'a Arena);

impl<'a> Spool<'a> {
    /// Takes as many of the bytes as fit in one piece, and returns the rest. Only the collector calls it.
    pub fn append<'b>(&self, bytes: &'b [u8]) -> &'b [u8] {
        let cursors = &self.0.header().spool;
        let start = cursors.head();
        let limit = cursors.tail() + self.0.spool().len() as u64;
        let place = self.piece(start, limit.min(start + bytes.len() as u64));
        let (taken, rest) = bytes.split_at(place.len());
        // SAFETY: atomics may be written through a shared reference, and the writer thread
        // reads none of these bytes before the store below.
        unsafe {
            std::ptr::copy_nonoverlapping(taken.as_ptr(), place.as_ptr().cast::<u8>().cast_mut(), taken.len())
        };
        cursors.publish(start + taken.len() as u64);
        rest
    }

    /// The next bytes that the file lacks and their offset, unless there are none. Only the writer calls it.
    pub fn unwritten(&self) -> Option<(u64, &'a [u8])> {
        let cursors = &self.0.header().spool;
        let start = cursors.tail();
        let place = self.piece(start, cursors.head());
        // SAFETY: the collector leaves these bytes alone until `mark_written` passes them.
        let bytes = unsafe { std::slice::from_raw_parts(place.as_ptr().cast(), place.len()) };
        (!bytes.is_empty()).then_some((start, bytes))
    }

    pub fn mark_written(&self, end: u64) {
        self.0.header().spool.release(end);
    }

    /// The bytes from `start` up to `end` or the spool's edge.
    fn piece(&self, start: u64, end: u64) -> &'a [AtomicU8] {
        let spool = self.0.spool();
        let rest = &spool[(start % spool.len() as u64) as usize..];
        &rest[..end.saturating_sub(start).min(rest.len() as u64) as usize]
    }
}

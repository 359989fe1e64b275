//! A queue of words with one writer and one reader, which may be different processes.
//!
//! ```text
//!            tail                      head                 tail + capacity
//!   ─ free ───┼── the reader's words ───┼── the writer's words ───┼─
//! ```
//!
//! Positions only grow. The reader looks at words first and releases them later, once they are
//! safe elsewhere. A ring passes from one writing thread to the next through `claimed`.

use super::atomic::{AtomicBool, AtomicU64, Ordering};

/// How far a queue's writer and its reader have come. Each is on a cache line of its own.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Cursors {
    head: OwnLine,
    tail: OwnLine,
}

#[repr(C, align(64))]
#[derive(Debug, Default)]
struct OwnLine(AtomicU64);

impl Cursors {
    /// The end of what can be read. It pairs with [`Self::publish`].
    #[inline]
    pub fn head(&self) -> u64 {
        self.head.0.load(Ordering::Acquire)
    }

    #[inline]
    pub fn publish(&self, head: u64) {
        self.head.0.store(head, Ordering::Release);
    }

    /// The reader is done with all before this, so it may be overwritten. It pairs with [`Self::release`].
    pub fn tail(&self) -> u64 {
        self.tail.0.load(Ordering::Acquire)
    }

    pub fn release(&self, tail: u64) {
        self.tail.0.store(tail, Ordering::Release);
    }
}

#[repr(C)]
#[derive(Debug, Default)]
pub struct RingState {
    cursors: Cursors,
    claimed: AtomicBool,
}

#[derive(Clone, Copy, Debug)]
pub struct Ring<'a> {
    state: &'a RingState,
    words: &'a [AtomicU64],
}

impl<'a> Ring<'a> {
    pub fn new(state: &'a RingState, words: &'a [AtomicU64]) -> Self {
        assert!(words.len().is_power_of_two());
        Self { state, words }
    }

    pub fn capacity(&self) -> u64 {
        self.words.len() as u64
    }

    /// Becomes the ring's writer, unless it has one.
    pub fn claim(self) -> Option<RingWriter<'a>> {
        // Acquire pairs with the previous writer's drop, which makes its last head visible.
        self.state.claimed.compare_exchange(false, true, Ordering::Acquire, Ordering::Relaxed).ok()?;
        Some(RingWriter { ring: self, head: self.head() })
    }

    /// The end of the words that can be read.
    pub fn head(&self) -> u64 {
        self.state.cursors.head()
    }

    #[inline]
    pub fn word(&self, position: u64) -> u64 {
        self.slot(position).load(Ordering::Relaxed)
    }

    /// Lets the writer reuse every word before `position`.
    pub fn release(&self, position: u64) {
        self.state.cursors.release(position);
    }

    #[inline]
    fn slot(&self, position: u64) -> &AtomicU64 {
        // SAFETY: the length is a power of two, so the masked index is below it.
        unsafe { self.words.get_unchecked(position as usize & (self.words.len() - 1)) }
    }
}

#[derive(Debug)]
pub struct RingWriter<'a> {
    ring: Ring<'a>,
    head: u64,
}

impl RingWriter<'_> {
    #[inline]
    pub fn position(&self) -> u64 {
        self.head
    }

    pub fn capacity(&self) -> u64 {
        self.ring.capacity()
    }

    /// The position up to which words may be put.
    pub fn limit(&self) -> u64 {
        self.ring.state.cursors.tail() + self.ring.capacity()
    }

    /// The caller keeps below [`Self::limit`].
    #[inline]
    pub fn put(&mut self, word: u64) {
        self.ring.slot(self.head).store(word, Ordering::Relaxed);
        self.head += 1;
    }

    /// Shows the reader all that was put.
    #[inline]
    pub fn publish(&self) {
        self.ring.state.cursors.publish(self.head);
    }
}

impl Drop for RingWriter<'_> {
    fn drop(&mut self) {
        self.ring.state.claimed.store(false, Ordering::Release);
    }
}

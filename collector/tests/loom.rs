//! The ring and the spool's cursors under every interleaving and reordering that the memory model allows.

use loom::cell::UnsafeCell;
use loom::sync::atomic::{self, AtomicU64};
use loom::thread;

#[allow(dead_code)]
#[path = "../src/live/ring.rs"]
mod ring;

use ring::{Cursors, Ring, RingState};

fn new_ring(capacity: usize) -> Ring<'static> {
    let words: Vec<_> = (0..capacity).map(|_| AtomicU64::new(0)).collect();
    Ring::new(Box::leak(Box::<RingState>::default()), words.leak())
}

fn until(condition: impl Fn() -> bool) {
    while !condition() {
        thread::yield_now();
    }
}

#[test]
fn words_arrive_in_order_through_a_ring_that_wraps() {
    loom::model(|| {
        let ring = new_ring(2);
        let writer = thread::spawn(move || {
            let mut writer = ring.claim().unwrap();
            for word in [10, 11, 12] {
                until(|| writer.position() < writer.limit());
                writer.put(word);
                writer.publish();
            }
        });
        for position in 0..3 {
            until(|| ring.head() > position);
            assert_eq!(ring.word(position), 10 + position);
            ring.release(position + 1);
        }
        writer.join().unwrap();
    });
}

#[test]
fn threads_that_share_a_ring_take_turns_and_overwrite_nothing() {
    loom::model(|| {
        let ring = new_ring(2);
        let write = move |word| {
            ring.claim().map(|mut writer| {
                writer.put(word);
                writer.publish();
                word
            })
        };
        let other = thread::spawn(move || write(1));
        let mut written: Vec<_> = [write(2), other.join().unwrap()].into_iter().flatten().collect();
        let mut read: Vec<_> = (0..ring.head()).map(|position| ring.word(position)).collect();
        written.sort_unstable();
        read.sort_unstable();
        assert!(!read.is_empty());
        assert_eq!(read, written);
    });
}

/// The spool's bytes are copied plainly, so the cursors alone must keep its two threads apart.
#[test]
fn cursors_order_plain_reads_and_writes() {
    loom::model(|| {
        let shared = loom::sync::Arc::new((Cursors::default(), UnsafeCell::new(0)));
        let collector_side = shared.clone();
        let collector = thread::spawn(move || {
            let (cursors, byte) = &*collector_side;
            for offset in 0..2 {
                until(|| cursors.tail() == offset);
                // SAFETY: loom fails the test if this races.
                byte.with_mut(|byte| unsafe { *byte = 7 + offset });
                cursors.publish(offset + 1);
            }
        });
        let (cursors, byte) = &*shared;
        for offset in 0..2 {
            until(|| cursors.head() > offset);
            // SAFETY: as above.
            assert_eq!(byte.with(|byte| unsafe { *byte }), 7 + offset);
            cursors.release(offset + 1);
        }
        collector.join().unwrap();
    });
}

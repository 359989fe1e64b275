//! Prints each warning once, on standard error. `ROCTAPE_DEBUG=1` adds the library's decisions.

use std::fmt::{self, Write};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicU64, Ordering};

use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

/// A program gets no more warnings than this.
const MAX_WARNINGS: usize = 16;

struct Stderr {
    max_level: Level,
    /// Hashes of the warnings so far. There is no lock for a forked child to inherit.
    printed: [AtomicU64; MAX_WARNINGS],
}

pub fn install() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        let is_debugging = std::env::var_os("ROCTAPE_DEBUG").is_some_and(|value| value == "1");
        let max_level = if is_debugging { Level::DEBUG } else { Level::WARN };
        let _ = tracing::subscriber::set_global_default(Stderr { max_level, printed: Default::default() });
        crate::fault::report_panics();
    });
}

impl Stderr {
    fn is_new(&self, line: &str) -> bool {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(line) | 1;
        let claim =
            |slot: &AtomicU64| match slot.compare_exchange(0, hash, Ordering::Relaxed, Ordering::Relaxed) {
                Ok(_) => Some(true),
                Err(other) => (other == hash).then_some(false),
            };
        self.printed.iter().find_map(claim).unwrap_or(false)
    }
}

struct Line(String);

impl Visit for Line {
    fn record_debug(&mut self, _: &Field, value: &dyn fmt::Debug) {
        let _ = write!(self.0, "{value:?}");
    }
}

impl Subscriber for Stderr {
    fn enabled(&self, metadata: &Metadata) -> bool {
        *metadata.level() <= self.max_level
    }

    fn event(&self, event: &Event) {
        let mut line = Line("roctape: ".into());
        event.record(&mut line);
        line.0.push('\n');
        if *event.metadata().level() > Level::WARN || self.is_new(&line.0) {
            // SAFETY: the bytes are valid. One write keeps the line whole among the program's own.
            unsafe { libc::write(libc::STDERR_FILENO, line.0.as_ptr().cast(), line.0.len()) };
        }
    }

    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

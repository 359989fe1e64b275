//! What `scripts/soak` turns up: how often a test repeats, and the seed of its random choices.

use std::ops::Range;

/// `full` if `ROCTAPE_SOAK` is set.
pub fn repeats(quick: usize, full: usize) -> usize {
    if std::env::var_os("ROCTAPE_SOAK").is_some() { full } else { quick }
}

/// A linear congruential generator with Knuth's constants, which is plenty for choosing delays.
pub struct Dice(u64);

impl Dice {
    pub fn seeded() -> Self {
        let seed = std::env::var("ROCTAPE_SOAK_SEED").map_or(1, |seed| seed.parse().expect("a whole seed"));
        println!("ROCTAPE_SOAK_SEED={seed}");
        Self(seed)
    }

    pub fn roll(&mut self, range: Range<u64>) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        range.start + (self.0 >> 33) % (range.end - range.start)
    }
}

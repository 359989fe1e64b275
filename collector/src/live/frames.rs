//! The host functions that a thread is in, as its producer knows them. Each domain's calls nest, but
//! two domains' may cross: a Kokkos kernel begins in an instrumented function that returns before it ends.

use crate::format::tables::Domain;

pub const MAX_FRAMES: usize = 512;
/// Room for every domain's number.
const DOMAINS: usize = 32;

pub struct Frames {
    /// Each call's domain, and whether it is in the ring.
    open: [(Domain, bool); MAX_FRAMES],
    len: usize,
    /// By domain, the open calls that found no place.
    too_deep: [u32; DOMAINS],
}

impl Frames {
    pub fn new() -> Self {
        Self { open: [(Domain::Functions, false); _], len: 0, too_deep: [0; _] }
    }

    /// Whether one more call may be pushed. If not, its end is expected all the same.
    #[inline]
    pub fn admits(&mut self, domain: Domain) -> bool {
        let too_deep = &mut self.too_deep[domain as usize % DOMAINS];
        let has_place = self.len < MAX_FRAMES && *too_deep == 0;
        *too_deep = too_deep.saturating_add(u32::from(!has_place));
        has_place
    }

    #[inline]
    pub fn push(&mut self, domain: Domain, is_recorded: bool) {
        self.open[self.len] = (domain, is_recorded);
        self.len += 1;
    }

    /// Ends the domain's innermost call. If that was recorded, returns how many recorded calls are above it.
    #[inline]
    pub fn pop(&mut self, domain: Domain) -> Option<u32> {
        let too_deep = &mut self.too_deep[domain as usize % DOMAINS];
        if *too_deep > 0 {
            *too_deep -= 1;
            return None;
        }
        let at = self.open[..self.len].iter().rposition(|open| open.0 == domain)?;
        let (is_recorded, mut above) = (self.open[at].1, 0);
        self.len -= 1;
        for at in at..self.len {
            self.open[at] = self.open[at + 1];
            above += u32::from(self.open[at].1);
        }
        is_recorded.then_some(above)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_a_full_ring_dropped_end_nothing_and_are_not_counted_above() {
        let mut frames = Frames::new();
        frames.push(Domain::Functions, true);
        frames.push(Domain::Functions, false);
        frames.push(Domain::Kokkos, false);
        frames.push(Domain::Python, true);
        let ends = [Domain::Functions, Domain::Functions, Domain::Functions, Domain::Kokkos, Domain::Python];
        assert_eq!(ends.map(|domain| frames.pop(domain)), [None, Some(1), None, None, Some(0)]);
    }
}

//! A point of the run: when it was, and when it would be in each scenario.

/// How many scenarios one replay carries.
pub(super) const SCENARIOS: usize = 15;

/// In trace time. Joining takes the later in each scenario, so each finds its own critical path.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moment {
    pub recorded_ns: i64,
    pub replayed_ns: [i64; SCENARIOS],
}

impl Moment {
    /// What follows this moment, after the same delay as in the recording.
    pub fn then(&self, recorded_ns: i64) -> Self {
        let delay_ns = recorded_ns - self.recorded_ns;
        Self { recorded_ns, replayed_ns: self.replayed_ns.map(|time_ns| time_ns.saturating_add(delay_ns)) }
    }

    pub fn join(&mut self, other: &Self) {
        self.recorded_ns = self.recorded_ns.max(other.recorded_ns);
        for (own, other) in self.replayed_ns.iter_mut().zip(&other.replayed_ns) {
            *own = (*own).max(*other);
        }
    }

    /// Joins a moment that came by `limit_ns`. The recording shows that a later one was not waited for.
    pub fn join_by(&mut self, other: &Self, limit_ns: i64) {
        if other.recorded_ns <= limit_ns {
            self.join(other);
        }
    }

    /// How much sooner it comes in each scenario.
    pub fn gains_ns(&self) -> [i64; SCENARIOS] {
        self.replayed_ns.map(|time_ns| self.recorded_ns.saturating_sub(time_ns))
    }

    pub fn sooner_by(self, gains_ns: [i64; SCENARIOS]) -> Self {
        Self {
            replayed_ns: std::array::from_fn(|at| self.replayed_ns[at].saturating_sub(gains_ns[at])),
            ..self
        }
    }

    pub fn no_later_than(&mut self, other: &Self) {
        for (own, other) in self.replayed_ns.iter_mut().zip(&other.replayed_ns) {
            *own = (*own).min(*other);
        }
    }
}

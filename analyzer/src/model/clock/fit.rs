//! The offset between two clocks, from collectives that both timed.
//!
//! No rank ends such a collective before every rank has begun it, which bounds the offset from both sides.
//! Ranks end it at nearly one moment, which places the offset within those bounds.

const MIN_MATCHES: usize = 3;
/// With more that contradict the others, the ranks did not take part in the same collectives.
const MAX_ODD_PERCENT: usize = 10;

/// One rank's part in a collective, on its host's wall clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Part {
    pub start_ns: i128,
    pub end_ns: i128,
}

/// The placed clock's part in a collective, and the other's.
pub(super) type Match = (Part, Part);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fit {
    /// What was added to the host's wall clock.
    pub correction_ns: i128,
    /// The most by which it can still be off, at the run's start or end.
    pub error_ns: u64,
    /// By how much the correction that the run's end needs exceeds its start's.
    pub drift_ns: Option<i128>,
    pub collectives: u64,
}

/// What one stretch of the run says of the correction.
struct Bounds {
    least_ns: i128,
    likeliest_ns: i128,
    most_ns: i128,
    collectives: usize,
}

pub(super) fn median(mut values: Vec<i128>) -> Option<i128> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable(middle).1)
}

impl Bounds {
    fn of(matches: &[Match]) -> Option<Self> {
        let likeliest_ns = median(matches.iter().map(|(placed, own)| placed.end_ns - own.end_ns).collect())?;
        let allowed = |(placed, own): &Match| placed.start_ns - own.end_ns..=placed.end_ns - own.start_ns;
        let fitting: Vec<_> = matches.iter().map(allowed).filter(|it| it.contains(&likeliest_ns)).collect();
        let odd = matches.len() - fitting.len();
        if fitting.len() < MIN_MATCHES || odd * 100 > matches.len() * MAX_ODD_PERCENT {
            return None;
        }
        // One that contradicts the rest is no reason to trust them more, so it widens the bounds.
        let all = || matches.iter().map(allowed);
        let (least_ns, most_ns) = (all().map(|it| *it.start()).max()?, all().map(|it| *it.end()).min()?);
        let tight =
            |end: fn(&std::ops::RangeInclusive<i128>) -> &i128| fitting.iter().map(move |it| *end(it));
        Some(Self {
            least_ns: tight(|it| it.start()).max()?.min(most_ns),
            likeliest_ns,
            most_ns: tight(|it| it.end()).min()?.max(least_ns),
            collectives: matches.len(),
        })
    }
}

impl Fit {
    /// From the matches at the run's start and at its end. Either will do alone.
    pub(super) fn of(stretches: [Vec<Match>; 2]) -> Option<Self> {
        let bounds: Vec<_> = stretches.iter().filter_map(|matches| Bounds::of(matches)).collect();
        let (first, last) = (bounds.first()?, bounds.last()?);
        let correction_ns = first.likeliest_ns.midpoint(last.likeliest_ns);
        let limits = bounds.iter().flat_map(|it| [it.least_ns, it.most_ns]);
        let error_ns = limits.map(|limit_ns| limit_ns.abs_diff(correction_ns)).max()?;
        Some(Self {
            correction_ns,
            error_ns: error_ns.try_into().ok()?,
            drift_ns: (bounds.len() > 1).then(|| last.likeliest_ns - first.likeliest_ns),
            collectives: bounds.iter().map(|it| it.collectives as u64).sum(),
        })
    }

    /// For a fit against a clock that has a fit of its own.
    pub(super) fn after(self, placed: Self) -> Self {
        Self {
            correction_ns: self.correction_ns + placed.correction_ns,
            error_ns: self.error_ns.saturating_add(placed.error_ns),
            drift_ns: self.drift_ns.zip(placed.drift_ns).map(|(own, other)| own + other),
            ..self
        }
    }
}

//! The iteration in a sequence of kernels.
//!
//! Each kernel name proposes to cut the sequence where it occurs. A proposal is as good as the
//! number of kernels in pieces that resemble a neighbour. Layers repeat as well as steps do, so of
//! the good proposals the one with the longest pieces wins.

use std::cmp::Reverse;
use std::ops::Range;

use super::launches::Launch;

/// How many proposals have the contents of their pieces compared.
const MAX_COMPARED: usize = 48;
/// The GPU pauses when it is idle for this long, and for ten times its usual gap.
const MIN_PAUSE_NS: u64 = 20_000;

/// A kernel that marks each repeat.
#[derive(Clone, Debug)]
pub(super) struct Anchor {
    pub name: u32,
    /// An occurrence that follows the one before by fewer kernels belongs to the same repeat.
    pub min_gap: usize,
}

/// Tells which occurrences of an anchor mark a new repeat.
#[derive(Default)]
pub(super) struct Bursts(Option<(usize, Launch)>);

impl Bursts {
    pub fn is_new(&mut self, at: usize, launch: &Launch, min_gap: usize) -> bool {
        let last = self.0.replace((at, *launch));
        last.is_none_or(|(last_at, last)| at - last_at >= min_gap && !launch.is_replayed_with(&last))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Proposal {
    pub anchor: Anchor,
    /// Two or more positions in the sequence.
    pub cuts: Vec<usize>,
    /// The median distance between them.
    pub length: usize,
    covered: usize,
}

pub(super) struct Sequence<'a> {
    pub launches: &'a [Launch],
    /// How long the GPU was idle before each kernel.
    pub idle_ns: Vec<u64>,
    pub min_pause_ns: u64,
    names: usize,
}

pub(super) fn median<T: Ord + Copy + Default>(values: impl Iterator<Item = T>) -> T {
    let mut values: Vec<_> = values.collect();
    let middle = values.len().saturating_sub(1) / 2;
    if values.is_empty() { T::default() } else { *values.select_nth_unstable(middle).1 }
}

fn is_close(a: usize, b: usize) -> bool {
    a.abs_diff(b) * 10 <= a.max(b)
}

impl Proposal {
    pub fn pieces(&self) -> impl Iterator<Item = Range<usize>> {
        self.cuts.windows(2).map(|pair| pair[0]..pair[1])
    }
}

impl<'a> Sequence<'a> {
    pub fn new(launches: &'a [Launch]) -> Self {
        let idle = |done_ns: &mut u64, launch: &Launch| {
            let idle_ns = launch.start_ns.saturating_sub(*done_ns);
            *done_ns = launch.end_ns.max(*done_ns);
            Some(idle_ns)
        };
        let idle_ns: Vec<_> =
            launches.iter().scan(launches.first().map_or(0, |first| first.start_ns), idle).collect();
        let min_pause_ns = median(idle_ns.iter().copied()).saturating_mul(10).max(MIN_PAUSE_NS);
        let names = launches.iter().map(|launch| launch.name as usize + 1).max().unwrap_or(0);
        Self { launches, idle_ns, min_pause_ns, names }
    }

    /// The proposal that is the step, then the others that mark the same repeats. Empty if nothing repeats.
    pub fn iteration(&self) -> Vec<Proposal> {
        let mut positions = vec![Vec::new(); self.names];
        self.launches.iter().enumerate().for_each(|(at, launch)| positions[launch.name as usize].push(at));
        let mut all: Vec<_> = positions.iter().filter_map(|positions| self.propose(positions)).collect();
        all.sort_by_key(|proposal| (proposal.cuts.len(), Reverse(proposal.covered), proposal.cuts[0]));
        let groups = all.chunk_by(|a, b| a.cuts.len() == b.cuts.len());
        let mut good: Vec<_> = (groups.take(MAX_COMPARED))
            .map(|group| (self.covered(&group[0], |a, b| self.resembles(a, b, &group[0])), group))
            .filter(|(covered, group)| self.is_enough(&group[0], *covered))
            .collect();
        let most = good.iter().map(|&(covered, _)| covered).max().unwrap_or(0);
        good.retain(|&(covered, _)| covered * 10 >= most * 7);
        // Twice or thrice, one kernel can be evenly spaced by chance.
        let longest_run = good.last().map_or(0, |(_, group)| group[0].cuts.len());
        good.retain(|(_, group)| group.len() > 1 || group[0].cuts.len() >= longest_run.min(4));
        good.sort_by_key(|(_, group)| Reverse(group[0].length));
        let best = good.into_iter().reduce(|outer, inner| {
            let is_better = match 3 * inner.1[0].length > 2 * outer.1[0].length {
                true => (inner.0, inner.1[0].cuts.len()) > (outer.0, outer.1[0].cuts.len()),
                false => self.is_step_within(&inner.1[0], &outer.1[0]),
            };
            if is_better { inner } else { outer }
        });
        let Some((_, group)) = best else { return Vec::new() };
        group.iter().filter(|peer| is_close(peer.length, group[0].length)).cloned().collect()
    }

    fn propose(&self, positions: &[usize]) -> Option<Proposal> {
        let mut gaps: Vec<_> = positions.windows(2).map(|pair| pair[1] - pair[0]).collect();
        gaps.sort_unstable();
        // Half of all kernels between the occurrences lie in gaps at least this wide.
        let (half, mut sum) = (gaps.iter().sum::<usize>() / 2, 0);
        let wide = *gaps.iter().find(|&gap| {
            sum += gap;
            sum > half
        })?;
        let is_bursty = 3 * gaps.partition_point(|&gap| 2 * gap < wide) >= gaps.len();
        let spaced = |min_gap| self.cut(positions, min_gap);
        is_bursty.then(|| spaced(wide.div_ceil(2))).flatten().or_else(|| spaced(1))
    }

    fn cut(&self, positions: &[usize], min_gap: usize) -> Option<Proposal> {
        let mut bursts = Bursts::default();
        let cuts: Vec<_> =
            positions.iter().copied().filter(|&at| bursts.is_new(at, &self.launches[at], min_gap)).collect();
        let anchor = Anchor { name: self.launches[*cuts.get(1)?].name, min_gap };
        let mut proposal = Proposal { anchor, cuts, length: 0, covered: 0 };
        proposal.length = median(proposal.pieces().map(|piece| piece.len()));
        proposal.covered = self.covered(&proposal, |_, _| true);
        self.is_enough(&proposal, proposal.covered).then_some(proposal)
    }

    /// Two repeats or, if they are short, three; and half of all kernels.
    fn is_enough(&self, proposal: &Proposal, covered: usize) -> bool {
        let tenths = if proposal.length < 8 { 30 } else { 19 };
        covered * 10 >= proposal.length * tenths && covered * 2 >= self.launches.len()
    }

    /// The kernels in pieces that are like a neighbour; 0 if over a third of the pieces are not.
    fn covered(&self, proposal: &Proposal, is_part_of: impl Fn(Range<usize>, Range<usize>) -> bool) -> usize {
        let pieces: Vec<_> = proposal.pieces().collect();
        let mut is_regular = vec![pieces.len() == 1; pieces.len()];
        for (at, pair) in pieces.windows(2).enumerate() {
            if is_close(pair[0].len(), pair[1].len()) && is_part_of(pair[0].clone(), pair[1].clone()) {
                is_regular[at..at + 2].fill(true);
            }
        }
        let regular: Vec<_> =
            pieces.iter().zip(is_regular).filter(|pair| pair.1).map(|pair| pair.0).collect();
        if regular.len() * 3 < pieces.len() * 2 {
            return 0;
        }
        // The first and the last repeat reach beyond the cuts.
        let (first, last) = (&pieces[0], &pieces[pieces.len() - 1]);
        let before = first.start.saturating_sub(proposal.length)..first.start;
        let after = last.end..self.launches.len().min(last.end + proposal.length);
        let ends = [(before, first), (after, last)].into_iter();
        let ends =
            ends.filter(|(end, piece)| is_part_of(end.clone(), (*piece).clone())).map(|(end, _)| end.len());
        regular.iter().map(|piece| piece.len()).sum::<usize>() + ends.sum::<usize>().min(proposal.length)
    }

    /// Whether most pairs of successive kernels in `part` are in `whole` too. Few repeats must agree closely.
    fn resembles(&self, part: Range<usize>, whole: Range<usize>, proposal: &Proposal) -> bool {
        let pairs =
            |piece: Range<usize>| self.launches[piece].windows(2).map(|pair| (pair[0].name, pair[1].name));
        if pairs(part.clone()).eq(pairs(whole.clone())) {
            return true;
        }
        let mut left = hashbrown::HashMap::<_, isize>::new();
        pairs(whole).for_each(|pair| *left.entry(pair).or_default() += 1);
        pairs(part.clone()).for_each(|pair| *left.entry(pair).or_default() -= 1);
        let missing: isize = left.values().map(|&count| (-count).max(0)).sum();
        missing as usize * if proposal.cuts.len() < 4 { 5 } else { 2 } < part.len()
    }

    /// Whether the longer repeat is only steps with something now and then between them, such as logging.
    fn is_step_within(&self, inner: &Proposal, outer: &Proposal) -> bool {
        let span = outer.cuts[0]..outer.cuts[outer.cuts.len() - 1];
        let explained = inner.cuts.iter().filter(|cut| span.contains(cut)).count() * inner.length;
        let extra = span.len().saturating_sub(explained);
        (self.pauses(inner) && extra * 10 <= span.len())
            || (self.has_layers(inner) && extra * 50 <= span.len())
    }

    /// Whether one pause makes up most of the idle time of a typical piece, as when the host waits for a result.
    pub fn pauses(&self, proposal: &Proposal) -> bool {
        median(proposal.pieces().map(|piece| {
            let idle_ns = &self.idle_ns[piece];
            let longest_ns = idle_ns.iter().copied().max().unwrap_or(0);
            longest_ns >= self.min_pause_ns && longest_ns >= idle_ns.iter().sum::<u64>() / 2
        }))
    }

    /// Whether a typical piece runs its kernels many times each.
    pub fn has_layers(&self, proposal: &Proposal) -> bool {
        let piece = proposal.pieces().find(|piece| piece.len() == proposal.length).unwrap_or_default();
        let names: hashbrown::HashSet<_> = self.launches[piece].iter().map(|launch| launch.name).collect();
        names.len() >= 4 && proposal.length >= 6 * names.len()
    }
}

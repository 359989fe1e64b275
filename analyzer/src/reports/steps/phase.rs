//! Where in a repeating sequence a step begins.

use super::period::{Anchor, Proposal, Sequence, median};

/// How many repeats are asked where the GPU pauses.
const MAX_ASKED: usize = 32;

/// How to cut a process's kernels into steps.
#[derive(Clone, Debug)]
pub(super) struct Rule {
    pub anchor: Anchor,
    /// From the anchor to the nearest first kernel of a step.
    pub offset: isize,
    pub length: usize,
    /// The name of a typical step's last kernel.
    pub last_name: u32,
    /// The least idle time that is a pause, if typical steps begin with one.
    pub pause_ns: Option<u64>,
    pub may_be_layers: bool,
}

impl Rule {
    /// By how many kernels an edge can move to meet a pause.
    pub fn slack(&self) -> usize {
        if self.pause_ns.is_some() { self.length / 8 } else { 0 }
    }

    /// `None` if nothing repeats.
    pub fn of(sequence: &Sequence) -> Option<Self> {
        let peers = sequence.iteration();
        let best = peers.first()?;
        let typical: Vec<_> =
            best.pieces().filter(|piece| piece.len() == best.length).map(|piece| piece.start).collect();
        let typical: Vec<_> = typical.iter().copied().step_by(typical.len().div_ceil(MAX_ASKED)).collect();
        let origin = typical[typical.len() / 2];
        let first = origin + phase(sequence, best, &typical);
        // Steps differ in length, so the anchor nearest to their edge places it best.
        let offsets = peers.iter().filter_map(|peer| {
            let cut = peer
                .cuts
                .get(peer.cuts.partition_point(|&cut| cut < origin))
                .filter(|&&cut| cut < origin + best.length)?;
            let ahead = (first as isize - *cut as isize).rem_euclid(best.length as isize);
            Some((peer, if 2 * ahead > best.length as isize { ahead - best.length as isize } else { ahead }))
        });
        let (nearest, offset) = offsets
            .min_by_key(|&(peer, offset)| (peer.anchor.min_gap > 1, (2 * offset - 1).abs(), offset))?;
        let is_replayed =
            sequence.launches[origin..origin + best.length].iter().any(|launch| launch.replay.is_some());
        let idle_ns = median(typical.iter().map(|start| sequence.idle_ns[start + first - origin]));
        let is_step = is_replayed || sequence.pauses(best) || sequence.has_layers(best);
        Some(Self {
            anchor: nearest.anchor.clone(),
            offset,
            length: best.length,
            last_name: sequence.launches[if first > origin { first } else { origin + best.length } - 1].name,
            pause_ns: (idle_ns >= sequence.min_pause_ns).then(|| sequence.min_pause_ns.max(idle_ns / 10)),
            may_be_layers: !is_step,
        })
    }
}

/// How many kernels after a cut a step begins. `typical` are the starts of pieces of the usual length.
fn phase(sequence: &Sequence, proposal: &Proposal, typical: &[usize]) -> usize {
    let (launches, length) = (sequence.launches, proposal.length);
    let model = &launches[typical[typical.len() / 2]..][..length];
    let (first_cut, last_cut) = (proposal.cuts[0], proposal.cuts[proposal.cuts.len() - 1]);
    let before =
        launches[..first_cut].iter().rev().zip(model.iter().rev()).take_while(|(a, b)| a.name == b.name);
    let after = launches[last_cut..].iter().zip(model).take_while(|(a, b)| a.name == b.name);
    // Where the repeating begins and ends. If those agree, the loop ran a whole number of times.
    let (opening, closing) = ((length - before.count()) % length, after.count() % length);
    if opening == closing {
        return opening;
    }
    let idle_ns = |phase: usize| median(typical.iter().map(|start| sequence.idle_ns[start + phase]));
    let longest = (0..length).rev().max_by_key(|&phase| idle_ns(phase)).unwrap_or(0);
    let min_pause_ns = sequence.min_pause_ns.max(idle_ns(longest) / 10);
    [closing, opening, longest].into_iter().find(|&phase| idle_ns(phase) >= min_pause_ns).unwrap_or(closing)
}

//! A flame graph of anything: a tree of named frames with a value each.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::{Value, json};

use super::Remarks;
use super::naming::{MAX_NAME_BYTES, MAX_NAMES_BYTES, Naming};
use crate::units::count;

/// How the page draws a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Look {
    /// Soft, as in the timeline: a range, or anything else that holds the work.
    Range,
    /// Vivid, and with its name shortened: a kernel or a function.
    Kernel,
    /// Grey: no name of the program's.
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Frame(usize);

#[derive(Clone, Copy, Default)]
struct Amount {
    value: u128,
    events: u64,
}

/// Frames by their parent and name, each after its parent, with what is in them and in none of their children.
#[derive(Default)]
pub(super) struct Graph {
    names: IndexSet<(Look, String)>,
    frames: IndexMap<(Option<Frame>, usize), Amount>,
    pub remarks: Remarks,
}

impl Graph {
    /// The frame of this name in `parent`, or at the top. It is made on first use.
    pub fn frame(&mut self, parent: Option<Frame>, look: Look, name: &str) -> Frame {
        let entry = self.frames.entry((parent, self.names.insert_full((look, name.into())).0));
        let frame = Frame(entry.index());
        entry.or_default();
        frame
    }

    /// Adds to a frame, and so to all around it. `events` may be 0 where the value is a count itself.
    pub fn add(&mut self, frame: Frame, value: u128, events: u64) {
        self.frames[frame.0].add(Amount { value, events });
    }

    pub fn len(&self) -> usize {
        self.frames.len()
    }

    /// The widest frames, parents first and siblings by width. Other siblings share a frame, so that sums hold.
    pub fn to_json(&self, max_frames: usize) -> Value {
        let top = self.len();
        let keys: Vec<_> =
            self.frames.keys().map(|&(parent, name)| (parent.map_or(top, |it| it.0), name)).collect();
        let mut totals: Vec<_> = self.frames.values().copied().chain([Amount::default()]).collect();
        let mut depths = vec![0; top + 1];
        for (at, &(parent, _)) in keys.iter().enumerate().rev() {
            let inside = totals[at];
            totals[parent].add(inside);
        }
        keys.iter().enumerate().for_each(|(at, &(parent, _))| depths[at] = depths[parent] + 1);

        // In this order a frame comes after its parent, so any first part of it is a tree.
        let mut order: Vec<_> = (0..top).filter(|&at| totals[at].value > 0).collect();
        order.sort_by_key(|&at| (Reverse(totals[at].value), depths[at], &self.names[keys[at].1]));
        let (mut names, mut names_bytes) = (IndexSet::new(), 0);
        let mut children = vec![Vec::new(); top + 1];
        let mut rest = vec![(0u64, Amount::default()); top + 1];
        let mut merged = 0u64;
        for (rank, &at) in order.iter().enumerate() {
            let (parent, name) = keys[at];
            if rank < max_frames && names_bytes <= MAX_NAMES_BYTES {
                if names.insert(name) {
                    names_bytes += self.names[name].1.len().min(MAX_NAME_BYTES);
                }
                children[parent].push(at);
            } else {
                merged += 1;
                rest[parent].0 += 1;
                rest[parent].1.add(totals[at]);
            }
        }

        let mut described = self.describe(&names);
        let frame = |depth: usize, name: usize, amount: Amount| {
            json!([depth, name, amount.value as f64, amount.events])
        };
        let (mut frames, mut others) = (Vec::new(), IndexSet::new());
        let mut stack = vec![(top, Some(top))];
        while let Some((parent, at)) = stack.pop() {
            let Some(at) = at else {
                let name = names.len() + others.insert_full(rest[parent].0).0;
                frames.push(frame(depths[parent], name, rest[parent].1));
                continue;
            };
            if at != top {
                frames.push(frame(depths[parent], names.get_index_of(&keys[at].1).unwrap_or(0), totals[at]));
            }
            stack.extend((rest[at].0 > 0).then_some((at, None)));
            stack.extend(children[at].iter().rev().map(|&child| (at, Some(child))));
        }
        described.extend(
            others.iter().map(|&n| json!({"name": format!("{} more", count(n)), "look": Look::Other})),
        );

        let mut remarks = self.remarks.clone();
        if merged > 0 {
            let (shown, all) = (count(order.len() as u64 - merged), count(order.len() as u64));
            remarks
                .notes
                .push(format!("The widest {shown} of {all} frames are drawn; the others are merged."));
        }
        let mut graph = json!({"remarks": remarks});
        (graph["names"], graph["frames"]) = (described.into(), frames.into());
        graph
    }

    fn describe(&self, names: &IndexSet<usize>) -> Vec<Value> {
        let names = || names.iter().map(|&name| &self.names[name]);
        let code: Vec<_> = names().filter(|it| it.0 == Look::Kernel).map(|it| it.1.as_str()).collect();
        let mut shortened = Naming::shortened(&code).into_iter();
        let describe = |(look, name): &(Look, String)| {
            let naming = if *look == Look::Kernel { shortened.next() } else { None };
            let mut described = json!(naming.unwrap_or_else(|| Naming::plain(name)));
            described["look"] = json!(look);
            described
        };
        names().map(describe).collect()
    }
}

impl Amount {
    fn add(&mut self, other: Self) {
        self.value = self.value.saturating_add(other.value);
        self.events = self.events.saturating_add(other.events);
    }
}

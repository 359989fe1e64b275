//! Samples as a tree of calls.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::Samples;
use super::functions::{Entry, fields};
use crate::model::Trace;
use crate::names::shorten;
use crate::table::{Field, Report, Shown, Unit, indented};

const NAME_WIDTH: usize = 44;

struct Branch {
    entry: Entry,
    depth: usize,
}

impl AsRef<Entry> for Branch {
    fn as_ref(&self) -> &Entry {
        &self.entry
    }
}

/// The filter's name keeps the stacks that have such a function.
pub(super) fn by_path<'t>(trace: &'t Trace, samples: &Samples) -> Report<'t> {
    let is_wanted =
        |&id| trace.filter().name.as_ref().is_none_or(|name| name.is_match(&samples.function(id).name));
    // By parent and function.
    let mut nodes = IndexMap::new();
    for (place, amount) in samples.all.iter().filter(|(place, _)| place.stack.iter().any(is_wanted)) {
        let mut parent = None;
        for (depth, &id) in place.stack.iter().enumerate() {
            let node = nodes.entry((parent, id));
            parent = Some(node.index());
            let Branch { entry, .. } =
                node.or_insert_with(|| Branch { entry: Entry::new(samples, id), depth });
            entry.total.add(*amount);
            if depth + 1 == place.stack.len() {
                entry.own.add(*amount);
            }
        }
    }
    let root = nodes.len();
    let mut children = vec![Vec::new(); root + 1];
    nodes.keys().enumerate().for_each(|(at, (parent, _))| children[parent.unwrap_or(root)].push(at));
    for siblings in &mut children {
        siblings.sort_by_key(|&at| (nodes[at].entry.total.blocked_ns, Reverse(&nodes[at].entry.function)));
    }
    let mut branches: Vec<_> = nodes.into_values().map(Some).collect();
    let (mut rows, mut stack) = (Vec::new(), std::mem::take(&mut children[root]));
    while let Some(at) = stack.pop() {
        rows.extend(branches[at].take());
        stack.append(&mut children[at]);
    }
    let field = Field::<Branch>::new;
    let own = [
        // As a name it would be made to differ from the same function's label at another depth.
        field("label", "Function", Unit::Text, |row| {
            indented(row.depth, &shorten(&row.entry.function.name, NAME_WIDTH)).into()
        })
        .shown(Shown::ToPeople),
        Field::data("function", Unit::Name, |row: &Branch| (&*row.entry.function.name).into()),
        Field::data("depth", Unit::Id, |row: &Branch| (row.depth as u64).into()),
    ];
    Report::new(trace, own.into_iter().chain(fields()).collect(), rows).into_tree("depth", "total_cpu_ns")
}

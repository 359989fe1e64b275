//! Ranges as a tree: a row for each path.

use std::cmp::Reverse;

use super::paths::{MAX_NODES, Node, OTHERS, Paths};
use super::{Work, warn_of_kernels};
use crate::model::{Result, Trace, Window};
use crate::reports::{KERNELS, RANGES};
use crate::table::{Field, Report, Shown, Unit, indented};
use crate::units::count;

struct Branch {
    name: String,
    path: String,
    depth: usize,
    /// Unknown for a range that never ended, or that only encloses the filter's.
    host: Option<Host>,
    /// With and without its descendants'. Unknown if kernels were not traced.
    work: Option<(Work, Work)>,
}

#[derive(Clone, Copy)]
struct Host {
    calls: u64,
    cut: u64,
    total_ns: u128,
    self_ns: u128,
}

pub fn range_tree(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let paths = Paths::of_ranges(trace, window, true)?.with_kernels(trace, window, true)?;
    let branches = branches(trace, &paths);
    let is_any_cut = branches.iter().any(|branch| branch.host.is_some_and(|host| host.cut > 0));
    let has_rows = !branches.is_empty();
    let report = Report::new(trace, fields(is_any_cut), branches).into_tree("depth", "total_ns");
    let mut report = RANGES.explain(report, trace, window);
    if has_rows {
        warn_of_kernels(&mut report, trace, paths.unlinked);
    }
    if paths.nodes.len() > MAX_NODES {
        let most = count(MAX_NODES as u64);
        report.own_warnings.push(format!("there are over {most} paths: the rest are shown as {OTHERS}"));
    }
    Ok(report)
}

/// Parents before their children, and siblings by host time.
fn branches(trace: &Trace, paths: &Paths) -> Vec<Branch> {
    let (nodes, work, filter) = (&paths.nodes, paths.work(), trace.filter());
    let is_wanted = |node: &Node| filter.name.as_ref().is_none_or(|name| name.is_match(node.name()));
    let root = nodes.len();
    let (mut children, mut children_ns) = (vec![Vec::new(); root + 1], vec![0; root + 1]);
    for (at, node) in nodes.iter().enumerate().rev() {
        children_ns[node.parent.unwrap_or(root)] +=
            if node.calls > 0 { node.total_ns } else { children_ns[at] };
        if !children[at].is_empty() || is_wanted(node) {
            children[node.parent.unwrap_or(root)].push(at);
        }
    }
    for siblings in &mut children {
        siblings
            .sort_by_key(|&at| (nodes[at].total_ns, Reverse((nodes[at].name(), nodes[at].is_start_stop))));
    }
    let has_kernels = KERNELS.is_traced(trace);
    let (mut branches, mut stack) = (Vec::new(), std::mem::take(&mut children[root]));
    while let Some(at) = stack.pop() {
        let node @ &Node { calls, cut, total_ns, .. } = &nodes[at];
        let mut names: Vec<_> = std::iter::once(node).chain(paths.ancestors(node)).map(Node::name).collect();
        names.reverse();
        // A range around the filter's own has only some of its kernels here.
        let is_whole = calls > 0 || filter.range.is_none();
        branches.push(Branch {
            name: node.name().into(),
            path: names.join(" > "),
            depth: names.len() - 1,
            host: (calls > 0).then(|| Host {
                calls,
                cut,
                total_ns,
                self_ns: total_ns.saturating_sub(children_ns[at]),
            }),
            work: (has_kernels && is_whole).then_some((work[at], node.own)),
        });
        stack.append(&mut children[at]);
    }
    branches
}

fn fields(is_any_cut: bool) -> Vec<Field<Branch>> {
    let field = Field::<Branch>::new;
    vec![
        field("label", "Range", Unit::Name, |row| indented(row.depth, &row.name).into())
            .shown(Shown::ToPeople),
        field("name", "Range", Unit::Name, |row| row.name.as_str().into()).shown(Shown::ToPrograms),
        Field::data("path", Unit::Text, |row| row.path.as_str().into()),
        Field::data("depth", Unit::Id, |row| (row.depth as u64).into()),
        field("calls", "Calls", Unit::Count, |row| row.host.map(|host| host.calls).into()),
        field("total_ns", "Total", Unit::Duration, |row| row.host.map(|host| host.total_ns).into()),
        field("self_ns", "Self", Unit::Duration, |row| row.host.map(|host| host.self_ns).into()),
        field("kernels", "Kernels", Unit::Count, |row| row.work.map(|(all, _)| all.kernels).into()),
        field("kernel_ns", "GPU time", Unit::Duration, |row| row.work.map(|(all, _)| all.kernel_ns).into()),
        Field::data("self_kernels", Unit::Count, |row| row.work.map(|(_, own)| own.kernels).into()),
        field("self_kernel_ns", "GPU self", Unit::Duration, |row| {
            row.work.map(|(_, own)| own.kernel_ns).into()
        }),
        field("cut", "Cut", Unit::Count, |row| row.host.map(|host| host.cut).into()).shown(if is_any_cut {
            Shown::Always
        } else {
            Shown::ToPrograms
        }),
    ]
}

//! Sorts and limits rows that form a tree, so that they still do.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use super::{Row, Sort, Value};

/// A row's name as people see it.
pub(crate) fn indented(depth: usize, name: &str) -> String {
    /// Unlike spaces, it survives in Markdown.
    const INDENT: &str = "· ";
    /// A deeper row says its depth, so that its name keeps some room.
    const MAX_INDENTS: usize = 10;
    let number = if depth > MAX_INDENTS { format!("[{depth}] ") } else { String::new() };
    format!("{}{number}{name}", INDENT.repeat(depth.min(MAX_INDENTS)))
}

/// Says that each of a report's rows comes after its parent and before that parent's next sibling.
#[derive(Clone)]
pub(crate) struct Tree {
    /// The position of the column that counts a row's ancestors.
    pub depth: usize,
    pub default_sort: Sort,
}

impl Tree {
    /// Orders siblings. A limit keeps the best rows whose parents are kept.
    pub(super) fn arrange(
        &self,
        mut rows: Vec<Row>,
        order: impl Fn(&Row, &Row) -> Ordering,
        limit: usize,
    ) -> Vec<Row> {
        let root = rows.len();
        let (mut parents, mut open) = (Vec::new(), Vec::new());
        for (at, row) in rows.iter().enumerate() {
            open.truncate(if let Value::Integer(depth) = row[self.depth] { depth as usize } else { 0 });
            parents.push(open.last().copied().unwrap_or(root));
            open.push(at);
        }
        let mut ranked: Vec<_> = (0..root).collect();
        ranked.sort_by(|&a, &b| order(&rows[a], &rows[b]));
        // By row: the ranks of its children, best first.
        let mut children = vec![Vec::new(); root + 1];
        ranked.iter().enumerate().for_each(|(rank, &at)| children[parents[at]].push(Reverse(rank)));

        let (mut is_kept, mut next) = (vec![false; root], BinaryHeap::from(children[root].clone()));
        for _ in 0..limit {
            let Some(Reverse(rank)) = next.pop() else { break };
            is_kept[rank] = true;
            next.extend(&children[ranked[rank]]);
        }
        let (mut arranged, mut stack) = (Vec::new(), Vec::from_iter(children[root].iter().rev()));
        while let Some(&Reverse(rank)) = stack.pop() {
            if is_kept[rank] {
                arranged.push(std::mem::take(&mut rows[ranked[rank]]));
                stack.extend(children[ranked[rank]].iter().rev());
            }
        }
        arranged
    }
}

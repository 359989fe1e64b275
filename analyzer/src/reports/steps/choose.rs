//! Which range is a step, when the user names none.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::model::{Result, Trace, Window};
use crate::reports::ranges::functions::FunctionPaths;
use crate::reports::ranges::paths::{Node, OTHERS, Paths};
use crate::reports::{KERNELS, RANGES};

/// What people, PyTorch's profiler and vLLM call a step, with `N` for numbers.
static STEP: LazyLock<Regex> = LazyLock::new(|| {
    let own = "((profiler|train|training|decode|time)[ _-]?)?(step|iter|iteration)[ #_:=/N-]*";
    Regex::new(&format!("(?i)^({own}|execute_model|execute_(N_)?context_.*)$")).expect("a valid regex")
});
/// What repeats within a step.
static PART: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?i)layer|block|warm.?up|^aten::").expect("a valid regex"));
const MIN_REPEATS: u64 = 3;

/// The pattern of the range that has a step's name, or else of the one that dominates.
pub(super) fn step_range(
    trace: &Trace,
    window: Window,
    functions: &Arc<FunctionPaths>,
) -> Result<Option<String>> {
    let paths = Paths::of_own_ranges(trace, window, functions)?;
    let users =
        trace.processes().iter().filter(|process| process.why_source_untraced(RANGES.domain).is_none());
    let min_calls = MIN_REPEATS.max(users.count() as u64 + 1);
    let repeats = |node: &Node| node.calls >= min_calls;
    // An optimizer's `step` is a small part of the range that repeats around it.
    let is_main = |node: &Node| {
        paths
            .ancestors(node)
            .all(|outer| !repeats(outer) || node.calls > outer.calls || 2 * node.total_ns >= outer.total_ns)
    };
    let named =
        paths.nodes.iter().filter(|node| node.calls > 0 && STEP.is_match(&node.pattern) && is_main(node));
    if let Some(node) = named.max_by_key(|node| (node.total_ns, &node.pattern)) {
        return Ok(Some(node.pattern.clone()));
    }
    if !paths.nodes.iter().any(repeats) {
        return Ok(None);
    }
    let paths = paths.with_kernels(trace, window, false)?;
    let has_kernels = KERNELS.is_traced(trace);
    let mut outermost: Vec<_> = (paths.nodes.iter().zip(paths.work()))
        .filter(|(node, _)| repeats(node) && !paths.ancestors(node).any(repeats))
        .map(|(node, work)| (if has_kernels { work.kernel_ns } else { node.total_ns }, &node.pattern))
        .collect();
    outermost.sort_unstable();
    let Some((most_ns, pattern)) = outermost.pop() else { return Ok(None) };
    // With `forward` beside `backward`, neither is the step.
    let has_rival = outermost.last().is_some_and(|&(rival_ns, _)| rival_ns * 5 > most_ns);
    let dominates = most_ns > 0 && 2 * most_ns >= paths.kernel_ns && !has_rival;
    Ok((dominates && pattern != OTHERS && !PART.is_match(pattern)).then(|| pattern.clone()))
}

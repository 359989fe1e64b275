//! The PC sampling and the counters that each GPU offers. To offer none is no fault.

use std::collections::BTreeMap;

use roctape_collector::units::count;

use super::Finding;
use crate::probe::{Counter, Gpu};

pub fn check(gpus: Result<Vec<Gpu>, String>) -> Vec<Finding> {
    let gpus = match gpus {
        Ok(gpus) => gpus,
        Err(reason) => {
            let detail = format!("what the GPUs offer is unknown: {reason}");
            let remedy = "mend the checks above, and see that ROCm has libhsa-amd-aqlprofile64.so";
            return ["pc-sampling", "counters"].map(|check| Finding::warning(check, &detail, remedy)).into();
        }
    };
    let sampling = |gpu: &Gpu| gpu.sampling.as_ref().map(|offers| offers.join("; ")).map_err(String::clone);
    let counters = |gpu: &Gpu| gpu.counters.as_deref().map(by_block).map_err(String::clone);
    [describe("pc-sampling", &gpus, sampling), describe("counters", &gpus, counters)]
        .into_iter()
        .flatten()
        .collect()
}

/// GPUs that offer the same share a finding: a partitioned machine has dozens.
fn describe(
    check: &'static str,
    gpus: &[Gpu],
    offer: impl Fn(&Gpu) -> Result<String, String>,
) -> Vec<Finding> {
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    for gpu in gpus {
        let text = offer(gpu).unwrap_or_else(|reason| format!("none: {reason}"));
        match groups.iter_mut().find(|(known, _)| *known == text) {
            Some((_, nodes)) => nodes.push(gpu.node.to_string()),
            None => groups.push((text, vec![gpu.node.to_string()])),
        }
    }
    let finding = |(text, nodes): (String, Vec<String>)| {
        let noun = if nodes.len() == 1 { "node" } else { "nodes" };
        Finding::ok(check, format!("{noun} {}: {text}", nodes.join(", ")))
    };
    groups.into_iter().map(finding).collect()
}

fn by_block(counters: &[Counter]) -> String {
    let mut blocks = BTreeMap::<_, u64>::new();
    for counter in counters {
        *blocks.entry(if counter.expression.is_empty() { &counter.block } else { "derived" }).or_default() +=
            1;
    }
    let blocks: Vec<_> = blocks.into_iter().map(|(block, many)| format!("{block} {}", count(many))).collect();
    format!("{} ({}), which `roctape counters` lists", count(counters.len() as u64), blocks.join(", "))
}

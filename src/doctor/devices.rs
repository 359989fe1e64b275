//! The GPUs, and the variables that hide them.

use std::collections::BTreeSet;
use std::io;

use super::Finding;
use super::topology::{Gpu, NODES};

pub fn check(topology: &io::Result<Vec<Gpu>>) -> Vec<Finding> {
    match topology {
        Err(error) => {
            vec![Finding::failed(
                "device",
                format!("cannot read /{NODES}: {error}"),
                "mount /sys, which ROCm reads",
            )]
        }
        Ok(gpus) if gpus.is_empty() => vec![Finding::failed(
            "device",
            "the driver shows no GPU",
            "ask the scheduler for one, or see whether the driver refused it: `sudo dmesg | grep -i kfd`",
        )],
        Ok(gpus) => gpus.iter().map(describe).collect(),
    }
}

fn describe(gpu: &Gpu) -> Finding {
    let facts = [gpu.name.clone(), gpu.target(), gpu.compute_units().map(|count| format!("{count} CUs"))];
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    Finding::ok("device", format!("node {}: {}", gpu.node, facts.join(", ")))
}

/// HSA applies its variable first, and HIP numbers what is left.
pub fn check_visibility(gpus: &[&Gpu], variable: impl Fn(&str) -> Option<String>) -> Vec<Finding> {
    let setting = |name| Some((name, variable(name)?));
    let of_hip = setting("HIP_VISIBLE_DEVICES").or_else(|| setting("CUDA_VISIBLE_DEVICES"));
    let mut visible = gpus.to_vec();
    let mut findings = Vec::new();
    for (name, list) in setting("ROCR_VISIBLE_DEVICES").into_iter().chain(of_hip) {
        let Some(last) = visible.len().checked_sub(1) else { break };
        visible = select(&visible, &list);
        findings.push(match visible.len() {
            0 => Finding::failed(
                "visibility",
                format!("{name}={list:?} hides every GPU"),
                format!("unset {name}, or list indices from 0 to {last}"),
            ),
            left => Finding::ok("visibility", format!("{name}={list:?} leaves {left} of {}", last + 1)),
        });
    }
    findings
}

/// A list has indices and UUIDs, and ends at the first entry that names no GPU.
fn select<'a>(gpus: &[&'a Gpu], list: &str) -> Vec<&'a Gpu> {
    let named = |entry: &str| match entry.trim().to_ascii_lowercase().strip_prefix("gpu-") {
        Some(start) => gpus
            .iter()
            .find(|gpu| gpu.property("unique_id").is_some_and(|id| format!("{id:016x}").starts_with(start))),
        None => gpus.get(entry.trim().parse::<usize>().ok()?),
    };
    let mut seen = BTreeSet::new();
    list.split(',').map_while(named).filter(|gpu| seen.insert(gpu.node)).copied().collect()
}

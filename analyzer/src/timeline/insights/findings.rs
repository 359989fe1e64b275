//! The findings, with the stretch of each one's example.

use serde_json::{Value, json};

use super::Remarks;
use super::naming::cut;
use crate::model::{Result, Trace, Window};
use crate::reports::findings::{Finding, Findings};
use crate::reports::steps;

pub(super) fn answer(trace: &Trace, window: Window) -> Result<Value> {
    let found = Findings::of(trace, window, &steps::find(trace, window, None)?)?;
    trace.judge(window);
    let mut warnings = trace.problems();
    warnings.extend(trace.window_warning(window));
    Ok(json!({
        "findings": found.all.iter().map(card).collect::<Vec<_>>(),
        "extent": found.extent(),
        "during": found.during.as_ref().map(|during| json!({"startNs": during.start, "endNs": during.end})),
        "remarks": Remarks { warnings, notes: found.caveats().collect(), if_empty: found.all_clear() },
    }))
}

fn card(finding: &Finding) -> Value {
    let length_ns = finding.example_length_ns.unwrap_or(0);
    json!({
        "id": finding.id,
        "title": finding.title,
        "stakeNs": finding.stake_ns,
        "percent": finding.percent,
        "range": finding.range.as_deref().map(cut),
        "example": finding.example_ns.map(|ns| json!({"startNs": ns, "endNs": ns.saturating_add(length_ns)})),
        "evidence": finding.evidence,
        "advice": finding.advice,
    })
}

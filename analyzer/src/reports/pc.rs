//! PC samples and thread traces by instruction, source line or kernel.

use std::collections::BTreeMap;

use crate::code::{Detail, Entry, Measure, Profile, Spot, instruction_fields, line_fields, weight_fields};
use crate::model::{Result, Trace, Window};
use crate::table::{Field, Report, Shown, Unit};

/// `by` is `instruction`, `line` or `kernel`.
pub fn pc<'t>(trace: &'t Trace, window: Window, by: &str) -> Result<Report<'t>> {
    let detail = match by {
        "kernel" => Detail::Kernels,
        "line" => Detail::Lines,
        _ => Detail::Instructions,
    };
    let mut profile = Profile::of(trace, window, detail)?;
    let total = profile.total();
    let mut groups = BTreeMap::<_, Spot>::new();
    for mut spot in std::mem::take(&mut profile.spots) {
        if detail < Detail::Instructions {
            (spot.offset, spot.instruction) = (None, None);
        }
        spot.location = spot.location.filter(|_| detail >= Detail::Lines);
        let source = spot.location.as_ref().map(|location| location.text.clone());
        let key = (spot.kernel.clone(), spot.offset, spot.instruction.clone(), source);
        groups.entry(key).and_modify(|group| group.weight.add(&spot.weight)).or_insert(spot);
    }
    // A thread trace also lists the instructions that never ran.
    let has_run = |spot: &Spot| spot.weight.samples > 0 || spot.weight.traced.is_some_and(|it| it.hits > 0);
    let mut spots: Vec<_> = groups.into_values().filter(has_run).collect();
    spots.sort_by_key(|spot| spot.weight.rank());
    let entries = Entry::all(spots);

    let mut fields =
        vec![Field::new("kernel", "Kernel", Unit::Name, |row: &Entry| row.spot.kernel.as_deref().into())];
    match detail {
        Detail::Kernels => {}
        Detail::Lines => fields.extend(line_fields(&entries, Shown::IfRoom)),
        _ => fields.extend(instruction_fields(&entries)),
    }
    fields.extend(weight_fields(&entries));
    let mut report = Report::new(trace, fields, entries);
    if total.traced.is_some() {
        let shared = if total.measure() == Measure::Latency { "latency" } else { "samples" };
        report.notes.push(format!(
            "Latency, stall and idle are cycles, over all traced waves. Shares are of {shared}."
        ));
    }
    Ok(profile.explain(report))
}

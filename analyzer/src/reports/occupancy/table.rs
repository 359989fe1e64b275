//! The table of `report occupancy`.

use super::{Launches, launches};
use crate::model::{Result, Trace, Window};
use crate::reports::{KERNELS, Shape};
use crate::table::{Field, Report, Shown, Unit};
use crate::units::counted;

pub(in crate::reports) fn report(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let rows = launches(trace, window)?;
    let warnings = warnings(&rows);
    let mut report = KERNELS.explain(Report::new(trace, fields(), rows), trace, window);
    report.own_warnings.extend(warnings);
    Ok(report)
}

fn fields<'t>() -> Vec<Field<Launches<'t>>> {
    use Unit::{Bytes, Count, Duration, Name, Number, Percent, Text};
    let (new, data) = (Field::<Launches<'t>>::new, Field::<Launches<'t>>::data);
    vec![
        new("name", "Kernel", Name, |row| row.setup.name.as_ref().into()),
        new("calls", "Calls", Count, |row| row.calls.into()).shown(Shown::IfRoom),
        new("total_ns", "Total", Duration, |row| row.total_ns.into()),
        data("grid", Text, |row| Shape::text(row.setup.shape.grid).into()),
        data("workgroup", Text, |row| Shape::text(row.setup.shape.workgroup).into()),
        new("workgroups", "Groups", Count, |row| row.setup.shape.workgroups().into()),
        new("workgroup_size", "Size", Count, |row| row.setup.shape.workgroup_size().into()),
        new("vgprs", "VGPRs", Count, |row| row.setup.usage.vgprs.into()).shown(Shown::IfRoom),
        data("sgprs", Count, |row| row.setup.usage.sgprs.into()),
        new("lds_bytes", "LDS", Bytes, |row| row.setup.usage.lds_bytes.into()).shown(Shown::IfRoom),
        data("scratch_bytes", Bytes, |row| row.setup.scratch_bytes.into()),
        data("waves_per_simd", Number, |row| row.occupancy.as_ref().map(|it| it.waves_per_simd).into()),
        new("occupancy_percent", "Occupancy", Percent, |row| {
            row.occupancy.as_ref().map(|it| it.percent).into()
        }),
        new("limit", "Limit", Text, |row| {
            let limit = |by: &[&str]| if by.is_empty() { "none".into() } else { by.join("+") };
            row.occupancy.as_ref().map(|it| limit(&it.limited_by)).into()
        }),
        new("fill_percent", "Fill", Percent, |row| row.rounds().map(|rounds| 100.0 * rounds.min(1.0)).into()),
        data("rounds", Number, |row| row.rounds().into()),
        data("fills_device", Text, |row| row.fills_device().into()),
        data("architecture", Text, |row| row.setup.architecture.into()),
        data("compute_units", Count, |row| row.setup.compute_units.into()),
    ]
}

/// One for each reason that an occupancy is unknown or may be too high.
fn warnings(rows: &[Launches]) -> Vec<String> {
    let mut by_doubt = std::collections::BTreeMap::<_, u64>::new();
    for row in rows {
        let doubt = match row.occupancy {
            None => format!("is unknown: {}", why_unknown(row)),
            Some(_) if row.setup.lacks_dynamic_lds => "may be lower: the trace lacks dynamic LDS".into(),
            Some(_) => continue,
        };
        *by_doubt.entry(doubt).or_default() += row.calls;
    }
    let warning =
        |(doubt, calls)| format!("the occupancy of {} {doubt}", counted(calls, "kernel", "kernels"));
    by_doubt.into_iter().map(warning).collect()
}

fn why_unknown(Launches { setup, .. }: &Launches) -> String {
    let lacking = match setup.architecture {
        None => "the GPU's architecture",
        Some(name) if setup.limits().is_none() => return format!("roctape has no rules for {name}"),
        _ if setup.shape.workgroup_size().is_none() => "workgroup sizes",
        _ if setup.usage.vgprs.is_none() || setup.usage.sgprs.is_none() => "usable register counts",
        _ if setup.usage.lds_bytes.is_none() => "LDS sizes",
        _ => return "by the trace's figures not one workgroup fits".into(),
    };
    format!("the trace lacks {lacking}")
}

//! `report memory`: a row for each device, stretch of time, site or leak.

use std::cmp::Reverse;

use roctape_collector::format::tables::Domain;

use super::{Amount, Memory, Owner, Site, Slice, Space};
use crate::model::{Process, Result, Trace, Window};
use crate::reports::{Request, Topic};
use crate::table::{Field, Report, Shown, Unit, Value};
use crate::units::{bytes, counted};

const BAR_WIDTH: u128 = 24;

pub fn memory<'t>(trace: &'t Trace, request: &Request) -> Result<Report<'t>> {
    let memory = Memory::of(trace, request.window)?;
    let report = match request.by {
        "time" => by_time(trace, &memory),
        "site" => by_site(trace, &memory),
        "leak" => by_leak(trace, &memory),
        _ => by_device(trace, &memory),
    };
    Ok(explain(report, trace, request.window, &memory, request.by == "leak"))
}

fn explain<'t>(
    report: Report<'t>,
    trace: &Trace,
    window: Window,
    memory: &Memory,
    of_leaks: bool,
) -> Report<'t> {
    let allocations = Topic { domain: Domain::Allocations, what: "allocations" };
    let mut report = allocations.explain(report, trace, window);
    if !memory.sites.is_empty() {
        let untraced = trace.untraced_warnings(allocations.domain, allocations.what);
        report.own_warnings.retain(|warning| !untraced.contains(warning));
        if !allocations.is_traced(trace) {
            report
                .own_warnings
                .push("only HIP's calls tell of memory here, so the runtime's own is left out".into());
        }
    }
    let unsure: Amount = programs(&memory.sites).map(|site| site.unsure).sum();
    if of_leaks && !memory.sites.is_empty() {
        report.if_empty = match unsure.blocks {
            0 => "The program freed all that it allocated.".into(),
            _ => "This trace cannot tell whether the program freed all that it allocated.".into(),
        };
    }
    let mut warn = |is_so: bool, warning: String| report.own_warnings.extend(is_so.then_some(warning));
    let vague = counted(memory.vague, "allocation", "allocations");
    warn(memory.vague > 0, format!("left out {vague} with no address or size in the trace"));
    let unseen = format!("{} in {}", bytes(unsure.bytes), counted(unsure.blocks, "block", "blocks"));
    warn(unsure.blocks > 0, format!("not called a leak, as the trace may lack the free: {unseen}"));
    warn(
        memory.was_paused && !memory.sites.is_empty(),
        "recording was paused: what was allocated or freed meanwhile is not in these totals".into(),
    );
    warn(
        trace.processes().iter().any(|process| process.lacks_its_beginning()),
        "what was allocated before the trace's first piece is not in these totals".into(),
    );
    if !memory.sites.is_empty() {
        report.notes.push(match trace.processes().iter().any(runs_pytorch) {
            true => {
                "PyTorch's caching allocator hides tensors: these are its blocks, which it keeps on purpose."
                    .into()
            }
            false => {
                "A caching allocator, such as PyTorch's, shows as its blocks and not as what is in them."
                    .into()
            }
        });
    }
    report
}

fn runs_pytorch(process: &Process) -> bool {
    let mut names = process.symbols.values().filter_map(|symbol| symbol.raw_name.as_deref());
    names.any(|name| name.contains("2at6native") || name.contains("at::native::"))
}

fn programs(sites: &[Site]) -> impl Iterator<Item = &Site> {
    sites.iter().filter(|site| site.owner != Owner::Runtime)
}

fn place<R>(value: fn(&R) -> Value) -> Field<R> {
    Field::new("place", "Memory", Unit::Text, value).shown(Shown::ToPeople)
}

/// Leaves its room to the ranges.
fn without_model(name: &str) -> Value {
    name.split(": ").next().into()
}

struct DeviceRow {
    name: String,
    peak_bytes: u128,
    peak_ns: u64,
    peak_range: Option<String>,
    sites: Vec<Site>,
    sees_runtime: bool,
}

impl DeviceRow {
    fn at_peak(&self, owner: Owner) -> Value {
        let is_known = self.sites.iter().all(|site| site.owner != Owner::Unknown)
            && (owner == Owner::Program || self.sees_runtime);
        let own = self.sites.iter().filter(|site| site.owner == owner);
        is_known.then(|| own.map(|site| site.at_peak_bytes).sum::<u128>()).into()
    }

    fn total(&self, part: fn(&Site) -> Amount) -> Amount {
        programs(&self.sites).map(part).sum()
    }

    /// Unknown, and not 0, where the only candidates may have been freed unseen.
    fn never_freed(&self) -> Option<Amount> {
        Some(self.total(|site| site.never_freed))
            .filter(|leaked| leaked.blocks > 0 || self.total(|site| site.unsure).blocks == 0)
    }
}

fn by_device<'t>(trace: &'t Trace, memory: &Memory) -> Report<'t> {
    let row = |(position, space): (usize, &Space)| DeviceRow {
        name: space.name.clone(),
        peak_bytes: space.peak_bytes,
        peak_ns: space.peak_ns,
        peak_range: space.peak_site.and_then(|at| memory.sites[at].range.clone()),
        sites: memory.sites.iter().filter(|site| site.space == position).cloned().collect(),
        sees_runtime: trace
            .processes()
            .iter()
            .all(|process| process.why_untraced(Domain::Allocations).is_none()),
    };
    let size = |key, title, value| Field::<DeviceRow>::new(key, title, Unit::Bytes, value);
    let fields = vec![
        Field::data("name", Unit::Text, |row: &DeviceRow| row.name.as_str().into()),
        place(|row: &DeviceRow| without_model(&row.name)),
        size("peak_bytes", "Peak", |row| row.peak_bytes.into()),
        size("program_bytes", "Program", |row| row.at_peak(Owner::Program)),
        size("runtime_bytes", "Runtime", |row| row.at_peak(Owner::Runtime)),
        Field::new("peak_ns", "At", Unit::Duration, |row: &DeviceRow| row.peak_ns.into()),
        Field::new("peak_range", "In range", Unit::Name, |row: &DeviceRow| row.peak_range.clone().into()),
        Field::new("calls", "Allocations", Unit::Count, |row: &DeviceRow| {
            row.total(|site| site.allocated).blocks.into()
        })
        .shown(Shown::IfRoom),
        Field::data("allocated_bytes", Unit::Bytes, |row: &DeviceRow| {
            row.total(|site| site.allocated).bytes.into()
        }),
        Field::data("live_bytes", Unit::Bytes, |row: &DeviceRow| {
            row.sites.iter().map(|site| site.live_bytes).sum::<u128>().into()
        }),
        size("never_freed_bytes", "Never freed", |row| row.never_freed().map(|leaked| leaked.bytes).into()),
    ];
    Report::new(trace, fields, memory.spaces.iter().enumerate().map(row).collect())
}

struct TimeRow {
    name: String,
    slice: Slice,
    highest_bytes: u128,
}

fn by_time<'t>(trace: &'t Trace, memory: &Memory) -> Report<'t> {
    let mut rows = Vec::new();
    for space in &memory.spaces {
        let row = |&slice| TimeRow { name: space.name.clone(), slice, highest_bytes: space.peak_bytes };
        rows.extend(space.slices.iter().map(row));
    }
    // Stretches in which nothing changes read better as one.
    rows.dedup_by(|later, earlier| {
        let levels = [earlier.slice.peak_bytes, later.slice.peak_bytes, later.slice.live_bytes];
        let joins = earlier.slice.end_ns == later.slice.start_ns && levels == [earlier.slice.live_bytes; 3];
        if joins {
            earlier.slice.end_ns = later.slice.end_ns;
        }
        joins
    });
    let fields = vec![
        Field::data("name", Unit::Text, |row: &TimeRow| row.name.as_str().into()),
        place(|row: &TimeRow| without_model(&row.name)),
        Field::new("start_ns", "From", Unit::Duration, |row: &TimeRow| row.slice.start_ns.into()),
        Field::new("end_ns", "To", Unit::Duration, |row: &TimeRow| row.slice.end_ns.into()),
        Field::new("live_bytes", "Live at end", Unit::Bytes, |row: &TimeRow| row.slice.live_bytes.into()),
        Field::new("peak_bytes", "Peak", Unit::Bytes, |row: &TimeRow| row.slice.peak_bytes.into()),
        Field::new("bar", "", Unit::Text, |row: &TimeRow| {
            "█".repeat((row.slice.peak_bytes * BAR_WIDTH).div_ceil(row.highest_bytes.max(1)) as usize).into()
        })
        .shown(Shown::ToPeople),
    ];
    Report::new(trace, fields, rows)
}

struct SiteRow {
    site: Site,
    device: String,
}

fn site_report<'t, 's>(
    trace: &'t Trace,
    memory: &Memory,
    sites: impl IntoIterator<Item = &'s Site>,
    own: Vec<Field<SiteRow>>,
) -> Report<'t> {
    let mut fields = vec![
        Field::new("name", "Call", Unit::Text, |row: &SiteRow| row.site.call.clone().into()),
        Field::new("range", "Range", Unit::Name, |row: &SiteRow| row.site.range.clone().into()),
        Field::data("device", Unit::Text, |row: &SiteRow| row.device.as_str().into()),
        place(|row: &SiteRow| without_model(&row.device)),
        Field::new("owner", "Owner", Unit::Text, |row: &SiteRow| match row.site.owner {
            Owner::Program => "program".into(),
            Owner::Runtime => "runtime".into(),
            Owner::Unknown => Value::Unknown,
        }),
    ];
    fields.extend(own);
    let row = |site: &Site| SiteRow { site: site.clone(), device: memory.spaces[site.space].name.clone() };
    Report::new(trace, fields, sites.into_iter().map(row).collect())
}

fn by_site<'t>(trace: &'t Trace, memory: &Memory) -> Report<'t> {
    let size = |key, title, value| Field::<SiteRow>::new(key, title, Unit::Bytes, value);
    let own = vec![
        Field::new("calls", "Blocks", Unit::Count, |row: &SiteRow| row.site.allocated.blocks.into()),
        size("allocated_bytes", "Allocated", |row| row.site.allocated.bytes.into()),
        size("at_peak_bytes", "At peak", |row| row.site.at_peak_bytes.into()),
        size("live_bytes", "Live at end", |row| row.site.live_bytes.into()),
    ];
    site_report(trace, memory, &memory.sites, own)
}

fn by_leak<'t>(trace: &'t Trace, memory: &Memory) -> Report<'t> {
    let mut leaks: Vec<_> = memory.leaks().collect();
    leaks.sort_by_key(|site| Reverse(site.never_freed.bytes));
    let own = vec![
        Field::new("never_freed_bytes", "Never freed", Unit::Bytes, |row: &SiteRow| {
            row.site.never_freed.bytes.into()
        }),
        Field::new("never_freed", "Blocks", Unit::Count, |row: &SiteRow| row.site.never_freed.blocks.into()),
        Field::new("calls", "Of", Unit::Count, |row: &SiteRow| row.site.allocated.blocks.into()),
    ];
    site_report(trace, memory, leaks, own)
}

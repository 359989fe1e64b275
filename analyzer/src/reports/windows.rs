//! The windows that were opened while recording, with the kernels that were enqueued in each.

use hashbrown::HashMap;
use roctape_collector::format::tables::{Domain, Kernel, Opener};
use roctape_collector::format::{Row, Span};

use crate::model::{CaptureWindow, Process, Result, Trace, Window};
use crate::table::{Field, Report, Shown, Unit, Value};

struct Listed<'t> {
    process: &'t Process,
    window: &'t CaptureWindow,
    work: Work,
    has_kernels: bool,
    flags: String,
}

#[derive(Clone, Copy, Default)]
struct Work {
    kernels: u64,
    kernel_ns: u64,
}

impl Work {
    fn add(&mut self, other: Self) {
        self.kernels += other.kernels;
        self.kernel_ns = self.kernel_ns.saturating_add(other.kernel_ns);
    }
}

impl Listed<'_> {
    fn end_ns(&self) -> Option<u64> {
        Some(self.window.during.end).filter(|&end_ns| end_ns != u64::MAX)
    }

    fn if_traced(&self, value: u64) -> Value {
        self.has_kernels.then_some(value).into()
    }
}

pub fn windows(trace: &Trace, time: Window) -> Result<Report<'_>> {
    let mut listed = Vec::new();
    for process in trace.processes().iter().filter(|process| !process.windows.is_empty()) {
        let scan =
            trace.scan(Kernel::TABLE).of_process(process).named().columns(&["duration_ns", "launch_ns"]);
        let parts = scan.fold(HashMap::<u64, Work>::new, |by_number, batch| {
            for kernel in batch.rows::<Kernel>() {
                let Some(launch_ns) = kernel.launch_ns else { continue };
                let next = process.windows.partition_point(|window| window.during.end <= launch_ns);
                if let Some(window) =
                    process.windows.get(next).filter(|window| window.during.contains(&launch_ns))
                {
                    by_number
                        .entry(window.number)
                        .or_default()
                        .add(Work { kernels: 1, kernel_ns: kernel.elapsed_ns() });
                }
            }
        })?;
        let is_traced = process.why_untraced(Domain::Kernels).is_none();
        for (window, flags) in process.windows.iter().zip(process.window_flags()) {
            if time.overlaps(process.trace_ns(window.during.start), process.trace_ns(window.during.end)) {
                let mut work = Work::default();
                parts.iter().filter_map(|part| part.get(&window.number)).for_each(|&part| work.add(part));
                let has_kernels = is_traced && window.domains.contains(Domain::Kernels);
                listed.push(Listed { process, window, work, has_kernels, flags });
            }
        }
    }
    listed.sort_by_key(|row| row.window.number);
    let mut report = Report::new(trace, fields(trace, &listed), listed);
    let lost = trace.lost_windows_warnings();
    report.if_empty = match lost.is_empty() {
        true => "No windows: `roctape ctl` and `record --duration` or `--range` make them.",
        false => "No window is left.",
    }
    .into();
    report.own_warnings.extend(lost);
    report.own_warnings.extend(trace.window_warning(time));
    Ok(report)
}

fn fields<'t>(trace: &Trace, listed: &[Listed]) -> Vec<Field<Listed<'t>>> {
    let shown_if = |matters| if matters { Shown::Always } else { Shown::ToPrograms };
    let (new, data) = (Field::<Listed>::new, Field::<Listed>::data);
    vec![
        new("window", "Window", Unit::Id, |row| row.window.number.into()),
        new("process", "Process", Unit::Name, |row| row.process.title().into())
            .shown(shown_if(trace.processes().len() > 1)),
        data("pid", Unit::Id, |row| row.process.pid().into()),
        data("rank", Unit::Id, |row| row.process.rank().into()),
        new("start_ns", "Start", Unit::Moment, |row| {
            row.process.signed_trace_ns(row.window.during.start).into()
        }),
        data("end_ns", Unit::Moment, |row| {
            row.end_ns().map(|end_ns| row.process.signed_trace_ns(end_ns)).into()
        }),
        new("duration_ns", "Duration", Unit::Duration, |row| {
            row.end_ns().map(|end_ns| end_ns - row.window.during.start).into()
        }),
        new("opened_by", "Opened by", Unit::Text, |row| row.window.opened_by.map(Opener::name).into()),
        new("kernels", "Kernels", Unit::Count, |row| row.if_traced(row.work.kernels)),
        new("kernel_ns", "GPU time", Unit::Duration, |row| row.if_traced(row.work.kernel_ns)),
        new("domains", "Domains", Unit::Text, |row| row.window.domains.to_string().into())
            .shown(Shown::IfRoom),
        new("filters", "Filters", Unit::Text, |row| row.flags.as_str().into())
            .shown(shown_if(listed.iter().any(|row| !row.flags.is_empty()))),
        new("cut_start", "Cut", Unit::Text, |row| row.window.is_cut.into())
            .shown(shown_if(listed.iter().any(|row| row.window.is_cut))),
    ]
}

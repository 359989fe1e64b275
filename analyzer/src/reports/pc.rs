//! PC samples by instruction.

use std::cmp::Reverse;
use std::collections::HashMap;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Kernel, PcSample, UntimedKernel};

use crate::model::{Process, Result, Scan, Trace, Window};
use crate::table::{Field, Report, Shown, Unit};
use crate::units::counted;

#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Place {
    kernel: Option<String>,
    offset: Option<u64>,
    instruction: Option<String>,
    source: Option<String>,
}

struct Group {
    place: Place,
    samples: u64,
    percent: f64,
}

pub fn pc(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let mut by_place = HashMap::<Place, u64>::new();
    for process in trace.processes() {
        let samples = trace.scan(PcSample::TABLE).of_process(process).starting_in(window);
        let symbols = symbols_by_dispatch(trace, process, samples.clone())?;
        samples.columns(&["kernel", "symbol", "offset", "instruction", "source"]).for_each(|batch| {
            let mut by_ids = HashMap::<_, u64>::new();
            for sample in batch.rows::<PcSample>() {
                let symbol = sample.symbol.or_else(|| *symbols.get(&sample.kernel?)?);
                *by_ids.entry((symbol, sample.offset, sample.instruction, sample.source)).or_default() += 1;
            }
            for ((symbol, offset, instruction, source), samples) in by_ids {
                let kernel: Option<String> = symbol.map(|symbol| process.kernel_name(symbol).into());
                // A scan cannot apply the name: many samples know their kernel only by its dispatch.
                let name = trace.filter().name.as_ref();
                if name.is_some_and(|name| !kernel.as_ref().is_some_and(|kernel| name.is_match(kernel))) {
                    continue;
                }
                let [instruction, source] =
                    [instruction, source].map(|id| batch.texts.get(id).map(String::from));
                *by_place.entry(Place { kernel, offset, instruction, source }).or_default() += samples;
            }
        })?;
    }
    let all: u64 = by_place.values().sum();
    let nameless =
        by_place.iter().filter(|(place, _)| place.kernel.is_none()).map(|(_, samples)| samples).sum();
    let group = |(place, samples)| Group { place, samples, percent: 100.0 * samples as f64 / all as f64 };
    let mut groups: Vec<_> = by_place.into_iter().map(group).collect();
    groups.sort_unstable_by(|a, b| (Reverse(a.samples), &a.place).cmp(&(Reverse(b.samples), &b.place)));

    let mut report = Report::new(trace, fields(), groups);
    let place =
        if window == Window::ALL || trace.row_count(PcSample::TABLE) == 0 { "trace" } else { "window" };
    report.if_empty = format!("No PC samples in this {place}.");
    report.own_warnings.extend(trace.window_warning(window));
    if nameless > 0 {
        let samples = counted(nameless, "sample", "samples");
        report
            .own_warnings
            .push(format!("the kernel of {samples} is unknown: the trace lacks their dispatches"));
    }
    Ok(report)
}

/// The symbols of the dispatches that samples know only by their ids.
fn symbols_by_dispatch(trace: &Trace, process: &Process, samples: Scan) -> Result<HashMap<u64, Option<u64>>> {
    let mut symbols = HashMap::new();
    samples.columns(&["kernel", "symbol"]).for_each(|batch| {
        let nameless = batch.rows::<PcSample>().filter(|sample| sample.symbol.is_none());
        nameless.filter_map(|sample| sample.kernel).for_each(|id| _ = symbols.insert(id, None));
    })?;
    if symbols.is_empty() {
        return Ok(symbols);
    }
    for table in [Kernel::TABLE, UntimedKernel::TABLE] {
        trace.scan(table).of_process(process).columns(&["id", "symbol"]).for_each(|batch| {
            for (id, symbol) in batch.column::<Option<u64>>("id").zip(batch.column::<u64>("symbol")) {
                if let Some(wanted) = id.and_then(|id| symbols.get_mut(&id)) {
                    *wanted = Some(symbol);
                }
            }
        })?;
    }
    Ok(symbols)
}

fn fields() -> Vec<Field<Group>> {
    vec![
        Field::new("kernel", "Kernel", Unit::Name, |row| row.place.kernel.as_deref().into()),
        Field::<Group>::new("offset", "Offset", Unit::Id, |row| row.place.offset.into()).shown(Shown::IfRoom),
        Field::new("instruction", "Instruction", Unit::Text, |row| row.place.instruction.as_deref().into()),
        Field::data("source", Unit::Text, |row| row.place.source.as_deref().into()),
        Field::<Group>::new("line", "Source", Unit::Text, |row| {
            row.place.source.as_deref().and_then(|path| path.rsplit('/').next()).into()
        })
        .shown(Shown::ToPeople),
        Field::new("samples", "Samples", Unit::Count, |row| row.samples.into()),
        Field::new("percent", "Share", Unit::Percent, |row| row.percent.into()),
    ]
}

//! How each host's clock was put on the trace's.

use crate::model::{Alignment, Clock, Trace};
use crate::table::{Field, Report, Unit};

pub fn clocks(trace: &Trace) -> Report<'_> {
    let fields: Vec<Field<Clock>> = vec![
        Field::new("name", "Host", Unit::Name, |clock| clock.host.as_deref().into()),
        Field::new("processes", "Processes", Unit::Count, |clock| clock.processes.into()),
        Field::new("aligned_by", "Aligned by", Unit::Text, |clock| method(clock.alignment).into()),
        Field::new("collectives", "Matched", Unit::Count, |clock| {
            clock.alignment.fit().map(|fit| fit.collectives).into()
        }),
        Field::new("correction_ns", "Correction", Unit::Duration, |clock| {
            clock.alignment.fit().map(|fit| fit.correction_ns).into()
        }),
        Field::new("error_ns", "Error", Unit::Duration, |clock| {
            clock.alignment.fit().map(|fit| fit.error_ns).into()
        }),
        Field::new("drift_ns", "Drift", Unit::Duration, |clock| {
            clock.alignment.fit().and_then(|fit| fit.drift_ns).into()
        }),
    ];
    let mut report = Report::new(trace, fields, trace.clocks().to_vec());
    report.notes.push(note(trace).unwrap_or_else(|| "All processes share one clock.".into()));
    report
}

/// [`Trace::clock_note`] as a sentence.
pub(super) fn note(trace: &Trace) -> Option<String> {
    trace.clock_note().map(|note| format!("{}{}.", note[..1].to_uppercase(), &note[1..]))
}

fn method(alignment: Alignment) -> &'static str {
    match alignment {
        Alignment::Reference => "reference",
        Alignment::WallClock => "wall clock",
        Alignment::None => "nothing",
        Alignment::Collectives(_) => "collectives",
    }
}

//! The columns that `report pc` and `annotate` share.

use super::location::FileLabels;
use super::profile::Spot;
use super::weight::{Traced, Weight};

use crate::table::{Field, Shown, Unit, Value};

/// A row: an instruction, or with less of it known, a line or a kernel.
pub(crate) struct Entry {
    pub spot: Spot,
    pub percent: Option<f64>,
    source_label: Option<String>,
    /// What its innermost line says.
    pub source_text: Option<String>,
    /// Whether the trace has samples, so that having none is known.
    is_sampled: bool,
}

impl Entry {
    pub fn all(spots: Vec<Spot>) -> Vec<Self> {
        let total = Weight::sum(spots.iter().map(|spot| &spot.weight));
        let labels = FileLabels::new(spots.iter().filter_map(|spot| spot.location.as_ref()));
        let entry = |spot: Spot| Self {
            percent: spot.weight.percent_of(&total),
            source_label: spot.location.as_ref().map(|location| labels.ends(location)),
            source_text: None,
            is_sampled: spot.weight.samples > 0 || spot.weight.traced.is_none(),
            spot,
        };
        spots.into_iter().map(entry).collect()
    }

    fn traced(&self, pick: fn(Traced) -> u128) -> Value {
        self.spot.weight.traced.map(pick).into()
    }
}

fn field(key: &'static str, title: &'static str, unit: Unit, value: fn(&Entry) -> Value) -> Field<Entry> {
    Field::new(key, title, unit, value)
}

/// People are spared the columns that no row has.
fn shown_if(is_any: bool, field: Field<Entry>, shown: Shown) -> Option<Field<Entry>> {
    match (is_any, shown) {
        (true, _) => Some(field.shown(shown)),
        (false, Shown::ToPeople) => None,
        (false, _) => Some(field.shown(Shown::ToPrograms)),
    }
}

pub(crate) fn instruction_fields(entries: &[Entry]) -> Vec<Field<Entry>> {
    let any = |has: fn(&Spot) -> bool| entries.iter().any(|entry| has(&entry.spot));
    let hex = field("hex", "Offset", Unit::Text, |row| row.spot.offset.map(|at| format!("{at:#x}")).into());
    let text = field("text", "Instruction", Unit::Text, |row| row.spot.instruction.as_deref().into());
    let fields = [
        Some(Field::data("offset", Unit::Id, |row: &Entry| row.spot.offset.into())),
        shown_if(any(|spot| spot.offset.is_some()), hex, Shown::ToPeople),
        Some(Field::data("instruction", Unit::Text, |row: &Entry| row.spot.instruction.as_deref().into())),
        shown_if(any(|spot| spot.instruction.is_some()), text, Shown::ToPeople),
    ];
    fields.into_iter().flatten().chain(line_fields(entries, Shown::ToPrograms)).collect()
}

/// `function_shown` holds if any row has a function.
pub(crate) fn line_fields(entries: &[Entry], function_shown: Shown) -> Vec<Field<Entry>> {
    let locations = || entries.iter().filter_map(|entry| entry.spot.location.as_ref());
    let line = field("line", "Source", Unit::Text, |row| row.source_label.as_deref().into());
    let function = field("function", "Function", Unit::Name, |row| {
        row.spot.location.as_ref().and_then(|location| location.function()).into()
    });
    let fields = [
        Some(Field::data("source", Unit::Text, |row: &Entry| {
            row.spot.location.as_ref().map(|it| &*it.text).into()
        })),
        shown_if(locations().next().is_some(), line, Shown::ToPeople),
        shown_if(
            locations().any(|it| it.frames.len() > 1 && it.function().is_some()),
            function,
            function_shown,
        ),
    ];
    fields.into_iter().flatten().collect()
}

pub(crate) fn weight_fields(entries: &[Entry]) -> Vec<Field<Entry>> {
    let total = Weight::sum(entries.iter().map(|entry| &entry.spot.weight));
    let (is_sampled, is_stochastic, is_traced) =
        (total.samples > 0, total.stochastic > 0, total.traced.is_some());
    let count = |key, title, value| field(key, title, Unit::Count, value);
    let samples = count("samples", "Samples", |row| row.is_sampled.then_some(row.spot.weight.samples).into());
    let lanes = field("lanes", "Lanes", Unit::Number, |row| row.spot.weight.lanes_label().into());
    let issued =
        field("issued_percent", "Issued", Unit::Percent, |row| row.spot.weight.issued_percent().into());
    let stall = field("stall", "Stalled by", Unit::Text, |row| row.spot.weight.stall_label().into());
    let stalls = |Entry { spot: Spot { weight, .. }, .. }: &Entry| {
        (weight.stochastic > 0).then(|| Value::Counts(weight.stall_counts())).into()
    };
    let fields = [
        shown_if(is_sampled, samples, Shown::Always),
        Some(field("percent", "Share", Unit::Percent, |row| row.percent.into())),
        shown_if(is_sampled, lanes, Shown::ToPeople),
        Some(Field::data("active_lanes", Unit::Number, |row: &Entry| row.spot.weight.active_lanes().into())),
        Some(Field::data("wave_size", Unit::Count, |row: &Entry| row.spot.weight.wave_size.into())),
        shown_if(is_stochastic, issued, Shown::IfRoom),
        shown_if(is_stochastic, stall, Shown::ToPeople),
        Some(Field::data("stalls", Unit::Text, stalls)),
        shown_if(is_traced, count("hits", "Hits", |row| row.traced(|it| it.hits)), Shown::IfRoom),
        shown_if(
            is_traced,
            count("latency_cycles", "Latency", |row| row.traced(|it| it.latency_cycles)),
            Shown::Always,
        ),
        shown_if(
            is_traced,
            count("stall_cycles", "Stall", |row| row.traced(|it| it.stall_cycles)),
            Shown::IfRoom,
        ),
        shown_if(
            is_traced,
            count("idle_cycles", "Idle", |row| row.traced(|it| it.idle_cycles)),
            Shown::IfRoom,
        ),
    ];
    fields.into_iter().flatten().collect()
}

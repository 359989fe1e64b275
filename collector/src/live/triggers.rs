//! Looks for what `--snapshot-when` names in a batch's finished segments, so that neither the
//! program's threads nor the making of rows pay for it.

use hashbrown::HashMap;

use super::catalog::{Catalog, Key};
use super::record::is_hip_operation;
use crate::demangle::demangle;
use crate::flight::{Trigger, Watched};
use crate::format::tables::{Call, Kernel, Operation, Range, Symbol};
use crate::format::{Malformed, Row, Segment, Span, parse_segments};
use crate::hip_status::{self, is_fault};
use crate::units::duration;

const MAX_NAME_BYTES: usize = 200;

/// Why a snapshot is wanted, and when that happened.
#[derive(Debug)]
pub struct Reason {
    pub start_ns: u64,
    pub duration_ns: u64,
    pub text: String,
}

impl Reason {
    fn of(row: &impl Span, text: String) -> Self {
        Self { start_ns: row.start_ns(), duration_ns: row.elapsed_ns(), text }
    }
}

/// Gives `fire` each event that meets a trigger, as a function that says why.
pub fn search(
    triggers: &[Trigger],
    segments: &[u8],
    catalog: &Catalog,
    mut fire: impl FnMut(&dyn Fn() -> Reason),
) {
    if triggers.is_empty() {
        return;
    }
    let search = Search { triggers, catalog };
    for segment in parse_segments(segments).filter(|segment| !segment.header().open) {
        // These segments were encoded a moment ago, and are sound.
        let _ = match segment.header().table {
            id if id == Range::TABLE.id => search.ranges(&segment, &mut fire),
            id if id == Kernel::TABLE.id => search.kernels(&segment, &mut fire),
            id if id == Call::TABLE.id => search.calls(&segment, &mut fire),
            _ => Ok(()),
        };
    }
}

struct Search<'a> {
    triggers: &'a [Trigger],
    catalog: &'a Catalog,
}

type Fire<'a> = &'a mut dyn FnMut(&dyn Fn() -> Reason);

impl Search<'_> {
    fn limits(&self, of: Watched) -> impl Iterator<Item = (&Trigger, &str, u64)> {
        self.triggers.iter().filter_map(move |trigger| match trigger {
            Trigger::Slow { watched, name, limit_ns } if *watched == of => {
                Some((trigger, &**name, *limit_ns))
            }
            _ => None,
        })
    }

    /// The rows that outlast the shortest limit, with their times and some more columns.
    fn slow_rows<R: Span>(
        &self,
        of: Watched,
        segment: &Segment,
        columns: &[&str],
    ) -> Result<Vec<R>, Malformed> {
        let Some(least_ns) = self.limits(of).map(|(.., limit_ns)| limit_ns).min() else {
            return Ok(Vec::new());
        };
        let names = ["start_ns", "duration_ns"].iter().chain(columns);
        let positions: Vec<_> = names.map(|name| R::TABLE.position(name)).collect();
        // A duration's word is twice its value.
        if segment.bounds(positions[1]).end() / 2 <= least_ns {
            return Ok(Vec::new());
        }
        let mut rows = segment.rows_with::<R>(positions)?;
        rows.retain(|row| row.elapsed_ns() > least_ns);
        Ok(rows)
    }

    fn check(&self, of: Watched, row: &impl Span, name: &str, fire: Fire) {
        let is_met =
            |&(_, wanted, limit_ns): &(_, &str, u64)| row.elapsed_ns() > limit_ns && of.matches(wanted, name);
        if let Some((trigger, ..)) = self.limits(of).find(is_met) {
            let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
            let text = || format!("{} \"{name}\" took {} ({trigger})", of.word(), duration(row.elapsed_ns()));
            fire(&|| Reason::of(row, text()));
        }
    }

    fn name(&self, key: Key) -> String {
        let name = self.catalog.get(key).and_then(|definition| definition.text("name"));
        String::from_utf8_lossy(&name.unwrap_or_default()).into()
    }

    fn ranges(&self, segment: &Segment, fire: Fire) -> Result<(), Malformed> {
        let rows = self.slow_rows::<Range>(Watched::Range, segment, &["name", "kind"])?;
        if !rows.is_empty() {
            let texts = segment.texts()?;
            for row in rows.into_iter().filter(|row| !row.is_function()) {
                self.check(Watched::Range, &row, texts.get(row.name).unwrap_or_default(), fire);
            }
        }
        Ok(())
    }

    fn kernels(&self, segment: &Segment, fire: Fire) -> Result<(), Malformed> {
        let mut names = HashMap::new();
        for row in self.slow_rows::<Kernel>(Watched::Kernel, segment, &["symbol"])? {
            let name = || demangle(&self.name(Key::of(Symbol::TABLE, row.symbol)));
            self.check(Watched::Kernel, &row, names.entry(row.symbol).or_insert_with(name), fire);
        }
        Ok(())
    }

    fn calls(&self, segment: &Segment, fire: Fire) -> Result<(), Malformed> {
        let name_of = |call: &Call| self.name(Key::of(Operation::TABLE, call.operation));
        for row in self.slow_rows::<Call>(Watched::Call, segment, &["operation"])? {
            self.check(Watched::Call, &row, &name_of(&row), fire);
        }
        let positions = ["result", "start_ns", "duration_ns", "operation", "depth"];
        let positions = positions.map(|name| Call::TABLE.position(name));
        // The word of success is 1.
        if !self.triggers.contains(&Trigger::FailedCall) || *segment.bounds(positions[0]).end() <= 1 {
            return Ok(());
        }
        // What HIP makes of its own inner calls shows in the outer one's status.
        let is_the_programs = |call: &Call| call.depth == 0 && is_hip_operation(call.operation);
        for call in segment.rows_with::<Call>(positions)?.into_iter().filter(is_the_programs) {
            let Some(status) = call.result.filter(|&status| status != 0) else { continue };
            let name = name_of(&call);
            if is_fault(&name, status) {
                let said = || hip_status::name(status).map_or(format!("status {status}"), String::from);
                fire(&|| Reason::of(&call, format!("{name} failed with {}", said())));
            }
        }
        Ok(())
    }
}

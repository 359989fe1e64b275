//! Dispatches and their counters.

use roctape_collector::format::tables::{Counter, DeviceKind, Kernel, Symbol};

use super::columns::Column;
use super::owners::Place;
use super::rows::Row;
use super::{columns, events};
use crate::grids;
use crate::model::Result;

/// Writes a row's counters, and its dispatch unless it `may_repeat` and an earlier row had it.
pub(super) fn dispatch(row: Row, mut place: Place, may_repeat: bool) -> Result<()> {
    let name = row.text(Column::KernelName);
    let facts = Symbol {
        sgprs: row.integer(Column::Sgprs),
        vgprs: row.integer(Column::Vgprs),
        agprs: row.integer(Column::Agprs),
        lds_bytes: row.integer(Column::StaticLds),
        ..Symbol::default()
    };
    // rocprofv2's spelling of the suffix.
    let symbol = place.draft.symbol(name.strip_suffix(b" (.kd)").unwrap_or(&name), facts)?;
    let device_column = if row.layout.has(Column::Agent) { Column::Agent } else { Column::Gpu };
    let device = place.device(row, device_column, Some(DeviceKind::Gpu));
    let id = row.integer(Column::Dispatch);
    // rocprof writes zeroes where it took no times.
    let span = row.span().filter(|&span| span != (0, 0));
    let (kernel_start_ns, duration_ns) = span.unzip();
    let kernel_duration_ns = duration_ns.and_then(|duration_ns| duration_ns.try_into().ok());
    let counter =
        Counter { kernel: id, symbol, device, kernel_start_ns, kernel_duration_ns, ..Counter::default() };
    counters(row, &mut place, counter)?;
    if may_repeat && id.or(row.id(Column::Correlation)).is_some_and(|id| !place.owner.is_new_dispatch(id)) {
        return Ok(());
    }
    match span {
        Some((start_ns, duration_ns)) => {
            let kernel = Kernel { start_ns, duration_ns, id, symbol, device, ..launch(row, &mut place)? };
            place.draft.push(&kernel)
        }
        None => place.draft.push(&grids::untimed(&Kernel { id, symbol, device, ..sized(row) })),
    }
}

#[inline]
fn launch(row: Row, place: &mut Place) -> Result<Kernel> {
    Ok(Kernel {
        thread: row.id(Column::Thread),
        call: place.call(row),
        stream: place.stream(row)?,
        queue: row.integer(Column::Queue),
        lds_bytes: row.integer(Column::Lds).or(row.integer(Column::StaticLds)),
        scratch_bytes: row.integer(Column::Scratch),
        ..sized(row)
    })
}

#[inline]
fn sized(row: Row) -> Kernel {
    use Column::*;
    let sizes = |columns: [Column; 3]| columns.map(|column| row.integer(column));
    grids::sized(sizes([GridX, GridY, GridZ]), sizes([WorkgroupX, WorkgroupY, WorkgroupZ]))
}

#[inline]
fn counters(row: Row, place: &mut Place, counter: Counter) -> Result<()> {
    let mut push = |name: &[u8], position| {
        let Some(value) = row.real_at(position) else { return Ok(()) };
        let name = match row.integer(Column::Xcc) {
            Some(xcc) => place.draft.text([name, format!("[{xcc}]").as_bytes()].concat()),
            None => place.draft.text(name),
        };
        place.draft.push(&Counter { name, value, ..counter })
    };
    if let Some(position) = row.layout.position(Column::CounterValue) {
        push(&row.text(Column::CounterName), position)?;
    }
    row.layout
        .counters
        .iter()
        .try_for_each(|&position| push(row.layout.headings[position].as_bytes(), position))
}

/// A row of rocprofv2's activity tables. Its barriers and fills have no table here.
pub(super) fn operation(row: Row, place: Place, has_kernels_elsewhere: bool) -> Result<()> {
    let operation = columns::key(&row.text(Column::Operation));
    if operation.contains("copy") {
        events::copy(row, place)
    } else if has_kernels_elsewhere || row.text(Column::KernelName).is_empty() {
        Ok(())
    } else {
        dispatch(row, place, false)
    }
}

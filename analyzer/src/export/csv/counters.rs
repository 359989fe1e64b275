//! `counter_collection.csv`: each counter's value beside its kernel's columns, in order of dispatch.

use std::collections::HashMap;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Counter, Kernel, UntimedKernel};
use serde::{Deserialize, Serialize};

use super::correlations::Correlations;
use super::ids::Ids;
use super::sheet::{Cell, Prefix, Sheet, cells};
use super::{Part, Result};
use crate::grids;
use crate::model::{Batch, Sorter, Window};

const HEADER: &str = "Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,Grid_Size,Kernel_Id,\
    Kernel_Name,Workgroup_Size,LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,SGPR_Count,Counter_Name,\
    Counter_Value,Start_Timestamp,End_Timestamp";
const SORT_BYTES: usize = 64 << 20;

/// Sorting puts each kernel before its values, so that the two tables join in bounded memory.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Item {
    dispatch: Option<u64>,
    symbol: u64,
    content: Content,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Content {
    Launch(Launch),
    Value(Value),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Launch {
    correlation: u64,
    queue: Option<u64>,
    thread: Option<u64>,
    grid: Option<u64>,
    workgroup: Option<u64>,
    lds_bytes: Option<u64>,
    scratch_bytes: Option<u64>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Value {
    start_ns: Option<u64>,
    duration_ns: Option<u64>,
    device: Option<u64>,
    name: usize,
    bits: u64,
}

pub(super) fn write(part: &Part, correlations: &Correlations, prefix: Prefix) -> Result<()> {
    let (mut sorter, mut numbers) = (Sorter::new(SORT_BYTES), HashMap::new());
    if push(part, &mut sorter, |batch, row| Ok(value(part, batch, row, &mut numbers)))? == 0 {
        return Ok(());
    }
    push(part, &mut sorter, |batch, kernel: Kernel| {
        Ok(Some(timed_launch(kernel, correlations.of_kernel(batch, &kernel)?)))
    })?;
    push(part, &mut sorter, |_, kernel: UntimedKernel| {
        let correlation = correlations.of_dispatch(kernel.id);
        let launch =
            Launch { correlation, grid: kernel.grid, workgroup: kernel.workgroup, ..Launch::default() };
        Ok(Some(Item { dispatch: kernel.id, symbol: kernel.symbol, content: Content::Launch(launch) }))
    })?;

    let names: HashMap<_, _> = numbers.into_iter().map(|(name, number)| (number, name)).collect();
    let ids = Ids::new(part.process, part.style);
    let mut sheet = Sheet::create(prefix, "counter_collection", HEADER)?;
    let mut last = None;
    for item in sorter {
        let Item { dispatch, symbol, content } = item?;
        match content {
            Content::Launch(launch) => last = dispatch.map(|id| ((id, symbol), launch)),
            Content::Value(value) => {
                let own = last.filter(|&(key, _)| Some(key) == dispatch.zip(Some(symbol)));
                let launch = own.map_or(
                    Launch { correlation: correlations.of_dispatch(dispatch), ..Launch::default() },
                    |(_, launch)| launch,
                );
                write_row(&mut sheet, &ids, (dispatch, symbol), launch, &value, &names[&value.name])?;
            }
        }
    }
    Ok(sheet.finish()?)
}

fn write_row(
    sheet: &mut Sheet,
    ids: &Ids,
    (dispatch, symbol): (Option<u64>, u64),
    launch: Launch,
    value: &Value,
    name: &str,
) -> std::io::Result<()> {
    let [lds, scratch, vgprs, agprs, sgprs] = ids.resources(symbol, launch.lds_bytes, launch.scratch_bytes);
    let number = f64::from_bits(value.bits);
    sheet.row(&cells![
        launch.correlation,
        dispatch,
        &*ids.agent(value.device),
        launch.queue,
        ids.process.pid(),
        launch.thread,
        launch.grid,
        symbol,
        &*ids.kernel_name(symbol),
        launch.workgroup,
        lds,
        scratch,
        vgprs,
        agprs,
        sgprs,
        name,
        Cell::real(number, number >= 1.0),
        value.start_ns,
        value.start_ns.zip(value.duration_ns).map(|(start, duration)| start.saturating_add(duration)),
    ])
}

/// Returns how many of a table's rows gave an item.
fn push<R: Row>(
    part: &Part,
    sorter: &mut Sorter<Item>,
    mut convert: impl FnMut(&Batch, R) -> Result<Option<Item>>,
) -> Result<u64> {
    let mut count = 0;
    part.scan::<R>().starting_in(Window::ALL).try_for_each(|batch| {
        for item in batch.rows().filter_map(|row| convert(batch, row).transpose()) {
            sorter.push(item?)?;
            count += 1;
        }
        Result::<()>::Ok(())
    })?;
    Ok(count)
}

/// A value without a time is in every window.
fn value(part: &Part, batch: &Batch, row: Counter, numbers: &mut HashMap<String, usize>) -> Option<Item> {
    let is_inside =
        row.kernel_start_ns.is_none_or(|start| part.window.contains(part.process.trace_ns(start)));
    let next = numbers.len();
    let value = is_inside.then(|| Value {
        start_ns: row.kernel_start_ns,
        duration_ns: row.kernel_duration_ns,
        device: row.device,
        name: *numbers.entry(batch.texts.get(row.name).unwrap_or_default().into()).or_insert(next),
        bits: row.value.to_bits(),
    })?;
    Some(Item { dispatch: row.kernel, symbol: row.symbol, content: Content::Value(value) })
}

fn timed_launch(kernel: Kernel, correlation: u64) -> Item {
    let launch = Launch {
        correlation,
        queue: kernel.queue,
        thread: kernel.thread,
        grid: grids::product(grids::grid(&kernel)),
        workgroup: grids::product(grids::workgroup(&kernel)),
        lds_bytes: kernel.lds_bytes,
        scratch_bytes: kernel.scratch_bytes,
    };
    Item { dispatch: kernel.id, symbol: kernel.symbol, content: Content::Launch(launch) }
}

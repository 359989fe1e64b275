//! The two files of PC samples.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use roctape_collector::format::tables::{Kernel, PcSample};

use super::correlations::Correlations;
use super::ordered::Event;
use super::sheet::{Prefix, Sheet, cells};
use super::{Part, Result};
use crate::code::texts_at;
use crate::model::Window;

const HEADER: &str = "Sample_Timestamp,Exec_Mask,Dispatch_Id,Instruction,Instruction_Comment,Correlation_Id,\
    Wave_Issued_Instruction,Instruction_Type,Stall_Reason,Wave_Count";
/// Each method's file, and how many of the columns it has.
const METHODS: [(&str, usize); 2] = [("pc_sampling_host_trap", 6), ("pc_sampling_stochastic", 10)];
const TEXTS: &[&str] = &["instruction", "source", "instruction_type", "stall_reason"];

pub(super) fn write(part: &Part, correlations: &Correlations, prefix: Prefix) -> Result<()> {
    let calls = calls_of_sampled_kernels(part, correlations)?;
    let (saved, mut sheets) = (texts_of_saved_code(part)?, [None, None]);
    for event in part.scan::<PcSample>().ordered(Event::of::<PcSample>(TEXTS)) {
        let event = event?;
        let sample: PcSample = event.row();
        let method = usize::from(sample.issued.is_some());
        let (name, columns) = METHODS[method];
        let sheet = match &mut sheets[method] {
            Some(sheet) => sheet,
            empty => {
                let header: Vec<_> = HEADER.split(',').take(columns).collect();
                empty.insert(Sheet::create(prefix, name, &header.join(","))?)
            }
        };
        let of_code =
            sample.code_object.zip(sample.offset).and_then(|(id, offset)| saved.get(&id)?.get(&offset));
        let [instruction, source] =
            [0, 1].map(|at| of_code.and_then(|texts| texts[at].as_deref()).unwrap_or(event.text(at)));
        let undecoded = (sample.offset.filter(|_| instruction.is_empty() && source.is_empty()))
            .map(|offset| format!("Unrecognized code object id, physical virtual address of PC:{offset}"));
        let call = sample.kernel.and_then(|id| *calls.get(&id)?);
        let (kind, reason) = (in_full("TYPE", event.text(2)), in_full("NOT_ISSUED_REASON", event.text(3)));
        let cells = cells![
            sample.time_ns,
            sample.exec_mask,
            sample.kernel,
            instruction,
            undecoded.as_deref().unwrap_or(source),
            call.unwrap_or(correlations.of_dispatch(sample.kernel)),
            sample.issued,
            &*kind,
            &*reason,
            sample.waves,
        ];
        sheet.row(&cells[..columns])?;
    }
    Ok(sheets.into_iter().flatten().try_for_each(Sheet::finish)?)
}

/// By code object and offset: the instruction and its source line.
type SavedTexts = HashMap<u64, BTreeMap<u64, [Option<String>; 2]>>;

fn texts_of_saved_code(part: &Part) -> Result<SavedTexts> {
    let mut offsets = HashMap::<_, BTreeSet<_>>::new();
    part.scan::<PcSample>().for_each(|batch| {
        let places = batch.rows::<PcSample>().filter_map(|sample| sample.code_object.zip(sample.offset));
        places.for_each(|(id, offset)| _ = offsets.entry(id).or_default().insert(offset));
    })?;
    let describe = |(id, offsets)| Some((id, texts_at(&part.process.code_object_elf(id)?, offsets)));
    Ok(offsets.into_iter().filter_map(describe).collect())
}

/// The SDK's name for a value, of which a trace may hold only the end.
fn in_full(family: &str, name: &str) -> String {
    match name.is_empty() || name.starts_with("ROCPROFILER_") {
        true => name.into(),
        false => format!("ROCPROFILER_PC_SAMPLING_INSTRUCTION_{family}_{}", name.to_uppercase()),
    }
}

/// The correlation id of each kernel that has samples.
fn calls_of_sampled_kernels(part: &Part, correlations: &Correlations) -> Result<HashMap<u64, Option<u64>>> {
    let mut calls = HashMap::new();
    part.scan::<PcSample>().for_each(|batch| {
        calls.extend(batch.column::<Option<u64>>("kernel").flatten().map(|id| (id, None)));
    })?;
    if !calls.is_empty() {
        part.scan::<Kernel>().starting_in(Window::ALL).try_for_each(|batch| {
            for kernel in batch.rows::<Kernel>() {
                if let Some(call) = kernel.id.and_then(|id| calls.get_mut(&id)) {
                    *call = Some(correlations.of_kernel(batch, &kernel)?);
                }
            }
            Result::<()>::Ok(())
        })?;
    }
    Ok(calls)
}

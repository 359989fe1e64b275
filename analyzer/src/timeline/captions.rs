//! What the page says about each kind of event. Fields are in the order that `kind.rs` lists them.

use std::collections::HashMap;

use roctape_collector::format::TextId;
use roctape_collector::format::tables::{
    Call, Direction, Domain, Kernel, Mark, Pause, Range, RangeKind, Transfer,
};

use super::kind::Kind;
use super::lanes::thread_title;
use super::shape::{Caption, TextPool, Word};
use crate::model::Batch;
use crate::names;

/// Follows the name of an event that had not ended at the last open state.
pub(super) const UNFINISHED: &str = " (unfinished)";
pub(super) const KERNEL_LABEL_COLUMNS: usize = 48;
const PATH_SEPARATOR: &str = " › ";
/// Statuses that answer a question, and are no failure.
const HIP_ERROR_NOT_READY: u64 = 600;
const HSA_STATUS_INFO_BREAK: u64 = 1;

/// Captions the rows of one batch.
pub(super) struct Captions<'a> {
    batch: &'a Batch<'a>,
    paths: HashMap<Option<TextId>, Word>,
    /// Each symbol's short name, and its full name if that differs.
    kernel_names: HashMap<u64, (Word, Word)>,
}

impl<'a> Captions<'a> {
    pub fn new(batch: &'a Batch<'a>) -> Self {
        Self { batch, paths: HashMap::new(), kernel_names: HashMap::new() }
    }

    pub fn range(&mut self, row: &Range, pool: &mut TextPool) -> Caption {
        let name = self.name(row.name, pool);
        let note = pool.optional(match (row.cut_start, row.cut_end) {
            (false, false) if row.kind == Some(RangeKind::Continued) => {
                Some("A later part of a call that crossed the edge of a range")
            }
            (false, false) => None,
            (true, false) => Some("It began before recording did"),
            (false, true) => Some("It was still open when recording stopped"),
            (true, true) => Some("It began before recording did, and was still open when recording stopped"),
        });
        if row.kind == Some(RangeKind::StartStop) {
            let thread = pool.optional(row.thread.map(|id| thread_title(self.batch.process, Some(id))));
            Caption::new(Kind::ProcessRange, name, [thread, note])
        } else {
            Caption::new(Kind::Range, name, [self.path(self.batch.texts.parent(row.name), pool), note])
        }
    }

    pub fn mark(&mut self, row: &Mark, pool: &mut TextPool) -> Caption {
        Caption::new(Kind::Mark, self.name(row.name, pool), [self.path(row.range, pool)])
    }

    pub fn pause(&mut self, row: &Pause, pool: &mut TextPool) -> Caption {
        let name = if row.thread.is_some() { "Recording paused for this thread" } else { "Recording paused" };
        Caption::new(Kind::Pause, pool.word(name), [])
    }

    pub fn call(&mut self, row: &Call, pool: &mut TextPool) -> Caption {
        let Batch { process, texts, .. } = self.batch;
        let name = process.operation_name(row.operation);
        let answer = match process.operations.get(&row.operation).and_then(|operation| operation.domain) {
            Some(Domain::HsaCore | Domain::HsaAmd | Domain::HsaImage | Domain::HsaFinalizer) => {
                HSA_STATUS_INFO_BREAK
            }
            _ => HIP_ERROR_NOT_READY,
        };
        let status = row.result.filter(|&status| status != 0);
        let kind = if status.is_some_and(|status| status != answer) {
            Kind::FailedCall
        } else if name.contains("Synchronize") || name.contains("signal_wait") {
            Kind::Wait
        } else {
            Kind::Call
        };
        let fields = [
            status.into(),
            self.path(row.range, pool),
            pool.optional(row.stream.map(|handle| process.stream_label(handle))),
            row.bytes.into(),
            row.kernels.filter(|&kernels| kernels > 0).into(),
            pool.optional(texts.get(row.args_exit.or(row.args_entry)).map(str::trim_end)),
        ];
        Caption::new(kind, pool.word(&name), fields).with_call(row.id)
    }

    pub fn kernel(&mut self, row: &Kernel, pool: &mut TextPool) -> Caption {
        let process = self.batch.process;
        let (name, full_name) = *self.kernel_names.entry(row.symbol).or_insert_with(|| {
            let full = process.kernel_name(row.symbol);
            let short = kernel_label(&full);
            (pool.word(&short), pool.optional((short != full).then_some(full)))
        });
        let registers = process.symbols.get(&row.symbol).and_then(|symbol| {
            let (vgprs, sgprs) = symbol.row.vgprs.zip(symbol.row.sgprs)?;
            Some(match symbol.row.agprs {
                None | Some(0) => format!("{vgprs} VGPRs, {sgprs} SGPRs"),
                Some(agprs) => format!("{vgprs} VGPRs, {agprs} AGPRs, {sgprs} SGPRs"),
            })
        });
        let fields = [
            full_name,
            pool.optional(work_items(row.grid_x, row.grid_y, row.grid_z)),
            pool.optional(work_items(row.workgroup_x, row.workgroup_y, row.workgroup_z)),
            row.lds_bytes.filter(|&bytes| bytes > 0).into(),
            row.scratch_bytes.filter(|&bytes| bytes > 0).into(),
            pool.optional(registers),
            self.launcher(row.call, row.operation, row.thread, pool),
            since_launch(row.launch_ns, row.start_ns),
            self.path(row.range, pool),
        ];
        Caption::new(Kind::Kernel, name, fields).with_call(row.call)
    }

    pub fn copy(&mut self, row: &Transfer, pool: &mut TextPool) -> Caption {
        let process = self.batch.process;
        let name = match row.direction {
            Some(Direction::HostToHost) => "Host to host",
            Some(Direction::HostToDevice) => "Host to device",
            Some(Direction::DeviceToHost) => "Device to host",
            Some(Direction::DeviceToDevice) => "Device to device",
            None => "Copy",
        };
        let fields = [
            row.bytes.into(),
            pool.optional(row.source_device.map(|id| process.device_label(Some(id)))),
            pool.optional(row.device.map(|id| process.device_label(Some(id)))),
            pool.optional(row.kernel.map(|_| "a blit kernel")),
            self.launcher(row.call, row.operation, row.thread, pool),
            since_launch(row.launch_ns, row.start_ns),
            self.path(row.range, pool),
        ];
        Caption::new(Kind::Copy, pool.word(name), fields).with_call(row.call)
    }

    fn name(&self, text: Option<TextId>, pool: &mut TextPool) -> Word {
        pool.word(self.batch.texts.get(text).filter(|name| !name.is_empty()).unwrap_or("(unnamed)"))
    }

    fn path(&mut self, path: Option<TextId>, pool: &mut TextPool) -> Word {
        let join = || path.map(|_| self.batch.texts.path(path).join(PATH_SEPARATOR));
        *self.paths.entry(path).or_insert_with(|| pool.optional(join()))
    }

    fn launcher(
        &self,
        call: Option<u64>,
        operation: Option<u64>,
        thread: Option<u64>,
        pool: &mut TextPool,
    ) -> Word {
        let process = self.batch.process;
        let call = match (operation, call) {
            (Some(operation), _) => process.operation_name(operation),
            (None, Some(_)) => "an unknown call".into(),
            (None, None) => "no traced call (unlinked)".into(),
        };
        match thread {
            Some(_) => pool.word(&format!("{call} on {}", thread_title(process, thread))),
            None => pool.word(&call),
        }
    }
}

pub(super) fn kernel_label(full_name: &str) -> String {
    names::shorten(full_name, KERNEL_LABEL_COLUMNS)
}

fn work_items(x: Option<u64>, y: Option<u64>, z: Option<u64>) -> Option<String> {
    Some(format!("{} × {} × {} work-items", x?, y?, z?))
}

/// Unknown where the GPU's clock put the start before the launch.
fn since_launch(launch_ns: Option<u64>, start_ns: u64) -> Word {
    launch_ns.and_then(|launch_ns| start_ns.checked_sub(launch_ns)).into()
}

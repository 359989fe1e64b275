//! Records an API call. The dispatch-table path and the callback path both come here, and differ
//! only in where they find the arguments, so they yield the same rows.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use roctape_collector::format::tables::{Direction, Domain, stream};
use roctape_collector::live::{CallArgs, CallStart, OpenCall, operation_id};

use crate::signatures::{self, Effect, Parameter};
use crate::thread::{self, Thread};

/// `hipStreamLegacy` and `hipStreamPerThread`.
const LEGACY_STREAM: u64 = 1;
const PER_THREAD_STREAM: u64 = 2;
/// Of the stream, in both `hipLaunchConfig_t` and `HIP_LAUNCH_CONFIG`.
const CONFIG_STREAM_OFFSET: u64 = 32;

/// Graph captures in progress. Streams join a capture through events, so it is counted for the process.
static CAPTURES: AtomicU32 = AtomicU32::new(0);

/// Where a call's arguments lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One after another, as in a C struct: the SDK's payload.
    Struct,
    /// The six integer registers of the x86-64 System V convention, then the stack.
    Registers,
}

pub const REGISTER_BYTES: usize = 6 * 8;

#[derive(Debug)]
pub struct Function {
    pub id: u32,
    pub domain: Domain,
    pub name: Box<str>,
    /// A capture filter rejects it.
    pub is_left_out: AtomicBool,
    pub returns_status: bool,
    effect: Effect,
    /// Its null stream is the calling thread's own.
    is_per_thread: bool,
    /// HIP or the recorder calls it for itself at exit, which is no call of the program's.
    is_part_of_unloading: bool,
    /// The parameters that are kept, with their offsets.
    kept: Box<[(Parameter, usize)]>,
}

impl Function {
    pub fn new(domain: Domain, operation: u32, name: &str, layout: Layout) -> Self {
        let plain_name = name.strip_suffix("_spt");
        let (parameters, effect) = signatures::of(plain_name.unwrap_or(name));
        let is_kept = |(parameter, _): &(Parameter, usize)| {
            !matches!(parameter, Parameter::Word | Parameter::Int | Parameter::Dim3)
        };
        Self {
            id: operation_id(domain, operation as u16),
            domain,
            name: name.into(),
            is_left_out: false.into(),
            returns_status: signatures::returns_status(name),
            effect,
            is_per_thread: plain_name.is_some(),
            is_part_of_unloading: matches!(name, "hipDeviceSynchronize" | "hsa_amd_async_function"),
            kept: parameters.iter().copied().zip(offsets(&parameters, layout)).filter(is_kept).collect(),
        }
    }

    /// Records the call's entry, unless its thread is paused. `word` reads the 8 bytes at an offset.
    ///
    /// # Safety
    /// The words are the arguments of a call to this function.
    #[inline(always)]
    pub unsafe fn enter(&self, thread: &Thread, word: impl Fn(usize) -> u64) -> Option<OpenCall> {
        if !thread.records(self.domain) || (self.is_part_of_unloading && thread::is_unloading()) {
            return None;
        }
        let start = CallStart {
            operation: self.id,
            replays_graph: self.effect == Effect::ReplayGraph,
            copies: matches!(self.effect, Effect::Copy(_)),
            capturing: CAPTURES.load(Ordering::Relaxed) > 0,
            is_hidden: self.is_left_out.load(Ordering::Relaxed),
        };
        if self.kept.is_empty() && self.effect == Effect::Other {
            return (!start.is_hidden).then(|| thread.produce(|producer| producer.enter(start, None)))??;
        }
        // SAFETY: the caller's promise.
        let args = unsafe { self.inputs(&word) };
        thread.produce(|producer| producer.enter(start, Some(&args)))?
    }

    /// `status` is what it returned, if it returned at all and returns a status.
    ///
    /// # Safety
    /// As [`Self::enter`].
    #[inline(always)]
    pub unsafe fn exit(
        &self,
        thread: &Thread,
        call: OpenCall,
        status: Option<u32>,
        word: impl Fn(usize) -> u64,
    ) {
        // SAFETY: the caller's promise.
        let outputs = if self.kept.is_empty() { None } else { unsafe { self.outputs(status, &word) } };
        thread.produce(|producer| producer.exit(call, status, outputs.as_ref()));
    }

    unsafe fn inputs(&self, word: &dyn Fn(usize) -> u64) -> CallArgs {
        let mut args = CallArgs::default();
        let mut unit_bytes = 1;
        match self.effect {
            Effect::Copy(direction) => (args.stream, args.direction) = (Some(stream::NULL), direction),
            Effect::Fill(bytes) => (args.stream, unit_bytes) = (Some(stream::NULL), bytes),
            _ => {}
        }
        for &(parameter, offset) in &self.kept {
            let value = word(offset);
            let mut multiply =
                |factor: u64| args.bytes = Some(args.bytes.unwrap_or(unit_bytes).saturating_mul(factor));
            match parameter {
                Parameter::Stream => args.stream = Some(value),
                Parameter::Event => args.event = Some(value).filter(|&event| event != 0),
                Parameter::Address | Parameter::Pitched => args.address = Some(value),
                Parameter::Source => args.source_address = Some(value),
                Parameter::Bytes => multiply(value),
                Parameter::Extent => {
                    [value, word(offset + 8), word(offset + 16)].into_iter().for_each(multiply)
                }
                Parameter::CopyKind => args.direction = direction(value as u32),
                Parameter::Value => args.value = Some((value as u32).into()),
                Parameter::Handle => args.value = Some(value),
                Parameter::Config if value != 0 => {
                    // SAFETY: HIP is about to read the same configuration.
                    args.stream = Some(unsafe { read(value + CONFIG_STREAM_OFFSET) });
                }
                _ => {}
            }
        }
        args.stream = args.stream.map(|handle| stream_of(handle, self.is_per_thread));
        args
    }

    unsafe fn outputs(&self, status: Option<u32>, word: &dyn Fn(usize) -> u64) -> Option<CallArgs> {
        match self.effect {
            Effect::BeginCapture if status == Some(0) => _ = CAPTURES.fetch_add(1, Ordering::Relaxed),
            // A capture that was invalidated ends with an error.
            Effect::EndCapture => {
                _ = CAPTURES.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |open| open.checked_sub(1))
            }
            _ => {}
        }
        let &(parameter, offset) = self.kept.first().filter(|_| status == Some(0))?;
        // SAFETY: the call succeeded, so it has just written there.
        let made =
            || Some(word(offset)).filter(|&pointer| pointer != 0).map(|pointer| unsafe { read(pointer) });
        match parameter {
            Parameter::NewAddress => Some(CallArgs { address: made(), ..CallArgs::default() }),
            Parameter::NewStream => Some(CallArgs { stream: made(), ..CallArgs::default() }),
            Parameter::NewEvent => Some(CallArgs { event: made(), ..CallArgs::default() }),
            _ => None,
        }
    }
}

/// What a `hipStream_t` is called in the trace.
pub fn stream_of(handle: u64, null_is_per_thread: bool) -> u64 {
    match handle {
        PER_THREAD_STREAM => stream::per_thread(thread::current().id().into()),
        stream::NULL | LEGACY_STREAM if null_is_per_thread => {
            stream::per_thread(thread::current().id().into())
        }
        LEGACY_STREAM => stream::NULL,
        other => other,
    }
}

/// `hipMemcpyDefault` leaves the direction unknown.
fn direction(copy_kind: u32) -> Option<Direction> {
    const DEVICE_TO_DEVICE_WITHOUT_KERNEL: u32 = 1024;
    match copy_kind {
        0 => Some(Direction::HostToHost),
        1 => Some(Direction::HostToDevice),
        2 => Some(Direction::DeviceToHost),
        3 | DEVICE_TO_DEVICE_WITHOUT_KERNEL => Some(Direction::DeviceToDevice),
        _ => None,
    }
}

unsafe fn read(address: u64) -> u64 {
    // SAFETY: see the callers.
    unsafe { std::ptr::with_exposed_provenance::<u64>(address as usize).read_unaligned() }
}

fn offsets(parameters: &[Parameter], layout: Layout) -> Vec<usize> {
    let (mut next, mut next_on_stack) = (0_usize, REGISTER_BYTES);
    let place = |parameter: &Parameter| {
        let (bytes, alignment): (usize, usize) = match parameter {
            Parameter::Int | Parameter::CopyKind | Parameter::Value => (4, 4),
            Parameter::Dim3 => (12, 4),
            Parameter::Extent => (24, 8),
            Parameter::Pitched => (32, 8),
            _ => (8, 8),
        };
        let (cursor, bytes) = match layout {
            Layout::Struct => {
                next = next.next_multiple_of(alignment);
                (&mut next, bytes)
            }
            // A struct goes in registers only if it takes at most two, and all of it fits.
            Layout::Registers if bytes <= 16 && next + bytes <= REGISTER_BYTES => {
                (&mut next, bytes.next_multiple_of(8))
            }
            Layout::Registers => (&mut next_on_stack, bytes.next_multiple_of(8)),
        };
        std::mem::replace(cursor, *cursor + bytes)
    };
    parameters.iter().map(place).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(name: &str, layout: Layout) -> Vec<(Parameter, usize)> {
        Function::new(Domain::Hip, 0, name, layout).kept.into()
    }

    /// The expected offsets are those of the SDK's `rocprofiler_hip_api_args_t`.
    #[test]
    fn struct_offsets_are_the_sdks() {
        use Parameter::*;
        assert_eq!(kept("hipLaunchKernel_spt", Layout::Struct), [(Stream, 48)]);
        assert_eq!(kept("hipModuleLaunchKernel", Layout::Struct), [(Stream, 40)]);
        assert_eq!(kept("hipExtModuleLaunchKernel", Layout::Struct), [(Stream, 40), (Event, 72)]);
        assert_eq!(
            kept("hipMemcpyAsync", Layout::Struct),
            [(Address, 0), (Source, 8), (Bytes, 16), (CopyKind, 24), (Stream, 32)]
        );
    }

    #[test]
    fn large_structs_go_on_the_stack_and_leave_the_registers_to_later_arguments() {
        use Parameter::*;
        assert_eq!(kept("hipMemset3DAsync", Layout::Registers), [(Pitched, 48), (Extent, 80), (Stream, 8)]);
        assert_eq!(kept("hipLaunchKernel", Layout::Registers), [(Stream, 56)]);
    }
}

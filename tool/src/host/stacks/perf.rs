//! A perf event on one thread's CPU time. The kernel copies registers and stack, and sends no signal.
//!
//! The layouts and numbers are those of `linux/perf_event.h`.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use super::capture::{Capture, Hit, MAX_STACK_BYTES};

const PAGE_BYTES: usize = 4096;
/// Of the ring's head and tail, in its first page.
const HEAD_AT: usize = 1024;
const TAIL_AT: usize = 1032;
/// The ring has room for this long a delay of the sampler, within these sizes.
const BACKLOG_NS: u64 = 30_000_000;
const MIN_RING_BYTES: usize = 256 << 10;
const MAX_RING_BYTES: usize = 4 << 20;
/// Rings are pinned, and count against the same limit as the memory that RDMA registers.
const MAX_PINNED_BYTES: usize = 64 << 20;
const RECORD_SAMPLE: u32 = 9;

/// `perf_event_attr`, as Linux 4.1 has it.
#[derive(Default)]
#[repr(C)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    sample_period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    unused: [u64; 4],
    sample_regs_user: u64,
    sample_stack_user: u32,
    clock: i32,
    sample_regs_intr: u64,
}

static PINNED_BYTES: AtomicUsize = AtomicUsize::new(0);

/// A forked child has none of its parent's rings.
pub fn forget_rings() {
    PINNED_BYTES.store(0, Ordering::Relaxed);
}

/// The mapping keeps the event alive, so it takes no descriptor from the program.
pub struct Event {
    address: usize,
    ring_bytes: usize,
}

impl Event {
    /// Without privileges, only time outside the kernel may be sampled.
    pub fn open(thread: u32, period_ns: u64, sees_kernel: bool) -> io::Result<Self> {
        const SOFTWARE: u32 = 1;
        const TASK_CLOCK: u64 = 1;
        const TIME_COUNT_REGISTERS_STACK: u64 = 1 << 2 | 1 << 4 | 1 << 12 | 1 << 13;
        const EXCLUDE_KERNEL: u64 = 1 << 5;
        const USE_CLOCK: u64 = 1 << 25;
        const BP_SP_IP: u64 = 0b111 << 6;
        const CLOSE_ON_EXEC: libc::c_ulong = 8;
        let attributes = Attributes {
            kind: SOFTWARE,
            size: size_of::<Attributes>() as u32,
            config: TASK_CLOCK,
            sample_period: period_ns,
            sample_type: TIME_COUNT_REGISTERS_STACK,
            flags: USE_CLOCK | if sees_kernel { 0 } else { EXCLUDE_KERNEL },
            sample_regs_user: BP_SP_IP,
            sample_stack_user: MAX_STACK_BYTES as u32,
            clock: libc::CLOCK_BOOTTIME,
            ..Attributes::default()
        };
        // SAFETY: it reads the attributes, and returns a new descriptor or fails.
        let event = unsafe {
            match libc::syscall(libc::SYS_perf_event_open, &attributes, thread, -1, -1, CLOSE_ON_EXEC) {
                ..0 => return Err(io::Error::last_os_error()),
                descriptor => OwnedFd::from_raw_fd(descriptor as _),
            }
        };
        let wanted = ((BACKLOG_NS / period_ns) as usize * MAX_STACK_BYTES).next_power_of_two();
        let is_crowded = PINNED_BYTES.load(Ordering::Relaxed) >= MAX_PINNED_BYTES / 4;
        let most = if is_crowded { 2 * MIN_RING_BYTES } else { MAX_RING_BYTES };
        // The user's limit of locked memory may allow only a small one.
        Self::map(&event, wanted.clamp(MIN_RING_BYTES, most)).or_else(|_| Self::map(&event, MIN_RING_BYTES))
    }

    fn map(event: &OwnedFd, ring_bytes: usize) -> io::Result<Self> {
        if PINNED_BYTES.load(Ordering::Relaxed) + ring_bytes > MAX_PINNED_BYTES {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let (bytes, access) = (PAGE_BYTES + ring_bytes, libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: it is a new mapping.
        match unsafe {
            libc::mmap(std::ptr::null_mut(), bytes, access, libc::MAP_SHARED, event.as_raw_fd(), 0)
        } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            mapping => {
                PINNED_BYTES.fetch_add(ring_bytes, Ordering::Relaxed);
                Ok(Self { address: mapping.expose_provenance(), ring_bytes })
            }
        }
    }

    fn position(&self, at: usize) -> &AtomicU64 {
        // SAFETY: it is an aligned word of the mapping.
        unsafe { AtomicU64::from_ptr(std::ptr::with_exposed_provenance_mut(self.address + at)) }
    }

    /// Records wrap around the ring's end.
    fn copy(&self, position: u64, len: usize, into: &mut Vec<u8>) {
        let start = position as usize % self.ring_bytes;
        let first = len.min(self.ring_bytes - start);
        into.clear();
        for (start, len) in [(start, first), (0, len - first)] {
            let part = std::ptr::with_exposed_provenance(self.address + PAGE_BYTES + start);
            // SAFETY: it lies in the ring, and the kernel leaves it alone until the tail has passed.
            into.extend_from_slice(unsafe { std::slice::from_raw_parts(part, len) });
        }
    }

    pub fn drain(&self, record: &mut Vec<u8>, mut visit: impl FnMut(Hit)) {
        let head = self.position(HEAD_AT).load(Ordering::Acquire);
        let mut tail = self.position(TAIL_AT).load(Ordering::Relaxed);
        while tail < head {
            self.copy(tail, 8, record);
            let header = word(record, 0).unwrap_or_default();
            let len = (header >> 48).max(8);
            if header as u32 == RECORD_SAMPLE {
                self.copy(tail, len as usize, record);
                parse(record).map(&mut visit);
            }
            tail += len;
            self.position(TAIL_AT).store(tail, Ordering::Release);
        }
    }
}

fn word(record: &[u8], index: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*record.get(8 * index..)?.first_chunk()?))
}

/// ```text
///   header | time | count | ABI | bp | sp | ip | room | stack … | bytes of it that are filled
/// ```
fn parse(record: &[u8]) -> Option<Hit<'_>> {
    let [time_ns, used_ns, abi, bp, sp, ip, room] = [1, 2, 3, 4, 5, 6, 7].map(|index| word(record, index));
    abi.filter(|&abi| abi != 0)?;
    let filled = word(record, 8 + room? as usize / 8).unwrap_or(0);
    let capture = Capture { ip: ip?, sp: sp?, bp, stack: record.get(64..)?.get(..filled as usize)? };
    Some(Hit { time_ns: time_ns?, used_ns: used_ns?, capture })
}

impl Drop for Event {
    fn drop(&mut self) {
        PINNED_BYTES.fetch_sub(self.ring_bytes, Ordering::Relaxed);
        // SAFETY: the mapping is ours, and nothing refers to it any more.
        unsafe {
            libc::munmap(std::ptr::with_exposed_provenance_mut(self.address), PAGE_BYTES + self.ring_bytes)
        };
    }
}

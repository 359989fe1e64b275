//! What the unwinder needs of a thread.

const PAGE_BYTES: u64 = 4096;
/// A perf event's record has at most 64 KiB. Frames further out are cut off.
pub const MAX_STACK_BYTES: usize = 60 << 10;

#[derive(Clone, Copy)]
pub struct Capture<'a> {
    pub ip: u64,
    pub sp: u64,
    /// The kernel does not tell a blocked thread's.
    pub bp: Option<u64>,
    /// The memory from `sp` up.
    pub stack: &'a [u8],
}

impl Capture<'_> {
    pub fn word(&self, address: u64) -> Option<u64> {
        let bytes = self.stack.get(address.checked_sub(self.sp)? as usize..)?;
        Some(u64::from_le_bytes(*bytes.first_chunk()?))
    }
}

/// A sample of a running thread.
pub struct Hit<'a> {
    pub time_ns: u64,
    /// The CPU time that the thread has used since its probe was set.
    pub used_ns: u64,
    pub capture: Capture<'a>,
}

/// Copies as much as can be read from an address up, and returns how much. A signal handler may call it.
pub fn copy_stack(sp: u64, copy: &mut [u8; MAX_STACK_BYTES]) -> usize {
    // The kernel promises a partial result only between two of these.
    let pages: [_; MAX_STACK_BYTES / PAGE_BYTES as usize + 1] = std::array::from_fn(|index| {
        let page = (sp & !(PAGE_BYTES - 1)).wrapping_add(index as u64 * PAGE_BYTES);
        let skipped = if index == 0 { sp - page } else { 0 };
        let iov_base = std::ptr::without_provenance_mut(page.wrapping_add(skipped) as usize);
        libc::iovec { iov_base, iov_len: (PAGE_BYTES - skipped) as usize }
    });
    let into = libc::iovec { iov_base: copy.as_mut_ptr().cast(), iov_len: copy.len() };
    // SAFETY: it writes only to the copy, and reports the pages that it cannot read.
    unsafe {
        libc::process_vm_readv(
            libc::syscall(libc::SYS_gettid) as _,
            &into,
            1,
            pages.as_ptr(),
            pages.len() as _,
            0,
        )
    }
    .max(0) as usize
}

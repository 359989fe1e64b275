//! A timer on one thread's CPU time, whose signal copies the thread's registers and stack.
//!
//! It fires only while the thread runs. The signal is `SIGURG`, which is ignored by default: one that
//! is pending across `exec`, or that comes after the program has reset its handlers, does no harm.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::io;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize, Ordering};

use roctape_collector::live::{SlowPath, now_ns};

use super::capture::{Capture, Hit, MAX_STACK_BYTES, copy_stack};
use super::thread::{cpu_clock, cpu_time_ns};

const SIGNAL: c_int = libc::SIGURG;
const MAX_THREADS: usize = 4096;
const SLOTS: usize = 4;

struct Slot {
    time_ns: u64,
    cpu_time_ns: u64,
    /// ip, sp and bp.
    registers: [u64; 3],
    len: usize,
    stack: [u8; MAX_STACK_BYTES],
}

/// The thread's handler fills it and the sampler empties it. It is never freed, since a signal can come late.
struct Mailbox {
    thread: AtomicU32,
    filled: AtomicUsize,
    emptied: AtomicUsize,
    slots: [UnsafeCell<Slot>; SLOTS],
}

/// A timer's signal points to one of these.
static MAILBOXES: [AtomicPtr<Mailbox>; MAX_THREADS] = [const { AtomicPtr::new(0 as _) }; _];

extern "C" fn on_signal(_: c_int, info: &libc::siginfo_t, context: &libc::ucontext_t) {
    // SAFETY: every signal has that word, whatever it means.
    let place = unsafe { info.si_value() }.sival_ptr.addr().wrapping_sub(MAILBOXES.as_ptr().addr());
    let Some(mailbox) = MAILBOXES.get(place / 8).filter(|_| info.si_code == libc::SI_TIMER) else { return };
    let _slow = SlowPath::enter();
    // SAFETY: a mailbox lasts for good. Only its thread's handler touches a slot that is not filled.
    unsafe {
        let thread = libc::syscall(libc::SYS_gettid) as u32;
        let is_own = |mailbox: &&Mailbox| mailbox.thread.load(Ordering::Acquire) == thread;
        let Some(mailbox) = mailbox.load(Ordering::Acquire).as_ref().filter(is_own) else { return };
        let filled = mailbox.filled.load(Ordering::Relaxed);
        if filled - mailbox.emptied.load(Ordering::Acquire) < SLOTS {
            let slot = &mut *mailbox.slots[filled % SLOTS].get();
            (slot.time_ns, slot.cpu_time_ns) = (now_ns(), cpu_time_ns(thread).unwrap_or(0));
            slot.registers = [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP]
                .map(|at| context.uc_mcontext.gregs[at as usize] as u64);
            slot.len = copy_stack(slot.registers[1], &mut slot.stack);
            mailbox.filled.store(filled + 1, Ordering::Release);
        }
    }
}

/// Installs the handler, unless the program has one. Returns whether it is ours.
pub fn claim_signal() -> bool {
    let ours = on_signal as *const () as usize;
    // SAFETY: zeroes are a valid action, and the handler lasts as long as the process.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGNAL, std::ptr::null(), &mut action);
        if action.sa_sigaction != libc::SIG_DFL {
            return action.sa_sigaction == ours;
        }
        action.sa_sigaction = ours;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
        libc::sigaction(SIGNAL, &action, std::ptr::null_mut()) == 0
    }
}

/// A forked child has none of its parent's timers.
pub fn free_mailboxes() {
    // SAFETY: a mailbox lasts for good.
    let made = MAILBOXES.iter().map_while(|mailbox| unsafe { mailbox.load(Ordering::Relaxed).as_ref() });
    made.for_each(|mailbox| mailbox.thread.store(0, Ordering::Relaxed));
}

pub struct Timer {
    id: c_int,
    place: usize,
    began_ns: u64,
}

fn mailbox(place: usize) -> &'static Mailbox {
    if MAILBOXES[place].load(Ordering::Relaxed).is_null() {
        // SAFETY: zeroes are a valid mailbox. Its pages are touched only as they are filled.
        MAILBOXES[place].store(Box::into_raw(unsafe { Box::new_zeroed().assume_init() }), Ordering::Release);
    }
    // SAFETY: it was leaked above.
    unsafe { &*MAILBOXES[place].load(Ordering::Relaxed) }
}

impl Timer {
    /// The sampler's lock is held, here and below.
    pub fn start(thread: u32, period_ns: u64) -> io::Result<Self> {
        let place = (0..MAX_THREADS).find(|&place| mailbox(place).thread.load(Ordering::Relaxed) == 0);
        let place = place.ok_or_else(|| io::Error::other("too many threads run"))?;
        let period = libc::timespec {
            tv_sec: (period_ns / 1_000_000_000) as _,
            tv_nsec: (period_ns % 1_000_000_000) as _,
        };
        let mut id: c_int = 0;
        // SAFETY: zeroes are a valid event. These are the kernel's own calls, which need no librt.
        unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            event.sigev_value.sival_ptr = std::ptr::from_ref(&MAILBOXES[place]).cast::<c_void>().cast_mut();
            (event.sigev_signo, event.sigev_notify) = (SIGNAL, libc::SIGEV_THREAD_ID);
            event.sigev_notify_thread_id = thread as _;
            if libc::syscall(libc::SYS_timer_create, cpu_clock(thread), &event, &mut id) != 0 {
                return Err(io::Error::last_os_error());
            }
            let timer = Self { id, place, began_ns: cpu_time_ns(thread).unwrap_or(0) };
            mailbox(place).emptied.store(mailbox(place).filled.load(Ordering::Acquire), Ordering::Relaxed);
            mailbox(place).thread.store(thread, Ordering::Release);
            libc::syscall(
                libc::SYS_timer_settime,
                id,
                0,
                &libc::itimerspec { it_interval: period, it_value: period },
                0,
            );
            Ok(timer)
        }
    }

    pub fn drain(&self, mut visit: impl FnMut(Hit)) {
        let mailbox = mailbox(self.place);
        for position in mailbox.emptied.load(Ordering::Relaxed)..mailbox.filled.load(Ordering::Acquire) {
            // SAFETY: the handler leaves a filled slot alone.
            let Slot { time_ns, cpu_time_ns, registers: [ip, sp, bp], len, ref stack } =
                *unsafe { &*mailbox.slots[position % SLOTS].get() };
            let capture = Capture { ip, sp, bp: Some(bp), stack: &stack[..len] };
            visit(Hit { time_ns, used_ns: cpu_time_ns.saturating_sub(self.began_ns), capture });
            mailbox.emptied.store(position + 1, Ordering::Release);
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is ours.
        unsafe { libc::syscall(libc::SYS_timer_delete, self.id) };
        mailbox(self.place).thread.store(0, Ordering::Relaxed);
    }
}

//! MPI's calls, and for messages and collectives their peers and sizes.
//!
//! It never communicates: all that it needs to know, it asks the library locally, after a call has succeeded.

mod communicators;
mod library;
mod signatures;
mod transfers;

use std::cell::Cell;
use std::sync::atomic::{AtomicU16, Ordering};

use once_cell::race::{OnceBox, OnceRef};
use roctape_collector::format::tables::{Communication, Domain};
use roctape_collector::live::{OpenCall, SlowPath, now_ns};

use self::library::{Handle, Mpi, Status};
use self::signatures::{Effect, Signature};
use super::imports::{Call, Wrapper};
use super::{as_hook, note_use};
use crate::calls::{Function, Layout};
use crate::{recorder, thread};

struct Wrapped {
    /// With `MPI_`, also where the caller said `PMPI_`.
    name: String,
    signature: Signature,
    /// It is defined in the trace at its first call.
    function: OnceRef<'static, Function>,
}

pub fn wrapper(symbol: &str) -> Option<&'static dyn Wrapper> {
    let name = symbol.strip_prefix('P').unwrap_or(symbol);
    let signature = Signature::of(name.strip_prefix("MPI_")?)?;
    Some(Box::leak(Box::new(Wrapped { name: name.into(), signature, function: OnceRef::new() })))
}

thread_local! {
    /// The library calls itself, and another tool may stand between the program and it.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Records the call's exit when dropped, so also when an error handler throws.
struct Open {
    function: &'static Function,
    call: Option<OpenCall>,
    status: Option<u32>,
    /// The communicator of a matched message, whose handle the call clears.
    matched: Option<Handle>,
}

impl Drop for Open {
    fn drop(&mut self) {
        IS_INSIDE.set(false);
        if let Some(call) = self.call {
            // SAFETY: no argument of such a function is read.
            as_hook(|| unsafe { self.function.exit(thread::current(), call, self.status, |_| 0) });
        }
    }
}

static LIBRARY: OnceBox<Option<Mpi>> = OnceBox::new();

impl Wrapper for Wrapped {
    fn around(&'static self, call: &mut Call) {
        let mut own_status = Status::default();
        let open = (!IS_INSIDE.get()).then(|| as_hook(|| self.enter(call, &mut own_status))).flatten();
        let Some(mut open) = open else { return call.run() };
        let start_ns = now_ns();
        call.run();
        let row = Communication {
            start_ns,
            duration_ns: (now_ns() - start_ns) as i64,
            operation: open.function.id.into(),
            ..Communication::default()
        };
        let (is_recorded, matched) = (open.call.is_some(), open.matched);
        open.status = Some(call.status());
        drop(open);
        if call.status() == 0 && !matches!(self.signature.effect, Effect::None) {
            let _slow = SlowPath::enter();
            // SAFETY: the call succeeded with these arguments.
            as_hook(|| unsafe { self.follow(call, matched, is_recorded.then_some(row)) });
        }
    }
}

impl Wrapped {
    fn enter(&'static self, call: &mut Call, own_status: &mut Status) -> Open {
        let function = self.function.get_or_init(|| self.define());
        let mpi = LIBRARY.get().and_then(Option::as_ref);
        let is_collecting = matches!(self.signature.effect, Effect::Collects { .. }) && call.argument(3) != 0;
        // SAFETY: the library is about to read the same handle.
        let message = mpi.filter(|_| is_collecting).map(|mpi| unsafe { mpi.handle_at(call.argument(3)) });
        let matched = message.and_then(communicators::take_match);
        match (mpi, self.signature.effect) {
            // Only the status says what was received, and from whom.
            (
                Some(mpi),
                Effect::Messages { status: Some(at), .. } | Effect::Collects { status: Some(at), .. },
            ) if mpi.ignores_status(call.argument(at)) => {
                call.set_argument(at, std::ptr::from_mut(own_status).expose_provenance() as u64);
            }
            (Some(mpi), Effect::Frees) if call.argument(0) != 0 => {
                // SAFETY: the library is about to read the same handle.
                communicators::forget(unsafe { mpi.handle_at(call.argument(0)) });
            }
            _ => {}
        }
        IS_INSIDE.set(true);
        // SAFETY: no argument of such a function is read.
        Open { function, call: unsafe { function.enter(thread::current(), |_| 0) }, status: None, matched }
    }

    #[cold]
    fn define(&self) -> &'static Function {
        static NEXT: AtomicU16 = AtomicU16::new(0);
        let _slow = SlowPath::enter();
        note_use(Domain::Mpi);
        let operation = NEXT.fetch_add(1, Ordering::Relaxed);
        let function = &*Box::leak(Box::new(Function::new(
            Domain::Mpi,
            operation.into(),
            &self.name,
            Layout::Registers,
        )));
        let mut registry = recorder::registry();
        registry.define_operation(Domain::Mpi, operation, self.name.clone());
        registry.filters.add_functions([function].into_iter());
        function
    }

    /// Communicators and their collectives are followed during pauses too, so that all ranks count alike.
    unsafe fn follow(&self, call: &Call, matched: Option<Handle>, row: Option<Communication>) {
        let Some(mpi) = LIBRARY.get_or_init(|| Box::new(Mpi::behind(call.function()))) else { return };
        // SAFETY: the caller's promise.
        unsafe {
            match self.signature.effect {
                Effect::Starts => communicators::note_start(mpi),
                Effect::Creates(at) => communicators::note_new(mpi, mpi.handle_at(call.argument(at))),
                Effect::Matches { message, flag } => {
                    let is_set =
                        |at| std::ptr::with_exposed_provenance::<i32>(call.argument(at) as usize).read() != 0;
                    if flag.is_none_or(is_set) && !mpi.is_no_process(call.argument(0)) {
                        communicators::note_match(
                            mpi.handle_at(call.argument(message)),
                            mpi.handle(call.argument(2)),
                        );
                    }
                }
                _ => transfers::record(mpi, call, &self.signature, matched, row),
            }
        }
    }
}

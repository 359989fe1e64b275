//! RCCL's collectives and messages, with their communicators and sizes.
//!
//! These calls are followed during pauses too, so that all ranks know and count the same things.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::c_int;
use std::mem::ManuallyDrop;

use once_cell::sync::OnceCell;
use rocprof_sys::{Record, abi};
use roctape_collector::format::tables::{Communication, Pattern};
use roctape_collector::live::now_ns;

use super::api::{ARGUMENTS_OFFSET, Api};
use crate::communicator::Communicator;
use crate::host::PerProcess;
use crate::table::Entry;
use crate::thread;

/// `ncclInProgress`: a communicator that does not block has taken the call.
const IN_PROGRESS: u32 = 7;
/// By `ncclDataType_t`.
const ELEMENT_BYTES: [u64; 12] = [1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1];

type Ask = unsafe extern "C" fn(u64, *mut c_int) -> c_int;

/// `ncclCommCount` and `ncclCommUserRank`.
static QUESTIONS: OnceCell<[Ask; 2]> = OnceCell::new();

#[derive(Default)]
struct Known {
    /// By handle. A split's size is not known until it is first used.
    communicators: HashMap<u64, Communicator>,
    /// By handle: how often it has been split.
    splits: HashMap<u64, u64>,
    /// Those that no other process has a part in, or whose making we missed.
    private: u64,
}

static KNOWN: PerProcess<Known> = PerProcess::new();

/// What a call leaves for the end of its group.
enum Pending {
    Row(Communication),
    /// Where a new communicator's handle will be, and what is known of it.
    Made(u64, Communicator),
}

#[derive(Default)]
struct Caller {
    /// RCCL makes some collectives of its own sends and receives.
    depth: Cell<u32>,
    is_asking: Cell<bool>,
    start_ns: Cell<u64>,
    groups: Cell<u32>,
    pending: RefCell<Vec<Pending>>,
}

thread_local! {
    /// Without a destructor, since communicators are destroyed during exit.
    static CALLER: ManuallyDrop<Caller> = ManuallyDrop::default();
}

/// # Safety
/// The entries are those of RCCL's table.
pub unsafe fn note_table(entries: &[Entry]) {
    // SAFETY: the caller's promise.
    let ask = |slot: u32| unsafe { std::mem::transmute::<Entry, Option<Ask>>(*entries.get(slot as usize)?) };
    if let Some(questions) = ask(abi::RCCL_COMM_COUNT).zip(ask(abi::RCCL_COMM_USER_RANK)) {
        let _ = QUESTIONS.set(questions.into());
    }
}

pub fn on_call(api: &Api, record: &Record, open_call: &mut u64) {
    CALLER.with(|caller| {
        let function = api.functions.get(record.operation as usize).and_then(Option::as_ref);
        let Some(function) = function.filter(|_| !caller.is_asking.get()) else { return };
        api.on_call(record, open_call);
        if record.phase == abi::PHASE_ENTER {
            if caller.depth.replace(caller.depth.get() + 1) == 0 {
                caller.start_ns.set(now_ns());
            }
        } else if caller.depth.replace(caller.depth.get().saturating_sub(1)) == 1 {
            let (start_ns, end_ns) = (caller.start_ns.get(), now_ns());
            let row = Communication {
                start_ns,
                duration_ns: (end_ns - start_ns) as i64,
                thread: Some(thread::current().id().into()),
                operation: function.id.into(),
                ..Communication::default()
            };
            let has_succeeded = matches!(api.status(function, record), Some(0 | IN_PROGRESS));
            match &*function.name {
                "ncclGroupStart" => caller.groups.set(caller.groups.get() + 1),
                "ncclGroupEnd" => caller.groups.set(caller.groups.get().saturating_sub(1)),
                name if has_succeeded => _ = caller.follow(name, &Arguments(record), row, *open_call != 0),
                _ => {}
            }
            if caller.groups.get() == 0 {
                caller.pending.borrow_mut().drain(..).for_each(|pending| pending.settle(end_ns));
            }
        }
    });
}

/// By their offsets in the SDK's `rocprofiler_rccl_api_args_t`.
struct Arguments<'a>(&'a Record<'a>);

impl Arguments<'_> {
    fn word(&self, offset: usize) -> Option<u64> {
        // SAFETY: any bytes are a number.
        unsafe { self.0.read(ARGUMENTS_OFFSET + offset) }
    }

    fn natural(&self, offset: usize) -> Option<u64> {
        // SAFETY: as above.
        unsafe { self.0.read::<i32>(ARGUMENTS_OFFSET + offset) }?.try_into().ok()
    }

    /// The sum of an array with a count for each rank.
    fn sum(&self, offset: usize, ranks: u64) -> Option<u64> {
        let counts = self.word(offset).filter(|&counts| counts != 0)?;
        // SAFETY: RCCL has just read them.
        (0..ranks).map(|rank| unsafe { read(counts + 8 * rank) }).try_fold(0, u64::checked_add)
    }
}

/// # Safety
/// A word lies there.
unsafe fn read(address: u64) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { std::ptr::with_exposed_provenance::<u64>(address as usize).read() }
}

impl Caller {
    fn follow(&self, name: &str, arguments: &Arguments, row: Communication, is_recorded: bool) -> Option<()> {
        let made = |place, id, ranks, own_rank| {
            self.pending
                .borrow_mut()
                .push(Pending::Made(place, Communicator { id, ranks, own_rank, collectives: 0 }));
        };
        match name {
            "ncclCommInitRank" | "ncclCommInitRankConfig" => {
                let unique: Vec<_> = (12..140).step_by(8).map(|offset| arguments.word(offset)).collect();
                made(
                    arguments.word(0)?,
                    Communicator::id_of(unique),
                    arguments.natural(8)?,
                    arguments.natural(140)?,
                );
            }
            "ncclCommInitAll" => {
                let (handles, ranks, id) =
                    (arguments.word(0)?, arguments.natural(8)?, KNOWN.lock().private_id());
                (0..ranks).for_each(|rank| made(handles + 8 * rank, id, ranks, rank));
            }
            "ncclCommSplit" => {
                let parent = self.note_use(arguments.word(0)?, false)?;
                let splits = *KNOWN
                    .lock()
                    .splits
                    .entry(arguments.word(0)?)
                    .and_modify(|count| *count += 1)
                    .or_insert(1);
                made(
                    arguments.word(16)?,
                    Communicator::id_of((parent.id, splits, arguments.natural(8)?)),
                    0,
                    0,
                );
            }
            "ncclCommDestroy" | "ncclCommAbort" => {
                let mut known = KNOWN.lock();
                known.communicators.remove(&arguments.word(0)?);
                known.splits.remove(&arguments.word(0)?);
            }
            _ => {
                let row = self.transfer(name, arguments, row).filter(|_| is_recorded)?;
                self.pending.borrow_mut().push(Pending::Row(row));
            }
        }
        Some(())
    }

    fn transfer(&self, name: &str, arguments: &Arguments, row: Communication) -> Option<Communication> {
        use Pattern::*;
        // The offsets of the count, the type, the peer or root, and the communicator.
        let (pattern, count, datatype, peer, communicator) = match name {
            "ncclSend" => (Send, 8, 16, Some(20), 24),
            "ncclRecv" => (Receive, 8, 16, Some(20), 24),
            "ncclAllReduce" => (AllReduce, 16, 24, None, 32),
            "ncclAllGather" => (AllGather, 16, 24, None, 32),
            "ncclReduceScatter" => (ReduceScatter, 16, 24, None, 32),
            "ncclAllToAll" => (AllToAll, 16, 24, None, 32),
            "ncclAllToAllv" => (AllToAll, 8, 48, None, 56),
            "ncclBroadcast" => (Broadcast, 16, 24, Some(28), 32),
            "ncclGather" => (Gather, 16, 24, Some(28), 32),
            "ncclScatter" => (Scatter, 16, 24, Some(28), 32),
            "ncclReduce" => (Reduce, 16, 24, Some(32), 40),
            _ => return None,
        };
        let is_collective = !matches!(pattern, Send | Receive);
        let Communicator { id, ranks, own_rank, collectives } =
            self.note_use(arguments.word(communicator)?, is_collective)?;
        let peer = peer.and_then(|offset| arguments.natural(offset));
        let elements = match pattern {
            _ if name == "ncclAllToAllv" => arguments.sum(count, ranks).max(arguments.sum(32, ranks)),
            Gather | Scatter if peer != Some(own_rank) => arguments.word(count),
            AllGather | ReduceScatter | AllToAll | Gather | Scatter => {
                arguments.word(count)?.checked_mul(ranks)
            }
            _ => arguments.word(count),
        };
        let element_bytes =
            arguments.natural(datatype).and_then(|datatype| ELEMENT_BYTES.get(datatype as usize));
        Some(Communication {
            pattern: Some(pattern),
            communicator: Some(id),
            sequence: is_collective.then_some(collectives),
            ranks: Some(ranks),
            own_rank: Some(own_rank),
            peer,
            bytes: elements.zip(element_bytes).and_then(|(elements, &bytes)| elements.checked_mul(bytes)),
            ..row
        })
    }

    fn note_use(&self, handle: u64, is_collective: bool) -> Option<Communicator> {
        let found = KNOWN.lock().communicators.get(&handle).copied();
        let mut communicator = match found {
            Some(found) if found.ranks > 0 => found,
            _ => {
                let [ranks, own_rank] = QUESTIONS.get()?.map(|question| self.ask(question, handle));
                let id = found.map_or_else(|| KNOWN.lock().private_id(), |found| found.id);
                Communicator { id, ranks: ranks?, own_rank: own_rank?, collectives: 0 }
            }
        };
        // Only one thread may use a communicator at a time.
        communicator.collectives += u64::from(is_collective);
        KNOWN.lock().communicators.insert(handle, communicator);
        Some(communicator)
    }

    fn ask(&self, question: Ask, handle: u64) -> Option<u64> {
        let mut answer = -1;
        self.is_asking.set(true);
        // SAFETY: RCCL has just accepted the handle.
        let status = unsafe { question(handle, &mut answer) };
        self.is_asking.set(false);
        answer.try_into().ok().filter(|_| status == 0)
    }
}

impl Known {
    fn private_id(&mut self) -> u64 {
        self.private += 1;
        Communicator::id_of((roctape_collector::surroundings::host(), std::process::id(), self.private))
    }
}

impl Pending {
    fn settle(self, now_ns: u64) {
        match self {
            Self::Row(row) => {
                thread::current()
                    .produce(|producer| producer.row(|_| Communication { launched_ns: Some(now_ns), ..row }));
            }
            Self::Made(place, communicator) => {
                // SAFETY: RCCL puts the handle there by the end of the group.
                KNOWN.lock().communicators.insert(unsafe { read(place) }, communicator);
            }
        }
    }
}

//! The rows of a message or a collective.

use roctape_collector::format::tables::{Communication, Pattern};

use super::communicators;
use super::library::{Handle, Mpi};
use super::signatures::{Effect, Message, Signature, Size, Spread};
use crate::host::imports::Call;
use crate::thread;

struct Arguments<'a> {
    mpi: &'a Mpi,
    call: &'a Call<'a>,
    is_large: bool,
}

/// `row` has the call's times, unless that is not recorded. `matched` is a matched message's communicator.
///
/// # Safety
/// The call has the signature, and succeeded.
pub unsafe fn record(
    mpi: &Mpi,
    call: &Call,
    signature: &Signature,
    matched: Option<Handle>,
    row: Option<Communication>,
) {
    let arguments = Arguments { mpi, call, is_large: signature.is_large };
    let (communicator, is_collective) = match (signature.effect, matched) {
        (Effect::Messages { communicator, .. }, _) if row.is_some() => {
            (mpi.handle(call.argument(communicator)), false)
        }
        (Effect::Collects { .. }, Some(communicator)) => (communicator, false),
        (Effect::Collective { communicator, .. }, _) => (mpi.handle(call.argument(communicator)), true),
        _ => return,
    };
    let known = communicators::note_use(mpi, communicator, is_collective);
    let Some(row) = row else { return };
    let thread = thread::current();
    let row = Communication {
        thread: Some(thread.id().into()),
        communicator: known.map(|known| known.id),
        sequence: known.map(|known| known.collectives).filter(|_| is_collective),
        ranks: known.map(|known| known.ranks),
        own_rank: known.map(|known| known.own_rank),
        blocking: signature.is_blocking,
        ..row
    };
    // SAFETY: the caller's promise.
    let rows = unsafe {
        match signature.effect {
            Effect::Messages { sent, received, status, .. } => [
                sent.and_then(|sent| arguments.message(row, Pattern::Send, sent, None)),
                received.and_then(|received| arguments.message(row, Pattern::Receive, received, status)),
            ],
            Effect::Collects { size, status } => {
                let posted = || (None, None, arguments.bytes(size, 1));
                let (peer, tag, bytes) = status.map_or_else(posted, |at| mpi.received(call.argument(at)));
                [Some(Communication { pattern: Some(Pattern::Receive), peer, tag, bytes, ..row }), None]
            }
            Effect::Collective { pattern, size, root, sent, .. } => {
                let peer = root.and_then(|(root, _)| arguments.natural(root));
                let size = root.filter(|_| peer == row.own_rank).map(|(_, at_root)| at_root).or(size);
                let sent = sent.filter(|_| !mpi.is_in_place(call.argument(0)));
                // Between two groups, which arguments count depends on the side.
                let bytes = |size| arguments.bytes(size?, row.ranks?);
                [
                    Some(Communication {
                        pattern: Some(pattern),
                        peer,
                        bytes: bytes(size).max(bytes(sent)),
                        ..row
                    }),
                    None,
                ]
            }
            _ => [None; 2],
        }
    };
    for row in rows.into_iter().flatten() {
        thread.produce(|producer| producer.row(|_| row));
    }
}

impl Arguments<'_> {
    /// A rank or a tag. Wildcards are negative.
    fn natural(&self, position: usize) -> Option<u64> {
        (self.call.argument(position) as i32).try_into().ok()
    }

    /// `None` for one with `MPI_PROC_NULL`, which does nothing.
    unsafe fn message(
        &self,
        row: Communication,
        pattern: Pattern,
        message: Message,
        status: Option<usize>,
    ) -> Option<Communication> {
        if self.mpi.is_no_process(self.call.argument(message.peer)) {
            return None;
        }
        let status =
            status.map(|at| self.call.argument(at)).filter(|&status| !self.mpi.ignores_status(status));
        // SAFETY: the call has filled the status in, and the size is among its arguments.
        let (peer, tag, bytes) = unsafe {
            match status {
                Some(status) => self.mpi.received(status),
                None => (self.natural(message.peer), self.natural(message.tag), self.bytes(message.size, 1)),
            }
        };
        Some(Communication { pattern: Some(pattern), peer, tag, bytes, ..row })
    }

    unsafe fn bytes(&self, size: Size, ranks: u64) -> Option<u64> {
        let argument = self.call.argument(size.count);
        let one = if self.is_large { argument } else { u64::from(argument as u32) };
        // SAFETY: the library has read a count for each rank there.
        let listed = |rank: u64| unsafe {
            match self.is_large {
                true => std::ptr::with_exposed_provenance::<u64>(argument as usize).add(rank as usize).read(),
                false => std::ptr::with_exposed_provenance::<u32>(argument as usize)
                    .add(rank as usize)
                    .read()
                    .into(),
            }
        };
        match size.spread {
            Spread::Once => Some(one),
            Spread::Each => one.checked_mul(ranks),
            Spread::List => (0..ranks).map(listed).try_fold(0, u64::checked_add),
        }
        // Without elements the datatype need not be valid, and asking would end the program.
        .and_then(|count| match count {
            0 => Some(0),
            _ => count.checked_mul(self.mpi.type_bytes(self.call.argument(size.datatype))?),
        })
    }
}

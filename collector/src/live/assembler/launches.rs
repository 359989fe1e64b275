//! Links GPU work to the call, stream and range that launched it, and holds it until it is done.

use std::collections::BTreeMap;

use super::definitions::symbol_of;
use super::{Assembler, Early, OpenCall, Record};
use crate::format::tables::{self, Kernel, Transfer};
use crate::format::{Cell, Row, Table, TextId};
use crate::live::record::{Header, flag, is_hip_operation};

/// Far more than a GPU's queues hold. Only work whose end was lost can pile up to it.
const MAX_IN_FLIGHT: usize = 1 << 16;

/// The columns with which every table of launched work begins.
pub(super) mod column {
    use super::{Kernel, Row};
    pub const START: usize = Kernel::TABLE.position("start_ns");
    pub const DURATION: usize = Kernel::TABLE.position("duration_ns");
    pub const ID: usize = Kernel::TABLE.position("id");
    pub const THREAD: usize = Kernel::TABLE.position("thread");
    pub const CALL: usize = Kernel::TABLE.position("call");
    pub const OPERATION: usize = Kernel::TABLE.position("operation");
    pub const LAUNCH: usize = Kernel::TABLE.position("launch_ns");
    pub const STREAM: usize = Kernel::TABLE.position("stream");
    pub const RANGE: usize = Kernel::TABLE.position("range");
    pub const GRAPH: usize = Kernel::TABLE.position("graph");
}

#[derive(Debug)]
enum Launched {
    Row(Box<[u64]>),
    /// Its end is expected, and makes no row.
    Ignored,
}

/// Rows that lack only their times, by table and the word of their id: so oldest first.
#[derive(Debug, Default)]
pub(super) struct InFlight(BTreeMap<(u16, u64), Launched>);

impl InFlight {
    pub fn insert(&mut self, table: &Table, words: &[u64]) {
        self.0.insert((table.id, words[column::ID]), Launched::Row(words.into()));
    }

    pub fn of(&self, table: &Table) -> impl Iterator<Item = &[u64]> {
        self.0.range((table.id, 0)..=(table.id, u64::MAX)).filter_map(|(_, launched)| match launched {
            Launched::Row(words) => Some(&**words),
            Launched::Ignored => None,
        })
    }

    pub fn change_paths(&mut self, mut change: impl FnMut(&mut Option<TextId>)) {
        for launched in self.0.values_mut() {
            if let Launched::Row(words) = launched {
                let mut path = Cell::from_word(words[column::RANGE]);
                change(&mut path);
                words[column::RANGE] = path.to_word();
            }
        }
    }
}

impl Assembler {
    pub(super) fn take_launch(
        &mut self,
        ring: usize,
        header: Header,
        table: &Table,
        words: &mut [u64],
        now_ns: u64,
    ) {
        if words.len() <= column::GRAPH {
            return;
        }
        self.need(symbol_of(table, words));
        let thread = &mut self.threads[ring];
        let is_pending = header.has(flag::PENDING);
        if is_pending {
            words[column::START] = now_ns;
        }
        words[column::THREAD] = thread.id.to_word();
        // Where there are windows, the thread has read the clock itself.
        words[column::LAUNCH] =
            Option::from_word(words[column::LAUNCH]).or(Some(words[column::START])).to_word();
        words[column::STREAM] = thread.calls.iter().find_map(|call| call.row.stream).to_word();
        words[column::RANGE] = thread.path().to_word();
        words[column::GRAPH] = header.has(flag::GRAPH).to_word();
        let mut call = thread.calls.iter_mut().find(|call| is_hip_operation(call.row.operation));
        if let Some(OpenCall { row, .. }) = &mut call {
            words[column::CALL] = row.id.to_word();
            words[column::OPERATION] = Some(row.operation).to_word();
            row.kernels = row.kernels.map(|count| count + u64::from(table.id == Kernel::TABLE.id));
        }

        if !is_pending {
            return self.encoder.push_words(table, words, &self.texts);
        }
        if self.in_flight.0.len() >= MAX_IN_FLIGHT {
            let oldest = self.in_flight.0.range((table.id, 0)..).next().map(|(&key, _)| key);
            self.in_flight.0.remove(&oldest.unwrap_or_default());
            self.forgotten += 1;
        }
        if table.id == Transfer::TABLE.id && !complete_copy(words, call) {
            self.in_flight.0.insert((table.id, words[column::ID]), Launched::Ignored);
        } else {
            self.in_flight.insert(table, words);
        }
    }

    pub(super) fn finish_launch(&mut self, record: Record) -> Result<(), Early> {
        let key = (record.header.value() as u16, Some(record.body(0)).to_word());
        let launched = self.in_flight.0.remove(&key).ok_or(Early)?;
        if let (Launched::Row(mut words), Some(table)) = (launched, tables::by_id(key.0)) {
            let (start_ns, end_ns) = (record.body(1), record.body(2));
            words[column::START] = start_ns;
            words[column::DURATION] = (end_ns.wrapping_sub(start_ns) as i64).to_word();
            self.encoder.push_words(table, &words, &self.texts);
        }
        Ok(())
    }
}

/// The SDK knows no size or direction for a copy that a blit kernel does: they are the call's.
/// Returns false for a blit kernel that the runtime ran for itself, which is no copy of the program's.
fn complete_copy(words: &mut [u64], call: Option<&mut OpenCall>) -> bool {
    let mut copy = Transfer::from_words(|position| words[position]);
    let Some(call) = call.filter(|call| call.copies || copy.graph) else {
        return copy.kernel.is_none();
    };
    if copy.kernel.is_some() && !copy.graph {
        copy.bytes = call.row.bytes.map(|bytes| if call.has_copied { 0 } else { bytes });
        copy.direction = call.row.direction;
        words.copy_from_slice(&copy.to_words());
    }
    call.has_copied = true;
    true
}

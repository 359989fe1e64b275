//! Which process a row belongs to.
//!
//! Only some tables have a pid. The others join a process that those have shown, if their threads and
//! times fit it: a folder may hold what an earlier run left under the same name, and as every run
//! counts its ids from 1, joining those would tie kernels to calls that never launched them.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use roctape_collector::format::tables::DeviceKind;

use super::columns::Column;
use super::devices::{Devices, Machine};
use super::layout::Content;
use super::rows::Row;
use super::{Table, read};
use crate::import::{Draft, Run};
use crate::model::Result;

const SECOND_NS: u64 = 1_000_000_000;
/// How far from a process's other events a table may begin: if they share a thread; if those are
/// HIP's calls, which last as long as the GPU is used; and otherwise.
const SLACK_WITH_THREAD_NS: u64 = 3600 * SECOND_NS;
const SLACK_WITH_HIP_NS: u64 = 2 * SECOND_NS;
const SLACK_NS: u64 = 600 * SECOND_NS;
const MAX_THREADS: usize = 1 << 16;

/// What the rows so far have shown of one process.
#[derive(Default)]
pub(super) struct Owner {
    extent_ns: Option<(u64, u64)>,
    threads: HashSet<u64>,
    /// The threads that have calls or ranges.
    callers: HashSet<u64>,
    pub has_hip_calls: bool,
    devices: Devices,
    /// A bit for each dispatch id that has a row.
    dispatches: HashMap<u64, u64>,
    /// The first API whose calls were left out.
    pub unread_domain: Option<String>,
}

/// A process. Merged databases come from several hosts and may repeat a pid, so each Guid is a part.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    part: usize,
    pid: Option<u64>,
}

pub(super) struct Owners {
    machine: Machine,
    by_key: BTreeMap<Key, Owner>,
    key_by_guid: HashMap<Vec<u8>, Key>,
    /// The number in the run's name, which is its pid unless the user chose it.
    named_pid: Option<u64>,
    /// For the table that is being read: the processes that it fits, and where its rows go by default.
    fitting: Vec<Key>,
    home: Key,
    is_stranger: bool,
}

/// Where a row goes.
pub(super) struct Place<'a> {
    pub draft: &'a mut Draft,
    pub owner: &'a mut Owner,
    machine: &'a Machine,
    is_stranger: bool,
}

impl Owner {
    #[inline]
    fn see(&mut self, row: Row) {
        if let Some(time_ns) = row.time_ns().filter(|&time_ns| time_ns > 0) {
            let (first_ns, last_ns) = self.extent_ns.unwrap_or((time_ns, time_ns));
            let end_ns = row.integer(Column::End).unwrap_or(time_ns);
            self.extent_ns = Some((first_ns.min(time_ns), last_ns.max(end_ns)));
        }
        if let Some(thread) = row.id(Column::Thread).filter(|_| self.threads.len() < MAX_THREADS) {
            self.threads.insert(thread);
            if row.layout.content == Content::Calls {
                self.callers.insert(thread);
            }
        }
    }

    fn fits(&self, thread: Option<u64>, time_ns: Option<u64>) -> bool {
        let slack_ns = match thread {
            Some(thread) if self.threads.contains(&thread) => SLACK_WITH_THREAD_NS,
            _ if self.has_hip_calls => SLACK_WITH_HIP_NS,
            _ => SLACK_NS,
        };
        self.extent_ns.zip(time_ns).is_none_or(|((first_ns, last_ns), time_ns)| {
            (first_ns.saturating_sub(slack_ns)..=last_ns.saturating_add(slack_ns)).contains(&time_ns)
        })
    }

    /// Whether this is the first row of a dispatch.
    pub fn is_new_dispatch(&mut self, id: u64) -> bool {
        let (bits, bit) = (self.dispatches.entry(id / 64).or_default(), 1 << (id % 64));
        std::mem::replace(bits, *bits | bit) & bit == 0
    }
}

impl Owners {
    pub fn new(machine: Machine, named_pid: Option<u64>) -> Self {
        let (by_key, key_by_guid, fitting, home) = Default::default();
        Self { machine, by_key, key_by_guid, named_pid, fitting, home, is_stranger: false }
    }

    /// Learns from the first rows of a table that is read after some that need its pid.
    pub fn foresee(&mut self, table: &Table) -> Result<()> {
        read::first_rows(&table.layout, &table.input.head()?, |row| {
            if let Some(key) = self.own_key(row) {
                self.by_key.entry(key).or_default().see(row);
            }
        });
        Ok(())
    }

    /// Chooses by its first row where a table's rows go if they have no pid.
    pub fn begin(&mut self, table: &Table, run: &mut Run) -> Result<()> {
        let mut first = None;
        read::first_rows(&table.layout, &table.input.head()?, |row| {
            first.get_or_insert((row.id(Column::Thread), row.time_ns()));
        });
        let (thread, time_ns) = first.unwrap_or_default();
        let fitting = self.by_key.iter().filter(|(_, owner)| owner.fits(thread, time_ns));
        self.fitting = fitting.map(|(&key, _)| key).collect();
        self.home = match self.fitting[..] {
            [only] => only,
            _ => Key { part: 0, pid: thread.filter(|_| self.by_key.is_empty() && thread == self.named_pid) },
        };
        let needs_home = !table.layout.has(Column::Pid) && !table.layout.has(Column::Guid);
        let is_apart = needs_home && self.fitting.is_empty() && !self.by_key.is_empty();
        self.is_stranger = is_apart && self.by_key.contains_key(&self.home);
        if is_apart {
            let path = table.input.path().display();
            run.warn(format!(
                "{path} seems to be from another run than the files beside it, and is not linked to them"
            ));
        }
        Ok(())
    }

    #[inline]
    fn own_key(&mut self, row: Row) -> Option<Key> {
        let (pid, guid) = (row.integer(Column::Pid), row.text(Column::Guid));
        if guid.is_empty() {
            return pid.map(|_| Key { part: 0, pid });
        }
        let part = self.key_by_guid.len() + 1;
        let known = *self.key_by_guid.entry_ref(&guid[..]).or_insert(Key { part, pid });
        Some(Key { pid: pid.or(known.pid), ..known })
    }

    #[inline]
    pub fn place<'a>(&'a mut self, row: Row, run: &'a mut Run) -> Result<Place<'a>> {
        let key = self.own_key(row).unwrap_or_else(|| {
            let thread = row.id(Column::Thread).filter(|_| self.fitting.len() > 1);
            let has_thread = |key: &&Key| thread.is_some_and(|id| self.by_key[*key].threads.contains(&id));
            self.fitting.iter().find(has_thread).copied().unwrap_or(self.home)
        });
        let draft = run.process_of_part(key.part, key.pid)?;
        let owner = self.by_key.entry(key).or_default();
        if !self.is_stranger {
            owner.see(row);
        }
        if key.part > 0 && owner.devices.guid.is_empty() {
            owner.devices.guid = row.text(Column::Guid).into();
        }
        Ok(Place { draft, owner, machine: &self.machine, is_stranger: self.is_stranger })
    }

    pub fn finish(self, run: &mut Run) -> Result<()> {
        for (key, owner) in self.by_key {
            self.machine.describe(&owner.devices, run.process_of_part(key.part, key.pid)?)?;
            if let Some(domain) = owner.unread_domain {
                run.warn(format!("calls of APIs that roctape does not know were left out, such as {domain}"));
            }
        }
        Ok(())
    }
}

impl Place<'_> {
    #[inline]
    pub fn device(&mut self, row: Row, column: Column, kind: Option<DeviceKind>) -> Option<u64> {
        self.owner.devices.id(self.machine, &row.text(column), kind)
    }

    /// An id that refers to another table's row, unless that table is from another run.
    #[inline]
    pub fn link(&self, row: Row, column: Column) -> Option<u64> {
        row.id(column).filter(|_| !self.is_stranger)
    }

    /// The correlation id of the call that launched a row's work. That call was on the row's own thread.
    #[inline]
    pub fn call(&self, row: Row) -> Option<u64> {
        let callers = &self.owner.callers;
        let could_call = |thread| callers.contains(&thread) || callers.is_empty() && self.owner.has_hip_calls;
        self.link(row, Column::Correlation).filter(|_| row.id(Column::Thread).is_none_or(could_call))
    }

    #[inline]
    pub fn stream(&mut self, row: Row) -> Result<Option<u64>> {
        row.integer(Column::Stream).map(|number| self.draft.numbered_stream(number)).transpose()
    }
}

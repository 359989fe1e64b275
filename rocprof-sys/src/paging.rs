//! The driver's reports of page faults and migrations, the same in SDK 0.6 and 1.x.
//!
//! Both report a start and an end. SDK 1.0 can also pair them, but only for a client that takes both anyway.

use crate::abi;
use crate::buffer::{Buffer, BufferRecord};
use crate::sdk::{Context, Error, MAX_KINDS, Sdk, Version, call, text};

#[derive(Clone, Copy, Debug)]
pub enum PagingEvent {
    FaultStart {
        agent: u64,
        address: u64,
        is_write: bool,
    },
    FaultEnd {
        agent: u64,
        address: u64,
        has_migrated: bool,
    },
    /// `trigger` is the driver's: 0 a prefetch, 1 a GPU's fault, 2 a CPU's, 3 an eviction.
    MigrationStart {
        agents: [u64; 2],
        addresses: [u64; 2],
        trigger: u32,
    },
    MigrationEnd {
        agents: [u64; 2],
        addresses: [u64; 2],
        has_failed: bool,
    },
    Dropped(u32),
}

/// This SDK's numbers for the kinds of record.
#[derive(Clone, Copy, Debug)]
pub enum PagingKinds {
    One(u32),
    Apart { migrations: u32, faults: u32, dropped: u32 },
}

impl Sdk {
    fn buffer_kind(&self, wanted: &'static str) -> Result<u32, Error> {
        let is_wanted = |&kind: &u32| {
            let mut name = std::ptr::null();
            let found = call!(self, query_buffer_tracing_kind_name(kind, &mut name, &mut 0));
            // SAFETY: the SDK gives a static C string or leaves the null.
            found.is_ok() && unsafe { text(name) }.is_some_and(|name| name == wanted)
        };
        (1..MAX_KINDS).find(is_wanted).ok_or(Error::NoService(wanted))
    }

    pub fn paging_kinds(&self) -> Result<PagingKinds, Error> {
        match self.version {
            // These have other records.
            Version(..600) => Err(Error::NoService("usable PAGE_MIGRATION")),
            Version(..10_000) => self.buffer_kind("PAGE_MIGRATION").map(PagingKinds::One),
            _ => Ok(PagingKinds::Apart {
                migrations: self.buffer_kind("KFD_EVENT_PAGE_MIGRATE")?,
                faults: self.buffer_kind("KFD_EVENT_PAGE_FAULT")?,
                dropped: self.buffer_kind("KFD_EVENT_DROPPED_EVENTS")?,
            }),
        }
    }

    /// Only during `initialize`.
    pub fn configure_paging(
        &self,
        context: Context,
        buffer: Buffer,
        kinds: PagingKinds,
    ) -> Result<(), Error> {
        let configure = |kind| {
            call!(self, configure_buffer_tracing_service(context.0, kind, std::ptr::null(), 0, buffer.0))
        };
        match kinds {
            PagingKinds::One(kind) => configure(kind),
            PagingKinds::Apart { migrations, faults, dropped } => {
                [migrations, faults, dropped].into_iter().try_for_each(configure)
            }
        }
    }
}

impl PagingKinds {
    /// A record's time and event, unless it is of another kind.
    pub fn decode(self, record: &BufferRecord) -> Option<(u64, PagingEvent)> {
        use PagingEvent::*;
        let abi::PagingRecord { operation, time_ns, dropped, words, .. } = record.payload()?;
        let (addresses, agents) = ([words[0], words[1]], [words[2], words[3]]);
        let event = match self {
            Self::One(kind) if kind == record.kind() => match operation {
                // Here the range includes its end.
                1 => MigrationStart {
                    agents,
                    addresses: [words[0], words[1].wrapping_add(1)],
                    trigger: words[6] as u32,
                },
                2 => MigrationEnd { agents, addresses, has_failed: words[4] >> 32 != 0 },
                3 => FaultStart { agent: words[1], address: words[2], is_write: words[0] & 1 == 0 },
                4 => FaultEnd { agent: words[1], address: words[2], has_migrated: words[0] & 1 != 0 },
                8 => Dropped(words[0] as u32),
                _ => return None,
            },
            Self::Apart { migrations, .. } if migrations == record.kind() => match operation {
                4 => MigrationEnd { agents, addresses, has_failed: words[6] as u32 != 0 },
                trigger => MigrationStart { agents, addresses, trigger },
            },
            Self::Apart { faults, .. } if faults == record.kind() => match operation {
                0..=2 => FaultStart { agent: words[0], address: words[1], is_write: operation == 2 },
                _ => FaultEnd { agent: words[0], address: words[1], has_migrated: operation == 3 },
            },
            Self::Apart { dropped: kind, .. } if kind == record.kind() => Dropped(dropped),
            _ => return None,
        };
        Some((time_ns, event))
    }
}

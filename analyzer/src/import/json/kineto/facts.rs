//! What a Kineto trace says beside its events, anywhere in the file: devices, names, rank and clock.

use std::collections::{BTreeMap, BTreeSet};

use roctape_collector::format::tables::{Anchor, Device, Subject, key};
use serde::Deserialize;

use super::exported::Exported;
use crate::import::json::chrome::{Event, Raw};
use crate::import::json::document::{Document, Walk};
use crate::import::json::gpu;
use crate::import::{Draft, Run};
use crate::model::Result;

/// Of names, and of streams. Any more go by their numbers.
const MAX_NAMED: usize = 1 << 16;
const MAX_NAME_BYTES: usize = 1 << 10;

/// An event's `pid` and `tid`.
type Lane = (u64, u64);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Properties {
    id: u64,
    name: Option<String>,
    num_sms: Option<u64>,
    warp_size: Option<u64>,
}

#[derive(Default, Deserialize)]
struct Distributed {
    rank: Option<u64>,
    world_size: Option<u64>,
}

#[derive(Default)]
struct Used {
    devices: BTreeSet<u64>,
    streams: BTreeMap<u64, Lane>,
}

#[derive(Default)]
pub(super) struct Facts {
    processes: BTreeMap<Option<u64>, Used>,
    devices: Vec<Properties>,
    distributed: Distributed,
    base_unix_ns: Option<u64>,
    host: Option<String>,
    exported: Exported,
    process_names: BTreeMap<u64, String>,
    lane_names: BTreeMap<Lane, String>,
}

impl Facts {
    /// Programs can add keys of their own, so one with an unexpected value is passed over.
    pub fn read(&mut self, key: &str, document: &mut Document) -> Walk<()> {
        match key {
            "deviceProperties" => self.devices = document.read::<Raw>()?.parse().unwrap_or_default(),
            "distributedInfo" => self.distributed = document.read::<Raw>()?.parse().unwrap_or_default(),
            "baseTimeNanoseconds" => self.base_unix_ns = document.read::<Raw>()?.integer(),
            "host_name" => self.host = document.read::<Raw>()?.parse(),
            "roctape" => self.exported = document.read::<Raw>()?.parse().unwrap_or_default(),
            _ => document.skip()?,
        }
        Ok(())
    }

    pub fn note_name(&mut self, event: &Event) {
        let name = event.args.text("name");
        if name.len() > MAX_NAME_BYTES || self.process_names.len() + self.lane_names.len() >= MAX_NAMED {
            return;
        }
        match (&*event.name(), event.pid(), event.tid()) {
            ("process_name", Some(pid), _) => self.process_names.insert(pid, name.into()),
            ("thread_name", Some(pid), Some(tid)) => self.lane_names.insert((pid, tid), name.trim().into()),
            _ => None,
        };
    }

    pub fn note_process(&mut self, pid: Option<u64>) {
        self.processes.entry(pid).or_default();
    }

    pub fn note_lane(&mut self, pid: Option<u64>, device: Option<u64>, stream: Option<u64>, event: &Event) {
        let used = self.processes.entry(pid).or_default();
        if used.devices.len() + used.streams.len() < MAX_NAMED {
            used.devices.extend(device);
            used.streams.extend(stream.zip(event.pid().zip(event.tid())));
        }
    }

    pub fn write(&self, run: &mut Run) -> Result<()> {
        for (&pid, used) in &self.processes {
            let draft = run.process(pid)?;
            self.write_job(draft)?;
            used.devices.iter().try_for_each(|&id| self.write_device(draft, id))?;
            for (&stream, lane) in &used.streams {
                // Unless the program named it, it is "stream 7".
                if let Some(name) = self.lane_names.get(lane).filter(|name| !name.starts_with("stream ")) {
                    draft.label(Subject::Stream, stream, name)?;
                }
            }
            pid.map(|pid| self.write_host_names(draft, pid)).transpose()?;
        }
        self.exported.write(run)
    }

    fn write_job(&self, draft: &mut Draft) -> Result<()> {
        let world_size = format!("{}WORLD_SIZE", key::ENV_PREFIX);
        for (key, value) in [
            (key::RANK, self.distributed.rank.map(|rank| rank.to_string())),
            (&world_size, self.distributed.world_size.map(|size| size.to_string())),
            (key::HOST, self.host.clone()),
        ] {
            value.map(|value| draft.property(key, &value)).transpose()?;
        }
        self.base_unix_ns.map_or(Ok(()), |unix_ns| draft.push(&Anchor { time_ns: 0, unix_ns }))
    }

    /// On ROCm an event's device can be the driver's node number, which counts CPUs too, and which
    /// `deviceProperties` does not list. If all listed GPUs are alike, it does not matter which it is.
    fn write_device(&self, draft: &mut Draft, id: u64) -> Result<()> {
        let is_like_all = |one: &&Properties| {
            self.devices.iter().all(|other| (&one.name, one.num_sms) == (&other.name, other.num_sms))
        };
        let listed = self.devices.iter().find(|listed| listed.id == id);
        let Some(known) = listed.or_else(|| self.devices.first().filter(is_like_all)) else {
            return draft.push(&gpu::numbered(id));
        };
        let name = known.name.as_ref().filter(|name| !name.is_empty()).and_then(|name| draft.text(name));
        draft.push(&Device {
            name,
            compute_units: known.num_sms,
            wave_size: known.warp_size,
            ..gpu::numbered(id)
        })
    }

    fn write_host_names(&self, draft: &mut Draft, pid: u64) -> Result<()> {
        if let Some(name) = self.process_names.get(&pid) {
            draft.property(key::PROGRAM, name)?;
        }
        for (&(_, tid), name) in self.lane_names.range((pid, 0)..=(pid, u64::MAX)) {
            // Kineto writes "thread 412 (python3)". In a container, a pid can also be a device's number.
            let inside =
                name.strip_prefix(&format!("thread {tid} (")).and_then(|rest| rest.strip_suffix(')'));
            match inside {
                Some(name) => draft.label(Subject::OsThread, tid, name)?,
                None if name.starts_with("stream ") || *name == format!("thread {tid}") => {}
                None => draft.label(Subject::Thread, tid, name)?,
            }
        }
        Ok(())
    }
}

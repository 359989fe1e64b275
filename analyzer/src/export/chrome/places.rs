//! Gives a process's tracks their pids and tids. As in Kineto, a GPU is a process and a stream a thread.

use std::collections::{BTreeMap, HashMap};
use std::io;

use super::header::device_number;
use super::lines::{Lines, Place};
use crate::export::scene::{self, Pids, Track};
use crate::model::Process;
use crate::timeline::lanes::Lane;

/// The tids that we make up for the host lie above Linux's.
const FIRST_MADE_TID: u64 = 1 << 30;

pub(super) struct Places<'a> {
    process: &'a Process,
    pub pid: u64,
    pids: &'a mut Pids,
    devices: HashMap<Option<u64>, u64>,
    tracks: BTreeMap<Track, Place>,
    last_made: u64,
}

impl<'a> Places<'a> {
    pub fn new(process: &'a Process, pids: &'a mut Pids, lines: &mut Lines) -> io::Result<Self> {
        let pid = pids.of_processes[process.index];
        name_process(lines, pid, &scene::process_name(process, pid), "CPU")?;
        Ok(Self { process, pid, pids, devices: HashMap::new(), tracks: BTreeMap::new(), last_made: 0 })
    }

    /// The pid of this process's work on a device.
    pub fn device(&mut self, device: Option<u64>, lines: &mut Lines) -> io::Result<u64> {
        if let Some(&pid) = self.devices.get(&device) {
            return Ok(pid);
        }
        let pid = self.pids.claim(device.map(|id| device_number(self.process, id)));
        let name = format!("{} {}", scene::process_name(self.process, self.pid), self.pid);
        name_process(lines, pid, &name, &scene::device_name(self.process, device))?;
        Ok(*self.devices.entry(device).or_insert(pid))
    }

    pub fn track(&mut self, mut track: Track, lines: &mut Lines) -> io::Result<Place> {
        // Readers find a call's ranges by its tid, so it stays on its thread even where it does not nest.
        if let Lane::Thread(_) = track.lane {
            track.row = 0;
        }
        if let Some(&place) = self.tracks.get(&track) {
            return Ok(place);
        }
        let (pid, tid) = match track.lane {
            Lane::Thread(Some(tid)) => (self.pid, tid),
            Lane::Thread(None) | Lane::Process => (self.pid, FIRST_MADE_TID + self.make()),
            // Holistic Trace Analysis takes an event with stream 0 for the host's.
            Lane::Gpu { device, .. } => (self.device(device, lines)?, self.make()),
        };
        let (place, name) = (Place { pid, tid }, scene::lane_name(self.process, track.lane));
        lines.event("M", "thread_name", place, 0)?.args(&[("name", name)])?.end()?;
        Ok(*self.tracks.entry(track).or_insert(place))
    }

    fn make(&mut self) -> u64 {
        self.last_made += 1;
        self.last_made
    }
}

fn name_process(lines: &mut Lines, pid: u64, name: &str, label: &str) -> io::Result<()> {
    let place = Place { pid, tid: 0 };
    lines.event("M", "process_name", place, 0)?.args(&[("name", name)])?.end()?;
    lines.event("M", "process_labels", place, 0)?.args(&[("labels", label)])?.end()
}

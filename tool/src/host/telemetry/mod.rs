//! Telemetry: a thread that reads the sensors of the GPUs, the network and the process.
//!
//! A job has many helpers, and asking a GPU's firmware takes time. So the sensors that the whole host
//! shares are read only by the program itself, and by those of its processes that use a GPU or MPI.

mod gpu;
mod gpu_metrics;
mod meter;
mod network;
mod process;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use once_cell::sync::OnceCell;
use roctape_collector::format::tables::{Domain, SourceState};
use roctape_collector::options::handoff;

use self::gpu::Gpu;
use self::meter::Meter;
use super::polling::{Outbox, Poller};
use super::{PerProcess, set_source};
use crate::{control, startup};

const DEFAULT_INTERVAL_NS: u64 = 100_000_000;

struct Host {
    sysfs: PathBuf,
    gpus: Result<Vec<Gpu>, String>,
}

#[derive(Default)]
struct Watch {
    /// One for each domain that is read.
    meters: Vec<Meter>,
    outbox: Outbox,
    has_thread: bool,
}

static HOST: OnceCell<Host> = OnceCell::new();
static WATCH: PerProcess<Watch> = PerProcess::new();

/// Before the SDK starts, so that its fuller definitions of the GPUs replace ours.
pub fn find_sensors() {
    let options = startup::options();
    if options.domains().any(Domain::is_telemetry) {
        let sysfs = std::env::var_os(handoff::SYSFS).map_or("/sys".into(), PathBuf::from);
        let gpus = if options.traces(Domain::GpuTelemetry) { Gpu::find_all(&sysfs) } else { Ok(Vec::new()) };
        let _ = HOST.set(Host { sysfs, gpus });
    }
}

pub fn begin(is_first: bool) {
    watch(Domain::ProcessTelemetry);
    if is_first {
        watch_host();
    }
}

pub fn watch_host() {
    [Domain::GpuTelemetry, Domain::NicTelemetry].into_iter().for_each(watch);
}

fn watch(domain: Domain) {
    let Some(host) = HOST.get().filter(|_| startup::options().traces(domain)) else { return };
    let mut watch = WATCH.lock();
    if watch.meters.iter().all(|meter| meter.domain != domain) {
        set_source(domain, watch.add(host, domain).map(|()| SourceState::Traced));
    }
}

pub fn finish() {
    if HOST.get().is_some() {
        let mut watch = WATCH.lock();
        watch.poll();
        watch.meters.clear();
    }
}

impl Watch {
    fn add(&mut self, host: &Host, domain: Domain) -> Result<(), String> {
        // The first reading only says where the counters stand.
        let mut meter = Meter::new(domain);
        meter.read(&mut self.outbox, |meter| host.read(meter))?;
        if !std::mem::replace(&mut self.has_thread, true) {
            let period =
                Duration::from_nanos(startup::options().telemetry_interval_ns.unwrap_or(DEFAULT_INTERVAL_NS));
            let poll = || {
                WATCH.lock().poll();
                ControlFlow::Continue(())
            };
            Poller { name: "roctape-sensors", period, opens_files: true, poll }.start()?;
        }
        self.meters.push(meter);
        Ok(())
    }

    fn poll(&mut self) {
        let Some(host) = HOST.get() else { return };
        for meter in &mut self.meters {
            if !control::records(0, meter.domain)
                || meter.read(&mut self.outbox, |meter| host.read(meter)).is_err()
            {
                *meter = Meter::new(meter.domain);
            }
        }
        self.outbox.send();
    }
}

impl Host {
    fn read(&self, meter: &mut Meter) -> Result<(), String> {
        match meter.domain {
            Domain::GpuTelemetry => {
                let gpus = self.gpus.as_ref().map_err(String::clone)?;
                gpus.iter().for_each(|gpu| gpu.read(&self.sysfs, meter));
                Ok(())
            }
            Domain::NicTelemetry => network::read(&self.sysfs, meter),
            _ => process::read(meter),
        }
    }
}

/// The number that a file of sysfs holds.
fn number_in(path: impl AsRef<Path>) -> Option<u64> {
    std::fs::read_to_string(path).ok()?.trim().parse().ok()
}

/// The names and paths of a folder's entries, in order.
fn entries(folder: impl AsRef<Path>) -> Vec<(String, PathBuf)> {
    let listed = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> =
        listed.map(|entry| (entry.file_name().to_string_lossy().into(), entry.path())).collect();
    entries.sort();
    entries
}

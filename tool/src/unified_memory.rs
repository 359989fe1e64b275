//! Page faults and migrations. The SDK has them only through a buffer, which a thread of ours flushes.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use once_cell::sync::OnceCell;
use rocprof_sys::{Buffer, BufferHandler, BufferRecord, Context, Error, PagingEvent, PagingKinds, Sdk};
use roctape_collector::format::tables::{Direction, Loss, LossCause, Migration, MigrationCause, PageFault};
use roctape_collector::live::Producer;

use crate::callbacks::gpu::{device_of, is_gpu};
use crate::fault::guarded;
use crate::host::polling::Poller;
use crate::{recorder, thread};

/// As the collector's.
const FLUSH_PERIOD: Duration = Duration::from_millis(100);
/// Starts whose ends the driver dropped, or a pause hid, must not pile up.
const MAX_OPEN: usize = 1 << 14;

static SERVICE: OnceCell<(&Sdk, Buffer)> = OnceCell::new();
/// Whether the SDK may still be called. A flush holds the lock.
static IS_OPEN: Mutex<bool> = Mutex::new(true);
/// In a child that was forked after the GPU was first used, which has none of the threads.
static IS_INHERITED: AtomicBool = AtomicBool::new(false);
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

pub fn configure(sdk: &'static Sdk, context: Context) -> Result<(), Error> {
    let kinds = sdk.paging_kinds()?;
    let buffer =
        sdk.create_buffer(context, Box::leak(Box::new(Receiver { kinds, open: Mutex::default() })))?;
    sdk.configure_paging(context, buffer, kinds)?;
    let _ = SERVICE.set((sdk, buffer));
    Ok(())
}

/// When the process is about to use the GPU.
pub fn begin() {
    let poll = || {
        flush(true);
        ControlFlow::Continue(())
    };
    if SERVICE.get().is_some()
        && !HAS_BEGUN.swap(true, Ordering::Relaxed)
        && let Err(cause) =
            (Poller { name: "roctape-paging", period: FLUSH_PERIOD, opens_files: false, poll }).start()
    {
        recorder::registry().warn("unified-memory", format!("unified memory events come late: {cause}"));
    }
}

/// After the last flush, nothing calls the SDK, which is about to be taken down.
pub fn flush(goes_on: bool) {
    let is_ours = HAS_BEGUN.load(Ordering::Relaxed) && !IS_INHERITED.load(Ordering::Relaxed);
    if let Some((sdk, buffer)) = SERVICE.get().filter(|_| is_ours) {
        let mut is_open = IS_OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if *is_open {
            let _ = sdk.flush(*buffer);
        }
        *is_open &= goes_on;
    }
}

pub fn forget_after_fork() {
    IS_INHERITED.fetch_or(HAS_BEGUN.load(Ordering::Relaxed), Ordering::Relaxed);
}

struct Receiver {
    kinds: PagingKinds,
    open: Mutex<Open>,
}

/// By their agents and first address.
#[derive(Default)]
struct Open {
    faults: HashMap<(u64, u64), PageFault>,
    migrations: HashMap<([u64; 2], u64), Migration>,
}

impl BufferHandler for Receiver {
    fn handle(&self, records: &[&BufferRecord], _: u64) {
        guarded(|| {
            let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
            let events = records.iter().filter_map(|record| self.kinds.decode(record));
            thread::current()
                .produce(|producer| events.for_each(|(time_ns, event)| open.add(time_ns, event, producer)));
            if open.faults.len() + open.migrations.len() > MAX_OPEN {
                *open = Open::default();
            }
        });
    }
}

impl Open {
    fn add(&mut self, time_ns: u64, event: PagingEvent, producer: &mut Producer) {
        let since = |start_ns: u64| time_ns.wrapping_sub(start_ns) as i64;
        match event {
            PagingEvent::FaultStart { agent, address, is_write } => {
                let (start_ns, device) = (time_ns, device_of(agent));
                let fault = PageFault { start_ns, device, address, write: is_write, ..PageFault::default() };
                self.faults.insert((agent, address), fault);
            }
            PagingEvent::FaultEnd { agent, address, has_migrated } => {
                if let Some(fault) = self.faults.remove(&(agent, address)) {
                    producer.row(|_| PageFault {
                        duration_ns: since(fault.start_ns),
                        migrated: has_migrated,
                        ..fault
                    });
                }
            }
            PagingEvent::MigrationStart { agents, addresses: [address, end], trigger } => {
                let migration = Migration {
                    start_ns: time_ns,
                    direction: Some(direction(agents)),
                    cause: MigrationCause::ALL.get(trigger as usize).copied(),
                    source_device: device_of(agents[0]),
                    device: device_of(agents[1]),
                    address,
                    bytes: end.saturating_sub(address),
                    ..Migration::default()
                };
                self.migrations.insert((agents, address), migration);
            }
            PagingEvent::MigrationEnd { agents, addresses: [address, _], has_failed } => {
                if let Some(open) = self.migrations.remove(&(agents, address)) {
                    producer.row(|_| Migration {
                        duration_ns: since(open.start_ns),
                        failed: has_failed,
                        ..open
                    });
                }
            }
            PagingEvent::Dropped(count) => {
                producer.row(|_| Loss { time_ns, cause: Some(LossCause::Driver), count: count.into() });
            }
        }
    }
}

fn direction(agents: [u64; 2]) -> Direction {
    match agents.map(is_gpu) {
        [false, false] => Direction::HostToHost,
        [false, true] => Direction::HostToDevice,
        [true, false] => Direction::DeviceToHost,
        [true, true] => Direction::DeviceToDevice,
    }
}

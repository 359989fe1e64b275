//! The places where events are drawn, in the order of the page, and their names.

use roctape_collector::format::tables::{DeviceKind, Kernel, Subject, Transfer, stream};

use crate::model::Process;

/// Where an event belongs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Place {
    pub process: usize,
    pub lane: Lane,
    pub level: Level,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Lane {
    /// Start/stop ranges, and pauses of all threads.
    Process,
    Thread(Option<u64>),
    Gpu {
        device: Option<u64>,
        channel: Channel,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Channel {
    Stream(u64),
    /// A graph spreads its kernels over queues, whichever stream launched it.
    GraphQueue(Option<u64>),
    /// Kernels of no known stream.
    Queue(Option<u64>),
    /// Copies of no known stream.
    Copies,
}

/// The parts of a lane, from top to bottom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Level {
    Ranges {
        depth: usize,
    },
    Marks,
    Calls {
        depth: u64,
    },
    Work,
    /// Shaded behind the others.
    Pauses,
}

impl Lane {
    pub fn of_kernel(row: &Kernel) -> Self {
        let channel = match row.stream {
            _ if row.graph => Channel::GraphQueue(row.queue),
            Some(handle) => Channel::Stream(handle),
            None => Channel::Queue(row.queue),
        };
        Self::Gpu { device: row.device, channel }
    }

    /// A copy does not say whose stream it is on: take its GPU end, and of two the one where that stream ran kernels.
    pub fn of_copy(row: &Transfer, process: &Process, stream_devices: &[u64]) -> Self {
        let is_cpu =
            |id: &u64| process.devices.get(id).is_some_and(|known| known.row.kind == Some(DeviceKind::Cpu));
        let gpus = || [row.source_device, row.device].into_iter().flatten().filter(|id| !is_cpu(id));
        let only = if let [only] = stream_devices { Some(*only) } else { None };
        let device = gpus().find(|id| stream_devices.contains(id)).or_else(|| gpus().next()).or(only);
        Self::Gpu { device, channel: row.stream.map_or(Channel::Copies, Channel::Stream) }
    }

    /// Its name, and a second line.
    pub fn caption(self, process: &Process) -> (String, String) {
        match self {
            Self::Process => ("Start/stop ranges".into(), "Whole process".into()),
            Self::Thread(None) => (thread_title(process, None), String::new()),
            Self::Thread(Some(id)) => {
                let role = if process.pid() == Some(id) { "Main thread" } else { "Thread" };
                (process.thread_name(id).unwrap_or(role).into(), format!("Thread {id}"))
            }
            Self::Gpu { device, channel } => {
                let known = device.and_then(|id| process.devices.get(&id));
                let product = known.and_then(|known| known.name.as_ref().or(known.architecture.as_ref()));
                let product = product.map(|product| format!(" · {product}")).unwrap_or_default();
                (channel.name(process), process.device_label(device) + &product)
            }
        }
    }
}

impl Channel {
    pub fn name(self, process: &Process) -> String {
        match self {
            Self::Stream(stream::NULL) if process.label(Subject::Stream, stream::NULL).is_none() => {
                "Null stream".into()
            }
            Self::Stream(handle) => format!("Stream {}", process.stream_label(handle)),
            Self::GraphQueue(Some(queue)) => format!("Graphs on queue {queue}"),
            Self::GraphQueue(None) => "Graphs".into(),
            Self::Queue(Some(queue)) => format!("Queue {queue}"),
            Self::Queue(None) => "Kernels".into(),
            Self::Copies => "Copies".into(),
        }
    }
}

pub(crate) fn thread_title(process: &Process, thread: Option<u64>) -> String {
    match thread.map(|id| (id, process.thread_name(id))) {
        Some((id, Some(name))) => format!("{name} (thread {id})"),
        Some((id, None)) => format!("thread {id}"),
        None => "Unknown thread".into(),
    }
}

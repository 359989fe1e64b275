//! Traces of PyTorch's profiler, Kineto, and roctape's own Chrome export, which is in its dialect.

mod exported;
mod facts;

use roctape_collector::format::tables::{Call, Kernel, Mark, Range, RangeKind, Transfer};

use self::facts::Facts;
use super::chrome::{self, Event, Raw};
use super::document::{Document, Place, Walk};
use super::domain_of;
use super::gpu::{Fills, on_device};
use super::join::{Held, Lookup, sorter};
use crate::grids;
use crate::import::arguments;
use crate::import::{Input, Run};
use crate::model::{Result, Sorter};
use crate::sdk_names::direction_in;
use crate::units;

/// Ranges are numbered from here, clear of the correlation ids.
const FIRST_RANGE_ID: u64 = 1 << 48;

#[derive(Clone, Copy, PartialEq)]
enum Category {
    Kernel,
    Copy,
    Fill,
    Call,
    Operator,
    Annotation,
    /// Adds nothing to what is read: see docs/import.md.
    Passed,
}

impl Category {
    /// The capitalised names are those of PyTorch before 1.13.
    fn of(event: &Event) -> Option<Self> {
        Some(match &*event.category() {
            "kernel" | "Kernel" => Self::Kernel,
            "gpu_memcpy" | "Memcpy" => Self::Copy,
            "gpu_memset" | "Memset" => Self::Fill,
            "cuda_runtime" | "cuda_driver" | "Runtime" => Self::Call,
            "cpu_op" | "Operator" => Self::Operator,
            "user_annotation" => Self::Annotation,
            "python_function"
            | "gpu_user_annotation"
            | "cuda_sync"
            | "cuda_event"
            | "overhead"
            | "Trace"
            | "pause"
            | "unfinished" => Self::Passed,
            _ => return None,
        })
    }
}

/// Whether an event shows that the trace is Kineto's. Other tools have a category `kernel` too.
pub(super) fn is_telling(event: &Event) -> bool {
    let has_id = ["correlation", "External id", "external id"].iter().any(|id| event.args.get(id).is_some());
    Category::of(event).is_some() && (has_id || event.category().contains('_'))
        || event.category() == "kernel" && event.args.get("stream").is_some()
}

fn host_pid(event: &Event) -> Option<u64> {
    match Category::of(event)? {
        Category::Kernel | Category::Copy | Category::Fill => event.args.integer("process"),
        Category::Passed => None,
        _ => event.pid(),
    }
}

/// A process and a correlation id in it.
type Correlation = (Option<u64>, Option<u64>);

struct Converter<'a> {
    run: &'a mut Run,
    /// Kineto traces one process, and gives GPU events the device's number as their pid.
    first_pid: Option<u64>,
    facts: Facts,
    range_count: u64,
    /// Kernels with a grid, whose unit depends on the call that launched them.
    kernels: Sorter<(Correlation, Held)>,
    /// The grids of launches that count work-items, where all others count workgroups.
    item_grids: Sorter<(Correlation, [u64; 3])>,
    fills: Fills,
    /// How many spans have a category that is not known, and the first such category.
    unknown: Option<(u64, String)>,
}

pub(super) fn convert(input: &Input, run: &mut Run) -> Result<()> {
    run.format = "Kineto JSON";
    let mut converter = Converter {
        run,
        first_pid: chrome::first_pid(input, host_pid),
        facts: Facts::default(),
        range_count: 0,
        kernels: sorter(),
        item_grids: sorter(),
        fills: Fills::default(),
        unknown: None,
    };
    let walked = chrome::read(input, &mut converter);
    super::forgive_cut(walked, input, converter.run)?;
    converter.finish()
}

impl chrome::Reader for Converter<'_> {
    fn event(&mut self, event: &Event, place: Place) -> Result<()> {
        let pid = || host_pid(event).or(self.first_pid);
        match (&*event.phase(), Category::of(event)) {
            ("X", Some(Category::Kernel)) => self.kernel(pid(), event, place),
            ("X", Some(Category::Copy)) => self.copy(pid(), event, place),
            ("X", Some(Category::Call)) => self.call(pid(), event, place),
            ("X", Some(Category::Operator | Category::Annotation)) => self.range(pid(), event, place),
            ("i" | "I", Some(Category::Annotation)) => self.mark(pid(), event, place),
            ("X", Some(Category::Fill)) => event.duration_ns(place).map(|ns| self.fills.add(ns)),
            ("X", None) => {
                self.unknown.get_or_insert_with(|| (0, format!("{:.40}", event.category()))).0 += 1;
                Ok(())
            }
            ("M", _) => {
                self.facts.note_name(event);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn member(&mut self, key: &str, document: &mut Document) -> Walk<()> {
        self.facts.read(key, document)
    }
}

impl Converter<'_> {
    /// The device and stream of GPU work.
    fn lane(&mut self, pid: Option<u64>, event: &Event) -> Result<(Option<u64>, Option<u64>)> {
        let number = |key, fallback| event.args.get(key).map_or(fallback, Raw::integer);
        // An event that names its process is roctape's, whose pid and tid only place it on the page.
        let is_exported = event.args.get("process").is_some();
        let device = number("device", event.pid().filter(|_| !is_exported));
        let stream = number("stream", event.tid().filter(|_| !is_exported));
        let draft = self.run.process(pid)?;
        let stream = stream.map(|number| draft.numbered_stream(number)).transpose()?;
        self.facts.note_lane(pid, device, stream.filter(|_| !is_exported), event);
        Ok((device, stream))
    }

    fn kernel(&mut self, pid: Option<u64>, event: &Event, place: Place) -> Result<()> {
        let (device, stream) = self.lane(pid, event)?;
        let draft = self.run.process(pid)?;
        let sizes = |key| dimensions(event, key).map_or([None; 3], |sizes| sizes.map(Some));
        let kernel = Kernel {
            start_ns: event.start_ns(place)?,
            duration_ns: event.duration_ns(place)?,
            call: correlation(event).or_else(|| exported_range(event)),
            symbol: draft.symbol(&*event.name(), Default::default())?,
            device,
            stream,
            lds_bytes: event.args.integer("shared memory"),
            ..grids::sized(sizes("grid"), sizes("block"))
        };
        match kernel.grid_x {
            Some(_) => self.kernels.push(((pid, kernel.call), Held::new(&kernel))),
            None => draft.push(&kernel),
        }
    }

    fn copy(&mut self, pid: Option<u64>, event: &Event, place: Place) -> Result<()> {
        let (device, stream) = self.lane(pid, event)?;
        let direction = direction_in(&event.name()).or_else(|| direction_in(&event.args.text("kind")));
        let copy = Transfer {
            start_ns: event.start_ns(place)?,
            duration_ns: event.duration_ns(place)?,
            call: correlation(event).or_else(|| exported_range(event)),
            stream,
            direction,
            bytes: event.args.integer("bytes"),
            ..Transfer::default()
        };
        self.run.process(pid)?.push(&on_device(copy, device))
    }

    fn call(&mut self, pid: Option<u64>, event: &Event, place: Place) -> Result<()> {
        self.facts.note_process(pid);
        let (draft, function) = (self.run.process(pid)?, event.name());
        // As a string it is a handle, which nothing ties to the numbers that GPU work has.
        let stream = event.args.get("stream").filter(|stream| !stream.is_string()).and_then(Raw::integer);
        let mut call = Call {
            start_ns: event.start_ns(place)?,
            duration_ns: event.duration_ns(place)?,
            id: correlation(event),
            thread: event.tid(),
            operation: draft.operation(domain_of(&function), &*function)?,
            result: event.args.integer("result"),
            ..Call::default()
        };
        let texts: Vec<_> = event.args.texts().filter(|(name, _)| arguments::is_kept(name)).collect();
        arguments::apply(&mut call, &function, texts.iter().map(|(name, text)| (*name, &**text)));
        call.stream = stream.map(|number| draft.numbered_stream(number)).transpose()?;
        if grids::counts_items(&function)
            && let Some(grid) = dimensions(event, "grid")
        {
            self.item_grids.push(((pid, call.id), grid))?;
        }
        draft.push(&call)
    }

    fn range(&mut self, pid: Option<u64>, event: &Event, place: Place) -> Result<()> {
        self.facts.note_process(pid);
        self.range_count += 1;
        let kind = match Category::of(event) {
            Some(Category::Operator) => Some(RangeKind::PushPop),
            _ => (event.args.text("kind") == RangeKind::StartStop.name()).then_some(RangeKind::StartStop),
        };
        let draft = self.run.process(pid)?;
        let range = Range {
            start_ns: event.start_ns(place)?,
            duration_ns: event.duration_ns(place)?,
            thread: event.tid(),
            name: draft.text(&*event.name()),
            kind,
            // Of two ranges with the same times, the file has the outer one first.
            id: (kind != Some(RangeKind::StartStop))
                .then(|| exported_range(event).unwrap_or(FIRST_RANGE_ID + self.range_count)),
            cut_start: event.args.text("cut_start") == "true",
            cut_end: event.args.text("cut_end") == "true",
        };
        draft.push(&range)
    }

    fn mark(&mut self, pid: Option<u64>, event: &Event, place: Place) -> Result<()> {
        self.facts.note_process(pid);
        let draft = self.run.process(pid)?;
        let name = draft.text(&*event.name());
        draft.push(&Mark { time_ns: event.start_ns(place)?, thread: event.tid(), name, range: None })
    }

    fn finish(mut self) -> Result<()> {
        let mut item_grids = Lookup::new(self.item_grids)?;
        for held in self.kernels {
            let (correlation, held) = held?;
            let mut kernel: Kernel = held.row();
            let grid = grids::grid(&kernel);
            if item_grids.get(&correlation)?.map(|items| items.map(Some)) != Some(grid) {
                [kernel.grid_x, kernel.grid_y, kernel.grid_z] = grids::items(grid, grids::workgroup(&kernel));
            }
            self.run.process(correlation.0)?.push(&kernel)?;
        }
        self.fills.warn(self.run);
        if let Some((count, category)) = self.unknown {
            let events = units::counted(count, "event", "events");
            self.run.warn(format!("left out {events} of an unknown category, such as `{category}`"));
        }
        self.facts.note_process(self.first_pid);
        self.facts.write(self.run)
    }
}

/// In roctape's export, a range's id, which GPU work without a call has too.
fn exported_range(event: &Event) -> Option<u64> {
    event.args.integer("range_id")?.checked_add(FIRST_RANGE_ID)
}

/// Kineto writes 0 for none.
fn correlation(event: &Event) -> Option<u64> {
    event.args.integer("correlation").filter(|&id| id != 0)
}

/// On ROCm, a size that Kineto does not know is absent, empty or zero.
fn dimensions(event: &Event, key: &str) -> Option<[u64; 3]> {
    event.args.get(key)?.parse().filter(|sizes: &[u64; 3]| !sizes.contains(&0))
}

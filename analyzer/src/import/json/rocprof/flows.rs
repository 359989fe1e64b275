//! Ties rocprof's GPU work to its calls. The file has no correlation ids, only arrows: each from a
//! microsecond within a call to the microsecond in which the work began.

use roctape_collector::format::Cell;
use roctape_collector::format::tables::{Call, Kernel, Transfer};
use serde::{Deserialize, Serialize};

use super::HIP;
use crate::import::Run;
use crate::import::json::chrome::Event;
use crate::import::json::document::Place;
use crate::import::json::join::{Held, Lookup, sorter};
use crate::model::{Result, Sorter};

/// Where on the page an event or an arrow's end is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Point {
    section: Option<u64>,
    lane: Option<u64>,
    time_ns: u64,
}

impl Point {
    fn of(event: &Event, place: Place) -> Result<Self> {
        Ok(Self { section: event.pid(), lane: event.tid(), time_ns: event.start_ns(place)? })
    }

    /// Versions differ in the lane that an arrow ends in, so that only orders work of one microsecond.
    fn target(self) -> Target {
        (self.section, self.time_ns)
    }
}

type Target = (Option<u64>, u64);

/// A call that can launch GPU work.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Launch {
    start: Point,
    end_ns: u64,
    id: Option<u64>,
    bytes: Option<u64>,
    direction_word: u64,
}

impl Launch {
    fn ends_before(&self, point: Point) -> bool {
        Point { time_ns: self.end_ns, ..self.start } < point
    }

    fn holds(&self, point: Point) -> bool {
        self.start <= point && !self.ends_before(point)
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Work {
    Kernel(Held),
    Copy(Held),
}

pub(super) struct Flows {
    /// An arrow's id and tail. Its head is the next event.
    open: Option<(Option<u64>, Point)>,
    arrows: Sorter<(Point, Point)>,
    /// By thread and exact start.
    launches: Sorter<(Option<u64>, u64, Launch)>,
    /// By target and lane, with the pid.
    work: Sorter<(Target, Option<u64>, Work, Option<u64>)>,
}

impl Flows {
    pub fn new() -> Self {
        Self { open: None, arrows: sorter(), launches: sorter(), work: sorter() }
    }

    pub fn add_end(&mut self, event: &Event, place: Place) -> Result<()> {
        // Arrows to a wait can begin at -1.
        let (id, point) = (event.id.and_then(|id| id.integer()), Point::of(event, place).ok());
        match (self.open.take(), point) {
            (_, Some(tail)) if event.phase() == "s" => self.open = Some((id, tail)),
            (Some((open_id, tail)), Some(head)) if open_id == id => self.arrows.push((tail, head))?,
            _ => {}
        }
        Ok(())
    }

    pub fn add_call(&mut self, call: &Call, function: &str, event: &Event, place: Place) -> Result<()> {
        if !["Launch", "Memcpy", "hsa_dispatch", "async_copy"].iter().any(|part| function.contains(part)) {
            return Ok(());
        }
        let start = Point::of(event, place)?;
        let end_ns = start.time_ns.saturating_add_signed(event.duration_ns(place)?);
        let direction_word = call.direction.to_word();
        let launch = Launch { start, end_ns, id: call.id, bytes: call.bytes, direction_word };
        self.launches.push((start.lane, call.start_ns, launch))
    }

    pub fn add_work(&mut self, event: &Event, place: Place, pid: Option<u64>, work: Work) -> Result<()> {
        let point = Point::of(event, place)?;
        self.work.push((point.target(), point.lane, work, pid))
    }

    /// Writes the work, with its call's id and what only the call knows of a copy.
    pub fn link(self, run: &mut Run) -> Result<()> {
        let mut launches = Lookup::new(follow(self.arrows, with_directions(self.launches)?)?)?;
        for work in self.work {
            let (target, _, work, pid) = work?;
            let launch = launches.take(&target)?.map(|(_, launch)| launch);
            let call = launch.and_then(|launch| launch.id);
            match work {
                Work::Kernel(held) => {
                    let kernel: Kernel = held.row();
                    // A linked kernel was launched when its call began.
                    let launch_ns = kernel.launch_ns.filter(|_| call.is_none());
                    run.process(pid)?.push(&Kernel { call, launch_ns, ..kernel })?;
                }
                Work::Copy(held) => {
                    let copy: Transfer = held.row();
                    let direction = copy.direction.or_else(|| Cell::from_word(launch?.direction_word));
                    let bytes = launch.and_then(|launch| launch.bytes);
                    run.process(pid)?.push(&Transfer { call, direction, bytes, ..copy })?;
                }
            }
        }
        Ok(())
    }
}

/// Gives each HSA copy the direction of the HIP call around it.
fn with_directions(launches: Sorter<(Option<u64>, u64, Launch)>) -> Result<Sorter<Launch>> {
    let (mut sorted, mut last_hip) = (sorter(), None);
    for launch in launches {
        let (.., mut launch) = launch?;
        let in_hip = Point { section: Some(HIP), ..launch.start };
        if launch.start == in_hip {
            last_hip = Some(launch);
        } else if let Some(outer) = last_hip.filter(|outer: &Launch| outer.holds(in_hip)) {
            launch.direction_word = outer.direction_word;
        }
        sorted.push(launch)?;
    }
    Ok(sorted)
}

/// A launch, after the lane that its arrow ends in.
type Arrival = (Option<u64>, Launch);

/// Finds the call at each arrow's tail. Where two calls share that microsecond, it is the first that
/// has no arrow yet.
fn follow(arrows: Sorter<(Point, Point)>, mut launches: Sorter<Launch>) -> Result<Sorter<(Target, Arrival)>> {
    let (mut found, mut last, mut next) = (sorter(), None, launches.next().transpose()?);
    for arrow in arrows {
        let (tail, head) = arrow?;
        while next.is_some_and(|launch| launch.ends_before(tail)) {
            next = launches.next().transpose()?;
        }
        if next.is_some_and(|launch| launch.holds(tail)) {
            last = std::mem::replace(&mut next, launches.next().transpose()?);
        }
        if let Some(launch) = last.filter(|launch| launch.holds(tail)) {
            found.push((head.target(), (head.lane, launch)))?;
        }
    }
    Ok(found)
}

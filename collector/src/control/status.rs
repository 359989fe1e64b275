//! What a process says of its recording, in reply to every request that it carries out.

use std::path::PathBuf;

use super::{Domains, FlightStatus, Message, verb};

/// The warning of a process that the SDK has attached to and then left.
pub const DETACHED: &str = "the SDK has detached roctape from it: attach again with `roctape record --pid`";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Recording,
    /// The program has paused some of its threads.
    PartlyPaused,
    Paused,
    /// For good: the program shut the recorder down, or the recorder failed.
    Ended,
}

impl State {
    const ALL: [Self; 4] = [Self::Recording, Self::PartlyPaused, Self::Paused, Self::Ended];

    pub fn name(self) -> &'static str {
        ["recording", "partly paused", "paused", "ended"][self as usize]
    }
}

/// The window that is open, or else the last one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WindowStatus {
    pub number: u64,
    pub is_open: bool,
    pub opened_by: String,
    /// So far, if it is open.
    pub duration_ns: u64,
    /// Until its timer closes it.
    pub remaining_ns: Option<u64>,
    pub domains: Domains,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub state: State,
    pub program: String,
    pub rank: Option<u64>,
    pub file: PathBuf,
    pub window: Option<WindowStatus>,
    /// Since recording began, as of the collector's last batch.
    pub events: u64,
    pub dropped: u64,
    pub unfinished_kernels: u64,
    pub flight: FlightStatus,
    pub armed: Domains,
    /// The capture filters in force, by their flags' names.
    pub filters: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

impl Status {
    pub fn to_reply(&self) -> Message {
        let reply = Message::new(verb::DONE)
            .with("state", self.state.name())
            .with("program", &self.program)
            .with_each("rank", self.rank)
            .with("file", self.file.display())
            .with("events", self.events)
            .with("dropped", self.dropped)
            .with("unfinished_kernels", self.unfinished_kernels)
            .with("armed", self.armed)
            .with_each("filter", self.filters.iter().map(|(name, value)| format!("{name} {value}")))
            .with_each("warning", &self.warnings);
        let reply = self.flight.add_to(reply);
        let Some(window) = &self.window else { return reply };
        reply
            .with("window", window.number)
            .with("window_is_open", window.is_open)
            .with("window_opened_by", &window.opened_by)
            .with("window_duration_ns", window.duration_ns)
            .with_each("window_remaining_ns", window.remaining_ns)
            .with("window_domains", window.domains)
    }

    /// Fields that a later version has added are passed over.
    pub fn from_reply(reply: &Message) -> Option<Self> {
        let all = |wanted| reply.fields().filter(move |&(key, _)| key == wanted).map(|(_, value)| value);
        let domains = |key| reply.get(key).map(Domains::of_known_names);
        let window = || {
            Some(WindowStatus {
                number: reply.value("window")?,
                is_open: reply.value("window_is_open")?,
                opened_by: reply.value("window_opened_by")?,
                duration_ns: reply.value("window_duration_ns")?,
                remaining_ns: reply.value("window_remaining_ns"),
                domains: domains("window_domains")?,
            })
        };
        let filters = all("filter").filter_map(|filter| filter.split_once(' '));
        Some(Self {
            state: State::ALL.into_iter().find(|state| reply.get("state") == Some(state.name()))?,
            program: reply.value("program")?,
            rank: reply.value("rank"),
            file: reply.value("file")?,
            window: window(),
            events: reply.value("events")?,
            dropped: reply.value("dropped")?,
            unfinished_kernels: reply.value("unfinished_kernels")?,
            flight: FlightStatus::from_reply(reply)?,
            armed: domains("armed")?,
            filters: filters.map(|(name, value)| (name.into(), value.into())).collect(),
            warnings: all("warning").map(Into::into).collect(),
        })
    }
}

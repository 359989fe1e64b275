//! `roctape ctl`: asks running processes what they record, and tells them to start and stop.

use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches};
use roctape_analyzer::names::printable;
use roctape_collector::control::{Domains, Message, Start, verb};
use roctape_collector::filters::CaptureFilters;
use roctape_collector::format::tables::FilterKind;
use roctape_collector::options::{SPECS, Spec};
use roctape_collector::schedule::parse_window_duration;

use super::rows::RowArgs;
use crate::ctl::{self, Reply, Target};

/// Control the recording of a running program. Exits 1 if a process cannot be reached, or refuses
#[derive(clap::Args)]
#[command(subcommand_value_name = "VERB", subcommand_help_heading = "Verbs", disable_help_subcommand = true)]
pub struct Args {
    /// A process, with its recorded descendants; or `all` for every recorded process of yours on this host
    #[arg(value_name = "PID")]
    target: Target,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Open a window: record until `stop`, or for a time
    Start {
        #[command(flatten)]
        window: Box<WindowArgs>,
        #[command(flatten)]
        rows: RowArgs,
    },
    /// Close the window, and record nothing until the next. Returns once it can be read
    Stop(RowArgs),
    /// Show what each process is recording, and where to
    Status(RowArgs),
    /// Save what each process has kept so far, in a folder of its own under the trace's `snapshots`
    Snapshot(RowArgs),
}

#[derive(clap::Args)]
pub struct WindowArgs {
    /// Close it after this long, such as 5s. The process keeps the time, so this command returns at once
    #[arg(long = "duration", value_name = "TIME", value_parser = parse_window_duration)]
    for_ns: Option<u64>,
    /// Only these of the domains that the program was launched with, such as kernels,markers
    #[arg(long, value_name = "DOMAINS")]
    only: Vec<Domains>,
    /// Leave these out
    #[arg(long, value_name = "DOMAINS")]
    no_trace: Vec<Domains>,
    #[command(flatten)]
    filters: FilterFlags,
}

impl WindowArgs {
    pub fn request(self) -> Message {
        let joined = |lists: &[Domains]| lists.iter().copied().flat_map(Domains::iter).collect();
        let (domains, without) =
            ((!self.only.is_empty()).then(|| joined(&self.only)), joined(&self.no_trace));
        Start { for_ns: self.for_ns, domains, without, filters: self.filters.0 }.to_request()
    }
}

/// `record`'s flags for capture filters.
struct FilterFlags(CaptureFilters);

fn filter_specs() -> impl Iterator<Item = (FilterKind, &'static Spec)> {
    FilterKind::ALL
        .iter()
        .filter_map(|&kind| Some((kind, SPECS.iter().find(|spec| spec.name == kind.name())?)))
}

impl clap::Args for FilterFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(filter_specs().map(|(_, spec)| {
            let flag =
                Arg::new(spec.name).long(spec.name).value_name(spec.value_name).action(ArgAction::Append);
            flag.help(spec.help).help_heading("Filters, in place of those that the program was launched with")
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for FilterFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut filters = CaptureFilters::default();
        for (kind, spec) in filter_specs() {
            let values: Vec<&str> =
                matches.get_many::<String>(spec.name).into_iter().flatten().map(|value| &**value).collect();
            let Some(last) = values.last() else { continue };
            let value = if spec.is_list { &values.join(spec.separator) } else { *last };
            filters.set(kind, value).map_err(|cause| {
                clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("--{}: {cause}", spec.name))
            })?;
        }
        Ok(Self(filters))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (request, rows) = match args.verb {
        Verb::Start { window, rows } => (window.request(), rows),
        Verb::Stop(rows) => (Message::new(verb::STOP), rows),
        Verb::Status(rows) => (Message::new(verb::STATUS), rows),
        Verb::Snapshot(rows) => (Message::new(verb::SNAPSHOT), rows),
    };
    let replies = match ctl::find(args.target) {
        Ok(processes) => ctl::ask_all(&processes, &request),
        Err(cause) => return Ok(fail([cause])),
    };
    let errors: Vec<_> = replies.iter().filter_map(Reply::error).collect();
    let is_any_done = errors.len() < replies.len();
    let printed =
        if is_any_done || rows.is_for_programs() { rows.print(ctl::report(replies)) } else { Ok(()) };
    if errors.is_empty() { printed.map(|()| ExitCode::SUCCESS) } else { Ok(fail(errors)) }
}

fn fail(errors: impl IntoIterator<Item = String>) -> ExitCode {
    errors.into_iter().for_each(|error| eprintln!("roctape: {}", printable(&error)));
    ExitCode::FAILURE
}

mod counters;
mod rocprofv3;
mod settings;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Context;
use roctape_analyzer::model::{Trace, why_unused};
use roctape_collector::flight::paths;
use roctape_collector::format::tables::Domain;
use roctape_collector::live::now_ns;
use roctape_collector::options::{Options, handoff};
use roctape_collector::pc_sampling::Method;
use roctape_collector::surroundings;

use self::settings::Settings;
use super::report;
use crate::attach::Plan;
use crate::launcher::{self, Destination, Ended, Recording};

/// Run a program and record it, with its child processes. Exits as the program did
#[derive(clap::Args)]
#[command(
    after_help = "Each option is also a variable, and a key of the --config file. A flag outranks both.\n\n\
                  rocprofv3's common flags work too, such as --runtime-trace, --stats, -f and -d, and write its \
                  files under its names. With any of them, -o is rocprofv3's file prefix. The manual's page rocprofv3.md has the details.",
    override_usage = "roctape record [OPTIONS] [--] <PROGRAM>...\n       roctape record [OPTIONS] --pid <PID>"
)]
pub struct Args {
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    rocprofv3: rocprofv3::Flags,
    /// Record a process that already runs, until Ctrl-C or for --duration
    #[arg(long, short, alias = "attach", value_parser = clap::value_parser!(u32).range(1..), conflicts_with = "command")]
    pid: Option<u32>,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required_unless_present_any = [vec!["pid"], rocprofv3::flags_without_program()].concat(), trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Args {
    /// Splits the first bundle of rocprofv3's short flags in the command line that gave these, if it has one.
    pub fn split_bundle(&self, words: &mut Vec<OsString>) -> bool {
        let mut own = words.iter().take(words.len() - self.command.len()).enumerate();
        let first = own.find_map(|(at, word)| Some((at, rocprofv3::unbundled(word.to_str()?)?)));
        first.map(|(at, flags)| drop(words.splice(at..=at, flags.map(OsString::from)))).is_some()
    }

    /// Likewise joins `--pc-sampling` and the word after it, if that was taken for the program and is none.
    pub fn join_method(&self, words: &mut Vec<OsString>) -> bool {
        let at = words.len() - self.command.len();
        let Some(word) = self.command.first().filter(|_| words[at - 1] == "--pc-sampling") else {
            return false;
        };
        let is_misspelt =
            || self.command.contains(&"--".into()) && launcher::find_program(word.as_ref()).is_err();
        let is_method = Method::named(&word.to_string_lossy()).is_some() || is_misspelt();
        if is_method {
            words[at - 1] = [words[at - 1].clone(), words.remove(at)].join("=".as_ref());
        }
        is_method
    }
}

/// As a shell's.
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

pub fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    args.rocprofv3.set_attach_duration(args.pid.is_some(), &mut args.settings)?;
    if let Some(pid) = args.pid {
        return attach(pid, args);
    }
    let mut drop_in = args.rocprofv3.plan(&mut args.settings, &args.command)?;
    let (mut options, variables) = args.settings.resolve()?;
    if args.rocprofv3.lists_counters()? {
        let program = args.command.first().map(Path::new);
        super::counters::print(program, options.sdk.as_deref(), None, &super::rows::RowArgs::DEFAULT)?;
        if program.is_none() {
            return Ok(ExitCode::SUCCESS);
        }
    }
    let program = Path::new(args.command.first().context("name a program to run, after --")?);
    let cannot_run = |error: std::io::Error| {
        say(&format!("roctape: cannot run {}: {error}\n", program.display()));
        Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN }))
    };
    if let Err(error) = launcher::find_program(program) {
        return cannot_run(error);
    }
    counters::check_names(program, &options)?;
    let mut command = Command::new(program);
    command.args(&args.command[1..]).envs(variables);
    launcher::announce::if_asked(&mut command);
    if let Some(drop_in) = &mut drop_in {
        drop_in.prepare(&mut options, &mut command)?;
    }
    let destination = Destination::choose(&options, program.file_name().unwrap_or_default())?;
    if !options.schedule.is_empty() {
        command.env(handoff::STARTED, now_ns().to_string());
    }
    let ended = match Recording::prepare(command, &options, &destination)?.give_up_streams().run() {
        Ok(ended) => ended,
        Err(error) => return cannot_run(error),
    };
    let status = ended.status;
    conclude(ended, drop_in, &options, &destination);
    Ok(launcher::exit_as(status))
}

fn attach(pid: u32, mut args: Args) -> anyhow::Result<ExitCode> {
    let command = Plan::command(pid);
    let mut drop_in = args.rocprofv3.plan(&mut args.settings, &command)?;
    let (mut options, variables) = args.settings.resolve()?;
    let plan = Plan::new(pid, &variables)?;
    let program = Path::new(command.first().context("the process has ended")?);
    if let Some(drop_in) = &mut drop_in {
        drop_in.prepare(&mut options, &mut Command::new(program))?;
    }
    let destination = Destination::choose(&options, program.file_name().unwrap_or_default())?;
    conclude(plan.record(&options, &destination)?, drop_in, &options, &destination);
    Ok(ExitCode::SUCCESS)
}

fn conclude(
    mut ended: Ended,
    drop_in: Option<rocprofv3::DropIn>,
    options: &Options,
    destination: &Destination,
) {
    if [Domain::CpuSamples, Domain::LaunchStacks].into_iter().any(|domain| options.traces(domain)) {
        ended.problems.extend(
            save_symbols(&ended.files)
                .err()
                .map(|error| format!("cannot save the names of functions: {error:#}")),
        );
    }
    ended.problems.iter().for_each(|problem| say(&format!("roctape: {problem}\n")));
    // One rank speaks for a job.
    let speaks = !options.quiet && surroundings::rank().is_none_or(|rank| rank == 0);
    let moved_to = drop_in.and_then(|drop_in| drop_in.finish(&mut ended, speaks));
    if speaks {
        say(&summary(&ended, options, &moved_to.unwrap_or_else(|| destination.folder())));
    }
}

/// A snapshot gets its own, since it is what people copy away, and may hold pieces that the run has dropped.
fn save_symbols(files: &[PathBuf]) -> anyhow::Result<()> {
    if !files.is_empty() {
        Trace::open(files)?.save_symbols()?;
    }
    for stem in BTreeSet::from_iter(files.iter().map(|file| paths::symbols(file).with_extension(""))) {
        let entries =
            std::fs::read_dir(stem.with_file_name(paths::SNAPSHOTS)).into_iter().flatten().flatten();
        for snapshot in entries.map(|entry| entry.path()).filter(|path| path.file_stem() == stem.file_name())
        {
            Trace::open(&[snapshot])?.save_symbols()?;
        }
    }
    Ok(())
}

/// On standard error, which may be closed by now; the exit status must stay the program's.
fn say(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

fn summary(ended: &Ended, options: &Options, folder: &Path) -> String {
    let still_running = match ended.still_running {
        0 => String::new(),
        count => format!("roctape: {count} of the program's processes still run, and go on recording\n"),
    };
    if ended.files.is_empty() && ended.still_running == 0 {
        let why = |domain: Domain| format!("  {}: {}\n", domain.name(), why_nothing(domain));
        let of_host: String = options.domains().filter(|domain| domain.is_of_host()).map(why).collect();
        return match &ended.missing_sdk {
            _ if !of_host.is_empty() => format!("roctape: nothing was recorded: no process used HIP\n{of_host}"),
            Some(missing) => format!("roctape: nothing was recorded: {missing}\n"),
            None => "roctape: nothing was recorded: no process used HIP through ROCm 6.2 or later, or its trace went \
                     elsewhere or was deleted. `roctape doctor -- PROGRAM` checks the installation\n".into(),
        };
    }
    let figures = report::summary(&ended.files).unwrap_or_else(|error| format!("{error:#}\n"));
    format!("roctape: {figures}{still_running}See more with: roctape report {}\n", shell_word(folder))
}

/// Why a source of the host left no file at all.
fn why_nothing(domain: Domain) -> &'static str {
    match domain.may_go_unused() {
        true => why_unused(domain),
        false => {
            "the library was not loaded, as into a static or setuid program, or the trace went elsewhere"
        }
    }
}

/// Quoted where need be, so that the suggested command can be pasted.
pub fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "/._-+,:@%=*".contains(letter));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

//! The `roctape` command.

mod attach;
mod carried;
mod commands;
mod ctl;
mod doctor;
mod launcher;
mod mcp;
mod probe;
mod top;
mod view;
mod watch;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use roctape_analyzer::code::disassemble::comgr;

use crate::watch::watched;

const FIRST_STEPS: &str = "\
First steps:
  roctape demo                             Try it, with no GPU
  roctape record -o run -- python app.py   Record a program into the folder `run`
  roctape report run                       See where the time went";

/// A profiler for AMD GPU programs: cheap enough to leave on, with a trace that survives the program.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = FIRST_STEPS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Record(commands::record::Args),
    Report(commands::report::ArgsWithOutput),
    Annotate(commands::annotate::Args),
    Diff(commands::diff::Args),
    Info(commands::info::Args),
    Timeline(commands::timeline::Args),
    View(commands::view::Args),
    Sql(commands::sql::Args),
    Export(commands::export::Args),
    Ctl(commands::ctl::Args),
    Top(commands::top::Args),
    Mcp(commands::mcp::Args),
    Presets(commands::presets::Args),
    Counters(commands::counters::Args),
    Doctor(commands::doctor::Args),
    Demo(commands::demo::Args),
    Library(commands::library::Args),
    Completions(commands::completions::Args),
}

/// Bad input or usage, as clap's own errors.
const BAD_INPUT: u8 = 2;

fn parse() -> Command {
    let mut words = Vec::from_iter(std::env::args_os());
    loop {
        match Cli::parse_from(&words).command {
            Command::Record(args)
                if args.join_method(&mut words)
                    || args.split_bundle(&mut words)
                    || args.join_counters(&mut words) => {}
            command => return command,
        }
    }
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Record(args) => commands::record::run(args),
        Command::Report(args) => commands::report::run(args),
        Command::Annotate(args) => commands::annotate::run(args),
        Command::Diff(args) => commands::diff::run(args),
        Command::Info(args) => commands::info::run(args),
        Command::Timeline(args) => commands::timeline::run(args),
        Command::View(args) => commands::view::run(args),
        Command::Sql(args) => commands::sql::run(args),
        Command::Export(args) => commands::export::run(args),
        Command::Ctl(args) => commands::ctl::run(args),
        Command::Top(args) => commands::top::run(args),
        Command::Mcp(args) => commands::mcp::run(args),
        Command::Presets(args) => commands::presets::run(args),
        Command::Counters(args) => commands::counters::run(args),
        Command::Doctor(args) => commands::doctor::run(args),
        Command::Demo(args) => commands::demo::run(args),
        Command::Library(args) => commands::library::run(args),
        Command::Completions(args) => commands::completions::run(args),
    }
}

fn main() -> ExitCode {
    if comgr::is_helper() {
        let served = comgr::serve(&launcher::rocm::Rocm::of_any_program(None).folders);
        return served
            .inspect_err(|cause| eprintln!("{cause}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    probe::answer_if_asked();
    let result = match parse() {
        // A program that these start must get signals and the terminal as it would without us.
        command @ (Command::Record(_) | Command::Demo(_) | Command::Doctor(_)) => run(command),
        // Each call of a tool is a piece of work of its own.
        command @ Command::Mcp(_) => run(command),
        // It has the screen, and gives it back itself.
        command @ Command::Top(_) => run(command),
        command => watched(|| run(command)),
    };
    result.unwrap_or_else(|error| {
        let reader_left = |cause: &(dyn std::error::Error + 'static)| {
            cause
                .downcast_ref::<std::io::Error>()
                .is_some_and(|io| io.kind() == std::io::ErrorKind::BrokenPipe)
        };
        if error.chain().any(reader_left) {
            return ExitCode::SUCCESS;
        }
        eprintln!("roctape: {error:#}");
        ExitCode::from(BAD_INPUT)
    })
}

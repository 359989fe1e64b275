//! The `roctape` command.

mod carried;
mod commands;
mod doctor;
mod launcher;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// A profiler for AMD GPU programs: cheap enough to leave on, with a trace that survives the program.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Record(commands::record::Args),
    Report(commands::report::Args),
    Diff(commands::diff::Args),
    Info(commands::info::Args),
    Timeline(commands::timeline::Args),
    Export(commands::export::Args),
    Doctor(commands::doctor::Args),
    Demo(commands::demo::Args),
    Library(commands::library::Args),
}

/// Bad input or usage, as clap's own errors.
const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Record(args) => commands::record::run(args),
        Command::Report(args) => commands::report::run(args),
        Command::Diff(args) => commands::diff::run(args),
        Command::Info(args) => commands::info::run(args),
        Command::Timeline(args) => commands::timeline::run(args),
        Command::Export(args) => commands::export::run(args),
        Command::Doctor(args) => commands::doctor::run(args),
        Command::Demo(args) => commands::demo::run(args),
        Command::Library(args) => commands::library::run(args),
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

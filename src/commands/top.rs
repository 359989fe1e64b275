//! `roctape top`: what a running program's GPUs are doing now.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use roctape_analyzer::model::RangeName;
use roctape_analyzer::names::printable;
use roctape_analyzer::units::parse_duration;

use super::rows::screen;
use crate::ctl::Target;
use crate::top::{self, Monitor};

/// Watch a recorded program's GPU load, kernels and steps as it runs. Exits 1 if it cannot be reached
#[derive(clap::Args)]
pub struct Args {
    /// A process, with its recorded descendants; or `all` for every recorded process of yours on this host
    #[arg(value_name = "PID")]
    target: Target,
    /// The time between frames, from 100ms to 1min
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = parse_interval)]
    interval: Duration,
    /// Print this many frames one after another, and leave the screen alone
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// The range that marks a step [default: as `report steps` chooses]
    #[arg(long, value_name = "NAME")]
    step: Option<RangeName>,
    /// JSON has a line for each frame, with nanoseconds and full names
    #[arg(long, default_value = "table", value_parser = ["table", "json"])]
    format: String,
}

fn parse_interval(text: &str) -> Result<Duration, String> {
    let interval = Duration::from_nanos(parse_duration(text)?);
    let allowed = Duration::from_millis(100)..=Duration::from_secs(60);
    if allowed.contains(&interval) { Ok(interval) } else { Err("choose a time from 100ms to 1min".into()) }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let monitor = match Monitor::new(args.target, args.interval, args.step) {
        Ok(monitor) => monitor,
        Err(cause) => {
            eprintln!("roctape: {}", printable(&cause));
            return Ok(ExitCode::FAILURE);
        }
    };
    let (screen, is_json) = (screen(&io::stdout()), args.format == "json");
    let can_draw = screen.is_terminal
        && io::stdin().is_terminal()
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
    match args.count {
        None if can_draw && !is_json => top::show(monitor, screen)?,
        count => top::print(monitor, count, screen, is_json)?,
    }
    Ok(ExitCode::SUCCESS)
}

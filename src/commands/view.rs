//! `roctape view`: serves the timeline of a trace of any size.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::{env, thread};

use anyhow::Context;
use roctape_analyzer::names::printable;
use roctape_analyzer::timeline::explorer::{DEFAULT_MAX_RUNS, Explorer};

use super::reading::TraceArgs;
use crate::view::{self, Token};

/// Serve the timeline of a trace of any size, or of one that is still growing, to a browser
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    trace: TraceArgs,
    /// Listen on this port of 127.0.0.1, and not on any free one
    #[arg(long)]
    port: Option<u16>,
    /// Open the page with $BROWSER, or else xdg-open
    #[arg(long)]
    open: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let window = if args.trace.window.is_some() { args.trace.open()?.1 } else { args.trace.window()? };
    // Reading comes second, so that a port that is taken is refused at once.
    let wanted = args.port.unwrap_or(0);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, wanted))
        .with_context(|| format!("cannot listen on port {wanted} of 127.0.0.1"))?;
    let (port, token) = (listener.local_addr()?.port(), Token::new().context("cannot make a token")?);
    let explorer = Explorer::open(args.trace.traces, window, DEFAULT_MAX_RUNS)?;
    crate::watch::end_bar();

    for warning in explorer.warnings() {
        eprintln!("roctape: warning: {}", printable(&warning));
    }
    let url = format!("http://127.0.0.1:{port}/{}/", token.as_str());
    writeln!(io::stdout(), "{url}")?;
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    eprintln!("Open that address in a browser; Ctrl-C stops serving it.");
    eprintln!(
        "From another machine, first run there: ssh -N -L {port}:127.0.0.1:{port} {}",
        printable(&host)
    );
    if args.open {
        // It may not end until the browser does.
        _ = thread::Builder::new().spawn(move || open_browser(&url));
    }
    view::serve(listener, token, explorer).context("cannot serve the page")?;
    Ok(ExitCode::SUCCESS)
}

fn open_browser(url: &str) {
    let program = env::var_os("BROWSER").filter(|name| !name.is_empty()).unwrap_or_else(|| "xdg-open".into());
    let mut command = Command::new(&program);
    // In a group of its own, it outlives Ctrl-C.
    command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).process_group(0);
    crate::watch::unblock_signals_in(&mut command);
    let cause = match command.status() {
        Ok(status) if status.success() => return,
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    eprintln!("roctape: warning: {} did not open the page: {cause}", printable(&program.to_string_lossy()));
}

//! Runs a program with the library preloaded, and stays to finish the files of processes that die.

pub mod announce;
mod destination;
pub mod rocm;
mod signals;
mod terminal;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use roctape_collector::format::tables::Domain;
use roctape_collector::live::Rescuer;
use roctape_collector::options::{Options, handoff};

pub use self::destination::Destination;
use self::rocm::Rocm;
pub use self::rocm::find_program;
use self::signals::Relay;
pub use self::signals::exit_as;
use crate::carried;

const SWEEP_PERIOD: Duration = Duration::from_millis(200);
/// A signal that ends a whole job ends its workers a little after their parent.
const STRAGGLER_WAIT: Duration = Duration::from_secs(1);

pub struct Recording<'a> {
    command: Command,
    destination: &'a Destination,
    rescuer: Option<Rescuer>,
    gives_up_streams: bool,
    files: BTreeSet<PathBuf>,
    problems: Vec<String>,
    missing_sdk: Option<String>,
}

pub struct Ended {
    pub status: ExitStatus,
    pub files: Vec<PathBuf>,
    pub problems: Vec<String>,
    /// Recording processes that outlive the program.
    pub still_running: usize,
    /// Where no SDK was found, if none was.
    pub missing_sdk: Option<String>,
}

impl<'a> Recording<'a> {
    pub fn prepare(
        mut command: Command,
        options: &Options,
        destination: &'a Destination,
    ) -> anyhow::Result<Self> {
        let rocm = Rocm::of(Path::new(command.get_program()), options.sdk.as_deref());
        // The user's own come first, as they would without us.
        let mut preload: Vec<OsString> = inherited(&command, "LD_PRELOAD").into_iter().collect();
        let library = carried::library()?;
        preload.push(carried::shim().unwrap_or_else(|_| library.clone()).into());
        let mut tools: Vec<OsString> = inherited(&command, "ROCP_TOOL_LIBRARIES").into_iter().collect();
        // The SDK drops what follows the last colon.
        tools.extend([library.clone().into(), OsString::new()]);
        let mut problems = Vec::from_iter(offer_to_kokkos(&mut command, options, &library));
        command.env(handoff::LAUNCHER, std::process::id().to_string());
        command.env("ROCP_TOOL_LIBRARIES", tools.join(":".as_ref())).env(handoff::LIBRARY, library);
        command.env("LD_PRELOAD", preload.join(":".as_ref())).envs(destination.variables());
        // AddressSanitizer refuses to start behind a preloaded library, unless it is told not to mind.
        let mut sanitizer = OsString::from("verify_asan_link_order=0:");
        sanitizer.push(inherited(&command, "ASAN_OPTIONS").unwrap_or_default());
        command.env("ASAN_OPTIONS", sanitizer);
        command.envs(options.sdk.as_ref().map(|absolute| ("ROCTAPE_SDK", absolute)));

        let rescuer = Rescuer::listen();
        let rescuer = rescuer
            .inspect_err(|error| {
                problems.push(format!("a process that dies loses its last moments: {error}"))
            })
            .ok();
        for (variable, value) in [
            (handoff::RESCUER, rescuer.as_ref().map(|rescuer| rescuer.name().as_ref())),
            (handoff::FALLBACK_SDK, rocm.sdk.as_deref().map(Path::as_os_str)),
        ] {
            match value {
                Some(value) => command.env(variable, value),
                None => command.env_remove(variable),
            };
        }
        let missing_sdk = rocm.why_no_sdk();
        Ok(Self {
            command,
            destination,
            rescuer,
            gives_up_streams: false,
            files: BTreeSet::new(),
            problems,
            missing_sdk,
        })
    }

    /// Leaves standard input and output to the program alone, so that its pipes close when it closes them.
    pub fn give_up_streams(self) -> Self {
        Self { gives_up_streams: true, ..self }
    }

    /// Fails only if the program cannot be started.
    pub fn run(mut self) -> io::Result<Ended> {
        let mut relay =
            Relay::spawn(&mut self.command).inspect_err(|_| self.destination.remove_if_unused())?;
        self.problems.extend(self.destination.remove_earlier_trace());
        if self.gives_up_streams
            && let Ok(null) = std::fs::File::options().read(true).write(true).open("/dev/null")
        {
            let _ = (rustix::stdio::dup2_stdin(&null), rustix::stdio::dup2_stdout(&null));
        }
        let status = loop {
            if let Some(status) = relay.wait(self.rescuer.as_ref().map(AsFd::as_fd), SWEEP_PERIOD)? {
                break status;
            }
            self.sweep();
        };
        let ended = Instant::now();
        while self.sweep() > 0 && ended.elapsed() < STRAGGLER_WAIT {
            std::thread::sleep(Duration::from_millis(10));
        }
        let still_running = self.rescuer.as_ref().map_or(0, Rescuer::running);
        // Processes on other hosts, and those that still run, are known only by their files.
        self.files.extend(self.destination.own_files());
        if still_running == 0 {
            self.destination.remove_if_unused();
        }
        let Self { files, problems, missing_sdk, .. } = self;
        Ok(Ended {
            status,
            files: files.into_iter().filter(|file| file.exists()).collect(),
            problems,
            still_running,
            missing_sdk,
        })
    }

    /// Returns how many processes are still recording.
    fn sweep(&mut self) -> usize {
        let Some(rescuer) = &mut self.rescuer else { return 0 };
        for rescued in rescuer.sweep() {
            self.problems.extend(
                rescued
                    .result
                    .err()
                    .map(|error| format!("cannot finish {}: {error}", rescued.path.display())),
            );
            self.files.extend(rescued.pieces);
        }
        rescuer.running()
    }
}

/// Kokkos takes one tool. Returns the problem if that is another.
fn offer_to_kokkos(command: &mut Command, options: &Options, library: &Path) -> Option<String> {
    // The second is its name before Kokkos 3.7. Later ones complain if both are set.
    const VARIABLES: [&str; 2] = ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"];
    let chosen = VARIABLES.into_iter().find_map(|name| Some((name, inherited(command, name)?)));
    match chosen {
        _ if !options.traces(Domain::Kokkos) => None,
        Some((name, tool)) => {
            (tool != library).then(|| format!("Kokkos is not recorded: {name} names another tool"))
        }
        None => {
            command.env(VARIABLES[0], library);
            None
        }
    }
}

/// A variable as the command would get it now.
fn inherited(command: &Command, name: &str) -> Option<OsString> {
    let changed = command.get_envs().find(|(variable, _)| *variable == name);
    changed
        .map_or_else(|| std::env::var_os(name), |(_, value)| value.map(Into::into))
        .filter(|value| !value.is_empty())
}

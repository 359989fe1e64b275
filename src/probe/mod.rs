//! Asks a program's ROCm what its GPUs offer. The SDK may abort or hang over that, so a child process asks.

mod child;

use std::fs;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use roctape_collector::pc_sampling::BETA_SWITCH;
use serde::{Deserialize, Serialize};

pub use self::child::answer_if_asked;
use crate::launcher::rocm::Rocm;

/// The SDK that the child is to load, and the file for its answer.
const SDK_VARIABLE: &str = "ROCTAPE_INTERNAL_PROBE_SDK";
const ANSWER_VARIABLE: &str = "ROCTAPE_INTERNAL_PROBE_ANSWER";
/// It takes a fraction of a second, unless the libraries lie on a busy network file system.
const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(Debug, Serialize, Deserialize)]
pub struct Gpu {
    /// The driver's node id.
    pub node: u32,
    /// Its number among the host's GPUs.
    pub index: u32,
    pub name: String,
    pub architecture: String,
    /// In order of name; or why it offers none.
    pub counters: Result<Vec<Counter>, String>,
    /// Each method of PC sampling with its intervals, in words; or why it offers none.
    pub sampling: Result<Vec<String>, String>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Counter {
    pub name: String,
    /// Empty for a derived counter.
    pub block: String,
    pub description: String,
    /// Empty for one that the hardware counts.
    pub expression: String,
}

/// The error is a reason for the user.
pub fn gpus(rocm: &Rocm) -> Result<Vec<Gpu>, String> {
    let sdk = rocm.sdk.as_deref().ok_or_else(|| rocm.why_no_sdk().unwrap_or_default())?;
    ask(sdk).unwrap_or_else(|error| Err(format!("cannot start a process to ask {}: {error}", sdk.display())))
}

fn ask(sdk: &Path) -> std::io::Result<Result<Vec<Gpu>, String>> {
    let (answer, log) = (tempfile::NamedTempFile::new()?, tempfile::NamedTempFile::new()?);
    let mut command = Command::new(std::env::current_exe()?);
    command.env(SDK_VARIABLE, sdk).env(ANSWER_VARIABLE, answer.path()).env_remove("ROCP_TOOL_LIBRARIES");
    command.env(BETA_SWITCH, "1");
    // A wheel's SDK may count on the program to have loaded its neighbours.
    let known = std::env::var_os("LD_LIBRARY_PATH").filter(|known| !known.is_empty());
    let folders: Vec<_> = known.into_iter().chain(sdk.parent().map(Into::into)).collect();
    command.env("LD_LIBRARY_PATH", folders.join(":".as_ref()));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.reopen()?);
    let ending = run_within(&mut command, TIME_LIMIT)?;
    Ok(serde_json::from_slice(&fs::read(answer.path())?).unwrap_or_else(|_| {
        let log = String::from_utf8_lossy(&fs::read(log.path()).unwrap_or_default()).into_owned();
        let first_words = log.lines().find(|line| !line.trim().is_empty());
        let said = first_words.map(|line| format!(": {}", line.trim())).unwrap_or_default();
        Err(format!("the process that asked {} {ending}{said}", sdk.display()))
    }))
}

/// Returns how it ended, in words.
fn run_within(command: &mut Command, limit: Duration) -> std::io::Result<String> {
    let (mut child, began) = (command.spawn()?, Instant::now());
    while began.elapsed() < limit {
        match child.try_wait() {
            Ok(None) => std::thread::sleep(Duration::from_millis(5)),
            // Where SIGCHLD is ignored, there is no status to be had.
            ended => {
                let how = |status: ExitStatus| format!("ended with {status}");
                return Ok(ended.ok().flatten().map_or("ended".into(), how));
            }
        }
    }
    // One that is stuck in the driver cannot be waited for.
    let _ = child.kill();
    Ok(format!("gave no answer within {limit:?}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_that_hangs_is_given_up() {
        let ending = run_within(Command::new("sleep").arg("600"), Duration::from_millis(20)).unwrap();
        assert_eq!(ending, "gave no answer within 20ms");
    }
}

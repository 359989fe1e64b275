//! Turns code into text, with comgr or else llvm-objdump.
//!
//! Either runs in a process of its own, since bad bytes can crash LLVM. Only this machine's set-up says
//! where they are: a trace never chooses what is loaded or run.

pub mod comgr;
mod objdump;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::ops::Range;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::model::Progress;
use crate::names::clip;

const TIME_LIMIT: Duration = Duration::from_secs(120);
const LONGEST_NAP: Duration = Duration::from_millis(20);

/// Instructions by their address.
pub(super) type Listing = BTreeMap<u64, String>;

/// The instructions that begin in `stretches`, which are in order, and perhaps others. An error says why
/// there are none.
pub(super) fn disassemble(elf: &[u8], stretches: &[Range<u64>]) -> Result<Listing, String> {
    comgr::ask(elf, stretches).or_else(|first| {
        objdump::ask(elf, stretches).map_err(|second| format!("comgr: {first}; llvm-objdump: {second}"))
    })
}

/// Runs a disassembler on `input`, and reads lines of the form `TEXT // ADDRESS:`.
fn run(mut command: Command, input: &File) -> Result<Listing, String> {
    let mut attempt = || {
        let (mut input, mut output, mut errors) =
            (input.try_clone()?, tempfile::tempfile()?, tempfile::tempfile()?);
        input.rewind()?;
        command.stdin(input).stdout(Stdio::from(output.try_clone()?)).stderr(errors.try_clone()?);
        let (mut child, began, progress) = (command.spawn()?, Instant::now(), Progress::current());
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if progress.is_cancelled() || began.elapsed() > TIME_LIMIT {
                child.kill().and_then(|()| child.wait())?;
                return Err(io::Error::other(format!("it did not finish in {} s", TIME_LIMIT.as_secs())));
            }
            std::thread::sleep((began.elapsed() / 8).min(LONGEST_NAP) + Duration::from_millis(1));
        };
        if !status.success() {
            let mut said = String::new();
            errors.rewind()?;
            BufReader::new(errors.take(4096)).read_line(&mut said).ok();
            let said = Some(said.trim()).filter(|said| !said.is_empty() && status.code().is_some());
            return Err(io::Error::other(
                said.map_or(format!("it ended with {status}"), |said| clip(said, 200).into()),
            ));
        }
        output.rewind()?;
        let lines = BufReader::new(output).split(b'\n');
        lines.filter_map(|line| line.map(|line| instruction(&line)).transpose()).collect()
    };
    attempt().map_err(|cause: io::Error| cause.to_string())
}

fn instruction(line: &[u8]) -> Option<(u64, String)> {
    let (text, comment) = str::from_utf8(line).ok()?.strip_prefix('\t')?.split_once("// ")?;
    let address = u64::from_str_radix(comment.split_once(':')?.0, 16).ok()?;
    // What is no instruction is shown as data.
    (!text.starts_with(['.', '<'])).then(|| (address, text.trim().into()))
}

fn saved(bytes: &[u8]) -> Result<File, String> {
    let file = tempfile::tempfile().and_then(|mut file| file.write_all(bytes).map(|()| file));
    file.map_err(|cause| format!("cannot write in the temporary folder: {cause}"))
}

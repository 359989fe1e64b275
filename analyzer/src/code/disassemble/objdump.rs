//! llvm-objdump as the disassembler.

use std::cmp::Reverse;
use std::ops::Range;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use super::{Listing, run, saved};

const NAME: &str = "llvm-objdump";
/// Disassembling a gap of this size takes about as long as starting again does.
const MAX_GAP_BYTES: u64 = 64 << 10;
/// An older one knows no GPU that a newer one does not.
const MAX_TRIED: usize = 2;

pub(super) fn ask(elf: &[u8], stretches: &[Range<u64>]) -> Result<Listing, String> {
    let mut joined: Vec<Range<u64>> = Vec::new();
    for stretch in stretches {
        match joined.last_mut().filter(|last| stretch.start.saturating_sub(last.end) <= MAX_GAP_BYTES) {
            Some(last) => last.end = last.end.max(stretch.end),
            None => joined.push(stretch.clone()),
        }
    }
    let (input, mut first_failure) = (saved(elf)?, None);
    for program in programs().into_iter().take(MAX_TRIED) {
        let listings = joined.iter().map(|Range { start, end }| {
            let mut command = Command::new(&program);
            command.args([format!("--start-address={start}"), format!("--stop-address={end}")]);
            // It would ask a server for the symbols that a file lacks.
            command.args(["--disassemble", "--disassemble-zeroes", "-"]).env_remove("DEBUGINFOD_URLS");
            run(command, &input)
        });
        match listings.collect::<Result<Vec<_>, _>>() {
            Ok(listings) => return Ok(listings.into_iter().flatten().collect()),
            Err(cause) => _ = first_failure.get_or_insert(cause),
        }
    }
    Err(first_failure.unwrap_or_else(|| "there is none in ROCm or on PATH".into()))
}

/// ROCm's own, then the newest with a version in its name, then the one without.
fn programs() -> Vec<PathBuf> {
    let rocm =
        env::var_os("ROCM_PATH").filter(|path| !path.is_empty()).map_or("/opt/rocm".into(), PathBuf::from);
    let search_path = env::var_os("PATH").unwrap_or_default();
    // A relative folder could be one of the trace's.
    let folders = env::split_paths(&search_path).filter(|folder| folder.is_absolute());
    let mut found: Vec<_> = (folders.flat_map(fs::read_dir).flatten().flatten())
        .filter_map(|entry| {
            let version = match entry.file_name().to_str()?.strip_prefix(NAME)? {
                "" => 0,
                rest => rest.strip_prefix('-')?.parse::<u32>().ok()?,
            };
            Some((version, entry.path()))
        })
        .collect();
    found.sort_by_key(|&(version, _)| Reverse(version));
    found.dedup_by_key(|&mut (version, _)| version);
    let own = rocm.join("llvm/bin").join(NAME);
    [own].into_iter().chain(found.into_iter().map(|(_, path)| path)).filter(|path| path.is_file()).collect()
}

//! Finds the source files that debug information names. A trace can name any path at all.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use roctape_collector::format::Row;
use roctape_collector::format::tables::SourceFile;

use super::location::Frame;
use crate::model::{Result, Trace, listed};
use crate::units::bytes;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_TOTAL_BYTES: u64 = 256 << 20;
/// Generated code can have lines of any length.
const MAX_LINE_CHARS: usize = 400;
/// The most of a path's last parts that are looked for under a folder.
const MAX_PARTS: usize = 32;

/// Where to look for source files that the trace has no copy of.
#[derive(Clone, Debug, Default)]
pub struct SourceSearch {
    /// Each is searched for the longest end of a file's path, before that path itself is tried.
    pub folders: Vec<PathBuf>,
    /// Whether files outside the folders are never read.
    pub is_confined: bool,
}

/// The lines that were asked for.
pub(super) struct SourceLines {
    files: HashMap<PathBuf, BTreeMap<u64, Option<String>>>,
    pub warnings: Vec<String>,
}

impl SourceLines {
    pub fn read<'a>(
        trace: &Trace,
        frames: impl Iterator<Item = &'a Frame>,
        search: &SourceSearch,
    ) -> Result<Self> {
        let mut wanted = BTreeMap::<PathBuf, BTreeMap<u64, Option<String>>>::new();
        frames.for_each(|frame| _ = wanted.entry(frame.path()).or_default().insert(frame.line, None));
        let mut copies = HashMap::new();
        trace.scan(SourceFile::TABLE).all_columns().for_each(|batch| {
            for row in batch.rows::<SourceFile>() {
                let path = Path::new(batch.texts.get(row.path).unwrap_or_default());
                if let Some(text) = batch.texts.get(row.text).filter(|_| wanted.contains_key(path)) {
                    copies.entry(path.to_owned()).or_insert_with(|| text.to_owned());
                }
            }
        })?;
        let (mut problems, mut room) = (BTreeMap::<String, Vec<String>>::new(), MAX_TOTAL_BYTES);
        for (path, lines) in &mut wanted {
            trace.progress().check()?;
            let mut say =
                |problem: String| problems.entry(problem).or_default().push(path.display().to_string());
            let found = copies.remove(path).map(Ok).unwrap_or_else(|| {
                let file = search.find(path)?;
                if file == *path && is_newer(&file, trace) {
                    say("changed since the recording, so lines may have moved".into());
                }
                read(&file, &mut room)
            });
            let Ok(text) = found.map_err(&mut say) else { continue };
            for (number, line) in (1..).zip(text.lines()) {
                lines.entry(number).and_modify(|text| *text = Some(tidy(line)));
            }
            if lines.range(1..).any(|(_, text)| text.is_none()) {
                say("shorter than what was compiled, so this is another version".into());
            }
        }
        let warning =
            |(problem, paths): (String, Vec<String>)| format!("{}: {problem}", listed(paths.iter()));
        Ok(Self {
            files: wanted.into_iter().collect(),
            warnings: problems.into_iter().map(warning).collect(),
        })
    }

    pub fn text(&self, frame: &Frame) -> Option<&str> {
        self.files.get(&frame.path())?.get(&frame.line)?.as_deref()
    }
}

impl SourceSearch {
    fn find(&self, recorded: &Path) -> Result<PathBuf, String> {
        let is_name = |part: &Component| matches!(part, Component::Normal(_));
        let mut parts: Vec<_> = recorded.components().rev().take_while(is_name).take(MAX_PARTS).collect();
        parts.reverse();
        let ends = (0..parts.len()).map(|skipped| PathBuf::from_iter(&parts[skipped..]));
        let in_folders = ends.flat_map(|end| self.folders.iter().map(move |folder| folder.join(&end)));
        let mut candidates = in_folders.chain([recorded.into()]).filter(|path| path.is_file());
        if !self.is_confined {
            return candidates
                .next()
                .ok_or_else(|| "no such source file; name its folder with --source".into());
        }
        // The refusal is the same whether or not there is such a file.
        let folders: Vec<_> = self.folders.iter().flat_map(fs::canonicalize).collect();
        let is_inside = |real: &PathBuf| folders.iter().any(|folder| real.starts_with(folder));
        candidates.flat_map(fs::canonicalize).find(is_inside).ok_or_else(|| {
            "not in a folder of source files that the user has allowed with `roctape mcp --allow-source DIR`".into()
        })
    }
}

fn is_newer(file: &Path, trace: &Trace) -> bool {
    let Ok(changed) = file.metadata().and_then(|found| found.modified()) else { return false };
    trace.processes().iter().all(|process| {
        process
            .clock_at(changed)
            .zip(process.event_times())
            .is_some_and(|(at_ns, (_, end_ns))| at_ns > end_ns)
    })
}

fn read(path: &Path, room: &mut u64) -> Result<String, String> {
    let file = File::open(path).map_err(|cause| cause.to_string())?;
    // The kernel's own files say that they are empty, and reading one can block.
    let size = file.metadata().map_err(|cause| cause.to_string())?.len();
    if size > MAX_FILE_BYTES.min(*room) {
        let (one, all) = (bytes(MAX_FILE_BYTES), bytes(MAX_TOTAL_BYTES));
        return Err(format!("too large to show: the limit is {one} a file and {all} in all"));
    }
    *room -= size;
    let mut content = Vec::new();
    file.take(size).read_to_end(&mut content).map_err(|cause| cause.to_string())?;
    if content.contains(&0) {
        Err("not a text file".into())
    } else {
        Ok(String::from_utf8_lossy(&content).into())
    }
}

fn tidy(line: &str) -> String {
    line.trim().chars().take(MAX_LINE_CHARS).map(|c| if c == '\t' { ' ' } else { c }).collect()
}

//! The symbols that a process's stacks need, in a text file beside its trace: so the names outlast a
//! rebuild, and go along to another machine. `docs/format.md` describes it.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use std::path::Path;

use roctape_collector::flight::paths::{self, SNAPSHOTS};
use roctape_collector::format::Row;
use roctape_collector::format::tables::{CpuSample, Frame, LaunchStack};
use roctape_collector::functions::Functions;

use super::Module;
use crate::model::{Process, Trace};

const HEADER: &str = "roctape symbols 1";

pub(super) type Saved = HashMap<Module, Functions>;

/// What cannot be read is passed over: the program's files may still have the names.
pub(super) fn read(process: &Process) -> Saved {
    let beside = paths::symbols(process.file.path());
    let of_snapshot = beside.ancestors().nth(2).filter(|folder| folder.ends_with(SNAPSHOTS));
    let of_run = of_snapshot.and_then(|folder| Some(folder.with_file_name(beside.file_name()?)));
    let file = [beside].into_iter().chain(of_run).find(|file| file.is_file());
    let bytes = file.and_then(|file| std::fs::read(file).ok()).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let Some(text) = text.trim_start_matches('\u{feff}').strip_prefix(HEADER) else { return Saved::new() };
    text.split("\nmodule ").skip(1).filter_map(read_module).collect()
}

fn read_module(text: &str) -> Option<(Module, Functions)> {
    let mut lines = text.lines().map(|line| line.trim_end_matches('\r'));
    let (build_id, path) = lines.next()?.split_once(' ')?;
    let function = |line: &str| {
        let mut words = line.splitn(3, ' ');
        let mut address = || u64::from_str_radix(words.next()?, 16).ok();
        Some((address()?..address()?, words.next()?.into()))
    };
    let mut functions = Functions::default();
    functions.extend(lines.filter_map(function));
    Some((Module { path: path.into(), build_id: (build_id != "-").then(|| build_id.into()) }, functions))
}

impl Trace {
    /// For the end of a recording, while the program's files are those that ran.
    pub fn save_symbols(&self) -> io::Result<()> {
        for process in self.processes().iter().filter(|process| !process.modules.is_empty()) {
            let path = paths::symbols(process.file.path());
            let mut draft = tempfile::Builder::new()
                .permissions(process.file.path().metadata()?.permissions())
                .tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
            draft.write_all(self.symbols_text(process).map_err(io::Error::other)?.as_bytes())?;
            draft.persist(path)?;
        }
        Ok(())
    }

    fn symbols_text(&self, process: &Process) -> crate::model::Result<String> {
        let mut frames = BTreeSet::new();
        for table in [CpuSample::TABLE, LaunchStack::TABLE] {
            let scan = self.scan(table).of_process(process).columns(&["stack"]);
            let parts = scan.fold(hashbrown::HashSet::new, |seen, batch| {
                seen.extend(
                    batch.texts.ids().filter_map(|id| batch.texts.get(Some(id))).flat_map(Frame::all_of),
                );
            })?;
            frames.extend(parts.into_iter().flatten());
        }
        let (mut text, mut symbolizer) = (format!("{HEADER}\n"), self.symbolizer.lock());
        for (&id, module) in process.modules.iter().filter(|(_, module)| !module.path.contains('\n')) {
            let Ok(functions) = symbolizer.file(module) else { continue };
            text += &format!("module {} {}\n", module.build_id.as_deref().unwrap_or("-"), module.path);
            let own = frames.range(
                Frame { module: Some(id), address: 0 }..=Frame { module: Some(id), address: u64::MAX },
            );
            let mut needed: Vec<_> = own.filter_map(|frame| functions.at(frame.address)).collect();
            needed.dedup();
            for (addresses, symbol) in needed {
                text += &format!("{:x} {:x} {}\n", addresses.start, addresses.end, symbol.replace('\n', " "));
            }
        }
        Ok(text)
    }
}

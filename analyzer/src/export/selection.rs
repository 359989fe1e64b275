//! The part of a recording that rocprofv3's flags would have collected, as a trace of its own, so
//! that every format obeys them in the same way.

use std::collections::HashMap;
use std::fs::File;
use std::io;

use roctape_collector::format::tables::{
    self, Allocation, Call, Domain, Kernel, Mark, OpenState, Range, Scratch, Source, Symbol, Transfer,
};
use roctape_collector::format::{Cell, Row, Storage, Table, TextId, Texts, TraceFile, TraceWriter};

use crate::model::{Batch, Error, Process, Result, Trace};

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub domains: Vec<Domain>,
    /// Kernels keep only the last part of their names, without template arguments and parameters.
    pub truncate: bool,
    /// Kernels take the name of the innermost range that launched them.
    pub rename: bool,
}

impl Selection {
    pub fn apply(&self, trace: &Trace, process: &Process) -> Result<Trace> {
        let mut copier = Copier {
            selection: self,
            writer: TraceWriter::new(tempfile::tempfile().map_err(Error::Spill)?),
            renamed: HashMap::new(),
            counted: (process.row_count(tables::Counter::TABLE) > 0).then(HashMap::new),
            last_symbol: process.symbols.keys().copied().max().unwrap_or(0),
        };
        for &table in tables::ALL.iter().filter(|table| table.id != OpenState::TABLE.id) {
            let scan = trace.scan(table).all_columns().of_process(process);
            scan.try_for_each(|batch| copier.copy(table, batch).map_err(Error::Spill))?;
        }
        let file = copier.writer.finish().map_err(Error::Spill)?;
        Trace::of_files(vec![TraceFile::from_file(file, process.file.path())?])
    }
}

struct Copier<'a> {
    selection: &'a Selection,
    writer: TraceWriter<File>,
    /// The symbols that were made for renamed kernels, by the real one and the name.
    renamed: HashMap<(u64, String), u64>,
    /// Where there are counters, which follow their kernels: the renamed symbols by dispatch.
    counted: Option<HashMap<Option<u64>, u64>>,
    last_symbol: u64,
}

impl Copier<'_> {
    fn copy(&mut self, table: &Table, batch: &Batch) -> io::Result<()> {
        let mut imported: Vec<Option<TextId>> = Vec::with_capacity(batch.texts.len());
        for id in batch.texts.ids() {
            let parent = batch.texts.parent(Some(id)).and_then(|parent| *imported.get(parent.index())?);
            imported.push(self.writer.texts.child(parent, batch.texts.get(Some(id)).unwrap_or_default()));
        }
        let mut words = vec![0; table.columns.len()];
        for row in 0..batch.len() {
            words.iter_mut().enumerate().for_each(|(position, word)| *word = batch.words(position)[row]);
            if !self.keeps(table, batch.process, &words) {
                continue;
            }
            let kernel: Option<Kernel> = typed(table, &words);
            for (word, _) in
                words.iter_mut().zip(table.columns).filter(|(_, column)| column.storage == Storage::Text)
            {
                *word =
                    Option::<TextId>::from_word(*word).and_then(|id| *imported.get(id.index())?).to_word();
            }
            if let Some(symbol) = typed::<Symbol>(table, &words).filter(|_| self.selection.truncate) {
                let name = self.writer.texts.text(base_name(&batch.process.kernel_name(symbol.id)));
                words[const { Symbol::TABLE.position("name") }] = name.to_word();
            }
            if let Some(kernel) = kernel.filter(|_| self.selection.rename) {
                let symbol = self.renamed_symbol(batch, &kernel)?;
                words[const { Kernel::TABLE.position("symbol") }] = symbol;
                self.counted.as_mut().map(|symbols| symbols.insert(kernel.id, symbol));
            }
            if let Some(counter) = typed::<tables::Counter>(table, &words)
                && let Some(&symbol) = self.counted.as_ref().and_then(|symbols| symbols.get(&counter.kernel))
            {
                words[const { tables::Counter::TABLE.position("symbol") }] = symbol;
            }
            self.writer.push_words(table, &words)?;
        }
        self.writer.flush()?;
        self.writer.texts = Texts::default();
        Ok(())
    }

    fn keeps(&self, table: &Table, process: &Process, words: &[u64]) -> bool {
        let is = |other: &Table| table.id == other.id;
        let domain = if let Some(source) = typed::<Source>(table, words) {
            return source.domain.is_some_and(|domain| self.selection.domains.contains(&domain));
        } else if let Some(call) = typed::<Call>(table, words) {
            process.operations.get(&call.operation).and_then(|known| known.domain)
        } else if let Some(copy) = typed::<Transfer>(table, words) {
            // To rocprofv3, a copy that a blit kernel carries out is only a kernel.
            copy.kernel.is_none().then_some(Domain::Copies)
        } else if is(Range::TABLE) || is(Mark::TABLE) {
            Some(Domain::Markers)
        } else if is(Kernel::TABLE) {
            Some(Domain::Kernels)
        } else if is(Allocation::TABLE) {
            Some(Domain::Allocations)
        } else if is(Scratch::TABLE) {
            Some(Domain::Scratch)
        } else {
            return true;
        };
        domain.is_some_and(|domain| self.selection.domains.contains(&domain))
    }

    fn renamed_symbol(&mut self, batch: &Batch, kernel: &Kernel) -> io::Result<u64> {
        let Some(name) = batch.texts.get(kernel.range).filter(|name| !name.is_empty()) else {
            return Ok(kernel.symbol);
        };
        let key = (kernel.symbol, name.to_owned());
        if let Some(&known) = self.renamed.get(&key) {
            return Ok(known);
        }
        self.last_symbol = self.last_symbol.wrapping_add(1);
        let code = batch.process.symbols.get(&kernel.symbol).map(|known| known.row).unwrap_or_default();
        let symbol = Symbol { id: self.last_symbol, name: self.writer.texts.text(name), ..code };
        self.writer.push(&symbol)?;
        self.renamed.insert(key, symbol.id);
        Ok(symbol.id)
    }
}

fn typed<R: Row>(table: &Table, words: &[u64]) -> Option<R> {
    (table.id == R::TABLE.id).then(|| R::from_words(|position| words[position]))
}

/// The last word before the trailing brackets: `scale` of `void ns::scale<float>(float*)`.
fn base_name(name: &str) -> &str {
    let mut rest = name.trim_end_matches(' ');
    while let Some([open, close]) =
        [*b"()", *b"<>", *b"[]"].into_iter().find(|pair| rest.as_bytes().last() == Some(&pair[1]))
    {
        let mut depth = 0;
        let start = rest.bytes().rposition(|byte| {
            depth += i64::from(byte == close) - i64::from(byte == open);
            depth == 0
        });
        rest = rest[..start.unwrap_or(0)].trim_end_matches(' ');
    }
    rest.rsplit([' ', ':']).next().filter(|base| !base.is_empty()).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_name_has_no_type_scope_or_brackets() {
        assert_eq!(
            base_name("void at::native::fill<4, Op<float> >(int, Op<float> (*)(int)) [clone .kd]"),
            "fill"
        );
        assert_eq!(base_name("(anonymous namespace)::reduce(float*)"), "reduce");
        assert_eq!(base_name("Cijk_Ailk"), "Cijk_Ailk");
        assert_eq!(base_name("odd)"), "odd)");
    }
}

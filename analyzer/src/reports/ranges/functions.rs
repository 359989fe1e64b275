//! Tells host functions from the program's own ranges within a path, where both are only names.
//! A function `step` may well push a range `step`.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use roctape_collector::format::tables::Range;
use roctape_collector::format::{Row, TextList};

use crate::model::{Result, Trace};

/// The hashes of the paths that only functions have.
#[derive(Default)]
pub struct FunctionPaths(HashSet<u64>);

impl FunctionPaths {
    pub fn of(trace: &Trace) -> Result<Self> {
        if !trace.processes().iter().any(|process| process.traces_functions()) {
            return Ok(Self::default());
        }
        let scan = trace.scan(Range::TABLE).columns(&["name", "kind"]).unfiltered();
        let parts = scan.fold(HashSet::new, |seen, batch| {
            let (hashes, mut kinds) = (hashes(&batch.texts), vec![[false; 2]; batch.texts.len()]);
            for range in batch.rows::<Range>() {
                if let Some(path) = range.name {
                    kinds[path.index()][usize::from(range.is_function())] = true;
                }
            }
            for (hash, [is_own, is_function]) in hashes.into_iter().zip(kinds) {
                seen.extend(
                    is_own.then_some((hash, false)).into_iter().chain(is_function.then_some((hash, true))),
                );
            }
        })?;
        let seen: HashSet<_> = parts.into_iter().flatten().collect();
        let only_functions = seen.iter().filter(|&&(hash, _)| !seen.contains(&(hash, false)));
        Ok(Self(only_functions.map(|&(hash, _)| hash).collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// By text: whether its last name is a function's.
    pub fn among(&self, texts: &TextList) -> Vec<bool> {
        if self.is_empty() {
            return vec![false; texts.len()];
        }
        hashes(texts).iter().map(|hash| self.0.contains(hash)).collect()
    }
}

fn hashes(texts: &TextList) -> Vec<u64> {
    let mut hashes: Vec<u64> = Vec::with_capacity(texts.len());
    for id in texts.ids().map(Some) {
        let mut hasher = DefaultHasher::new();
        (texts.parent(id).map(|parent| hashes[parent.index()]), texts.get(id)).hash(&mut hasher);
        hashes.push(hasher.finish());
    }
    hashes
}

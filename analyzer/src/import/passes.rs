//! rocprofv3 runs a program once for each set of counters, and writes each pass into a folder of its own.

use std::collections::BTreeSet;
use std::path::Path;

fn pass_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|ancestor| {
        let name = ancestor.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let number = name.strip_prefix("pmc_").or_else(|| name.strip_prefix("pass_"));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
    })
}

/// The warning for runs in these folders, if some are passes over one program.
pub(super) fn warning<'a>(folders: impl Iterator<Item = &'a Path>) -> Option<String> {
    let passes: BTreeSet<_> = folders.filter_map(pass_of).collect();
    (passes.len() > 1).then(|| {
        format!(
            "the trace holds {} counter passes, which are repeats of one program: each kernel counts once \
             for each pass",
            passes.len()
        )
    })
}

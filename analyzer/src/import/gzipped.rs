//! Our own files, gzipped for a download or a bug report.

use roctape_collector::format::{FILE_MAGIC, TraceFile};

use super::{Claim, Format};

pub(super) const FORMAT: Format = Format {
    recognise: |input, head| {
        // One that is not gzipped and not named as ours is a copy or a draft.
        let claim = || Claim { tool: "roctape", run: input.name(), aside: None };
        (input.is_gzipped() && head.starts_with(&FILE_MAGIC)).then(claim)
    },
    convert: |inputs, run| {
        inputs.iter().try_for_each(|input| {
            let file = std::fs::File::open(input.plain_path()?).map_err(|cause| input.refuse(cause))?;
            run.add_whole(TraceFile::from_file(file, input.path())?);
            Ok(())
        })
    },
};

//! IRPF version 2: the profile bundles of HRX, laid out as in IREE's `hal/profile_schema.h`.
//!
//! A bundle is read twice, so that only its definitions are held: [`survey`] learns the devices,
//! names and clocks, and [`dispatches`] writes the kernels.

mod devices;
mod dispatches;
mod records;
mod sessions;
mod survey;

use super::{Claim, Format};

pub(super) const FORMAT: Format = Format {
    recognise: |input, head| {
        // Text can begin with the same four letters, but has no zero for the version's high byte.
        let is_bundle = head.starts_with(records::MAGIC) && head.get(5).is_none_or(|&high| high == 0);
        is_bundle.then(|| Claim { tool: "hrx", run: input.name(), aside: None })
    },
    convert: |inputs, run| {
        run.format = "HRX IRPF";
        // A second input is the gzipped copy of the first.
        let survey = survey::Survey::of(&inputs[0], run)?;
        dispatches::write(&inputs[0], survey, run)
    },
};

//! What the Loom compiler says of its kernels. Every figure's name says that it was not measured.

use std::path::Path;
use std::rc::Rc;

use crate::import::loom::{self, Compilation, Entry};
use crate::model::{Result, Trace};
use crate::table::{Field, Report, Shown, Unit};

const NOT_MEASURED: &str = "these are the compiler's static facts and estimates, not measurements: they do not say how fast a kernel is";

struct Compiled {
    compilation: Rc<Compilation>,
    entry: Entry,
}

/// A row for each kernel of the reports at `paths`, which are files or folders.
pub fn compile(paths: &[impl AsRef<Path>]) -> Result<Report<'static>> {
    let (compilations, skipped) = loom::read_all(paths)?;
    let fields = fields(compilations.len() > 1);
    let mut warnings = vec![NOT_MEASURED.to_owned()];
    warnings.extend(skipped.iter().map(|error| format!("left out a file: {error}")));
    let mut rows = Vec::new();
    for mut compilation in compilations {
        let (path, status) = (compilation.path.display(), &compilation.status);
        if !compilation.succeeded {
            warnings
                .push(format!("{path}: the compilation failed with {status}, so its facts may be partial"));
        } else if compilation.entries.is_empty() {
            warnings.push(format!("{path} lists no kernels"));
        }
        let entries = std::mem::take(&mut compilation.entries);
        let compilation = Rc::new(compilation);
        rows.extend(entries.into_iter().map(|entry| Compiled { compilation: compilation.clone(), entry }));
    }
    let mut report = Report::new(Trace::none(), fields, rows);
    report.if_empty = "No kernels in these compile reports.".into();
    report.own_warnings = warnings;
    Ok(report)
}

fn fields(has_several_files: bool) -> Vec<Field<Compiled>> {
    use Unit::{Bytes, Count, Name, Percent, Text};
    type F = Field<Compiled>;
    let file_name = F::new("file_name", "File", Text, |it| {
        it.compilation.path.file_name().map(|name| name.to_string_lossy()).into()
    });
    let mut fields = vec![F::new("name", "Compiled kernel", Name, |it| it.entry.name.as_str().into())];
    fields.extend(has_several_files.then(|| file_name.shown(Shown::ToPeople)));
    fields.extend([
        F::new("target", "Target", Text, |it| it.compilation.target.as_deref().into()).shown(Shown::IfRoom),
        F::new("static_instructions", "Static instrs", Count, |it| it.entry.instructions.into()),
        F::new("static_vgprs", "VGPRs", Count, |it| it.entry.vgprs.into()),
        F::new("static_sgprs", "SGPRs", Count, |it| it.entry.sgprs.into()),
        F::new("static_lds_bytes", "LDS", Bytes, |it| it.entry.lds_bytes.into()),
        F::new("static_scratch_bytes", "Scratch", Bytes, |it| it.entry.scratch_bytes.into())
            .shown(Shown::IfRoom),
        F::new("planned_spills", "Spills", Count, |it| it.entry.spills.into()),
        F::new("modeled_occupancy_percent", "Modeled occupancy", Percent, |it| {
            it.entry.occupancy_percent.into()
        }),
        F::new("modeled_occupancy_limit", "Limited by", Text, |it| {
            it.entry.occupancy_limit.as_deref().into()
        })
        .shown(Shown::IfRoom),
        F::new("static_code_bytes", "Code", Bytes, |it| it.entry.code_bytes.into()).shown(Shown::IfRoom),
        F::data("static_vector_instructions", Count, |it| it.entry.vector_instructions.into()),
        F::data("static_scalar_instructions", Count, |it| it.entry.scalar_instructions.into()),
        F::data("static_matrix_instructions", Count, |it| it.entry.matrix_instructions.into()),
        F::data("static_global_memory_instructions", Count, |it| it.entry.global_memory_instructions.into()),
        F::data("static_lds_instructions", Count, |it| it.entry.lds_instructions.into()),
        F::data("static_wave_size", Count, |it| it.entry.wave_size.into()),
        F::data("static_workgroup_size", Count, |it| it.entry.workgroup_size.into()),
        F::data("static_workgroups", Count, |it| it.entry.workgroups.into()),
        F::data("planned_waits", Count, |it| it.entry.waits.into()),
        F::data("planned_full_drains", Count, |it| it.entry.full_drains.into()),
        F::data("status", Text, |it| it.compilation.status.as_str().into()),
        F::data("config", Text, |it| it.compilation.config.clone().into()),
        F::data("candidate", Text, |it| it.compilation.candidate.as_deref().into()),
        F::data("benchmark", Text, |it| it.compilation.benchmark.as_deref().into()),
        F::data("case", Text, |it| it.compilation.case.as_deref().into()),
        F::data("file", Text, |it| it.compilation.path.to_string_lossy().into()),
    ]);
    fields
}

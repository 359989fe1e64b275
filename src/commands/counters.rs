//! `roctape counters`: the hardware counters that the GPUs offer.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use regex::{Regex, RegexBuilder};
use roctape_analyzer::model::Trace;
use roctape_analyzer::table::{Field, Report, Unit, Value};

use super::rows::RowArgs;
use crate::launcher::find_program;
use crate::launcher::rocm::Rocm;
use crate::probe::{self, Counter};

/// List the hardware counters that `record --pmc` can collect here
#[derive(clap::Args)]
pub struct Args {
    /// Only counters with this regex in their name, block or description, in either case
    #[arg(value_parser = |text: &str| RegexBuilder::new(text).case_insensitive(true).build())]
    pattern: Option<Regex>,
    /// The librocprofiler-sdk.so to ask [default: that of the program's own ROCm]
    #[arg(long, value_name = "FILE", env = "ROCTAPE_SDK", hide_env_values = true)]
    sdk: Option<PathBuf>,
    #[command(flatten)]
    rows: RowArgs,
    /// Ask the ROCm that this program would load. It is not run
    #[arg(value_name = "PROGRAM", last = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let program = args.command.first().map(Path::new);
    print(program, args.sdk.as_deref(), args.pattern.as_ref(), &args.rows)?;
    Ok(ExitCode::SUCCESS)
}

/// An architecture and one of its counters, with the numbers of the GPUs that offer it.
type Listed = ((String, Counter), Vec<String>);

pub fn print(
    program: Option<&Path>,
    sdk: Option<&Path>,
    pattern: Option<&Regex>,
    rows: &RowArgs,
) -> anyhow::Result<()> {
    let find = |name: &Path| find_program(name).with_context(|| format!("cannot find {}", name.display()));
    let rocm =
        program.map(find).transpose()?.map_or_else(|| Rocm::of_any_program(sdk), |path| Rocm::of(&path, sdk));
    let gpus = probe::gpus(&rocm).map_err(|reason| anyhow!("cannot list counters: {reason}"))?;
    ensure!(
        !gpus.is_empty(),
        "cannot list counters: the SDK finds no GPU. `roctape doctor` checks the driver"
    );

    let (mut listed, mut warnings, mut offered) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), 0);
    let is_wanted = |counter: &Counter| {
        let texts = [&counter.name, &counter.block, &counter.description];
        pattern.is_none_or(|pattern| texts.iter().any(|text| pattern.is_match(text)))
    };
    for gpu in gpus {
        let counters = gpu.counters.unwrap_or_else(|reason| {
            warnings.push(format!("GPU {} ({}) offers no counters: {reason}", gpu.index, gpu.name));
            Vec::new()
        });
        offered += counters.len();
        for counter in counters.into_iter().filter(is_wanted) {
            listed.entry((gpu.architecture.clone(), counter)).or_default().push(gpu.index.to_string());
        }
    }
    let is_empty = listed.is_empty();
    let mut report = Report::new(Trace::none(), fields(), listed.into_iter().collect());
    if is_empty && offered > 0 {
        warnings.push("no counter's name, block or description matches the pattern".into());
    }
    (report.as_cards, report.wraps_cards, report.own_warnings) = (true, true, warnings);
    rows.print(report)
}

fn fields() -> Vec<Field<Listed>> {
    fn if_any(text: &str) -> Value {
        Some(text).filter(|text| !text.is_empty()).into()
    }
    vec![
        Field::new("name", "Counter", Unit::Text, |((_, counter), _)| if_any(&counter.name)),
        Field::new("architecture", "Architecture", Unit::Text, |((architecture, _), _)| if_any(architecture)),
        Field::data("gpus", Unit::Text, |(_, gpus)| gpus.join(",").into()),
        Field::new("block", "Block", Unit::Text, |((_, counter), _)| if_any(&counter.block)),
        Field::new("description", "Description", Unit::Text, |((_, counter), _)| {
            if_any(&counter.description)
        }),
        Field::new("expression", "Expression", Unit::Text, |((_, counter), _)| if_any(&counter.expression)),
    ]
}

//! `roctape presets`: the presets as a table, or one as a configuration file.

use std::io::Write;
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use roctape_analyzer::model::Trace;
use roctape_analyzer::table::{Field, Report, Unit};
use roctape_collector::options::{PRESETS, Preset, Spec};

use super::rows::RowArgs;

/// List and explain the presets of `record --preset`, or print one as TOML for `--config`
#[derive(clap::Args)]
pub struct Args {
    /// The preset to print
    #[arg(ignore_case = true, conflicts_with = "RowArgs")]
    #[arg(value_parser = PossibleValuesParser::new(PRESETS.iter().map(|preset| preset.name)))]
    name: Option<String>,
    #[command(flatten)]
    rows: RowArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.name {
        Some(name) => {
            let preset = Preset::named(&name).map_err(anyhow::Error::msg)?;
            std::io::stdout().write_all(as_toml(preset).as_bytes())?
        }
        None => args.rows.print(listing())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn listing() -> Report<'static> {
    let fields: Vec<Field<&Preset>> = vec![
        Field::new("name", "Preset", Unit::Text, |preset| preset.name.into()),
        Field::new("about", "Records", Unit::Text, |preset| preset.about.into()),
        Field::new("flags", "Same as", Unit::Text, |preset| {
            let flags: Vec<_> =
                preset.settings.iter().map(|(name, value, _)| format!("--{name} {value}")).collect();
            if flags.is_empty() { "no flags".into() } else { flags.join(" ").into() }
        }),
    ];
    let mut report = Report::new(Trace::none(), fields, PRESETS.iter().collect());
    (report.as_cards, report.wraps_cards) = (true, true);
    report.notes.push(
        "Other options outrank a preset. `roctape presets NAME` prints one as TOML, with its reasons.".into(),
    );
    report
}

fn as_toml(preset: &Preset) -> String {
    let mut text =
        format!("# {}: {}\n# Use it with: roctape record --config FILE\n", preset.name, preset.about);
    for &(name, value, why) in preset.settings {
        let value = match Spec::named(name) {
            Some(spec) if spec.is_list => format!("{:?}", Vec::from_iter(value.split(spec.separator))),
            _ if value.parse::<u64>().is_ok() => value.into(),
            _ => format!("{value:?}"),
        };
        text += &format!("\n# {why}\n{name} = {value}\n");
    }
    text
}

//! The values of rocprofv3's flags that have a grammar of their own.

use anyhow::{Context, bail};
use regex::Regex;
use roctape_analyzer::export::csv::Summary;
use roctape_analyzer::export::{FORMATS, Format};
use roctape_collector::pc_sampling::Method;
use roctape_collector::schedule::MIN_DURATION_NS;

use super::Flags;

const SECOND: u64 = 1_000_000_000;

/// Whether CSV is wanted, and the formats of one file, each with rocprofv3's name for that file.
pub fn formats(flags: &Flags) -> anyhow::Result<(bool, Vec<(&'static Format, &'static str)>)> {
    let given =
        if flags.has("output-format") { flags.words("output-format").join(",") } else { "rocpd".into() };
    let (mut csv, mut others) = (false, Vec::new());
    for word in given.to_lowercase().split(',') {
        let (name, file) = match word {
            "csv" => {
                csv = true;
                continue;
            }
            "rocpd" => ("rocpd", "results.db"),
            "pftrace" => ("perfetto", "results.pftrace"),
            "json" | "otf2" => bail!(
                "rocprofv3's output format {word} is not supported: choose csv, rocpd or pftrace. \
                 `roctape report --format json` and `roctape export --to chrome` write JSON"
            ),
            _ => bail!(
                "--output-format: {word:?} is not one of csv, rocpd, pftrace. If it is the program, put -- before it"
            ),
        };
        if others.iter().all(|&(_, other)| other != file) {
            let format = FORMATS.iter().find(|format| format.name == name);
            others.push((format.with_context(|| format!("roctape cannot write {word}"))?, file));
        }
    }
    Ok((csv, others))
}

pub fn summary(flags: &Flags) -> anyhow::Result<Option<Summary>> {
    let whole = |group: &String| {
        let pattern = Regex::new(group).and_then(|_| Regex::new(&format!("^(?:{group})$")));
        pattern.with_context(|| format!("--summary-groups: {group:?} is not a regular expression"))
    };
    let units = [("nsec", 1), ("usec", 1_000), ("msec", 1_000_000), ("sec", SECOND)];
    let summary = Summary {
        per_domain: flags.is_on("summary-per-domain")?,
        groups: flags.words("summary-groups").iter().map(whole).collect::<Result<_, _>>()?,
        overall: flags.is_on("summary")?,
        unit: flags.choice("summary-units", &units)?,
    };
    Ok((summary.per_domain || summary.overall || !summary.groups.is_empty()).then_some(summary))
}

/// For each period, the values of `--delay`, `--duration` and `--repeat`.
pub fn periods(flags: &Flags) -> anyhow::Result<Vec<[String; 3]>> {
    let units = [
        ("sec", SECOND),
        ("hour", 3600 * SECOND),
        ("min", 60 * SECOND),
        ("msec", 1_000_000),
        ("usec", 1_000),
        ("nsec", 1),
    ];
    let (_, unit_ns) = flags.choice("collection-period-unit", &units)?;
    let time = |text: &str| {
        let number = text.parse::<f64>().ok().filter(|number| (0.0..f64::INFINITY).contains(number))?;
        Some((number * unit_ns as f64) as u64)
    };
    let period = |text: &str| match text.split(':').collect::<Vec<_>>()[..] {
        [delay, length, repeat] => {
            let times = [time(delay)?, time(length)?.max(MIN_DURATION_NS)].map(|ns| format!("{ns}ns"));
            let [delay, length] = times;
            Some([delay, length, repeat.parse::<u64>().ok()?.to_string()])
        }
        _ => None,
    };
    let parse = |text: &String| {
        period(text).with_context(|| {
            format!("--collection-period: {text:?} is not DELAY:LENGTH:REPEAT, such as 10:0.5:1")
        })
    };
    flags.words("collection-period").iter().map(parse).collect()
}

/// Each method has one unit, so either flag tells it. The interval is an option of our own.
pub fn sampling_method(flags: &Flags) -> anyhow::Result<Option<Method>> {
    flags.is_on("pc-sampling-beta-enabled")?;
    let chosen = |name, [host_trap, stochastic]: [&'static str; 2]| {
        let choices = [(host_trap, Method::HostTrap), (stochastic, Method::Stochastic)];
        flags.has(name).then(|| flags.choice(name, &choices)).transpose()
    };
    match (
        chosen("pc-sampling-method", ["host_trap", "stochastic"])?,
        chosen("pc-sampling-unit", ["time", "cycles"])?,
    ) {
        (Some((name, method)), Some((unit, other))) if method != other => {
            bail!(
                "--pc-sampling-unit {unit} does not go with {name}: host_trap counts time, and stochastic cycles"
            )
        }
        (method, unit) => Ok(method.or(unit).map(|(_, method)| method)),
    }
}

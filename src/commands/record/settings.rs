//! The recording options from flags, variables and a TOML file, in that order of rank.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use clap::{Arg, ArgAction, ArgMatches, value_parser};
use roctape_collector::format::tables::Domain;
use roctape_collector::options::{Options, SPECS, Spec};
use roctape_collector::pc_sampling::BETA_SWITCH;

const CONFIG: &str = "config";

/// Values by option name, as text: the form in which the library gets them.
type Values = BTreeMap<&'static str, OsString>;

pub struct Settings {
    flags: Values,
    config: Option<PathBuf>,
}

impl Settings {
    /// Takes a flag's value away, as if it had not been given.
    pub fn take(&mut self, name: &str) -> Option<OsString> {
        self.flags.remove(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.flags.contains_key(name)
    }

    /// As if the flag had been given once more.
    pub fn add(&mut self, name: &'static str, value: &str) {
        let list = Spec::named(name).filter(|spec| spec.is_list);
        let joined = match list.zip(self.take(name)) {
            Some((spec, earlier)) => [earlier, value.into()].join(spec.separator.as_ref()),
            None => value.into(),
        };
        self.flags.insert(name, joined);
    }

    /// The options, and the variables that give the program's processes the same ones.
    pub fn resolve(mut self) -> anyhow::Result<(Options, Vec<(String, OsString)>)> {
        let mut in_file = self.config.as_deref().map(read_config).transpose()?.unwrap_or_default();
        let mut options = Options::default();
        let mut variables = Vec::new();
        for spec in SPECS {
            let from_flag = self.flags.remove(spec.name).map(|value| (format!("--{}", spec.name), value));
            let from_variable = || {
                Some((spec.variable(), std::env::var_os(spec.variable()).filter(|value| !value.is_empty())?))
            };
            let from_file = || {
                Some((
                    format!("{} in {}", spec.name, self.config.as_ref()?.display()),
                    in_file.remove(spec.name)?,
                ))
            };
            if let Some((origin, value)) = from_flag.or_else(from_variable).or_else(from_file) {
                spec.apply(&mut options, &value).map_err(|cause| anyhow!("{origin}: {cause}"))?;
                variables.push((spec.variable(), value));
            }
        }
        roctape_collector::counters::check(&options).map_err(|cause| anyhow!("--pmc: {cause}"))?;
        options
            .check_windows()
            .and(options.check_launch_stacks())
            .and(options.check_wrap())
            .map_err(|cause| anyhow!(cause))?;
        options.check_triggers().map_err(|cause| anyhow!("--snapshot-when: {cause}"))?;
        options.sampling.check(options.traces(Domain::Kernels)).map_err(|cause| anyhow!(cause))?;
        variables.extend(options.sampling.method.map(|_| (BETA_SWITCH.into(), "1".into())));
        Ok((options, variables))
    }
}

fn read_config(path: &Path) -> anyhow::Result<Values> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let table: toml::Table = text
        .trim_start_matches('\u{feff}')
        .parse()
        .with_context(|| format!("{} is not valid TOML", path.display()))?;
    let entry = |(key, value): (String, toml::Value)| {
        let Some(spec) = Spec::named(&key.replace('_', "-")) else {
            let known: Vec<_> = SPECS.iter().map(|spec| spec.name).collect();
            bail!("{}: {key:?} is not an option; there are {}", path.display(), known.join(", "));
        };
        let text = as_text(spec, &value);
        let text = text
            .with_context(|| format!("{key} in {}: it cannot be a {}", path.display(), value.type_str()))?;
        Ok((spec.name, text.into()))
    };
    table.into_iter().map(entry).collect()
}

fn as_text(spec: &Spec, value: &toml::Value) -> Option<String> {
    match value {
        toml::Value::String(text) => Some(text.clone()),
        toml::Value::Integer(number) => Some(number.to_string()),
        toml::Value::Boolean(switch) if spec.value_name.is_none() || spec.implied.is_some() => {
            Some(switch.to_string())
        }
        toml::Value::Array(items) if spec.is_list => Some(
            items.iter().map(|item| as_text(spec, item)).collect::<Option<Vec<_>>>()?.join(spec.separator),
        ),
        _ => None,
    }
}

impl clap::Args for Settings {
    fn augment_args(command: clap::Command) -> clap::Command {
        let flag = |spec: &Spec| {
            let help = format!("{} [env: {}]", spec.help, spec.variable());
            let flag =
                Arg::new(spec.name).long(spec.name).short(spec.short).help(help).action(ArgAction::Append);
            let flag = flag.value_parser(value_parser!(OsString)).help_heading(spec.heading);
            match (spec.value_name, spec.implied) {
                // Or it would take the program for its value. See `Args::join_method`.
                (Some(name), Some(implied)) => {
                    flag.value_name(name).num_args(0..=1).require_equals(true).default_missing_value(implied)
                }
                (Some(name), None) => flag.value_name(name),
                (None, _) => flag.num_args(0).default_missing_value("true"),
            }
        };
        let config = Arg::new(CONFIG).long(CONFIG).value_name("FILE").value_parser(value_parser!(PathBuf));
        command
            .args(SPECS.iter().map(flag))
            .arg(config.env("ROCTAPE_CONFIG").hide_env_values(true).help("Read options from a TOML file"))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Settings {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |spec: &Spec| {
            let values: Vec<_> = matches.get_many::<OsString>(spec.name)?.cloned().collect();
            let value =
                if spec.is_list { values.join(spec.separator.as_ref()) } else { values.last()?.clone() };
            Some((spec.name, value))
        };
        Ok(Self { flags: SPECS.iter().filter_map(given).collect(), config: matches.get_one(CONFIG).cloned() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|settings| *self = settings)
    }
}

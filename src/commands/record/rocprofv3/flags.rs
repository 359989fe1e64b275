//! rocprofv3's flags, parsed as its own script parses them. None shows in `--help`.

use std::ffi::OsString;

use anyhow::{Context, bail};
use clap::{Arg, ArgAction, ArgMatches, value_parser};
use roctape_collector::format::tables::Domain::{self, *};
use roctape_collector::format::tables::FilterKind;

use super::refused;

/// Each domain's own switch, and then those that stand for it unless an earlier one was given.
const TRACING: &[(Domain, &[&str])] = &[
    (Hip, &["hip-runtime-trace", "runtime-trace", "hip-trace", "sys-trace"]),
    (HipCompiler, &["hip-compiler-trace", "hip-trace", "sys-trace"]),
    (HsaCore, &["hsa-core-trace", "hsa-trace", "sys-trace"]),
    (HsaAmd, &["hsa-amd-trace", "hsa-trace", "sys-trace"]),
    (HsaImage, &["hsa-image-trace", "hsa-trace", "sys-trace"]),
    (HsaFinalizer, &["hsa-finalizer-trace", "hsa-trace", "sys-trace"]),
    (Markers, &["marker-trace", "runtime-trace", "sys-trace", "kokkos-trace", "ompt-trace"]),
    (Kernels, &["kernel-trace", "runtime-trace", "sys-trace"]),
    (Copies, &["memory-copy-trace", "runtime-trace", "sys-trace"]),
    (Allocations, &["memory-allocation-trace", "runtime-trace", "sys-trace"]),
    (Scratch, &["scratch-memory-trace", "runtime-trace", "sys-trace"]),
    (Rccl, &["rccl-trace", "runtime-trace", "sys-trace"]),
    (RocDecode, &["rocdecode-trace", "runtime-trace", "sys-trace"]),
    (RocJpeg, &["rocjpeg-trace", "runtime-trace", "sys-trace"]),
    (Kokkos, &["kokkos-trace"]),
    (OpenMp, &["ompt-trace"]),
];
/// Turning one of these off takes nothing away that a switch after it has asked for.
const ONLY_ADD: [&str; 2] = ["runtime-trace", "sys-trace"];

// Long names, each with its short one after a slash.
const SWITCHES: &str = "runtime-trace/r sys-trace/s hip-trace hsa-trace stats summary/S summary-per-domain/D \
    mangled-kernels/M truncate-kernels/T kernel-rename selected-regions disable-signal-handlers list-avail/L \
    pc-sampling-beta-enabled";
const WITH_A_VALUE: &str = "output-file output-directory/d log-level summary-output-file summary-units/u \
    agent-index/A collection-period-unit attach-duration-msec pc-sampling-method pc-sampling-unit";
const WITH_VALUES: &str = "output-format/f summary-groups collection-period/P";

pub fn names(flag: &'static str) -> (&'static str, Option<char>) {
    flag.split_once('/').map_or((flag, None), |(name, short)| (name, short.chars().next()))
}

fn arguments() -> impl Iterator<Item = Arg> {
    let argument = |(name, short): (&'static str, Option<char>)| {
        let argument =
            Arg::new(name).long(name).short(short).hide(true).value_parser(value_parser!(OsString));
        argument.action(ArgAction::Set).overrides_with(name)
    };
    let listed = move |flags: &'static str| flags.split_whitespace().map(names).map(argument);
    let tracing = TRACING.iter().map(move |(_, switches)| argument((switches[0], None)));
    (listed(SWITCHES).chain(tracing).map(|switch| switch.num_args(0..=1)))
        .chain(listed(WITH_A_VALUE))
        .chain(listed(WITH_VALUES).map(|list| list.num_args(1..)))
        .chain(listed("preload").map(|list| list.num_args(0..)))
        .chain(refused::all().map(move |flag| argument((flag.name, flag.short)).num_args(0..)))
}

/// `-rS` as `-r` and `-S`. clap would take the rest for the switch's value, as in `-rfalse`.
pub fn unbundled(word: &str) -> Option<[String; 2]> {
    let (first, rest) = word.strip_prefix('-')?.split_at_checked(1)?;
    let is_switch = SWITCHES.split_whitespace().any(|flag| names(flag).1 == first.chars().next());
    let is_value =
        rest.is_empty() || rest.starts_with('=') || rest != "f" && rest != "T" && truth(rest).is_some();
    (is_switch && !is_value).then(|| [first, rest].map(|flag| format!("-{flag}")))
}

fn truth(word: &str) -> Option<bool> {
    match word.to_lowercase().as_str() {
        "y" | "yes" | "t" | "true" | "on" | "1" => Some(true),
        "n" | "no" | "f" | "false" | "off" | "0" => Some(false),
        _ => None,
    }
}

pub struct Flags(ArgMatches);

impl Flags {
    pub(super) fn any(&self) -> bool {
        arguments().any(|argument| self.has(argument.get_id().as_str()))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_id(name)
    }

    pub(super) fn values(&self, name: &str) -> impl Iterator<Item = &OsString> + use<'_> {
        self.0.get_many(name).into_iter().flatten()
    }

    pub(super) fn words(&self, name: &str) -> Vec<String> {
        self.values(name).map(|value| value.to_string_lossy().into()).collect()
    }

    fn switch(&self, name: &str) -> anyhow::Result<Option<bool>> {
        let Some(word) = self.words(name).pop() else { return Ok(self.has(name).then_some(true)) };
        truth(&word).map(Some).with_context(|| {
            format!("--{name}: {word:?} is neither true nor false. If it is the program, put -- before it")
        })
    }

    pub(super) fn is_on(&self, name: &str) -> anyhow::Result<bool> {
        Ok(self.switch(name)? == Some(true))
    }

    /// The choice that the flag names, or else the first.
    pub(super) fn choice<T: Copy>(
        &self,
        name: &str,
        choices: &[(&'static str, T)],
    ) -> anyhow::Result<(&'static str, T)> {
        let Some(word) = self.words(name).pop() else { return Ok(choices[0]) };
        choices.iter().copied().find(|(choice, _)| choice.eq_ignore_ascii_case(&word)).with_context(|| {
            let known: Vec<_> = choices.iter().map(|(choice, _)| *choice).collect();
            format!("--{name}: {word:?} is not one of {}", known.join(", "))
        })
    }

    /// Without any tracing switch or sampling method, those of `--runtime-trace`. Counters always bring their kernels, and no more.
    pub(super) fn domains(&self, has_counters: bool) -> anyhow::Result<Vec<Domain>> {
        let is_chosen = TRACING.iter().flat_map(|(_, switches)| *switches).any(|name| self.has(name))
            || self.has("pc-sampling-method");
        let mut domains = Vec::new();
        for &(domain, switches) in TRACING {
            let by_default = (!is_chosen).then(|| !has_counters && switches.contains(&"runtime-trace"));
            let mut is_on = (has_counters && domain == Kernels).then_some(true).or(by_default);
            for name in switches {
                is_on = is_on.or(self.switch(name)?.filter(|&on| on || !ONLY_ADD.contains(name)));
            }
            domains.extend((is_on == Some(true)).then_some(domain));
        }
        Ok(domains)
    }

    /// Names every flag that we lack at once, so that a job is not queued again for each.
    pub(super) fn refuse_what_we_lack(&self) -> anyhow::Result<()> {
        let is_off =
            |flag: &refused::Refused| flag.is_switch && matches!(self.switch(flag.name), Ok(Some(false)));
        let sentence = |flag: refused::Refused| {
            let short = flag.short.map(|short| format!(" (-{short})")).unwrap_or_default();
            format!("rocprofv3's --{}{short} is not supported: {}", flag.name, flag.advice)
        };
        let given = refused::all().filter(|flag| self.has(flag.name) && !is_off(flag));
        match given.map(sentence).collect::<Vec<_>>() {
            none if none.is_empty() => Ok(()),
            sentences => bail!(sentences.join("\nroctape: ")),
        }
    }
}

impl clap::Args for Flags {
    fn augment_args(command: clap::Command) -> clap::Command {
        // A job script leaves `[1, 2, [5-8]]` unquoted.
        command.args(arguments()).mut_arg(FilterKind::KernelIterations.name(), |list| list.num_args(1..))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0 = matches.clone();
        Ok(())
    }
}

//! Reads the values of options.

use std::ffi::OsStr;

use crate::format::tables::Domain;

pub(super) fn frequency(value: &OsStr) -> Result<u32, String> {
    const MAX_HZ: u32 = 10_000;
    let text = value.to_string_lossy().trim().to_ascii_lowercase();
    let hz = text.trim_end_matches("hz").trim_end().parse().ok().filter(|hz| (1..=MAX_HZ).contains(hz));
    hz.ok_or_else(|| format!("{value:?} is not a number of samples a second from 1 to {MAX_HZ}"))
}

pub(super) fn interval(value: &OsStr) -> Result<u64, String> {
    const MIN_NS: u64 = 1_000_000;
    let ns = crate::units::parse_duration(&value.to_string_lossy())?;
    if ns < MIN_NS { Err(format!("{value:?} is shorter than 1ms")) } else { Ok(ns) }
}

pub(super) fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ']).filter(|word| !word.is_empty())
}

pub(crate) fn switch(value: &OsStr) -> Result<bool, String> {
    match value.to_string_lossy().trim().to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err(format!("{value:?} is neither true nor false")),
    }
}

pub(crate) fn domains(value: &OsStr) -> Result<Vec<Domain>, String> {
    let mut domains = Vec::new();
    for word in words(&value.to_string_lossy()) {
        let name = word.to_ascii_lowercase().replace('_', "-");
        let is_family = matches!(&*name, "hsa" | "telemetry");
        let is_meant =
            |domain: &&Domain| domain.name() == name || (is_family && domain.name().starts_with(&name));
        let before = domains.len();
        domains.extend(Domain::ALL.iter().filter(is_meant));
        if domains.len() == before {
            let known: Vec<_> = Domain::ALL.iter().map(|domain| domain.name()).collect();
            return Err(format!(
                "{word:?} is not a domain; there are {}, hsa and telemetry",
                known.join(", ")
            ));
        }
    }
    Ok(domains)
}

//! Loom's version-zero compile reports. They hold no events, so they never become a trace:
//! `report compile` reads them through [`read_all`], and every other command says so.

mod document;
mod outline;

use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

pub(crate) use self::document::{Compilation, Entry};
use super::{Claim, Format, Input, refuse};
use crate::model::files::Walk;
use crate::model::{Error, Result};

const WHAT: &str = "this is a Loom compile report, which holds static facts and no events: \
                    read it with `roctape report compile`";

pub(super) const FORMAT: Format = Format {
    recognise: |input, head| {
        is_report(head).then(|| Claim { tool: "loom", run: input.name(), aside: Some(WHAT.into()) })
    },
    convert: |_, _| Ok(()),
};

fn is_report(head: &[u8]) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)"kind"\s*:\s*"loom\.compile_report"|"type"\s*:\s*"compile_report""#).unwrap()
    });
    head.trim_ascii_start().starts_with(b"{") && MARK.is_match(head)
}

/// The reports at `paths`, and why some of what a folder holds was left out.
pub(crate) fn read_all(paths: &[impl AsRef<Path>]) -> Result<(Vec<Compilation>, Vec<Error>)> {
    let (mut walk, mut compilations) = (Walk::default(), Vec::new());
    for path in paths.iter().map(AsRef::as_ref) {
        if !path.exists() {
            return Err(refuse(path, "there is no such file or folder"));
        }
        for file in walk.files(path)?.into_iter().flatten() {
            match path.is_dir() {
                false => compilations.push(Compilation::read(&Input::open(&file)?)?),
                true => match read_if_report(&file) {
                    Ok(found) => compilations.extend(found),
                    Err(error) => walk.skipped.push(error),
                },
            }
        }
    }
    if compilations.is_empty() {
        let folder = paths.first().map_or(Path::new(""), AsRef::as_ref);
        let none = || refuse(folder, format!("it holds no Loom compile report: {}", document::HOW_TO_WRITE));
        return Err(walk.skipped.into_iter().next().unwrap_or_else(none));
    }
    Ok((compilations, walk.skipped))
}

fn read_if_report(path: &Path) -> Result<Option<Compilation>> {
    let input = Input::open(path)?;
    // By its name too, so that one that was cut to nothing is not passed over in silence.
    let is_one = input.name().ends_with("compile-report.json") || is_report(&input.head()?);
    is_one.then(|| Compilation::read(&input)).transpose()
}

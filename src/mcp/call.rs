//! One call of a tool, with its arguments checked by the command's own parser.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, ensure};
use clap::{ArgMatches, FromArgMatches};
use rmcp::model::{CallToolResult, JsonObject};
use roctape_analyzer::model::Stamp;
use roctape_collector::options::panics_at;
use serde::Serialize;
use serde_json::Value;

use super::reply;
use super::server::State;
use super::tools::Tool;

/// The one argument that names a place to write.
pub const OUTPUT: &str = "output";

pub struct Call<'s> {
    pub state: &'s State,
    pub tool: &'static Tool,
    pub arguments: JsonObject,
    matches: ArgMatches,
    /// What the request's id adds to the reply.
    pub id_bytes: usize,
}

impl<'s> Call<'s> {
    pub fn new(
        state: &'s State,
        tool: &'static Tool,
        arguments: JsonObject,
        id_bytes: usize,
    ) -> anyhow::Result<Self> {
        assert!(!panics_at(tool.name), "a test asked for this panic");
        let parameters = tool.parameters();
        let objects = (tool.objects)().into_iter().map(|(name, _)| name);
        let names: Vec<_> =
            parameters.iter().map(|it| it.name.clone()).chain(objects.map(String::from)).collect();
        if let Some(unknown) = arguments.keys().find(|name| !names.contains(name)) {
            bail!("`{}` takes no argument `{unknown}`: it takes {}", tool.name, names.join(", "));
        }
        let (mut flags, mut bare) = (Vec::new(), vec![OsString::from("--")]);
        for parameter in &parameters {
            let texts = parameter.texts(arguments.get(&parameter.name).unwrap_or(&Value::Null))?;
            let is_missing = texts.is_empty() && parameter.flag.is_required_set();
            ensure!(!is_missing, "`{}` needs the argument `{}`", tool.name, parameter.name);
            for mut text in texts {
                ensure!(
                    !parameter.is_path() || !text.is_empty(),
                    "`{}` is empty: name a path",
                    parameter.name
                );
                if parameter.name == OUTPUT {
                    text = state.folders.confine(OUTPUT, Path::new(&text))?.into();
                }
                if parameter.flag.is_positional() { &mut bare } else { &mut flags }
                    .push(parameter.word(text));
            }
        }
        let matches = tool.command().try_get_matches_from(flags.into_iter().chain(bare)).map_err(refusal)?;
        Ok(Self { state, tool, arguments, matches, id_bytes })
    }

    /// Any group of flags that the tool's command has.
    pub fn parse<T: FromArgMatches>(&self) -> anyhow::Result<T> {
        T::from_arg_matches(&self.matches).map_err(refusal)
    }

    pub fn value<T: Clone + Send + Sync + 'static>(&self, id: &str) -> Option<&T> {
        self.matches.try_get_one(id).ok().flatten()
    }

    /// Of all that the call reads. That refuses pipes, and so our own standard input.
    pub fn stamp(&self) -> anyhow::Result<Stamp> {
        let mut inputs = Vec::new();
        for parameter in self.tool.parameters().iter().filter(|it| it.is_path() && it.name != OUTPUT) {
            let paths = self.matches.get_many::<PathBuf>(parameter.flag.get_id().as_str());
            for path in paths.into_iter().flatten() {
                let (name, shown) = (&parameter.name, std::path::absolute(path)?);
                let found =
                    path.metadata().map_err(|cause| anyhow!("`{name}`: {}: {cause}", shown.display()))?;
                ensure!(
                    found.is_file() || found.is_dir(),
                    "`{name}`: {} is a pipe or a device",
                    shown.display()
                );
                inputs.push(path);
            }
        }
        Ok(Stamp::of(&inputs)?)
    }

    pub fn reply(&self, content: &impl Serialize) -> anyhow::Result<CallToolResult> {
        Ok(reply::success(content, self.id_bytes)?)
    }
}

/// Without the usage and the hints, which are about the command line.
fn refusal(error: clap::Error) -> anyhow::Error {
    let text = error.render().to_string();
    let parts = text.trim_start_matches("error: ").split("\n\n");
    let cause =
        parts.take_while(|part| !part.starts_with("Usage:") && !part.starts_with("For more information"));
    anyhow!("{}", cause.collect::<Vec<_>>().join("\n").trim_end())
}

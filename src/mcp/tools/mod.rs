//! The tools, and how a client is told of them.

mod annotate;
mod events;
mod live;
mod overview;
mod reading;
mod record;
mod writing;

use clap::Command;
use rmcp::model::{CallToolResult, JsonObject, ToolAnnotations};
use serde_json::{Value, json};

use super::arguments::Parameter;
use super::call::Call;
use super::page::{DEFAULT_LIMIT, MAX_LIMIT, PageArgs};

/// In the order of work.
pub const ALL: &[Tool] = &[
    reading::OPEN,
    overview::OVERVIEW,
    reading::REPORT,
    annotate::ANNOTATE,
    events::EVENTS,
    reading::SQL,
    reading::DIFF,
    writing::TIMELINE,
    writing::EXPORT,
    record::RECORD,
    live::STATUS,
    live::START_WINDOW,
    live::STOP_WINDOW,
    live::SNAPSHOT,
    record::END_PROGRAM,
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    Writes,
    /// These two are about a running process, and exist under `--allow-record` or `--allow-control`.
    Asks,
    Controls,
    /// Such a tool exists only under `--allow-record`.
    Runs,
}

pub struct Tool {
    pub name: &'static str,
    title: &'static str,
    description: &'static str,
    pub effect: Effect,
    /// Declares its arguments, as flags.
    flags: fn(Command) -> Command,
    /// The ids of flags that are no arguments.
    hidden: &'static [&'static str],
    /// Arguments that no flag can stand for, with their schemas.
    pub objects: fn() -> Vec<(&'static str, Value)>,
    pub run: fn(&Call) -> anyhow::Result<CallToolResult>,
}

impl Tool {
    const fn new(
        name: &'static str,
        effect: Effect,
        run: fn(&Call) -> anyhow::Result<CallToolResult>,
    ) -> Self {
        let flags = |command| command;
        Self { name, title: "", description: "", effect, flags, hidden: &["format"], objects: Vec::new, run }
    }

    pub fn command(&self) -> Command {
        (self.flags)(Command::new(self.name).no_binary_name(true).disable_help_flag(true))
    }

    pub fn parameters(&self) -> Vec<Parameter> {
        let command = self.command();
        let shown = command.get_arguments().filter(|flag| !self.hidden.contains(&flag.get_id().as_str()));
        shown.map(Parameter::new).collect()
    }

    pub fn describe(&self) -> rmcp::model::Tool {
        let parameters = self.parameters();
        let flags = parameters.iter().map(|parameter| (parameter.name.clone(), parameter.schema()));
        let objects = (self.objects)().into_iter().map(|(name, schema)| (name.into(), schema));
        let required = parameters.iter().filter(|it| it.flag.is_required_set()).map(|it| it.name.as_str());
        let schema = object([
            ("type", json!("object")),
            ("properties", Value::Object(flags.chain(objects).collect())),
            ("required", required.collect()),
            ("additionalProperties", json!(false)),
        ]);
        let only_reads = matches!(self.effect, Effect::Reads | Effect::Asks);
        let hints = ToolAnnotations::new().read_only(only_reads).destructive(!only_reads);
        rmcp::model::Tool::new(self.name, self.description, schema)
            .with_title(self.title)
            .with_annotations(hints.idempotent(only_reads).open_world(self.effect == Effect::Runs))
    }
}

fn object<const N: usize>(fields: [(&str, Value); N]) -> JsonObject {
    fields.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

/// The flags of a command that prints rows, with its `limit` as the size of a page.
fn paged<A: clap::Args>(command: Command) -> Command {
    let help = format!(
        "The most rows in this reply: {DEFAULT_LIMIT} by default, and never more than {MAX_LIMIT}. \
         0 gives only the total"
    );
    <PageArgs as clap::Args>::augment_args(A::augment_args(command)).mut_arg("limit", |flag| flag.help(help))
}

//! A command's flags as a tool's arguments: their JSON Schema, and JSON as the words of a command line.

use std::any::TypeId;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::{Arg, ArgAction};
use serde_json::{Value, json};

use super::wording::argument_name;

pub struct Parameter {
    pub name: String,
    pub flag: Arg,
}

impl Parameter {
    pub fn new(flag: &Arg) -> Self {
        let name = match flag.get_id().as_str() {
            "traces" => "trace".into(),
            id => argument_name(flag.get_long().unwrap_or(id)),
        };
        Self { name, flag: flag.clone() }
    }

    pub fn is_path(&self) -> bool {
        self.flag.get_value_parser().type_id() == TypeId::of::<PathBuf>()
    }

    fn is_switch(&self) -> bool {
        matches!(self.flag.get_action(), ArgAction::SetTrue)
    }

    fn is_list(&self) -> bool {
        matches!(self.flag.get_action(), ArgAction::Append)
    }

    fn is_count(&self) -> bool {
        let kind = self.flag.get_value_parser().type_id();
        [TypeId::of::<usize>(), TypeId::of::<u32>()].iter().any(|count| kind == *count)
    }

    pub fn schema(&self) -> Value {
        let mut help = self.flag.get_help().map(ToString::to_string).unwrap_or_default();
        if self.flag.get_value_names().is_some_and(|names| names == ["FILE"]) {
            help.insert_str(0, "A file's path. ");
        }
        let choices = self.flag.get_possible_values();
        for choice in &choices {
            help.extend(choice.get_help().map(|about| format!("\n- {}: {about}", choice.get_name())));
        }
        let mut one = match self {
            _ if self.is_switch() => json!({"type": "boolean"}),
            _ if self.is_count() => json!({"type": "integer", "minimum": 0}),
            _ if choices.is_empty() => json!({"type": "string"}),
            _ => json!({"type": "string", "enum": Vec::from_iter(choices.iter().map(|it| it.get_name()))}),
        };
        if let [default] = self.flag.get_default_values() {
            let text = default.to_string_lossy();
            one["default"] =
                text.parse::<u64>().ok().filter(|_| self.is_count()).map_or(json!(text), Value::from);
        }
        let mut schema = match self.is_list() {
            true if self.is_path() => json!({"anyOf": [one, {"type": "array", "items": one}]}),
            true => json!({"type": "array", "items": one}),
            false => one,
        };
        schema["description"] = help.into();
        schema
    }

    /// The values as texts. A switch that is on has one, which is empty.
    pub fn texts(&self, value: &Value) -> anyhow::Result<Vec<OsString>> {
        let name = &self.name;
        let items = match value {
            Value::Null => return Ok(Vec::new()),
            Value::Bool(is_on) if self.is_switch() => return Ok(Vec::from_iter(is_on.then(OsString::new))),
            _ if self.is_switch() => bail!("`{name}` is true or false"),
            Value::Array(items) if self.is_list() => items,
            one => std::slice::from_ref(one),
        };
        let kind = match self {
            _ if self.is_count() => "a whole number, 0 or more",
            _ if self.is_list() => "a string or a list of strings",
            _ => "a string",
        };
        let text = |item| {
            let text = as_text(item).filter(|text| !(self.is_count() && text.starts_with('-')));
            text.map(OsString::from).with_context(|| format!("`{name}` is {kind}"))
        };
        items.iter().map(text).collect()
    }

    /// The value follows an `=`, so that none can pass for a flag. A bare one belongs after `--`.
    pub fn word(&self, text: OsString) -> OsString {
        let mut word = OsString::from(match self.flag.get_long() {
            Some(long) if self.is_switch() => format!("--{long}"),
            Some(long) => format!("--{long}="),
            None => String::new(),
        });
        word.push(text);
        word
    }
}

/// Agents give a rank as a number as often as a string, and some clients write 10 as 10.0.
pub fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) if number.is_f64() => number.as_f64().map(|real| real.to_string()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

//! Checks a report as Loom's own reader does, and takes each entry's facts from it.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::Value;

use super::outline::{self, WRAPPED};
use crate::import::Input;
use crate::model::Result;

pub const HOW_TO_WRITE: &str =
    "`loom-compile --compile-report=summary --compile-report-output=FILE` writes one";
const KIND: &str = "loom.compile_report";
/// What identifies an entry, in the order in which Loom prefers them as its name.
const IDENTITY: [&str; 4] = ["source_function", "target_export", "function", "target_export_symbol"];

/// One report.
pub(crate) struct Compilation {
    pub path: PathBuf,
    pub succeeded: bool,
    /// `OK`, or the failure's name.
    pub status: String,
    pub target: Option<String>,
    /// The values that it was specialised for.
    pub config: Vec<(String, String)>,
    pub candidate: Option<String>,
    pub benchmark: Option<String>,
    pub case: Option<String>,
    pub entries: Vec<Entry>,
}

/// One compiled kernel.
pub(crate) struct Entry {
    pub name: String,
    pub instructions: Option<u64>,
    pub vector_instructions: Option<u64>,
    pub scalar_instructions: Option<u64>,
    pub matrix_instructions: Option<u64>,
    pub global_memory_instructions: Option<u64>,
    pub lds_instructions: Option<u64>,
    pub code_bytes: Option<u64>,
    pub vgprs: Option<u64>,
    pub sgprs: Option<u64>,
    pub lds_bytes: Option<u64>,
    pub scratch_bytes: Option<u64>,
    pub wave_size: Option<u64>,
    pub workgroup_size: Option<u64>,
    pub workgroups: Option<u64>,
    pub spills: Option<u64>,
    pub waits: Option<u64>,
    pub full_drains: Option<u64>,
    pub occupancy_percent: Option<f64>,
    pub occupancy_limit: Option<String>,
}

impl Compilation {
    pub(super) fn read(input: &Input) -> Result<Self> {
        let root = outline::read(input)?.unwrap_or_default();
        Self::of(Node { value: &root, path: String::new() }, input.path().into())
            .map_err(|cause| input.refuse(cause))
    }

    fn of(root: Node, path: PathBuf) -> Checked<Self> {
        let report = root.at(if root.value["type"] == WRAPPED { WRAPPED } else { "" })?;
        check_header(&report)?;
        for optional in ["residency_constraints", "wait_counter_rows"] {
            // A summary has the counts of some lists without their rows.
            let list = report.at(optional)?;
            if !list.at("rows")?.value.is_null() {
                list.rows()?;
            }
        }
        let context = |key| root.value[key].as_str().map(String::from);
        Ok(Self {
            path,
            succeeded: report.required("status.code", Node::number)? == 0,
            status: report.required("status.name", Node::text)?,
            target: report.text("target_key")?,
            config: config(&report.at("config_bindings")?)?,
            candidate: context("candidate_id"),
            benchmark: context("benchmark"),
            case: context("case"),
            entries: entries(&report)?,
        })
    }
}

/// The version comes first: another one may differ in everything else.
fn check_header(report: &Node) -> Checked<()> {
    if report.value["kind"] != KIND {
        return Err(format!("this is not a Loom compile report in JSON: {HOW_TO_WRITE}"));
    }
    let version = &report.value["schema_version"];
    if *version != 0 {
        let has = version.as_number().map_or("no schema version".into(), |it| format!("schema version {it}"));
        return Err(format!(
            "this Loom compile report has {has}, and roctape reads only version 0: \
             regenerate it with a Loom that writes version 0, or read it with its own `loom-compile-report show`"
        ));
    }
    match &*report.required("mode", Node::text)? {
        "summary" | "details" => Ok(()),
        _ => Err(report.at("mode")?.expected("`summary` or `details`")),
    }
}

fn config(bindings: &Node) -> Checked<Vec<(String, String)>> {
    let rows = if bindings.value.is_null() { Vec::new() } else { bindings.rows()? };
    rows.iter()
        .map(|row| Ok((row.required("key", Node::text)?, row.required("value", Node::text)?)))
        .collect()
}

fn entries(report: &Node) -> Checked<Vec<Entry>> {
    let mut seen = HashSet::new();
    let entry = |row: &Node| {
        let identity = IDENTITY.iter().map(|key| row.text(key)).collect::<Checked<Vec<_>>>()?;
        let name = identity.iter().flatten().find(|name| !name.is_empty()).cloned();
        let name = name.ok_or_else(|| format!("`{}` names no function", row.path))?;
        if !seen.insert(identity) {
            return Err(format!("`{}` repeats the entry {name}", row.path));
        }
        Entry::of(name, row, report)
    };
    report.at("entries")?.rows()?.iter().map(entry).collect()
}

impl Entry {
    fn of(name: String, row: &Node, report: &Node) -> Checked<Self> {
        let (mix, resources) = (row.at("static_instruction_mix")?, row.at("target_resources")?);
        let workload = if row.value["workload"].is_null() { report } else { row }.at("workload")?;
        Ok(Self {
            name,
            instructions: row.number("instruction_count")?,
            vector_instructions: mix.number("vector_alu_count")?,
            scalar_instructions: mix.number("scalar_alu_count")?,
            matrix_instructions: mix.number("matrix_count")?,
            global_memory_instructions: mix.number("global_memory_count")?,
            lds_instructions: mix.number("local_memory_count")?,
            code_bytes: row.number("code_byte_count")?,
            vgprs: resources.number("vector.final.register_count")?,
            sgprs: resources.number("scalar.final.register_count")?,
            lds_bytes: row.number("local_memory_bytes")?,
            scratch_bytes: row.number("private_memory_bytes")?,
            wave_size: resources.number("subgroup_size")?,
            workgroup_size: workload.number("workgroup_size.flat")?,
            workgroups: workload.number("workgroup_count.flat")?,
            spills: row.number("allocation_spill_count")?,
            waits: row.number("wait_plan.action_count")?,
            full_drains: row.number("wait_plan.full_drain_count")?,
            occupancy_percent: resources.optional("occupancy_percent", "a number", Value::as_f64)?,
            occupancy_limit: resources.text("limiting_resource")?,
        })
    }
}

/// The error says what is wrong, and where in the report.
type Checked<T> = Result<T, String>;

/// A value and the way to it. One that is absent is null.
struct Node<'a> {
    value: &'a Value,
    path: String,
}

impl<'a> Node<'a> {
    /// `keys` are separated by dots.
    fn at(&self, keys: &str) -> Checked<Self> {
        let mut node = Self { value: self.value, path: self.path.clone() };
        for key in keys.split_terminator('.') {
            if !(node.value.is_object() || node.value.is_null()) {
                return Err(node.expected("an object"));
            }
            node.value = &node.value[key];
            node.path.extend([if node.path.is_empty() { "" } else { "." }, key]);
        }
        Ok(node)
    }

    fn optional<T>(&self, keys: &str, what: &str, read: fn(&'a Value) -> Option<T>) -> Checked<Option<T>> {
        let node = self.at(keys)?;
        (!node.value.is_null()).then(|| read(node.value).ok_or_else(|| node.expected(what))).transpose()
    }

    fn required<T>(&self, keys: &str, read: fn(&Self, &str) -> Checked<Option<T>>) -> Checked<T> {
        let path = self.at(keys)?.path;
        read(self, keys)?.ok_or_else(|| format!("`{path}` is missing"))
    }

    fn number(&self, keys: &str) -> Checked<Option<u64>> {
        self.optional(keys, "a whole number that is not negative", Value::as_u64)
    }

    fn text(&self, keys: &str) -> Checked<Option<String>> {
        Ok(self.optional(keys, "a string", Value::as_str)?.map(String::from))
    }

    /// Those of a list, which states their count and the index of each.
    fn rows(&self) -> Checked<Vec<Self>> {
        let (count, list) = (self.required("count", Self::number)?, self.at("rows")?);
        let rows = list.value.as_array().ok_or_else(|| list.expected("an array"))?;
        if count != rows.len() as u64 {
            return Err(format!("`{}.count` is {count}, but the list has {}", self.path, rows.len()));
        }
        let row = |(index, value)| {
            let row = Self { value, path: format!("{}[{index}]", list.path) };
            match row.required("index", Self::number)? {
                stated if stated == index => Ok(row),
                stated => Err(format!("`{}.index` is {stated}, not {index}", row.path)),
            }
        };
        (0..).zip(rows).map(row).collect()
    }

    fn expected(&self, what: &str) -> String {
        format!("`{}` must be {what}", self.path)
    }
}

//! `record` and `end_program`, which exist only under `--allow-record`.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use clap::Args;
use rmcp::model::{CallToolResult, JsonObject};
use roctape_analyzer::model::Progress;
use roctape_collector::format::FILE_EXTENSION;
use roctape_collector::options::{SPECS, Spec};
use roctape_collector::surroundings::escape_placeholders;
use serde_json::{Value, json};

use super::{Effect, Tool};
use crate::mcp::Folders;
use crate::mcp::arguments::as_text;
use crate::mcp::call::{Call, OUTPUT};
use crate::mcp::programs::{Cause, Output, Program};

const DEFAULT_TIMEOUT_SECONDS: u32 = 600;
/// Recording options that are arguments of the tool too.
const OWN_ARGUMENTS: [&str; 2] = [OUTPUT, "force"];
/// The options whose paths are only read. Any other path must be inside the server's folders.
const READ_PATHS: [&str; 1] = ["sdk"];
/// These say where `record` keeps files of its own.
const OWN_PLACES: [&str; 3] = ["HOME", "XDG_RUNTIME_DIR", "TMPDIR"];

pub const RECORD: Tool = Tool {
    title: "Record a program",
    description: "Runs a program, records its GPU work and that of its children, and returns the `trace` for the other \
                  tools, its exit code and the end of its output. The trace survives a crash or the time limit. For a \
                  server or a long job pass `background`: the reply comes at once, the trace can be read as it \
                  grows, and `end_program` ends it.",
    flags: RecordArgs::augment_args,
    objects,
    ..Tool::new("record", Effect::Runs, record)
};

#[derive(clap::Args)]
struct RecordArgs {
    /// The program and its arguments, such as ["python", "train.py"]. No shell reads them, and there is no input
    #[arg(required = true)]
    command: Vec<String>,
    /// The trace's folder, inside one that the server may write in. By default a new one in the first of those
    #[arg(long)]
    output: Option<PathBuf>,
    /// Replace a trace that the folder already holds
    #[arg(long)]
    force: bool,
    /// The program's working folder
    #[arg(long)]
    cwd: Option<PathBuf>,
    /// End the program after this many seconds: by default 600, and never in the background
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    timeout_seconds: Option<u32>,
    /// Return at once with the program's pid. It ends with the server at the latest
    #[arg(long)]
    background: bool,
}

fn objects() -> Vec<(&'static str, Value)> {
    let option = |spec: &Spec| {
        let kind = if spec.value_name.is_some() { "string" } else { "boolean" };
        let commas = if spec.is_list { ". Commas separate several" } else { "" };
        (spec.name.to_owned(), json!({"type": kind, "description": format!("{}{commas}", spec.help)}))
    };
    let options: JsonObject =
        SPECS.iter().filter(|spec| !OWN_ARGUMENTS.contains(&spec.name)).map(option).collect();
    let about = "Variables to add to the program's environment";
    vec![
        ("env", json!({"type": "object", "additionalProperties": {"type": "string"}, "description": about})),
        (
            "options",
            json!({"type": "object", "properties": options, "description": "Recording options. preset system adds CPU stacks, RCCL and telemetry"}),
        ),
    ]
}

fn record(call: &Call) -> anyhow::Result<CallToolResult> {
    let (args, folders) = (call.parse::<RecordArgs>()?, &call.state.folders);
    let mut record = Command::new(std::env::current_exe()?);
    record.arg("record").args(args.force.then_some("--force"));
    set_variables(&mut record, entries(call, "env")?)?;
    let mut named = args.output;
    for (name, value) in entries(call, "options")? {
        if name == OUTPUT {
            ensure!(named.is_none(), "`output` is given twice");
            named = Some(folders.confine(OUTPUT, value.as_str().context("`output` is a string")?.as_ref())?);
        } else {
            record.args(flag(name, value, folders)?);
        }
    }
    let given = entries(call, "options")?.chain(&call.arguments).filter(|(name, _)| *name == OUTPUT);
    ensure!(
        !given.filter_map(|(_, path)| path.as_str()).any(|path| path.contains('%')),
        "`output` takes no placeholders or other %: each process has a file of its own in the one folder"
    );
    if let Some(cwd) = &args.cwd {
        ensure!(cwd.is_dir(), "`cwd`: {} is not a folder", cwd.display());
        record.current_dir(cwd);
    }
    let is_unnamed = named.is_none();
    let folder = named.map_or_else(|| new_folder(folders.first()?, &args.command[0]), Ok)?;
    record.arg(joined(OUTPUT, escape_placeholders(&folder))).arg("--").args(&args.command);

    let seconds = args.timeout_seconds.or((!args.background).then_some(DEFAULT_TIMEOUT_SECONDS));
    let limit = seconds.map(|seconds| Duration::from_secs(seconds.into()));
    let started = call.state.programs.start(record, Output { folder: folder.clone(), is_unnamed }, limit);
    let program = started.inspect_err(|_| _ = is_unnamed.then(|| fs::remove_dir(&folder)))?;
    let progress = Progress::current();
    if !args.background || progress.is_cancelled() {
        let _stage = progress.begin(format!("Recording {}", args.command[0]), 0);
        program.wait(|| progress.is_cancelled());
        program.end();
    }
    // No reply will tell of this trace.
    if progress.is_cancelled() && is_unnamed {
        trace_files(&folder).for_each(|file| _ = fs::remove_file(file));
    }
    reply(call, &program)
}

fn entries<'c>(
    call: &'c Call,
    name: &str,
) -> anyhow::Result<impl Iterator<Item = (&'c String, &'c Value)> + use<'c>> {
    let given = call.arguments.get(name).filter(|value| !value.is_null());
    let object =
        given.map(|value| value.as_object().with_context(|| format!("`{name}` is an object"))).transpose()?;
    Ok(object.into_iter().flatten().filter(|(_, value)| !value.is_null()))
}

/// Options come from the call alone: a variable or a file could name another output, or force it.
fn set_variables<'c>(
    record: &mut Command,
    given: impl Iterator<Item = (&'c String, &'c Value)>,
) -> anyhow::Result<()> {
    for variable in SPECS.iter().map(Spec::variable).chain(["ROCTAPE_CONFIG".into()]) {
        record.env_remove(variable);
    }
    for (name, value) in given {
        ensure!(!name.is_empty() && !name.contains('='), "`env`: {name:?} is no name for a variable");
        ensure!(!name.starts_with("ROCTAPE_"), "`env` cannot set {name}: use `options`");
        ensure!(
            !OWN_PLACES.contains(&name.as_str()),
            "`env` cannot set {name}: begin `command` with env {name}=…"
        );
        record.env(name, as_text(value).with_context(|| format!("`env`: {name} is a string"))?);
    }
    Ok(())
}

/// `record` itself checks the value.
fn flag(name: &str, value: &Value, folders: &Folders) -> anyhow::Result<Option<OsString>> {
    let Some(spec) = SPECS.iter().find(|spec| spec.name == name.replace('_', "-")) else {
        bail!(
            "`options` has no `{name}`: there are {}",
            Vec::from_iter(SPECS.iter().map(|it| it.name)).join(", ")
        );
    };
    let Some(value_name) = spec.value_name else {
        let is_on = value.as_bool().with_context(|| format!("`options`: `{name}` is true or false"))?;
        return Ok(is_on.then(|| format!("--{}", spec.name).into()));
    };
    let text = match value {
        Value::Array(items) if spec.is_list => {
            items.iter().map(as_text).collect::<Option<Vec<_>>>().map(|it| it.join(","))
        }
        one => as_text(one),
    };
    let text = text.with_context(|| format!("`options`: `{name}` is a string"))?;
    if !["DIR", "FILE", "PATH"].iter().any(|word| value_name.contains(word)) {
        return Ok(Some(joined(spec.name, text)));
    }
    if READ_PATHS.contains(&spec.name) {
        return Ok(Some(joined(spec.name, std::path::absolute(text)?)));
    }
    ensure!(!text.contains('%'), "`options`: `{name}` takes no placeholders or other %");
    Ok(Some(joined(spec.name, folders.confine(name, text.as_ref())?)))
}

fn joined(flag: &str, value: impl Into<OsString>) -> OsString {
    [format!("--{flag}").into(), value.into()].join("=".as_ref())
}

/// Made at once, so that two calls cannot choose the same.
fn new_folder(home: &Path, program: &str) -> anyhow::Result<PathBuf> {
    let stem = format!("roctape-{}", Path::new(program).file_name().unwrap_or_default().display());
    let (mut folder, mut number) = (home.join(&stem), 1);
    while let Err(error) = fs::create_dir(&folder) {
        ensure!(error.kind() == ErrorKind::AlreadyExists, "cannot make {}: {error}", folder.display());
        number += 1;
        folder = home.join(format!("{stem}-{number}"));
    }
    Ok(folder)
}

fn trace_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| file.extension().is_some_and(|end| end == FILE_EXTENSION))
}

fn reply(call: &Call, program: &Program) -> anyhow::Result<CallToolResult> {
    let (Output { folder, is_unnamed }, has_ended) = (&program.output, program.has_ended());
    if has_ended && *is_unnamed {
        // Only an empty one goes.
        _ = fs::remove_dir(folder);
    }
    let has_trace = !has_ended || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some());
    let state = match program.cause() {
        _ if !has_ended => "running",
        None => "exited",
        Some(Cause::TimeLimit) => "timed out",
        Some(Cause::Request) => "ended",
    };
    call.reply(&json!({
        "trace": has_trace.then(|| folder.to_string_lossy()),
        "pid": program.pid(),
        "state": state,
        "exitCode": program.status().and_then(|status| status.code()),
        "signal": program.status().and_then(|status| status.signal()),
        "outputTail": program.tail(),
    }))
}

pub const END_PROGRAM: Tool = Tool {
    title: "End a recorded program",
    description: "Ends a program that `record` started in the background, with SIGTERM and if need be SIGKILL. Returns \
                  its finished `trace`, its exit code and the end of its output, also if it had ended by itself.",
    flags: EndArgs::augment_args,
    ..Tool::new("end_program", Effect::Runs, end_program)
};

#[derive(clap::Args)]
struct EndArgs {
    /// The pid that `record` returned
    #[arg(long)]
    pid: u32,
    /// First give it up to this many seconds to end by itself
    #[arg(long, default_value_t = 0)]
    wait_seconds: u32,
}

fn end_program(call: &Call) -> anyhow::Result<CallToolResult> {
    let (args, began, progress) = (call.parse::<EndArgs>()?, Instant::now(), Progress::current());
    let program = call.state.programs.find(args.pid)?;
    program.wait(|| progress.is_cancelled() || began.elapsed().as_secs() >= args.wait_seconds.into());
    progress.check()?;
    program.end();
    reply(call, &program)
}

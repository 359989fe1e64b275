//! JSON traces: rocprofv3's own schema, and the Chrome traces of rocprof v1 and PyTorch's Kineto.

mod chrome;
mod document;
mod gpu;
mod join;
mod kineto;
mod rocprof;
mod rocprofv3;

use memchr::memmem;
use roctape_collector::format::tables::Domain;

use self::chrome::Event;
use self::document::{Document, Stop, Walk};
use super::{Claim, Format, Input, Run, run_names};
use crate::model::Result;

pub(super) const FORMAT: Format = Format { recognise, convert };

/// How far to look for a sign of the tool. Metadata of any size can come before the events.
const SEARCH_BYTES: u64 = 64 << 20;
/// A trace of a known tool shows it within its first events, after at most one for each thread's name.
const SEARCH_EVENTS: usize = 100_000;

#[derive(Clone, Copy)]
enum Dialect {
    Rocprofv3,
    Rocprof,
    Kineto,
    OtherChrome,
}

fn recognise(input: &Input, head: &[u8]) -> Option<Claim> {
    let name = input.name();
    let has = |text: &str| memmem::find(head, text.as_bytes()).is_some();
    let rocprof = |aside| Claim { tool: "rocprof", run: name.trim_end_matches(".json").into(), aside };
    match head.trim_ascii_start().first()? {
        b'{' | b'[' => {}
        b',' if has("\"process_name\"") && has("\"sort_index\"") => {
            let what = "this is the stub that rocprof writes when it traces no API: it is not valid JSON and \
                        has no events; open the CSV file beside it, or their folder";
            return Some(rocprof(Some(what.into())));
        }
        _ => return None,
    }
    Some(match identify(input)? {
        Dialect::Rocprofv3 => {
            let run = run_names::of_v3_results(&name).unwrap_or(name);
            let what = "these are the settings of a rocprofv3 run, without events: open its results file";
            let is_config = has("\"config\"") && !has("\"agents\"") && !has("\"buffer_records\"");
            let is_whole = || serde_json::from_slice::<serde::de::IgnoredAny>(head).is_ok();
            Claim { tool: "rocprofv3", run, aside: (is_config && is_whole()).then(|| what.into()) }
        }
        Dialect::Rocprof => rocprof(None),
        Dialect::Kineto => Claim { tool: "kineto", run: name, aside: None },
        Dialect::OtherChrome => {
            let what = "this is a Chrome trace, but not one of PyTorch's profiler, rocprof v1 or roctape, so \
                        nothing in it says which events are kernels: ui.perfetto.dev can show it";
            Claim { tool: "chrome", run: name, aside: Some(what.into()) }
        }
    })
}

fn identify(input: &Input) -> Option<Dialect> {
    let (mut document, mut likely) = (Document::open_start(input, SEARCH_BYTES).ok()?, None);
    search(&mut document, &mut likely).unwrap_or(likely)
}

/// `likely` is the answer should the file turn out to be cut or damaged, which converting then reports.
fn search(document: &mut Document, likely: &mut Option<Dialect>) -> Walk<Option<Dialect>> {
    if document.peek()? == b'[' {
        return search_events(document, likely);
    }
    document.enter(b'{')?;
    let mut has_kineto_key = false;
    while let Some(key) = document.next_key()? {
        match &*key {
            rocprofv3::ROOT if document.peek()? == b'[' => return Ok(Some(Dialect::Rocprofv3)),
            chrome::EVENTS if has_kineto_key => return Ok(Some(Dialect::Kineto)),
            chrome::EVENTS => {
                *likely = Some(Dialect::Kineto);
                return Ok(search_events(document, likely)?.or(*likely));
            }
            "deviceProperties" | "baseTimeNanoseconds" | "roctape" => {
                has_kineto_key = true;
                *likely = likely.or((key != "roctape").then_some(Dialect::Kineto));
            }
            _ => {}
        }
        document.skip()?;
    }
    Ok(None)
}

fn search_events(document: &mut Document, likely: &mut Option<Dialect>) -> Walk<Option<Dialect>> {
    document.enter(b'[')?;
    let mut found = None;
    for _ in 0..SEARCH_EVENTS {
        if document.offset() > SEARCH_BYTES / 2 && found.is_some() || !document.has_element()? {
            break;
        }
        let event: Event = document.read()?;
        if rocprof::is_telling(&event) {
            return Ok(Some(Dialect::Rocprof));
        } else if kineto::is_telling(&event) {
            return Ok(Some(Dialect::Kineto));
        } else if !matches!(&*event.phase(), "" | "M") {
            found = Some(Dialect::OtherChrome);
            *likely = found;
        }
    }
    Ok(found)
}

fn convert(inputs: &[Input], run: &mut Run) -> Result<()> {
    let input = &inputs[0];
    match identify(input) {
        Some(Dialect::Rocprofv3) => rocprofv3::convert(input, run),
        Some(Dialect::Rocprof) => rocprof::convert(input, run),
        Some(Dialect::Kineto) => kineto::convert(input, run),
        Some(Dialect::OtherChrome) | None => Err(input.refuse("it changed while it was read")),
    }
}

/// Turns a cut into a warning, so that what came before it is kept.
fn forgive_cut(walked: Walk<()>, input: &Input, run: &mut Run) -> Result<()> {
    match walked {
        Ok(()) => {}
        Err(Stop::Cut) => run.warn_cut(input),
        Err(Stop::Failed(error)) => return Err(error),
    }
    Ok(())
}

/// Negative if the end is before the start, which reports then point out.
fn duration_ns(start_ns: u64, end_ns: u64) -> i64 {
    (i128::from(end_ns) - i128::from(start_ns)).clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// Calls of no other API count as HIP's, and so do CUDA's in a trace from another vendor's GPU.
fn domain_of(function: &str) -> Domain {
    super::arguments::domain_of_function(function).unwrap_or(Domain::Hip)
}

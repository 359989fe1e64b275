//! What roctape knew of a process when it exported it, so that it keeps its facts and its warnings.

use roctape_collector::format::tables::{
    Anchor, Domain, Loss, LossCause, OpenState, Outcome, Source, SourceState, key,
};
use serde_json::Value;

use crate::import::Draft;
use crate::model::Result;

fn named<T: Copy>(choices: &[T], name_of: fn(T) -> &'static str, name: Option<&str>) -> Option<T> {
    choices.iter().copied().find(|&choice| Some(name_of(choice)) == name)
}

pub(super) fn restore(draft: &mut Draft, saved: &Value) -> Result<()> {
    let entries = |name: &str| saved[name].as_object().into_iter().flatten();
    let pair = |name: &str| saved[name][0].as_u64().zip(saved[name][1].as_u64());
    // Warnings are numbered anew, so that those of this import and of earlier ones do not replace each other.
    let (warnings, facts): (Vec<_>, Vec<_>) =
        entries("properties").partition(|(key, _)| key.starts_with(key::WARNING_PREFIX));
    for (key, value) in facts {
        draft.property(key, value.as_str().unwrap_or_default())?;
    }
    let warnings =
        warnings.into_iter().map(|(_, text)| text).chain(saved["warnings"].as_array().into_iter().flatten());
    for (number, warning) in warnings.filter_map(Value::as_str).enumerate() {
        draft.property(&format!("{}export-{number:03}", key::WARNING_PREFIX), warning)?;
    }
    for (name, source) in entries("sources") {
        let domain = named(Domain::ALL, Domain::name, Some(name));
        let state = named(SourceState::ALL, SourceState::name, source["state"].as_str());
        let reason = source["reason"].as_str().and_then(|reason| draft.text(reason));
        draft.push(&Source { domain, state, reason })?;
    }
    for (name, count) in entries("dropped") {
        let cause = named(LossCause::ALL, LossCause::name, Some(name));
        draft.push(&Loss { time_ns: 0, cause, count: count.as_u64().unwrap_or(0) })?;
    }
    if let Some((unfinished_kernels, unfinished_copies)) = pair("unfinished") {
        draft.push(&OpenState { time_ns: 0, unfinished_kernels, unfinished_copies })?;
    }
    if let Some((time_ns, unix_ns)) = pair("anchor") {
        draft.push(&Anchor { time_ns, unix_ns })?;
    }
    draft.outcome = named(Outcome::ALL, Outcome::name, saved["outcome"].as_str());
    Ok(())
}

//! What each request does.

use roctape_collector::control::{Message, Status, verb};
use roctape_collector::live::Asker;

use crate::{control, recorder};

/// Gives a reply, or the reason for a refusal.
pub type Work = Box<dyn FnOnce() -> Result<Message, String> + Send>;

pub enum Answer {
    Now(Message),
    /// It waits for the GPU or the disk, so it gets a thread of its own and holds up no other request.
    Slow(Work),
}

pub fn answer(request: &Message) -> Result<Answer, String> {
    match request.verb.as_str() {
        verb::STATUS => Ok(Answer::Now(status()?.to_reply())),
        verb::SNAPSHOT => Ok(Answer::Slow(Box::new(snapshot))),
        _ => Err("its roctape does not know that request: use the command that it was started with".into()),
    }
}

fn snapshot() -> Result<Message, String> {
    // As in `status`.
    drop(recorder::registry());
    let session = recorder::running_session().ok_or("it is not recording")?;
    let folder =
        session.snapshot(Asker::User, "roctape ctl asked for it").map_err(|error| error.to_string())?;
    let mut status = status()?;
    status.flight.last_snapshot = Some(folder);
    Ok(status.to_reply())
}

fn status() -> Result<Status, String> {
    // The session is in place by the time that its starter lets go of the registry.
    let registry = recorder::registry();
    let session = recorder::running_session().ok_or("it is not recording")?;
    let tally = session.tally();
    Ok(Status {
        state: control::state(),
        program: std::env::current_exe()
            .unwrap_or_default()
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string(),
        rank: registry.rank,
        file: session.path(),
        window: None,
        events: tally.events,
        dropped: tally.dropped,
        unfinished_kernels: tally.unfinished_kernels,
        flight: session.flight_status(),
        armed: registry.armed(),
        filters: registry
            .filters
            .current()
            .values()
            .map(|(kind, value)| (kind.name().into(), value.into()))
            .collect(),
        warnings: Vec::new(),
    })
}

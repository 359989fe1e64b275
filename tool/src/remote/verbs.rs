//! What each request does.

use roctape_collector::control::{DETACHED, Message, Start, Status, verb};
use roctape_collector::format::tables::Opener;
use roctape_collector::live::{Asker, now_ns};
use roctape_collector::units::counted;

use crate::callbacks::in_flight;
use crate::{attach, recorder, windows};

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
        verb::START if attach::is_detached() => Err(DETACHED.into()),
        verb::START => start(Start::from_request(request)?).map(Answer::Now),
        verb::STOP => Ok(Answer::Slow(Box::new(stop))),
        verb::CLOSE => {
            let number = request.value("window").ok_or("it names no window")?;
            Ok(Answer::Slow(Box::new(move || close(number))))
        }
        verb::SNAPSHOT => Ok(Answer::Slow(Box::new(snapshot))),
        _ => Err("its roctape does not know that request: use the command that it was started with".into()),
    }
}

fn start(start: Start) -> Result<Message, String> {
    let mut registry = recorder::registry();
    let request = windows::Request {
        opener: Opener::Ctl,
        domains: start.domains_of(registry.armed())?,
        closes_ns: start.for_ns.map(|for_ns| now_ns().saturating_add(for_ns)),
        filters: Some(start.filters).filter(|filters| filters.values().next().is_some()),
    };
    registry.open_window(request)?;
    drop(registry);
    Ok(status()?.to_reply())
}

fn stop() -> Result<Message, String> {
    recorder::registry().close_window(true)?;
    make_readable()
}

fn close(number: u64) -> Result<Message, String> {
    let mut registry = recorder::registry();
    if registry.windows.status().is_some_and(|window| window.is_open && window.number == number) {
        registry.close_window(false)?;
    }
    drop(registry);
    make_readable()
}

fn make_readable() -> Result<Message, String> {
    // Another client may open the next window meanwhile.
    let Status { state, window, .. } = status()?;
    in_flight::wait_for_launched_work();
    let is_written = recorder::running_session().is_some_and(|session| session.flush());
    let mut status = Status { state, window, ..status()? };
    if !is_written {
        status
            .warnings
            .push("the disk is failing or too slow, and the file lacks its last events so far".into());
    }
    if status.unfinished_kernels > 0 {
        let kernels = counted(status.unfinished_kernels, "kernel has", "kernels have");
        status.warnings.push(format!("{kernels} not finished yet. Each goes into the file when it does"));
    }
    Ok(status.to_reply())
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
        state: registry.switches.state(),
        program: std::env::current_exe()
            .unwrap_or_default()
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string(),
        rank: registry.rank,
        file: session.path(),
        window: registry.windows.status(),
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
        warnings: Vec::from_iter(attach::is_detached().then(|| DETACHED.into())),
    })
}

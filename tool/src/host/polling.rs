//! For the sources that have a thread of their own.

use std::time::{Duration, Instant};

use roctape_collector::live::{Producer, spawn};

use crate::fault::guarded;
use crate::{control, recorder, thread};

/// Starts a thread that calls `poll` at that pace until recording ends.
pub fn every(period: Duration, name: &str, poll: fn()) -> Result<(), String> {
    let work = move || {
        let _hooks = thread::current().turn_hooks_off();
        let mut due = Instant::now();
        while !control::is_over() {
            guarded(poll);
            let now = Instant::now();
            due = Some(due + period).filter(|&next| next > now).unwrap_or(now + period);
            std::thread::sleep(due - now);
        }
    };
    spawn(name, work).map_err(|error| format!("its thread could not be started: {error}"))
}

type Write = Box<dyn FnOnce(&mut Producer) + Send>;

/// Holds rows until the process has a session. See [`recorder::session_once_settled`].
#[derive(Default)]
pub struct Outbox(Vec<Write>);

impl Outbox {
    pub fn add(&mut self, write: impl FnOnce(&mut Producer) + Send + 'static) {
        self.0.push(Box::new(write));
    }

    pub fn send(&mut self) {
        if recorder::session_once_settled().is_some() && !self.0.is_empty() {
            let rows = self.0.drain(..);
            thread::current().produce(|producer| rows.for_each(|write| write(producer)));
        }
    }
}

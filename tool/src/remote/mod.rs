//! The control socket, through which `roctape ctl` asks a running process. Each session has its own.

mod server;
mod socket;
mod verbs;

pub use socket::close_inherited_listener;

use crate::fault::guarded;

/// Recording goes on without it.
pub fn start() {
    let listener = socket::Socket::listen();
    let listener =
        listener.inspect_err(|error| tracing::warn!("`roctape ctl` cannot reach this process: {error}"));
    let serve = move || _ = guarded(|| server::serve(listener.ok()));
    if let Err(error) = roctape_collector::live::spawn("roctape-control", serve) {
        tracing::warn!(
            "`roctape ctl` cannot reach this process, and no window opens or closes on time: {error}"
        );
    }
}

//! Answers questions off the server's thread, a few at a time, and stops those that nobody waits for.

use std::sync::Arc;
use std::thread;

use axum::http::StatusCode;
use roctape_analyzer::model::{Error, Progress};
use roctape_analyzer::timeline::explorer::{Effort, Explorer, Question, Reply};
use tokio::sync::{Semaphore, oneshot};

use super::Refusal;

const MAX_REPLY_BYTES: usize = 64 << 20;
/// Questions of one effort that are answered at once. It bounds the memory that they take.
const AT_ONCE: usize = 2;
/// A third of the usual share. Much less would starve on a host that the profiled job keeps busy.
const BACKGROUND_NICENESS: i32 = 5;

pub(super) struct Work {
    explorer: Arc<Explorer>,
    /// By effort.
    turns: [Arc<Semaphore>; 3],
}

/// The server drops a request's future when its connection closes.
struct CancelOnDrop(Progress);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Work {
    pub fn new(explorer: Explorer) -> Self {
        Self {
            explorer: Arc::new(explorer),
            turns: std::array::from_fn(|_| Arc::new(Semaphore::new(AT_ONCE))),
        }
    }

    pub async fn answer(&self, question: Question) -> Result<Vec<u8>, Refusal> {
        let effort = question.effort();
        let turn = Arc::clone(&self.turns[effort as usize]).acquire_owned().await;
        let (explorer, progress) = (Arc::clone(&self.explorer), Progress::default());
        let _cancel = CancelOnDrop(progress.clone());
        let (sender, receiver) = oneshot::channel();
        let work = move || {
            _ = sender.send(progress.run(|| explorer.answer(question)));
            drop(turn);
        };
        if effort == Effort::Background {
            // A thread cannot take back its priority, so this one is not the pool's. Its workers inherit it.
            let humbly = move || {
                _ = rustix::process::setpriority_process(None, BACKGROUND_NICENESS);
                work();
            };
            thread::Builder::new()
                .spawn(humbly)
                .map_err(|error| failed(format!("cannot start a thread: {error}")))?;
        } else {
            tokio::task::spawn_blocking(work);
        }
        match receiver.await.map_err(|_| failed("roctape failed: see its terminal".into()))? {
            Ok(Reply::Json(reply)) if reply.len() <= MAX_REPLY_BYTES => Ok(reply),
            Ok(Reply::Json(reply)) => Err(Refusal(
                StatusCode::BAD_REQUEST,
                format!(
                    "the reply has {} bytes, and the limit is {MAX_REPLY_BYTES}: ask for less",
                    reply.len()
                ),
            )),
            Ok(Reply::Stale) => {
                Err(Refusal(StatusCode::CONFLICT, "the trace has changed: ask for its outline".into()))
            }
            Err(Error::Unmet(cause)) => Err(Refusal(StatusCode::BAD_REQUEST, cause)),
            Err(error) => Err(failed(error.to_string())),
        }
    }
}

fn failed(cause: String) -> Refusal {
    Refusal(StatusCode::INTERNAL_SERVER_ERROR, cause)
}

//! A live view of recorded processes. It asks them only for their status, and reads the ends of their files.

mod frame;
mod history;
mod monitor;
mod steps;
mod terminal;

use std::io::{self, Write};
use std::sync::mpsc::{self, TryRecvError};
use std::time::Duration;

use roctape_analyzer::table::Screen;

pub use self::monitor::Monitor;
use self::terminal::{Key, Terminal};

/// How soon a new frame or a new size is drawn.
const TICK: Duration = Duration::from_millis(50);

/// Frames one after another, until every process has ended.
pub fn print(monitor: Monitor, count: Option<u64>, screen: Screen, is_json: bool) -> anyhow::Result<()> {
    let count = count.and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX);
    for frame in monitor.take(count) {
        let text = if is_json { frame.json(screen)? } else { frame.text(screen, None)? };
        writeln!(io::stdout(), "{text}")?;
    }
    Ok(())
}

/// Takes the screen until the user quits. The last frame stays on it.
pub fn show(monitor: Monitor, screen: Screen) -> anyhow::Result<()> {
    let terminal = Terminal::take()?;
    // A process that is frozen is slow to answer, and must not hold up the keys.
    let (sender, frames) = mpsc::sync_channel(1);
    let reader = std::thread::Builder::new()
        .name("monitor".into())
        .spawn(move || monitor.into_iter().try_for_each(|frame| sender.send(frame).map_err(drop)))?;
    let (mut reader, mut frame, mut drawn_size) = (Some(reader), None, None);
    loop {
        match frames.try_recv() {
            Ok(next) => (frame, drawn_size) = (Some(next), None),
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => {
                let has_failed = reader.take().is_some_and(|reader| reader.join().is_err());
                anyhow::ensure!(!has_failed, "this is a bug in roctape. The program is not affected");
            }
        }
        let (width, height) = terminal.size();
        if let Some(frame) = frame.as_ref().filter(|_| drawn_size != Some((width, height))) {
            terminal.draw(&frame.text(Screen { width, ..screen }, Some(height))?, height)?;
            drawn_size = Some((width, height));
        }
        match terminal.key(TICK) {
            Some(Key::Quit) => return Ok(()),
            Some(Key::Suspend) => {
                terminal.suspend()?;
                drawn_size = None;
            }
            None => {}
        }
    }
}

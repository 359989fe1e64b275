//! The progress bar: one line on standard error, gone before anything else reaches the terminal.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle, TermLike};
use roctape_analyzer::model::Stage;
use roctape_analyzer::names::{clip, printable};
use rustix::fs::FileType;

/// Quick work shows nothing.
const DELAY: Duration = Duration::from_millis(500);
const STEPS: f64 = 1000.0;
const MIN_WIDTH: u16 = 40;

/// A process has one terminal, and so one bar.
static STATE: Mutex<State> = Mutex::new(State::Waiting);

enum State {
    Waiting,
    Shown(ProgressBar),
    Ended,
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn draw(stage: Option<&Stage>, elapsed: Duration) {
    let mut state = state();
    if elapsed < DELAY || !is_ours() {
        return;
    }
    if let State::Waiting = *state {
        let target = ProgressDrawTarget::term_like(Box::new(Line::default()));
        *state =
            State::Shown(ProgressBar::with_draw_target(Some(STEPS as u64), target).with_elapsed(elapsed));
    }
    let State::Shown(bar) = &*state else { return };
    let fraction = stage.and_then(Stage::fraction);
    let template =
        if fraction.is_some() { "{msg} [{wide_bar}] {percent:>3}% {elapsed}" } else { "{msg}... {elapsed}" };
    bar.set_style(
        ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> "),
    );
    let label = printable(stage.map_or("Working", |stage| &stage.label));
    bar.set_message(clip(&label, usize::from(width()) / 2).to_string());
    bar.set_position((fraction.unwrap_or(0.0) * STEPS) as u64);
}

/// Whether standard error is a terminal that can redraw a line, and we are not a background job on it.
fn is_ours() -> bool {
    let foreground = rustix::termios::tcgetpgrp(io::stderr());
    io::stderr().is_terminal()
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
        && width() >= MIN_WIDTH
        && foreground.ok().is_none_or(|group| group == rustix::process::getpgrp())
}

/// Erases the bar for good. Whoever prints during watched work calls this first.
pub fn end_bar() {
    if let State::Shown(bar) = std::mem::replace(&mut *state(), State::Ended) {
        bar.finish_and_clear();
    }
}

/// Keeps the bar from appearing while the user may be typing. It has not been shown yet.
pub fn without_bar<T>(work: impl FnOnce() -> T) -> T {
    end_bar();
    let result = work();
    *state() = State::Waiting;
    result
}

/// An output whose first byte ends the bar, unless it is a file. A pipe's reader may print it too.
pub struct BesideBar<W> {
    out: W,
    ends_bar: bool,
}

impl<W: std::os::fd::AsFd> BesideBar<W> {
    pub fn new(out: W) -> Self {
        let kind = rustix::fs::fstat(&out).map(|found| FileType::from_raw_mode(found.st_mode));
        Self { out, ends_bar: kind != Ok(FileType::RegularFile) }
    }
}

impl<W: Write> Write for BesideBar<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if std::mem::take(&mut self.ends_bar) {
            end_bar();
        }
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Short of the terminal's, or the echo of Ctrl-C would wrap and leave the bar behind.
fn width() -> u16 {
    terminal_size::terminal_size_of(io::stderr()).map_or(80, |(width, _)| width.0.min(100)).saturating_sub(4)
}

/// The cursor's line on standard error, written in one piece.
#[derive(Debug, Default)]
struct Line(Mutex<String>);

impl TermLike for Line {
    fn width(&self) -> u16 {
        width()
    }

    fn move_cursor_up(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_down(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_right(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_left(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn write_line(&self, text: &str) -> io::Result<()> {
        self.write_str(text)
    }

    fn write_str(&self, text: &str) -> io::Result<()> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push_str(text);
        Ok(())
    }

    fn clear_line(&self) -> io::Result<()> {
        self.write_str("\r\x1b[2K")
    }

    fn flush(&self) -> io::Result<()> {
        let text = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        io::stderr().write_all(text.as_bytes())
    }
}

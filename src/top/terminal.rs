//! The alternate screen and raw keys, given back however we leave.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Signal, getpid, kill_process};
use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};

/// The alternate screen, with no cursor and no wrapping.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &str = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";
const USUAL_SIZE: (usize, usize) = (80, 24);

static ORIGINAL: OnceLock<Termios> = OnceLock::new();
/// Held while drawing, so that nothing is drawn on a screen that was given back.
static IS_TAKEN: Mutex<bool> = Mutex::new(false);

pub enum Key {
    Quit,
    Suspend,
}

pub struct Terminal(());

impl Terminal {
    /// The process must have no other thread yet.
    pub fn take() -> io::Result<Self> {
        _ = ORIGINAL.set(termios::tcgetattr(stdin())?);
        crate::watch::before_stopping(give_back);
        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report_panic(panic);
        }));
        let terminal = Self(());
        terminal.enter().map(|()| terminal)
    }

    fn enter(&self) -> io::Result<()> {
        let (mut is_taken, mut raw) = (IS_TAKEN.lock(), ORIGINAL.wait().clone());
        raw.local_modes -= LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG;
        raw.special_codes[SpecialCodeIndex::VMIN] = 1;
        raw.special_codes[SpecialCodeIndex::VTIME] = 0;
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        *is_taken = true;
        send(ENTER)
    }

    /// Returns once the shell has put us in the foreground again.
    pub fn suspend(&self) -> io::Result<()> {
        give_back();
        kill_process(getpid(), Signal::TSTP)?;
        self.enter()
    }

    /// Columns and lines.
    pub fn size(&self) -> (usize, usize) {
        let size = terminal_size::terminal_size_of(stdout());
        size.map_or(USUAL_SIZE, |(width, height)| (width.0.into(), height.0.into()))
    }

    /// Over what was there, so that it does not flicker.
    pub fn draw(&self, text: &str, height: usize) -> io::Result<()> {
        let mut lines = text.lines();
        let line = |row| format!("\x1b[{row}H\x1b[2K{}", lines.next().unwrap_or_default());
        let page: String = (1..=height).map(line).collect();
        let is_taken = IS_TAKEN.lock();
        if *is_taken { send(&page) } else { Ok(()) }
    }

    /// A terminal that is gone counts as `q`.
    pub fn key(&self, timeout: Duration) -> Option<Key> {
        let mut input = libc::pollfd { fd: libc::STDIN_FILENO, events: libc::POLLIN, revents: 0 };
        // SAFETY: the list has one entry.
        if unsafe { libc::poll(&mut input, 1, timeout.as_millis() as i32) } <= 0 {
            return None;
        }
        let mut key = [0];
        match (rustix::io::read(stdin(), &mut key), key[0]) {
            (Ok(0) | Err(_), _) | (_, b'q' | b'Q' | b'\x03' | b'\x04' | b'\x1c') => Some(Key::Quit),
            (_, b'\x1a') => Some(Key::Suspend),
            _ => None,
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    // Drawing may be stuck on a terminal that takes no output.
    let mut is_taken = IS_TAKEN.try_lock_for(Duration::from_secs(1));
    if is_taken.as_deref_mut().is_some_and(std::mem::take) {
        _ = send(LEAVE);
    }
    ORIGINAL.get().map(|original| termios::tcsetattr(stdin(), OptionalActions::Now, original));
}

fn send(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush())
}

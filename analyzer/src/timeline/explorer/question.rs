//! What the served page asks, as `web/src/served.ts` writes it, and the limits on that.

use serde::Deserialize;

use super::shapes::Screen;
use crate::model::{Error, Result, Window};
use crate::timeline::insights;

/// Tracks or counters times pixels, in one question. A pixel gives at most two shapes.
const MAX_CELLS: u64 = 200_000;
const MAX_SEARCH_BYTES: usize = 4096;

/// Times are the page's: any double, though events have whole ones.
#[derive(Debug, Deserialize)]
#[serde(tag = "ask", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Ask {
    /// The reply is null if the outline is still that of the `known` revision.
    Outline {
        known: Option<u64>,
    },
    Shapes {
        tracks: Vec<usize>,
        start_ns: f64,
        end_ns: f64,
        pixel_ns: f64,
    },
    Samples {
        counters: Vec<usize>,
        start_ns: f64,
        end_ns: f64,
        pixel_ns: f64,
    },
    Details {
        track: usize,
        id: u64,
        start_ns: f64,
        end_ns: f64,
        events: u64,
    },
    /// An infinite start comes as null: the search then begins at the first or last match.
    Search {
        text: String,
        start_ns: Option<f64>,
        track: Option<f64>,
        backward: bool,
    },
    Statistics {
        tracks: Vec<usize>,
        start_ns: f64,
        end_ns: f64,
    },
    /// Has the counters worked out. They are in the next outline.
    Counters,
    Insight {
        question: insights::Question,
        stretch: Option<(f64, f64)>,
    },
}

#[derive(Debug, Deserialize)]
pub struct Question {
    /// Of the outline whose numbers it uses.
    pub(super) generation: Option<u64>,
    #[serde(flatten)]
    pub(super) ask: Ask,
}

/// How long a question may take, so that slow ones need not hold up quick ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// In proportion to the screen.
    Glance,
    /// It may read the whole trace, and someone is waiting.
    Scan,
    /// An analysis, beside which the timeline must stay quick.
    Background,
}

impl Question {
    pub fn effort(&self) -> Effort {
        match self.ask {
            Ask::Outline { .. } | Ask::Shapes { .. } | Ask::Samples { .. } => Effort::Glance,
            Ask::Details { .. } | Ask::Search { .. } | Ask::Statistics { .. } => Effort::Scan,
            Ask::Counters | Ask::Insight { .. } => Effort::Background,
        }
    }
}

/// `None` if no whole moment of trace time is on it.
pub(super) fn screen(rows: usize, start_ns: f64, end_ns: f64, pixel_ns: f64) -> Result<Option<Screen>> {
    if pixel_ns <= 0.0 {
        return Err(Error::Unmet("pixelNs must be positive".into()));
    }
    let cells = ((end_ns - start_ns) / pixel_ns).max(1.0) * rows as f64;
    if cells > MAX_CELLS as f64 {
        return Err(Error::Unmet(format!(
            "rows times pixels is {cells:.0}, and the limit is {MAX_CELLS}: ask for fewer at a time"
        )));
    }
    // A whole duration is less than the pixel just if it is less than the pixel rounded up.
    let screen =
        Screen { start_ns: start_ns.ceil() as u64, end_ns: end_ns as u64, pixel_ns: pixel_ns.ceil() as u64 };
    Ok((end_ns >= 0.0 && screen.start_ns <= screen.end_ns).then_some(screen))
}

/// The whole moments of a half-open stretch.
pub(super) fn window(start_ns: f64, end_ns: f64) -> Window {
    Window { since_ns: start_ns.ceil() as u64, until_ns: end_ns.ceil() as u64 }
}

/// In order, each once.
pub(super) fn numbers(mut numbers: Vec<usize>, count: usize, what: &str) -> Result<Vec<usize>> {
    numbers.sort_unstable();
    numbers.dedup();
    match numbers.last() {
        Some(last) if *last >= count => {
            Err(Error::Unmet(format!("there is no {what} {last}: the trace has {count}")))
        }
        _ => Ok(numbers),
    }
}

pub(super) fn search_text(text: &str) -> Result<String> {
    match text.len() <= MAX_SEARCH_BYTES {
        true => Ok(text.to_lowercase()),
        false => Err(Error::Unmet(format!("a search has at most {MAX_SEARCH_BYTES} bytes"))),
    }
}

/// Where a search begins.
pub(super) fn search_key(start_ns: Option<f64>, track: Option<f64>, backward: bool) -> super::search::Key {
    let outermost = if backward { i64::MAX } else { -1 };
    match start_ns {
        None => (if backward { i128::MAX } else { -1 }, outermost),
        Some(start_ns) if start_ns.fract() != 0.0 => (start_ns.floor() as i128, i64::MAX),
        Some(start_ns) => (start_ns as i128, track.map_or(outermost, |track| track as i64)),
    }
}

//! Spreads a shelf's shapes over tracks in which none overlap, so that no event hides another.

use super::shape::Shape;

/// The most tracks for one shelf. Shapes that fit in none are merged into the last.
pub(super) const MAX_TRACKS: usize = 64;

pub(super) fn overflow_warning() -> String {
    format!("where more than {MAX_TRACKS} events overlap in a lane, the rest are merged in its last row")
}

#[derive(Default)]
pub(super) struct Tracks {
    pub tracks: Vec<Vec<Shape>>,
    /// Whether some shelf needed more than [`MAX_TRACKS`].
    pub overflowed: bool,
}

impl Tracks {
    /// Puts each of `shapes`, which are sorted by start, in the first track with room. Returns the new tracks.
    pub fn add(&mut self, shapes: Vec<Shape>) -> std::ops::Range<usize> {
        let first = self.tracks.len();
        for shape in shapes {
            let own = &mut self.tracks[first..];
            let has_room = |track: &Vec<Shape>| {
                track.last().is_none_or(|last| last.extent.end_ns <= shape.extent.start_ns)
            };
            if let Some(index) = own.iter().position(has_room) {
                own[index].push(shape);
            } else if let Some(last) = own.get_mut(MAX_TRACKS - 1).and_then(|track| track.last_mut()) {
                last.absorb(shape.extent, || shape.caption);
                self.overflowed = true;
            } else {
                self.tracks.push(vec![shape]);
            }
        }
        first..self.tracks.len()
    }
}

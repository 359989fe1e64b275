//! Which lanes and counters a picture of bounded height shows.

use std::cmp::Reverse;

use crate::timeline::drawing::Drawing;
use crate::timeline::outline::{Counter, Group, Lane};
use crate::units::counted;

const MAX_ROWS: usize = 120;
const MAX_LANE_ROWS: usize = 16;
/// What a group's name, a lane or a counter takes at least.
const MIN_ROWS: usize = 2;

#[derive(Clone, Copy)]
pub enum Band<'a> {
    /// With the tracks that are shown.
    Lane(&'a Lane, &'a [usize]),
    Counter(&'a Counter),
}

pub struct Choice<'a> {
    /// In the order of the page.
    pub groups: Vec<(&'a Group, Vec<Band<'a>>)>,
    pub left_out_events: u64,
    left_out_counters: u64,
}

/// What is shown first when not all fits.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Gpu,
    BusiestThread,
    Counter,
    Thread(Reverse<u64>),
}

impl<'a> Choice<'a> {
    pub fn new(drawing: &'a Drawing) -> Self {
        let events = |tracks: &[usize]| -> u64 {
            tracks.iter().flat_map(|&track| &drawing.tracks()[track]).map(|shape| shape.extent.events).sum()
        };
        let mut wanted = Vec::new();
        for (process, group) in drawing.outline.groups.iter().enumerate() {
            let threads = group.lanes.iter().filter(|lane| !lane.gpu);
            let busiest = threads.min_by_key(|lane| Reverse(events(&lane.tracks))).map(|lane| lane.key);
            let lanes = group.lanes.iter().map(|lane| {
                let need = match lane.gpu {
                    true => Need::Gpu,
                    false if busiest == Some(lane.key) => Need::BusiestThread,
                    false => Need::Thread(Reverse(events(&lane.tracks))),
                };
                (need, Band::Lane(lane, &lane.tracks[..lane.tracks.len().min(MAX_LANE_ROWS)]))
            });
            let counters = group.counters.iter().map(|counter| (Need::Counter, Band::Counter(counter)));
            wanted.extend(
                lanes.chain(counters).enumerate().map(|(place, (need, band))| (need, process, place, band)),
            );
        }
        wanted.sort_by(|one, other| one.0.cmp(&other.0));

        let mut chosen = vec![Vec::new(); drawing.outline.groups.len()];
        let (mut rows, mut left_out_events, mut left_out_counters) = (0, drawing.outline.events, 0);
        for (_, process, place, band) in wanted {
            let tracks = if let Band::Lane(_, tracks) = band { tracks } else { &[] };
            let needed = tracks.len().max(MIN_ROWS) + if chosen[process].is_empty() { MIN_ROWS } else { 0 };
            if rows + needed <= MAX_ROWS {
                rows += needed;
                left_out_events -= events(tracks);
                chosen[process].push((place, band));
            } else {
                left_out_counters += u64::from(matches!(band, Band::Counter(_)));
            }
        }
        let groups = drawing.outline.groups.iter().zip(chosen).filter(|(_, bands)| !bands.is_empty());
        let groups = groups.map(|(group, mut bands)| {
            bands.sort_by_key(|&(place, _)| place);
            (group, bands.into_iter().map(|(_, band)| band).collect())
        });
        Self { groups: groups.collect(), left_out_events, left_out_counters }
    }

    pub fn warning(&self) -> Option<String> {
        let parts =
            [(self.left_out_events, "event", "events"), (self.left_out_counters, "counter", "counters")];
        let parts = Vec::from_iter(
            parts.into_iter().filter(|part| part.0 > 0).map(|(count, one, many)| counted(count, one, many)),
        );
        (!parts.is_empty()).then(|| {
            format!(
                "a picture has room for {MAX_ROWS} rows, and {MAX_LANE_ROWS} in a lane, so this one leaves out {}: \
                 choose with --rank, --gpu, --range or --name, or write a page",
                parts.join(" and "),
            )
        })
    }
}

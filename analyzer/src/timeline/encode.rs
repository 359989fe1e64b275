//! Writes the page: the template that `analyzer/web` builds, with the data in some of its elements.
//!
//! The data is base64 of gzip, so no text of a trace can be taken for markup. `embedded-data.ts` reads it.
//! It is one line of JSON ([`Head`]), and then, in LEB128 numbers, the texts, every track's shapes and
//! every counter's samples:
//!
//! ```text
//! text:       length, UTF-8
//! one event:  gap since the shape before, duration, 1,            kind, name, launch if GPU work, each field
//! several:    gap since the shape before, duration, events, busy, kind, name, the full name if a kernel
//! one change: time since the sample before, 0, value
//! several:    time since the sample before, 1, last, least, greatest
//! ```
//!
//! A kind or a name is a position in its list. A field is a `Word`. So is a launch: the zigzag step from
//! the track's last launch, counted in the shapes of all tracks. A value is a whole number plus one, or
//! else 0 and the eight bytes of a double.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use super::counters::Sample;
use super::drawing::Drawing;
use super::kind::{Description, Kind};
use super::outline::Outline;
use super::shape::{Shape, Word};

const TEMPLATE: &str = include_str!("../../web/dist/page.html");
const PLACEHOLDER: &str = "@TRACE@";
const BEFORE_POLICY: &str = r#"http-equiv="Content-Security-Policy" content=""#;
/// A browser's strings stop near 512 MB, and long before that they stall it. Base64 takes bytes in threes.
const BLOCK_BYTES: usize = 3 << 20;
const BETWEEN_BLOCKS: &str = r#"</script><script class="more-trace" type="application/octet-stream">"#;
const BEFORE_INSIGHTS: &str = r#"</script><script id="insights" type="application/json">"#;

#[derive(Serialize)]
struct Head<'a> {
    outline: &'a Outline,
    kinds: [Description; Kind::ALL.len()],
    /// How many there are.
    texts: usize,
    /// The number of shapes in each track.
    tracks: Vec<usize>,
    /// The number of samples of each counter.
    counters: Vec<usize>,
}

/// The most data that a page of this size has room for.
pub(super) fn room_in(page_bytes: u64) -> usize {
    let seams = page_bytes as usize / BLOCK_BYTES * BETWEEN_BLOCKS.len() + BEFORE_INSIGHTS.len();
    (page_bytes as usize).saturating_sub(TEMPLATE.len() + seams) / 4 * 3
}

/// The data of a page, or its size if that is more than `room_bytes`.
pub(super) fn pack(drawing: &Drawing, room_bytes: usize) -> Result<Vec<u8>, usize> {
    let mut packed = Capped { kept: Vec::new(), offered_bytes: 0, room_bytes };
    let write = |packed: &mut Capped| {
        let mut out = BufWriter::new(GzEncoder::new(packed, Compression::default()));
        write_data(drawing, &mut out)?;
        out.into_inner()?.try_finish()
    };
    write(&mut packed).expect("memory takes every write");
    if packed.offered_bytes <= room_bytes { Ok(packed.kept) } else { Err(packed.offered_bytes) }
}

/// `insights` is what [`super::insights::pack`] made.
pub(super) fn write_page(data: &[u8], insights: &str, out: &mut impl Write) -> io::Result<()> {
    let (before, after) = TEMPLATE.split_once(PLACEHOLDER).expect("the template has a place for the data");
    for (position, block) in data.chunks(BLOCK_BYTES).enumerate() {
        out.write_all(if position == 0 { before } else { BETWEEN_BLOCKS }.as_bytes())?;
        out.write_all(STANDARD.encode(block).as_bytes())?;
    }
    write!(out, "{BEFORE_INSIGHTS}{insights}{after}")
}

/// The page without data, which asks its server instead, and the policy that lets it.
pub(super) fn served_page() -> (String, String) {
    let (_, rest) = TEMPLATE.split_once(BEFORE_POLICY).expect("the template has a policy");
    let offline = rest.split('"').next().unwrap_or_default();
    let policy = format!("{offline}; connect-src 'self'");
    (TEMPLATE.replacen(offline, &policy, 1).replacen(PLACEHOLDER, "", 1), policy)
}

/// Keeps what fits, and counts it all.
struct Capped {
    kept: Vec<u8>,
    offered_bytes: usize,
    room_bytes: usize,
}

impl Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.offered_bytes += bytes.len();
        if self.offered_bytes <= self.room_bytes {
            self.kept.extend_from_slice(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_data(drawing: &Drawing, out: &mut impl Write) -> io::Result<()> {
    let head = Head {
        outline: &drawing.outline,
        kinds: Kind::ALL.map(Kind::description),
        texts: drawing.texts().texts().len(),
        tracks: drawing.tracks().iter().map(Vec::len).collect(),
        counters: drawing.counters.series.iter().map(|series| series.samples.len()).collect(),
    };
    serde_json::to_writer(&mut *out, &head)?;
    out.write_all(b"\n")?;
    for text in drawing.texts().texts() {
        write_number(text.len() as u64, out)?;
        out.write_all(text.as_bytes())?;
    }
    let (mut tracks, mut first_shape) = (drawing.tracks(), 0);
    // Call ids are a process's own, and its tracks lie together.
    for group in &drawing.outline.groups {
        let in_lanes: usize = group.lanes.iter().map(|lane| lane.tracks.len() + lane.pauses.len()).sum();
        let own;
        (own, tracks) = tracks.split_at(group.pauses.len() + in_lanes);
        let shapes = own.iter().flatten().zip(first_shape..);
        let calls =
            shapes.filter(|(shape, _)| shape.caption.kind.is_call() && shape.caption.call != Word::default());
        let calls = calls.map(|(shape, position)| (shape.caption.call.0, position)).collect();
        for track in own {
            write_track(track, &calls, out)?;
            first_shape += track.len() as i64;
        }
    }
    drawing.counters.series.iter().try_for_each(|series| write_samples(&series.samples, out))
}

/// `calls` has the position of each call that has a shape to itself.
fn write_track(track: &[Shape], calls: &HashMap<u64, i64>, out: &mut impl Write) -> io::Result<()> {
    let (mut previous_end_ns, mut previous_launch) = (0, 0);
    for Shape { extent, caption } in track {
        let times = [extent.start_ns - previous_end_ns, extent.end_ns - extent.start_ns, extent.events];
        let busy_ns = (extent.events > 1).then_some(extent.busy_ns);
        let names = [caption.kind as u64, caption.name.0 - 1];
        let launch = (extent.events == 1 && caption.kind.is_gpu_work()).then(|| {
            let step = calls
                .get(&caption.call.0)
                .map(|&launch| launch - std::mem::replace(&mut previous_launch, launch));
            Word::from(step.map(|step| ((step << 1) ^ (step >> 63)) as u64)).0
        });
        let fields = caption.fields.iter().map(|word| word.0);
        for number in times.into_iter().chain(busy_ns).chain(names).chain(launch).chain(fields) {
            write_number(number, out)?;
        }
        previous_end_ns = extent.end_ns;
    }
    Ok(())
}

fn write_samples(samples: &[Sample], out: &mut impl Write) -> io::Result<()> {
    let mut previous_ns = 0;
    for &Sample { time_ns, min, max, last } in samples {
        let is_merged = min != max;
        write_number(time_ns - previous_ns, out)?;
        write_number(is_merged.into(), out)?;
        for value in [last, min, max].into_iter().take(if is_merged { 3 } else { 1 }) {
            write_value(value, out)?;
        }
        previous_ns = time_ns;
    }
    Ok(())
}

fn write_value(value: f64, out: &mut impl Write) -> io::Result<()> {
    let whole = (value as u64).min(1 << 52);
    if whole as f64 == value {
        return write_number(whole + 1, out);
    }
    write_number(0, out)?;
    out.write_all(&value.to_le_bytes())
}

fn write_number(mut number: u64, out: &mut impl Write) -> io::Result<()> {
    while number >= 0x80 {
        out.write_all(&[number as u8 | 0x80])?;
        number >>= 7;
    }
    out.write_all(&[number as u8])
}

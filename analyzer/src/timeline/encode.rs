//! Writes the page: the template that `analyzer/web` builds, with the data in one of its elements.
//!
//! The data is base64 of gzip, so no text of a trace can be taken for markup. `embedded.ts` reads it.
//! It is one line of JSON ([`Head`]) and then every track's shapes, as LEB128 numbers:
//!
//! ```text
//! one event:  gap since the shape before, duration, 1,            kind, name, each field of the kind
//! several:    gap since the shape before, duration, events, busy, kind, name
//! ```
//!
//! A kind or a name is a position in the head's list. A field is a `Word`.

use std::io::{self, BufWriter, Write};

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use super::kind::{Description, Kind};
use super::outline::Outline;
use super::shape::{Shape, TextPool};

const TEMPLATE: &str = include_str!("../../web/dist/page.html");
const PLACEHOLDER: &str = "@TRACE@";

#[derive(Serialize)]
struct Head<'a> {
    outline: &'a Outline,
    kinds: [Description; Kind::ALL.len()],
    texts: Vec<&'a str>,
    /// The number of shapes in each track.
    tracks: Vec<usize>,
}

pub(super) fn write_page(
    outline: &Outline,
    tracks: &[Vec<Shape>],
    texts: &TextPool,
    out: &mut impl Write,
) -> io::Result<()> {
    let (before, after) = TEMPLATE.split_once(PLACEHOLDER).expect("the template has a place for the data");
    out.write_all(before.as_bytes())?;

    let mut data = BufWriter::new(GzEncoder::new(EncoderWriter::new(out, &STANDARD), Compression::default()));
    let head = Head {
        outline,
        kinds: Kind::ALL.map(Kind::description),
        texts: texts.texts().collect(),
        tracks: tracks.iter().map(Vec::len).collect(),
    };
    serde_json::to_writer(&mut data, &head)?;
    data.write_all(b"\n")?;
    for track in tracks {
        write_track(track, &mut data)?;
    }

    let out = data.into_inner()?.finish()?.finish()?;
    out.write_all(after.as_bytes())
}

fn write_track(track: &[Shape], out: &mut impl Write) -> io::Result<()> {
    let mut previous_end_ns = 0;
    for Shape { extent, caption } in track {
        let times = [extent.start_ns - previous_end_ns, extent.end_ns - extent.start_ns, extent.events];
        let busy_ns = (extent.events > 1).then_some(extent.busy_ns);
        let names = [caption.kind as u64, caption.name.0 - 1];
        let fields = caption.fields.iter().map(|word| word.0);
        for number in times.into_iter().chain(busy_ns).chain(names).chain(fields) {
            write_number(number, out)?;
        }
        previous_end_ns = extent.end_ns;
    }
    Ok(())
}

fn write_number(mut number: u64, out: &mut impl Write) -> io::Result<()> {
    while number >= 0x80 {
        out.write_all(&[number as u8 | 0x80])?;
        number >>= 7;
    }
    out.write_all(&[number as u8])
}

//! Writes SVG with plain attributes only: slide programs read no style sheets.

use std::fmt::{Arguments, Write};

use crate::names::{printable, width};

#[derive(Clone, Copy)]
pub struct Font<'a> {
    pub size: f64,
    pub colour: &'a str,
    pub is_bold: bool,
}

impl<'a> Font<'a> {
    pub const fn new(size: f64, colour: &'a str) -> Self {
        Self { size, colour, is_bold: false }
    }

    pub const fn bold(self) -> Self {
        Self { is_bold: true, ..self }
    }

    /// The viewer chooses the font, so this is a guess on the wide side.
    pub fn width(self, text: &str) -> f64 {
        let ems = |c: char| match c {
            'i' | 'j' | 'l' | 'f' | 't' | 'r' | 'I' | ' ' | '.' | ',' | ':' | '(' | ')' | '/' | '-' | '·' => {
                0.37
            }
            'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' => 0.98,
            'A'..='Z' | '<' | '>' | '&' | '=' | '+' | '#' => 0.76,
            _ => 0.62 * width(c.encode_utf8(&mut [0; 4])).max(1) as f64,
        };
        text.chars().map(ems).sum::<f64>() * self.size * if self.is_bold { 1.12 } else { 1.0 }
    }

    /// The printable text, or as much of its beginning as fits and an ellipsis; `None` if too little does.
    pub fn fit(self, text: &str, room: f64) -> Option<String> {
        // No character is this narrow, and a name may be 16 KiB long.
        let text = &text[..text.floor_char_boundary((room.max(0.0) * 2.0) as usize + 8)];
        let text = printable(text);
        if self.width(&text) <= room {
            return Some(text.into());
        }
        let mut left = room - self.width("…");
        let fits = |c: &char| {
            left -= self.width(c.encode_utf8(&mut [0; 4]));
            left >= 0.0
        };
        let beginning: String = text.chars().take_while(fits).collect();
        (beginning.chars().count() >= 3).then(|| beginning + "…")
    }
}

#[derive(Default)]
pub struct Svg(pub String);

impl Svg {
    /// For markup that holds no text of a trace.
    pub fn element(&mut self, markup: Arguments) {
        writeln!(self.0, "{markup}").expect("a string takes every write");
    }

    pub fn rect(&mut self, x: f64, y: f64, width: f64, height: f64, fill: &str) {
        self.element(format_args!(
            r#"<rect x="{x:.1}" y="{y}" width="{width:.1}" height="{height}" fill="{fill}"/>"#
        ));
    }

    /// Text that begins at `x`, is centred on `y` and is cut to `room`. Returns about where it ends.
    pub fn text(&mut self, x: f64, y: f64, room: f64, font: Font, text: &str) -> f64 {
        let Some(text) = font.fit(text, room).filter(|text| !text.is_empty()) else { return x };
        self.place_text(x, y, font, "", &text);
        x + font.width(&text)
    }

    /// Text that ends at `x`.
    pub fn text_before(&mut self, x: f64, y: f64, font: Font, text: &str) {
        self.place_text(x, y, font, r#" text-anchor="end""#, text);
    }

    fn place_text(&mut self, x: f64, y: f64, font: Font, anchor: &str, text: &str) {
        let Font { size, colour, is_bold } = font;
        let (baseline, text) = (y + 0.35 * size, escape(text));
        let weight = if is_bold { r#" font-weight="bold""# } else { "" };
        self.element(format_args!(
            r#"<text x="{x:.1}" y="{baseline:.1}" font-size="{size}" fill="{colour}"{weight}{anchor}>{text}</text>"#
        ));
    }
}

/// As an element's content. XML has no way at all to write control characters, U+FFFE and U+FFFF.
pub fn escape(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

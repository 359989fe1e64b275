//! The colours of the page's light theme (`web/src/theme.ts`), in sRGB, which slide programs read.
//! Kernels have their own, since a picture has only its legend to tell them by.

use super::legend::ENTRIES;
use crate::timeline::kind::Kind;

pub const BAND: &str = "#eff1f5";
pub const GPU_BAND: &str = "#f8faff";
pub const LINE: &str = "#e0e3ea";
pub const TEXT: &str = "#1a1f2b";
pub const MUTED: &str = "#626b7e";
pub const ACCENT: &str = "#e5484d";
pub const GPU: &str = "#4763e4";
pub const WARNING: &str = "#7a4b00";
pub const WARNING_FILL: &str = "#fff3d6";

const HUES: [f64; 9] = [262.0, 178.0, 305.0, 228.0, 150.0, 342.0, 284.0, 203.0, 128.0];
const AMBER: f64 = 72.0;
const RED: f64 = 25.0;
const SHADES: [f64; 7] = [-0.12, -0.08, -0.04, 0.0, 0.04, 0.08, 0.12];
/// Lightness and hue, far apart in both.
const LEGEND: [(f64, f64); ENTRIES] =
    [(0.68, 262.0), (0.74, 150.0), (0.78, 350.0), (0.83, 203.0), (0.64, 312.0), (0.89, 112.0)];

pub struct Paint {
    pub fill: String,
    pub text: String,
}

impl Paint {
    /// Of the kernel at this place in the legend.
    pub(super) fn in_legend(place: usize) -> Self {
        let (lightness, hue) = LEGEND[place];
        Self { fill: oklch(lightness, 0.135, hue), text: oklch(0.2, 0.04, hue) }
    }

    /// Kernels that the legend lacks are greyish, so that none passes for one that it has.
    pub(super) fn of(kind: Kind, name: &str) -> Self {
        let soft = |(hue, shade): (f64, f64), chroma| {
            (oklch(0.87 + shade * 0.35, chroma, hue), oklch(0.28, 0.03, hue))
        };
        let (fill, text) = match kind {
            Kind::Kernel => {
                let (hue, shade) = tint(name.chars());
                (oklch(0.74 + shade, 0.02, hue), oklch(0.2, 0.04, hue))
            }
            Kind::Copy => (oklch(0.8, 0.15, AMBER), oklch(0.25, 0.05, AMBER)),
            Kind::FailedCall | Kind::Mark => (oklch(0.6, 0.2, RED), "#ffffff".into()),
            Kind::Range | Kind::ProcessRange => {
                soft(tint(name.chars().filter(|c| !c.is_ascii_digit())), 0.075)
            }
            Kind::Wait => soft((AMBER, 0.0), 0.05),
            Kind::Call | Kind::Pause => ("#b9c2d4".into(), "#1f2738".into()),
        };
        Self { fill, text }
    }
}

/// A hue and a shade, by the page's hash: FNV-1a of each character's first UTF-16 unit.
fn tint(name: impl Iterator<Item = char>) -> (f64, f64) {
    let units = name.map(|character| character.encode_utf16(&mut [0; 2])[0]);
    let hash =
        units.fold(0x811c_9dc5u32, |hash, unit| (hash ^ u32::from(unit)).wrapping_mul(0x0100_0193)) as usize;
    (HUES[(hash >> 16) % HUES.len()], SHADES[(hash >> 4) % SHADES.len()])
}

/// The matrices are those that define the Oklab colour space.
fn oklch(lightness: f64, chroma: f64, hue: f64) -> String {
    let (a, b) = (chroma * hue.to_radians().cos(), chroma * hue.to_radians().sin());
    let [long, medium, short] =
        [(0.396_337_78, 0.215_803_76), (-0.105_561_35, -0.063_854_17), (-0.089_484_18, -1.291_485_55)]
            .map(|(of_a, of_b)| (lightness + of_a * a + of_b * b).powi(3));
    let [red, green, blue] = [
        [4.076_741_66, -3.307_711_59, 0.230_969_93],
        [-1.268_438, 2.609_757_4, -0.341_319_4],
        [-0.004_196_09, -0.703_418_61, 1.707_614_7],
    ]
    .map(|row| {
        let linear = (row[0] * long + row[1] * medium + row[2] * short).clamp(0.0, 1.0);
        let encoded =
            if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 };
        (encoded * 255.0).round() as u8
    });
    format!("#{red:02x}{green:02x}{blue:02x}")
}

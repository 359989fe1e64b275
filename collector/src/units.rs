//! Numbers as people read and write them.

use crate::format::tables::Unit;

/// `1,234,567`.
pub fn count(value: impl Into<u128>) -> String {
    let digits = value.into().to_string();
    let mut text = String::new();
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position) % 3 == 0 {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 copy`, `1,024 copies`.
pub fn counted(value: u64, one: &str, many: &str) -> String {
    format!("{} {}", count(value), if value == 1 { one } else { many })
}

/// `256 ns`, `7.68 µs`, `1.50 s`.
pub fn duration(ns: impl Into<u128>) -> String {
    scaled(ns.into() as f64, 1000.0, &["ns", "µs", "ms", "s"])
}

/// `1234.567ms`: a value for `--since` that is at most a microsecond before the moment.
pub fn moment(ns: u64) -> String {
    format!("{}.{:03}ms", ns / 1_000_000, ns / 1000 % 1000)
}

/// `512 B`, `4.00 MiB`.
pub fn bytes(bytes: impl Into<u128>) -> String {
    scaled(bytes.into() as f64, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB", "PiB"])
}

/// `25.1 GB/s`: in powers of ten, as links are rated.
pub fn bandwidth(bytes_per_second: f64) -> String {
    scaled(bytes_per_second, 1000.0, &["B/s", "kB/s", "MB/s", "GB/s", "TB/s"])
}

/// `22.6 TFLOP/s`.
pub fn flops(per_second: f64) -> String {
    scaled(per_second, 1000.0, &["FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s"])
}

/// `12.5 kJ`.
pub fn energy(joules: f64) -> String {
    scaled(joules * 1000.0, 1000.0, &["mJ", "J", "kJ", "MJ", "GJ"])
}

/// A sensor's or a counter's value: `1.70 GHz`, `65 °C`.
pub fn reading(value: f64, unit: Unit) -> String {
    match unit {
        Unit::Percent => percent(value),
        Unit::Bytes => bytes(value as u128),
        Unit::BytesPerSecond => bandwidth(value),
        Unit::PerSecond => scaled(value, 1000.0, &["/s", "k/s", "M/s", "G/s"]),
        Unit::Hertz => scaled(value, 1000.0, &["Hz", "kHz", "MHz", "GHz"]),
        Unit::Watts => scaled(value, 1000.0, &["W", "kW"]),
        Unit::Celsius => format!("{value:.0} °C"),
        Unit::Number if value >= 0.0 && value.fract() == 0.0 => count(value as u128),
        Unit::Number if value.abs() < 0.01 => format!("{value:.2e}"),
        Unit::Number => format!("{value:.2}"),
    }
}

/// `42.5%`. What is nearly nothing or nearly all does not pass for it.
pub fn percent(percent: f64) -> String {
    match percent {
        _ if percent > 0.0 && percent < 0.05 => "<0.1%".into(),
        _ if (99.95..100.0).contains(&percent) => ">99.9%".into(),
        _ => format!("{percent:.1}%"),
    }
}

/// Three significant digits in the largest unit that keeps the number at 1 or more.
fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= step - 0.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    let decimals = match value {
        _ if unit == 0 || value >= 99.95 => 0,
        _ if value >= 9.995 => 1,
        _ => 2,
    };
    format!("{value:.decimals$} {}", units[unit])
}

/// The nanoseconds in `1.5s`, `200ms` or the like, exactly.
pub fn parse_duration(text: &str) -> Result<u64, String> {
    let advice = || "write a number and a unit (ns, us, ms, s, min or h), such as 1.5s or 200ms".to_owned();
    let text = text.trim();
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let fraction = &fraction[..fraction.len().min(18)];
    let digits: u128 = format!("{whole}{fraction}").parse().map_err(|_| advice())?;
    let unit_ns: u128 = match unit.trim_start() {
        "" if digits == 0 => 1,
        "ns" => 1,
        "us" | "µs" | "μs" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" | "min" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return Err(advice()),
    };
    let ns = digits.checked_mul(unit_ns).map(|ns| ns / 10u128.pow(fraction.len() as u32));
    ns.and_then(|ns| ns.try_into().ok()).ok_or_else(|| "that is longer than any trace".into())
}

/// The bytes in `16MiB`, `1.5 MB` or the like. `16M` is `16MiB`.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    let advice = || "write a number and a unit (B, kB, KiB, MB, MiB, GB or GiB), such as 16MiB".to_owned();
    let text = text.trim();
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let unit_bytes: u64 = match unit.trim_start().to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "kb" => 1_000,
        "mb" => 1_000_000,
        "gb" => 1_000_000_000,
        "tb" => 1_000_000_000_000,
        "k" | "kib" => 1 << 10,
        "m" | "mib" => 1 << 20,
        "g" | "gib" => 1 << 30,
        "t" | "tib" => 1 << 40,
        _ => return Err(advice()),
    };
    number.parse().map(|number: f64| (number * unit_bytes as f64).round() as u64).map_err(|_| advice())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_unit() {
        let shown =
            [0u64, 999, 1_000, 7_680, 9_996, 99_960, 999_499, 999_500, 7_200_000_000_000].map(duration);
        let expected =
            ["0 ns", "999 ns", "1.00 µs", "7.68 µs", "10.0 µs", "100 µs", "999 µs", "1.00 ms", "7200 s"];
        assert_eq!(shown, expected);
        assert_eq!([1023u64, 4 << 20].map(bytes), ["1023 B", "4.00 MiB"]);
        assert_eq!([0u64, 999, 1_000, 12_345_678].map(count), ["0", "999", "1,000", "12,345,678"]);
        assert_eq!([0.0, 0.01, 99.99, 100.0].map(percent), ["0.0%", "<0.1%", ">99.9%", "100.0%"]);
    }

    #[test]
    fn sizes_parse_in_powers_of_two_and_of_ten() {
        let sizes = ["4096", "16MiB", "16m", "1.5 MB", ".5GiB"].map(|text| parse_bytes(text).unwrap());
        assert_eq!(sizes, [4096, 16 << 20, 16 << 20, 1_500_000, 512 << 20]);
        for text in ["", "MiB", "-1MiB", "1e3", "16 megs"] {
            assert!(parse_bytes(text).is_err(), "{text}");
        }
    }

    #[test]
    fn durations_parse_exactly() {
        for (text, ns) in [
            ("1.5s", 1_500_000_000),
            ("200ms", 200_000_000),
            ("7.68 µs", 7_680),
            (".5min", 30_000_000_000),
            ("0", 0),
            ("9007199.254740993s", 9_007_199_254_740_993),
        ] {
            assert_eq!(parse_duration(text), Ok(ns), "{text}");
        }
        for text in ["", "5", "ms", "-1s", "1.2.3s", "1e3ms", "9999999999h"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}

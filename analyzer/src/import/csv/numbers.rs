//! Numbers as profilers write them, and as spreadsheets write them again.

/// Why a cell is not a number: the end of a sentence about it.
pub(super) type Why = &'static str;

const NOT_WHOLE: Why = "is not a whole number of 0 or more";
const NOT_A_NUMBER: Why = "is not a number";
const TOO_LARGE: Why = "is too large";
const ROUNDED: Why = "was rounded, as spreadsheets do to long numbers: use the file that the profiler wrote";
const AMBIGUOUS: Why = "could have a decimal mark or a thousands separator: save the file with decimal points \
                        and without thousands separators";
/// Up to here a float holds every integer.
const MAX_EXACT_FLOAT: u64 = 1 << 53;

/// What a file shows of how it writes fractions.
#[derive(Clone, Copy, Debug)]
pub(super) struct Notation {
    /// `.` or `,`, where some cell leaves no doubt.
    pub decimal_mark: Option<char>,
    pub separator: u8,
}

/// A number taken apart, without its thousands separators.
struct Parts<'a> {
    whole: String,
    fraction: &'a str,
    exponent: Option<i32>,
}

/// The decimal mark, if this cell alone tells it.
pub(super) fn decimal_mark_of(cell: &[u8]) -> Option<char> {
    let text = bare(cell)?.trim_start_matches('-');
    let (before, after) = text.rsplit_once(['.', ','])?;
    let mark = char::from(text.as_bytes()[before.len()]);
    if before.contains(mark) {
        return Some(if mark == '.' { ',' } else { '.' });
    }
    let could_group = (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3;
    (!could_group).then_some(mark)
}

/// Without the spaces around it, and the wrappings that keep a spreadsheet from rounding it.
fn bare(cell: &[u8]) -> Option<&str> {
    Some(str::from_utf8(cell).ok()?.trim().trim_start_matches(['\'', '=', '"', '+']).trim_end_matches('"'))
}

fn is_absent(text: &str) -> bool {
    ["", "nan", "-nan", "n/a", "na", "null", "none"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn parts(text: &str, decimal_mark: char) -> Option<Parts<'_>> {
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, Some(exponent.parse().ok()?)),
        None => (text, None),
    };
    let (whole, fraction) = mantissa.split_once(decimal_mark).unwrap_or((mantissa, ""));
    let groups: Vec<_> = whole.split(['.', ',', ' ', '\'', '\u{a0}', '\u{202f}', '\u{2019}']).collect();
    let is_grouped = groups.len() == 1 || groups[1..].iter().all(|group| group.len() == 3);
    let whole = groups.concat();
    let is_number =
        is_grouped && is_digits(&whole) && is_digits(fraction) && whole.len() + fraction.len() > 0;
    is_number.then_some(Parts { whole, fraction, exponent })
}

impl Notation {
    #[inline]
    pub fn integer(self, cell: &[u8]) -> Result<Option<u64>, Why> {
        if (1..20).contains(&cell.len()) {
            let (mut value, mut is_plain) = (0u64, true);
            for byte in cell {
                let digit = byte.wrapping_sub(b'0');
                is_plain &= digit < 10;
                value = value.wrapping_mul(10).wrapping_add(digit.into());
            }
            if is_plain {
                return Ok(Some(value));
            }
        }
        self.dressed_integer(cell)
    }

    #[cold]
    fn dressed_integer(self, cell: &[u8]) -> Result<Option<u64>, Why> {
        let text = bare(cell).ok_or(NOT_WHOLE)?;
        if is_absent(text) {
            return Ok(None);
        }
        if let Some(digits) = text.strip_prefix("0x") {
            return u64::from_str_radix(digits, 16).map(Some).map_err(|_| NOT_WHOLE);
        }
        let mark = decimal_mark_of(cell).unwrap_or_else(|| {
            let usual = self.decimal_mark.unwrap_or(if self.separator == b';' { ',' } else { '.' });
            let other = if usual == '.' { ',' } else { '.' };
            // In a whole number, three digits after a mark are thousands unless they are zeroes.
            if text.contains(usual) && !text.ends_with("000") { other } else { usual }
        });
        let Parts { mut whole, fraction, exponent } = parts(text, mark).ok_or(NOT_WHOLE)?;
        let shift = usize::try_from(exponent.unwrap_or(0)).map_err(|_| NOT_WHOLE)?;
        let (shifted, fraction) = fraction.split_at_checked(shift).ok_or(ROUNDED)?;
        if fraction.bytes().any(|digit| digit != b'0') {
            return Err(NOT_WHOLE);
        }
        whole.push_str(shifted);
        match whole.parse() {
            Ok(value) if exponent.is_some() && value > MAX_EXACT_FLOAT => Err(ROUNDED),
            Ok(value) => Ok(Some(value)),
            Err(_) => Err(if whole.is_empty() { NOT_WHOLE } else { TOO_LARGE }),
        }
    }

    pub fn real(self, cell: &[u8]) -> Result<Option<f64>, Why> {
        let has_points = self.decimal_mark.map_or(self.separator != b';', |mark| mark == '.');
        let text = bare(cell).ok_or(NOT_A_NUMBER)?;
        if has_points && let Ok(value) = text.parse::<f64>() {
            return Ok(value.is_finite().then_some(value));
        }
        if is_absent(text) || text.trim_start_matches('-').eq_ignore_ascii_case("inf") {
            return Ok(None);
        }
        let mark = match decimal_mark_of(cell).or(self.decimal_mark) {
            None if text.contains(['.', ',']) => return Err(AMBIGUOUS),
            mark => mark.unwrap_or('.'),
        };
        let (sign, size) = text.strip_prefix('-').map_or(("", text), |size| ("-", size));
        let Parts { whole, fraction, exponent } = parts(size, mark).ok_or(NOT_A_NUMBER)?;
        let value = format!("{sign}{whole}.{fraction}e{}", exponent.unwrap_or(0)).parse::<f64>();
        value.map(|value| value.is_finite().then_some(value)).map_err(|_| NOT_A_NUMBER)
    }
}

/// Whether more digits could not change a real number by more than its last place. rocprof prints ten
/// decimals; rocprofv3 prints six, or one digit and eight decimals before a two-digit exponent.
pub(super) fn is_surely_whole(cell: &[u8]) -> bool {
    let Some((whole, rest)) = bare(cell).and_then(|text| text.split_once(['.', ','])) else { return false };
    match rest.split_once(['e', 'E']) {
        Some((_, exponent)) => exponent.len() >= 3,
        None => is_digits(rest) && rest.len() >= if whole.len() > 1 { 6 } else { 10 },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COMMAS: Notation = Notation { decimal_mark: None, separator: b',' };
    const SEMICOLONS: Notation = Notation { decimal_mark: None, separator: b';' };

    #[test]
    fn integers_are_read_exactly_or_refused() {
        for text in
            ["1024", " 1024 ", "1024.0", "1024,00", "1,024", "1.024", "1 024", "1'024", "0x400", "1.024e3"]
        {
            assert_eq!(COMMAS.integer(text.as_bytes()), Ok(Some(1024)), "{text}");
            assert_eq!(SEMICOLONS.integer(text.as_bytes()), Ok(Some(1024)), "{text}");
        }
        assert_eq!(COMMAS.integer(b"2,000"), Ok(Some(2000)));
        assert_eq!(COMMAS.integer(b"2.000"), Ok(Some(2)));
        assert_eq!(SEMICOLONS.integer(b"2.000"), Ok(Some(2000)));
        assert_eq!(COMMAS.integer(b"1.000.000"), Ok(Some(1_000_000)));
        assert_eq!(COMMAS.integer(b"18446744073709551615"), Ok(Some(u64::MAX)));
        assert_eq!(COMMAS.integer(b""), Ok(None));
        for (text, why) in [
            ("1.25E+15", ROUNDED),
            ("1,25E+15", ROUNDED),
            ("1.3386742234691896e+16", ROUNDED),
            ("18446744073709551616", TOO_LARGE),
            ("12.5", NOT_WHOLE),
            ("-1", NOT_WHOLE),
            ("1 2", NOT_WHOLE),
        ] {
            assert_eq!(COMMAS.integer(text.as_bytes()), Err(why), "{text}");
        }
    }

    #[test]
    fn reals_follow_the_file_and_are_never_guessed() {
        for text in ["1234.5", "1234,5", "1,234.5", "1.234,5", "1 234,5", "1.2345e+03", "1,2345E+03"] {
            assert_eq!(COMMAS.real(text.as_bytes()), Ok(Some(1234.5)), "{text}");
            assert_eq!(SEMICOLONS.real(text.as_bytes()), Ok(Some(1234.5)), "{text}");
        }
        assert_eq!(COMMAS.real(b"1.250"), Ok(Some(1.25)));
        assert_eq!(COMMAS.real(b"1,250"), Err(AMBIGUOUS));
        assert_eq!(SEMICOLONS.real(b"1.250"), Err(AMBIGUOUS));
        let german = Notation { decimal_mark: Some(','), ..SEMICOLONS };
        assert_eq!(german.real(b"1.250"), Ok(Some(1250.0)));
        assert_eq!(german.real(b"-1,250"), Ok(Some(-1.25)));
        assert_eq!(COMMAS.real(b"nan"), Ok(None));
    }
}

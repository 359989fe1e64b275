//! Names that differ only in their numbers, such as `step 11` and `step 12`.

use std::borrow::Cow;

/// The name with `N` for each number. A single digit before a letter, as in `conv2d`, is no number.
pub fn unnumbered(name: &str) -> Cow<'_, str> {
    let (mut folded, mut rest) = (String::new(), name);
    while let Some(at) = rest.find(|c: char| c.is_ascii_digit()) {
        let after = rest[at..].trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &rest[at..rest.len() - after.len()];
        let is_in_word = digits.len() == 1 && after.starts_with(char::is_alphabetic);
        folded.extend([&rest[..at], if is_in_word { digits } else { "N" }]);
        rest = after;
    }
    if folded.is_empty() { name.into() } else { (folded + rest).into() }
}

/// `step`, `step N` and `step 12` all ask for `step 12`.
pub fn is_called(name: &str, wanted: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    name == wanted
        || stem != name && stem.trim_end_matches([' ', '#', '_', '-', ':', '=']) == wanted
        || wanted.contains('N') && unnumbered(name) == wanted
}

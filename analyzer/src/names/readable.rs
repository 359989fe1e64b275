//! Mends for display what demanglers, ours or another tool's, left hard to read.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::fit::printable;
use super::outline::{identifier, mangled_base};

const HALF_TYPES: [(&str, &str); 3] = [("DF16_", "_Float16"), ("DF16b", "bfloat16_t"), ("Dh", "half")];

/// A printable name that is no longer mangled.
pub(super) fn readable(name: &str) -> Cow<'_, str> {
    match mangled_base(name) {
        Some((base, rest)) if rest.starts_with('I') => {
            printable(&format!("{base}<{}, …>", mangled_words(rest).join(", "))).into_owned().into()
        }
        Some((base, _)) => printable(&format!("{base}(…)")).into_owned().into(),
        // GNU's older demangler takes `DF16b` for a fixed-point type.
        None if name.contains("bool _Accum") => printable(name).replace("bool _Accum", "bfloat16_t").into(),
        None => printable(name),
    }
}

/// The identifiers, numbers and half-precision types in mangled text, without their structure.
fn mangled_words(mut rest: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let half = || HALF_TYPES.iter().find_map(|&(code, word)| Some((word, rest.strip_prefix(code)?)));
        let literal = || {
            let value = rest.strip_prefix('L')?.strip_prefix(|c: char| c.is_ascii_lowercase())?;
            let after = value.trim_start_matches(|c: char| c.is_ascii_digit() || c == 'n');
            Some((&value[..value.len() - after.len()], after))
        };
        // `S1A_` and `T0_` refer back to earlier parts.
        let reference = || {
            let index = matches!(first, 'S' | 'T').then_some(after)?;
            let end = index.find(|c: char| !c.is_ascii_digit() && !c.is_ascii_uppercase())?;
            Some(("", index[end..].strip_prefix('_').filter(|_| end <= 2)?))
        };
        let read = half().or_else(literal).or_else(reference).or_else(|| identifier(rest));
        let (word, after) = read.unwrap_or(("", after));
        words.extend(Some(word).filter(|word| !word.is_empty()));
        rest = after;
    }
    words
}

/// What PyTorch wraps around an operation: chains of lambdas that choose a type, and adaptors. Each
/// match gives way to its named groups, so `BinaryFunctor<T, T, T, Mul<` becomes `Mul<T, `.
const PLUMBING: &str = r"(?x-u)
    ::(\{lambda\(\)\#\d+\} | 'lambda\d*'\(\))::operator\(\)\(\)\ const
  | (?<open>\()at::TensorIterator(Base)?&(?<close>\))
  | (void\ )?at::native::gpu_kernel_impl(_nocast)?<
  | at::native::([AB]Unary|Binary)Functor<(?<type>[\w:]+,\ )([\w:]+,\ ){2}(?<functor>[\w:()\ ]+<)";

pub(super) fn without_plumbing(name: &str) -> Cow<'_, str> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(PLUMBING).expect("a valid pattern"));
    if name.contains("at::") { PATTERN.replace_all(name, "$open$close$functor$type") } else { name.into() }
}

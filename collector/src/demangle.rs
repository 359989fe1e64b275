//! Kernel names. Capture filters and reports must spell them alike.

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// Template libraries nest deeper than the demangler's default allows.
const MAX_DEPTH: u32 = 256;
/// Substitutions let a short symbol stand for an enormous name.
const MAX_DEMANGLED_BYTES: usize = 1 << 20;

/// A kernel's name as its source spells it, or the symbol itself if that cannot be demangled.
pub fn demangle(symbol: &str) -> String {
    let symbol = symbol.strip_suffix(".kd").or_else(|| symbol.strip_suffix(" [clone .kd]")).unwrap_or(symbol);
    try_demangle(symbol).unwrap_or_else(|| symbol.to_owned())
}

fn try_demangle(symbol: &str) -> Option<String> {
    // Without the prefix, a C name such as `f` would be read as a type.
    symbol.strip_prefix("_Z")?;
    let parsed =
        Symbol::new_with_options(symbol, &ParseOptions::default().recursion_limit(MAX_DEPTH)).ok()?;
    let mut name = Bounded(String::new());
    parsed.structured_demangle(&mut name, &DemangleOptions::new().recursion_limit(MAX_DEPTH)).ok()?;
    Some(with_literal_suffixes(name.0))
}

/// Spells `(unsigned long)3` as `3ul`, as c++filt and AMD's tools do, so that names compare equal.
fn with_literal_suffixes(name: String) -> String {
    const SUFFIXES: [(&str, &str); 5] = [
        ("(unsigned int)", "u"),
        ("(long)", "l"),
        ("(unsigned long)", "ul"),
        ("(long long)", "ll"),
        ("(unsigned long long)", "ull"),
    ];
    SUFFIXES.iter().fold(name, |name, (cast, suffix)| {
        let mut parts = name.split(cast);
        let mut spelled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let rest = part.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
            let number = &part[..part.len() - rest.len()];
            spelled.extend(if number.is_empty() { [cast, "", rest] } else { [number, suffix, rest] });
        }
        spelled
    })
}

struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_DEMANGLED_BYTES { Err(std::fmt::Error) } else { Ok(()) }
    }
}

//! `--wrap`: calls of a shared library's functions, as ranges.

use once_cell::race::OnceBox;
use roctape_collector::demangle::demangle;
use roctape_collector::format::tables::Domain;

use super::imports::{Call, Wrapper};
use super::{as_hook, frames};

/// A wrapper would break these, so no pattern means them.
const LEFT_ALONE: &[&str] = &[
    // They return twice or never, or change stacks.
    "*setjmp*",
    "*longjmp*",
    "*context",
    "*vfork",
    "*clone",
    "syscall",
    "execl*",
    "execv*",
    "fexecve",
    "exit",
    "_exit",
    "_Exit",
    "quick_exit",
    "pthread_exit",
    "__libc_start_main",
    "_Unwind_*",
    "__cxa_*",
    "__gxx_personality*",
    // They look at who calls them.
    "dlopen",
    "dlmopen",
    "dlsym",
    "dlvsym",
    "dl_iterate_phdr",
    "backtrace",
    // They have calling conventions of their own, or take vectors wider than 128 bits.
    "*tls_get_addr",
    "*mcount",
    "__fentry__",
    "_ZGV*",
    "Sleef_*",
    "__svml_*",
    "amd_vr*",
    // They are the recorder's.
    "__gmon_start__",
    "__cyg_profile_*",
    "roctape_*",
];

struct Wrapped {
    symbol: Box<str>,
    /// Most of what a pattern matches is never called.
    name: OnceBox<String>,
}

/// A pattern with `::` in it is for demangled names, whose parameters it may leave out.
pub fn wrapper(symbol: &str, patterns: &[String]) -> Option<&'static dyn Wrapper> {
    let is_meant = |pattern: &String| match pattern.contains("::") {
        true => matches(pattern, &demangle(symbol)) || matches(&format!("{pattern}(*"), &demangle(symbol)),
        false => matches(pattern, symbol),
    };
    let is_wanted =
        patterns.iter().any(is_meant) && !LEFT_ALONE.iter().any(|pattern| matches(pattern, symbol));
    is_wanted.then(|| &*Box::leak(Box::new(Wrapped { symbol: symbol.into(), name: OnceBox::new() })) as _)
}

/// `*` stands for any text.
pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    between
        .and_then(|name| middle.split('*').try_fold(name, |name, part| Some(name.split_once(part)?.1)))
        .is_some()
}

/// Ends the range when dropped, so also when an exception passes.
struct Open;

impl Drop for Open {
    fn drop(&mut self) {
        as_hook(|| frames::leave(Domain::Wrapped));
    }
}

impl Wrapper for Wrapped {
    fn around(&'static self, call: &mut Call) {
        let _open = as_hook(|| {
            frames::enter(
                Domain::Wrapped,
                self.name.get_or_init(|| demangle(&self.symbol).into()).as_bytes(),
            );
            Open
        });
        call.run();
    }

    fn may_be_compared(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_stands_for_any_text_and_the_rest_must_match_whole() {
        for (pattern, name) in
            [("hipblas*", "hipblas"), ("*gemm*Ex", "hipblasSgemmBatchedEx"), ("*", ""), ("a", "a")]
        {
            assert!(matches(pattern, name), "{pattern} {name}");
        }
        for (pattern, name) in
            [("hipblas", "hipblasCreate"), ("ab*ba", "aba"), ("*b*a*", "ab"), ("*Ex", "Exit")]
        {
            assert!(!matches(pattern, name), "{pattern} {name}");
        }
    }
}

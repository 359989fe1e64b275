//! The conditions of `--snapshot-when`.

use std::fmt;

use super::exact_duration;
use crate::numbered::unnumbered;
use crate::units::parse_duration;

const FAILED_CALL: &str = "error";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trigger {
    Slow { watched: Watched, name: String, limit_ns: u64 },
    FailedCall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watched {
    Range,
    Kernel,
    Call,
}

impl Watched {
    pub fn word(self) -> &'static str {
        match self {
            Self::Range => "range",
            Self::Kernel => "kernel",
            Self::Call => "call",
        }
    }

    /// Whether a trigger's name means this one.
    pub fn matches(self, wanted: &str, name: &str) -> bool {
        let is_number = |rest: &str| {
            rest.contains(|c: char| c.is_ascii_digit())
                && !rest.contains(char::is_alphabetic)
                // `step 1` does not mean `step 12`.
                && !wanted.ends_with(|c: char| c.is_ascii_digit())
        };
        match self {
            Self::Range => {
                name == wanted
                    || name.strip_prefix(wanted).is_some_and(is_number)
                    || unnumbered(name) == wanted
            }
            Self::Kernel => name.contains(wanted),
            Self::Call => name == wanted,
        }
    }
}

impl Trigger {
    /// Commas separate triggers. One that does not follow a whole trigger is part of a name.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, String> {
        let (mut triggers, mut start) = (Vec::new(), 0);
        for (comma, _) in text.match_indices(',') {
            let part = &text[start..comma];
            let has_limit = |(_, limit): (_, &str)| limit.trim().starts_with(|c: char| c.is_ascii_digit());
            if part.trim() == FAILED_CALL || part.rsplit_once('>').is_some_and(has_limit) {
                triggers.push(Self::parse(part)?);
                start = comma + 1;
            }
        }
        triggers.push(Self::parse(&text[start..])?);
        Ok(triggers)
    }

    fn parse(text: &str) -> Result<Self, String> {
        if text.trim() == FAILED_CALL {
            return Ok(Self::FailedCall);
        }
        let (subject, limit) = text.trim().rsplit_once('>').ok_or_else(|| {
            format!(
                "{text:?} is no trigger: write 'RANGE>TIME', 'kernel:NAME>TIME' or 'call:NAME>TIME', \
                 in quotes to keep > from the shell, or {FAILED_CALL}"
            )
        })?;
        let limit_ns = parse_duration(limit).map_err(|advice| format!("in {text:?}, after > {advice}"))?;
        let prefixed =
            |watched: Watched| Some((watched, subject.strip_prefix(watched.word())?.strip_prefix(':')?));
        let (watched, name) = [Watched::Range, Watched::Kernel, Watched::Call]
            .into_iter()
            .find_map(prefixed)
            .unwrap_or((Watched::Range, subject));
        match name.trim() {
            "" => Err(format!("{text:?} lacks the name of a {}, before >", watched.word())),
            name => Ok(Self::Slow { watched, name: name.into(), limit_ns }),
        }
    }
}

/// In a form that parses back.
impl fmt::Display for Trigger {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::FailedCall => out.write_str(FAILED_CALL),
            Self::Slow { watched, name, limit_ns } => {
                if *watched != Watched::Range || name.contains(':') {
                    write!(out, "{}:", watched.word())?;
                }
                write!(out, "{name}>{}", exact_duration(*limit_ns))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_parse_with_commas_in_names() {
        let text = "step > 0.05s, error,kernel:gemm<float, 4>>2ms,range:call:x>1us";
        let shown: Vec<_> = Trigger::parse_list(text).unwrap().iter().map(Trigger::to_string).collect();
        assert_eq!(shown, ["step>50ms", "error", "kernel:gemm<float, 4>>2ms", "range:call:x>1us"]);
        for text in
            ["", "step", "step>", "step>50", "step>50,error", ">5ms", "kernel:>5ms", "error,", "a<5ms"]
        {
            assert!(Trigger::parse_list(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_range_is_meant_with_its_number_too() {
        for name in ["step", "step 123", "step_7", "step#12", "step9", "step[3]"] {
            assert!(Watched::Range.matches("step", name), "{name}");
        }
        for name in ["steps", "step 1 decode", "substep 1", "step "] {
            assert!(!Watched::Range.matches("step", name), "{name}");
        }
        assert!(Watched::Range.matches("layer N attention", "layer 12 attention"));
        assert!(!Watched::Range.matches("step 1", "step 12"));
    }
}

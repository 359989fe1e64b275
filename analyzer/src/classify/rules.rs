//! The rules of the kernel classifier, as a file states them.

use std::sync::{Arc, OnceLock};

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Author {
    /// Its rules are known to be valid and ASCII, so each is compiled cheaply, and only when reached.
    Roctape,
    User,
}

#[derive(Debug)]
pub(super) struct Rule {
    name: Option<Pattern>,
    base: Option<Pattern>,
    pub origin: Option<Arc<str>>,
    pub operation: Option<Arc<str>>,
    family: Option<String>,
}

#[derive(Debug)]
struct Pattern {
    text: String,
    author: Author,
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    #[serde(default)]
    rule: Vec<WrittenRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    name: Option<String>,
    base: Option<String>,
    origin: Option<String>,
    operation: Option<String>,
    family: Option<String>,
}

pub(super) fn parse(text: &str, author: Author) -> Result<Vec<Rule>, String> {
    let file: RuleFile = toml::from_str(text).map_err(|error| error.to_string())?;
    let pattern = |text: Option<String>| text.map(|text| Pattern { text, author, compiled: OnceLock::new() });
    let read = |(number, written): (usize, WrittenRule)| {
        let rule = Rule {
            name: pattern(written.name),
            base: pattern(written.base),
            origin: written.origin.map(Arc::from),
            operation: written.operation.map(Arc::from),
            family: written.family,
        };
        if author == Author::User {
            rule.check().map_err(|cause| format!("rule {number}: {cause}"))?;
        }
        Ok(rule)
    };
    (1..).zip(file.rule).map(read).collect()
}

impl Pattern {
    fn regex(&self) -> Result<&Regex, &regex::Error> {
        let compile = || RegexBuilder::new(&self.text).unicode(self.author == Author::User).build();
        self.compiled.get_or_init(compile).as_ref()
    }
}

impl Rule {
    pub fn check(&self) -> Result<(), String> {
        if self.name.is_none() && self.base.is_none() {
            return Err("it has no `name` or `base` to match".into());
        }
        if self.origin.is_none() && self.operation.is_none() && self.family.is_none() {
            return Err("it gives no `origin`, `operation` or `family`".into());
        }
        let mut patterns = self.name.iter().chain(&self.base);
        patterns.try_for_each(|pattern| pattern.regex().map(drop).map_err(ToString::to_string))
    }

    pub fn matches(&self, name: &str, base: &str) -> bool {
        let allows = |pattern: &Option<Pattern>, text: &str| {
            pattern.as_ref().is_none_or(|it| it.regex().is_ok_and(|regex| regex.is_match(text.as_bytes())))
        };
        allows(&self.base, base) && allows(&self.name, name)
    }

    /// The family, in which `$1` stands for a group of `name`, or of `base` if the rule has only that.
    pub fn family_of(&self, name: &str, base: &str) -> Option<String> {
        let template = self.family.as_ref().filter(|_| self.matches(name, base))?;
        let (pattern, text) = self.name.as_ref().zip(Some(name)).or(self.base.as_ref().zip(Some(base)))?;
        let mut family = Vec::new();
        pattern.regex().ok()?.captures(text.as_bytes())?.expand(template.as_bytes(), &mut family);
        Some(String::from_utf8_lossy(&family).into_owned()).filter(|family| !family.is_empty())
    }
}

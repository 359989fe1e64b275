//! Where a kernel comes from and what it does. The rules are data, and users can put their own first.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use super::rules::{self, Author, Rule};
use crate::names::base_name;
use crate::units;

const BUILT_IN: &str = include_str!("kernels.toml");
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Class {
    pub origin: Option<Arc<str>>,
    pub operation: Option<Arc<str>>,
}

impl Class {
    pub fn is_communication(&self) -> bool {
        self.operation.as_deref() == Some("communication")
    }

    /// Whether it does the work of a `hipMemcpy` or `hipMemset`. A library's own shuffling of data does not.
    pub fn is_copy(&self) -> bool {
        self.operation.as_deref() == Some("copy")
    }

    /// Whether the HIP runtime runs it on its own behalf.
    pub fn is_internal(&self) -> bool {
        self.origin.as_deref() == Some("runtime")
    }
}

/// Of the rules that match a kernel, the first that states an origin gives the origin, and likewise
/// the operation and the family.
#[derive(Debug, Default)]
pub struct Classifier {
    own: Vec<Rule>,
}

impl Classifier {
    /// With a user's rules, in the form of `kernels.toml`, before the built-in ones.
    pub fn with_rules(toml: &str) -> Result<Self, String> {
        rules::parse(toml, Author::User).map(|own| Self { own })
    }

    /// With the rules in a file of UTF-8, or of UTF-16 as Windows writes it.
    pub fn from_file(path: &Path) -> Result<Self, String> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(|error| format!("cannot read it: {error}"))? as u64 > MAX_FILE_BYTES {
            return Err(format!("a file of rules holds at most {}", units::bytes(MAX_FILE_BYTES)));
        }
        Self::with_rules(&encoding_rs::UTF_8.decode(&bytes).0)
    }

    pub fn classify(&self, name: &str) -> Class {
        let base = base_name(name);
        let first = |part: fn(&Rule) -> &Option<Arc<str>>| {
            self.rules().find_map(|rule| part(rule).as_ref().filter(|_| rule.matches(name, &base)).cloned())
        };
        Class { origin: first(|rule| &rule.origin), operation: first(|rule| &rule.operation) }
    }

    /// What the variants of a kernel for other types, tiles and sizes have in common.
    pub fn family(&self, name: &str) -> String {
        let base = base_name(name);
        let stated = self.rules().find_map(|rule| rule.family_of(name, &base));
        stated.unwrap_or_else(|| without_variant(&base).to_owned())
    }

    fn rules(&self) -> impl Iterator<Item = &Rule> {
        static RULES: LazyLock<Vec<Rule>> =
            LazyLock::new(|| rules::parse(BUILT_IN, Author::Roctape).expect("the built-in rules are valid"));
        self.own.iter().chain(&*RULES)
    }
}

/// Drops the last words while they are like `_f32`, `_hd128`, `_16x64` or `_7`.
fn without_variant(mut base: &str) -> &str {
    while let Some((stem, word)) = base.rsplit_once('_') {
        let is_variant = word.find(|c: char| c.is_ascii_digit()).is_some_and(|letters| letters <= 3);
        if !is_variant || word.contains(':') || !stem.ends_with(char::is_alphanumeric) {
            break;
        }
        base = stem;
    }
    base
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_built_in_pattern_compiles() {
        let rules = super::rules::parse(super::BUILT_IN, super::Author::Roctape).unwrap();
        rules.iter().for_each(|rule| rule.check().unwrap());
    }
}

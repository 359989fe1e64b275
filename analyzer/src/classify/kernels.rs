//! Where a kernel comes from and what it does. The rules are data, and users can put their own first.

use std::sync::{Arc, OnceLock};

use regex::{Regex, RegexBuilder};
use serde::Deserialize;

const BUILT_IN: &str = include_str!("kernels.toml");

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Class {
    pub origin: Option<Arc<str>>,
    pub operation: Option<Arc<str>>,
}

impl Class {
    pub fn is_communication(&self) -> bool {
        self.operation.as_deref() == Some("communication")
    }

    pub fn is_copy(&self) -> bool {
        self.operation.as_deref() == Some("copy")
    }

    /// Whether the HIP runtime runs it on its own behalf.
    pub fn is_internal(&self) -> bool {
        self.origin.as_deref() == Some("runtime")
    }
}

#[derive(Debug)]
struct Rule {
    pattern: Regex,
    class: Class,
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
    name: String,
    origin: Option<String>,
    operation: Option<String>,
}

/// The first rule that matches and states an origin gives the origin, and likewise the operation.
#[derive(Debug, Default)]
pub struct Classifier {
    own: Vec<Rule>,
}

impl Classifier {
    /// With a user's rules, in the form of `kernels.toml`, before the built-in ones.
    pub fn with_rules(toml: &str) -> Result<Self, String> {
        parse(toml).map(|own| Self { own })
    }

    pub fn classify(&self, name: &str) -> Class {
        static RULES: OnceLock<Vec<Rule>> = OnceLock::new();
        let built_in = RULES.get_or_init(|| parse(BUILT_IN).expect("the built-in rules are valid"));
        let first = |part: fn(&Class) -> &Option<Arc<str>>| {
            let mut rules = self.own.iter().chain(built_in);
            rules.find_map(|rule| part(&rule.class).as_ref().filter(|_| rule.pattern.is_match(name)).cloned())
        };
        Class { origin: first(|class| &class.origin), operation: first(|class| &class.operation) }
    }
}

fn parse(text: &str) -> Result<Vec<Rule>, String> {
    let file: RuleFile = toml::from_str(text).map_err(|error| error.to_string())?;
    let compile = |(number, rule): (usize, WrittenRule)| {
        if rule.origin.is_none() && rule.operation.is_none() {
            return Err(format!("rule {number} gives neither an origin nor an operation"));
        }
        let pattern =
            RegexBuilder::new(&rule.name).build().map_err(|error| format!("rule {number}: {error}"))?;
        Ok(Rule {
            pattern,
            class: Class { origin: rule.origin.map(Arc::from), operation: rule.operation.map(Arc::from) },
        })
    };
    (1..).zip(file.rule).map(compile).collect()
}

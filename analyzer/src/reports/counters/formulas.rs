//! Finds a metric's formula in `formulas.toml`, and works it out.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    on: String,
    is: String,
    caveat: Option<String>,
}

static TERMS: LazyLock<BTreeMap<String, Vec<Entry>>> =
    LazyLock::new(|| toml::from_str(include_str!("formulas.toml")).expect("the formulas are valid"));
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9A-Za-z_]+|\S").expect("the pattern is valid"));

/// One with no terms left in it.
#[derive(Default)]
pub struct Formula {
    tokens: Vec<&'static str>,
    pub caveats: Vec<&'static str>,
}

fn is_counter(token: &str) -> bool {
    token.starts_with(|letter: char| letter.is_ascii_uppercase())
}

impl Formula {
    /// The first for this architecture that needs only counters that are there.
    pub fn find(term: &str, architecture: Option<&str>, has: &dyn Fn(&str) -> bool) -> Option<Self> {
        let applies = |entry: &&Entry| {
            entry.on.split(' ').any(|start| architecture.map_or(start == "?", |name| name.starts_with(start)))
        };
        TERMS.get(term)?.iter().filter(applies).find_map(|entry| {
            let mut formula = Self { tokens: Vec::new(), caveats: Vec::from_iter(entry.caveat.as_deref()) };
            for token in TOKEN.find_iter(&entry.is).map(|found| found.as_str()) {
                if TERMS.contains_key(token) {
                    let inner = Self::find(token, architecture, has)?;
                    formula.tokens.extend([&["("], &inner.tokens[..], &[")"]].concat());
                    formula.caveats.extend(inner.caveats);
                } else if is_counter(token) && !has(token) {
                    return None;
                } else {
                    formula.tokens.push(token);
                }
            }
            Some(formula)
        })
    }

    /// Each once, in order of appearance.
    pub fn counters(&self) -> Vec<&'static str> {
        let counters = self.tokens.iter().copied().filter(|token| is_counter(token));
        indexmap::IndexSet::<_>::from_iter(counters).into_iter().collect()
    }

    pub fn text(&self) -> String {
        self.tokens.join(" ").replace("( ", "(").replace(" )", ")")
    }

    /// Unknown if a word's value is, or if it divides by zero.
    pub fn value(&self, of_word: &dyn Fn(&str) -> Option<f64>) -> Option<f64> {
        Reader { tokens: self.tokens.iter().copied().peekable(), of_word }
            .sum()
            .filter(|value| value.is_finite())
    }
}

struct Reader<'a, I: Iterator> {
    tokens: Peekable<I>,
    of_word: &'a dyn Fn(&str) -> Option<f64>,
}

impl<I: Iterator<Item = &'static str>> Reader<'_, I> {
    fn sum(&mut self) -> Option<f64> {
        let mut sum = self.product()?;
        while let Some(sign) = self.tokens.next_if(|token| matches!(*token, "+" | "-")) {
            sum += self.product()? * if sign == "+" { 1.0 } else { -1.0 };
        }
        Some(sum)
    }

    fn product(&mut self) -> Option<f64> {
        let mut product = self.factor()?;
        while let Some(operator) = self.tokens.next_if(|token| matches!(*token, "*" | "/")) {
            let factor = self.factor()?;
            product =
                if operator == "*" { product * factor } else { (factor != 0.0).then(|| product / factor)? };
        }
        Some(product)
    }

    fn factor(&mut self) -> Option<f64> {
        match self.tokens.next()? {
            "(" => self.sum().filter(|_| self.tokens.next() == Some(")")),
            word => word.parse::<u32>().map(f64::from).ok().or_else(|| (self.of_word)(word)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_formula_is_read_to_its_end_and_has_only_known_words() {
        let of_word = |word: &str| {
            let is_known = is_counter(word)
                || TERMS.contains_key(word)
                || ["compute_units", "dies", "seconds"].contains(&word);
            is_known.then(|| word.bytes().map(f64::from).sum())
        };
        for entry in TERMS.values().flatten() {
            let tokens = TOKEN.find_iter(&entry.is).map(|found| found.as_str()).peekable();
            let mut reader = Reader { tokens, of_word: &of_word };
            assert!(reader.sum().is_some() && reader.tokens.next().is_none(), "{}", entry.is);
        }
    }
}

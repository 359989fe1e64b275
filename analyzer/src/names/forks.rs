//! Labels for many instances of one template or generator: the words at which each parts from the others.

use super::fit::{clip, head, width};

const MIN_LEAD_WIDTH: usize = 11;
const MIN_WORD_WIDTH: usize = 5;
/// More than a line can show.
const MAX_FORKS: usize = 24;

/// A label such as `elementwise_kernel<…4,add,float` for each name; `None` if too narrow for that.
pub(super) fn forks(names: &[String], columns: usize) -> Option<Vec<String>> {
    if columns < MIN_LEAD_WIDTH + 2 * MIN_WORD_WIDTH {
        return None;
    }
    let words: Vec<_> = names.iter().map(|name| words(name)).collect();
    let mut order: Vec<_> = (0..names.len()).collect();
    order.sort_unstable_by_key(|&at| &words[at]);
    let mut taken = vec![Vec::new(); names.len()];
    // Runs of `order` whose names agree before some word. They are sorted, so their ends differ first.
    let mut runs = vec![&order[..]];
    while let Some(run) = runs.pop() {
        let (first, last) = (&words[run[0]], &words[run[run.len() - 1]]);
        if first == last || taken[run[0]].len() >= MAX_FORKS {
            continue;
        }
        let fork = first.iter().zip(last).take_while(|(a, b)| a == b).count();
        run.iter().for_each(|&at| taken[at].push(words[at].get(fork).copied().unwrap_or("-")));
        runs.extend(run.chunk_by(|&a, &b| words[a].get(fork) == words[b].get(fork)));
    }
    let is_told_apart = taken.iter().all(|words| !words.is_empty());
    is_told_apart.then(|| names.iter().zip(&taken).map(|(name, words)| label(name, words, columns)).collect())
}

/// Generators join their options with `_`, which in C++ is part of a word.
fn words(name: &str) -> Vec<&str> {
    let is_cpp = name.contains(['<', '(']);
    name.split(|c: char| !(c.is_alphanumeric() || is_cpp && c == '_'))
        .filter(|word| !word.is_empty())
        .collect()
}

/// The beginning gives way first, then the longest words, and then those in the middle.
fn label(name: &str, words: &[&str], columns: usize) -> String {
    let room = columns - MIN_LEAD_WIDTH - 1;
    let join = |words: &[&str], most| words.iter().map(|word| clip(word, most)).collect::<Vec<_>>().join(",");
    let clipped = (MIN_WORD_WIDTH..=room.min(64)).rev().map(|most| join(words, most));
    let ends = (0..words.len())
        .rev()
        .map(|kept| join(&[&words[..kept], &words[words.len() - 1..]].concat(), 2 * MIN_WORD_WIDTH - 1));
    let shown = clipped.chain(ends).find(|text| width(text) <= room).unwrap_or_default();
    let lead = name.split_inclusive(['<', '(']).next().unwrap_or(name);
    format!("{}…{shown}", head(lead, columns - 1 - width(&shown)))
}

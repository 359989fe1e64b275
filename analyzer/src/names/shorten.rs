//! Shortens C++ names by dropping what tells least first: the return type and parameters, then
//! namespaces, then template arguments from the innermost out. Names that would then look alike
//! show where they differ.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::fit::{clip, head, tail, width};
use super::forks::forks;
use super::outline::{without_return_type, without_signature};
use super::readable::{readable, without_plumbing};

/// Template arguments nested deeper than this never fit a line.
const MAX_SHOWN_DEPTH: usize = 4;

/// A printable form of the name in at most `columns`.
pub fn shorten(name: &str, columns: usize) -> String {
    let name = readable(name);
    if width(&name) <= columns {
        return name.into_owned();
    }
    let qualified = without_signature(&name);
    let bare = without_namespaces(&without_plumbing(&qualified));
    let folded = (1..=MAX_SHOWN_DEPTH).rev().map(|depth| fold_templates(&bare, depth));
    if let Some(form) =
        [qualified, bare.clone()].into_iter().chain(folded).find(|form| width(form) <= columns)
    {
        return form;
    }
    // The first template arguments say more than `<…>` does, if the name leaves room for them.
    if bare.find('<').is_some_and(|open| width(&bare[..open]) + 3 <= columns) {
        return format!("{}…>", head(&fold_templates(&bare, 1), columns - 2).trim_end_matches('…'));
    }
    let base = bare.split('<').next().filter(|base| !base.is_empty()).unwrap_or(&bare);
    if width(base) <= columns {
        return base.to_owned();
    }
    let end = columns.saturating_sub(1) / 3;
    format!("{}…{}", head(base, columns.saturating_sub(1 + end)), tail(base, end))
}

/// Shortens names that are shown together, so that different names get different labels.
pub fn shorten_all(names: &[&str], columns: usize) -> Vec<String> {
    let mut alike: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    let distinct = names.iter().copied().collect::<BTreeSet<_>>();
    let shortened: Vec<_> = distinct.into_iter().map(|name| (name, shorten(name, columns))).collect();
    let mut kin = HashMap::<_, usize>::new();
    shortened.iter().for_each(|(_, label)| *kin.entry(stem(label)).or_default() += 1);
    for (name, label) in &shortened {
        let shared = stem(label).filter(|&stem| kin[&Some(stem)] > 1 && has_forks(kin[&Some(stem)], stem));
        alike.entry(shared.map_or_else(|| label.clone(), |stem| format!("{stem}\0"))).or_default().push(name);
    }
    let mut taken: HashSet<String> =
        alike.iter().filter(|(_, group)| group.len() == 1).map(|(label, _)| label.clone()).collect();
    let mut labels = BTreeMap::new();
    for (label, group) in alike {
        if let [name] = group[..] {
            labels.insert(name, label);
            continue;
        }
        let mut number = 1;
        for (name, contrast) in group.iter().zip(contrasts(&group, columns)) {
            let mut label = contrast.clone();
            while !taken.insert(label.clone()) {
                number += 1;
                let suffix = format!(" #{number}");
                label = format!("{}{suffix}", clip(&contrast, columns.saturating_sub(suffix.len())));
            }
            labels.insert(name, label);
        }
    }
    names.iter().map(|name| labels[name].clone()).collect()
}

/// Two instances of a template read best as they are written, from where they part.
fn has_forks(alike: usize, name: &str) -> bool {
    alike > 2 || !name.contains(['<', '('])
}

/// What a label that was cut short shares with those of its template's or generator's other kernels.
fn stem(label: &str) -> Option<&str> {
    let (kept, _) = label.split_once('…').filter(|(kept, _)| !kept.ends_with('<'))?;
    kept.split_inclusive('<').next()
}

/// For each name, its beginning and the place where it parts from the one most like it.
fn contrasts(group: &[&str], columns: usize) -> Vec<String> {
    let bare: Vec<String> = group
        .iter()
        .map(|name| without_namespaces(&without_plumbing(without_return_type(&readable(name)))))
        .collect();
    if let Some(labels) = has_forks(group.len(), &bare[0]).then(|| forks(&bare, columns)).flatten() {
        return labels;
    }
    // Names that differ only in their namespaces need those.
    let forms = match bare.iter().collect::<HashSet<_>>().len() == group.len() {
        true => bare,
        false => group.iter().map(|name| without_return_type(&readable(name)).to_owned()).collect(),
    };
    let mut sorted: Vec<&str> = forms.iter().map(String::as_str).collect();
    sorted.sort_unstable();
    let contrast = |form: &String| {
        let at = sorted.partition_point(|other| *other < form.as_str());
        let neighbours = [at.checked_sub(1), Some(at + 1)].into_iter().filter_map(|at| sorted.get(at?));
        let shared = |other: &&str| form.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
        let parting = form.floor_char_boundary(neighbours.map(shared).max().unwrap_or(0));
        if width(&form[..parting]) + 4 < columns {
            return clip(form, columns).into_owned();
        }
        let lead =
            head(form.split_inclusive(['<', '(']).next().unwrap_or(form), columns.saturating_sub(1) * 3 / 5);
        let room = columns.saturating_sub(width(lead) + 1);
        let before = tail(&form[..parting], room / 2);
        let word = before.rfind(|c: char| !c.is_alphanumeric()).map_or(before, |at| &before[at..]);
        let from = parting - word.trim_start_matches(|c: char| !c.is_alphanumeric()).len();
        format!("{lead}…{}", clip(&form[from..], room))
    };
    forms.iter().map(contrast).collect()
}

/// Drops every `word::`.
fn without_namespaces(name: &str) -> String {
    let mut bare = String::new();
    for part in name.replace("(anonymous namespace)::", "").replace(" >", ">").split_inclusive("::") {
        let scope = part
            .strip_suffix("::")
            .map(|scope| scope.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_'));
        bare.push_str(scope.filter(|rest| rest.len() + 2 < part.len()).unwrap_or(part));
    }
    bare
}

/// Writes template arguments nested deeper than `shown` as `<…>`.
fn fold_templates(name: &str, shown: usize) -> String {
    let (mut folded, mut depth) = (String::new(), 0usize);
    for c in name.chars() {
        depth = depth.saturating_sub(usize::from(c == '>'));
        if depth <= shown {
            folded.push(c);
            if c == '<' && depth == shown {
                folded.push('…');
            }
        }
        depth += usize::from(c == '<');
    }
    folded
}

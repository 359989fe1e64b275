//! Paging. A result is made whole and in order, some of its rows are kept, and pages are cut from those.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use rmcp::model::{CallToolResult, JsonObject};
use roctape_analyzer::model::Progress;
use roctape_analyzer::table::{MAX_SORTED_ROWS, Report, Row, Sort, Value};
use roctape_analyzer::units::count;
use serde::{Serialize, Serializer};

use super::call::Call;
use super::reply::{self, MAX_REPLY_BYTES, MAX_ROW_BYTES, TooLarge, json_bytes, quoted};
use super::wording::all_in_tool_terms;

pub const MAX_LIMIT: usize = 1000;
pub const DEFAULT_LIMIT: usize = 20;
/// The JSON of the rows that one result keeps: more than any reply holds.
const KEPT_BYTES: usize = MAX_REPLY_BYTES;

/// With the command's own `limit` and `sort`, these choose a page.
#[derive(clap::Args)]
pub struct PageArgs {
    /// The rows to skip: the last reply's nextOffset
    #[arg(long, default_value_t = 0)]
    offset: usize,
    /// Only these fields of each row, for a shorter reply
    #[arg(long)]
    columns: Vec<String>,
}

/// The rows that a call asks for.
#[derive(Clone)]
pub struct Wanted {
    pub offset: usize,
    pub limit: usize,
    pub columns: Vec<String>,
    pub sort: Option<Sort>,
}

impl Wanted {
    pub fn of(call: &Call) -> anyhow::Result<Self> {
        let PageArgs { offset, columns } = call.parse()?;
        let limit = call.value("limit").copied().unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT);
        Ok(Self { offset, limit, columns, sort: call.value("sort").cloned() })
    }

    fn among(&self, total: usize) -> Range<usize> {
        self.offset.min(total)..self.offset.saturating_add(self.limit).min(total)
    }
}

/// A run of a result's rows, with all that is said of the whole.
#[derive(Default)]
pub struct Excerpt {
    keys: Vec<&'static str>,
    /// Each with the length of its JSON.
    rows: VecDeque<(Row, usize)>,
    /// The position of the first in the result.
    pub first: usize,
    pub total: usize,
    /// The last rows of the result, which a sort could not hold.
    unsorted: usize,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    /// A tool's own fields.
    pub facts: JsonObject,
}

impl Excerpt {
    /// Reads all of a report, and keeps the wanted rows and as many around them as there is room for.
    pub fn of(mut report: Report, wanted: &Wanted) -> anyhow::Result<Self> {
        let positions = positions(&report, &wanted.columns)?;
        let keys = positions.iter().map(|&at| report.columns()[at].key).collect();
        let unsorted = report.sort_most(wanted.sort.as_ref())?;
        let mut excerpt = Self { keys, unsorted, ..Self::default() };
        let (progress, mut bytes) = (Progress::current(), 0);
        for row in report.by_ref() {
            let mut row = row?;
            progress.check()?;
            excerpt.total += 1;
            if bytes > KEPT_BYTES && excerpt.first < wanted.offset {
                (excerpt.rows, bytes) = excerpt.without_rows_before(wanted.offset);
            }
            if bytes <= KEPT_BYTES {
                let row: Row = positions.iter().map(|&at| std::mem::take(&mut row[at])).collect();
                let size = json_bytes(&Object(&excerpt.keys, &row));
                bytes += size;
                excerpt.rows.push_back((row, size));
            }
        }
        excerpt.total += unsorted;
        let if_empty = (excerpt.total == 0).then(|| report.if_empty().into());
        excerpt.notes = if_empty.into_iter().chain(report.notes().iter().cloned()).collect();
        Ok(Self { warnings: report.warnings(), ..excerpt })
    }

    /// Takes the rows from a position on, and gives their size.
    fn without_rows_before(&mut self, position: usize) -> (VecDeque<(Row, usize)>, usize) {
        let skipped = (position - self.first).min(self.rows.len());
        self.first += skipped;
        let rows = self.rows.split_off(skipped);
        let bytes = rows.iter().map(|(_, size)| size).sum();
        (rows, bytes)
    }

    /// Those of these rows that were kept, if the first of them was.
    fn kept(&self, rows: Range<usize>) -> impl Iterator<Item = &(Row, usize)> {
        self.rows.iter().skip(rows.start.checked_sub(self.first).unwrap_or(usize::MAX)).take(rows.len())
    }

    fn has(&self, wanted: &Wanted) -> bool {
        let rows = wanted.among(self.total - self.unsorted);
        self.kept(rows.clone()).count() == rows.len()
    }

    pub fn page(&self, wanted: &Wanted) -> anyhow::Result<Page<'_>> {
        let rows = wanted.among(self.total - self.unsorted);
        ensure!(
            !rows.is_empty() || wanted.among(self.total).is_empty(),
            "sorting keeps the first {} rows: narrow the window or the filters, or use `sql` with ORDER BY",
            count(MAX_SORTED_ROWS as u64)
        );
        for (offset, (_, size)) in rows.clone().zip(self.kept(rows.clone())) {
            ensure!(
                *size <= MAX_ROW_BYTES,
                "the row at offset {offset} has {} bytes, and the limit for a row is {} (effectiveLimit {}): \
                 ask for fewer `columns`, or go on from `offset` {}",
                count(*size as u64),
                quoted(MAX_ROW_BYTES),
                wanted.limit,
                offset + 1
            );
        }
        Ok(Page {
            facts: &self.facts,
            total: self.total,
            offset: wanted.offset,
            effective_limit: wanted.limit,
            next_offset: Some(rows.end).filter(|&end| !rows.is_empty() && end < self.total),
            warnings: all_in_tool_terms(&self.warnings),
            notes: all_in_tool_terms(&self.notes),
            rows: self.kept(rows).map(|(row, _)| Object(&self.keys, row)).collect(),
        })
    }
}

fn positions(report: &Report, columns: &[String]) -> anyhow::Result<Vec<usize>> {
    let (all, key) = (report.data_positions(), |&at: &usize| report.columns()[at].key);
    if let Some(unknown) = columns.iter().find(|name| all.iter().all(|at| key(at) != *name)) {
        bail!(
            "`columns`: there is no `{unknown}`: choose from {}",
            Vec::from_iter(all.iter().map(key)).join(", ")
        );
    }
    Ok(all
        .iter()
        .copied()
        .filter(|at| columns.is_empty() || columns.iter().any(|name| name == key(at)))
        .collect())
}

/// A row with its keys, in their order.
#[derive(Clone, Copy)]
pub struct Object<'e>(&'e [&'static str], &'e [Value]);

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<'e> {
    #[serde(flatten)]
    facts: &'e JsonObject,
    pub total: usize,
    offset: usize,
    effective_limit: usize,
    next_offset: Option<usize>,
    warnings: Vec<String>,
    notes: Vec<String>,
    pub rows: Vec<Object<'e>>,
}

/// Answers from the rows that an earlier call with the same question kept, or else from those that `make` gives.
pub fn answer(
    call: &Call,
    make: impl FnOnce(&Wanted) -> anyhow::Result<Excerpt>,
) -> anyhow::Result<CallToolResult> {
    let (wanted, stamp, key) = (Wanted::of(call)?, call.stamp()?, question(call));
    let earlier = call.state.results.get(&key);
    let has_changed = earlier.as_ref().is_some_and(|(then, _)| *then != stamp);
    // A post-mortem tells of the present, too: whether the process still runs, and how long it has been silent.
    let is_stale =
        has_changed || wanted.offset == 0 && call.arguments.get("kind").is_some_and(|it| it == "last");
    let excerpt = match earlier.filter(|(_, excerpt)| !is_stale && excerpt.has(&wanted)) {
        Some((_, excerpt)) => excerpt,
        None => {
            let excerpt = Arc::new(make(&wanted)?);
            // Cancelled work may have skipped the checks behind its warnings.
            Progress::current().check()?;
            call.state.results.put(key, stamp, excerpt.clone());
            excerpt
        }
    };
    let mut page = excerpt.page(&wanted)?;
    if has_changed && wanted.offset > 0 {
        page.warnings
            .push("the files have changed since the last page, so rows may repeat or be missed".into());
    }
    // Rows are missing only where those before them already fill a reply.
    let reply = if excerpt.has(&wanted) { reply::success(&page, call.id_bytes) } else { Err(TooLarge) };
    reply.ok().with_context(|| {
        let advice =
            format!("pass a `limit` of at most {}, or fewer `columns`", rows_that_fit(page, call.id_bytes));
        format!("with effectiveLimit {}, {TooLarge}: {advice}", wanted.limit)
    })
}

fn question(call: &Call) -> String {
    let is_about_rows = |(name, _): &(&String, _)| !["limit", "offset"].contains(&name.as_str());
    let arguments: std::collections::BTreeMap<_, _> = call.arguments.iter().filter(is_about_rows).collect();
    serde_json::json!([call.tool.name, arguments]).to_string()
}

fn rows_that_fit(mut page: Page, id_bytes: usize) -> usize {
    const SLACK_BYTES: usize = 1024;
    // Once as it is, and once inside a string.
    fn sent_bytes(part: &impl Serialize) -> usize {
        let text = serde_json::to_string(part).unwrap_or_default();
        text.len() + json_bytes(&text)
    }
    let rows = std::mem::take(&mut page.rows);
    let mut bytes = sent_bytes(&page) + id_bytes + SLACK_BYTES;
    let fits = |row: &&Object| {
        bytes += sent_bytes(row);
        bytes <= MAX_REPLY_BYTES
    };
    rows.iter().take_while(fits).count()
}

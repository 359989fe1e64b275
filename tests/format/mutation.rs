//! Changes a trace at the level of rows, and reads a trace in every way that the command can.
//! The fuzzer in `fuzz/` shares this with the seeded test.

use std::io::sink;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use roctape_analyzer::code::{Annotation, SourceSearch};
use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::reports::{self, Overview, PostMortem};
use roctape_analyzer::table::{Format, Screen};
use roctape_analyzer::timeline::{Budget, Timeline};
use roctape_collector::format::{Cell, INDEX, TraceFile, tables};

use super::draft::{Draft, HEADER_BYTES, table_of};

const EXTREMES: [u64; 9] = [0, 1, 2, 1 << 31, 1 << 32, 1 << 62, 1 << 63, u64::MAX - 1, u64::MAX];
const NAMES: [&[u8]; 8] = [
    b"",
    b"\xff\n\x1b[",
    "名前".as_bytes(),
    b"_Z1fIS_S0_EvT_.kd",
    b"a<(>)::",
    b"rank",
    b"-1",
    b"18446744073709551615",
];

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % end as u64) as usize
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}

/// The file with one segment changed, or followed by a changed copy. `None` if the one picked is unreadable.
pub fn mutate_rows(path: &Path, random: &mut Random) -> Option<Vec<u8>> {
    let file = TraceFile::open(path).ok().filter(|file| !file.all_segments().is_empty())?;
    // By table first, or the many segments of definitions would get most of the changes.
    let table = random.pick(&[tables::ALL, &[INDEX]].concat()).id;
    let of_table: Vec<_> =
        file.all_segments().iter().filter(|at| at.header.table == table).copied().collect();
    let at = random.pick(if of_table.is_empty() { file.all_segments() } else { &of_table });
    let mut draft = Draft::of(&file.read(&at).ok()?)?;
    for _ in 0..=random.below(3) {
        change(&mut draft, random);
    }
    // Mostly the header tells the truth about its rows' times.
    if random.below(4) > 0 && table_of(draft.table)?.shape.has_time() {
        let end =
            |(&start, &duration): (&u64, &u64)| start.saturating_add(i64::from_word(duration).max(0) as u64);
        draft.min_ns = *draft.columns[0].iter().min()?;
        draft.max_ns = draft.columns[0].iter().zip(&draft.columns[1]).map(end).max()?;
    }
    let mut bytes = std::fs::read(path).unwrap();
    let end = at.offset as usize + HEADER_BYTES + at.header.payload_bytes as usize;
    let start = if random.below(4) == 0 { end } else { at.offset as usize };
    bytes.splice(start..end, draft.to_bytes());
    Some(bytes)
}

fn change(draft: &mut Draft, random: &mut Random) {
    let (column, row) = (random.below(draft.columns.len()), random.below(draft.rows as usize));
    let word = match random.below(4) {
        0 => random.below(16) as u64,
        // Another cell's word makes ids collide and references circular.
        1 => draft.columns[random.below(draft.columns.len())][random.below(draft.rows as usize)],
        _ => random.pick(&EXTREMES),
    };
    let text = (!draft.texts.is_empty()).then(|| random.below(draft.texts.len()));
    match (random.below(12), text) {
        (0, _) => draft.flags ^= 1,
        (1, _) => draft.table = random.pick(tables::ALL).id,
        (2, _) => (draft.min_ns, draft.max_ns) = (draft.min_ns.min(word), word),
        (3, _) => {
            draft.rows = random.pick(&[1, 2, 300]);
            draft.columns.iter_mut().for_each(|words| words.resize(draft.rows as usize, words[row]));
        }
        (4, Some(text)) => draft.texts[text].0 = random.below(text + 3) as u32,
        (5, Some(text)) => draft.texts[text].1 = random.pick(&NAMES).repeat(random.pick(&[1, 1, 500])),
        (6, Some(text)) if !draft.texts[text].1.is_empty() => {
            let name = &mut draft.texts[text].1;
            let at = random.below(name.len());
            name[at] = random.below(128) as u8;
        }
        (7, _) => draft.columns[column].fill(word),
        (8, _) => draft.columns[column].iter_mut().for_each(|cell| *cell = cell.wrapping_add(word)),
        (9, _) => draft.columns[random.below(2)][row] = word,
        _ => draft.columns[column][row] = word,
    }
}

/// Runs every view on the files, with options that `random` picks. A file may be refused when it is
/// opened; after that, nothing may fail.
pub fn read_every_way(paths: &[impl AsRef<Path>], random: &mut Random) {
    let Ok(trace) = Trace::open(paths) else { return };
    let part = Window { since_ns: trace.span_ns() / 3, until_ns: trace.span_ns() / 2 + 1 };
    let window = random.pick(&[Window::ALL, Window::ALL, part]);
    let format = random.pick(&[Format::Table, Format::Json, Format::Csv, Format::Markdown]);
    let screen = Screen { width: random.pick(&[20, 120]), is_terminal: true, styled: true };
    let analyses = reports::KINDS.iter().filter_map(|kind| {
        let by = kind.by.get(random.below(kind.by.len().max(1))).copied().unwrap_or_default();
        match (kind.make)(&trace, &reports::Request { by, ..reports::Request::new(window) }) {
            // They refuse a trace that says that it has a capture filter, or one rank twice.
            Err(roctape_analyzer::model::Error::Unmet(_)) if ["whatif", "ranks"].contains(&kind.name) => None,
            report => Some(report.unwrap()),
        }
    });
    let reports: Vec<_> = analyses.chain([reports::info(&trace, window).unwrap()]).collect();
    for mut report in reports {
        if random.below(4) == 0 {
            // A column that only people are shown is refused, and the report stays as it was.
            let sort = report.columns()[random.below(report.columns().len())].key.parse().ok();
            report.arrange(sort.as_ref(), None).ok();
        }
        report.write(format, screen, &mut sink()).unwrap();
    }
    // Confined to no folder, it reads none of the files that a mutant names.
    let nowhere = SourceSearch { folders: Vec::new(), is_confined: true };
    if let Ok(annotation) = Annotation::new(&trace, window, "", &nowhere) {
        annotation.write(true, screen, &mut sink()).unwrap();
    }
    Overview::new(&trace, window).unwrap().write(format, screen, &mut sink()).unwrap();
    let now = UNIX_EPOCH + Duration::from_secs(random.pick(&[0, 1 << 32]));
    PostMortem::new(&trace, now, None).unwrap().write(format, screen, &mut sink()).unwrap();
    reports::summary(&trace).unwrap();
    let budget = Budget { max_shapes: 1000, ..Budget::DEFAULT };
    Timeline::build(&trace, window, budget).unwrap().write(&mut sink()).unwrap();
    Timeline::picture(&trace, window, budget, 800).unwrap().write(&mut sink()).unwrap();
}

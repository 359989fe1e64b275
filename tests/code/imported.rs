//! rocprofv3's samples from physical GPUs, against a count of the files' own rows.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::command::corpus;
use crate::{flame, json};

#[test]
#[ignore = "needs the corpus of other tools' traces"]
fn the_corpus_samples_match_a_count_of_their_rows() {
    for file in [
        "v3csv-gfx1201-pcsampling/r_pc_sampling_host_trap.csv",
        "v3csv-docs-domains/pc_sampling_host_trap.csv",
        "v3csv-docs-domains/pc_sampling_host_trap_debug.csv",
        "v3csv-docs-domains/pc_sampling_stochastic_debug.csv",
    ] {
        let mut groups = BTreeMap::<_, Vec<csv::StringRecord>>::new();
        for row in csv::Reader::from_path(corpus(file)).unwrap().into_records().map(Result::unwrap) {
            let source = Some(&row[4]).filter(|text| !text.starts_with("Unrecognized")).unwrap_or_default();
            groups.entry((row[3].to_owned(), source.to_owned())).or_default().push(row);
        }
        let figures = |rows: &[csv::StringRecord]| {
            let lanes: u32 = rows.iter().map(|row| row[1].parse::<u64>().unwrap().count_ones()).sum();
            let mut stalls = BTreeMap::<_, u64>::new();
            for row in rows.iter().filter(|row| row.get(6) == Some("0")) {
                *stalls.entry(row[8].split_once("REASON_").unwrap().1.to_lowercase()).or_default() += 1;
            }
            json!([rows.len(), lanes, (rows[0].len() > 6).then_some(stalls)])
        };
        let expected: BTreeMap<_, _> =
            groups.iter().map(|(key, rows)| (key.clone(), figures(rows))).collect();
        for words in [format!("report pc {file}"), format!("annotate {file} unknown")] {
            let row = |row: &Value| {
                let text = |key: &str| row[key].as_str().unwrap_or_default().to_owned();
                let lanes = row["active_lanes"].as_f64().unwrap() * row["samples"].as_f64().unwrap();
                (
                    (text("instruction"), text("source")),
                    json!([row["samples"], lanes.round() as u64, row["stalls"]]),
                )
            };
            let found = json(&corpus(""), &words);
            assert_eq!(
                BTreeMap::from_iter(found["rows"].as_array().unwrap().iter().map(row)),
                expected,
                "{words}"
            );
        }
        let all: usize = groups.values().map(Vec::len).sum();
        assert_eq!(flame(&corpus(file), "source")[0], format!("unknown kernel = {all}"));
    }
}

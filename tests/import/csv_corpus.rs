//! The corpus's CSV runs, opened by their folders.

use serde_json::json;

use crate::csv::{fields, totals};
use crate::support::{corpus, json};

#[test]
#[ignore = "needs the corpus of other tools' traces"]
fn the_folder_of_one_run_gives_what_its_main_file_does() {
    let several_runs =
        ["v3csv-docs-domains", "v3csv-hipcourse-pmc", "v3csv-llama-decode", "v3csv-llama-prefill"];
    let expected = std::fs::read_to_string(corpus("EXPECTED.tsv")).unwrap();
    let sets = expected.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let sets: Vec<_> =
        sets.filter(|set| set[1].contains(".csv") && !several_runs.contains(&set[0])).collect();
    assert!(sets.len() > 10);
    for set in sets {
        let folder = corpus(set[0]);
        assert_eq!(totals("kernels", &folder), totals("kernels", &folder.join(set[1])), "{}", set[0]);
    }
}

#[test]
#[ignore = "needs the corpus of other tools' traces"]
fn ranges_get_their_own_kernels_and_none_from_another_run() {
    let ranges = fields("report ranges", &corpus("v3csv-markers"), "name kernels kernel_ns");
    assert_eq!(ranges, json!([["outer", 3, 18_476], ["launch", 3, 18_476]]));
    let unrelated = corpus("v3csv-docs-domains");
    let ranges = json("report ranges", &unrelated).rows;
    assert!(!ranges.is_empty() && ranges.iter().all(|row| row["kernels"].as_u64().unwrap_or(0) == 0));
    let samples = json("report pc", &unrelated).rows;
    assert!(!samples.is_empty() && samples.iter().all(|row| row["kernel"].is_null()));
}

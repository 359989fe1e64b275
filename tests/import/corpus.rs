//! Real files of every format, against the totals that come with them.

use crate::support::{corpus, json};

#[test]
#[ignore = "needs the corpus of other tools' traces"]
fn every_expected_total_matches() {
    let expected = std::fs::read_to_string(corpus("EXPECTED.tsv")).unwrap();
    let sets = expected.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>());
    let sets: Vec<_> = sets.filter(|cells| cells[2] != "-").collect();
    assert!(sets.len() > 20, "EXPECTED.tsv has only {} sets with kernels", sets.len());
    for cells in sets {
        let rows = json("report kernels", &corpus(cells[0]).join(cells[1])).rows;
        let column = |key| rows.iter().map(move |row| row[key].as_u64());
        let found = [
            column("calls").sum(),
            Some(rows.len() as u64),
            column("total_ns").sum(),
            column("total_ns").max().flatten(),
        ];
        let found = found.map(|figure| figure.map_or("-".into(), |known| known.to_string()));
        assert_eq!(found, cells[2..6], "{}", cells[0]);
    }
}

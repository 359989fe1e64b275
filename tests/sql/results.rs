//! Values, headings and functions.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::{fixture, json, lines, printed, sample};

#[test]
fn each_column_reads_alone_as_it_does_among_all() {
    let trace = sample::trace(&[1, 2]);
    let schema = json(&trace, ".schema", "");
    let flags = "--since 1200ns --until 9us";
    for table in ["ranges", "kernels", "counters", "symbols"] {
        let all = json(&trace, &format!("SELECT * FROM {table}"), flags);
        assert_ne!(all["rows"], json!([]));
        for column in schema["rows"].as_array().unwrap().iter().filter(|row| row["table"] == table) {
            let name = column["name"].as_str().unwrap();
            let alone = json(&trace, &format!("SELECT \"{name}\" FROM {table}"), flags);
            assert_eq!(fixture::pick(&alone, name), fixture::pick(&all, name), "{table}.{name}");
        }
    }
}

#[test]
fn every_listed_table_can_be_read() {
    let trace = sample::trace(&[1]);
    let tables = json(&trace, ".tables", "");
    let count = |row: &serde_json::Value| format!("(SELECT count(*) FROM {})", row["name"]);
    let counts: Vec<_> = tables["rows"].as_array().unwrap().iter().map(count).collect();
    let answer = lines(&trace, &format!("SELECT {}", counts.join(", ")), "").remove(0);
    assert!(answer.starts_with("6,4,1,4,2,5,0,") && answer.ends_with(",3,0,0,3,1"), "{answer}");
}

#[test]
fn integers_and_texts_stay_exact() {
    let query = "SELECT address, 9007199254740993 AS big, median(9007199254740993) AS middle, \
                 (SELECT name FROM kernels WHERE graph) AS name FROM calls WHERE address = 0xffff800000001000";
    let (address, big) = (sample::HIGH_ADDRESS, 9_007_199_254_740_993_u64);
    let expected = json!([{"address": address, "big": big, "middle": big, "name": sample::HOSTILE}]);
    assert_eq!(json(sample::trace(&[1]), query, "")["rows"], expected);
}

#[test]
fn any_heading_survives_every_format() {
    let (trace, query) =
        (sample::trace(&[1]), r#"SELECT 1 AS a, 2 AS a, 3 AS a_2, 4 AS "x,""y", 'p' || 'q'"#);
    let expected = json!([{"a": 1, "a_3": 2, "a_2": 3, "x,\"y": 4, "'p' || 'q'": "pq"}]);
    assert_eq!(json(&trace, query, "")["rows"], expected);
    assert!(printed(&trace, query, "--format csv").starts_with(r#"a,a_3,a_2,"x,""y","#));
    assert!(printed(&trace, query, "--format markdown").contains(r"| 'p' \|\| 'q' |"));
}

#[test]
fn people_read_units() {
    let query = "SELECT max(duration_ns), bytes, start_ns, 1500 AS n, call, bytes / duration_ns FROM copies";
    let table = printed(sample::trace(&[1]), query, "");
    let cells: Vec<_> =
        table.lines().nth(1).unwrap().split("  ").map(str::trim).filter(|it| !it.is_empty()).collect();
    assert_eq!(cells, ["2.00 µs", "4.00 KiB", "0.000006700 s", "1,500", "3", "2"]);
}

#[test]
fn mixed_types_sort() {
    let query = "SELECT column1 AS v FROM (VALUES (2), ('x'), (NULL), (1.5), (3))";
    assert_eq!(lines(sample::trace(&[1]), query, "--sort v:asc --limit 4"), ["1.5", "2", "3", "x"]);
}

#[test]
fn aggregates_match_arithmetic() {
    let query = "SELECT median(v), percentile(v, 0), percentile(v, 87.5), percentile(v, 100), stddev(v), \
                 median(NULL), 'abc' REGEXP '^b' FROM (SELECT value AS v FROM json_each('[3, null, -7.0, 3, -7, -2]'))";
    assert_eq!(lines(sample::trace(&[1]), query, ""), ["-2,-7,3,3,5,,0"]);
}

#[test]
fn a_name_filters_only_the_first_table_of_events() {
    let query = "SELECT c.name FROM processes, kernels k JOIN calls c ON c.id = k.call";
    assert_eq!(lines(sample::trace(&[1]), query, "--name scale"), ["hipLaunchKernel"]);
}

#[test]
fn what_was_not_recorded_is_said() {
    let warnings = json(sample::trace(&[1]), "SELECT * FROM scratch", "")["warnings"].to_string();
    assert!(warnings.contains("scratch allocations were not recorded"), "{warnings}");
}

#[test]
fn an_endless_query_from_standard_input_streams_over_two_traces() {
    let traces = [sample::trace(&[1]), sample::trace(&[2])];
    let mut command = Command::new(env!("CARGO_BIN_EXE_roctape"));
    command.arg("sql").args(traces.iter().map(|trace| trace.path())).args(["-", "--format", "csv"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let query = "\u{feff}-- counts\r\nWITH t(n) AS (SELECT count(*) FROM kernels UNION ALL SELECT n + 1 FROM t)\r\n\
                 SELECT n FROM t; -- for ever\r\n";
    child.stdin.take().unwrap().write_all(query.as_bytes()).unwrap();
    let first: Vec<_> =
        BufReader::new(child.stdout.take().unwrap()).lines().take(3).map(Result::unwrap).collect();
    assert_eq!(first, ["n", "8", "9"]);
    assert!(child.wait().unwrap().success());
}

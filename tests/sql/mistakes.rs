//! What is refused, and how it is explained.

use std::path::Path;

use crate::{command, sample, sql};

fn refusal(trace: impl AsRef<Path>, query: &str) -> String {
    let output = sql(trace, query, "");
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{query}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_query_can_only_read() {
    let (trace, folder) = (sample::trace(&[1]), tempfile::tempdir().unwrap());
    let file = folder.path().join("made").display().to_string();
    for query in [
        &format!("ATTACH '{file}' AS other"),
        &format!("VACUUM INTO '{file}'"),
        &format!("SELECT load_extension('{file}')"),
        "CREATE TABLE t AS SELECT 1",
        "CREATE TEMP VIEW v AS SELECT 1",
        "DELETE FROM kernels",
        "PRAGMA temp_store = MEMORY",
        "SELECT * FROM pragma_database_list",
        "SELECT * FROM sqlite_master",
        "BEGIN",
    ] {
        let said = refusal(&trace, query);
        assert!(said.contains("can only read"), "{query}: {said}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_mistake_is_pointed_at() {
    let said = refusal(sample::trace(&[1]), "SELECT name,\n\t'é', duration\nFROM kernels");
    let expected = "roctape: no such column: duration\n  line 2:  'é', duration\n                ^\n\
                    The columns of kernels are process, pid, start_ns, duration_ns,";
    assert!(said.starts_with(expected), "{said}");
}

#[test]
fn each_mistake_names_its_cause() {
    let trace = sample::trace(&[1]);
    for (query, cause) in [
        ("SELECT * FROM kernel", "The tables are calls, ranges"),
        (".schema kernel", "The tables are calls, ranges"),
        ("/* nothing */", "empty"),
        (".dump", "the only commands"),
        ("SELECT \"nmae\" FROM kernels", "The columns of kernels"),
        ("SELECT mean(1)", "median, percentile"),
        ("SELECT 1; SELECT 2", "several statements"),
        ("SELECT :rank", "parameter :rank"),
        ("SELECT 'a' REGEXP '('", "unclosed group"),
        ("SELECT percentile(1, 101)", "from 0 to 100"),
        ("SELECT median(name) FROM kernels", "take numbers"),
        ("SELECT sum(9223372036854775807) FROM kernels", "integer overflow"),
        ("SELECT zeroblob(1e9)", "more than 16.0 MiB"),
    ] {
        let said = refusal(&trace, query);
        assert!(said.contains(cause), "{query}: {said}");
    }
    assert!(command::refusal("sql", trace.path()).contains("and then a query"));
}

//! Pages, their limits, and what is kept between them.

use serde_json::{Value, json};

use crate::client::Client;
use crate::{fixture, home, write_trace};

fn frame(page: &Value) -> Value {
    json!([page["total"], page["effectiveLimit"], page["rows"].as_array().unwrap().len(), page["nextOffset"]])
}

fn query(text: &str, offset: u64, limit: u64) -> Value {
    json!({"trace": "run", "query": text, "offset": offset, "limit": limit})
}

/// Rows `i` from 0, each with a text of letters and quotes.
fn long_rows(rows: u64, letters: u64, quotes: u64) -> String {
    format!(
        "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {rows}) \
         SELECT i, printf('%.{letters}c%.{quotes}c', 'x', '\"') AS t FROM n"
    )
}

#[test]
fn pages_are_cut_from_the_aggregated_rows() {
    // Each name runs seven times, for 1 to 7 ns, so that all rows tie.
    let home = home(7 * 1200, 1200);
    let mut client = Client::new(home.path(), "");
    let asked = json!({"trace": "run", "kind": "kernels", "columns": ["name", "calls", "total_ns"]});
    for (offset, limit, expected) in [
        (0, json!(null), json!([1200, 20, 20, 20])),
        (0, json!(0), json!([1200, 0, 0, null])),
        (0, json!(u64::MAX), json!([1200, 1000, 1000, 1000])),
        (1000, json!(1001), json!([1200, 1000, 200, null])),
        (1190, json!(10.0), json!([1200, 10, 10, null])),
        (u64::MAX, json!(10), json!([1200, 10, 0, null])),
    ] {
        let mut asked = asked.clone();
        (asked["offset"], asked["limit"]) = (offset.into(), limit);
        assert_eq!(frame(&client.call("report", asked)), expected);
    }
    let rows = client.all_rows("report", asked.clone());
    let mut names: Vec<_> = rows.iter().map(|row| row["name"].as_str().unwrap()).collect();
    assert!(
        rows.iter().zip(&names).all(|(row, name)| *row == json!({"name": name, "calls": 7, "total_ns": 28}))
    );
    names.sort();
    names.dedup();
    assert_eq!(names.len(), 1200);
    let mut later = asked;
    later["offset"] = 600.into();
    assert_eq!(Client::new(home.path(), "").call("report", later)["rows"], json!(rows[600..620]));
}

#[test]
fn events_come_in_order_across_more_rows_than_one_query_sorts() {
    let home = home(10_500, 3);
    let mut client = Client::new(home.path(), "");
    let asked = json!({"trace": "run", "sort": "duration", "columns": ["start_ns"], "limit": 999});
    let mut expected: Vec<u64> = (0..10_500).collect();
    expected.sort_by_key(|i| 6 - i % 7);
    let expected: Vec<_> = expected.iter().map(|i| json!({"start_ns": i * 1000})).collect();
    assert!(client.all_rows("events", asked) == expected);

    let narrow =
        json!({"trace": "run", "since": "20us", "until": "62us", "name": "k2", "minDuration": "7ns"});
    assert_eq!(
        fixture::pick(&client.call("events", narrow), "start_ns name"),
        json!([[20_000, "k2"], [41_000, "k2"]])
    );
    assert_eq!(
        frame(&client.call("events", json!({"trace": "run", "limit": 0}))),
        json!([10_500, 0, 0, null])
    );
    for table in roctape_collector::format::tables::EVENTS.iter().filter(|table| table.name != "kernels") {
        assert_eq!(client.call("events", json!({"trace": "run", "table": table.name}))["total"], 0);
    }
    client.refuses("events", json!({"trace": "run", "columns": ["1; --"]}), "choose from process");
}

#[test]
fn a_row_has_at_most_4_mib() {
    let home = home(1, 1);
    let mut client = Client::new(home.path(), "");
    let most = (4 << 20) - r#"{"i":0,"t":"\""}"#.len() as u64;
    assert_eq!(client.call("sql", query(&long_rows(1, most, 1), 0, 5))["total"], 1);
    let too_long = format!("{} UNION ALL SELECT 1, 'short'", long_rows(1, most + 1, 1));
    let message = client.refuses("sql", query(&too_long, 0, 5000), "4,194,305 bytes");
    assert!(message.contains("4 MiB (4,194,304 bytes) (effectiveLimit 1000)"), "{message}");
    assert_eq!(client.call("sql", query(&too_long, 0, 0))["total"], 2);
    assert_eq!(client.call("sql", query(&too_long, 1, 5))["rows"], json!([{"i": 1, "t": "short"}]));
}

#[test]
fn a_reply_has_at_most_16_mib_as_it_is_sent() {
    let home = home(1, 1);
    let mut client = Client::new(home.path(), "");
    // A letter is sent twice, and a quote takes 2 bytes in the structured content and 4 in the text:
    // 1.5 MB a row.
    let text = long_rows(26, 690_000, 20_000);
    let message = client.refuses("sql", query(&text, 0, 12), "16 MiB (16,777,216 bytes)");
    assert!(message.contains("effectiveLimit 12") && message.contains("at most 11,"), "{message}");
    assert_eq!(frame(&client.call("sql", query(&text, 0, 11))), json!([26, 11, 11, 11]));
    assert!((16_500_000..=16 << 20).contains(&client.last_bytes));
    // These lie beyond the rows that were kept.
    assert_eq!(fixture::pick(&client.call("sql", query(&text, 24, 3)), "i"), json!([[24], [25]]));
}

#[test]
fn a_result_is_kept_until_its_files_change() {
    let home = home(5, 1);
    let mut client = Client::new(home.path(), "");
    let text = "SELECT random() AS r FROM kernels";
    let first = client.call("sql", query(text, 0, 5));
    assert_eq!(client.call("sql", query(text, 4, 1))["rows"][0], first["rows"][4]);

    write_trace(home.path(), 6, 1);
    let changed = client.call("sql", query(text, 4, 1));
    assert_eq!(changed["total"], 6);
    assert!(changed["warnings"].to_string().contains("changed since the last page"));

    (0..6).for_each(|other| _ = client.call("sql", query(&format!("SELECT {other}"), 0, 1)));
    assert_ne!(client.call("sql", query(text, 4, 1))["rows"], changed["rows"]);
}

#[test]
fn another_tools_file_is_imported_once_and_again_when_it_changes() {
    let table = |rows: usize| {
        let row = |i| {
            format!(
                "{i},\"k{}\",0,0,{i},7,7,64,64,0,0,8,16,0,0x1,0x2,{0}000,{0}100,{0}200,{0}300,100\n",
                1 + i % 2
            )
        };
        let header = "Index,KernelName,gpu-id,queue-id,queue-index,pid,tid,grd,wgr,lds,scr,vgpr,sgpr,fbar,sig,obj,\
                      DispatchNs,BeginNs,EndNs,CompleteNs,DurationNs\n";
        header.to_owned() + &(0..rows).map(row).collect::<String>()
    };
    let home = crate::command::folder(&[("results.csv", table(4).as_bytes()), ("scratch/empty", b"")]);
    let scratch = home.path().join("scratch");
    let mut client = Client::of(crate::client::server(home.path(), "").env("TMPDIR", &scratch));
    let count = |name: &str| json!({"trace": "results.csv", "kind": "kernels", "name": name});
    assert_eq!(fixture::pick(&client.call("report", count("k1")), "name calls"), json!([["k1", 2]]));
    // No import can do without its temporary folder.
    std::fs::remove_dir_all(&scratch).unwrap();
    assert_eq!(fixture::pick(&client.call("report", count("k2")), "name calls"), json!([["k2", 2]]));
    std::fs::write(home.path().join("results.csv"), table(6)).unwrap();
    client.refuses("report", count("k2"), "temporary folder");
    std::fs::create_dir(&scratch).unwrap();
    assert_eq!(fixture::pick(&client.call("report", count("k2")), "name calls"), json!([["k2", 3]]));
}

//! CSV files as spreadsheets save them, with odd names, cut off or damaged.

use serde_json::{Value, json};

use crate::csv::{api_trace, counter_collection, fields, kernel_trace, texts, totals};
use crate::support::{folder, gzip, json, refusal};

const T: u64 = 1_250_000_000_000_000;

fn totals_of(kind: &str, content: impl AsRef<[u8]>) -> Value {
    totals(kind, folder(&[("t.csv", content.as_ref())]).path())
}

fn refusal_of(text: &str) -> String {
    refusal("report kernels", &texts(&[("t.csv", text)]).path().join("t.csv"))
}

#[test]
fn a_file_that_was_saved_again_gives_the_same_result() {
    let clean = counter_collection(&[
        (1, "k<1>", "A", "1234.5", T + 1, T + 31),
        (2, "k<1>", "A", "0.25", T + 51, T + 58),
    ]);
    let (head, rows) = clean.split_once('\n').unwrap();
    let (first, second) = rows.split_once('\n').unwrap();
    let semicolons = clean.replace('"', "").replace(',', ";");
    let text_variants = [
        semicolons.replace('.', ","),
        semicolons
            .replace("1234.5", "1.234,5")
            .replace("0.25", "0,25")
            .replace("1250000000000", "1.250.000.000.000."),
        format!("sep=;\r\n{semicolons}"),
        clean.replace(',', "\t"),
        clean.replace(',', "|"),
        clean.replace(',', " , "),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', ",,\n"),
        clean.replace("1234.5", "\"1,234.5\"").replace(",2048,", ",\"2,048\",").replace("031\n", "031.0\n"),
        clean.trim_end().into(),
        format!("\u{feff}{head}\n{first}\n\u{feff}{head}\n{second}"),
        format!(
            "Profile of Monday,,\n\n,,,\n{}\n\n{first},\n,,,\n{second}\n\n",
            head.to_uppercase().replace('_', " ")
        ),
        format!(",{head},Note\n0,{first},slow\n1,{},\n", second.trim_end()),
    ];
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in text_variants.map(String::into_bytes).into_iter().chain([utf16, gzip(clean.as_bytes())]) {
        let (saved, shown) = (folder(&[("t.csv", &variant)]), String::from_utf8_lossy(&variant));
        assert_eq!(totals("kernels", saved.path()), json!([["k<1>", 2, 37]]), "{shown}");
        let counters = json("report counters", saved.path());
        assert_eq!((&counters.rows[0]["total"], counters.warnings), (&json!(1234.75), vec![]), "{shown}");
    }
}

#[test]
fn names_keep_their_quotes_separators_and_lines_escaped_or_not() {
    for name in ["say \"hi\"", r#"{"step":1,"tag":"a"}"#, "two\nlines, \"both\"\n", "a\",1,2", " spaced "] {
        for written in [name.into(), name.replace('"', "\"\"")] {
            let text = api_trace(&[
                ("MARKER_CORE_API", &written, 70, 1, 10, 30),
                ("MARKER_CORE_API", "next", 70, 2, 40, 45),
            ]);
            let expected = json!([[name, 1, 20], ["next", 1, 5]]);
            assert_eq!(totals_of("ranges", &text), expected);
            assert_eq!(totals_of("ranges", text.replace('\n', "\r\n")), expected);
        }
    }
}

#[test]
fn a_file_of_many_pieces_loses_no_row_and_no_line_number() {
    // Most line ends are inside names, so most pieces begin inside one.
    let name = "a line of a name, \"quoted\"\n".repeat(9) + "end";
    let kernels: Vec<_> = (0..8000).map(|row| (&name[..], 0, 100 * row, 100 * row + 7)).collect();
    let text = kernel_trace(&kernels);
    assert!(text.len() > 2 << 20);
    assert_eq!(totals_of("kernels", &text), json!([[name, 8000, 56_000]]));
    let message = refusal_of(&text.replace(",700000,", ",soon,"));
    assert!(message.contains("line 70002: Start_Timestamp `soon`"), "{message}");
}

#[test]
fn a_file_cut_anywhere_gives_only_whole_rows_and_says_so() {
    let text =
        counter_collection(&[(1, "k", "A", "1.0", 1000, 1030), (2, "k(a, b)", "A", "2.0", 2000, 2500)]);
    let last_row = text.trim_end().rfind('\n').unwrap() + 1;
    for length in last_row + 1..text.len() - 1 {
        let printed = json("report kernels", texts(&[("t.csv", &text[..length])]).path());
        assert_eq!(
            (printed.rows.len(), &printed.rows[0]["total_ns"]),
            (1, &json!(30)),
            "{}",
            &text[..length]
        );
        assert!(printed.warns("is cut short"), "{}", &text[..length]);
    }
    let long =
        kernel_trace(&(0..3000).map(|row| ("k", 0, 7919 * row + 1, 7919 * row + 6)).collect::<Vec<_>>());
    let zipped = gzip(long.as_bytes());
    let printed = json("report kernels", folder(&[("t.csv.gz", &zipped[..zipped.len() / 2])]).path());
    let calls = printed.rows[0]["calls"].as_u64().unwrap();
    assert!(calls < 3000 && printed.rows[0]["total_ns"] == 5 * calls && printed.warns("is cut short"));
}

#[test]
fn a_last_counter_value_that_may_have_lost_digits_is_left_out() {
    let text = "Index,KernelName,gpu-id,grd,Waves\n0,\"k\",0,64,1234.5000000000";
    assert_eq!(fields("report counters", texts(&[("t.csv", text)]).path(), "total"), json!([[1234.5]]));
    let printed = json("report counters", texts(&[("t.csv", &text[..text.len() - 12])]).path());
    assert!(printed.rows.is_empty() && printed.warns("its last Waves, which may be cut short"));
}

#[test]
fn rounded_times_are_refused() {
    let one = kernel_trace(&[("k", 1, T + 10, T + 50)]);
    let message = refusal_of(&one.replace(&(T + 10).to_string(), "1.25E+15"));
    assert!(message.contains("line 2: Start_Timestamp `1.25E+15` was rounded"), "{message}");
    assert!(refusal_of(&one.replace('"', "")).contains("a spreadsheet has rounded them"));
    let many: Vec<_> = (0..20).map(|row| ("k", 0, T + 1_000_010 * row, T + 1_000_010 * row + 50)).collect();
    assert!(refusal_of(&kernel_trace(&many)).contains("a spreadsheet has rounded them"));
    // One in ten real files with a single kernel looks like this.
    assert_eq!(totals_of("kernels", one), json!([["k", 1, 40]]));
}

#[test]
fn damage_is_refused_with_its_line_and_cause() {
    let text = kernel_trace(&[("a", 1, 10, 20), ("b", 2, 30, 40), ("c", 3, 50, 60)]);
    for (damaged, cause) in [
        (text.replace(",30,40,", ",30,"), "line 3: the row has 21 cells where the header has 22"),
        (text.replace(",50,60,", ",50,55,60,"), "line 4: the row has 23 cells"),
        (text.replace("\"b\"", "\"b"), "line 3: the row has"),
        (text.replace(",30,40,", ",30,,"), "line 3: End_Timestamp has no value"),
        (text.replace(",30,40,", ",30,99999999999999999999,"), "is too large"),
        (text.replace("End_Timestamp", "Finish"), "no End_Timestamp column"),
        (text.replace("Kernel_Name", "What"), "no Kernel_Name column"),
        (
            text.clone() + "Total,,3,0,210,6,27,,6,90,120,0,0,24,0,48,192,3,3,3072,6,48\n",
            "line 5: Kernel_Name has no value",
        ),
        (text.replace("\"b\"", &"b".repeat(5 << 20)), "line 3: the row is longer than 4.00 MiB"),
    ] {
        let message = refusal_of(&damaged);
        assert!(message.contains(cause), "{cause}: {message}");
    }
}

#[test]
fn an_empty_file_says_so() {
    assert!(json("report kernels", texts(&[("t.csv", &kernel_trace(&[]))]).path()).warns("holds no events"));
    assert!(json("report kernels", texts(&[("7_kernel_trace.csv", "")]).path()).warns("is empty"));
    assert!(refusal_of("").contains("the file is empty"));
}

//! The picture that `-o FILE.svg` writes.

use std::fs;

use regex::Regex;
use roctape_collector::format::tables::RangeKind::PushPop;
use roctape_collector::format::tables::{Kernel, Subject, Transfer, key};

use crate::page::timeline;
use crate::recording::*;

/// With this width, the plot is 1,000 pixels wide and begins at 234.
const WIDTH: [&str; 2] = ["--width", "1258"];

struct Picture {
    svg: String,
    stderr: String,
}

impl Picture {
    fn of(options: &[&str], record: impl FnOnce(&mut Recording)) -> Self {
        let folder = recorded(record);
        let path = folder.path().join("slide.svg");
        let output = timeline(folder.path(), &path, options);
        assert!(output.status.success(), "{output:?}");
        Self { svg: fs::read_to_string(path).unwrap(), stderr: String::from_utf8(output.stderr).unwrap() }
    }

    fn captures(&self, pattern: &str) -> Vec<&str> {
        let pattern = Regex::new(pattern).unwrap();
        pattern.captures_iter(&self.svg).map(|found| found.get(1).unwrap().as_str()).collect()
    }

    fn swatches(&self) -> Vec<&str> {
        self.captures(r##"<rect [^>]*width="12(?:\.0)?" height="12(?:\.0)?" fill="(#\w+)""##)
    }

    fn texts(&self) -> Vec<&str> {
        self.captures("<text [^>]*>([^<]*)</text>")
    }
}

#[test]
fn a_picture_has_its_shapes_to_scale_with_names_an_axis_and_a_legend() {
    let picture = Picture::of(&WIDTH, |trace| {
        trace.property(key::SIMULATED, "true");
        trace.symbol(2, "too_long_a_name_for_its_shape.kd");
        trace.range(PushPop, 10, &["step"], 0, 10_000);
        trace.pause(None, 8_000, 1_000);
        trace.push(kernel(1_000, 3_000));
        trace.push(Kernel { symbol: 2, ..kernel(4_000, 1_000) });
        trace.push(Kernel { id: Some(7), ..kernel(6_000, 2_000) });
        trace.push(Transfer { kernel: Some(7), ..copy(GPU_0, GPU_0, Some(0), 6_000, 2_000) });
    });
    let texts = picture.texts().join("|");
    for expected in [
        "Simulated: no GPU ran this|train|4 events in 10.0 µs|0 µs|1 µs|2 µs|",
        "Main thread|Thread 10|step|Null stream|GPU 0|scale|too_long_a_n…|Device to device|Kernels in flight|",
        "Top kernels by time|75.0%|3.00 µs|scale|25.0%|1.00 µs|too_long_a_name_for_its_shape|Hatched",
    ] {
        assert!(texts.contains(expected), "{expected} is not in {texts}");
    }
    assert_eq!(
        picture.captures(r##"fill="(#\w+)" fill-opacity="1" d="M334.0 \d+h299.4v18"##),
        picture.swatches()[..1]
    );
    assert_eq!(picture.captures(r#"url\(#paused\)" d="M(\S+) \d+h100.0v"#), ["1034.0"]);
    assert!(!picture.stderr.contains("merged"), "{}", picture.stderr);
}

#[test]
fn names_stay_text() {
    let name = "</text><script>a & b\u{1b}\0\u{ffff}]]>";
    let picture = Picture::of(&["--width", "4000"], |trace| {
        trace.property(key::PROGRAM, "<script>\u{1}");
        trace.property(key::COMMAND, name);
        trace.property("warning.example", name);
        trace.label(Subject::Thread, 10, "<script>");
        trace.symbol(2, name);
        trace.range(PushPop, 10, &[name], 0, 1000);
        trace.push(Kernel { symbol: 2, ..kernel(0, 1000) });
    });
    assert!(picture.texts().contains(&"&lt;/text&gt;&lt;script&gt;a &amp; b\\u{1b}\\u{0}\u{fffd}]]&gt;"));
    let elements = ["svg", "title", "defs", "pattern", "rect", "path", "text", "?xml"];
    assert!(picture.captures("</?([^ >]*)").iter().all(|element| elements.contains(element)));
    assert!(!picture.svg.contains(|c: char| c != '\n' && c.is_control() || c == '\u{ffff}'));
}

#[test]
fn events_under_a_pixel_are_merged_and_the_picture_says_so() {
    let picture =
        Picture::of(&WIDTH, |trace| (0..20_000).for_each(|index| trace.push(kernel(index * 100, 50))));
    assert_eq!(picture.captures(r"(v18h-)").len(), 1000);
    assert_eq!(picture.captures(r#"fill-opacity="(\S+)" d="M\S+ \d+h"#), ["0.7"]);
    for said in [&picture.svg, &picture.stderr] {
        assert!(
            said.contains("20,000 of 20,000 events, too short to draw apart (under 2.00 µs)"),
            "{}",
            picture.stderr
        );
    }
}

#[test]
fn a_picture_keeps_to_its_rows_and_its_size_and_counts_what_it_leaves_out() {
    let picture = Picture::of(&["--width", "8000", "--max-size", "1MiB"], |trace| {
        for thread in 100..170 {
            (0..1_000).for_each(|index| trace.push(call(thread, LAUNCH, index * 100, 50)));
        }
        trace.push(kernel(0, 10));
    });
    assert!(picture.svg.len() <= 1 << 20);
    assert!(picture.texts().contains(&"Null stream"));
    // The group, the GPU, its counter and 57 threads take two rows each.
    for said in [&picture.svg, &picture.stderr] {
        assert!(said.contains("leaves out 13,000 events") && said.contains("merged"), "{}", picture.stderr);
    }
}

#[test]
fn an_empty_trace_gives_a_picture_and_a_page_takes_no_width() {
    assert_eq!(Picture::of(&[], |_| {}).texts()[..2], ["train", "0 events in 0 ns"]);
    let folder = recorded(|_| {});
    let refused = timeline(folder.path(), &folder.path().join("page.html"), &WIDTH);
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8(refused.stderr).unwrap().contains(".svg"));
}

#[test]
fn each_kernel_of_the_legend_has_a_colour_that_no_other_kernel_has() {
    // The names differ in one digit, which their labels leave out. The first takes the most time.
    let picture = Picture::of(&WIDTH, |trace| {
        for index in 0..9 {
            let padding = "x".repeat(400);
            trace.symbol(2 + index, &format!("Cijk_{padding}_MT{index}_{padding}"));
            trace.push(Kernel { symbol: 2 + index, ..kernel(index * 1000, 900 - 10 * index as i64) });
        }
        trace.mark(10, "end", 10_000);
    });
    let swatches = picture.swatches();
    assert_eq!(std::collections::BTreeSet::from_iter(&swatches).len(), 6);
    for (index, colour) in swatches.iter().enumerate() {
        let outlines = picture.captures(&format!(r#"fill="{colour}" fill-opacity="1" d="([^"]*)""#)).concat();
        assert_eq!(outlines.matches('M').count(), 1, "{outlines}");
        assert!(outlines.starts_with(&format!("M{}.0 ", 234 + 100 * index)), "{outlines}");
    }
}

#[test]
fn another_formats_ending_and_a_missing_folder_are_refused() {
    let folder = recorded(|trace| trace.push(kernel(0, 10)));
    for (name, cause) in
        [("x.png", ".html or .svg"), ("x.PDF", ".html or .svg"), ("absent/x.html", "/absent does not exist")]
    {
        let path = folder.path().join(name);
        let refused = timeline(folder.path(), &path, &[]);
        assert!(String::from_utf8_lossy(&refused.stderr).contains(cause), "{refused:?}");
        assert!(!refused.status.success() && !path.exists());
    }
    for name in ["page", "run.2", "/dev/stdout"] {
        assert!(timeline(folder.path(), &folder.path().join(name), &[]).status.success(), "{name}");
    }
}

//! The bar, and the handle behind it.

use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;

use roctape_analyzer::model::{Error, Progress, Trace, Window};
use roctape_analyzer::sql::Query;
use roctape_collector::format::Row;
use roctape_collector::format::tables::Kernel;

use crate::pty::Terminal;
use crate::{ENDLESS, pipe_in, roctape, trace};

#[test]
fn ctrl_c_inside_a_query_leaves_an_empty_screen() {
    let folder = trace(10);
    let mut command = roctape(&folder, "sql 1.roctape");
    command.arg(format!("SELECT ({ENDLESS} WHERE n > k.start_ns) FROM kernels k"));
    let mut terminal = Terminal::run(command);
    terminal.wait_for("Reading kernels [");
    terminal.press("\x03");
    let (status, screen) = terminal.end();
    assert_eq!((status.signal(), screen.as_str()), (Some(libc::SIGINT), ""));
}

#[test]
fn the_bar_is_gone_before_a_message() {
    let folder = trace(10);
    let pipe = pipe_in(&folder);
    let mut terminal = Terminal::run(roctape(&folder, "export 1.roctape --to chrome -o pipe"));
    terminal.wait_for("Working");
    std::fs::read(pipe).unwrap();
    let (status, screen) = terminal.end();
    assert!(status.success() && screen.ends_with("Wrote pipe.\n") && !screen.contains("Working"), "{screen}");
}

#[test]
fn rows_and_pipes_get_no_bar() {
    let folder = trace(10);
    let command = || {
        let mut command = roctape(&folder, "sql 1.roctape --format csv");
        command.arg(ENDLESS.replace("FROM t)", "FROM t LIMIT 1500000)"));
        command
    };
    let terminal = Terminal::run(command());
    assert_eq!(command().output().unwrap().stderr, b"");
    assert_eq!(terminal.end().1, "count(*)\n1500000\n");
}

#[test]
fn a_scan_tells_how_far_it_is() {
    let (folder, progress) = (trace(1 << 16), Progress::default());
    let trace = progress.run(|| Trace::open(&[&folder])).unwrap();
    let mut seen = Vec::new();
    trace.scan(Kernel::TABLE).for_each(|_| seen.push(progress.stage().unwrap().fraction().unwrap())).unwrap();
    assert_eq!(seen, [0.25, 0.5, 0.75, 1.0]);
    assert!(progress.stage().is_none());
}

#[test]
fn cancelling_stops_one_piece_of_work_and_no_other() {
    let (folder, progress) = (trace(10), Progress::default());
    let cancelled = Arc::new(progress.run(|| Trace::open(&[&folder])).unwrap());
    let other = Trace::open(&[&folder]).unwrap();
    let query = Query::new(cancelled.clone(), Window::ALL, ENDLESS).unwrap();
    let mut prepared = query.prepare().unwrap();
    progress.cancel();
    assert_eq!(prepared.report().err().unwrap().to_string(), Error::Cancelled.to_string());
    assert!(matches!(cancelled.scan(Kernel::TABLE).fold(|| (), |_, _| {}), Err(Error::Cancelled)));
    let imported = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/import/json/kineto.json");
    assert!(matches!(progress.run(|| Trace::open(&[imported])), Err(Error::Cancelled)));
    assert!(other.scan(Kernel::TABLE).for_each(|_| {}).is_ok());
}

//! Databases as files: left as they were, and read as far as they can be.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::sqlite_rocpd::{database, process};
use crate::support::{figures, folder, gzip, json, refusal, run};

const PAGE_BYTES: usize = 4096;
/// 5,000 more runs of `scale`, of 70 ns like its first, in the last pages of the file.
const MANY_KERNELS: &str = "WITH RECURSIVE n(i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n WHERE i < 5002)
    INSERT INTO rocpd_kernel_dispatch SELECT i, 1, 1, 4, 1, i, 0, i * 1000, i * 1000 + 70, 12 FROM n;";

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

fn large_database() -> Vec<u8> {
    fs::read(database(folder(&[]).path(), "large.db", &(process("") + MANY_KERNELS))).unwrap()
}

/// How many runs of `scale` were read, all of which must be whole, and whether a warning says `part`.
fn runs_of_scale(path: &Path, part: &str) -> (u64, bool) {
    let kernels = json("report kernels", path);
    let scale = kernels.named("scale(float*)");
    assert_eq!((&scale["min_ns"], &scale["max_ns"]), (&70.into(), &70.into()));
    (scale["calls"].as_u64().unwrap(), kernels.warns(part))
}

#[test]
fn a_database_is_left_as_it_was_wherever_it_lies() {
    for mode in ["DELETE", "WAL"] {
        let outer = folder(&[]);
        let written =
            database(outer.path(), "a.db", &format!("PRAGMA journal_mode = {mode}; {}", process("")));
        let odd = outer.path().join(std::ffi::OsStr::from_bytes(b"a b?mode=rw#%41'\"\xff"));
        fs::create_dir(&odd).unwrap();
        fs::rename(written, odd.join("file:x?.db")).unwrap();
        let before = contents(&odd);
        for permissions in [0o555, 0o755] {
            fs::set_permissions(&odd, fs::Permissions::from_mode(permissions)).unwrap();
            assert_eq!(figures("kernels", &odd, "total_ns"), ["70", "9"]);
            assert!(contents(&odd) == before);
        }
    }
}

#[test]
fn rows_that_are_still_in_the_log_are_read() {
    let folder = folder(&[]);
    let writer = Connection::open(folder.path().join("live.db")).unwrap();
    writer
        .execute_batch(&format!("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {}", process("")))
        .unwrap();
    writer.execute_batch(MANY_KERNELS).unwrap();
    let before = contents(folder.path());
    assert_eq!(before[&folder.path().join("live.db")].len(), PAGE_BYTES);
    assert_eq!(runs_of_scale(folder.path(), ""), (5001, false));
    assert!(contents(folder.path()) == before);
}

#[test]
fn a_transaction_that_never_ended_is_left_out_with_a_warning() {
    let folder = folder(&[]);
    let path = database(folder.path(), "killed.db", &process(""));
    let writer = Connection::open(&path).unwrap();
    writer.execute_batch(&format!("BEGIN; {MANY_KERNELS}")).unwrap();
    writer.cache_flush().unwrap();
    let before = contents(folder.path());
    assert_eq!(runs_of_scale(&path, "was still being written"), (1, true));
    assert!(contents(folder.path()) == before);
}

#[test]
fn a_cut_database_gives_its_whole_rows() {
    let whole = large_database();
    for lost_bytes in [1, 100, PAGE_BYTES, 10 * PAGE_BYTES + 7] {
        let folder = folder(&[("cut.db", &whole[..whole.len() - lost_bytes])]);
        let (runs, warns) = runs_of_scale(folder.path(), "is cut short");
        // A page holds less than 200 rows.
        assert!(warns && runs < 5001 && runs > 5001 - 200 * lost_bytes.div_ceil(PAGE_BYTES) as u64, "{runs}");
        assert_eq!(json("info", folder.path()).rows[0]["complete"], false);
    }
    let zipped = gzip(&whole);
    assert_eq!(runs_of_scale(folder(&[("a.db.gz", &zipped)]).path(), ""), (5001, false));
    assert!(runs_of_scale(folder(&[("a.db.gz", &zipped[..zipped.len() - 999])]).path(), "is cut short").1);
    for kept_bytes in [16, 100, PAGE_BYTES + 1] {
        let folder = folder(&[("cut.db", &whole[..kept_bytes])]);
        assert!(refusal("info", &folder.path().join("cut.db")).contains("this database is cut short"));
    }
}

#[test]
fn reading_goes_on_after_a_damaged_page() {
    let mut content = large_database();
    let page = content.len() - 20 * PAGE_BYTES;
    let rows_in_page = u16::from_be_bytes([content[page + 3], content[page + 4]]);
    content[page..page + PAGE_BYTES].fill(0xa5);
    let folder = folder(&[("damaged.db", &content)]);
    assert_eq!(runs_of_scale(folder.path(), "is damaged"), (5001 - u64::from(rows_in_page), true));
}

#[test]
fn scattered_damage_never_crashes_the_command() {
    let whole = fs::read(database(folder(&[]).path(), "a.db", &process(""))).unwrap();
    let mut state = 1_u64;
    for _ in 0..40 {
        let mut content = whole.clone();
        let used: Vec<_> = (16..whole.len()).filter(|&at| whole[at] != 0).collect();
        for _ in 0..6 {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            content[used[(state >> 33) as usize % used.len()]] = (state >> 24) as u8;
        }
        let output = run("report", folder(&[("a.db", &content)]).path());
        assert!(matches!(output.status.code(), Some(0 | 2)), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn views_are_not_run_and_rows_without_times_are_counted() {
    let endless = "DROP TABLE rocpd_region; CREATE VIEW rocpd_region AS
        WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT id, 1 AS start, 2 AS end FROM n;
        UPDATE rocpd_kernel_dispatch SET start = 'soon' WHERE id = 2";
    let folder = folder(&[]);
    let path = database(folder.path(), "a.db", &(process("") + endless));
    assert_eq!(runs_of_scale(&path, "left out 1 row"), (1, true));
}

#[test]
fn a_database_that_takes_too_much_work_is_refused() {
    // Without a key, each kernel's event is searched for among all the others.
    let unindexed = "DROP TABLE rocpd_event; CREATE TABLE rocpd_event AS
        SELECT id + 99 AS id, 1 AS stack_id FROM rocpd_kernel_dispatch, (VALUES (1), (2), (3))";
    let folder = folder(&[]);
    let path = database(folder.path(), "a.db", &(process("") + MANY_KERNELS + unindexed));
    assert!(refusal("info", &path).contains("far more work"));
}

#[test]
fn other_databases_are_named_for_what_they_are() {
    let folder = folder(&[]);
    let old = database(folder.path(), "results.db", "CREATE TABLE KERN (KernelName, BeginNs, EndNs)");
    assert!(refusal("info", &old).contains("open results.csv or results.json"));
    let other = database(folder.path(), "notes.db", "CREATE TABLE notes (text)");
    assert!(refusal("info", &other).contains("neither rocpd nor RPD"));
    database(folder.path(), "7_results.db", &process(""));
    assert_eq!(runs_of_scale(folder.path(), ""), (1, false));
}

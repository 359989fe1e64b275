//! `report memory` and `report copies --by size`: on known answers, and against a moment-by-moment count.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use roctape_analyzer::model::{Filter, Trace, Window};
use roctape_analyzer::reports::memory::{Memory, memory};
use roctape_analyzer::reports::{self, Request};
use roctape_collector::format::tables::*;
use serde_json::{Value, json};

use crate::fixture::*;

const FUNCTIONS: [&str; 6] =
    ["hipMalloc", "hipFree", "hipMallocAsync", "hipFreeAsync", "hipHostMalloc", "hipLaunchKernel"];
const MALLOC: u64 = 0;
const FREE: u64 = 1;
const POOL_MALLOC: u64 = 2;
const POOL_FREE: u64 = 3;
const HOST_MALLOC: u64 = 4;
const LAUNCH: u64 = 5;
const BOTH: &[Domain] = &[Domain::Hip, Domain::Allocations];

/// Writes what the traced sources would of each act. A call at `t` allocates at `t + 1`, and frees at `t`.
struct Program {
    file: Recording,
    sources: &'static [Domain],
    range: &'static str,
}

impl Program {
    fn new(folder: &tempfile::TempDir, pid: u64, sources: &'static [Domain]) -> Self {
        let mut file = Recording::tracing(folder, pid, sources);
        (0..).zip(FUNCTIONS).for_each(|(id, name)| file.operation(id, Domain::Hip, name));
        file.push_all([0, 400].map(|time_ns| Mark { time_ns, ..Mark::default() }));
        file.push(kernel(0, 0, 1));
        Self { file, sources, range: "setup" }
    }

    fn call(&mut self, operation: u64, start_ns: u64, address: u64, bytes: Option<u64>) {
        let range = self.file.path_of(&[self.range]);
        if self.sources.contains(&Domain::Hip) {
            self.file.push(Call { address: Some(address), bytes, range, ..call(operation, start_ns, 1) });
        }
    }

    fn row(&mut self, operation: u64, start_ns: u64, address: u64, made: Option<(Option<u64>, u64)>) {
        let row = Allocation {
            start_ns,
            duration_ns: 1,
            operation: Some(operation).filter(|_| self.sources.contains(&Domain::Hip)),
            range: self.file.path_of(&[self.range]),
            action: Some(if made.is_some() { MemoryAction::Allocate } else { MemoryAction::Free }),
            device: made.and_then(|made| made.0),
            address: Some(address),
            bytes: made.map(|made| made.1),
            ..Allocation::default()
        };
        if self.sources.contains(&Domain::Allocations) {
            self.file.push(row);
        }
    }

    fn malloc(&mut self, start_ns: u64, address: u64, bytes: u64) {
        self.call(MALLOC, start_ns, address, Some(bytes));
        self.row(MALLOC, start_ns, address, Some((GPU_0, bytes)));
    }

    fn free(&mut self, start_ns: u64, address: u64) {
        self.call(FREE, start_ns, address, None);
        self.row(FREE, start_ns, address, None);
    }
}

fn report(trace: &Trace, by: &'static str, window: Window) -> Value {
    parsed(memory(trace, &Request { by, ..Request::new(window) }).unwrap())
}

/// 1000 bytes from 11 to 100, 300 from 51 on, and the runtime's 7 and 9 from the first call and launch.
fn worked(folder: &tempfile::TempDir, sources: &'static [Domain]) -> Program {
    let mut program = Program::new(folder, 1, sources);
    program.row(MALLOC, 10, 0x900, Some((GPU_0, 7)));
    program.malloc(10, 0x100, 1000);
    program.call(HOST_MALLOC, 20, 0x300, Some(64));
    program.row(HOST_MALLOC, 20, 0x300, Some((CPU, 64)));
    program.free(30, 0x300);
    program.file.push(Call {
        result: Some(2),
        address: Some(0x400),
        bytes: Some(1 << 40),
        ..call(MALLOC, 40, 1)
    });
    program.range = "forward";
    program.file.range(RangeKind::PushPop, &["forward"], 50, 10);
    program.malloc(50, 0x200, 300);
    program.range = "end";
    program.free(100, 0x100);
    program.row(LAUNCH, 120, 0x800, Some((GPU_0, 9)));
    program.free(130, 0x777);
    program
}

#[test]
fn each_source_gives_what_it_knows_and_both_count_a_block_once() {
    const KEYS: &str = "name peak_bytes program_bytes runtime_bytes peak_ns peak_range never_freed_bytes";
    let gpu = "GPU 0: gfx90a";
    for (sources, expected) in [
        (BOTH, json!([[gpu, 1307, 1300, 7, 51, "forward", 300], ["host", 64, 64, 0, 21, "setup", 0]])),
        (
            &BOTH[..1],
            json!([[gpu, 1300, 1300, null, 51, "forward", 300], ["host", 64, 64, null, 21, "setup", 0]]),
        ),
        (
            &BOTH[1..],
            json!([[gpu, 1307, null, null, 51, "forward", 316], ["host", 64, null, null, 21, "setup", 0]]),
        ),
    ] {
        let trace = worked(&tempfile::tempdir().unwrap(), sources).file.open();
        assert_eq!(pick(&report(&trace, "device", Window::ALL), KEYS), expected, "{sources:?}");
    }
}

#[test]
fn sites_times_and_leaks_are_as_worked_by_hand() {
    let trace = worked(&tempfile::tempdir().unwrap(), BOTH).file.open();
    assert_eq!(
        pick(
            &report(&trace, "site", Window::ALL),
            "name range owner allocated_bytes at_peak_bytes live_bytes"
        ),
        json!([
            ["hipMalloc", "setup", "program", 1000, 1000, 0],
            ["hipMalloc", "forward", "program", 300, 300, 300],
            ["hipHostMalloc", "setup", "program", 64, 64, 0],
            ["hipLaunchKernel", "end", "runtime", 9, 0, 9],
            ["hipMalloc", "setup", "runtime", 7, 7, 7],
        ])
    );
    assert_eq!(
        pick(&report(&trace, "leak", Window::ALL), "range never_freed_bytes"),
        json!([["forward", 300]])
    );
    assert_eq!(
        pick(&report(&trace, "time", window(80, 280)), "start_ns end_ns peak_bytes live_bytes"),
        json!([[80, 100, 1307, 1307], [100, 120, 307, 307], [120, 280, 316, 316]])
    );
}

#[test]
fn a_window_or_a_filter_invents_no_leak() {
    let trace = worked(&tempfile::tempdir().unwrap(), BOTH).file.open();
    assert_eq!(report(&trace, "leak", window(0, 40))["rows"], json!([]));
    let trace = trace.filtered(Filter { range: Some("forward".into()), ..Filter::default() }).unwrap();
    assert_eq!(pick(&report(&trace, "device", Window::ALL), "peak_bytes"), json!([[300]]));
    let trace = trace.filtered(Filter { gpus: "0".parse().ok(), ..Filter::default() }).unwrap();
    assert_eq!(
        pick(&report(&trace, "device", Window::ALL), "peak_bytes never_freed_bytes"),
        json!([[1307, 300]])
    );
}

#[test]
fn a_pause_or_a_missing_end_invents_no_leak() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let mut paused = worked(&folders[0], BOTH);
    paused.file.push(Pause { start_ns: 200, duration_ns: 10, thread: None });
    paused.malloc(300, 0x500, 5);
    let found = report(&paused.file.open(), "leak", Window::ALL);
    assert_eq!(pick(&found, "never_freed_bytes"), json!([[5]]));
    assert!(found["warnings"].to_string().contains("may lack the free: 300 B in 1 block"), "{found}");

    let killed = Trace::open(&[worked(&folders[1], BOTH).file.abandon()]).unwrap();
    assert_eq!(pick(&report(&killed, "device", Window::ALL), "never_freed_bytes"), json!([[null], [0]]));
}

#[test]
fn what_a_pool_keeps_is_the_runtimes() {
    let folder = tempfile::tempdir().unwrap();
    let mut program = Program::new(&folder, 1, BOTH);
    program.row(POOL_MALLOC, 10, 0x100, Some((GPU_1, 500)));
    for start_ns in [10, 30, 50] {
        program.call(POOL_MALLOC, start_ns, 0x100, Some(500));
        program.call(POOL_FREE, start_ns + 10, 0x100, None);
    }
    let found = report(&program.file.open(), "device", Window::ALL);
    assert_eq!(
        pick(&found, "name peak_bytes calls live_bytes never_freed_bytes"),
        json!([["GPU 1: gfx90a", 500, 3, 500, 0]])
    );
}

#[test]
fn copies_fall_into_size_classes() {
    let folder = tempfile::tempdir().unwrap();
    let mut file = Recording::new(&folder, 1);
    for bytes in [Some(4095), Some(4096), Some(65535), None] {
        file.push(copy(Direction::HostToDevice, 0, 1000, bytes));
    }
    for (id, bytes) in [(1, 1 << 30), (2, 0)] {
        let blit = copy(Direction::DeviceToDevice, id, 500, Some(bytes));
        file.push(Transfer { kernel: Some(id), call: Some(9), ..blit });
    }
    let found = parsed(reports::copies_by_size(&file.open(), Window::ALL).unwrap());
    assert_eq!(
        pick(&found, "name from_bytes below_bytes calls bytes_per_second"),
        json!([
            ["host-to-device, under 4 KiB", 0, 4096, 1, 4095e6],
            ["host-to-device, 4–64 KiB", 4096, 65536, 2, 69631e6 / 2.0],
            ["host-to-device, unknown size", null, null, 1, null],
            ["device-to-device, 256 MiB or more", 1 << 28, null, 2, 1073741824e6],
        ])
    );
}

/// A block's process, first moment, last moment if it is freed, size and range.
type Life = (usize, u64, Option<u64>, u64, bool);

/// Each address's blocks, one after another.
fn lives() -> impl Strategy<Value = Vec<(u64, Life)>> {
    let address = (0..2usize, vec((2..30u64, 1..30u64, 1..1000u64, any::<bool>()), 1..6), any::<bool>());
    vec(address, 1..8)
        .prop_map(|addresses| {
            let mut lives = Vec::new();
            for (address, (process, blocks, leaks)) in (1..).zip(addresses) {
                let mut now_ns = 0;
                for (at, &(gap_ns, length_ns, bytes, is_inside)) in blocks.iter().enumerate() {
                    let since_ns = now_ns + gap_ns;
                    now_ns = since_ns + length_ns;
                    let freed_ns = Some(now_ns).filter(|_| !leaks || at + 1 < blocks.len());
                    lives.push((address, (process, since_ns, freed_ns, bytes, is_inside)));
                }
            }
            lives
        })
        .prop_shuffle()
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn live_memory_is_what_a_count_at_each_moment_gives(
        lives in lives(),
        sources in prop_oneof![Just(BOTH), Just(&BOTH[..1]), Just(&BOTH[1..])],
        (since_ns, length_ns) in prop_oneof![Just((0, 400)), (0..200u64, 1..200u64)],
        is_filtered: bool,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let mut programs = [1, 2].map(|pid| Program::new(&folder, pid, sources));
        programs[0].file.range(RangeKind::PushPop, &["inside"], 0, 1);
        for &(address, (process, since_ns, freed_ns, bytes, is_inside)) in &lives {
            let program = &mut programs[process];
            program.range = "elsewhere";
            freed_ns.into_iter().for_each(|freed_ns| program.free(freed_ns, address));
            program.file.end_segments();
            program.range = if is_inside { "inside" } else { "outside" };
            program.malloc(since_ns - 1, address, bytes);
        }
        let filter = Filter { range: is_filtered.then(|| "inside".into()), ..Filter::default() };
        let trace = Trace::open(&programs.map(|program| program.file.finish())).unwrap().filtered(filter).unwrap();
        let window = window(since_ns, since_ns + length_ns);
        let found = Memory::of(&trace, window).unwrap();

        let kept = || lives.iter().map(|(_, life)| life).filter(|life| life.4 || !is_filtered);
        let live = |at_ns: u64, of: &dyn Fn(&Life) -> bool| -> u128 {
            let is_live = |life: &&Life| life.1 <= at_ns && life.2.is_none_or(|freed_ns| at_ns < freed_ns);
            kept().filter(is_live).filter(|life| of(life)).map(|life| u128::from(life.3)).sum()
        };
        let highest = |from_ns, to_ns| (from_ns..to_ns).map(|at_ns| live(at_ns, &|_| true)).max().unwrap();
        let peak_bytes = highest(window.since_ns, window.until_ns);
        prop_assert_eq!(found.spaces.iter().map(|space| space.peak_bytes).sum::<u128>(), peak_bytes);
        for space in &found.spaces {
            let peak_ns = (window.since_ns..).find(|&at_ns| live(at_ns, &|_| true) == peak_bytes).unwrap();
            prop_assert_eq!(space.peak_ns, peak_ns);
            for slice in &space.slices {
                let expected = (highest(slice.start_ns, slice.end_ns), live(slice.end_ns - 1, &|_| true));
                prop_assert_eq!((slice.peak_bytes, slice.live_bytes), expected);
            }
            for site in &found.sites {
                let is_inside = site.range.as_deref() == Some("inside");
                prop_assert_eq!(site.at_peak_bytes, live(peak_ns, &|life| life.4 == is_inside));
            }
        }
        let leaked = kept().filter(|life| life.2.is_none() && window.contains(life.1)).map(|life| u128::from(life.3));
        prop_assert_eq!(found.leaks().map(|site| site.never_freed.bytes).sum::<u128>(), leaked.sum::<u128>());
    }
}

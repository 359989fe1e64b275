//! `--python`, for a program that has no package of ours.

use super::{machine, record};

const PROGRAM: &str = r#"import threading
class Model:
    def forward(self, fails):
        if fails:
            raise ValueError
def batches():
    yield from (False, True, False)
def train():
    for fails in batches():
        try:
            Model().forward(fails)
        except ValueError:
            pass
train()
worker = threading.Thread(target=train)
worker.start()
worker.join()
"#;

#[test]
#[ignore = "needs Python 3.11 or later"]
fn functions_of_every_thread_are_ranges_through_exceptions_and_generators() {
    let rig = machine();
    // Its development mode changes the allocator after our hook is in place.
    let trace = record(&rig, "--python -q", super::wheel::python(&rig))
        .arg("-Xdev")
        .arg(rig.write("model.py", PROGRAM))
        .trace();
    let own = trace.report("ranges --name model.py --sort name").lines("name calls");
    // A generator is entered for each value, and once more to end.
    assert_eq!(
        own,
        [
            "<module> (model.py:1) 1",
            "Model (model.py:2) 1",
            "Model.forward (model.py:3) 6",
            "batches (model.py:6) 8",
            "train (model.py:8) 2"
        ]
    );
    let ranges = trace.rows("ranges");
    let forward = ranges.filter(|row| {
        row["name"].as_str().unwrap().ends_with("train (model.py:8)/Model.forward (model.py:3)")
    });
    assert_eq!(forward.tally("thread cut_end").into_values().collect::<Vec<_>>(), [3, 3]);
    assert_eq!(ranges.named("<module> (model.py:1)/train (model.py:8)").len(), 1);
}

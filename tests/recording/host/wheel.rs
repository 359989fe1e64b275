//! The wheel, in a fresh environment, and the Python package's own tests.

use std::path::PathBuf;

use super::machine;
use crate::rig::{CHECKOUT, ROCTAPE, Rig, Trace, files_in};

const PROGRAM: &str = r#"
import asyncio, roctape

@roctape.range("load")
def load(number):
    roctape.counter("queue", number)

@roctape.range("request")
async def request():
    await asyncio.sleep(0)

async def serve():
    await asyncio.gather(request(), request())

for number in range(4):
    if number == 2:
        roctape.pause()
    with roctape.range("step"):
        load(number)
        roctape.mark("loaded \u00e9")
    roctape.resume()
asyncio.run(serve())
print(roctape.flush())
"#;

/// The interpreter itself, and not a script that starts it.
pub fn python(rig: &Rig) -> PathBuf {
    let home = std::env::var_os("HOME").unwrap_or_default();
    rig.command("python3")
        .env("HOME", home)
        .args(&["-c", "import sys; print(sys.executable)"])
        .succeeds()
        .stdout
        .trim()
        .into()
}

#[test]
#[ignore = "needs Python with hatchling"]
fn the_wheel_installs_the_command_the_library_and_the_package() {
    let rig = machine();
    let build =
        ["-c", r#"cd "$0" && exec "$1" -m hatchling build --target wheel --directory "$2""#, CHECKOUT];
    rig.command("sh")
        .args(&build)
        .args(&[python(&rig), rig.path("dist")])
        .env("ROCTAPE_COMMAND", ROCTAPE)
        .succeeds();
    let (wheel, fresh) = (files_in(&rig.path("dist")).remove(0), rig.path("fresh/bin/python"));
    rig.command(python(&rig)).args(&["-m", "venv", "--without-pip", "fresh"]).succeeds();
    rig.command(python(&rig))
        .args(&["-m", "pip", "--python"])
        .arg(&fresh)
        .args(&["install", "--no-index"])
        .arg(wheel)
        .succeeds();

    let command = || rig.command(rig.path("fresh/bin/roctape"));
    assert_eq!(
        command().arg("library").succeeds().stdout.trim(),
        rig.path("fresh/lib/libroctape.so").to_str().unwrap()
    );
    let program = rig.write("train.py", PROGRAM);
    assert_eq!(rig.command(&fresh).arg(&program).succeeds().stdout, "False\n");
    assert_eq!(
        command().args(&["record", "-o", "run"]).args(&[&fresh, &program]).succeeds().stdout,
        "True\n"
    );
    let trace = Trace::open(&rig, "run");
    trace.assert_whole();
    let ranges = [("step push-pop", 3), ("step/load push-pop", 3), ("request start-stop", 2)];
    trace.rows("ranges").assert_tally("name kind", &ranges);
    trace.rows("marks").assert_tally("name range", &[("loaded é step", 3)]);
    assert_eq!(trace.rows("readings").lines("name value"), ["queue 0.0", "queue 1.0", "queue 3.0"]);

    command().args(&["record", "-o", "traced", "--python"]).args(&[&fresh, &program]).succeeds();
    let paths = Trace::open(&rig, "traced").rows("ranges").tally("name");
    assert_eq!(paths["<module> (train.py:1)/step/load/load (train.py:4)"], 3, "{paths:#?}");
    let typed = "import importlib.resources as r; assert (r.files('roctape') / 'py.typed').is_file()";
    rig.command(&fresh).args(&["-c", typed]).succeeds();
}

#[test]
#[ignore = "needs Python with pyarrow, pandas and Dask"]
fn tables_and_a_dask_cluster_give_the_command_lines_totals() {
    let rig = machine();
    let program = rig.sample("launches");
    for rank in ["0", "1", "2"] {
        let recorder = [ROCTAPE, "record", "-o", "job"];
        rig.command(recorder[0])
            .args(&recorder[1..])
            .arg(&program)
            .args(&["steps", "6"])
            .env("RANK", rank)
            .succeeds();
    }
    let tests = rig.command(python(&rig)).arg(format!("{CHECKOUT}/python/tests/test_tables.py"));
    tests.env("PYTHONPATH", format!("{CHECKOUT}/python")).env("ROCTAPE_COMMAND", ROCTAPE).succeeds();
}

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::ExitStatusExt;
use std::ptr;

use rustix::termios::{Winsize, tcgetattr, tcsetwinsize};
use serde_json::Value;

use super::{REDUCE_NS, Stepper, json, recorded, roctape, rows};
use crate::rig::{ROCTAPE, Rig, assert_contains, number, wait_for};

on_every_rig!(top_shows_load_kernels_and_steps_until_the_end);

fn top_shows_load_kernels_and_steps_until_the_end(rig: &Rig) {
    let stepper = Stepper::start(rig, recorded(rig, &["--keep=2s"]));
    let top = format!("top {} --interval 200ms", stepper.running.child.id());
    let is_full = |frame: &Value| {
        rows(&frame["steps"]).iter().any(|row| number(row, "steps") > 20)
            && rows(&frame["gpus"]).iter().any(|row| row["busy_percent"].as_f64() > Some(0.0))
    };
    let frame = wait_for(|| Some(json(rig, &format!("{top} --count 1"))).filter(is_full)).unwrap();
    let [process, gpu, step] = ["processes", "gpus", "steps"].map(|table| rows(&frame[table]).one());
    assert_eq!(
        rows(&frame["processes"]).lines("pid state dropped"),
        [format!("{} recording 0", stepper.pid)]
    );
    assert!(number(&process, "events_per_second") > 0 && step["name"] == "step N", "{frame}");
    let kernels = rows(&frame["kernels"]);
    let [reduce, scale] =
        ["reduce(float*, int)", "void scale<float>(float*)"].map(|name| kernels.named(name).one());
    assert!(number(&scale, "calls").abs_diff(3 * number(&reduce, "calls")) <= 3, "{frame}");
    if rig.is_emulated() {
        assert!(number(&reduce, "max_ns").abs_diff(REDUCE_NS) < REDUCE_NS / 100, "{frame}");
        // It rests for as long as it computes, and for longer on a busy machine.
        assert!(
            number(&step, "median_ns") >= REDUCE_NS && gpu["busy_percent"].as_f64() < Some(52.0),
            "{frame}"
        );
    }

    let following = roctape(rig, &top).spawn();
    following.lines(1);
    assert_eq!(stepper.status()["window"], Value::Null);
    stepper.finish();
    let finished = following.wait();
    assert!(finished.status.success() && !finished.stdout.contains('\x1b'));
    let last = finished.stdout.rsplit("roctape top").next().unwrap();
    ["it has ended", "step N", "reduce", "GPU 0"].into_iter().for_each(|part| assert_contains(last, part));
}

#[test]
fn top_takes_no_pause_or_filter_for_an_idle_gpu() {
    let rig = &Rig::standin("1.0.0");
    let stepper = Stepper::start(rig, recorded(rig, &["--start-paused"]));
    let top = format!("top {} --count 1 --interval 100ms", stepper.pid);
    assert_contains(&roctape(rig, &top).succeeds().stdout, "recording is paused");
    roctape(rig, &format!("ctl {} start --kernel-include-regex reduce", stepper.pid)).succeeds();
    let frame = wait_for(|| Some(json(rig, &top)).filter(|it| rows(&it["gpus"]).iter().count() > 0)).unwrap();
    assert_eq!(rows(&frame["gpus"]).lines("busy_percent"), ["-"]);
    assert_contains(
        &frame["processes"]["warnings"].to_string(),
        "filtered by --kernel-include-regex 'reduce'",
    );
    let pid = stepper.pid;
    roctape(rig, &format!("top {pid} --interval 1ms")).exits(2);
    stepper.finish();
    let plain = rig.command("sleep").arg("1000").spawn();
    let refused = roctape(rig, &format!("top {}", plain.child.id())).exits(1);
    assert_contains(&refused.stderr, "not started under roctape");
}

#[test]
fn top_follows_the_terminals_size_and_gives_it_back() {
    let rig = &Rig::standin("1.0.0");
    let stepper = Stepper::start(rig, recorded(rig, &[]));
    for key in [Some(b'q'), Some(b'\x03'), None] {
        let (mut ours, mut theirs) = (0, 0);
        // SAFETY: on success both descriptors are new, and ours alone.
        let (ours, theirs) = unsafe {
            assert_eq!(libc::openpty(&mut ours, &mut theirs, ptr::null_mut(), ptr::null(), ptr::null()), 0);
            libc::fcntl(ours, libc::F_SETFL, libc::O_NONBLOCK);
            (File::from_raw_fd(ours), File::from_raw_fd(theirs))
        };
        let resize =
            |ws_row| tcsetwinsize(&theirs, Winsize { ws_row, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 });
        let (before, mut shown) = (tcgetattr(&theirs).unwrap().local_modes, Vec::new());
        let mut wait_until_shown = |text: &str| {
            let found = wait_for(|| {
                _ = (&ours).read_to_end(&mut shown);
                String::from_utf8_lossy(&shown).contains(text).then_some(())
            });
            assert!(found.is_some(), "{text:?} is not in {:?}", String::from_utf8_lossy(&shown));
        };
        resize(24).unwrap();
        let terminal = std::fs::read_link(format!("/proc/self/fd/{}", theirs.as_raw_fd())).unwrap();
        let script = format!(r#"exec "$0" top {} --interval 1min <"$1" >"$1""#, stepper.pid);
        let top = rig.command("sh").args(&["-c", &script, ROCTAPE]).arg(terminal).spawn();
        ["\x1b[?1049h", "recording", "\x1b[24H"].into_iter().for_each(&mut wait_until_shown);
        assert_ne!(tcgetattr(&theirs).unwrap().local_modes, before);
        resize(31).unwrap();
        wait_until_shown("\x1b[31H");
        match key {
            Some(key) => (&ours).write_all(&[key]).unwrap(),
            None => top.signal(libc::SIGTERM),
        }
        wait_until_shown("\x1b[?25h\x1b[?1049l");
        let status = top.wait().status;
        assert!(if key.is_some() { status.success() } else { status.signal() == Some(libc::SIGTERM) });
        assert_eq!(tcgetattr(&theirs).unwrap().local_modes, before);
    }
    stepper.finish();
}

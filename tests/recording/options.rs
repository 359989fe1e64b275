//! The options of `record`, as flags, variables and keys of a file, and what becomes of earlier output.

use std::fs;

use roctape_collector::format::TraceWriter;
use roctape_collector::format::tables::{Call, Ending, Outcome};

use crate::rig::{Loading, Rig, Run, Trace, assert_contains, files_in};

/// With no option but these.
fn record<'a>(rig: &'a Rig, options: &[&str]) -> Run<'a> {
    rig.roctape(&["record"]).args(options).arg("--").arg(rig.sample("launches")).args(&["steps", "1"])
}

#[test]
fn a_flag_a_variable_and_a_key_mean_the_same() {
    let rig = Rig::standin("1.0.0");
    let keys = "output = 'key'\ntrace = ['hsa-core', 'hip-compiler']\nno_trace = 'copies'\nargs = true\nquiet = true\n";
    rig.write("options.toml", keys);
    // As some editors save it.
    rig.write("saved.toml", &format!("\u{feff}{}", keys.replace("'key'", "'saved'").replace('\n', "\r\n")));
    let with_variables = |run: Run<'_>, output| {
        let run = run.env("ROCTAPE_OUTPUT", output).env("ROCTAPE_TRACE", "hsa-core,hip-compiler");
        run.env("ROCTAPE_NO_TRACE", "copies")
            .env("ROCTAPE_ARGS", "1")
            .env("ROCTAPE_QUIET", "yes")
            .succeeds()
            .stderr
    };
    let flags =
        ["-o", "flag", "--trace=hsa-core", "--trace=hip-compiler", "--no-trace=copies", "--args", "-q"];
    let preloaded =
        rig.command(rig.sample("launches")).args(&["steps", "1"]).env("LD_PRELOAD", rig.libroctape());
    for (output, said) in [
        ("flag", record(&rig, &flags).succeeds().stderr),
        ("variable", with_variables(record(&rig, &[]), "variable")),
        ("preloaded", with_variables(preloaded, "preloaded")),
        ("key", record(&rig, &["--config=options.toml"]).succeeds().stderr),
        ("saved", record(&rig, &[]).env("ROCTAPE_CONFIG", "saved.toml").succeeds().stderr),
    ] {
        assert_eq!(said, "", "{output}");
        let trace = Trace::open(&rig, output);
        let domains = ["allocations", "hip", "hip-compiler", "hsa-core", "kernels", "markers", "scratch"];
        assert_eq!(trace.rows("sources").lines("domain"), domains, "{output}");
        assert_contains(&trace.rows("calls").named("hipMalloc").lines("args_entry")[0], "size=4194304");
    }
}

#[test]
fn a_flag_outranks_a_variable_which_outranks_a_key() {
    let rig = Rig::standin("1.0.0");
    rig.write("options.toml", "output = 'key'\nintercept = 'callback'\nstart-paused = true\n");
    let with_variables = |flags: &[&str]| {
        let run = record(&rig, flags).env("ROCTAPE_CONFIG", "options.toml").env("ROCTAPE_OUTPUT", "variable");
        run.env("ROCTAPE_START_PAUSED", "0").succeeds();
    };
    with_variables(&["-o", "flag", "--intercept=table", "--start-paused"]);
    assert_eq!(Trace::open(&rig, "flag").info().lines("intercept kernels"), ["table 0"]);
    assert!(!rig.path("variable").exists());
    with_variables(&[]);
    assert_eq!(Trace::open(&rig, "variable").info().lines("intercept kernels"), ["callback 4"]);
    assert!(!rig.path("key").exists());
}

#[test]
fn a_bad_option_is_refused_by_name_before_the_program_runs() {
    let rig = Rig::standin("1.0.0");
    let with_file = |name: &str, text| {
        rig.write(name, text);
        record(&rig, &["--config", name])
    };
    rig.write("file", "");
    for (run, message) in [
        (record(&rig, &["--trace=hsa,cuda"]), "--trace: \"cuda\" is not a domain"),
        (record(&rig, &["--sdk=absent.so"]), "--sdk: \"absent.so\""),
        (record(&rig, &["-o", "file"]), "it is a file, and a trace is a folder"),
        (record(&rig, &[]).env("ROCTAPE_ARGS", "maybe"), "ROCTAPE_ARGS: \"maybe\" is neither true nor false"),
        (record(&rig, &["--config=absent.toml"]), "cannot read absent.toml"),
        (with_file("value.toml", "intercept = 'fast'"), "intercept in value.toml: \"fast\" is neither"),
        (with_file("key.toml", "ouptut = 'x'"), "key.toml: \"ouptut\" is not an option"),
        (with_file("type.toml", "output = true"), "output in type.toml: it cannot be a boolean"),
        (with_file("syntax.toml", "output ="), "syntax.toml is not valid TOML"),
    ] {
        let run = run.exits(2);
        assert_contains(&run.stderr, message);
        assert_eq!(run.stdout, "");
    }
}

#[test]
fn without_the_command_a_bad_variable_costs_only_a_warning() {
    let rig = Rig::standin("1.0.0");
    let run = rig
        .record("launches", &["steps", "1"])
        .loading(Loading::Preload)
        .env("ROCTAPE_TRACE", "cuda")
        .succeeds();
    assert_contains(&run.stderr, "ignoring ROCTAPE_TRACE: \"cuda\" is not a domain");
    assert_eq!(run.trace().rows("kernels").len(), 4);
}

#[test]
fn an_earlier_trace_is_replaced_only_with_force() {
    let rig = Rig::standin("1.0.0");
    let steps = |count| rig.record("launches", &["steps", count]).output("out");
    let earlier = steps("1").trace().process().file.path().to_owned();
    let (bytes, notes) = (fs::read(&earlier).unwrap(), rig.write("out/notes.txt", "mine"));

    let refused = steps("2").exits(2);
    assert_contains(&refused.stderr, "already holds a trace: pass --force");
    assert_eq!(refused.stdout, "");
    let mistyped =
        rig.command("./absent").loading(Loading::Record).output("out").option("--force").exits(127);
    assert_contains(&mistyped.stderr, "cannot run ./absent");
    assert_eq!(fs::read(&earlier).unwrap(), bytes);

    assert_eq!(steps("2").option("--force").trace().rows("kernels").len(), 8);
    assert!(notes.exists());
}

#[test]
fn the_default_folder_is_numbered_and_named_in_the_summary() {
    let rig = Rig::standin("1.0.0");
    for folder in ["roctape-launches", "roctape-launches-2"] {
        let said = record(&rig, &[]).succeeds().stderr;
        assert_contains(&said, "4 kernels, 1 copy");
        assert_contains(&said, &format!("roctape report {folder}\n"));
        assert_eq!(Trace::open(&rig, folder).rows("kernels").len(), 4);
    }
}

#[test]
fn placeholders_in_the_output_are_filled_in() {
    let rig = Rig::standin("1.0.0");
    record(&rig, &["-o", "job%j/rank%r/%p"]).env("SLURM_JOB_ID", "77").env("RANK", "3").succeeds();
    let folders = files_in(&rig.path("job77/rank3"));
    let pid = Trace::open(&rig, &folders[0]).process().pid();
    assert_eq!(folders, [rig.path(format!("job77/rank3/{pid}"))]);
}

#[test]
fn a_large_trace_is_summarised_from_its_index() {
    let rig = Rig::standin("1.0.0");
    let mut writer = TraceWriter::new(std::fs::File::create(rig.path("large")).unwrap());
    let mut noise = 1_u64;
    for start_ns in 0..2_500_000 {
        noise = noise.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        writer.push(&Call { start_ns, bytes: Some(noise >> 1), ..Call::default() }).unwrap();
    }
    writer.push(&Ending { time_ns: 2_500_000, outcome: Some(Outcome::Finished) }).unwrap();
    assert!(writer.finish().unwrap().metadata().unwrap().len() > 16 << 20);

    let place = ["cp", "large", "out/large.roctape"];
    let printed = rig.roctape(&["record", "-o", "out", "--"]).args(&place).succeeds().stderr;
    assert_contains(&printed, "2,500,000 calls\n  no event was dropped; `roctape info` checks the rest");

    let script = "mkdir -p out2; cp large out2/large.roctape; \"$0\" steps 1 1 kill; true";
    let job = rig.roctape(&["record", "-o", "out2", "--", "sh", "-c", script]).arg(rig.sample("launches"));
    assert_contains(&job.succeeds().stderr, "the trace is unfinished: the process died");
}

fn sources(rig: &Rig, output: &str) -> Vec<String> {
    Trace::open(rig, rig.path(output)).rows("sources").tally("domain").into_keys().collect()
}

#[test]
fn a_preset_and_its_toml_record_the_same() {
    let rig = Rig::standin("1.0.0");
    let listed: serde_json::Value =
        serde_json::from_str(&rig.roctape(&["presets", "--format=json"]).succeeds().stdout).unwrap();
    let names: Vec<_> =
        listed["rows"].as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["light", "default", "system", "hpc"]);
    for (name, domains) in names.into_iter().zip([2, 6, 11, 15]) {
        rig.write("preset.toml", &rig.roctape(&["presets", name]).succeeds().stdout);
        record(&rig, &["--preset", name, "-o", "named", "--force"]).succeeds();
        record(&rig, &["--config=preset.toml", "-o", "printed", "--force"]).succeeds();
        assert_eq!(sources(&rig, "named").len(), domains, "{name}");
        assert_eq!(sources(&rig, "named"), sources(&rig, "printed"));
    }
}

#[test]
fn options_outrank_a_preset() {
    let rig = Rig::standin("1.0.0");
    record(&rig, &["--trace=hip", "--no-trace=markers", "--preset=Light", "-o", "run"]).succeeds();
    assert_eq!(sources(&rig, "run"), ["hip", "kernels"]);
    let refusal = record(&rig, &["--preset=heavy"]).exits(2).stderr;
    assert_contains(&refusal, "\"heavy\" is not a preset; there are light, default, system, hpc");
}

//! The server writes only where it may.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::client::{Client, server};
use crate::{home, names_in};

#[test]
fn with_no_flag_nothing_is_written_or_run() {
    let home = home(10, 2);
    let mut client = Client::new(home.path(), "");
    client.refuses("timeline", json!({"trace": "run", "output": "a.html"}), "roctape mcp --allow-write DIR");
    client.refuses("export", json!({"trace": "run", "to": "csv", "output": "a"}), "--allow-write");
    assert!(!client.request("tools/list", json!({})).to_string().contains(r#""name":"record""#));
    let reply =
        client.request("tools/call", json!({"name": "record", "arguments": {"command": ["touch", "a"]}}));
    assert!(reply["error"]["message"].as_str().unwrap().contains("--allow-record"));
    Client::new(home.path(), "--allow-record").refuses(
        "record",
        json!({"command": ["touch", "a"]}),
        "--allow-write",
    );
    for query in [
        "ATTACH 'a.db' AS a",
        "VACUUM INTO 'a.db'",
        "CREATE TABLE a (b)",
        "PRAGMA temp_store_directory = '.'",
    ] {
        client.refuses("sql", json!({"trace": "run", "query": query}), "can only read");
    }
    assert_eq!(names_in(home.path()), ["run"]);
}

#[test]
fn no_path_leads_out_of_the_folders() {
    let home = home(10, 2);
    let at = |name: &str| home.path().join(name);
    let mut client = Client::new(home.path(), "--allow-write out --allow-record");
    fs::create_dir(at("outer")).unwrap();
    fs::write(at("outer/old.html"), "old").unwrap();
    for (target, link) in
        [("outer", "out/door"), ("outer/old.html", "out/old.html"), ("outer/new.html", "out/new.html")]
    {
        symlink(at(target), at(link)).unwrap();
    }
    for (output, why) in [
        ("a.html", "writes only inside"),
        ("outer/a.html", "writes only inside"),
        ("out/../a.html", "writes only inside"),
        ("out/door/a.html", "writes only inside"),
        ("out/door/../a.html", "writes only inside"),
        ("out/old.html", "writes only inside"),
        ("out/new.html", "leads nowhere"),
        ("out/new.html/", "leads nowhere"),
        ("out/none/../../a.html", "has `..`"),
    ] {
        client.refuses("timeline", json!({"trace": "run", "output": output, "force": true}), why);
        client.refuses("export", json!({"trace": "run", "to": "csv", "output": output, "force": true}), why);
        client.refuses("record", json!({"command": ["true"], "output": output}), why);
        client.refuses("record", json!({"command": ["true"], "options": {"output": output}}), why);
    }
    fs::create_dir(at("out/tables")).unwrap();
    symlink(at("outer"), at("out/tables/kernels")).unwrap();
    client.refuses(
        "export",
        json!({"trace": "run", "to": "parquet", "output": "out/tables", "force": true}),
        "is a link",
    );
    for (arguments, why) in [
        (json!({"output": "out/%j/a"}), "no placeholders"),
        (json!({"options": {"output": "out/%j/a"}}), "no placeholders"),
        (json!({"options": {"config": "a.toml"}}), "has no `config`"),
        (json!({"options": {"d": "outer"}}), "has no `d`"),
        (json!({"env": {"ROCTAPE_OUTPUT": "outer"}}), "cannot set"),
        (json!({"env": {"HOME": "outer"}}), "cannot set"),
        (json!({"command": ["-d", "outer", "true"]}), "cannot run -d"),
    ] {
        let mut all = json!({"command": ["true"]});
        all.as_object_mut().unwrap().extend(arguments.as_object().unwrap().clone());
        client.refuses("record", all, why);
    }
    assert_eq!(names_in(home.path()), ["out", "outer", "run"]);
    assert_eq!(names_in(at("out")), ["door", "new.html", "old.html", "tables"]);
    assert_eq!(
        (names_in(at("outer")), fs::read(at("outer/old.html")).unwrap()),
        (vec!["old.html".into()], b"old".into())
    );
}

#[test]
fn only_force_replaces() {
    let home = home(10, 2);
    let mut command = server(home.path(), "--allow-write . --allow-record");
    let mut client = Client::of(command.env("ROCTAPE_FORCE", "1"));
    for (tool, mut arguments, part) in [
        ("timeline", json!({"trace": "run", "output": "a.html"}), "<html"),
        ("export", json!({"trace": "run", "output": "a.json", "to": "chrome"}), "traceEvents"),
    ] {
        let path = home.path().join(arguments["output"].as_str().unwrap());
        fs::write(&path, "old").unwrap();
        client.refuses(tool, arguments.clone(), "pass `force`");
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        arguments["force"] = true.into();
        assert_eq!(client.call(tool, arguments)["output"], json!(path.canonicalize().unwrap()));
        assert!(fs::read_to_string(&path).unwrap().contains(part), "{tool}");
    }
    client.refuses(
        "timeline",
        json!({"trace": "run", "output": "run/1.roctape", "force": true}),
        ".html or .svg",
    );
    client.refuses("timeline", json!({"trace": "run", "output": "absent/b.html"}), "/absent does not exist");
    client.refuses("record", json!({"command": ["true"], "output": "run"}), "pass `force`");
    assert_eq!(names_in(home.path().join("run")), ["1.roctape"]);
}

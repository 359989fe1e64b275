//! The `annotate` tool, and which files it may read.

use serde_json::json;

use crate::client::Client;
use crate::command::folder;

#[test]
fn source_is_read_only_inside_the_allowed_folders() {
    let home = folder(&[("src/k.hip", b"allowed();\n"), ("private/key", b"private\n")]);
    let root = home.path().display();
    std::os::unix::fs::symlink("../private/key", home.path().join("src/link.hip")).unwrap();
    let mut samples =
        "Sample_Timestamp,Exec_Mask,Dispatch_Id,Instruction,Instruction_Comment,Correlation_Id\n".to_owned();
    for file in ["src/k.hip", "private/key", "src/../private/key", "src/link.hip"] {
        samples += &format!("1,1,1,s_nop 0,{root}/{file}:1,1\n");
    }
    std::fs::write(home.path().join("r_pc_sampling_host_trap.csv"), samples).unwrap();
    let asked = json!({"trace": "r_pc_sampling_host_trap.csv", "kernel": "unknown"});
    for (flags, expected) in [("", vec![]), ("--allow-source src", vec!["allowed();"])] {
        let mut client = Client::new(home.path(), flags);
        let reply = client.call("annotate", asked.clone());
        let texts = reply["rows"].as_array().unwrap().iter().filter_map(|row| row["source_text"].as_str());
        assert_eq!((Vec::from_iter(texts), &reply["total"]), (expected, &json!(4)));
        assert!(reply["warnings"].to_string().contains("roctape mcp --allow-source DIR"), "{reply}");
        let own_folder = json!({"trace": asked["trace"], "kernel": "unknown", "source": ["private"]});
        client.refuses("annotate", own_folder, "takes no argument `source`");
    }
}

//! Each shell, with Tab pressed at its prompt.

use std::process::Command;

use crate::pty::Terminal;
use crate::roctape;

/// What is typed, and the arguments that it becomes.
const CASES: [(&str, &str); 7] = [
    ("repo\t", "report"),
    ("report kern\t", "report kernels"),
    ("report my\t", "report my run.roctape"),
    ("report kernels my\t", "report kernels my run.roctape"),
    ("sql my\t--form\tma\t", "sql my run.roctape --format markdown"),
    ("export --to perf\t-o my\t", "export --to perfetto -o my run.roctape"),
    ("completions fi\t", "completions fish"),
];

/// `setup` defines a `roctape` that prints its arguments after `<` and before `>`.
fn assert_completes(shell: &str, flags: &[&str], setup: &str) {
    let folder = tempfile::tempdir().unwrap();
    let script = roctape(&folder, &format!("completions {shell}")).output().unwrap().stdout;
    std::fs::write(folder.path().join("script"), script).unwrap();
    std::fs::write(folder.path().join("my run.roctape"), "").unwrap();
    let mut command = Command::new(shell);
    command.args(flags).current_dir(&folder).env("HOME", folder.path());
    let mut terminal = Terminal::run(command);
    terminal.press(&format!("{setup}; source ./script; roctape ready\n"));
    terminal.wait_for("<ready>");
    for (number, (typed, _)) in CASES.iter().enumerate() {
        terminal.press(&format!("roctape {typed} >> got; roctape {number}\n"));
        terminal.wait_for(&format!("<{number}>"));
    }
    let got = std::fs::read_to_string(folder.path().join("got")).unwrap();
    // zsh joins an option and its value with `=`.
    assert_eq!(got.replace('=', " "), CASES.map(|(_, words)| format!("<{words}>\n")).concat());
}

#[test]
#[ignore = "needs bash"]
fn bash_completes_kinds_and_paths() {
    assert_completes("bash", &["--norc"], r#"roctape() { echo "<$*>"; }"#);
}

#[test]
#[ignore = "needs zsh"]
fn zsh_completes_kinds_and_paths() {
    assert_completes("zsh", &["-f"], r#"roctape() { echo "<$*>"; }; autoload compinit; compinit -u -D"#);
}

#[test]
#[ignore = "needs fish"]
fn fish_completes_kinds_and_paths() {
    assert_completes("fish", &["--no-config"], r#"function roctape; echo "<$argv>"; end"#);
}

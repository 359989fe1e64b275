//! `roctape completions`: clap's scripts, and what they cannot know: that `report` takes a kind or a path.

use std::io::Write;
use std::process::ExitCode;

use clap::CommandFactory;
use roctape_analyzer::reports::KINDS;

use super::report::OTHER_KINDS;

const HELP: &str = "\
To install it:
  bash  echo 'source <(roctape completions bash)' >> ~/.bashrc
  zsh   echo 'source <(roctape completions zsh)' >> ~/.zshrc    # after compinit
  fish  roctape completions fish > ~/.config/fish/completions/roctape.fish";

/// Print the script with which a shell completes roctape's commands
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Args {
    /// The shell to print it for
    shell: Shell,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let kinds: Vec<_> = KINDS.iter().map(|kind| (kind.name, kind.about)).chain(OTHER_KINDS).collect();
    let names = kinds.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" ");
    let script = match args.shell {
        Shell::Bash => bash(&names),
        Shell::Zsh => zsh(&names),
        Shell::Fish => fish(&names, &kinds),
    };
    std::io::stdout().write_all(script.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn generated(shell: clap_complete::Shell, mut command: clap::Command) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "roctape", &mut script);
    String::from_utf8_lossy(&script).into()
}

fn bash(kinds: &str) -> String {
    let own = include_str!("completions/paths.bash").replace("@KINDS@", kinds);
    generated(clap_complete::Shell::Bash, crate::Cli::command()) + &own
}

fn zsh(kinds: &str) -> String {
    let mark = |traces: clap::Arg| traces.help(None).value_parser(["@KINDS@"]);
    let command = crate::Cli::command().mut_subcommand("report", |report| report.mut_arg("traces", mark));
    let (marked, both) = ("'*::traces:(@KINDS@)'", "'*:kind or trace:_roctape_kind_or_trace'");
    let function = format!(
        "_roctape_kind_or_trace() {{\n    (( $#line > 1 )) || compadd {kinds}\n    _files\n}}\n\n_roctape() {{"
    );
    let script = generated(clap_complete::Shell::Zsh, command).replace(marked, both);
    // After two colons no option is completed, which is right only for a program's arguments.
    let script = script.replace("'*::", "'*:").replace("'*:command", "'*::command");
    script.replacen("_roctape() {", &function, 1)
}

fn fish(names: &str, kinds: &[(&str, &str)]) -> String {
    let mut script = generated(clap_complete::Shell::Fish, crate::Cli::command());
    let when = format!("__fish_seen_subcommand_from report; and not __fish_seen_subcommand_from {names}");
    for (name, about) in kinds {
        script += &format!("complete -c roctape -n '{when}' -a {name} -d '{}'\n", about.replace('\'', r"\'"));
    }
    script + "complete -c roctape -n '__fish_seen_subcommand_from completions' -f -a 'bash zsh fish'\n"
}

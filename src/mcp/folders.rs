//! The folders that the server may write in.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, ensure};

use crate::commands::reading::is_stream;

/// Each by its real path.
pub struct Folders(Vec<PathBuf>);

impl Folders {
    /// Makes those that are missing.
    pub fn new(given: &[PathBuf]) -> anyhow::Result<Self> {
        let real = |folder: &PathBuf| {
            let made = std::fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
            made.with_context(|| format!("--allow-write: {} cannot be a folder", folder.display()))
        };
        given.iter().map(real).collect::<Result<_, _>>().map(Self)
    }

    pub fn rule(&self) -> String {
        let names: Vec<_> = self.0.iter().map(|folder| folder.display().to_string()).collect();
        match names.is_empty() {
            true => {
                "this server may write nowhere; the user can allow it with `roctape mcp --allow-write DIR`"
                    .into()
            }
            false => format!("this server writes only inside {}", names.join(" and ")),
        }
    }

    pub fn first(&self) -> anyhow::Result<&Path> {
        self.0.first().map(PathBuf::as_path).with_context(|| self.rule())
    }

    /// Where a path really leads, with no link or `..` left, if that is inside a folder. Write to what it returns.
    pub fn confine(&self, argument: &str, path: &Path) -> anyhow::Result<PathBuf> {
        self.first()?;
        let refusal = |why: &str| format!("`{argument}`: {} {why}", path.display());
        // Without a last slash, which would have a link that leads nowhere pass for a free name.
        let absolute: PathBuf = std::path::absolute(path)?.components().collect();
        let existing = absolute.ancestors().find(|part| part.symlink_metadata().is_ok()).unwrap_or(&absolute);
        let new = absolute.strip_prefix(existing)?;
        let mut real = existing.canonicalize().with_context(|| refusal("has a link that leads nowhere"))?;
        let is_plain = new.components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(is_plain, refusal("has `..` after a folder that does not exist"));
        real.extend(new);
        let is_inside = self.0.iter().any(|folder| real.starts_with(folder));
        ensure!(is_inside, "`{argument}` leads to {}, and {}", real.display(), self.rule());
        ensure!(!is_stream(&real), refusal("is a pipe or a device"));
        Ok(real)
    }
}

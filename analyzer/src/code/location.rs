//! The place in the source that an instruction comes from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Between an inlined line and the line that called it, as rocprofv3 has it.
const SEPARATOR: &str = " -> ";
/// Deeper calls are left out.
pub(super) const MAX_FRAMES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Frame {
    /// As the compiler was given it.
    pub file: Arc<str>,
    pub line: u64,
    /// Where the compiler ran.
    pub folder: Option<Arc<str>>,
    /// The function that has the line.
    pub function: Option<Arc<str>>,
}

impl Frame {
    pub fn path(&self) -> PathBuf {
        Path::new(self.folder.as_deref().unwrap_or_default()).join(&*self.file).components().collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Location {
    /// `inner.h:2 -> kernel.hip:10`.
    pub text: String,
    /// The outermost first. None, if the text has another form.
    pub frames: Vec<Frame>,
}

impl Location {
    pub fn of(frames: Vec<Frame>) -> Option<Self> {
        let parts: Vec<_> =
            frames.iter().rev().map(|frame| format!("{}:{}", frame.file, frame.line)).collect();
        (!frames.is_empty()).then(|| Self { text: parts.join(SEPARATOR), frames })
    }

    pub fn parse(text: String) -> Self {
        let frame = |part: &str| {
            let (file, line) = part.rsplit_once(':')?;
            Some(Frame { file: file.into(), line: line.parse().ok()?, folder: None, function: None })
        };
        let mut frames: Vec<_> = text.split(SEPARATOR).filter_map(frame).take(MAX_FRAMES).collect();
        frames.reverse();
        Self { text, frames }
    }

    /// The innermost function.
    pub fn function(&self) -> Option<&str> {
        self.frames.last()?.function.as_deref()
    }
}

/// Names files without their folders, unless two would then look alike.
pub(crate) struct FileLabels {
    /// By name: the only path that has it.
    paths: HashMap<String, Option<PathBuf>>,
}

fn name_of(frame: &Frame) -> &str {
    frame.file.rsplit('/').next().unwrap_or_default()
}

impl FileLabels {
    pub fn new<'a>(locations: impl Iterator<Item = &'a Location>) -> Self {
        let (mut seen, mut paths) = (hashbrown::HashSet::new(), HashMap::new());
        let frames = locations.flat_map(|location| &location.frames);
        for frame in frames.filter(|frame| seen.insert((&frame.folder, &frame.file))) {
            let path = Some(frame.path());
            paths
                .entry(name_of(frame).into())
                .or_insert(path.clone())
                .take_if(|known| Some(&*known) != path.as_ref());
        }
        Self { paths }
    }

    /// `kernel.hip:10`.
    pub fn line(&self, frame: &Frame) -> String {
        let name = name_of(frame);
        match self.paths.get(name) {
            Some(Some(_)) => format!("{name}:{}", frame.line),
            _ => format!("{}:{}", frame.path().display(), frame.line),
        }
    }

    /// The two ends: `inner.h:2 -> … -> kernel.hip:10`.
    pub fn ends(&self, location: &Location) -> String {
        match &location.frames[..] {
            [] => location.text.clone(),
            [only] => self.line(only),
            [outer, inner] => [self.line(inner), self.line(outer)].join(SEPARATOR),
            [outer, .., inner] => [self.line(inner), "…".into(), self.line(outer)].join(SEPARATOR),
        }
    }
}

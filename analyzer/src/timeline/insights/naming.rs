//! Names as the page shows them.

use serde::Serialize;

use crate::names::{shorten, shorten_all};
use crate::timeline::captions::KERNEL_LABEL_COLUMNS;

/// A longer name is cut.
pub(super) const MAX_NAME_BYTES: usize = 4096;
/// The most that the names of one table or flame graph take together.
pub(super) const MAX_NAMES_BYTES: usize = 16 << 20;

#[derive(Clone, Serialize)]
pub(super) struct Naming {
    name: String,
    /// A short name that tells it from those beside it, unless that is the name.
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    /// The timeline's short name, which decides its colour, unless that is the label.
    #[serde(skip_serializing_if = "Option::is_none")]
    caption: Option<String>,
}

impl Naming {
    pub fn plain(name: &str) -> Self {
        Self { name: cut(name), label: None, caption: None }
    }

    /// Of kernels or functions that are shown together.
    pub fn shortened(names: &[&str]) -> Vec<Self> {
        let naming = |(&name, label): (&&str, String)| Self {
            name: cut(name),
            caption: Some(shorten(name, KERNEL_LABEL_COLUMNS)).filter(|caption| *caption != label),
            label: Some(label).filter(|label| label != name),
        };
        names.iter().zip(shorten_all(names, KERNEL_LABEL_COLUMNS)).map(naming).collect()
    }
}

pub(super) fn cut(name: &str) -> String {
    match (MAX_NAME_BYTES..name.len()).find(|&at| name.is_char_boundary(at)) {
        Some(at) => format!("{}…", &name[..at]),
        None => name.into(),
    }
}

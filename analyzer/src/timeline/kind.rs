//! The kinds of shape, and the fields that the page lists for each. The page has no list of its own.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Range,
    ProcessRange,
    Mark,
    Call,
    Wait,
    FailedCall,
    Kernel,
    Copy,
    Pause,
}

#[derive(Serialize)]
pub(super) struct Description {
    pub name: &'static str,
    /// `Style` in the page's `source.ts`.
    pub style: &'static str,
    pub fields: &'static [Field],
}

#[derive(Serialize)]
pub(super) struct Field {
    label: &'static str,
    format: Format,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Text,
    /// A text that is set as code under the name.
    Signature,
    Count,
    Bytes,
    Duration,
}

impl Field {
    pub fn is_text(&self) -> bool {
        matches!(self.format, Format::Text | Format::Signature)
    }
}

macro_rules! fields {
    ($($label:literal: $format:ident),* $(,)?) => { &[$(Field { label: $label, format: Format::$format }),*] };
}

const RANGE: &[Field] = fields!["Inside": Text, "Note": Text];
const PROCESS_RANGE: &[Field] = fields!["Started by": Text, "Note": Text];
const CALL: &[Field] = fields![
    "Status": Count, "Range": Text, "Stream": Text, "Size": Bytes, "Kernels": Count, "Arguments": Text,
];
const KERNEL: &[Field] = fields![
    "Full name": Signature, "Grid": Text, "Workgroup": Text, "LDS": Bytes, "Scratch": Bytes, "Registers": Text,
    "Launched by": Text, "Since launch": Duration, "Range": Text,
];
const COPY: &[Field] = fields![
    "Size": Bytes, "From": Text, "To": Text, "Done by": Text,
    "Launched by": Text, "Since launch": Duration, "Range": Text,
];

impl Kind {
    /// In the order of their numbers.
    pub const ALL: [Self; 9] = [
        Self::Range,
        Self::ProcessRange,
        Self::Mark,
        Self::Call,
        Self::Wait,
        Self::FailedCall,
        Self::Kernel,
        Self::Copy,
        Self::Pause,
    ];

    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::Wait | Self::FailedCall)
    }

    pub fn is_gpu_work(self) -> bool {
        matches!(self, Self::Kernel | Self::Copy)
    }

    /// Whether its first field is its name before shortening.
    pub fn has_full_name(self) -> bool {
        self.description().fields.first().is_some_and(|field| matches!(field.format, Format::Signature))
    }

    pub fn description(self) -> Description {
        let (name, style, fields): (_, _, &[Field]) = match self {
            Self::Range => ("Range", "range", RANGE),
            Self::ProcessRange => ("Start/stop range", "range", PROCESS_RANGE),
            Self::Mark => ("Mark", "mark", fields!["Range": Text]),
            Self::Call => ("Call", "call", CALL),
            Self::Wait => ("Call that waits", "wait", CALL),
            Self::FailedCall => ("Call that failed", "failure", CALL),
            Self::Kernel => ("Kernel", "kernel", KERNEL),
            Self::Copy => ("Copy", "copy", COPY),
            Self::Pause => ("Pause", "pause", &[]),
        };
        Description { name, style, fields }
    }
}

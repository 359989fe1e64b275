//! One module per subcommand: its `Args`, and `run`.

pub mod annotate;
pub mod completions;
pub mod counters;
pub mod ctl;
pub mod demo;
pub mod diff;
pub mod doctor;
pub mod export;
pub mod filters;
pub mod info;
pub mod library;
pub mod mcp;
pub mod presets;
pub mod reading;
pub mod record;
pub mod report;
pub mod rows;
pub mod sql;
pub mod timeline;
pub mod top;
pub mod view;

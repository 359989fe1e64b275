//! The filters that every analysis takes.

use std::path::PathBuf;

use anyhow::anyhow;
use regex::Regex;
use roctape_analyzer::classify::Classifier;
use roctape_analyzer::model::{Filter, Numbers, RangeName, Trace};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// Only these ranks, such as 0 or 0,4-7
    #[arg(long, value_name = "LIST")]
    rank: Option<Numbers>,
    /// Only work on these GPUs, such as 0 or 0-3
    #[arg(long, value_name = "LIST")]
    gpu: Option<Numbers>,
    /// Only what happens or is launched inside this range: its name, or a regex for all of it
    #[arg(long, value_name = "NAME")]
    range: Option<RangeName>,
    /// Only kernels, calls or ranges, whichever the report is about, with this regex in their names
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    name: Option<Regex>,
    /// Rules for kernels' origins, operations and families, tried before the built-in ones
    #[arg(long, value_name = "FILE", env = "ROCTAPE_CLASSES", hide_env_values = true)]
    classes: Option<PathBuf>,
}

impl FilterArgs {
    pub fn is_any(&self) -> bool {
        self.rank.is_some() || self.gpu.is_some() || self.range.is_some() || self.name.is_some()
    }

    pub fn apply(&self, mut trace: Trace) -> anyhow::Result<Trace> {
        if let Some(path) = &self.classes {
            let classifier =
                Classifier::from_file(path).map_err(|cause| anyhow!("{}: {cause}", path.display()))?;
            trace = trace.with_classifier(classifier);
        }
        let Self { rank, gpu, range, name, .. } = self;
        let filter =
            Filter { ranks: rank.clone(), gpus: gpu.clone(), range: range.clone(), name: name.clone() };
        Ok(trace.filtered(filter)?)
    }
}

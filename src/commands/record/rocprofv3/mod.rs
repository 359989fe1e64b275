//! `record` in rocprofv3's place. It records as always, and once the program has ended it converts
//! each process's trace into the files that rocprofv3 would have written.

mod convert;
mod flags;
mod paths;
mod refused;
mod values;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, anyhow};
use roctape_analyzer::export::Selection;
use roctape_analyzer::export::csv::{AgentIndex, Style};
use roctape_analyzer::model::Trace;
use roctape_analyzer::names::printable;
use roctape_analyzer::units::counted;
use roctape_collector::filters::CaptureFilters;
use roctape_collector::format::tables::FilterKind;
use roctape_collector::options::Options;
use roctape_collector::surroundings::escape_placeholders;

use self::convert::{Conversion, SummaryPlace, make_room};
pub use self::flags::{Flags, unbundled};
use self::paths::{Paths, Prefix};
use super::say;
use super::settings::Settings;
use crate::launcher::Ended;

/// With one of these, a missing program is not what the user needs to hear of.
pub fn flags_without_program() -> Vec<&'static str> {
    refused::all().map(|flag| flag.name).chain(["list-avail"]).collect()
}

pub struct DropIn {
    paths: Paths,
    conversion: Conversion,
    preload: Vec<OsString>,
    /// The variables that give the kernel filters to the counters alone.
    counter_filters: Vec<(String, OsString)>,
    /// Where the traces are while the program runs, unless the user named a folder for them.
    /// It is this command's alone, so that it converts no other rank's processes.
    workplace: Option<PathBuf>,
}

impl Flags {
    /// `None` without any of rocprofv3's flags. Those that are recording options go into `settings`.
    pub fn plan(&self, settings: &mut Settings, command: &[OsString]) -> anyhow::Result<Option<DropIn>> {
        if !self.any() {
            return Ok(None);
        }
        self.refuse_what_we_lack()?;
        let conversion = self.conversion(settings.has("pmc"))?;
        self.set_options(&conversion.selection, settings)?;
        let value = |name| self.values(name).next().cloned();
        let prefix = value("output-file").or_else(|| settings.take("output"));
        let paths = Paths::new(value("output-directory"), prefix, command)?;
        let preload = match self.has("preload") {
            true => self.values("preload").cloned().collect(),
            false => Vec::from_iter(std::env::var_os("ROCPROF_PRELOAD")),
        };

        let counter_filters = set_kernel_filters_aside(settings)?;
        if conversion.style.mangled && !conversion.formats.is_empty() {
            say("roctape: --mangled-kernels applies only to the CSV files and summaries\n");
        }
        Ok(Some(DropIn { paths, conversion, preload, counter_filters, workplace: None }))
    }

    pub fn lists_counters(&self) -> anyhow::Result<bool> {
        self.is_on("list-avail")
    }

    pub fn set_attach_duration(&self, attaches: bool, settings: &mut Settings) -> anyhow::Result<()> {
        let Some(word) = self.words("attach-duration-msec").pop() else { return Ok(()) };
        anyhow::ensure!(attaches, "--attach-duration-msec needs --attach PID");
        let count: u64 =
            word.parse().map_err(|_| anyhow!("--attach-duration-msec: {word:?} is not a count"))?;
        settings.add("duration", &format!("{count}ms"));
        Ok(())
    }

    fn set_options(&self, selection: &Selection, settings: &mut Settings) -> anyhow::Result<()> {
        for domain in selection.domains.iter().filter(|&&domain| !Options::default().traces(domain)) {
            settings.add("trace", domain.name());
        }
        let periods = values::periods(self)?;
        // rocprofv3 too lets the regions win.
        if self.is_on("selected-regions")? {
            settings.add("start-paused", "true");
        } else {
            let values =
                periods.iter().flat_map(|period| ["delay", "duration", "repeat"].into_iter().zip(period));
            values.for_each(|(name, value)| settings.add(name, value));
        }
        if let Some(method) = values::sampling_method(self)? {
            settings.add("pc-sampling", method.name());
        }
        let levels = ["warning", "fatal", "error", "info", "trace", "env", "config"].map(|level| (level, ()));
        if let ("fatal" | "error", ()) = self.choice("log-level", &levels)? {
            settings.add("quiet", "true");
        }
        // We install none either way.
        self.is_on("disable-signal-handlers").map(drop)
    }

    fn conversion(&self, has_counters: bool) -> anyhow::Result<Conversion> {
        let truncate = self.is_on("truncate-kernels")?;
        let selection = Selection {
            domains: self.domains(has_counters)?,
            truncate,
            rename: self.is_on("kernel-rename")? || self.is_on("kokkos-trace")?,
        };
        let agents = [
            ("relative", AgentIndex::Relative),
            ("absolute", AgentIndex::Absolute),
            ("type-relative", AgentIndex::TypeRelative),
        ];
        let style = Style {
            mangled: self.is_on("mangled-kernels")? && !truncate,
            agents: self.choice("agent-index", &agents)?.1,
            without_stats: !self.is_on("stats")?,
        };
        let (csv, formats) = values::formats(self)?;
        let summary =
            values::summary(self)?.map(|summary| self.summary_place().map(|place| (summary, place)));
        Ok(Conversion { selection, style, csv, formats, summary: summary.transpose()? })
    }

    fn summary_place(&self) -> anyhow::Result<SummaryPlace> {
        let Some(name) = self.values("summary-output-file").next() else { return Ok(SummaryPlace::Stderr) };
        Ok(match name.to_ascii_lowercase().to_str() {
            Some("stderr" | "") => SummaryPlace::Stderr,
            Some("stdout") => SummaryPlace::Stdout(std::io::stdout().as_fd().try_clone_to_owned()?.into()),
            _ => paths::check(name).map(|()| SummaryPlace::File(name.clone()))?,
        })
    }
}

/// A script written for rocprofv3 expects every kernel in its trace.
fn set_kernel_filters_aside(settings: &mut Settings) -> anyhow::Result<Vec<(String, OsString)>> {
    let mut variables = Vec::new();
    for &kind in FilterKind::ALL.iter().filter(|kind| kind.is_of_kernels()) {
        let Some(value) = settings.take(kind.name()) else { continue };
        let checked = CaptureFilters::default().set(kind, &value.to_string_lossy());
        checked.map_err(|cause| anyhow!("--{}: {cause}", kind.name()))?;
        variables.push((roctape_collector::counters::filter_variable(kind), value));
        if !settings.has("pmc") {
            say(&format!(
                "roctape: --{} changes nothing beside rocprofv3's flags: there it does not apply to tracing\n",
                kind.name()
            ));
        }
    }
    Ok(variables)
}

impl DropIn {
    /// Makes the output's folder now, so that a bad one is refused before the program starts.
    pub fn prepare(&mut self, options: &mut Options, command: &mut Command) -> anyhow::Result<()> {
        anyhow::ensure!(
            !options.flight.keep.is_limited() && options.flight.triggers.is_empty(),
            "rocprofv3's files are of a whole run, so its flags do not go with --keep or --snapshot-when: \
             record without them, and convert with `roctape export`"
        );
        command.envs(self.counter_filters.drain(..));
        if !self.preload.is_empty() {
            let all = self.preload.iter().cloned().chain(std::env::var_os("LD_PRELOAD"));
            command.env(
                "LD_PRELOAD",
                all.filter(|path| !path.is_empty()).collect::<Vec<_>>().join(":".as_ref()),
            );
        }
        let inside = self.paths.common_folder().join("file");
        let folder = make_room(&inside)?;
        let workplace =
            (tempfile::Builder::new().prefix("roctape-").permissions(Permissions::from_mode(0o777)))
                .tempdir_in(folder)
                .map_err(|error| std::io::Error::from(error.kind()))
                .with_context(|| format!("cannot write in {}", folder.display()))?;
        if options.output.is_none() {
            let workplace =
                self.workplace.insert(folder.join(workplace.keep().file_name().unwrap_or_default()));
            options.output = Some(escape_placeholders(workplace));
        }
        Ok(())
    }

    /// Moves the traces beside their converted files. Returns the path that holds them all, if any moved.
    pub fn finish(mut self, ended: &mut Ended, speaks: bool) -> Option<PathBuf> {
        // SAFETY: no handler is involved. A limit on file size must fail a write, and not end us.
        unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
        if ended.still_running > 0 {
            self.workplace = None;
        }
        let places = self.place(&mut ended.files);
        for (file, prefix) in &places {
            let written = self.conversion.run(file, &self.paths, prefix);
            if speaks && !written.is_empty() {
                let (count, pattern) = (counted(written.len() as u64, "file", "files"), prefix.file("*"));
                say(&format!("roctape: wrote {count} as {}\n", printable(&pattern.to_string_lossy())));
            }
        }
        self.workplace.as_ref()?;
        let holds_all = |path: &&Path| ended.files.iter().all(|file| file.starts_with(path));
        let common = ended.files.first()?.ancestors().find(holds_all);
        Some(common.filter(|path| !path.as_os_str().is_empty()).unwrap_or(Path::new(".")).into())
    }

    /// Gives each trace a prefix of its own, and moves it there.
    fn place(&self, files: &mut [PathBuf]) -> Vec<(PathBuf, Prefix)> {
        let mut found = Vec::new();
        for file in files {
            match Trace::open(&[&file]) {
                Ok(trace) => {
                    let process = &trace.processes()[0];
                    let prefix = self.paths.prefix(Some(process));
                    found.push((
                        process.event_count(),
                        process.pid().unwrap_or(0),
                        process.rank(),
                        prefix,
                        file,
                    ));
                }
                Err(error) => say(&format!("roctape: cannot convert a trace: {error}\n")),
            }
        }
        // Where rocprofv3's processes overwrite one another's files, the busiest keeps the name.
        found.sort_by_key(|&(events, pid, ..)| (Reverse(events), pid));
        let (mut taken, mut places) = (HashSet::new(), Vec::new());
        for (_, pid, rank, mut prefix, file) in found {
            while !taken.insert(prefix.clone()) {
                prefix = prefix.and(pid.to_string());
            }
            // Ranks that share a prefix, each under a `record` of its own, must not lose their traces.
            let target =
                prefix.file(rank.map_or("results.roctape".into(), |rank| format!("rank{rank}.roctape")));
            if self.workplace.is_some() && make_room(&target).is_ok() && fs::rename(&file, &target).is_ok() {
                *file = target;
            }
            places.push((file.clone(), prefix));
        }
        places
    }
}

impl Drop for DropIn {
    /// A folder that still holds a trace stays.
    fn drop(&mut self) {
        let _ = self.workplace.as_ref().map(fs::remove_dir);
    }
}

//! A process's post-mortem as people read it: its fate, then a block for each thing to know.

use std::collections::BTreeSet;
use std::io::{self, Write};

use roctape_collector::format::tables::{Domain, Outcome};

use super::gather::{Item, Scene, Section};
use crate::names::{printable, shorten_all};
use crate::table::{Screen, markdown};
use crate::units::{bytes, count, duration};

const NAME_WIDTH: usize = 80;

pub(super) struct Page {
    title: String,
    notes: Vec<String>,
    /// A heading and its entries. An entry's later lines are its details.
    blocks: Vec<(String, Vec<Vec<String>>)>,
}

impl Page {
    pub fn new(scene: &Scene, limit: usize) -> Self {
        let process = scene.process;
        let host = process.host().map(|host| format!(" on {host}")).unwrap_or_default();
        let fate = match process.outcome {
            Some(Outcome::Finished) => "exited",
            Some(Outcome::Salvaged) => "died or called exec",
            Some(Outcome::Partial) => "left a trace that is cut short",
            Some(Outcome::Abrupt) => "called _exit",
            Some(Outcome::Failed) => "outlived its recorder, which had a fault",
            Some(Outcome::Continued) => "went on running after this",
            None if scene.is_running => "is still running",
            None => "was killed, or is still running",
        };
        let title = format!("{}{host} {fate}", process.title());
        let mut page = Self { title, notes: notes(scene), blocks: Vec::new() };
        page.add_threads(scene, limit);
        let ranges = scene.section(Section::ProcessRange).map(|item| vec![lasting(&item.name, item)]);
        page.add_list("Open start/stop ranges", ranges.collect(), 0, limit);
        let open = process.open_state.unwrap_or_default();
        let (kernels, copies) = (gpu_work(scene, Section::Kernel), gpu_work(scene, Section::Copy));
        page.add_list(
            "Kernels launched and not finished, oldest first",
            kernels,
            open.unfinished_kernels,
            limit,
        );
        page.add_list(
            "Copies launched and not finished, oldest first",
            copies,
            open.unfinished_copies,
            limit,
        );
        let failed = scene.section(Section::FailedCall).map(|item| {
            vec![call(item).into(), format!("at {}{}", duration(item.start_ns.unwrap_or(0)), origin(item))]
        });
        page.add_list("Last failed calls, newest first", failed.collect(), 0, limit);
        page
    }

    /// Those inside a call come first, then those inside a range, then the most recently active.
    fn add_threads(&mut self, scene: &Scene, limit: usize) {
        let sections = [Section::OpenCall, Section::OpenRange, Section::LastCall];
        let mut seen = BTreeSet::new();
        let threads = sections.into_iter().flat_map(|section| scene.section(section)).map(|item| item.thread);
        let threads: Vec<_> = threads.filter(|&thread| seen.insert(thread)).collect();
        for &thread in threads.iter().take(limit) {
            let own = |section| scene.section(section).filter(move |item| item.thread == thread);
            let calls =
                own(Section::OpenCall).rev().map(|item| lasting(&format!("in call    {}", call(item)), item));
            let ranges =
                own(Section::OpenRange).rev().map(|item| lasting(&format!("in range   {}", item.name), item));
            let last = own(Section::LastCall)
                .map(|item| format!("last call  {}, ended at {}", call(item), duration(item.end_ns())));
            let heading = match thread.map(|id| (id, scene.process.thread_name(id))) {
                Some((id, Some(name))) => format!("Thread {id} ({name})"),
                Some((id, None)) => format!("Thread {id}"),
                None => "Unknown thread".into(),
            };
            self.blocks.push((heading, calls.chain(ranges).chain(last).map(|line| vec![line]).collect()));
        }
        if threads.len() > limit {
            let omitted =
                crate::units::counted((threads.len() - limit) as u64, "more thread", "more threads");
            self.blocks.push((format!("… and {omitted}"), Vec::new()));
        }
    }

    /// `total` may be more than the entries, since an open state lists only the oldest.
    fn add_list(&mut self, heading: &str, mut entries: Vec<Vec<String>>, total: u64, limit: usize) {
        let total = total.max(entries.len() as u64);
        entries.truncate(limit);
        if total > entries.len() as u64 {
            entries.push(vec![format!("… and {} more", count(total - entries.len() as u64))]);
        }
        if total > 0 {
            self.blocks.push((heading.into(), entries));
        }
    }

    pub fn write_plain(&self, screen: Screen, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", screen.bold(&printable(&self.title)))?;
        self.notes.iter().try_for_each(|note| writeln!(out, "  {note}"))?;
        for (heading, entries) in &self.blocks {
            writeln!(out, "\n{}", screen.bold(&printable(heading)))?;
            for (index, line) in entries.iter().flat_map(|entry| entry.iter().enumerate()) {
                writeln!(out, "{}{}", if index == 0 { "  " } else { "    " }, printable(line))?;
            }
        }
        Ok(())
    }

    pub fn write_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "### {}\n\n{}", markdown::escape(&self.title), self.notes.join(" "))?;
        for (heading, entries) in &self.blocks {
            writeln!(out, "\n#### {}\n", markdown::escape(heading))?;
            for entry in entries {
                let text = entry.iter().map(|line| markdown::escape(line)).collect::<Vec<_>>().join("<br>");
                // A name such as `# x` or `1. x` must not start a block of its own inside the item.
                let guard = if text.starts_with(|c: char| c.is_ascii_digit() || "#-+".contains(c)) {
                    "&#8203;"
                } else {
                    ""
                };
                writeln!(out, "- {guard}{text}")?;
            }
        }
        Ok(())
    }
}

fn notes(scene: &Scene) -> Vec<String> {
    let process = scene.process;
    let mut notes = vec![match scene.last_ns.map(|last_ns| duration(process.trace_ns(last_ns))) {
        Some(at) => match scene.age_ns {
            Some(age_ns) => format!("Its last event was {} ago, at {at} in the trace.", duration(age_ns)),
            None => format!("Its last event was at {at} in the trace."),
        },
        None => "It recorded no event.".into(),
    }];
    if process.outcome.is_none() {
        notes.push("The trace has no ending, so it may lack the last 250 ms of activity.".into());
    }
    let lacks =
        |domain, section| process.why_untraced(domain).is_none() && scene.section(section).next().is_none();
    // An open state that cannot be read vouches for nothing.
    let is_intact = process.damaged_segments() == 0;
    let facts = [
        (is_intact && lacks(Domain::Hip, Section::OpenCall), "No thread was inside a traced call."),
        (is_intact && lacks(Domain::Kernels, Section::Kernel), "No kernel was unfinished."),
        (
            lacks(Domain::Hip, Section::FailedCall),
            if scene.has_all_calls { "No call failed." } else { "None of the latest calls failed." },
        ),
    ];
    let facts: Vec<_> = facts.into_iter().filter_map(|(holds, fact)| holds.then_some(fact)).collect();
    notes.extend((!facts.is_empty()).then(|| facts.join(" ")));
    notes
}

fn gpu_work(scene: &Scene, section: Section) -> Vec<Vec<String>> {
    let names: Vec<_> = scene.section(section).map(|item| item.name.as_ref()).collect();
    let entry = |(item, name): (&Item, String)| {
        let facts = [
            Some(name),
            item.bytes.map(bytes),
            item.device.clone(),
            item.stream.as_ref().map(|stream| format!("stream {stream}")),
            match item.state {
                Some(_) => {
                    Some("did finish, as a later synchronisation shows, but was not reported in time".into())
                }
                None => item.duration_ns.map(|ns| format!("pending for {}", duration(ns))),
            },
        ];
        let by = item.call.as_ref().map(|call| format!(" by {call}")).unwrap_or_default();
        let launch = format!("launched at {}{by}{}", duration(item.start_ns.unwrap_or(0)), origin(item));
        vec![Vec::from_iter(facts.into_iter().flatten()).join(", "), launch]
    };
    scene.section(section).zip(shorten_all(&names, NAME_WIDTH)).map(entry).collect()
}

fn call<'a>(item: &'a Item) -> &'a str {
    item.call.as_deref().unwrap_or(&item.name)
}

fn lasting(text: &str, item: &Item) -> String {
    format!("{text}, for {}", duration(item.duration_ns.unwrap_or(0)))
}

fn origin(item: &Item) -> String {
    let thread = item.thread.map(|thread| format!(" on thread {thread}")).unwrap_or_default();
    thread + &item.range.as_ref().map(|range| format!(", in range {range}")).unwrap_or_default()
}

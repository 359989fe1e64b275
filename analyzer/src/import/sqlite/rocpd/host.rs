//! Regions and samples, which are calls, ranges and marks.

use roctape_collector::format::tables::{Call, Domain, Mark, Range, RangeKind, stream};

use super::{Reader, correlation, either};
use crate::import::sqlite::lookup::Lookup;
use crate::import::sqlite::query::Cells;
use crate::import::sqlite::{arguments, domain_of_function};
use crate::model::Result;
use crate::sdk_names::{self, Meaning};

/// No function has more that are kept.
const MAX_ARGUMENTS: usize = 16;
const MAX_ARGUMENT_BYTES: usize = 64;

/// Names and values, by the id of their event.
type Arguments = Lookup<Vec<(String, String)>>;

/// rocprofv3 says `HIP_RUNTIME_API_EXT`, and rocprof-sys `rocm_hip_api`. `None` for a region of another
/// kind, such as a function that rocprof-sys instrumented.
fn meaning_of(category: &str, name: &str) -> Option<Meaning> {
    sdk_names::meaning_of(category.as_bytes(), name.as_bytes())
        .or_else(|| category.starts_with("rocm_marker").then_some(Meaning::Marker))
        .or_else(|| domain_of_function(name).map(Meaning::Call))
}

impl Reader<'_> {
    pub(super) fn read_host_events(&mut self) -> Result<()> {
        let (tables, arguments) = (self.tables, self.read_arguments()?);
        for table in ["region", "sample"] {
            let mut query = tables.events(table, "");
            let category = tables.follow(&query.own("event_id"), "event", "category_id");
            query.add(
                "category",
                either(tables.follow(&category, "info_category", "name"), tables.string(&category)),
            );
            query.add("name", tables.string(&query.own("name_id")));
            query.add("event", tables.follow(&query.own("event_id"), "event", "extdata"));
            query.for_each(|row| match meaning_of(&row.text("category"), &row.text("name")) {
                Some(Meaning::Call(domain)) => self.add_call(row, domain, &arguments),
                Some(Meaning::Marker) => self.add_marker(row, table == "sample"),
                None if table == "region" => self.add_marker(row, false),
                None | Some(Meaning::Nothing) => Ok(()),
            })?;
        }
        Ok(())
    }

    fn read_arguments(&self) -> Result<Arguments> {
        let mut by_event = Arguments::new()?;
        let (mut event, mut kept) = (None, Vec::new());
        let mut save =
            |event: Option<i64>, kept: Vec<_>| event.map_or(Ok(()), |event| by_event.put(event, &kept));
        // Those of one event are written together.
        self.tables.query("arg", "event_id name value").for_each(|row| {
            let (name, value) = (row.text("name"), row.text("value"));
            if arguments::is_kept(&name) && value.len() <= MAX_ARGUMENT_BYTES {
                if event != row.id("event_id") {
                    save(std::mem::replace(&mut event, row.id("event_id")), std::mem::take(&mut kept))?;
                }
                kept.extend((kept.len() < MAX_ARGUMENTS).then(|| (name.into(), value.into())));
            }
            Ok(())
        })?;
        save(event, kept)?;
        Ok(by_event)
    }

    fn add_call(&mut self, row: &Cells, domain: Domain, by_event: &Arguments) -> Result<()> {
        let Some((start_ns, duration_ns)) = row.span() else { return Ok(()) };
        // rocprofv3 saves a call that took no time as a sample, without its name.
        let name = row.maybe_text("name").unwrap_or("unknown call".into());
        let (id, thread, saved) = (correlation(row), self.thread(row), row.json("extdata"));
        let mut call = Call { start_ns, duration_ns, id, thread, ..Call::default() };
        call.result = saved["result"].as_u64();
        call.capturing = saved["capturing"] == true;
        call.kernels = (saved["no_kernel"] == true).then_some(0);
        let given = by_event.get(row.id("event_id"))?.unwrap_or_default();
        let given = given.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        // Only roctape's own exports have what a call returned through a pointer.
        let is_known = |argument| saved["outputs"] == true || !arguments::is_output(&name, argument);
        arguments::apply(&mut call, &name, given.filter(|(argument, _)| is_known(argument)));
        if let Some((id, handle)) = id.zip(call.stream).filter(|(_, handle)| *handle != stream::NULL) {
            self.call_streams.put(id.cast_signed(), &handle)?;
        }
        let draft = self.process(row)?;
        let operation = draft.operation(domain, &*name)?;
        draft.push(&Call { operation, ..call })
    }

    fn add_marker(&mut self, row: &Cells, is_sample: bool) -> Result<()> {
        let Some((start_ns, duration_ns)) = row.span() else { return Ok(()) };
        let (function, event, saved) = (row.text("name"), row.json("event"), row.json("extdata"));
        let thread = self.thread(row);
        let draft = self.process(row)?;
        let name = draft.text(event["message"].as_str().unwrap_or(&function));
        if is_sample || function == "roctxMarkA" {
            return draft.push(&Mark { time_ns: start_ns, thread, name, range: None });
        }
        let kind = match &*function {
            "roctxThreadRangeA" | "roctxRangePushA" => Some(RangeKind::PushPop),
            "roctxProcessRangeA" | "roctxRangeStartA" => Some(RangeKind::StartStop),
            _ => None,
        };
        let (cut_start, cut_end) = (saved["cut_start"] == true, saved["cut_end"] == true);
        draft.push(&Range {
            start_ns,
            duration_ns,
            thread,
            name,
            kind,
            id: correlation(row),
            cut_start,
            cut_end,
        })
    }
}

//! What a viewer lists for a selected event. What is unknown, and a flag that is not set, is left out.

use std::borrow::Cow;

use roctape_collector::format::Span;
use roctape_collector::format::tables::{Call, Kernel, RangeKind, Transfer};

use super::{Event, What};
use crate::model::Process;
use crate::names::result_name;

pub enum Fact<'a> {
    Number(u64),
    Address(u64),
    Text(Cow<'a, str>),
    /// A flag that is set.
    True,
}

struct Facts<'a> {
    process: &'a Process,
    list: Vec<(&'static str, Fact<'a>)>,
}

pub fn facts<'a>(event: &'a Event, process: &'a Process) -> Vec<(&'static str, Fact<'a>)> {
    let (mut facts, text) = (Facts { process, list: Vec::with_capacity(16) }, event.text.as_deref());
    facts.flag("unfinished", event.is_unfinished);
    match event.what() {
        What::Mark(_) => {}
        What::Pause(pause) => facts.number("thread", pause.thread),
        What::Range(range) => {
            if range.kind == Some(RangeKind::StartStop) {
                facts.text("kind", Some(RangeKind::StartStop.name()));
                facts.number("thread", range.thread);
            } else if range.is_function() {
                facts.text("kind", range.kind.map(RangeKind::name));
            }
            facts.flag("cut_start", range.cut_start);
            facts.flag("cut_end", range.cut_end);
        }
        What::Call(call) => facts.call(&call, text),
        What::Copy(copy) => facts.copy(&copy, text),
        What::Kernel(kernel) => facts.kernel(&kernel, text),
    }
    facts.list
}

impl<'a> Facts<'a> {
    fn call(&mut self, call: &Call, arguments: Option<&'a str>) {
        let domain = self.process.operations.get(&call.operation).and_then(|known| known.domain);
        self.text("domain", domain.map(|domain| domain.name()));
        self.number("result", call.result);
        let status = domain.zip(call.result.filter(|&result| result != 0));
        self.text("result_name", status.and_then(|(domain, result)| result_name(domain, result)));
        self.text("stream_name", call.stream.map(|stream| self.process.stream_label(stream)));
        self.number("bytes", call.bytes);
        self.text("direction", call.direction.map(|direction| direction.name()));
        for (name, address) in
            [("event", call.event), ("address", call.address), ("source_address", call.source_address)]
        {
            self.list.extend(address.map(|address| (name, Fact::Address(address))));
        }
        self.flag("capturing", call.capturing);
        self.text("arguments", arguments.map(str::trim_end));
    }

    fn copy(&mut self, copy: &Transfer, range: Option<&'a str>) {
        self.number("bytes", copy.bytes);
        self.text("from", copy.source_device.map(|id| self.process.device_label(Some(id))));
        self.text("to", copy.device.map(|id| self.process.device_label(Some(id))));
        self.number("blit_dispatch", copy.kernel);
        self.launch(copy, copy.launch_ns, copy.graph, range);
    }

    fn kernel(&mut self, kernel: &Kernel, range: Option<&'a str>) {
        self.number("dispatch", kernel.id);
        self.number("queue", kernel.queue);
        self.text("grid_size", size([kernel.grid_x, kernel.grid_y, kernel.grid_z]));
        self.text("workgroup_size", size([kernel.workgroup_x, kernel.workgroup_y, kernel.workgroup_z]));
        self.number("lds_bytes", kernel.lds_bytes);
        self.number("scratch_bytes", kernel.scratch_bytes);
        if let Some(symbol) = self.process.symbols.get(&kernel.symbol) {
            self.number("vgprs", symbol.row.vgprs);
            self.number("agprs", symbol.row.agprs);
            self.number("sgprs", symbol.row.sgprs);
        }
        self.launch(kernel, kernel.launch_ns, kernel.graph, range);
    }

    fn launch(&mut self, work: &impl Span, launch_ns: Option<u64>, graph: bool, range: Option<&'a str>) {
        self.text("range", range);
        self.number("queued_ns", launch_ns.and_then(|launch_ns| work.start_ns().checked_sub(launch_ns)));
        self.flag("graph", graph);
        self.flag("inverted", work.raw_duration_ns() < 0);
    }

    fn number(&mut self, name: &'static str, number: Option<u64>) {
        self.list.extend(number.map(|number| (name, Fact::Number(number))));
    }

    fn text(&mut self, name: &'static str, text: Option<impl Into<Cow<'a, str>>>) {
        self.list.extend(text.map(|text| (name, Fact::Text(text.into()))));
    }

    fn flag(&mut self, name: &'static str, is_set: bool) {
        self.list.extend(is_set.then_some((name, Fact::True)));
    }
}

/// Work-items along each axis, or in all.
fn size(axes: [Option<u64>; 3]) -> Option<String> {
    match axes {
        [Some(x), Some(y), Some(z)] => Some(format!("{x}x{y}x{z}")),
        [all, ..] => all.map(|all| all.to_string()),
    }
}

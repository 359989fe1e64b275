//! Hardware counters for each recorded kernel.

mod passes;
mod serialising;
mod turns;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Mutex, PoisonError};

use once_cell::sync::OnceCell;
use rocprof_sys::counters::{CounterHandler, Counters, Set};
use rocprof_sys::{Sdk, abi};
use roctape_collector::format::tables::Counter;
use roctape_collector::options::Options;

use self::passes::{Gpu, Pass};
use self::turns::Turns;
use crate::callbacks::{gpu, in_flight};
use crate::fault::guarded;
use crate::{control, recorder, thread};

/// A counter that was asked for.
struct Wanted {
    name: &'static str,
    /// The most that its values have shown.
    seen: AtomicU8,
}

const SEEN_ZERO: u8 = 1;
const SEEN_MORE: u8 = 2;

struct Service {
    counters: Counters<'static>,
    wanted: &'static [Wanted],
    /// By agent. Only those that offer a wanted counter.
    gpus: BTreeMap<u64, Gpu>,
    turns: Mutex<Turns>,
}

static SERVICE: OnceCell<Service> = OnceCell::new();

thread_local! {
    static LAST_RECORDED: Cell<u64> = const { Cell::new(0) };
}

/// Counters follow the decision about the kernel, which pauses, windows and filters have had their say in.
pub fn note_recorded(dispatch_id: u64) {
    if SERVICE.get().is_some() {
        LAST_RECORDED.set(dispatch_id);
    }
}

/// During the SDK's `initialize`. Whatever fails, the rest is still traced.
pub fn set_up(sdk: &'static Sdk, options: &'static Options) {
    if !options.counters.is_empty()
        && let Err(reason) = subscribe(sdk, &options.counters)
    {
        recorder::registry().warn("counters", format!("no counters are collected: {reason}"));
    }
}

fn subscribe(sdk: &'static Sdk, names: &'static [String]) -> Result<(), Box<dyn std::error::Error>> {
    let counters = Counters::of(sdk)?;
    let wanted = &*Vec::from_iter(names.iter().map(|name| Wanted { name, seen: AtomicU8::new(0) })).leak();
    let (mut gpus, mut lacks) = (BTreeMap::new(), Vec::new());
    for agent in sdk.agents()?.iter().filter(|agent| agent.kind == abi::AGENT_GPU) {
        let (gpu, lack) = Gpu::new(&counters, agent, wanted);
        gpus.extend(gpu.map(|gpu| (agent.handle, gpu)));
        lacks.extend(lack.filter(|lack| !lacks.contains(lack)));
    }
    if gpus.is_empty() {
        return Err(if lacks.is_empty() { "the SDK finds no GPU".into() } else { lacks.join("; ").into() });
    }
    if !lacks.is_empty() {
        recorder::registry()
            .warn("counters-lacking", format!("some counters are missing: {}", lacks.join("; ")));
    }
    let service = SERVICE.get_or_init(|| Service { counters, wanted, gpus, turns: Mutex::new(Turns::new()) });
    let context = sdk.create_context()?;
    counters.subscribe(context, service)?;
    Ok(serialising::follow_recording(sdk, &counters, context, names.join(","))?)
}

impl Service {
    fn pass_for(&self, dispatch: &abi::CountedDispatch) -> Option<&'static Pass> {
        if LAST_RECORDED.take() != dispatch.dispatch_id || control::is_over() {
            return None;
        }
        let passes = self.gpus.get(&dispatch.agent)?.passes(&self.counters);
        let turn = self.turns.lock().unwrap_or_else(PoisonError::into_inner).take(dispatch)?;
        let pass = &passes[turn.checked_rem(passes.len())?];
        in_flight::note_launch();
        Some(pass)
    }

    /// It must not take the registry: stopping the context waits for this thread.
    fn record(&self, dispatch: &abi::CountedDispatch, pass: &Pass, records: &[abi::CounterRecord]) {
        let mut sums = BTreeMap::new();
        for record in records {
            *sums.entry(self.counters.counter_of(record)).or_insert(0.0) += record.value;
        }
        let start_ns = Some(dispatch.start_ns).filter(|&start_ns| start_ns != 0);
        let row = Counter {
            kernel: Some(dispatch.dispatch_id),
            symbol: dispatch.kernel_id,
            device: gpu::device_of(dispatch.agent),
            kernel_start_ns: start_ns,
            kernel_duration_ns: start_ns.and_then(|start_ns| dispatch.end_ns.checked_sub(start_ns)),
            ..Counter::default()
        };
        thread::current().produce(|producer| {
            for &(id, wanted) in &pass.counters {
                // A derived counter that divides by zero has no value.
                let Some(&value) = sums.get(&Some(id)).filter(|value| value.is_finite()) else { continue };
                wanted.seen.fetch_max(if value == 0.0 { SEEN_ZERO } else { SEEN_MORE }, Ordering::Relaxed);
                producer.row(|texts| Counter { name: texts.add(wanted.name), value, ..row });
            }
        });
    }
}

impl CounterHandler for Service {
    type Choice = Pass;

    fn choose(&self, dispatch: &abi::CountedDispatch) -> Option<(Set, &'static Pass)> {
        guarded(|| self.pass_for(dispatch)).flatten().map(|pass| (pass.set, pass))
    }

    fn receive(&self, dispatch: &abi::CountedDispatch, pass: &Pass, records: &[abi::CounterRecord]) {
        guarded(|| self.record(dispatch, pass, records));
        in_flight::note_end();
    }
}

/// At exit. The trace needs no such warning, since its report sees the values.
pub fn warn_of_zeros() {
    let wanted = SERVICE.get().map_or(&[][..], |service| service.wanted);
    let zeros = wanted.iter().filter(|wanted| wanted.seen.load(Ordering::Relaxed) == SEEN_ZERO);
    let names: Vec<_> = zeros.map(|wanted| wanted.name).collect();
    if !names.is_empty() {
        tracing::warn!("{}", roctape_collector::counters::always_zero(&names));
    }
}

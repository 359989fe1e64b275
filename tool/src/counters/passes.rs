//! Splits the wanted counters into sets that a GPU can collect at once.

use std::sync::Mutex;

use once_cell::sync::OnceCell;
use rocprof_sys::abi;
use rocprof_sys::counters::{Counters, Set};

use super::Wanted;
use crate::recorder;
use crate::table::markers::text;

pub struct Pass {
    pub set: Set,
    /// With the SDK's ids.
    pub(super) counters: Vec<(u64, &'static Wanted)>,
}

pub struct Gpu {
    agent: u64,
    index: u64,
    counters: Vec<(u64, &'static Wanted)>,
    passes: OnceCell<&'static [Pass]>,
}

impl Gpu {
    /// `None` if it offers none of them. The text says what it lacks.
    pub(super) fn new(
        sdk: &Counters,
        agent: &abi::Agent,
        wanted: &'static [Wanted],
    ) -> (Option<Self>, Option<String>) {
        let offered = match sdk.offered_by(agent) {
            Ok(offered) => offered,
            Err(reason) => return (None, Some(reason)),
        };
        let (mut counters, mut unknown) = (Vec::new(), Vec::new());
        for wanted in wanted {
            match offered.iter().find(|counter| counter.name == wanted.name) {
                Some(counter) => counters.push((counter.id, wanted)),
                None => unknown.push(wanted.name),
            }
        }
        // SAFETY: an agent's strings last as long as the SDK.
        let architecture = String::from_utf8_lossy(unsafe { text(agent.name) });
        let lack = format!("{architecture} has no {} (see `roctape counters`)", unknown.join(", "));
        let gpu = Self {
            agent: agent.handle,
            index: agent.index_in_kind.into(),
            counters,
            passes: OnceCell::new(),
        };
        ((!gpu.counters.is_empty()).then_some(gpu), (!unknown.is_empty()).then_some(lack))
    }

    /// Worked out at the GPU's first kernel, since SDK 0.6 cannot make a set before HSA has started.
    pub fn passes(&self, sdk: &Counters) -> &'static [Pass] {
        // The SDK refuses a good set now and then while another thread makes its first.
        static SPLITTING: Mutex<()> = Mutex::new(());
        self.passes.get_or_init(|| {
            let _alone = SPLITTING.lock();
            self.split(sdk).leak()
        })
    }

    /// Only the SDK knows what fits, so each counter is tried in each pass until one takes it.
    fn split(&self, sdk: &Counters) -> Vec<Pass> {
        let (mut passes, mut refusals) = (Vec::<Pass>::new(), Vec::new());
        for &(id, wanted) in &self.counters {
            let join = |pass: &mut Pass| {
                let ids: Vec<_> = pass.counters.iter().map(|&(id, _)| id).chain([id]).collect();
                sdk.destroy_set(std::mem::replace(&mut pass.set, sdk.create_set(self.agent, &ids).ok()?));
                pass.counters.push((id, wanted));
                Some(())
            };
            if passes.iter_mut().find_map(join).is_none() {
                match sdk.create_set(self.agent, &[id]) {
                    Ok(set) => passes.push(Pass { set, counters: vec![(id, wanted)] }),
                    Err(error) => refusals.push(format!("{} ({error})", wanted.name)),
                }
            }
        }
        let mut registry = recorder::registry();
        if !refusals.is_empty() {
            let message = format!(
                "GPU {} cannot collect these counters even alone: {}",
                self.index,
                refusals.join(", ")
            );
            registry.warn("counters-refused", message);
        }
        if passes.len() > 1 {
            let count = passes.len();
            let message = format!(
                "the counters are split into {count} passes, which each kernel's dispatches take in turn: \
                 a kernel needs {count} dispatches to have them all"
            );
            registry.warn("counters-split", message);
        }
        passes
    }
}

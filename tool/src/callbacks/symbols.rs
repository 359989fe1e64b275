//! Code objects and their kernels. A library loads kernels by the ten thousand and runs a few, so a
//! symbol goes into the trace only at its first launch.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use rocprof_sys::{Record, abi};
use roctape_collector::format::tables::{CodeObject, Symbol};
use roctape_collector::live::Session;
use roctape_collector::options::panics_at;

use super::gpu::device_of;
use super::payload;
use crate::table::markers::text;
use crate::{code_objects, control, recorder};

/// HIP copies with kernels of its own where no DMA engine suits.
const BLIT_COPY_PREFIX: &[u8] = b"__amd_rocclr_copy";

/// Symbols that are in the trace already, so that a launch needs no lock: the id plus one, then a bit for a blit copy.
static ANNOUNCED: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; _];

/// Defines the symbol in the trace if this is its first launch. Returns whether it is a blit copy.
pub fn launch(id: u64) -> bool {
    let (slot, tag) = (&ANNOUNCED[id as usize % ANNOUNCED.len()], id.wrapping_add(1) << 1);
    // Acquire, so that the definition is in its ring before the launch is in ours.
    let cached = slot.load(Ordering::Acquire);
    if cached & !1 == tag {
        return cached & 1 == 1;
    }
    let is_blit = recorder::registry().symbols.announce(id);
    is_blit.inspect(|&is_blit| slot.store(tag | u64::from(is_blit), Ordering::Release)).unwrap_or(false)
}

struct Known {
    name: Box<[u8]>,
    code_object: u64,
    registers: [u32; 3],
    lds_bytes: u32,
    scratch_bytes: u32,
    is_announced: bool,
}

/// The loaded kernels, by the SDK's id.
pub struct Symbols(BTreeMap<u64, Known>);

impl Symbols {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Empty if the SDK has not announced it.
    pub fn name(&self, id: u64) -> &[u8] {
        self.0.get(&id).map_or(&[], |known| &known.name)
    }

    fn announce(&mut self, id: u64) -> Option<bool> {
        let (known, session) = self.0.get_mut(&id).zip(recorder::running_session())?;
        if !known.is_announced {
            assert!(!panics_at("launch"), "a test asked for it");
            known.is_announced = true;
            let [sgprs, vgprs, agprs] = known.registers.map(|count| Some(count.into()));
            // Every kernel has scalar registers, so none means that the SDK's record did not say.
            let if_reported = |value: Option<u64>| value.filter(|_| sgprs != Some(0) || vgprs != Some(0));
            session.define(|texts| Symbol {
                id,
                code_object: Some(known.code_object),
                name: texts.add(&known.name),
                sgprs: if_reported(sgprs),
                vgprs: if_reported(vgprs),
                agprs: if_reported(agprs),
                lds_bytes: Some(known.lds_bytes.into()),
                scratch_bytes: Some(known.scratch_bytes.into()),
            });
        }
        Some(known.name.starts_with(BLIT_COPY_PREFIX))
    }

    pub fn forget_announcements(&mut self) {
        self.0.values_mut().for_each(|known| known.is_announced = false);
        ANNOUNCED.iter().for_each(|slot| slot.store(0, Ordering::Relaxed));
    }
}

/// The SDK unloads everything at exit, when nobody reads the rings any more.
fn live_session() -> Option<&'static Session> {
    recorder::running_session().filter(|_| !control::is_over())
}

pub fn on_code_object(record: &Record, _: &mut u64) {
    let is_loading = record.phase == abi::PHASE_ENTER;
    if record.operation == abi::CODE_OBJECT_LOAD && is_loading {
        let Some((session, data)) = recorder::session().zip(payload::<abi::CodeObjectData>(record)) else {
            return;
        };
        // SAFETY: this is its load, and the SDK's strings last for the callback.
        unsafe { code_objects::note_load(data.code_object_id, text(data.uri)) };
        session.define(|texts| CodeObject {
            id: data.code_object_id,
            device: device_of(data.agent),
            // SAFETY: the SDK's strings last for the callback.
            uri: texts.add(unsafe { text(data.uri) }),
            load_address: Some(data.load_address).filter(|&address| address != 0),
            load_bytes: Some(data.load_bytes).filter(|&bytes| bytes != 0),
        });
    } else if record.operation == abi::CODE_OBJECT_LOAD {
        if let Some((session, data)) = live_session().zip(payload::<abi::CodeObjectData>(record)) {
            session.unload::<CodeObject>(data.code_object_id);
            code_objects::note_unload(data.code_object_id);
        }
    } else if record.operation == abi::CODE_OBJECT_KERNEL_SYMBOL {
        let Some(data) = payload::<abi::KernelSymbolData>(record) else { return };
        let mut registry = recorder::registry();
        if !is_loading {
            let was_announced =
                registry.symbols.0.remove(&data.kernel_id).is_some_and(|known| known.is_announced);
            if let Some(session) = live_session().filter(|_| was_announced) {
                session.unload::<Symbol>(data.kernel_id);
            }
            registry.filters.forget_symbol(data.kernel_id);
            return;
        }
        let known = Known {
            // SAFETY: the SDK's strings last for the callback.
            name: unsafe { text(data.name) }.into(),
            code_object: data.code_object_id,
            registers: [data.sgprs, data.vgprs, data.agprs],
            lds_bytes: data.group_segment_bytes,
            scratch_bytes: data.private_segment_bytes,
            is_announced: false,
        };
        registry.symbols.0.insert(data.kernel_id, known);
    }
}

//! The records of PC samples, as they are since SDK 0.6.

use crate::abi;
use crate::buffer::BufferRecord;
use crate::record::Payload;
use crate::sdk::Version;

// SAFETY: each is declared so in sdk_abi.h.
unsafe impl Payload for abi::HostTrapSample {}
// SAFETY: as above.
unsafe impl Payload for abi::StochasticSample {}

/// The ends of the SDK's names, by value.
const INSTRUCTION_TYPES: [&str; 17] = [
    "NONE",
    "VALU",
    "MATRIX",
    "SCALAR",
    "TEX",
    "LDS",
    "LDS_DIRECT",
    "FLAT",
    "EXPORT",
    "MESSAGE",
    "BARRIER",
    "BRANCH_NOT_TAKEN",
    "BRANCH_TAKEN",
    "JUMP",
    "OTHER",
    "NO_INST",
    "DUAL_VALU",
];
const STALL_REASONS: [&str; 10] = [
    "NONE",
    "NO_INSTRUCTION_AVAILABLE",
    "ALU_DEPENDENCY",
    "WAITCNT",
    "INTERNAL_INSTRUCTION",
    "BARRIER_WAIT",
    "ARBITER_NOT_WIN",
    "ARBITER_WIN_EX_STALL",
    "OTHER_WAIT",
    "SLEEP_WAIT",
];

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub time_ns: u64,
    /// Unknown for the HSA runtime's own kernels.
    pub dispatch: Option<u64>,
    /// The code object and the offset in it, unless the wave was in none.
    pub place: Option<(u64, u64)>,
    pub exec_mask: u64,
    /// Only in a stochastic sample.
    pub issue: Option<Issue>,
}

/// A name is unknown if only a later SDK has it.
#[derive(Clone, Copy, Debug)]
pub struct Issue {
    pub is_issued: bool,
    pub instruction_type: Option<&'static str>,
    pub stall_reason: Option<&'static str>,
    pub waves: u32,
}

pub enum SampleRecord {
    Valid(Sample),
    /// The hardware says so.
    Invalid,
    /// It is too short, or of an unknown kind.
    Unreadable,
}

impl Version {
    pub fn read_sample(self, record: &BufferRecord) -> SampleRecord {
        // 1.0 put the invalid sample before the others.
        let kind = record.kind().wrapping_add((!self.has_layout_1()).into());
        let sample = |time_ns, dispatch, code_object, offset, exec_mask| Sample {
            time_ns,
            dispatch: (dispatch != 0).then_some(dispatch),
            place: (code_object != 0).then_some((code_object, offset)),
            exec_mask,
            issue: None,
        };
        let valid = match (record.category(), kind) {
            (abi::CATEGORY_PC_SAMPLING, abi::SAMPLE_INVALID) => return SampleRecord::Invalid,
            (abi::CATEGORY_PC_SAMPLING, abi::SAMPLE_HOST_TRAP) => {
                record.payload().map(|raw: abi::HostTrapSample| {
                    sample(raw.time_ns, raw.dispatch_id, raw.code_object_id, raw.offset, raw.exec_mask)
                })
            }
            (abi::CATEGORY_PC_SAMPLING, abi::SAMPLE_STOCHASTIC) => {
                record.payload().map(|raw: abi::StochasticSample| Sample {
                    issue: Some(Issue {
                        is_issued: raw.issue & 1 == 1,
                        instruction_type: INSTRUCTION_TYPES.get(usize::from(raw.issue >> 1 & 0x1f)).copied(),
                        stall_reason: STALL_REASONS.get(raw.snapshot as usize & 0xf).copied(),
                        waves: raw.waves,
                    }),
                    ..sample(raw.time_ns, raw.dispatch_id, raw.code_object_id, raw.offset, raw.exec_mask)
                })
            }
            _ => None,
        };
        valid.map_or(SampleRecord::Unreadable, SampleRecord::Valid)
    }
}

//! What PC sampling a device offers, and why it offers none.

use std::ffi::c_void;

use crate::abi;
use crate::buffer::Buffer;
use crate::sdk::{Context, Error, Sdk, call, text};

const NEWER_DRIVER: &str = "install the amdgpu driver of a recent ROCm";

/// Host-trap intervals are microseconds, whatever the SDK's header says, and stochastic ones cycles.
#[derive(Clone, Copy, Debug)]
pub struct SamplingOffer {
    pub is_stochastic: bool,
    pub min: u64,
    pub max: u64,
    pub only_powers_of_two: bool,
}

fn method_and_unit(is_stochastic: bool) -> (u32, u32) {
    match is_stochastic {
        true => (abi::SAMPLING_STOCHASTIC, abi::SAMPLING_UNIT_CYCLES),
        false => (abi::SAMPLING_HOST_TRAP, abi::SAMPLING_UNIT_TIME),
    }
}

/// The errors are reasons for the user. All of it needs the SDK's beta switch.
impl Sdk {
    /// At least one.
    pub fn sampling_offers(&self, gpu: &abi::Agent) -> Result<Vec<SamplingOffer>, String> {
        // Earlier records lack the dispatch id.
        if self.version.0 < 600 {
            let version = self.version;
            return Err(format!(
                "sampling is unsupported with rocprofiler-sdk {version}: it needs 0.6 (ROCm 6.4)"
            ));
        }
        let offer = |offered: &abi::SamplingConfiguration| {
            let is_stochastic = offered.method == abi::SAMPLING_STOCHASTIC;
            ((offered.method, offered.unit) == method_and_unit(is_stochastic)).then_some(SamplingOffer {
                is_stochastic,
                min: offered.min_interval,
                max: offered.max_interval,
                only_powers_of_two: offered.flags & u64::from(abi::SAMPLING_POWERS_OF_TWO) != 0,
            })
        };
        match self.sampling_configurations(gpu).map(|all| Vec::from_iter(all.iter().filter_map(offer))) {
            Ok(offers) if !offers.is_empty() => Ok(offers),
            none => Err(self.explain_absence(&architecture(gpu), none.err())),
        }
    }

    /// For a device that offers only the other method.
    pub fn why_no_method(&self, gpu: &abi::Agent, is_stochastic: bool) -> &'static str {
        match is_stochastic {
            true if architecture(gpu) == "gfx90a" => "gfx90a has no hardware for it",
            true if !self.version.has_layout_1() => "that needs rocprofiler-sdk 1.0, of ROCm 7.0",
            _ => {
                "the hardware lacks it, the driver is too old, or another process samples by the other method"
            }
        }
    }

    /// Only during `initialize`, and in one context for all devices.
    pub fn configure_sampling(
        &self,
        (context, buffer): (Context, Buffer),
        gpu: &abi::Agent,
        is_stochastic: bool,
        interval: u64,
    ) -> Result<(), String> {
        let (method, unit) = method_and_unit(is_stochastic);
        let result = call!(
            self,
            configure_pc_sampling_service(context.0, gpu.handle, method, unit, interval, buffer.0, 0)
        );
        result.map_err(|error| match has_status(&error, "NOT_AVAILABLE") {
            true => "another process samples it with other settings, or a debugger is attached".into(),
            false => format!("the driver refused, or another tool in the program samples already ({error})"),
        })
    }

    fn sampling_configurations(&self, gpu: &abi::Agent) -> Result<Vec<abi::SamplingConfiguration>, Error> {
        unsafe extern "C" fn add(
            first: *const abi::SamplingConfiguration,
            count: usize,
            all: *mut c_void,
        ) -> u32 {
            // SAFETY: the SDK passes an array of `count`, each of the size that it states, and `all` is the vector below.
            unsafe {
                let each = (0..count).map(|index| *first.byte_add(index * (*first).size as usize));
                (*all.cast::<Vec<abi::SamplingConfiguration>>()).extend(each);
            }
            0
        }
        let mut all = Vec::<abi::SamplingConfiguration>::new();
        call!(self, query_pc_sampling_agent_configurations(gpu.handle, Some(add), (&raw mut all).cast()))?;
        Ok(all)
    }

    /// The SDK gives one status for several causes, so this goes by the architectures that it lists.
    fn explain_absence(&self, architecture: &str, error: Option<Error>) -> String {
        let is_listed = architecture == "gfx90a"
            || architecture.starts_with("gfx94")
            || architecture.starts_with("gfx95") && self.version.has_layout_1();
        match error {
            Some(error @ Error::Missing(_)) => error.to_string(),
            Some(error) if has_status(&error, "NOT_IMPLEMENTED") => {
                "this build of the SDK has no sampling".into()
            }
            _ if !is_listed => format!(
                "rocprofiler-sdk {} and the driver do not sample {architecture}. SDK 0.6 samples gfx90a and gfx94x, \
                 1.0 adds gfx950, and later ones add more",
                self.version
            ),
            Some(error) if has_status(&error, "INCOMPATIBLE_KERNEL") => {
                format!("the driver is too old: sampling needs KFD 1.16 or later, so {NEWER_DRIVER}")
            }
            Some(error) if has_status(&error, "NOT_AVAILABLE") => format!(
                "the driver refuses to sample this {architecture}: its firmware may be too old, a debugger may be \
                 attached, or the SDK was built for an HSA runtime without sampling"
            ),
            Some(error) => format!("the driver seems to have no sampling: {NEWER_DRIVER} ({error})"),
            None => format!("the driver's sampling is too old for {architecture}: {NEWER_DRIVER}"),
        }
    }
}

fn architecture(gpu: &abi::Agent) -> String {
    // SAFETY: an agent's strings last as long as the SDK.
    unsafe { text(gpu.name) }.unwrap_or_default()
}

fn has_status(error: &Error, ending: &str) -> bool {
    matches!(error, Error::Failed { status, .. } if status.ends_with(ending))
}

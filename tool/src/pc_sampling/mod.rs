//! PC sampling. Samples come through an SDK buffer, and each is recorded if its dispatch was: so
//! filters, pauses and windows need no code here.

mod dispatches;
mod pump;
mod samples;

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use once_cell::sync::OnceCell;
use rocprof_sys::{Buffer, Context, SamplingOffer, Sdk, Version, abi};
use roctape_collector::format::tables::{Kernel, key};
use roctape_collector::pc_sampling::{BETA_SWITCH, Method, Offer, SamplingOptions};
use roctape_collector::units::count;

use self::dispatches::Dispatches;
use self::pump::Pump;
use self::samples::Receiver;
use crate::{control, recorder};

const TOPIC: &str = "pc-sampling";

static SAMPLER: OnceCell<Sampler> = OnceCell::new();
/// In a child that was forked after sampling began, which has neither its threads nor its GPU.
static IS_INHERITED: AtomicBool = AtomicBool::new(false);

struct Sampler {
    sdk: &'static Sdk,
    /// Unless no device samples.
    context: Option<Context>,
    devices: Vec<Device>,
    /// The warning that a kernel on any other device earns.
    refusal: String,
    has_warned: AtomicBool,
    /// Whether the context runs. Whoever starts or stops it holds this lock.
    is_started: Mutex<bool>,
    dispatches: Mutex<Dispatches>,
    pump: Pump,
}

/// Each has a buffer of its own: SDK 0.6 flushes only the first device of a buffer.
struct Device {
    id: u64,
    buffer: Buffer,
    /// A recorded kernel has been launched on it. A flush of any other would disturb it for nothing.
    is_used: AtomicBool,
}

fn sampler() -> Option<&'static Sampler> {
    SAMPLER.get().filter(|_| !IS_INHERITED.load(Ordering::Relaxed))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether any device samples.
pub fn is_on() -> bool {
    sampler().is_some_and(|sampler| sampler.context.is_some())
}

pub fn has_begun() -> bool {
    sampler().is_some_and(|sampler| sampler.pump.has_begun())
}

/// During `initialize`. A device that refuses is traced all the same.
pub fn configure(sdk: &'static Sdk, options: SamplingOptions) {
    let Some(method) = options.method else { return };
    turn_beta_switch_on();
    recorder::registry().set_property(key::PC_SAMPLING, method.name());
    let (mut context, mut devices) = (None, Vec::new());
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for gpu in sdk.agents().iter().flatten().filter(|agent| agent.kind == abi::AGENT_GPU) {
        match configure_device(sdk, gpu, method, options.interval, &mut context) {
            Ok(buffer) => devices.push(Device { id: gpu.node_id.into(), buffer, is_used: false.into() }),
            Err(reason) => by_reason.entry(reason).or_default().push(gpu.index_in_kind.to_string()),
        }
    }
    let sentence = |(reason, gpus): (String, Vec<String>)| {
        format!("GPU {} is traced without PC samples: {reason}", gpus.join(", "))
    };
    let _ = SAMPLER.set(Sampler {
        sdk,
        context: context.filter(|_| !devices.is_empty()),
        devices,
        refusal: by_reason.into_iter().map(sentence).collect::<Vec<_>>().join(". "),
        has_warned: false.into(),
        is_started: false.into(),
        dispatches: Mutex::default(),
        pump: Pump::default(),
    });
}

/// Makes the context if this is its first device.
fn configure_device(
    sdk: &'static Sdk,
    gpu: &abi::Agent,
    method: Method,
    asked: Option<u64>,
    context: &mut Option<Context>,
) -> Result<Buffer, String> {
    let offer = offer_of(sdk, gpu, method)?;
    let interval = offer.nearest(asked.unwrap_or(method.usual_interval()));
    let context =
        *context.insert(context.map_or_else(|| sdk.create_context(), Ok).map_err(|error| error.to_string())?);
    let receiver = Box::leak(Box::new(Receiver::of(gpu.node_id.into())));
    let buffer = sdk.create_buffer(context, receiver).map_err(|error| error.to_string())?;
    sdk.configure_sampling((context, buffer), gpu, method == Method::Stochastic, interval)?;

    let (mut registry, unit) = (recorder::registry(), method.unit());
    let key = format!("{}{}", key::PC_SAMPLING_INTERVAL_PREFIX, gpu.node_id);
    registry.set_property(key, format!("{interval} {unit}"));
    if let Some(asked) = asked.filter(|&asked| asked != interval) {
        let message = format!(
            "--pc-sampling-interval {asked} is not valid on GPU {}, which offers {offer}. It samples every {} {unit}",
            gpu.index_in_kind,
            count(interval)
        );
        registry.warn("pc-sampling-interval", message);
    }
    if sdk.version < Version(10_000) && interval < method.usual_interval() {
        let message = "rocprofiler-sdk 0.6 holds only 512 PC samples between fetches and does not count those that it \
                       loses, so at this interval some may be missing. A longer one avoids that";
        registry.warn("pc-sampling-capacity", message.into());
    }
    Ok(buffer)
}

fn offer_of(sdk: &Sdk, gpu: &abi::Agent, wanted: Method) -> Result<Offer, String> {
    let convert = |SamplingOffer { is_stochastic, min, max, only_powers_of_two }| {
        let method = if is_stochastic { Method::Stochastic } else { Method::HostTrap };
        Offer { method, min, max, only_powers_of_two }
    };
    let offers: Vec<_> = sdk.sampling_offers(gpu)?.into_iter().map(convert).collect();
    offers.iter().copied().find(|offer| offer.method == wanted).ok_or_else(|| {
        let why = sdk.why_no_method(gpu, wanted == Method::Stochastic);
        format!("it offers no {} sampling ({why}), only {}", wanted.name(), offers[0])
    })
}

/// `record` has done so already, since `setenv` is not safe beside other threads.
fn turn_beta_switch_on() {
    if std::env::var_os(BETA_SWITCH).is_none_or(|value| value != "1")
        && let Ok(name) = CString::new(BETA_SWITCH)
    {
        // SAFETY: both are C strings. The SDK sets variables of its own at this stage too.
        unsafe { libc::setenv(name.as_ptr(), c"1".as_ptr(), 1) };
    }
}

/// For a kernel that is recorded, before it can run.
#[inline]
pub fn note_launch(kernel: &Kernel) {
    if let Some(sampler) = sampler() {
        sampler.note_launch(kernel);
    }
}

#[inline]
pub fn note_end(dispatch: u64) {
    if let Some(sampler) = sampler() {
        lock(&sampler.dispatches).end(dispatch);
    }
}

/// Waits until the samples so far, and their code objects, are in the rings; but for no longer than
/// `patience` without progress. It takes no lock and allocates nothing.
pub fn flush(patience: Duration) {
    sampler().inspect(|sampler| sampler.pump.run_once(patience));
}

/// Likewise, and after that nothing calls the SDK, which is about to be taken down.
pub fn finish(patience: Duration) {
    sampler().inspect(|sampler| sampler.pump.finish(patience));
}

pub fn forget_after_fork() {
    IS_INHERITED.fetch_or(has_begun(), Ordering::Relaxed);
}

impl Sampler {
    fn note_launch(&'static self, kernel: &Kernel) {
        let Some(device) = self.devices.iter().find(|device| Some(device.id) == kernel.device) else {
            if !self.refusal.is_empty() && !self.has_warned.swap(true, Ordering::Relaxed) {
                recorder::registry().warn(TOPIC, self.refusal.clone());
            }
            return;
        };
        let Some((context, id)) = self.context.zip(kernel.id) else { return };
        device.is_used.store(true, Ordering::Relaxed);
        let mut is_started = lock(&self.is_started);
        lock(&self.dispatches).begin(id, kernel.symbol);
        if !std::mem::replace(&mut *is_started, true) {
            // The registry's lock keeps this start from racing another.
            let mut registry = recorder::registry();
            let started = self.sdk.start(context).map_err(|error| error.to_string());
            if let Err(error) =
                started.and_then(|()| self.pump.begin(self).map_err(|error| error.to_string()))
            {
                registry.warn("pc-sampling-start", format!("PC sampling did not start: {error}"));
            }
        }
    }

    fn flush_buffers(&self) {
        for device in self.devices.iter().filter(|device| device.is_used.load(Ordering::Relaxed)) {
            if let Err(error) = self.sdk.flush(device.buffer) {
                recorder::registry().warn("pc-sampling-flush", format!("PC samples may be missing: {error}"));
            }
        }
    }

    /// Kernels that were recorded are sampled to their ends, so a pause stops the GPU's sampling only after them.
    fn rest_if_paused(&self, context: Context) {
        if control::is_paused() {
            let mut is_started = lock(&self.is_started);
            if *is_started && lock(&self.dispatches).is_empty() {
                *is_started = false;
                let _ = self.sdk.stop(context);
            }
        }
    }
}

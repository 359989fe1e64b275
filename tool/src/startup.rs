//! What a process needs before its first event, whichever source comes first: the SDK, a
//! [host source](crate::host), or a call through `roctape.h`.

use once_cell::sync::OnceCell;
use roctape_collector::format::tables::{Domain, key};
use roctape_collector::options::Options;

use crate::{log, process, recorder, thread};

/// They are read at the first call, so a program may set the variables until then.
pub fn options() -> &'static Options {
    static OPTIONS: OnceCell<Options> = OnceCell::new();
    OPTIONS.get_or_init(|| {
        log::install();
        let (options, errors) = Options::from_variables();
        if !errors.is_empty() {
            recorder::registry().warn("options", format!("ignoring {}", errors.join("; ")));
        }
        options
    })
}

static PREPARED: OnceCell<()> = OnceCell::new();

/// From now on, an event begins a session. It starts no thread and makes no file itself.
#[inline]
pub fn prepare() {
    PREPARED.get_or_init(|| {
        let options = options();
        recorder::handle_forks();
        thread::handle_exits();
        let mut registry = recorder::registry();
        registry.asked = options.domains().collect();
        let optional: Vec<_> = options.only_by_preset().map(Domain::name).collect();
        if !optional.is_empty() {
            registry.set_property(key::PRESET_SOURCES, optional.join(","));
        }
        registry.flight = Some(options.flight.clone());
        registry.folder = Some(process::output_folder(options.output.as_deref()));
        registry.filters.apply(&options.filters);
        registry.switches.begin(options);
        registry.begin_windows(options);
    });
}

pub fn is_prepared() -> bool {
    PREPARED.get().is_some()
}

//! The process's session, and the definitions that every session of it must be told.
//!
//! A session begins with the first event, not with the SDK: a process that has none
//! gets no threads and leaves no file. A forked child drops its parent's session and may begin its own.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use roctape_collector::control::Domains;
use roctape_collector::flight::FlightOptions;
use roctape_collector::format::tables::{Domain, Operation, Outcome, Property, Source, SourceState, key};
use roctape_collector::live::{Session, SessionConfig, SlowPath, operation_id};

use crate::callbacks::symbols::Symbols;
use crate::control::{self, Switches};
use crate::filters::Filters;
use crate::windows::Windows;
use crate::{callbacks, exit, host, process, remote, runtimes, thread};

/// Announces something to a session.
type Definition = Box<dyn Fn(&Session) + Send>;

pub struct Registry {
    pub switches: Switches,
    pub filters: Filters,
    pub windows: Windows,
    pub symbols: Symbols,
    /// Where files go, once [`crate::startup::prepare`] has run.
    pub folder: Option<PathBuf>,
    /// Set with the folder.
    pub flight: Option<FlightOptions>,
    /// The HSA runtime has started.
    pub uses_gpu: bool,
    /// Read when the session began: the environment is not safe to read from our own threads.
    pub rank: Option<u64>,
    pub asked: Domains,
    /// For a session that a thread of ours begins.
    surroundings: Option<Surroundings>,
    definitions: Vec<Definition>,
    sources: BTreeMap<Domain, SourceState>,
    warned: BTreeSet<&'static str>,
}

/// The standard mutex, since it is one word that can be held across a fork and let go on both sides.
static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    switches: Switches::new(),
    filters: Filters::new(),
    windows: Windows::new(),
    symbols: Symbols::new(),
    folder: None,
    flight: None,
    uses_gpu: false,
    rank: None,
    asked: Domains::NONE,
    surroundings: None,
    definitions: Vec::new(),
    sources: BTreeMap::new(),
    warned: BTreeSet::new(),
});

/// What a session takes from the environment, which only the program's own threads can safely read.
#[derive(Clone)]
struct Surroundings {
    config: SessionConfig,
    properties: Vec<(String, Vec<u8>)>,
    rank: Option<u64>,
}

struct Running {
    session: Session,
    pid: u32,
}

static RUNNING: AtomicPtr<Running> = AtomicPtr::new(std::ptr::null_mut());

thread_local! {
    static HELD_ACROSS_FORK: Cell<Option<ManuallyDrop<(host::NoWalks, Locked)>>> = const { Cell::new(None) };
}

/// While it lasts, the thread's hooks record nothing: they may need the registry themselves.
pub struct Locked {
    registry: MutexGuard<'static, Registry>,
    _hooks: thread::HooksOff,
}

impl Deref for Locked {
    type Target = Registry;
    fn deref(&self) -> &Registry {
        &self.registry
    }
}

impl DerefMut for Locked {
    fn deref_mut(&mut self) -> &mut Registry {
        &mut self.registry
    }
}

pub fn registry() -> Locked {
    let _hooks = thread::current().turn_hooks_off();
    Locked { registry: REGISTRY.lock().unwrap_or_else(PoisonError::into_inner), _hooks }
}

fn running() -> Option<&'static Running> {
    // SAFETY: it is null, or was leaked by `start`.
    unsafe { RUNNING.load(Ordering::Acquire).as_ref() }
}

pub fn running_session() -> Option<&'static Session> {
    running().map(|running| &running.session)
}

/// The session, begun now if need be.
pub fn session() -> Option<&'static Session> {
    running_session().or_else(|| start(Registry::read_surroundings))
}

/// Likewise for a thread of ours. A sampler should not turn each
/// helper of a shell script into a file, so there is no session before the process has done something.
pub fn session_once_settled(began_ns: u64) -> Option<&'static Session> {
    running_session().or_else(|| {
        process::has_settled(began_ns).then(|| start(|registry| registry.surroundings.clone()))?
    })
}

#[cold]
fn start(surroundings: fn(&Registry) -> Option<Surroundings>) -> Option<&'static Session> {
    if control::is_over() || thread::is_unloading() {
        return None;
    }
    let _slow = SlowPath::enter();
    let mut registry = registry();
    if running().is_none() {
        let Surroundings { config, properties, rank } = surroundings(&registry)?;
        let session = Session::start(config).inspect_err(|error| {
            control::end();
            tracing::warn!("cannot start recording: {error}. The program runs unrecorded");
        });
        let session = session.ok()?;
        for (key, value) in properties {
            define_property(&session, &key, &value);
        }
        registry.definitions.iter().for_each(|define| define(&session));
        registry.filters.announce(&session);
        registry.switches.announce(&session);
        registry.windows.announce(&session);
        RUNNING
            .store(Box::into_raw(Box::new(Running { session, pid: std::process::id() })), Ordering::Release);
        registry.rank = rank;
        remote::start();
    }
    running_session()
}

/// A child made without `fork`'s handlers still sees its parent's session, which is not its own.
pub fn own_session() -> Option<&'static Session> {
    running().filter(|running| running.pid == std::process::id()).map(|running| &running.session)
}

/// Ends the trace for good. Returns whether all of it is in the file.
pub fn finish(outcome: Outcome) -> bool {
    if outcome == Outcome::Finished && !control::is_over() {
        host::before_finish();
    }
    !control::end() || own_session().is_none_or(|session| session.finish(outcome))
}

pub fn finish_at_exit() {
    if !control::is_over() && (host::can_list_libraries() || registry().uses_gpu) {
        runtimes::note_libraries();
    }
    finish(Outcome::Finished);
}

fn define_property(session: &Session, key: &str, value: &[u8]) {
    session.define(|texts| Property { key: texts.add(key), value: texts.add(value) });
}

impl Registry {
    fn read_surroundings(&self) -> Option<Surroundings> {
        Some(Surroundings {
            config: process::session_config(self.folder.as_ref()?, self.flight.clone()?),
            properties: process::properties(),
            rank: roctape_collector::surroundings::rank(),
        })
    }

    /// Only a thread of the program may call it. A forked worker sets its rank late, so it may come again.
    pub fn note_surroundings(&mut self) {
        let before = std::mem::take(&mut self.surroundings).map(|known| known.properties).unwrap_or_default();
        self.surroundings = self.read_surroundings();
        if let Some((session, now)) = running_session().zip(self.surroundings.as_ref()) {
            self.rank = now.rank.or(self.rank);
            for (key, value) in now.properties.iter().filter(|property| !before.contains(property)) {
                define_property(session, key, value);
            }
        }
    }

    /// Tells the running session, and every later one.
    pub fn define(&mut self, define: impl Fn(&Session) + Send + 'static) {
        running_session().map(&define);
        self.definitions.push(Box::new(define));
    }

    pub fn set_property(&mut self, key: impl Into<String>, value: impl Into<Vec<u8>>) {
        let (key, value) = (key.into(), value.into());
        self.define(move |session| define_property(session, &key, &value));
    }

    /// Names a function of an API, for calls that no SDK describes.
    pub fn define_operation(&mut self, domain: Domain, operation: u16, name: String) {
        let id = operation_id(domain, operation).into();
        self.define(move |session| {
            session.define(|texts| Operation { id, domain: Some(domain), name: texts.add(&name) });
        });
    }

    pub fn source(&self, domain: Domain) -> Option<SourceState> {
        self.sources.get(&domain).copied()
    }

    /// The domains that were asked for at launch, but for those that turned out to be unavailable.
    pub fn armed(&self) -> Domains {
        self.asked.iter().filter(|&domain| self.source(domain) != Some(SourceState::Unavailable)).collect()
    }

    pub fn set_source(&mut self, domain: Domain, state: SourceState, reason: Option<String>) {
        // Ranges come from roctx and from roctape.h, in either order.
        if domain == Domain::Markers && self.source(domain) == Some(SourceState::Traced) {
            return;
        }
        self.sources.insert(domain, state);
        self.define(move |session| {
            let reason = reason.as_deref();
            session.define(|texts| Source {
                domain: Some(domain),
                state: Some(state),
                reason: reason.and_then(|reason| texts.add(reason)),
            });
        });
    }

    /// Prints a warning and keeps it in the trace, once for each topic.
    pub fn warn(&mut self, topic: &'static str, message: String) {
        if self.warned.insert(topic) {
            tracing::warn!("{message}");
            self.set_property(format!("{}{topic}", key::WARNING_PREFIX), message);
        }
    }
}

pub fn handle_forks() {
    extern "C" fn before() {
        HELD_ACROSS_FORK.set(Some(ManuallyDrop::new((host::hold_walks(), registry()))));
    }
    extern "C" fn in_parent() {
        HELD_ACROSS_FORK.take().map(ManuallyDrop::into_inner);
    }
    extern "C" fn in_child() {
        running_session().map(Session::disown);
        RUNNING.store(std::ptr::null_mut(), Ordering::Relaxed);
        remote::close_inherited_listener();
        thread::forget_after_fork();
        callbacks::in_flight::forget_after_fork();
        crate::pc_sampling::forget_after_fork();
        if let Some((no_walks, mut registry)) = HELD_ACROSS_FORK.take().map(ManuallyDrop::into_inner) {
            no_walks.end_in_child();
            registry.symbols.forget_announcements();
            registry.restart_ranges_after_fork();
            if registry.uses_gpu {
                exit::note_inherited_gpu();
            }
        }
        crate::unified_memory::forget_after_fork();
        host::restart_after_fork();
    }
    // SAFETY: the handlers last as long as the process, since the library is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

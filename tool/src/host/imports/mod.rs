//! Redirects the calls that the program and its libraries make through their global offset tables.
//!
//! Unlike preloaded symbols, this changes nothing that was not asked for, needs no function's
//! signature, and also catches the calls that MPI's Fortran bindings make to `PMPI_` names.

mod table;
mod trampoline;

use std::collections::{BTreeSet, HashMap};
use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering};

use roctape_collector::format::tables::Domain;
use roctape_collector::options::Options;
use roctape_collector::surroundings::is_library;

use self::table::Import;
use self::trampoline::Stubs;
pub use self::trampoline::{Call, Wrapper};
use super::loaded::{Image, while_loaded};
use super::{PerProcess, functions, mpi, names, namespaces, openmp, wrapped};
use crate::{recorder, startup};

const DOMAINS: [Domain; 4] = [Domain::Functions, Domain::Wrapped, Domain::Mpi, Domain::OpenMp];
/// The recorder runs on these, so it must not run inside them.
const FOUNDATIONS: [&str; 8] =
    ["ld-linux-x86-64", "libc", "libdl", "libpthread", "librt", "libgcc_s", "libroctape", "libroctape-shim"];

#[derive(Default)]
struct Redirector {
    /// The loader's counts at the last look.
    changes: (u64, u64),
    stubs: Stubs,
    wrappers: HashMap<Box<CStr>, &'static dyn Wrapper>,
    /// By symbol, and by the function or else the unbound entry. So a library that is loaded again makes none.
    made: HashMap<(Box<CStr>, u64), (u64, &'static AtomicU64)>,
}

static REDIRECTOR: PerProcess<Redirector> = PerProcess::new();

/// Of the libraries that were loaded since the last call. The loader's lock is held, so all are relocated.
pub fn redirect_new() {
    let options = startup::options();
    if !DOMAINS.into_iter().any(|domain| options.traces(domain)) && !super::polls(options) {
        return;
    }
    let failure = while_loaded(|loaded| {
        let mut redirector = REDIRECTOR.lock();
        let before = std::mem::replace(&mut redirector.changes, loaded.changes);
        if before.1 != loaded.changes.1 {
            names::forget();
        }
        let new = loaded.images().into_iter().rev().take((loaded.changes.0 - before.0) as usize);
        let failures = new.filter(|&image| !is_foundation(image)).filter_map(|image| {
            let error = redirector.redirect(image, options).err()?;
            Some(format!(
                "some calls from {} are missed: {error}",
                super::loaded::file_of(image.name).display()
            ))
        });
        failures.last()
    });
    if let Some(message) = failure.flatten() {
        recorder::registry().warn("imports", message);
    }
}

fn is_foundation(image: Image) -> bool {
    let holds = |function: *const ()| image.segment_at(function as u64).is_some();
    let is_allocator = holds(libc::malloc as _) && !image.name.as_os_str().is_empty();
    is_allocator || holds(is_foundation as _) || FOUNDATIONS.iter().any(|name| is_library(image.name, name))
}

fn replacement(symbol: &str, options: &Options) -> Option<*const ()> {
    (functions::replacement(symbol).filter(|_| options.traces(Domain::Functions)))
        .or_else(|| openmp::replacement(symbol).filter(|_| options.traces(Domain::OpenMp)))
        .or_else(|| namespaces::replacement(symbol).filter(|_| super::polls(options)))
}

impl Redirector {
    fn redirect(&mut self, image: Image, options: &Options) -> std::io::Result<()> {
        let mut doubtful = Vec::new();
        for import in table::imports(image).filter(|import| !trampoline::is_stub(import.target())) {
            let Ok(symbol) = import.symbol.to_str() else { continue };
            if let Some(replacement) = replacement(symbol, options) {
                import.point_to(replacement as u64)?;
            } else if let Some(wrapper) = self.wrapper(&import, symbol, options) {
                if import.is_call || !wrapper.may_be_compared() {
                    self.wrap(&import, wrapper)?
                } else {
                    doubtful.push((import, wrapper))
                }
            }
        }
        let mut called: BTreeSet<_> = doubtful.iter().map(|(import, _)| import.entry).collect();
        table::keep_only_called(image, &mut called);
        let (safe, unsafe_to_wrap): (Vec<_>, _) =
            doubtful.into_iter().partition(|(import, _)| called.contains(&import.entry));
        safe.into_iter().try_for_each(|(import, wrapper)| self.wrap(&import, wrapper))?;
        unsafe_to_wrap.first().map_or(Ok(()), |(import, _)| {
            let symbol = import.symbol.to_string_lossy();
            Err(std::io::Error::other(format!(
                "its code takes the address of {symbol}, which must not change"
            )))
        })
    }

    fn wrapper(&mut self, import: &Import, symbol: &str, options: &Options) -> Option<&'static dyn Wrapper> {
        if let Some(&known) = self.wrappers.get(import.symbol) {
            return Some(known);
        }
        let wrapper = (functions::wrapper(symbol).filter(|_| options.traces(Domain::Functions)))
            .or_else(|| options.traces(Domain::Mpi).then(|| mpi::wrapper(symbol))?)
            .or_else(|| {
                options.traces(Domain::Wrapped).then(|| wrapped::wrapper(symbol, &options.wrap))?
            })?;
        self.wrappers.insert(import.symbol.into(), wrapper);
        Some(wrapper)
    }

    fn wrap(&mut self, import: &Import, wrapper: &'static dyn Wrapper) -> std::io::Result<()> {
        let key =
            (import.symbol.into(), if import.may_be_unbound() { import.entry } else { import.target() });
        let (stub, original) = match self.made.get(&key) {
            Some(&made) => made,
            None => self.stubs.add(wrapper)?,
        };
        self.made.insert(key, (stub, original));
        original.store(import.target(), Ordering::Relaxed);
        if import.may_be_unbound() {
            import.bind_into(original)?;
        }
        import.point_to(stub)
    }
}

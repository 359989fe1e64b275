//! Redirects the calls that the program and its libraries make through their global offset tables.
//!
//! Unlike preloaded symbols, this changes nothing that was not asked for, needs no function's
//! signature, and also catches the calls that MPI's Fortran bindings make to `PMPI_` names.

mod table;
mod trampoline;

use std::collections::HashMap;
use std::ffi::CStr;

use roctape_collector::format::tables::Domain;
use roctape_collector::options::Options;
use roctape_collector::surroundings::is_library;

use self::table::Import;
use self::trampoline::Stubs;
pub use self::trampoline::{Call, Wrapper};
use super::loaded::{Image, while_loaded};
use super::{PerProcess, functions, mpi, names, openmp, wrapped};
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
    /// By symbol and function. Libraries share these, so that their pointers to one function stay equal.
    bound: HashMap<(Box<CStr>, u64), u64>,
}

static REDIRECTOR: PerProcess<Redirector> = PerProcess::new();

/// Of the libraries that were loaded since the last call. The loader's lock is held, so all are relocated.
pub fn redirect_new() {
    let options = startup::options();
    if !DOMAINS.into_iter().any(|domain| options.traces(domain)) {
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
            Some(format!("calls from {} are missed: {error}", super::loaded::file_of(image.name).display()))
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

impl Redirector {
    fn redirect(&mut self, image: Image, options: &Options) -> std::io::Result<()> {
        for import in table::imports(image).filter(|import| !trampoline::is_stub(import.target())) {
            let Ok(symbol) = import.symbol.to_str() else { continue };
            let replacement =
                (options.traces(Domain::Functions).then(|| functions::replacement(symbol)).flatten())
                    .or_else(|| options.traces(Domain::OpenMp).then(|| openmp::replacement(symbol))?);
            if let Some(replacement) = replacement {
                import.point_to(replacement as u64)?;
            } else if let Some(wrapper) = self.wrapper(&import, symbol, options) {
                self.wrap(&import, wrapper)?;
            }
        }
        Ok(())
    }

    fn wrapper(&mut self, import: &Import, symbol: &str, options: &Options) -> Option<&'static dyn Wrapper> {
        if let Some(&known) = self.wrappers.get(import.symbol) {
            return Some(known);
        }
        let wrapper =
            (options.traces(Domain::Mpi).then(|| mpi::wrapper(symbol)).flatten()).or_else(|| {
                options.traces(Domain::Wrapped).then(|| wrapped::wrapper(symbol, &options.wrap))?
            })?;
        self.wrappers.insert(import.symbol.into(), wrapper);
        Some(wrapper)
    }

    fn wrap(&mut self, import: &Import, wrapper: &'static dyn Wrapper) -> std::io::Result<()> {
        if import.may_be_unbound() {
            let (stub, original) = self.stubs.add(import.target(), wrapper)?;
            import.bind_into(original)?;
            return import.point_to(stub);
        }
        let key = (import.symbol.into(), import.target());
        let stub = match self.bound.get(&key) {
            Some(&stub) => stub,
            None => self.stubs.add(import.target(), wrapper)?.0,
        };
        self.bound.insert(key, stub);
        import.point_to(stub)
    }
}

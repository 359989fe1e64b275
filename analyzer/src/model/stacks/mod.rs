//! The functions of recorded stacks. Their names come from those saved beside the trace, or else
//! from the program's files, if those are still the ones that ran.

mod saved;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;
use roctape_collector::format::tables::Frame;
use roctape_collector::functions::{Functions, name_of};
use roctape_collector::surroundings::{is_library, library};

use super::{Process, Trace, listed};

/// What calls these is the program's doing, and what they do is not.
const SYSTEM_LIBRARIES: &[&str] = &[
    "ld-linux-x86-64",
    "linux-vdso",
    "libc",
    "libm",
    "libdl",
    "librt",
    "libpthread",
    "libgcc_s",
    "libstdc++",
    "libc++",
    "libdrm",
    "libdrm_amdgpu",
    "libhsakmt",
    "libamd_comgr",
];
/// All frames in these count as one function.
const RECORDER: &str = "[roctape]";
const RECORDER_LIBRARIES: [&str; 2] = ["libroctape", "libroctape-shim"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Module {
    pub path: String,
    pub build_id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Function {
    /// In brackets if it is none of the program's: `[libfoo.so]` for code there that has no symbol.
    pub name: Arc<str>,
    /// The name of its file.
    pub module: Option<Arc<str>>,
    /// It is of the C library, ROCm or the recorder, or a compiler's stub for a launch.
    pub is_system: bool,
}

/// The same for a function in all processes of a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);

#[derive(Debug, Default)]
pub(super) struct Symbolizer {
    functions: IndexSet<Function>,
    /// By process.
    frames: hashbrown::HashMap<(usize, Frame), FunctionId>,
    saved: HashMap<usize, saved::Saved>,
    files: HashMap<Module, Result<Functions, String>>,
    /// The files whose functions lack names, by the reason.
    unnamed: BTreeMap<String, IndexSet<String>>,
}

impl Trace {
    /// Outermost first, and never empty.
    pub fn functions_of(
        &self,
        process: &Process,
        stack: Option<&str>,
        is_truncated: bool,
    ) -> Vec<FunctionId> {
        let mut symbolizer = self.symbolizer.lock();
        let mut functions = Vec::from_iter(is_truncated.then(|| symbolizer.placeholder("[truncated]")));
        functions.extend(
            Frame::all_of(stack.unwrap_or_default()).rev().map(|frame| symbolizer.look_up(process, frame)),
        );
        // A run of frames without names says no more than one.
        functions.dedup_by(|inner, outer| {
            inner == outer && symbolizer.functions[inner.0 as usize].name.starts_with('[')
        });
        if functions.is_empty() {
            functions.push(symbolizer.placeholder("[no stack]"));
        }
        functions
    }

    pub fn function(&self, id: FunctionId) -> Function {
        self.symbolizer.lock().functions[id.0 as usize].clone()
    }

    /// Whom a stack is the work of: its innermost function that is not the system's.
    pub fn responsible(&self, stack: &[FunctionId]) -> Option<FunctionId> {
        let symbolizer = self.symbolizer.lock();
        stack.iter().rfind(|id| !symbolizer.functions[id.0 as usize].is_system).or(stack.last()).copied()
    }

    /// For the stacks that have been read.
    pub(crate) fn symbol_warnings(&self) -> Vec<String> {
        let warning = |(why, files): (&String, &IndexSet<String>)| {
            format!("the functions of {} have no names: {why}", listed(files.iter()))
        };
        self.symbolizer.lock().unnamed.iter().map(warning).collect()
    }
}

impl Symbolizer {
    fn id(&mut self, function: Function) -> FunctionId {
        FunctionId(self.functions.insert_full(function).0 as u32)
    }

    fn placeholder(&mut self, name: &str) -> FunctionId {
        self.id(Function { name: name.into(), module: None, is_system: true })
    }

    fn look_up(&mut self, process: &Process, frame: Frame) -> FunctionId {
        if let Some(&known) = self.frames.get(&(process.index, frame)) {
            return known;
        }
        let id = match frame.module.and_then(|id| process.modules.get(&id)) {
            None => self.placeholder("[unknown]"),
            Some(module) if RECORDER_LIBRARIES.iter().any(|name| is_library(module.path.as_ref(), name)) => {
                self.placeholder(RECORDER)
            }
            Some(module) => {
                let file = module.path.rsplit('/').next().unwrap_or_default();
                let name = self.name(process, module, frame.address).unwrap_or_else(|| format!("[{file}]"));
                let is_system = name.contains("__device_stub__")
                    || SYSTEM_LIBRARIES
                        .iter()
                        .chain(&library::ALL)
                        .any(|system| is_library(file.as_ref(), system));
                self.id(Function { name: name.into(), module: Some(file.into()), is_system })
            }
        };
        *self.frames.entry((process.index, frame)).or_insert(id)
    }

    fn name(&mut self, process: &Process, module: &Module, address: u64) -> Option<String> {
        let saved = self.saved.entry(process.index).or_insert_with(|| saved::read(process)).get(module);
        if let Some((_, symbol)) = saved.and_then(|saved| saved.at(address)) {
            return Some(name_of(symbol));
        }
        let is_saved = saved.is_some();
        match self.file(module) {
            Ok(functions) => return functions.at(address).map(|(_, symbol)| name_of(symbol)),
            // The kernel's own library has no file.
            Err(why) if !is_saved && module.path.starts_with('/') => {
                let why = why.clone();
                self.unnamed.entry(why).or_default().insert(module.path.clone());
            }
            Err(_) => {}
        }
        None
    }

    fn file(&mut self, module: &Module) -> &Result<Functions, String> {
        self.files.entry(module.clone()).or_insert_with(|| match Functions::read(Path::new(&module.path)) {
            Ok(functions) if functions.build_id == module.build_id => Ok(functions),
            Ok(_) => Err("the file has been rebuilt since the run".into()),
            Err(cause) => Err(format!("the file cannot be read here ({cause})")),
        })
    }
}

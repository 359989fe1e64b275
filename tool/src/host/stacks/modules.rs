//! The loaded files as the unwinder needs them: where they lie, their unwind tables, and their ids in the trace.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use framehop::x86_64::UnwinderX86_64;
use framehop::{ExplicitModuleSectionInfo, Unwinder};
use roctape_collector::format::tables;
use roctape_collector::functions::hexadecimal;
use roctape_collector::surroundings::{is_library, library};

use crate::host::loaded::{Image, Loaded, file_of};
use crate::recorder;

/// The start of an `.eh_frame_hdr` as linkers write it: 32-bit offsets, and a sorted table.
const USUAL_INDEX: [u8; 4] = [1, 0x1b, 0x03, 0x3b];

/// A file's name, as the loader has it, and its build id.
type Identity = (PathBuf, Option<String>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Recorder,
    Runtime,
    Program,
}

/// Its slices are valid only while the loader's counts are those that it was made at.
pub struct Module {
    pub bias: u64,
    pub role: Role,
    code_start: u64,
    code: &'static [u8],
    /// Its `.eh_frame_hdr`.
    index: &'static [u8],
    identity: Identity,
    id: Option<u64>,
}

#[derive(Default)]
pub struct Modules {
    changes: (u64, u64),
    pub tables: UnwinderX86_64<&'static [u8]>,
    /// Each executable segment, by address.
    all: Vec<Module>,
    ids: HashMap<Identity, u64>,
    undefined: Vec<(u64, Identity)>,
}

impl Modules {
    /// Must come before any other use. Returns whether anything changed.
    pub fn update(&mut self, loaded: &Loaded) -> bool {
        if std::mem::replace(&mut self.changes, loaded.changes) == loaded.changes {
            return false;
        }
        (self.tables, self.all) = Default::default();
        for image in loaded.images() {
            // SAFETY: the slices are used only under the loader's lock, and after this has found no change.
            self.add(unsafe { std::mem::transmute::<Image, Image<'static>>(image) });
        }
        self.all.sort_by_key(|module| module.code_start);
        true
    }

    fn add(&mut self, image: Image<'static>) {
        let role = match image.segment_at(define as *const () as u64) {
            Some(_) => Role::Recorder,
            None if library::ALL.iter().any(|name| is_library(image.name, name)) => Role::Runtime,
            None => Role::Program,
        };
        let index =
            image.segments(libc::PT_GNU_EH_FRAME).next().and_then(|(index, _)| image.bytes_from(index.start));
        let index = index.filter(|index| index.starts_with(&USUAL_INDEX)).unwrap_or_default();
        let frames = offset(index, 4)
            .and_then(|offset| image.bytes_from((address_of(index) + 4).wrapping_add(offset)));
        let in_file = |bytes: &[u8]| {
            address_of(bytes) - image.bias..address_of(bytes) - image.bias + bytes.len() as u64
        };
        for (addresses, _) in image.segments(libc::PT_LOAD).filter(|(_, flags)| flags & libc::PF_X != 0) {
            let sections = ExplicitModuleSectionInfo {
                eh_frame_svma: frames.map(in_file),
                eh_frame: frames,
                eh_frame_hdr_svma: frames.map(|_| in_file(index)),
                eh_frame_hdr: frames.map(|_| index),
                ..Default::default()
            };
            self.tables.add_module(framehop::Module::new(
                String::new(),
                addresses.clone(),
                image.bias,
                sections,
            ));
            self.all.push(Module {
                bias: image.bias,
                role,
                code_start: addresses.start,
                code: image.bytes_from(addresses.start).unwrap_or_default(),
                index,
                identity: (image.name.into(), image.build_id().map(hexadecimal)),
                id: None,
            });
        }
    }

    fn position(&self, address: u64) -> Option<usize> {
        let position = self.all.partition_point(|module| module.code_start <= address).checked_sub(1)?;
        (address - self.all[position].code_start < self.all[position].code.len() as u64).then_some(position)
    }

    pub fn at(&self, address: u64) -> Option<&Module> {
        Some(&self.all[self.position(address)?])
    }

    /// The frame as the trace has it. A module gets its id at its first frame.
    pub fn frame(&mut self, address: u64) -> tables::Frame {
        /// A forked child goes on from its parent's, whose definitions it inherits.
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let Some(position) = self.position(address) else { return tables::Frame { module: None, address } };
        let module = &mut self.all[position];
        let id = *module.id.get_or_insert_with(|| {
            *self.ids.entry(module.identity.clone()).or_insert_with_key(|identity| {
                let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
                self.undefined.push((id, identity.clone()));
                id
            })
        });
        tables::Frame { module: Some(id), address: address - module.bias }
    }

    /// For [`define`], once the loader's lock is let go.
    pub fn take_undefined(&mut self) -> Vec<(u64, Identity)> {
        std::mem::take(&mut self.undefined)
    }
}

pub fn define(id: u64, (name, build_id): Identity) {
    let path = file_of(&name);
    recorder::registry().define(move |session| {
        session.define(|texts| tables::Module {
            id,
            path: texts.add(path.as_os_str().as_encoded_bytes()),
            build_id: build_id.as_ref().and_then(|build_id| texts.add(build_id)),
        });
    });
}

impl Module {
    /// As much of it as lies in the module.
    pub fn code(&self, addresses: Range<u64>) -> &[u8] {
        let place = |address: u64| (address.saturating_sub(self.code_start) as usize).min(self.code.len());
        &self.code[place(addresses.start)..place(addresses.end)]
    }

    pub fn function_start(&self, address: u64) -> Option<u64> {
        let (entries, _) = self.index.get(12..)?.as_chunks::<8>();
        let entries = entries.get(..offset(self.index, 8)? as usize)?;
        let start = |entry: &[u8; 8]| address_of(self.index).wrapping_add(offset(entry, 0).unwrap_or(0));
        entries[..entries.partition_point(|entry| start(entry) <= address)].last().map(start)
    }
}

fn address_of(bytes: &[u8]) -> u64 {
    bytes.as_ptr().addr() as u64
}

/// A signed 32-bit number, to be added with wrapping.
fn offset(bytes: &[u8], at: usize) -> Option<u64> {
    Some(i32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as u64)
}

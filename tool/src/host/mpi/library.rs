//! The program's MPI library, in either of the two binary interfaces: Open MPI's, and MPICH's, which
//! Cray's, Intel's and MVAPICH share.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::NonNull;

use rocprof_sys::Library;

use crate::recorder;

/// A pointer in Open MPI, and an `int` in MPICH.
pub type Handle = u64;

/// Large enough for either `MPI_Status`.
#[derive(Default)]
#[repr(C)]
pub struct Status([u64; 4]);

type Ask<T> = unsafe extern "C" fn(Handle, *mut T) -> c_int;
type Translate = unsafe extern "C" fn(Handle, c_int, *const c_int, Handle, *mut c_int) -> c_int;

pub struct Mpi {
    is_open_mpi: bool,
    pub world: Handle,
    pub no_communicator: Handle,
    byte: Handle,
    is_initialized: unsafe extern "C" fn(*mut c_int) -> c_int,
    is_finalized: unsafe extern "C" fn(*mut c_int) -> c_int,
    size: Ask<c_int>,
    rank: Ask<c_int>,
    is_inter: Ask<c_int>,
    group: Ask<Handle>,
    type_size: Ask<i64>,
    elements: unsafe extern "C" fn(u64, Handle, *mut i64) -> c_int,
    translate: Translate,
    free_group: unsafe extern "C" fn(*mut Handle) -> c_int,
}

impl Mpi {
    /// The library that a function lies in, or that one depends on.
    pub fn behind(function: u64) -> Option<Self> {
        let own = Library::path_of(function as usize).and_then(|path| Library::find(&path));
        // SAFETY: the types are the MPI standard's.
        let found = unsafe { Self::among(&[Library::find("".as_ref()), own]) };
        if found.is_none() {
            let message =
                "MPI calls have no peers and sizes: the library is neither Open MPI nor of MPICH's family";
            recorder::registry().warn("mpi", message.into());
        }
        found
    }

    /// The program comes first, since it may hold its own copies of Open MPI's objects.
    unsafe fn among(libraries: &[Option<Library>]) -> Option<Self> {
        unsafe fn find<T: Copy>(libraries: &[Option<Library>], name: &CStr) -> Option<T> {
            // SAFETY: the caller's promise.
            libraries.iter().flatten().find_map(|library| unsafe { library.symbol(name) })
        }
        // SAFETY: the caller's promise.
        unsafe {
            let object = |name| Some(find::<NonNull<c_void>>(libraries, name)?.addr().get() as Handle);
            let open_mpi = || {
                Some([
                    object(c"ompi_mpi_comm_world")?,
                    object(c"ompi_mpi_comm_null")?,
                    object(c"ompi_mpi_byte")?,
                ])
            };
            let mpich = || object(c"MPIR_Dup_fn").map(|_| [0x4400_0000, 0x0400_0000, 0x4c00_010d]);
            let [world, no_communicator, byte] = open_mpi().or_else(mpich)?;
            Some(Self {
                is_open_mpi: open_mpi().is_some(),
                world,
                no_communicator,
                byte,
                is_initialized: find(libraries, c"PMPI_Initialized")?,
                is_finalized: find(libraries, c"PMPI_Finalized")?,
                size: find(libraries, c"PMPI_Comm_size")?,
                rank: find(libraries, c"PMPI_Comm_rank")?,
                is_inter: find(libraries, c"PMPI_Comm_test_inter")?,
                group: find(libraries, c"PMPI_Comm_group")?,
                type_size: find(libraries, c"PMPI_Type_size_x")?,
                elements: find(libraries, c"PMPI_Get_elements_x")?,
                translate: find(libraries, c"PMPI_Group_translate_ranks")?,
                free_group: find(libraries, c"PMPI_Group_free")?,
            })
        }
    }

    pub fn handle(&self, argument: u64) -> Handle {
        if self.is_open_mpi { argument } else { u64::from(argument as u32) }
    }

    /// # Safety
    /// A handle lies there.
    pub unsafe fn handle_at(&self, address: u64) -> Handle {
        let pointer = std::ptr::with_exposed_provenance::<u32>(address as usize);
        // SAFETY: the caller's promise.
        unsafe { if self.is_open_mpi { pointer.cast::<u64>().read() } else { pointer.read().into() } }
    }

    pub fn ignores_status(&self, argument: u64) -> bool {
        argument == u64::from(!self.is_open_mpi)
    }

    pub fn is_in_place(&self, argument: u64) -> bool {
        argument == if self.is_open_mpi { 1 } else { u64::MAX }
    }

    pub fn is_no_process(&self, argument: u64) -> bool {
        argument as i32 == if self.is_open_mpi { -2 } else { -1 }
    }

    /// Handles here and below are ones that a call has just accepted.
    fn ask<T: Default>(&self, question: Ask<T>, handle: Handle) -> Option<T> {
        let mut answer = T::default();
        // SAFETY: it writes one `T`, or the low half of a handle.
        (unsafe { question(handle, &mut answer) } == 0).then_some(answer)
    }

    /// A communicator's size and our rank, unless it joins two groups.
    pub fn place_in(&self, communicator: Handle) -> Option<(u64, u64)> {
        let number = |question| u64::try_from(self.ask(question, communicator)?).ok();
        number(self.is_inter).filter(|&is_inter| is_inter == 0)?;
        number(self.size).zip(number(self.rank))
    }

    /// Their ranks in the world. A program that uses only sessions has none, and to ask would end it.
    pub fn members(&self, communicator: Handle, count: u64) -> Option<Vec<c_int>> {
        let [mut has_begun, mut has_ended] = [0; 2];
        // SAFETY: they may be called at any time, and write one `int`.
        unsafe { ((self.is_initialized)(&mut has_begun), (self.is_finalized)(&mut has_ended)) };
        (has_begun != 0 && has_ended == 0).then_some(())?;
        let own: Vec<_> = (0..count as c_int).collect();
        let mut members = own.clone();
        if let [Some(mut group), Some(mut world)] =
            [communicator, self.world].map(|of| self.ask(self.group, of))
        {
            // SAFETY: both lists are that long, and the groups are ours to free.
            unsafe {
                (self.translate)(group, count as c_int, own.as_ptr(), world, members.as_mut_ptr());
                (self.free_group)(&mut group);
                (self.free_group)(&mut world);
            }
        }
        Some(members)
    }

    pub fn type_bytes(&self, datatype: u64) -> Option<u64> {
        self.ask(self.type_size, self.handle(datatype))?.try_into().ok()
    }

    /// A status's source, tag and bytes.
    ///
    /// # Safety
    /// A receive has filled it in.
    pub unsafe fn received(&self, status: u64) -> (Option<u64>, Option<u64>, Option<u64>) {
        let mut bytes = -1;
        let fields = std::ptr::with_exposed_provenance::<[c_int; 2]>(status as usize);
        // SAFETY: the caller's promise. In MPICH, two words of the count come first.
        let [source, tag] = unsafe {
            (self.elements)(status, self.byte, &mut bytes);
            fields.add(usize::from(!self.is_open_mpi)).read()
        };
        (source.try_into().ok(), tag.try_into().ok(), bytes.try_into().ok())
    }
}

//! What the driver says when it is asked: KFD's version, and that of the proposed profiler interface.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use super::topology::Gpu;
use super::{Finding, driver};

const READS: u32 = 2;
const READS_AND_WRITES: u32 = 3;
const KFD_GET_VERSION: (u32, u8, u8) = (READS, b'K', 0x01);
const DRM_VERSION: (u32, u8, u8) = (READS_AND_WRITES, b'd', 0x00);
/// A driver's own commands start at 0x40.
const DRM_AMDGPU_PROFILER: (u32, u8, u8) = (READS_AND_WRITES, b'd', 0x40 + 0x20);

/// # Safety
/// `T` is what the command takes, and any pointer in it is valid.
unsafe fn ask<T>(
    device: &File,
    (direction, family, number): (u32, u8, u8),
    argument: &mut T,
) -> io::Result<()> {
    let request =
        direction << 30 | (size_of::<T>() as u32) << 16 | u32::from(family) << 8 | u32::from(number);
    // SAFETY: the caller's promise.
    match unsafe { libc::ioctl(device.as_raw_fd(), request as _, std::ptr::from_mut(argument)) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

pub fn kfd_version(root: &Path) -> Option<(u32, u32)> {
    let mut version = [0; 2];
    // SAFETY: it takes a major and a minor number.
    unsafe { ask(&driver::open(&root.join(driver::KFD)).ok()?, KFD_GET_VERSION, &mut version) }.ok()?;
    Some(version.into())
}

fn drm_driver(device: &File) -> io::Result<String> {
    #[repr(C)]
    struct Version {
        numbers: [i32; 3],
        /// The length and the address of the name, the date and the description.
        texts: [[usize; 2]; 3],
    }
    let mut name = [0_u8; 32];
    let texts = [[name.len(), name.as_mut_ptr().expose_provenance()], [0; 2], [0; 2]];
    let mut version = Version { numbers: [0; 3], texts };
    // SAFETY: that is `struct drm_version`, and the driver writes no more than each length.
    unsafe { ask(device, DRM_VERSION, &mut version) }?;
    Ok(String::from_utf8_lossy(&name[..version.texts[0][0].min(name.len())]).into())
}

/// Its absence is ordinary, so every answer is `ok`.
pub fn check_profiler_interface(root: &Path, gpu: &Gpu) -> Finding {
    let answer = match gpu.render_node().map(|node| driver::open(&root.join(node))) {
        None => "not asked: it has no render node".into(),
        Some(Err(error)) => format!("not asked: its render node does not open ({})", error.kind()),
        Some(Ok(device)) => match drm_driver(&device) {
            Ok(name) if name == "amdgpu" => ask_profiler_version(&device),
            Ok(name) => format!("not asked: its render node belongs to {name}, not amdgpu"),
            Err(error) => format!("not asked: its render node does not name its driver ({error})"),
        },
    };
    Finding::ok("profiler-interface", format!("node {}: {answer}", gpu.node))
}

fn ask_profiler_version(device: &File) -> String {
    // The operation, which is 0, and room for the answer. DRM extends a short argument with zeroes.
    let mut words = [0_u32; 4];
    // SAFETY: it holds no pointer, and the kernel copies only the size that the request states.
    match unsafe { ask(device, DRM_AMDGPU_PROFILER, &mut words) } {
        Ok(()) => describe_answer(words),
        Err(error)
            if matches!(error.raw_os_error(), Some(libc::EINVAL | libc::ENOTTY | libc::EOPNOTSUPP)) =>
        {
            "unsupported, as in upstream Linux. Recording does not need it".into()
        }
        Err(error) => format!("unknown: the driver refused the question ({error})"),
    }
}

/// The version follows the operation at once in the first patch, and after a word of padding in later ones.
fn describe_answer(words: [u32; 4]) -> String {
    match words {
        [0, version, 0, 0] | [0, 0, version, 0] if version != 0 && version & 0xff00_ff00 == 0 => {
            format!("version {}.{}", version >> 16, version & 0xffff)
        }
        _ => "unsupported: this driver gives command 0x20 to something else".into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_an_answer_that_looks_like_a_version_is_one() {
        let answers =
            [[0, 0x1_0002, 0, 0], [0, 0, 0x3_0000, 0], [0; 4], [0, 0x2000, 0, 0], [0x1000, 1, 64, 0]];
        let described = answers.map(super::describe_answer);
        assert_eq!(described[..2], ["version 1.2", "version 3.0"]);
        assert!(described[2..].iter().all(|text| text.contains("something else")), "{described:?}");
    }
}

//! A kernel's grid and workgroup, which a row holds as six columns and other tools' files in many ways.

use roctape_collector::format::tables::{Kernel, UntimedKernel};

/// Along x, y and z.
pub type Sizes = [Option<u64>; 3];

/// A kernel with only these sizes. Its grid counts work-items.
#[inline]
pub fn sized(grid: Sizes, workgroup: Sizes) -> Kernel {
    with_sizes(Kernel::default(), grid, workgroup)
}

#[inline]
pub fn with_sizes(
    kernel: Kernel,
    [grid_x, grid_y, grid_z]: Sizes,
    [workgroup_x, workgroup_y, workgroup_z]: Sizes,
) -> Kernel {
    Kernel { grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z, ..kernel }
}

pub fn grid(kernel: &Kernel) -> Sizes {
    [kernel.grid_x, kernel.grid_y, kernel.grid_z]
}

pub fn workgroup(kernel: &Kernel) -> Sizes {
    [kernel.workgroup_x, kernel.workgroup_y, kernel.workgroup_z]
}

/// A file that has one number for all three axes gives it as x.
pub fn product([x, y, z]: Sizes) -> Option<u64> {
    x?.checked_mul(y.unwrap_or(1))?.checked_mul(z.unwrap_or(1))
}

pub fn untimed(kernel: &Kernel) -> UntimedKernel {
    let Kernel { id, symbol, device, .. } = *kernel;
    UntimedKernel { id, symbol, device, grid: product(grid(kernel)), workgroup: product(workgroup(kernel)) }
}

/// Whether a function takes its grid in work-items. All others take it in workgroups.
pub fn counts_items(function: &str) -> bool {
    matches!(function, "hipExtModuleLaunchKernel" | "hipHccModuleLaunchKernel")
}

/// The work-items of a grid that is given in workgroups.
pub fn items(groups: Sizes, workgroup: Sizes) -> Sizes {
    [0, 1, 2].map(|axis| groups[axis]?.checked_mul(workgroup[axis]?))
}

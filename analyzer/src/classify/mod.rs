//! What kernels and calls are, by their names.

mod calls;
mod kernels;
mod rules;

pub use calls::CallKind;
pub use kernels::{Class, Classifier};

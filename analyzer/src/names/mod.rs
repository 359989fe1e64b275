//! Names for display. Analyses group by the full name; only what is drawn is shortened.

mod fit;
mod forks;
mod outline;
mod readable;
mod results;
mod shorten;

pub(crate) use fit::is_active;
pub use fit::{clip, printable, width, wrap};
pub use outline::base_name;
pub use results::{is_failure, result_name};
pub use roctape_collector::demangle::demangle;
pub use roctape_collector::numbered::unnumbered;
pub use shorten::{shorten, shorten_all};

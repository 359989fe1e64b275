//! What both ends of a process's control socket share: its address, its messages and its status.
//!
//! A connection carries one request and one reply.

pub mod address;
mod domains;
mod flight;
mod message;
mod start;
mod status;

pub use domains::Domains;
pub use flight::{FlightStatus, SdkGrowth};
pub use message::{MAX_MESSAGE_BYTES, Message, verb};
pub use start::Start;
pub use status::{DETACHED, State, Status, WindowStatus};

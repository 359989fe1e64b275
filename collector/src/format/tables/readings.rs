//! Values that change over time.

use super::*;

choice! {
    Unit {
        Number = "number",
        Percent = "percent",
        Bytes = "bytes",
        BytesPerSecond = "bytes-per-second",
        PerSecond = "per-second",
        Hertz = "hertz",
        Watts = "watts",
        Celsius = "celsius",
    }
}

table! {
    /// A value of a sensor, or of a counter that the program set.
    Instant Reading = (33, "readings") {
        /// The source; `markers` for the program's own counters.
        domain: Option<Domain>,
        /// The GPU, if it is of one.
        device: Option<u64> as Device,
        /// What was measured.
        name: Option<TextId>,
        /// What the value counts.
        unit: Option<Unit>,
        /// The value.
        value: f64,
        /// The time before the reading that it stands for; unknown for a counter, which holds until it is set again.
        interval_ns: Option<u64>,
    }
}

/// The names of the GPU's readings that analyses rely on.
pub mod sensor {
    pub const BUSY: &str = "Busy";
    pub const CLOCK: &str = "Clock";
    pub const POWER: &str = "Power";
    /// A share of the time. Where the GPU says why, ` by ` and the cause follow.
    pub const THROTTLED: &str = "Throttled";
}

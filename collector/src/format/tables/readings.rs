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
        Joules = "joules",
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
    }
}

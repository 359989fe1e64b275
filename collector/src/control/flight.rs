//! The flight recorder's part of a status.

use std::path::PathBuf;

use super::Message;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FlightStatus {
    /// As `--keep` takes it.
    pub keep: Option<String>,
    /// What the trace's files hold now, snapshots aside.
    pub kept_bytes: u64,
    pub kept_ns: u64,
    pub snapshots: u64,
    pub last_snapshot: Option<PathBuf>,
    pub triggers_skipped: u64,
    /// Known only under `--keep`.
    pub sdk_growth: Option<SdkGrowth>,
}

/// The memory that the SDK keeps for kernels launched outside graphs, estimated from their number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SdkGrowth {
    pub launches_per_second: u64,
    pub bytes_per_hour: u64,
    pub bytes_so_far: u64,
}

impl FlightStatus {
    pub(super) fn add_to(&self, reply: Message) -> Message {
        let growth = |part: fn(SdkGrowth) -> u64| self.sdk_growth.map(part);
        reply
            .with_each("keep", &self.keep)
            .with("kept_bytes", self.kept_bytes)
            .with("kept_ns", self.kept_ns)
            .with("snapshots", self.snapshots)
            .with_each("snapshot", self.last_snapshot.iter().map(|folder| folder.display()))
            .with("triggers_skipped", self.triggers_skipped)
            .with_each("launches_per_second", growth(|growth| growth.launches_per_second))
            .with_each("sdk_bytes_per_hour", growth(|growth| growth.bytes_per_hour))
            .with_each("sdk_bytes", growth(|growth| growth.bytes_so_far))
    }

    pub(super) fn from_reply(reply: &Message) -> Option<Self> {
        let sdk_growth = || {
            Some(SdkGrowth {
                launches_per_second: reply.value("launches_per_second")?,
                bytes_per_hour: reply.value("sdk_bytes_per_hour")?,
                bytes_so_far: reply.value("sdk_bytes")?,
            })
        };
        Some(Self {
            keep: reply.value("keep"),
            kept_bytes: reply.value("kept_bytes")?,
            kept_ns: reply.value("kept_ns")?,
            snapshots: reply.value("snapshots")?,
            last_snapshot: reply.value("snapshot"),
            triggers_skipped: reply.value("triggers_skipped")?,
            sdk_growth: sdk_growth(),
        })
    }
}

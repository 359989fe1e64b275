//! Traffic on the host's network interfaces, and on its RDMA ports, which bypass those counters.

use std::path::Path;

use roctape_collector::format::tables::Unit;

use super::meter::Meter;
use super::{entries, number_in};

/// Unlike sysfs, it is of the process's own network namespace.
const INTERFACES: &str = "/proc/self/net/dev";

/// What is counted, its column in [`INTERFACES`], and an RDMA port's file with its unit. Some drivers have only the second file.
const COUNTERS: [(&str, Unit, usize, &str, f64, &str); 4] = [
    ("received", Unit::BytesPerSecond, 0, "port_rcv_data", 4.0, "rx_bytes"),
    ("sent", Unit::BytesPerSecond, 8, "port_xmit_data", 4.0, "tx_bytes"),
    ("packets received", Unit::PerSecond, 1, "port_rcv_packets", 1.0, "rx_pkts"),
    ("packets sent", Unit::PerSecond, 9, "port_xmit_packets", 1.0, "tx_pkts"),
];

pub fn read(sysfs: &Path, meter: &mut Meter) -> Result<(), String> {
    let table = std::fs::read(INTERFACES).map_err(|error| format!("cannot read {INTERFACES}: {error}"))?;
    for (interface, counts) in
        String::from_utf8_lossy(&table).lines().filter_map(|line| line.rsplit_once(':'))
    {
        for (what, unit, column, ..) in COUNTERS {
            let count = counts.split_whitespace().nth(column).and_then(|count| count.parse().ok());
            meter.traffic(&format!("{} {what}", interface.trim()), unit, count, 1.0);
        }
    }
    for (adapter, folder) in entries(sysfs.join("class/infiniband")) {
        for (port, folder) in entries(folder.join("ports")) {
            for (what, unit, _, file, scale, other_file) in COUNTERS {
                let (count, scale) = match number_in(folder.join("counters").join(file)) {
                    None => (number_in(folder.join("hw_counters").join(other_file)), 1.0),
                    count => (count, scale),
                };
                meter.traffic(&format!("RDMA {adapter}/{port} {what}"), unit, count, scale);
            }
        }
    }
    Ok(())
}

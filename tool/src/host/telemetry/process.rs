//! The process's own use of CPUs and memory.

use roctape_collector::format::tables::Unit;

use super::meter::Meter;
use crate::process::cpu_time;

pub fn read(meter: &mut Meter) -> Result<(), String> {
    const PERCENT_PER_NS: f64 = 1e-7;
    meter.rate("CPU", Unit::Percent, Some(cpu_time().as_nanos() as u64), PERCENT_PER_NS);
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let pages = sizes.split(' ').nth(1).and_then(|pages| pages.parse::<f64>().ok());
    // SAFETY: it takes no pointer.
    let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as f64;
    meter.level("Resident memory", Unit::Bytes, pages.map(|pages| pages * page_bytes));
    Ok(())
}

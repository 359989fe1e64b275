//! Windows that open and close by the clock.

use crate::units::parse_duration;

/// A thread opens and closes them, and cannot keep to less.
pub const MIN_DURATION_NS: u64 = 1_000_000;
const MAX_PERIODS: usize = 1024;

/// Periods, one after another: each waits, records, and does so `repeat` times or, with 0, for ever.
/// A list of one value serves every period.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    delays_ns: Vec<u64>,
    durations_ns: Vec<u64>,
    repeats: Vec<u64>,
}

/// One window of a schedule, in time since the program's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// From 1.
    pub number: u64,
    pub start_ns: u64,
    /// `u64::MAX` if it has no end.
    pub end_ns: u64,
}

impl Schedule {
    pub fn set_delays(&mut self, list: &str) -> Result<(), String> {
        parse_list(list, parse_duration).map(|delays_ns| self.delays_ns = delays_ns)
    }

    pub fn set_durations(&mut self, list: &str) -> Result<(), String> {
        parse_list(list, parse_window_duration).map(|durations_ns| self.durations_ns = durations_ns)
    }

    pub fn set_repeats(&mut self, list: &str) -> Result<(), String> {
        let count = |text: &str| text.trim().parse().map_err(|_| "write a count, or 0 for no end".into());
        parse_list(list, count).map(|repeats| self.repeats = repeats)
    }

    fn lengths(&self) -> [usize; 3] {
        [self.delays_ns.len(), self.durations_ns.len(), self.repeats.len()]
    }

    fn periods(&self) -> usize {
        self.lengths().into_iter().max().unwrap_or(0)
    }

    pub fn is_empty(&self) -> bool {
        self.periods() == 0
    }

    pub fn check(&self) -> Result<(), &'static str> {
        if self.durations_ns.is_empty() && (!self.repeats.is_empty() || self.delays_ns.len() > 1) {
            return Err("several windows need a --duration");
        }
        match self.lengths().iter().all(|&len| len <= 1 || len == self.periods()) {
            true => Ok(()),
            false => Err("the lists of --delay, --duration and --repeat differ in length"),
        }
    }

    /// The window that is open at a moment, or else the next.
    pub fn current_or_next(&self, elapsed_ns: u64) -> Option<Slot> {
        let (mut began_ns, mut earlier) = (0_u64, 0_u64);
        for period in 0..self.periods() {
            let value = |list: &[u64], default| list.get(period).or(list.first()).copied().unwrap_or(default);
            let (delay_ns, repeat) = (value(&self.delays_ns, 0), value(&self.repeats, 1));
            let cycle_ns = delay_ns.saturating_add(value(&self.durations_ns, u64::MAX));
            let cycles = (elapsed_ns - began_ns) / cycle_ns;
            if repeat == 0 || cycles < repeat {
                let cycle_began_ns = began_ns + cycles * cycle_ns;
                return Some(Slot {
                    number: earlier + cycles + 1,
                    start_ns: cycle_began_ns.saturating_add(delay_ns),
                    end_ns: cycle_began_ns.saturating_add(cycle_ns),
                });
            }
            (began_ns, earlier) = (began_ns + repeat * cycle_ns, earlier + repeat);
        }
        None
    }
}

pub fn parse_window_duration(text: &str) -> Result<u64, String> {
    Some(parse_duration(text)?)
        .filter(|&ns| ns >= MIN_DURATION_NS)
        .ok_or("a window lasts at least 1ms".into())
}

fn parse_list(list: &str, parse: impl Fn(&str) -> Result<u64, String>) -> Result<Vec<u64>, String> {
    if list.split(',').count() > MAX_PERIODS {
        return Err(format!("a schedule has at most {MAX_PERIODS} periods"));
    }
    list.split(',').map(|item| parse(item).map_err(|advice| format!("{item:?}: {advice}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of the window that is open in each millisecond.
    fn drawn(delays: &str, durations: &str, repeats: &str) -> String {
        let mut schedule = Schedule::default();
        let setters = [Schedule::set_delays, Schedule::set_durations, Schedule::set_repeats];
        for (set, list) in
            setters.into_iter().zip([delays, durations, repeats]).filter(|(_, list)| !list.is_empty())
        {
            set(&mut schedule, list).unwrap();
        }
        schedule.check().unwrap();
        let open = |now_ns| {
            schedule.current_or_next(now_ns).filter(|slot| (slot.start_ns..slot.end_ns).contains(&now_ns))
        };
        (0..14).map(|ms| open(ms * 1_000_000).map_or(".".into(), |slot| slot.number.to_string())).collect()
    }

    #[test]
    fn periods_follow_one_another() {
        assert_eq!(drawn("", "", ""), "..............");
        assert_eq!(drawn("3ms", "", ""), "...11111111111");
        assert_eq!(drawn("", "3ms", ""), "111...........");
        assert_eq!(drawn("", "5ms", "0"), "11111222223333");
        assert_eq!(drawn("2ms,1ms", "1ms,3ms", "2,1"), "..1..2.333....");
        assert_eq!(drawn("0,3ms", "2ms", "1,0"), "11...22...33..");
        assert_eq!(drawn("12ms", "18446744073709551615ns", "18446744073709551615"), "............11");
    }
}

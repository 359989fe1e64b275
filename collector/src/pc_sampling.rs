//! The options of PC sampling, and the intervals that a device offers.

use std::fmt;

use crate::units::count;

/// The SDK offers no sampling unless this variable is set.
pub const BETA_SWITCH: &str = "ROCPROFILER_PC_SAMPLING_BETA_ENABLED";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    HostTrap,
    Stochastic,
}

impl Method {
    pub const fn name(self) -> &'static str {
        match self {
            Self::HostTrap => "host-trap",
            Self::Stochastic => "stochastic",
        }
    }

    /// What its intervals count.
    pub fn unit(self) -> &'static str {
        match self {
            Self::HostTrap => "µs",
            Self::Stochastic => "cycles",
        }
    }

    /// Both are about half a millisecond.
    pub fn usual_interval(self) -> u64 {
        match self {
            Self::HostTrap => 500,
            Self::Stochastic => 1 << 20,
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase().replace('_', "-");
        [Self::HostTrap, Self::Stochastic].into_iter().find(|method| method.name() == name)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SamplingOptions {
    pub method: Option<Method>,
    pub interval: Option<u64>,
}

impl SamplingOptions {
    /// A variable or a file may also just turn it on or off.
    pub(crate) fn set_method(&mut self, value: &str) -> Result<(), String> {
        self.method = match (Method::named(value), crate::options::switch(value.as_ref())) {
            (Some(method), _) => Some(method),
            (None, Ok(is_on)) => is_on.then_some(Method::HostTrap),
            (None, Err(_)) => return Err(format!("{value:?} is neither host-trap nor stochastic")),
        };
        Ok(())
    }

    pub(crate) fn set_interval(&mut self, value: &str) -> Result<(), String> {
        let interval = value.trim().parse().ok().filter(|&interval| interval > 0);
        self.interval = Some(interval.ok_or_else(|| {
            format!(
                "{value:?} is not a whole number above 0, of µs for host-trap or of cycles for stochastic. \
                 `roctape doctor` lists each device's range"
            )
        })?);
        Ok(())
    }

    /// What no one option shows.
    pub fn check(&self, traces_kernels: bool) -> Result<(), &'static str> {
        match self.method {
            None if self.interval.is_some() => Err("--pc-sampling-interval needs --pc-sampling"),
            Some(_) if !traces_kernels => Err("--pc-sampling needs the kernels domain"),
            _ => Ok(()),
        }
    }
}

/// The intervals at which a device can sample by one method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offer {
    pub method: Method,
    pub min: u64,
    pub max: u64,
    pub only_powers_of_two: bool,
}

impl Offer {
    /// The valid interval that is nearest to this one.
    pub fn nearest(&self, wanted: u64) -> u64 {
        let inside = wanted.min(self.max).max(self.min);
        let powers = (0..u64::BITS).map(|shift| 1 << shift);
        let valid = powers.filter(|power| self.only_powers_of_two && (self.min..=self.max).contains(power));
        valid.min_by_key(|power| power.abs_diff(inside)).unwrap_or(inside)
    }
}

impl fmt::Display for Offer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (name, unit, min, max) =
            (self.method.name(), self.method.unit(), count(self.min), count(self.max));
        match (self.min == self.max, self.only_powers_of_two) {
            // The driver has one interval for all processes on a device.
            (true, _) => write!(out, "{name} every {min} {unit} only, as another process samples it"),
            (false, true) => write!(out, "{name} every {min} to {max} {unit}, in powers of two"),
            (false, false) => write!(out, "{name} every {min} to {max} {unit}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_interval_is_valid() {
        let any = Offer { method: Method::HostTrap, min: 300, max: 5000, only_powers_of_two: false };
        assert_eq!([1, 300, 700, u64::MAX].map(|wanted| any.nearest(wanted)), [300, 300, 700, 5000]);
        let powers = Offer { only_powers_of_two: true, ..any };
        assert_eq!([1, 700, 1000, u64::MAX].map(|wanted| powers.nearest(wanted)), [512, 512, 1024, 4096]);
    }
}

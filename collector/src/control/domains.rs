//! A set of domains, small enough for a thread to keep a copy.

use std::fmt;
use std::str::FromStr;

use crate::format::tables::Domain;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Domains(u32);

impl Domains {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u32::MAX);

    /// Of a list that a later version may have written.
    pub fn of_known_names(list: &str) -> Self {
        Domain::ALL
            .iter()
            .copied()
            .filter(|domain| list.split(',').any(|name| name.trim() == domain.name()))
            .collect()
    }

    #[inline]
    pub fn contains(self, domain: Domain) -> bool {
        self.0 & 1 << domain as u32 != 0
    }

    pub fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Domain> {
        Domain::ALL.iter().copied().filter(move |&domain| self.contains(domain))
    }
}

impl FromIterator<Domain> for Domains {
    fn from_iter<I: IntoIterator<Item = Domain>>(domains: I) -> Self {
        Self(domains.into_iter().fold(0, |bits, domain| bits | 1 << domain as u32))
    }
}

/// As `--trace` and `--only` take them.
impl FromStr for Domains {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        crate::options::domains(list.as_ref()).map(Self::from_iter)
    }
}

impl fmt::Display for Domains {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.iter().map(Domain::name).collect::<Vec<_>>().join(", "))
    }
}

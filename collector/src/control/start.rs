//! The request that opens a window.

use super::{Domains, Message, verb};
use crate::filters::CaptureFilters;
use crate::format::tables::FilterKind;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Start {
    /// How long until it closes by itself.
    pub for_ns: Option<u64>,
    /// By default, all that are armed.
    pub domains: Option<Domains>,
    pub without: Domains,
    /// With none, those that the program was launched with.
    pub filters: CaptureFilters,
}

impl Start {
    pub fn to_request(&self) -> Message {
        let request = Message::new(verb::START)
            .with_each("for_ns", self.for_ns)
            .with_each("domains", self.domains)
            .with_each("without", Some(self.without).filter(|&without| without != Domains::NONE));
        self.filters.values().fold(request, |request, (kind, value)| request.with(kind.name(), value))
    }

    /// A field that is not understood refuses it: the window would not be the one that was asked for.
    pub fn from_request(request: &Message) -> Result<Self, String> {
        let mut start = Self::default();
        for (key, value) in request.fields() {
            match (key, FilterKind::ALL.iter().find(|kind| kind.name() == key)) {
                ("for_ns", _) => start.for_ns = Some(value.parse().map_err(|_| "for_ns is no number")?),
                ("domains", _) => start.domains = Some(value.parse()?),
                ("without", _) => start.without = value.parse()?,
                (_, Some(&kind)) => start.filters.set(kind, value)?,
                (_, None) => return Err(format!("its roctape does not know the option {key:.64}")),
            }
        }
        Ok(start)
    }

    /// The window's domains, out of those that the process was launched with.
    pub fn domains_of(&self, armed: Domains) -> Result<Domains, String> {
        let domains = self.domains.unwrap_or(armed).without(self.without);
        match domains.without(armed) {
            _ if domains == Domains::NONE => Err(format!("that leaves nothing to record: it has {armed}")),
            Domains::NONE => Ok(domains),
            unarmed => Err(format!(
                "it was not launched with {unarmed}: choose from {armed}, or launch it again with `record --trace`"
            )),
        }
    }
}

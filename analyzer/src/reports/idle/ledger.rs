//! The accounts that idle time is charged to.

use std::borrow::Cow;
use std::cmp::Reverse;

use hashbrown::HashMap;

use super::{Cause, Charge};
use crate::names::unnumbered;

/// The causes that can have no name. Each has an account from the start.
const UNNAMED: [Cause; 6] =
    [Cause::OwnCode, Cause::Host, Cause::LaunchLatency, Cause::Dispatch, Cause::Dependency, Cause::Unlinked];

/// Ranges that differ only in their numbers share an account. Calls, such as `hipMemsetD32`, do not.
fn pattern(cause: Cause, name: &str) -> Cow<'_, str> {
    if matches!(cause, Cause::OwnCode | Cause::Host) { unnumbered(name) } else { name.into() }
}

/// An account keeps its name until it is given another, and then has their pattern.
fn widen(known: &mut Option<String>, name: &str, pattern: &str) {
    if let Some(known) = known.as_mut().filter(|known| *known != name) {
        pattern.clone_into(known);
    }
}

/// Numbers each pair of a cause and a name, so that no event has to carry a text.
pub(super) struct Accounts {
    numbers: HashMap<Cause, HashMap<String, u32>>,
    all: Vec<(Cause, Option<String>)>,
}

impl Accounts {
    pub fn new() -> Self {
        Self { numbers: HashMap::new(), all: UNNAMED.map(|cause| (cause, None)).into() }
    }

    #[inline]
    pub fn unnamed(cause: Cause) -> u32 {
        cause as u32 - UNNAMED[0] as u32
    }

    pub fn named(&mut self, cause: Cause, name: &str) -> u32 {
        let pattern = pattern(cause, name);
        let account = *self.numbers.entry(cause).or_default().entry_ref(&*pattern).or_insert_with(|| {
            self.all.push((cause, Some(name.into())));
            self.all.len() as u32 - 1
        });
        widen(&mut self.all[account as usize].1, name, &pattern);
        account
    }

    pub fn get(&self, account: u32) -> (Cause, Option<String>) {
        self.all[account as usize].clone()
    }
}

#[derive(Clone, Copy, Default)]
struct Balance {
    /// Of the gap in hand.
    open_ns: u64,
    idle_ns: u64,
    gaps: u64,
    max_ns: u64,
    max_at_ns: u64,
}

/// The balances of one slice's accounts.
#[derive(Default)]
pub(super) struct Ledger {
    balances: Vec<Balance>,
    /// The accounts that have a part of the gap in hand, in the order that they got it.
    open: Vec<u32>,
}

impl Ledger {
    /// `ns` is not 0.
    #[inline]
    pub fn charge(&mut self, account: u32, ns: u64) {
        if self.balances.len() <= account as usize {
            self.balances.resize(account as usize + 1, Balance::default());
        }
        let balance = &mut self.balances[account as usize];
        if balance.open_ns == 0 {
            self.open.push(account);
        }
        balance.open_ns += ns;
    }

    /// Books the gap in hand. Returns the first account with the largest part, and that part.
    #[inline]
    pub fn close(&mut self, start_ns: u64) -> (u32, u64) {
        let mut largest = (0, 0);
        for account in self.open.drain(..) {
            let balance = &mut self.balances[account as usize];
            let ns = std::mem::take(&mut balance.open_ns);
            balance.idle_ns += ns;
            balance.gaps += 1;
            if ns > balance.max_ns {
                (balance.max_ns, balance.max_at_ns) = (ns, start_ns);
            }
            if ns > largest.1 {
                largest = (account, ns);
            }
        }
        largest
    }

    pub fn charges(&self, accounts: &Accounts) -> impl Iterator<Item = Charge> {
        (0..).zip(&self.balances).filter(|(_, balance)| balance.gaps > 0).map(|(account, balance)| {
            let ((cause, name), &Balance { idle_ns, gaps, max_ns, max_at_ns, .. }) =
                (accounts.get(account), balance);
            Charge { cause, name, idle_ns, gaps, max_ns, max_at_ns }
        })
    }
}

/// The charges of all slices and GPUs.
#[derive(Default)]
pub(super) struct Totals(HashMap<(Cause, Option<String>), Charge>);

impl Totals {
    pub fn extend(&mut self, charges: Vec<Charge>) {
        for charge in charges {
            let pattern = charge.name.as_deref().map(|name| pattern(charge.cause, name).into_owned());
            let merge = |all: &mut Charge, part: &Charge| {
                all.idle_ns = all.idle_ns.saturating_add(part.idle_ns);
                all.gaps += part.gaps;
                if let Some((name, pattern)) = part.name.as_ref().zip(pattern.as_ref()) {
                    widen(&mut all.name, name, pattern);
                }
                if (part.max_ns, Reverse(part.max_at_ns)) > (all.max_ns, Reverse(all.max_at_ns)) {
                    (all.max_ns, all.max_at_ns) = (part.max_ns, part.max_at_ns);
                }
            };
            let key = (charge.cause, pattern.clone());
            self.0.entry(key).and_modify(|all| merge(all, &charge)).or_insert(charge);
        }
    }

    pub fn largest_first(self) -> Vec<Charge> {
        let mut charges: Vec<_> = self.0.into_values().collect();
        charges.sort_unstable_by(|a, b| (b.idle_ns, a.cause, &a.name).cmp(&(a.idle_ns, b.cause, &b.name)));
        charges
    }
}

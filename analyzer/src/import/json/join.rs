//! Joins in bounded memory: both sides are sorted, on disk if need be.

use roctape_collector::format::Row;
use roctape_collector::format::tables::Kernel;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::{Result, Sorter};

const SORT_BUDGET_BYTES: usize = 16 << 20;

pub(super) fn sorter<T: Ord + Serialize + DeserializeOwned>() -> Sorter<T> {
    Sorter::new(SORT_BUDGET_BYTES)
}

/// A row without texts that waits in a [`Sorter`]. None is wider than a kernel's.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Held([u64; Kernel::TABLE.columns.len()]);

impl Held {
    pub fn new(row: &impl Row) -> Self {
        let words = row.to_words();
        Self(std::array::from_fn(|position| words.as_ref().get(position).copied().unwrap_or(0)))
    }

    pub fn row<R: Row>(&self) -> R {
        R::from_words(|position| self.0[position])
    }
}

/// Finds values by keys that are asked for in rising order.
pub(super) struct Lookup<K, V> {
    next: Option<(K, V)>,
    rest: Sorter<(K, V)>,
}

impl<K, V> Lookup<K, V>
where
    K: Ord + Serialize + DeserializeOwned,
    V: Ord + Serialize + DeserializeOwned,
{
    pub fn new(mut entries: Sorter<(K, V)>) -> Result<Self> {
        Ok(Self { next: entries.next().transpose()?, rest: entries })
    }

    pub fn get(&mut self, key: &K) -> Result<Option<&V>> {
        while self.next.as_ref().is_some_and(|(next, _)| next < key) {
            self.next = self.rest.next().transpose()?;
        }
        Ok(self.next.as_ref().filter(|(next, _)| next == key).map(|(_, value)| value))
    }

    /// Gives each of a key's values once.
    pub fn take(&mut self, key: &K) -> Result<Option<V>> {
        if self.get(key)?.is_none() {
            return Ok(None);
        }
        Ok(std::mem::replace(&mut self.next, self.rest.next().transpose()?).map(|(_, value)| value))
    }
}

//! The aggregates that SQLite lacks, in bounded memory. Like its own, they skip nulls.

use std::panic::AssertUnwindSafe;

use rusqlite::Result;
use rusqlite::functions::{Aggregate, Context};
use rusqlite::types::{Value, ValueRef};
use serde::{Deserialize, Serialize};

use super::errors::through_sqlite;
use super::functions::refuse;
use crate::model::Sorter;

const SORT_BUDGET_BYTES: usize = 32 << 20;

/// Ordered as a real number, and then as an integer, which stays exact.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Number {
    ordered_bits: i64,
    integer: Option<i64>,
}

/// Makes a real number's bits compare as it does, and undoes that.
fn reorder(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl Number {
    fn of(context: &Context, argument: usize) -> Result<Option<Self>> {
        let (real, integer) = match context.get_raw(argument) {
            ValueRef::Null => return Ok(None),
            ValueRef::Integer(integer) => (integer as f64, Some(integer)),
            ValueRef::Real(real) => (real, None),
            _ => return Err(refuse("median, percentile and stddev take numbers, not text")),
        };
        Ok(Some(Self { ordered_bits: reorder(real.to_bits() as i64), integer }))
    }

    fn real(self) -> f64 {
        f64::from_bits(reorder(self.ordered_bits) as u64)
    }
}

/// Exact, and between two values by linear interpolation. Without a second argument, the median.
pub(super) struct Percentile;

pub(super) struct Values {
    percent: f64,
    count: u64,
    sorted: AssertUnwindSafe<Sorter<Number>>,
}

fn percent(context: &Context) -> Result<f64> {
    let percent = if context.len() == 1 { Some(50.0) } else { Number::of(context, 1)?.map(Number::real) };
    (percent.filter(|percent| (0.0..=100.0).contains(percent)))
        .ok_or_else(|| refuse("the second argument of percentile must be from 0 to 100"))
}

impl Aggregate<Values, Value> for Percentile {
    fn init(&self, context: &mut Context) -> Result<Values> {
        let sorted = AssertUnwindSafe(Sorter::new(SORT_BUDGET_BYTES));
        Ok(Values { percent: percent(context)?, count: 0, sorted })
    }

    fn step(&self, context: &mut Context, values: &mut Values) -> Result<()> {
        if percent(context)? != values.percent {
            return Err(refuse("the second argument of percentile must be the same for all rows"));
        }
        let Some(number) = Number::of(context, 0)? else { return Ok(()) };
        values.count += 1;
        values.sorted.push(number).map_err(through_sqlite)
    }

    fn finalize(&self, _: &mut Context, values: Option<Values>) -> Result<Value> {
        let Some(mut values) = values.filter(|values| values.count > 0) else { return Ok(Value::Null) };
        let rank = values.percent * (values.count - 1) as f64 / 100.0;
        let mut next = || values.sorted.next().transpose().map_err(through_sqlite);
        (0..rank as u64).try_for_each(|_| next().map(drop))?;
        Ok(match (next()?, next()?) {
            (None, _) => Value::Null,
            (Some(low), Some(high)) if rank.fract() > 0.0 && low != high => {
                Value::Real(low.real() + (high.real() - low.real()) * rank.fract())
            }
            (Some(only), _) => only.integer.map_or(Value::Real(only.real()), Value::Integer),
        })
    }
}

/// Of a sample, with n − 1.
pub(super) struct StandardDeviation;

/// As Welford's method keeps them.
#[derive(Default)]
pub(super) struct Moments {
    count: f64,
    mean: f64,
    squared_deviations: f64,
}

impl Aggregate<Moments, Option<f64>> for StandardDeviation {
    fn init(&self, _: &mut Context) -> Result<Moments> {
        Ok(Moments::default())
    }

    fn step(&self, context: &mut Context, moments: &mut Moments) -> Result<()> {
        if let Some(value) = Number::of(context, 0)?.map(Number::real) {
            let deviation = value - moments.mean;
            moments.count += 1.0;
            moments.mean += deviation / moments.count;
            moments.squared_deviations += deviation * (value - moments.mean);
        }
        Ok(())
    }

    fn finalize(&self, _: &mut Context, moments: Option<Moments>) -> Result<Option<f64>> {
        Ok(moments.filter(|it| it.count > 1.0).map(|it| (it.squared_deviations / (it.count - 1.0)).sqrt()))
    }
}

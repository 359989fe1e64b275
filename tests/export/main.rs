//! What the real command exports, read back by the tools that it is for.

mod chrome;
#[path = "../import/support.rs"]
#[allow(dead_code)]
mod command;
mod csv;
#[path = "../../analyzer/tests/reports/fixture.rs"]
#[allow(dead_code)]
mod fixture;
mod outputs;
mod parquet;
mod perfetto;
mod rocpd;
mod rocpd_views;
mod round_trip;
mod sample;
mod support;

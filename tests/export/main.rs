//! What the real command exports, read back by the tools that it is for.

#[path = "../import/support.rs"]
#[allow(dead_code)]
mod command;
#[path = "../../analyzer/tests/reports/fixture.rs"]
#[allow(dead_code)]
mod fixture;
#[allow(dead_code)]
mod support;

//! The trace model and the reports, on traces built row by row.

mod arithmetic;
mod classes;
mod clocks;
mod code_objects;
mod damage;
mod diff;
mod diff_jitter;
mod findings;
mod fixture;
mod gpu;
mod kernels;
mod memory;
mod names;
mod occupancy;
mod panels;
mod presentation;
mod properties;
mod range_tree;
mod ranks;
mod steps;
mod steps_found;
mod verdict;
mod whatif;

//! `roctape view`: its engine against brute force, and its server.

mod engine;
mod growth;
mod probe;
mod server;
mod world;

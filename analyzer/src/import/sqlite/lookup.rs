//! A map on disk, for the joins that a database has no index for.

use std::io;
use std::marker::PhantomData;

use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{Error, Result};

pub(super) struct Lookup<T> {
    connection: Connection,
    is_empty: bool,
    value: PhantomData<T>,
}

fn spill(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::Spill(io::Error::other(cause))
}

impl<T: Serialize + DeserializeOwned> Lookup<T> {
    pub fn new() -> Result<Self> {
        // A database without a name is temporary, and stays in SQLite's cache while it is small.
        let connection = Connection::open("").map_err(spill)?;
        let setup = "PRAGMA journal_mode = OFF; CREATE TABLE map (key INTEGER PRIMARY KEY, value); BEGIN";
        connection.execute_batch(setup).map_err(spill)?;
        Ok(Self { connection, is_empty: true, value: PhantomData })
    }

    pub fn put(&mut self, key: i64, value: &T) -> Result<()> {
        self.is_empty = false;
        let mut insert = self.connection.prepare_cached("REPLACE INTO map VALUES (?1, ?2)").map_err(spill)?;
        insert.execute((key, postcard::to_stdvec(value).map_err(spill)?)).map(drop).map_err(spill)
    }

    pub fn get(&self, key: Option<i64>) -> Result<Option<T>> {
        let Some(key) = key.filter(|_| !self.is_empty) else { return Ok(None) };
        let mut select =
            self.connection.prepare_cached("SELECT value FROM map WHERE key = ?1").map_err(spill)?;
        let found: Option<Vec<u8>> = select.query_row([key], |row| row.get(0)).optional().map_err(spill)?;
        found.map(|bytes| postcard::from_bytes(&bytes).map_err(spill)).transpose()
    }
}

//! Writes packets, and each text once.

use std::io::{self, Write};

use hashbrown::HashMap;
use prost::Message;

use super::messages::*;

/// Past this, texts are forgotten, so that a new name for every range takes bounded memory.
const MAX_INTERNED_BYTES: usize = 8 << 20;
const ENTRY_BYTES: usize = 64;

#[derive(Clone, Copy)]
pub enum Pool {
    Categories,
    Names,
    FactNames,
    FactValues,
}

pub struct Sequence<'o> {
    out: &'o mut dyn Write,
    pools: [HashMap<Box<str>, u64>; 4],
    interned_bytes: usize,
    /// What the next event's packet must define.
    new_texts: Option<InternedData>,
    is_cleared: bool,
    last_uuid: u64,
    buffer: Vec<u8>,
}

impl<'o> Sequence<'o> {
    pub fn new(out: &'o mut dyn Write) -> Self {
        let (pools, buffer) = Default::default();
        Self { out, pools, interned_bytes: 0, new_texts: None, is_cleared: true, last_uuid: 0, buffer }
    }

    /// The id of a text, for the very next event.
    pub fn intern(&mut self, pool: Pool, text: &str) -> u64 {
        let known = &mut self.pools[pool as usize];
        if let Some(&iid) = known.get(text) {
            return iid;
        }
        let iid = known.len() as u64 + 1;
        known.insert(text.into(), iid);
        self.interned_bytes += text.len() + ENTRY_BYTES;
        let new = self.new_texts.get_or_insert_default();
        let list = match pool {
            Pool::Categories => &mut new.event_categories,
            Pool::Names => &mut new.event_names,
            Pool::FactNames => &mut new.debug_annotation_names,
            Pool::FactValues => &mut new.debug_annotation_string_values,
        };
        list.push(Interned { iid, text: text.into() });
        iid
    }

    /// Declares a track, and returns its uuid.
    pub fn track(&mut self, track: TrackDescriptor) -> io::Result<u64> {
        self.last_uuid += 1;
        let track_descriptor = Some(TrackDescriptor { uuid: self.last_uuid, ..track });
        self.write(TracePacket { track_descriptor, ..TracePacket::default() }).map(|()| self.last_uuid)
    }

    pub fn event(&mut self, time_ns: u64, event: TrackEvent) -> io::Result<()> {
        let interned_data = self.new_texts.take();
        self.write(TracePacket {
            // Perfetto's times are signed.
            timestamp: Some(time_ns.min(i64::MAX as u64)),
            track_event: Some(event),
            interned_data,
            sequence_flags: SEQ_NEEDS_INCREMENTAL_STATE,
            ..TracePacket::default()
        })?;
        if self.interned_bytes > MAX_INTERNED_BYTES {
            (self.pools, self.interned_bytes, self.is_cleared) = (Default::default(), 0, true);
        }
        Ok(())
    }

    fn write(&mut self, mut packet: TracePacket) -> io::Result<()> {
        packet.trusted_packet_sequence_id = 1;
        if std::mem::take(&mut self.is_cleared) {
            packet.sequence_flags |= SEQ_INCREMENTAL_STATE_CLEARED;
        }
        self.buffer.clear();
        Trace { packet }.encode(&mut self.buffer)?;
        self.out.write_all(&self.buffer)
    }
}

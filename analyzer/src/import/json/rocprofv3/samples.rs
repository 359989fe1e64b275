//! PC samples, which name their dispatch and get its kernel and device from the dispatch's record.

use std::collections::HashMap;

use roctape_collector::format::tables::{Kernel, PcSample};

use super::schema::Sample;
use crate::import::Draft;
use crate::import::json::join::{Held, Lookup, sorter};
use crate::model::{Result, Sorter};

/// Positions of a sample's instruction, and of the words for its type and stall reason.
type Texts = [Option<usize>; 3];

pub(super) struct Samples {
    /// Symbols and devices, by dispatch id.
    dispatches: Sorter<(u64, (u64, Option<u64>))>,
    samples: Sorter<(u64, Held, Texts)>,
    words: HashMap<String, usize>,
}

impl Samples {
    pub fn new() -> Self {
        Self { dispatches: sorter(), samples: sorter(), words: HashMap::new() }
    }

    pub fn add_dispatch(&mut self, kernel: &Kernel) -> Result<()> {
        kernel.id.map_or(Ok(()), |id| self.dispatches.push((id, (kernel.symbol, kernel.device))))
    }

    pub fn add(&mut self, Sample { record, inst_index }: Sample) -> Result<()> {
        let row = PcSample {
            time_ns: record.timestamp,
            kernel: record.dispatch_id.filter(|&id| id != 0),
            // Code outside any code object has id 0, and its address as the offset.
            code_object: Some(record.pc.code_object_id).filter(|&id| id != 0),
            offset: Some(record.pc.code_object_offset),
            exec_mask: record.exec_mask.as_u64().unwrap_or(u64::MAX),
            issued: record.wave_issued.as_u64().or(record.wave_issued.as_bool().map(u64::from)),
            waves: record.wave_cnt,
            ..PcSample::default()
        };
        let mut position = |word: Option<String>| {
            let next = self.words.len();
            Some(*self.words.entry(word?).or_insert(next))
        };
        let texts = [
            inst_index.and_then(|index| index.try_into().ok()),
            position(record.inst_type),
            position(record.snapshot.and_then(|snapshot| snapshot.stall_reason)),
        ];
        self.samples.push((row.kernel.unwrap_or(0), Held::new(&row), texts))
    }

    pub fn write(self, draft: &mut Draft, instructions: &[String], sources: &[String]) -> Result<()> {
        let mut words = vec![String::new(); self.words.len()];
        self.words.into_iter().for_each(|(word, position)| words[position] = word);
        let mut dispatches = Lookup::new(self.dispatches)?;
        for held in self.samples {
            let (id, held, [instruction, instruction_type, stall_reason]) = held?;
            let dispatch = dispatches.get(&id)?;
            let mut text = |texts: &[String], position: Option<usize>| {
                draft.text(texts.get(position?).filter(|text| !text.is_empty())?)
            };
            let row = PcSample {
                symbol: dispatch.map(|&(symbol, _)| symbol),
                device: dispatch.and_then(|&(_, device)| device),
                instruction: text(instructions, instruction),
                source: text(sources, instruction),
                instruction_type: text(&words, instruction_type),
                stall_reason: text(&words, stall_reason),
                ..held.row()
            };
            draft.push(&row)?;
        }
        Ok(())
    }
}

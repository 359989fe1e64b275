//! The durations of one thing in one run, in their order, in bounded memory.

/// Even, so that all chunks can join in pairs.
const MAX_CHUNKS: usize = 128;

#[derive(Clone, Debug, Default)]
pub(super) struct Sample {
    pub calls: u64,
    pub total_ns: u128,
    /// The totals of `2^doublings` durations each; the last may have fewer.
    chunks: Vec<u128>,
    doublings: u32,
}

impl Sample {
    #[inline]
    pub fn add(&mut self, duration_ns: u64) {
        if self.calls >> self.doublings == self.chunks.len() as u64 {
            self.open_chunk();
        }
        if let Some(chunk) = self.chunks.last_mut() {
            *chunk += u128::from(duration_ns);
        }
        self.calls += 1;
        self.total_ns += u128::from(duration_ns);
    }

    fn open_chunk(&mut self) {
        if self.chunks.len() == MAX_CHUNKS {
            self.chunks = self.chunks.chunks(2).map(|pair| pair.iter().sum()).collect();
            self.doublings += 1;
        }
        self.chunks.push(0);
    }

    /// The mean duration in one of `count` consecutive blocks of nearly equal numbers of calls.
    /// Where there are more blocks than calls, neighbours share one.
    pub fn block_mean_ns(&self, block: usize, count: usize) -> f64 {
        let first = block * self.chunks.len() / count;
        let end = ((block + 1) * self.chunks.len() / count).max(first + 1);
        let calls = self.calls.min((end as u64) << self.doublings) - ((first as u64) << self.doublings);
        self.chunks[first..end].iter().sum::<u128>() as f64 / calls as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_the_order_of_any_number_of_calls() {
        for calls in [4u64, 128, 4096] {
            let mut sample = Sample::default();
            (0..calls).for_each(|call| sample.add(call));
            let quarter = calls as f64 / 4.0;
            for block in 0..4 {
                assert_eq!(sample.block_mean_ns(block, 4), quarter * block as f64 + (quarter - 1.0) / 2.0);
            }
        }
    }
}

//! One column of words as bytes: made small by subtraction, split into byte planes, then LZ4.
//!
//! Planes put like bytes together: the high ones are runs, and a loop's pattern repeats in each.

use super::generated::{Coding, Column};
use super::schema::Cell;
use super::segment::Malformed;

/// Appends the column to `data`, and spoils `words`. `planes` is scratch space.
pub(super) fn encode(
    position: usize,
    words: &mut [u64],
    ascending: bool,
    planes: &mut Vec<u8>,
    data: &mut Vec<u8>,
) -> Column {
    let (coding, base, plane_count) = vectorised(
        #[inline(always)]
        || {
            let (coding, base) = subtract(words, ascending);
            (coding, base, split_planes(words, planes))
        },
    );
    let len_bytes = if plane_count == 0 { 0 } else { compress(planes, data) };
    Column::new(base, len_bytes as u32, position as u16, coding, plane_count as u8)
}

#[inline(always)]
fn subtract(words: &mut [u64], ascending: bool) -> (Coding, u64) {
    if ascending {
        let base = words[0];
        let mut previous = base;
        for word in words {
            let delta = word.wrapping_sub(previous) as i64;
            previous = std::mem::replace(word, delta.to_word());
        }
        (Coding::Delta, base)
    } else {
        let base = words.iter().fold(u64::MAX, |least, &word| least.min(word));
        words.iter_mut().for_each(|word| *word -= base);
        (Coding::Offset, base)
    }
}

/// Replaces `planes` with as many as the words need, and returns that number.
#[inline(always)]
fn split_planes(words: &[u64], planes: &mut Vec<u8>) -> usize {
    let bits = u64::BITS - words.iter().fold(0, |all, word| all | word).leading_zeros();
    let count = bits.div_ceil(8) as usize;
    planes.resize(count * words.len(), 0);
    for (plane, bytes) in planes.chunks_exact_mut(words.len()).enumerate() {
        for (byte, word) in bytes.iter_mut().zip(words) {
            *byte = (word >> (8 * plane)) as u8;
        }
    }
    count
}

/// Appends one LZ4 block to `out` and returns its size.
pub(super) fn compress(bytes: &[u8], out: &mut Vec<u8>) -> usize {
    let start = out.len();
    out.resize(start + lz4_flex::block::get_maximum_output_size(bytes.len()), 0);
    let len = lz4_flex::block::compress_into(bytes, &mut out[start..]).expect("room for the worst case");
    out.truncate(start + len);
    len
}

/// Replaces `out` with the `len` bytes of an LZ4 block.
pub(super) fn decompress(block: &[u8], len: usize, out: &mut Vec<u8>) -> Result<(), Malformed> {
    const WRONG: Malformed = Malformed("a compressed block does not give its stated size");
    // LZ4 cannot expand further, so a small file cannot ask for much memory.
    if len > block.len().saturating_mul(255) {
        return Err(WRONG);
    }
    out.resize(len, 0);
    match lz4_flex::block::decompress_into(block, out) {
        Ok(written) if written == len => Ok(()),
        _ => Err(WRONG),
    }
}

/// Replaces `words` with the column's `rows` words. `planes` is scratch space.
pub(super) fn decode(
    column: &Column,
    block: &[u8],
    rows: usize,
    planes: &mut Vec<u8>,
    words: &mut Vec<u64>,
) -> Result<(), Malformed> {
    let base = column.base();
    if column.planes() == 0 {
        words.clear();
        words.resize(rows, base);
        return Ok(());
    }
    if column.planes() > 8 {
        return Err(Malformed("a column has more than 8 byte planes"));
    }
    decompress(block, rows * usize::from(column.planes()), planes)?;
    let offset = match column.coding() {
        Coding::Offset => base,
        Coding::Delta => 0,
        _ => return Err(Malformed("a column has an unknown coding")),
    };
    join_planes(planes, rows, offset, words);
    if column.coding() == Coding::Delta {
        let mut previous = base;
        for word in words.iter_mut() {
            previous = previous.wrapping_add_signed(i64::from_word(*word));
            *word = previous;
        }
    }
    Ok(())
}

/// Replaces `words` with each row's stored value plus `offset`, in one pass.
fn join_planes(planes: &[u8], rows: usize, offset: u64, words: &mut Vec<u64>) {
    #[inline(always)]
    fn join<const PLANES: usize>(planes: &[u8], rows: usize, offset: u64, words: &mut Vec<u64>) {
        let planes: [&[u8]; PLANES] = std::array::from_fn(|plane| &planes[plane * rows..][..rows]);
        words.resize(rows, 0);
        for (row, word) in (0..rows).zip(&mut words[..rows]) {
            let stored = (0..PLANES).fold(0, |all, plane| all | u64::from(planes[plane][row]) << (8 * plane));
            *word = stored.wrapping_add(offset);
        }
    }
    vectorised(
        #[inline(always)]
        || match planes.len() / rows {
            1 => join::<1>(planes, rows, offset, words),
            2 => join::<2>(planes, rows, offset, words),
            3 => join::<3>(planes, rows, offset, words),
            4 => join::<4>(planes, rows, offset, words),
            5 => join::<5>(planes, rows, offset, words),
            6 => join::<6>(planes, rows, offset, words),
            7 => join::<7>(planes, rows, offset, words),
            _ => join::<8>(planes, rows, offset, words),
        },
    );
}

/// Runs loops that are inlined into it with AVX2, if the CPU has it. The baseline can neither widen
/// bytes nor compare 64-bit words in one step.
#[inline(always)]
pub(super) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the CPU has just said that it has the feature.
        return unsafe { with_avx2(work) };
    }
    work()
}

//! A checkpoint's index: a table in LevelDB's format.

use std::{collections::BTreeMap, io, path::Path};

use bytes::Bytes;
use prost::encoding::decode_varint;

use super::error::Fault;
use crate::formats::files::bounded;

const MAGIC: u64 = 0xdb47_7524_8b80_fb57;
const FOOTER_BYTES: usize = 48;
/// After each block come one byte that says how the block is compressed, and a checksum.
const TRAILER_BYTES: usize = 5;
const UNCOMPRESSED: u8 = 0;
const SNAPPY: u8 = 1;
/// Roughly the memory that an entry takes beside its key.
const ENTRY_OVERHEAD: usize = 64;
/// Blocks are compressed and keys share their starts, so a small file could spell any amount.
const MAX_UNPACKED: usize = 1 << 30;

pub type Table = BTreeMap<Vec<u8>, Bytes>;

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    bounded::read_file(path, MAX_UNPACKED as u64)
}

/// Checksums are stored masked, because the checksum of data that holds its own would be weak.
pub fn is_checksum(stored: u32, crc: u32) -> bool {
    // A fuzzer would never get past a checksum.
    cfg!(fuzzing) || stored == crc.rotate_right(15).wrapping_add(0xa282_ead8)
}

fn take_number(rest: &mut &[u8]) -> Option<usize> {
    decode_varint(rest).ok()?.try_into().ok()
}

pub fn parse(file: &Bytes) -> Result<Table, Fault> {
    match file.last_chunk::<FOOTER_BYTES>() {
        Some(footer) if footer.ends_with(&MAGIC.to_le_bytes()) => {
            Reader { file, unpacked: 0 }.table(footer).ok_or(Fault::Damaged)
        }
        _ => Err(Fault::NoFooter),
    }
}

/// Where a block is in the file.
struct BlockHandle {
    start: usize,
    length: usize,
}

impl BlockHandle {
    fn take(rest: &mut &[u8]) -> Option<Self> {
        Some(Self { start: take_number(rest)?, length: take_number(rest)? })
    }
}

/// Each method returns `None` for a damaged file.
struct Reader<'a> {
    file: &'a Bytes,
    unpacked: usize,
}

impl Reader<'_> {
    fn table(&mut self, mut footer: &[u8]) -> Option<Table> {
        // TensorFlow leaves this block empty.
        let _meta_index = BlockHandle::take(&mut footer)?;
        let index = BlockHandle::take(&mut footer)?;
        let mut table = Table::new();
        let mut earliest_start = 0;
        for (_, stored_handle) in self.entries(index)? {
            let handle = BlockHandle::take(&mut &stored_handle[..])?;
            // No block is read twice.
            if handle.start < earliest_start {
                return None;
            }
            earliest_start = handle.start.checked_add(1)?;
            table.extend(self.entries(handle)?);
        }
        Some(table)
    }

    fn count_against_limit(&mut self, bytes: usize) -> Option<()> {
        self.unpacked = self.unpacked.checked_add(bytes).filter(|&total| total <= MAX_UNPACKED)?;
        Some(())
    }

    fn unpacked_block(&mut self, BlockHandle { start, length }: BlockHandle) -> Option<Bytes> {
        let with_trailer = self.file.get(start..)?.get(..length.checked_add(TRAILER_BYTES)?)?;
        let (checked, checksum) = with_trailer.split_last_chunk()?;
        if !is_checksum(u32::from_le_bytes(*checksum), crc32c::crc32c(checked)) {
            return None;
        }
        let (&compression, stored) = checked.split_last()?;
        match compression {
            UNCOMPRESSED => Some(self.file.slice_ref(stored)),
            SNAPPY => {
                self.count_against_limit(snap::raw::decompress_len(stored).ok()?)?;
                Some(snap::raw::Decoder::new().decompress_vec(stored).ok()?.into())
            }
            _ => None,
        }
    }

    /// The keys and values of a block.
    fn entries(&mut self, handle: BlockHandle) -> Option<Vec<(Vec<u8>, Bytes)>> {
        let block = self.unpacked_block(handle)?;
        // A block ends with its restart points, which only a binary search needs, and their count.
        let (content, restart_count) = block.split_last_chunk()?;
        let restart_bytes = (u32::from_le_bytes(*restart_count) as usize).checked_mul(size_of::<u32>())?;
        let mut rest = content.get(..content.len().checked_sub(restart_bytes)?)?;

        let mut entries: Vec<(Vec<u8>, Bytes)> = Vec::new();
        while !rest.is_empty() {
            let shared_length = take_number(&mut rest)?;
            let suffix_length = take_number(&mut rest)?;
            let value_length = take_number(&mut rest)?;
            let previous_key = entries.last().map_or(&[][..], |(key, _)| key);
            let key = [previous_key.get(..shared_length)?, rest.split_off(..suffix_length)?].concat();
            self.count_against_limit(key.len() + ENTRY_OVERHEAD)?;
            entries.push((key, block.slice_ref(rest.split_off(..value_length)?)));
        }
        Some(entries)
    }
}

//! A checkpoint's index: a table in LevelDB's format.

use std::{collections::BTreeMap, io, path::Path};

use bytes::Bytes;
use prost::encoding::decode_varint;

use crate::formats::bounded;

const MAGIC: u64 = 0xdb47_7524_8b80_fb57;
const FOOTER: usize = 48;
/// Blocks are compressed and keys share their starts, so a small file could spell any amount.
const MAX_UNPACKED: usize = 1 << 30;

pub type Table = BTreeMap<Vec<u8>, Bytes>;

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    bounded::read_file(path, MAX_UNPACKED as u64)
}

/// Checksums are stored masked, because the checksum of data that holds its own would be weak.
pub fn is_checksum(stored: u32, crc: u32) -> bool {
    // A fuzzer would never get past one.
    cfg!(fuzzing) || stored == crc.rotate_right(15).wrapping_add(0xa282_ead8)
}

fn take_number(rest: &mut &[u8]) -> Option<usize> {
    decode_varint(rest).ok()?.try_into().ok()
}

struct Reader<'a> {
    file: &'a Bytes,
    unpacked: usize,
}

/// The error completes "the index …".
pub fn parse(file: &Bytes) -> Result<Table, &'static str> {
    let footer = file.last_chunk::<FOOTER>().filter(|footer| footer.ends_with(&MAGIC.to_le_bytes()));
    let mut handles = &footer.ok_or("is cut short, or is no checkpoint's")?[..];
    let mut reader = Reader { file, unpacked: 0 };
    let mut read = || {
        // The first handle is that of a block which TensorFlow leaves empty.
        take_number(&mut handles).and(take_number(&mut handles))?;
        let (mut table, mut end) = (Table::new(), 0);
        for (_, handle) in reader.block(handles)? {
            // Each block once.
            take_number(&mut &handle[..]).filter(|&start| start >= end).map(|start| end = start + 1)?;
            table.extend(reader.block(&handle)?);
        }
        Some(table)
    };
    read().ok_or("is damaged")
}

impl Reader<'_> {
    fn allow(&mut self, bytes: usize) -> Option<()> {
        self.unpacked = self.unpacked.checked_add(bytes).filter(|&total| total <= MAX_UNPACKED)?;
        Some(())
    }

    /// The keys and values of the block that a handle points to.
    fn block(&mut self, mut handle: &[u8]) -> Option<Vec<(Vec<u8>, Bytes)>> {
        let (start, length) = (take_number(&mut handle)?, take_number(&mut handle)?);
        let (checked, crc) = self.file.get(start..)?.get(..length.checked_add(5)?)?.split_last_chunk::<4>()?;
        is_checksum(u32::from_le_bytes(*crc), crc32c::crc32c(checked)).then_some(())?;
        let block = match checked.split_last()? {
            (0, plain) => self.file.slice_ref(plain),
            (1, packed) => {
                self.allow(snap::raw::decompress_len(packed).ok()?)?;
                snap::raw::Decoder::new().decompress_vec(packed).ok()?.into()
            }
            _ => return None,
        };
        let (content, restarts) = block.split_last_chunk::<4>()?;
        let mut rest =
            content.get(..content.len().checked_sub((u32::from_le_bytes(*restarts) as usize).checked_mul(4)?)?)?;
        let mut entries: Vec<(Vec<u8>, _)> = Vec::new();
        while !rest.is_empty() {
            let (shared, own, value) = (take_number(&mut rest)?, take_number(&mut rest)?, take_number(&mut rest)?);
            let key = [entries.last().map_or(&[][..], |(key, _)| key).get(..shared)?, rest.split_off(..own)?].concat();
            self.allow(key.len() + 64)?;
            entries.push((key, block.slice_ref(rest.split_off(..value)?)));
        }
        Some(entries)
    }
}

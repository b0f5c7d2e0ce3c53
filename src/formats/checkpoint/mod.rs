//! Reads a checkpoint: `PREFIX.index` says where in the files `PREFIX.data-00000-of-00001` and so on each tensor is.
//!
//! The index is read when the model is opened, and a tensor when it is asked for. The tensor's checksum then shows if
//! the files have been written meanwhile.

mod error;
mod slices;
mod table;

use std::{
    fs::File,
    io,
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use bytes::Bytes;
use prost::{Message, encoding::decode_varint};

pub use self::table::is_checksum;
use self::{
    error::{CheckpointError, Fault},
    slices::{Region, extents_of, slice_key},
    table::Table,
};
use super::files::bounded::MAX_MESSAGE_BYTES;
use crate::engine::{
    infer::Tensor,
    ir::{
        AttrBuf, Checkpoint, DType, Dense, Dims, Extents, ReadError, Shape, StoredTensor,
        proto::{BundleEntryProto as Entry, BundleHeaderProto as Header},
    },
};

/// A checkpoint in TensorFlow's "tensor bundle" format.
#[derive(Debug)]
pub struct Bundle {
    prefix: PathBuf,
    index: Result<Index, CheckpointError>,
}

#[derive(Debug)]
struct Index {
    file: Bytes,
    table: Table,
    shards: i32,
}

impl Index {
    fn read(prefix: &Path) -> Result<Self, CheckpointError> {
        const HEADER_KEY: &[u8] = b"";
        const LITTLE_ENDIAN: i32 = 0;
        let path = with_suffix(prefix, ".index");
        let file = match table::read(&path) {
            Ok(bytes) => Bytes::from(bytes),
            Err(_) if prefix.is_file() => return Err(Fault::SingleFile.in_file(prefix)),
            Err(error) => return Err(Fault::from(error).in_file(&path)),
        };
        let table = table::parse(&file).map_err(|fault| fault.in_file(&path))?;
        match table.get(HEADER_KEY).and_then(|header| Header::decode(header.clone()).ok()) {
            Some(Header { num_shards: shards, endianness: LITTLE_ENDIAN }) => Ok(Self { file, table, shards }),
            Some(_) => Err(Fault::BigEndian.in_file(&path)),
            None => Err(Fault::NoHeader.in_file(&path)),
        }
    }
}

impl Bundle {
    /// Takes the prefix, or any of the checkpoint's files. A fault shows only once a tensor is asked for.
    pub fn open(path: &Path) -> Self {
        let prefix = match path.extension().and_then(|ending| ending.to_str()) {
            Some(ending) if matches!(ending, "index" | "meta") || ending.starts_with("data-") => {
                path.with_extension("")
            }
            _ => path.to_owned(),
        };
        Self { index: Index::read(&prefix), prefix }
    }

    fn index(&self) -> Result<&Index, CheckpointError> {
        self.index.as_ref().map_err(CheckpointError::clone)
    }

    fn index_path(&self) -> PathBuf {
        with_suffix(&self.prefix, ".index")
    }

    fn in_index(&self, fault: Fault) -> CheckpointError {
        fault.in_file(&self.index_path())
    }

    fn damaged(&self) -> CheckpointError {
        self.in_index(Fault::Damaged)
    }

    /// `key` is the tensor's name, or the key of one of its slices.
    fn entry(&self, key: &[u8], tensor: &str) -> Result<Entry, CheckpointError> {
        match self.index()?.table.get(key) {
            // The empty key is the header's.
            Some(stored) if !key.is_empty() => Entry::decode(stored.clone()).map_err(|_| self.damaged()),
            _ => Err(self.in_index(Fault::NoTensor(tensor.to_owned()))),
        }
    }

    /// The bytes of one entry. `checksum_of` computes their checksum, which depends on the dtype.
    fn content(&self, entry: &Entry, checksum_of: impl Fn(&[u8]) -> Option<u32>) -> Result<Vec<u8>, CheckpointError> {
        let path = with_suffix(&self.prefix, &format!(".data-{:05}-of-{:05}", entry.shard_id, self.index()?.shards));
        let (Ok(offset), Ok(size)) = (u64::try_from(entry.offset), u64::try_from(entry.size)) else {
            return Err(self.damaged());
        };
        let bytes = read_range(&path, offset, size.min(MAX_MESSAGE_BYTES))
            .map_err(|error| Fault::from(error).in_file(&path))?;
        if bytes.len() as u64 == MAX_MESSAGE_BYTES {
            return Err(CheckpointError::TooLarge);
        }
        if (bytes.len() as u64) < size {
            return Err(Fault::CutShort.in_file(&path));
        }
        match checksum_of(&bytes) {
            Some(checksum) if is_checksum(entry.crc32c, checksum) => Ok(bytes),
            _ => Err(Fault::WrongChecksum.in_file(&path)),
        }
    }

    fn read_dense(&self, entry: &Entry) -> Result<Dense, CheckpointError> {
        let bytes = self.content(entry, |bytes| Some(crc32c::crc32c(bytes)))?;
        let dense = Dense { dtype: dtype_of(entry), dims: dims_of(entry), bytes };
        if dense.dtype.width().is_none() || !dense.is_whole() {
            return Err(self.damaged());
        }
        Ok(dense)
    }

    fn read_strings(&self, entry: &Entry) -> Result<StoredTensor, CheckpointError> {
        let dims = dims_of(entry);
        let shape = Shape::from(dims.clone());
        let count = shape.elements().unwrap_or(-1);
        let bytes = self.content(entry, |bytes| Some(Strings::split(bytes, count)?.checksum))?;
        let strings = Strings::split(&bytes, count).ok_or_else(|| self.damaged())?;
        Ok(StoredTensor { dtype: DType::STRING, shape, value: AttrBuf::string_tensor(&dims, &strings.values) })
    }

    /// Puts a region together from the slices that a tensor is stored in, or cuts the region out of the whole tensor.
    fn read_region(&self, tensor: &str, whole: &Entry, wanted: &Region) -> Result<Dense, CheckpointError> {
        let dtype = dtype_of(whole);
        if Tensor::new(dtype, wanted.dims()).size().bytes > MAX_MESSAGE_BYTES {
            return Err(CheckpointError::TooLarge);
        }
        let mut result = Dense::zeros(dtype, wanted.dims()).ok_or_else(|| self.damaged())?;
        let is_sliced = !whole.slices.is_empty();
        let pieces = if is_sliced { whole.slices.iter().map(extents_of).collect() } else { vec![Extents::new()] };
        let dims = dims_of(whole);
        let mut filled_bytes = 0;
        for extents in pieces {
            let region = Region::new(&extents, &dims).ok_or_else(|| self.damaged())?;
            let Some(overlap) = region.overlap(wanted) else { continue };
            let piece = if is_sliced {
                self.read_dense(&self.entry(&slice_key(tensor, &extents), tensor)?)?
            } else {
                self.read_dense(whole)?
            };
            if piece.dims != region.dims() {
                return Err(self.damaged());
            }
            filled_bytes += overlap.copy(&piece, &region, &mut result, wanted).ok_or_else(|| self.damaged())?;
        }
        if filled_bytes != result.bytes.len() {
            return Err(self.in_index(Fault::MissingSlice(tensor.to_owned())));
        }
        Ok(result)
    }
}

impl Checkpoint for Bundle {
    fn prefix(&self) -> &Path {
        &self.prefix
    }

    fn check(&self) -> Result<(), ReadError> {
        let opened = self.index()?;
        let current = table::read(&self.index_path()).map_err(|error| self.in_index(error.into()))?;
        if current != opened.file {
            return Err(self.in_index(Fault::Overwritten).into());
        }
        Ok(())
    }

    fn is_outdated(&self) -> bool {
        self.index.is_ok() && self.check().is_err()
    }

    fn read(&self, key: &str, extents: &Extents) -> Result<StoredTensor, ReadError> {
        let entry = self.entry(key.as_bytes(), key)?;
        let dtype = dtype_of(&entry);
        let dims = dims_of(&entry);
        let wanted = Region::new(extents, &dims).ok_or_else(|| self.in_index(Fault::OtherShape(key.to_owned())))?;
        let is_whole = entry.slices.is_empty() && wanted.is_all_of(&dims);
        if dtype == DType::STRING && is_whole {
            return Ok(self.read_strings(&entry)?);
        }
        if dtype.width().is_none() {
            return Err(CheckpointError::UnsupportedDType { tensor: key.to_owned(), dtype }.into());
        }
        let dense = if is_whole { self.read_dense(&entry)? } else { self.read_region(key, &entry, &wanted)? };
        Ok(StoredTensor { dtype, shape: dense.dims.clone().into(), value: AttrBuf::from_dense(dense) })
    }
}

fn with_suffix(prefix: &Path, suffix: &str) -> PathBuf {
    let mut path = prefix.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// Returns fewer than `size` bytes if the file ends first.
fn read_range(path: &Path, offset: u64, size: u64) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size.min(file.metadata()?.len()) as usize + Dense::HEADROOM)?;
    file.seek(SeekFrom::Start(offset))?;
    file.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn dtype_of(entry: &Entry) -> DType {
    DType::from_number(entry.dtype.into())
}

fn dims_of(entry: &Entry) -> Dims {
    entry.shape.iter().flat_map(|shape| &shape.dim).map(|dim| dim.size).collect()
}

/// The content of a tensor of strings.
struct Strings<'a> {
    values: Vec<&'a [u8]>,
    checksum: u32,
}

impl<'a> Strings<'a> {
    /// The lengths come first, then a checksum of the lengths, then the strings.
    fn split(mut rest: &'a [u8], count: i64) -> Option<Self> {
        let mut lengths = Vec::new();
        let mut checksum = 0;
        for _ in 0..count {
            let length = u32::try_from(decode_varint(&mut rest).ok()?).ok()?;
            // The entry's checksum takes each length as four bytes, and not as the varint that is stored.
            checksum = crc32c::crc32c_append(checksum, &length.to_le_bytes());
            lengths.push(length as usize);
        }
        checksum = crc32c::crc32c_append(checksum, rest);
        let _checksum_of_lengths = rest.split_off(..size_of::<u32>())?;
        let values = lengths.into_iter().map(|length| rest.split_off(..length)).collect::<Option<_>>()?;
        Some(Self { values, checksum })
    }
}

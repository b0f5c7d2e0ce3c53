//! Reads a checkpoint: `PREFIX.index` says where in the files `PREFIX.data-00000-of-00001` and so on each tensor is.
//!
//! The index is read when the model is opened, and a tensor when it is asked for. Its checksum then shows if the files
//! have been written meanwhile.

mod table;

use std::{
    fs::File,
    io,
    io::{Read, Seek, SeekFrom},
    ops::Range,
    path::{Path, PathBuf},
};

use bytes::Bytes;
use itertools::Itertools;
use prost::{Message, encoding::decode_varint};

use self::table::{Table, is_checksum};
use super::MAX_BYTES;
use crate::engine::{
    infer::Tensor,
    ir::{
        AttrBuf, Checkpoint, DType, Dense, Dims, Extents, ReadError, Shape, Stored,
        proto::{BundleEntryProto as Entry, BundleHeaderProto as Header, tensor_slice_proto::extent::HasLength},
    },
};

const TOO_LARGE: &str = "it exceeds the limit of 2 GiB, which is the most that a graph can hold";

#[derive(Debug)]
pub struct Bundle {
    prefix: PathBuf,
    index: Result<Index, String>,
}

#[derive(Debug)]
struct Index {
    file: Bytes,
    table: Table,
    shards: i32,
}

fn with_suffix(prefix: &Path, suffix: &str) -> PathBuf {
    let mut path = prefix.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

fn unreadable(path: &Path, error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => format!("{} is missing", path.display()),
        _ => format!("{} cannot be read: {error}", path.display()),
    }
}

impl Bundle {
    /// Takes the prefix, or any of the checkpoint's files. A fault shows only once a tensor is asked for.
    pub fn open(path: &Path) -> Self {
        let is_a_part = |ending: &str| ["index", "meta"].contains(&ending) || ending.starts_with("data-");
        let prefix = if path.extension().and_then(|ending| ending.to_str()).is_some_and(is_a_part) {
            path.with_extension("")
        } else {
            path.to_owned()
        };
        Self { index: Index::read(&prefix), prefix }
    }

    fn index_path(&self) -> PathBuf {
        with_suffix(&self.prefix, ".index")
    }

    fn damaged(&self) -> String {
        format!("{} is damaged", self.index_path().display())
    }

    fn entry(&self, key: &[u8], name: &str) -> Result<Entry, String> {
        let stored = self.index.as_ref()?.table.get(key).filter(|_| !key.is_empty());
        let stored = stored.ok_or_else(|| format!("{} has no tensor {name}", self.index_path().display()))?;
        Entry::decode(stored.clone()).map_err(|_| self.damaged())
    }

    /// The bytes of one entry, and a test of their checksum.
    fn content(&self, entry: &Entry, crc: impl Fn(&[u8]) -> Option<u32>) -> Result<Vec<u8>, String> {
        let path =
            with_suffix(&self.prefix, &format!(".data-{:05}-of-{:05}", entry.shard_id, self.index.as_ref()?.shards));
        let (offset, size) =
            u64::try_from(entry.offset).ok().zip(u64::try_from(entry.size).ok()).ok_or_else(|| self.damaged())?;
        let mut bytes = Vec::new();
        let read = File::open(&path).and_then(|mut file| {
            bytes.try_reserve_exact(size.min(file.metadata()?.len()).min(MAX_BYTES) as usize)?;
            file.seek(SeekFrom::Start(offset))?;
            file.take(size.min(MAX_BYTES)).read_to_end(&mut bytes)
        });
        match read.map_err(|error| unreadable(&path, &error))? as u64 {
            MAX_BYTES => Err(TOO_LARGE.to_owned()),
            length if length < size => Err(format!("{} is cut short", path.display())),
            _ if !crc(&bytes).is_some_and(|crc| is_checksum(entry.crc32c, crc)) => {
                Err(format!("{} is damaged: the checksum does not match", path.display()))
            }
            _ => Ok(bytes),
        }
    }

    fn dense(&self, entry: &Entry) -> Result<Dense, String> {
        let bytes = self.content(entry, |bytes| Some(crc32c::crc32c(bytes)))?;
        let dense = Dense { dtype: DType::from_number(entry.dtype.into()), dims: dims_of(entry), bytes };
        Some(dense).filter(|dense| dense.dtype.width().is_some() && dense.is_whole()).ok_or_else(|| self.damaged())
    }

    /// Puts a part together from the slices that a tensor is stored in, or cuts it out of the whole.
    fn part(&self, name: &str, whole: &Entry, wanted: &[Range<i64>]) -> Result<Dense, String> {
        let (dtype, all) = (DType::from_number(whole.dtype.into()), dims_of(whole));
        let lengths = |runs: &[Range<i64>]| runs.iter().map(|run| run.end - run.start).collect::<Dims>();
        if Tensor::new(dtype, lengths(wanted)).size().bytes > MAX_BYTES {
            return Err(TOO_LARGE.to_owned());
        }
        let mut part = Dense::zeros(dtype, lengths(wanted)).ok_or_else(|| self.damaged())?;
        let slices = whole.slices.iter().map(|slice| {
            let extents = slice.extent.iter().map(|extent| {
                extent.has_length.map(|HasLength::Length(length)| extent.start..extent.start.saturating_add(length))
            });
            Some(extents.collect::<Extents>())
        });
        let mut filled = 0;
        for extents in slices.chain(whole.slices.is_empty().then_some(None)) {
            let own = resolved(extents.as_ref().unwrap_or(&Vec::new()), &all).ok_or_else(|| self.damaged())?;
            let shared = own.iter().zip(wanted).map(|(a, b)| a.start.max(b.start)..a.end.min(b.end)).collect_vec();
            if shared.iter().any(Range::is_empty) {
                continue;
            }
            let entry = extents.map_or(Ok(whole.clone()), |extents| self.entry(&slice_key(name, &extents), name))?;
            let stored = Some(self.dense(&entry)?)
                .filter(|stored| stored.dims == lengths(&own))
                .ok_or_else(|| self.damaged())?;
            let from = |runs: &[Range<i64>]| {
                shared.iter().zip(runs).map(|(shared, run)| shared.start - run.start).collect_vec()
            };
            let (strides, corner) = (stored.strides(), from(wanted));
            let piece = stored.view(
                lengths(&shared),
                &strides,
                from(&own).iter().zip(&strides).map(|(at, stride)| at * stride).sum(),
            );
            filled += piece
                .and_then(|piece| part.paste(&piece, &corner).map(|()| piece.bytes.len()))
                .ok_or_else(|| self.damaged())?;
        }
        if filled == part.bytes.len() {
            Ok(part)
        } else {
            Err(format!("{} lacks a part of {name}", self.index_path().display()))
        }
    }
}

impl Index {
    fn read(prefix: &Path) -> Result<Self, String> {
        let path = with_suffix(prefix, ".index");
        let file: Bytes = match table::read(&path) {
            Err(_) if prefix.is_file() => {
                return Err(format!(
                    "{} has no index beside it; a checkpoint of one file, from before TensorFlow 0.12, is not read",
                    prefix.display()
                ));
            }
            read => read.map_err(|error| unreadable(&path, &error))?.into(),
        };
        let fault = |cause| format!("{} {cause}", path.display());
        let table = table::parse(&file).map_err(fault)?;
        match table.get(&[][..]).and_then(|header| Header::decode(header.clone()).ok()) {
            Some(Header { num_shards: shards, endianness: 0 }) => Ok(Self { file, table, shards }),
            Some(_) => Err(fault("is big-endian, which is not read")),
            None => Err(fault("is damaged: it has no header")),
        }
    }
}

impl Checkpoint for Bundle {
    fn prefix(&self) -> &Path {
        &self.prefix
    }

    fn check(&self) -> Result<(), ReadError> {
        let (path, index) = (self.index_path(), self.index.as_ref().map_err(String::clone)?);
        let is_same = table::read(&path).map_err(|error| unreadable(&path, &error))? == index.file;
        is_same
            .then_some(())
            .ok_or_else(|| format!("{} has been written since the model was opened", path.display()).into())
    }

    fn is_outdated(&self) -> bool {
        self.index.is_ok() && self.check().is_err()
    }

    fn read(&self, key: &str, extents: &Extents) -> Result<Stored, ReadError> {
        let entry = self.entry(key.as_bytes(), key)?;
        let (dtype, dims) = (DType::from_number(entry.dtype.into()), dims_of(&entry));
        let wanted = resolved(extents, &dims)
            .ok_or_else(|| format!("{} has {key} in another shape", self.index_path().display()))?;
        let is_whole = entry.slices.is_empty() && wanted.iter().zip(&dims).all(|(run, &size)| *run == (0..size));
        if dtype == DType::STRING && is_whole {
            let shape = Shape::from(dims.clone());
            let count = shape.elements().unwrap_or(-1);
            let bytes = self.content(&entry, |bytes| Some(split_strings(bytes, count)?.1))?;
            let (strings, _) = split_strings(&bytes, count).ok_or_else(|| self.damaged())?;
            return Ok(Stored { dtype, shape, value: AttrBuf::string_tensor(&dims, &strings) });
        }
        let dense = match dtype.width() {
            None => return Err(format!("{key} is stored as a {dtype}, in a form that is not read").into()),
            Some(_) if is_whole => self.dense(&entry)?,
            Some(_) => self.part(key, &entry, &wanted)?,
        };
        Ok(Stored { dtype, value: AttrBuf::dense_tensor(&dense), shape: dense.dims.into() })
    }
}

fn dims_of(entry: &Entry) -> Dims {
    entry.shape.iter().flat_map(|shape| &shape.dim).map(|dim| dim.size).collect()
}

/// A run for each axis; `None` if they do not lie in the tensor.
fn resolved(extents: &Extents, dims: &[i64]) -> Option<Vec<Range<i64>>> {
    (extents.is_empty() || extents.len() == dims.len()).then_some(())?;
    let run = |(axis, &size): (usize, &i64)| {
        Some(extents.get(axis).cloned().flatten().unwrap_or(0..size))
            .filter(|run| 0 <= run.start && run.start <= run.end && run.end <= size)
    };
    dims.iter().enumerate().map(run).collect()
}

/// The lengths come first, then their own checksum, then the strings. The whole's takes each length as four bytes.
fn split_strings(mut rest: &[u8], count: i64) -> Option<(Vec<&[u8]>, u32)> {
    let lengths: Vec<u32> =
        (0..count).map(|_| decode_varint(&mut rest).ok()?.try_into().ok()).collect::<Option<_>>()?;
    let crc = lengths.iter().fold(0, |crc, length| crc32c::crc32c_append(crc, &length.to_le_bytes()));
    let crc = crc32c::crc32c_append(crc, rest);
    rest.split_off(..4)?;
    Some((lengths.into_iter().map(|length| rest.split_off(..length as usize)).collect::<Option<_>>()?, crc))
}

/// The key of one slice: its tensor's name and its extents, in a code that sorts as they do.
fn slice_key(name: &str, extents: &Extents) -> Vec<u8> {
    let mut key = vec![0];
    key.extend(name.bytes().flat_map(|byte| [byte].into_iter().chain((byte == 0).then_some(0xff))));
    key.extend([0, 1]);
    key.extend(if extents.is_empty() { vec![0] } else { vec![1, extents.len() as u8] });
    for number in
        extents.iter().flat_map(|extent| extent.as_ref().map_or([0, -1], |run| [run.start, run.end - run.start]))
    {
        // As many leading ones as it takes bytes, then the number with its sign.
        let length = (64 - (number ^ number >> 63).leading_zeros() as usize) / 7 + 1;
        let marked = i128::from(number) ^ ((1 << length) - 1) << (7 * length);
        key.extend(&marked.to_be_bytes()[16 - length..]);
    }
    key
}

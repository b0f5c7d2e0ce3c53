//! Reading that stops at a limit, whatever a file claims its size to be.

use std::{fs::File, io, io::Read, path::Path};

use crate::base::words;

/// Protobuf's own limit on a message, and so on a graph and on any tensor in it.
pub const MAX_MESSAGE_BYTES: u64 = 2 << 30;

#[derive(Debug, thiserror::Error)]
#[error("it exceeds the limit of {}", words::bytes(*limit))]
struct TooLarge {
    limit: u64,
}

/// The file is never mapped, since users overwrite a file while it is open.
pub fn read_file(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let expected = file.metadata()?.len();
    read(file, expected, limit)
}

/// Past `limit`, the error is of the kind `FileTooLarge`.
pub fn read(mut source: impl Read, expected: u64, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if expected <= limit {
        bytes.try_reserve_exact(expected as usize)?;
        source.by_ref().take(limit).read_to_end(&mut bytes)?;
    }
    if expected > limit || source.read(&mut [0])? > 0 {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, TooLarge { limit }));
    }
    Ok(bytes)
}

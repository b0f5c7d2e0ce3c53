//! Reading that stops at a limit, whatever a file claims its size to be.

use std::{fs::File, io, io::Read, path::Path};

use crate::base::words;

/// Never mapped: users overwrite a file while it is open.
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
        let cause = format!("it exceeds the limit of {}", words::bytes(limit));
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    Ok(bytes)
}

#![no_main]

use std::{fs, sync::LazyLock};

use passlens::unstable::{engine::ir::Checkpoint, formats::Bundle};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    let data = include_bytes!("../../../../tests/suite/checkpoint/variables.data-00000-of-00001");
    fs::write(folder.path().join("own.data-00000-of-00001"), data).unwrap();
    folder
});

// The index says how the data is read, so the fuzzer varies the index.
libfuzzer_sys::fuzz_target!(|index: &[u8]| {
    let path = FOLDER.path().join("own.index");
    fs::write(&path, index).unwrap();
    let checkpoint = Bundle::open(&path);
    for key in ["filter/key", "bias", "words", "halves"] {
        for extents in [vec![], vec![Some(1..2)], vec![Some(1..2), None]] {
            let _ = checkpoint.read(key, &extents);
        }
    }
});

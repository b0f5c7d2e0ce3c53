//! Compiles `proto/` with protox, so that nobody needs protoc.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut schema = protox::compile(["saved_model.proto", "checkpoint.proto"], ["proto"])?;
    for file in &mut schema.file {
        file.source_code_info = None;
    }
    // The text format is driven by the same schema at run time.
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("schema.pb"), schema.encode_to_vec())?;
    prost_build::Config::new().bytes(["."]).btree_map(["."]).compile_fds(schema)?;
    Ok(())
}

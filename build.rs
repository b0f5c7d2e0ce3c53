//! Compiles `proto/` with protox, so that nobody needs protoc. It also writes the tables that each run would otherwise
//! have to make, and has the binary export what plugins call.

mod build {
    pub mod op_index;
    pub mod schema;
}

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

const OP_REGISTRY: &str = "assets/ops/registry.pb";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    println!("cargo::rerun-if-changed={OP_REGISTRY}");
    // What `include_dir!` embeds is no file that the compiler knows of.
    println!("cargo::rerun-if-changed=assets/lessons");
    println!("cargo::rerun-if-changed=python/passlens/scripts");
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        // All of `src/external/plugin/child/`, and not the library's `TF_InitGraph`, which would stand in for a plugin's own.
        for names in ["New*", "Delete*", "Get*", "Set*", "Message", "ForEachPayload", "InferStatically", "LookUpOpDef"]
        {
            println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol=TF_{names}");
        }
        #[cfg(unix)]
        link_to_plugin()?;
    }
    let mut schema = protox::compile(["saved_model.proto", "checkpoint.proto"], ["proto"])?;
    for file in &mut schema.file {
        file.source_code_info = None;
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("schema.pb"), schema.encode_to_vec())?;
    fs::write(out.join("schema.rs"), build::schema::source(&schema)?)?;
    fs::write(out.join("op_index.rs"), build::op_index::source(fs::read(OP_REGISTRY)?.into())?)?;
    prost_build::Config::new().bytes(["."]).btree_map(["."]).compile_fds(schema)?;
    Ok(())
}

/// maturin takes built files into a wheel only from `OUT_DIR`. So a link there leads to the plugin, which Cargo builds
/// after this script, on its way to the binary.
#[cfg(unix)]
fn link_to_plugin() -> Result<(), Box<dyn Error>> {
    let link = PathBuf::from(env::var("OUT_DIR")?).join("libpasslens.so");
    if !link.is_symlink() {
        std::os::unix::fs::symlink("../../../deps/libpasslens.so", link)?;
    }
    Ok(())
}

//! Bytes to models and back.
//!
//! From the bottom up:
//! - `files` reads and writes any file safely, and knows no model.
//! - `schema`, `fields` and `text` know protobuf.
//! - `parse` makes a model of bytes, `model_file` of one file, and `read` of whatever path the user names.
//! - `encode` makes bytes of a model, and `export` puts them in a file or a folder.
//! - `reread` makes a new model of one step, `strip` one without weights, and `piece` one of some nodes.
//! - `debug_info`, `event_log` and `timings` read what TensorFlow records of a run.
//! - `config_file`, `workspace`, `report` and `dump` are passlens's own files.

pub mod bridge_dumps;
mod checkpoint;
pub mod config_file;
mod containers;
pub mod debug_info;
pub mod dot;
pub mod dump;
mod dump_folder;
mod encode;
mod event_log;
mod export;
pub mod fields;
mod files;
pub mod flatten;
mod footprint;
mod foreign;
mod inputs;
mod meta_graph;
mod model_file;
mod parse;
mod parse_error;
pub mod piece;
mod read;
pub mod rejections;
pub mod report;
pub mod reread;
mod saved_model_files;
pub mod schema;
mod strip;
pub mod text;
pub mod timings;
mod validate;
pub mod workspace;

pub use self::{
    checkpoint::Bundle,
    containers::parse_library,
    dump_folder::capture,
    encode::{Encoding, encode_graph},
    export::{Exported, Format, OtherModel, RunOutput, export, export_run, export_stripped, output_format},
    files::{FileError, Staged, paths::is_same_file, unfinished},
    footprint::Footprint,
    foreign::is_keras_file,
    inputs::Inputs,
    parse::{parse_graph, parse_model},
    parse_error::ParseError,
    read::{read_alone, read_model, read_source, with_companions},
    saved_model_files::{folder_holding, folder_of, holds_model, is_part_of_model},
};

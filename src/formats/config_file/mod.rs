//! A [`Config`](crate::engine::driver::Config) as a TOML file. Its keys are the command line's options, and take the
//! same values.

mod error;
mod keys;
mod read;
mod write;

pub use self::{
    error::{ConfigFileError, Mistake},
    read::{from_table, parse, read, read_over, set},
    write::{to_table, to_toml, write},
};

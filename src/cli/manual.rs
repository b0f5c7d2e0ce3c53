//! `passlens completions` and `passlens manual`: the command line describes itself.

use std::{fs, io::Write, path::PathBuf};

use clap::Command;
use clap_complete::Shell;

use super::failure::Failure;
use crate::formats::FileError;

#[derive(clap::Args)]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: Shell,
}

#[derive(clap::Args)]
pub struct Pages {
    /// A folder, such as ~/.local/share/man/man1
    folder: PathBuf,
}

pub(super) fn completions(
    Completions { shell }: &Completions,
    mut command: Command,
    out: &mut impl Write,
) -> Result<(), Failure> {
    // The generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut command, "passlens", &mut script);
    Ok(out.write_all(&script)?)
}

pub(super) fn pages(Pages { folder }: &Pages, command: Command) -> Result<(), Failure> {
    fs::create_dir_all(folder).map_err(|error| FileError::new(folder, error))?;
    clap_mangen::generate_to(command, folder).map_err(|error| FileError::new(folder, error))?;
    Ok(())
}

//! `passlens completions` and `passlens manual`: the command line describes itself.

use std::{fs, io::Write, path::PathBuf};

use clap::CommandFactory;
use clap_complete::Shell;

use super::Failure;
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

pub(super) fn completions(Completions { shell }: &Completions, out: &mut impl Write) -> Result<(), Failure> {
    // The generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut super::Arguments::command(), "passlens", &mut script);
    Ok(out.write_all(&script)?)
}

pub(super) fn pages(Pages { folder }: &Pages) -> Result<(), Failure> {
    let outcome =
        fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(super::Arguments::command(), folder));
    Ok(outcome.map_err(|error| FileError::new(folder, error))?)
}

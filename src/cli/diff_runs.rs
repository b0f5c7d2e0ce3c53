//! `passlens diff --passes`: the same passes on two models, and what each comes to.

use std::{io, io::Write, path::Path};

use super::{
    failure::Failure,
    models::{read_single_graph, run_passes},
};
use crate::{
    engine::{
        driver::{Config, advice::Figures},
        ir::Model,
        trace::Swap,
    },
    formats::{FileError, reread},
};

/// The graph that the passes leave, and their figures.
pub fn result_of(file: &Path, config: &Config) -> Result<(Model, Figures), Failure> {
    let model = read_single_graph(file, config)?;
    let run = run_passes(file, &model, config)?.finished().map_err(|cause| FileError::new(file, cause))?;
    let result = reread::with_variables(&model, &run.cursor.graph).map_err(|cause| FileError::new(file, cause))?;
    Ok((result, Figures::of(&model, &run)))
}

pub fn print(figures: &Swap<Figures>, out: &mut impl Write) -> io::Result<()> {
    let Swap { before, after } = figures;
    writeln!(out, "After the passes:\n  A  {before}\n  B  {after}")?;
    writeln!(out, "From A to B: {}.", after.compared_with(before))
}

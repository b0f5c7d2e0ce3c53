//! `passlens backends`

use std::{io, io::Write, path::PathBuf, sync::atomic::AtomicBool};

use itertools::Itertools;
use serde::Serialize;

use super::{failure::Failure, models::read_single_graph, options::Options, progress};
use crate::{
    base::words,
    engine::driver::{Config, backends, backends::Backend},
    formats::FileError,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A GraphDef, MetaGraph or SavedModel
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Options,
}

/// Programs read this: keys may be added, and never changed.
#[derive(Serialize)]
struct Entry {
    pass: &'static str,
    working_nodes: usize,
    covered_nodes: usize,
    clusters: usize,
    pieces: usize,
    crossing_bytes: u64,
    crossing_bytes_exact: bool,
}

impl From<&Backend> for Entry {
    fn from(backend: &Backend) -> Self {
        Self {
            pass: backend.pass.name,
            working_nodes: backend.working,
            covered_nodes: backend.covered,
            clusters: backend.clusters,
            pieces: backend.pieces(),
            crossing_bytes: backend.crossing.bytes,
            crossing_bytes_exact: backend.crossing.exact,
        }
    }
}

pub(super) fn run(Arguments { file, json, options }: &Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let config = options.config()?;
    let model = read_single_graph(file, &config)?;
    let compared = progress::during("Running each backend".to_owned(), || {
        backends::compare(&model, &config, &AtomicBool::new(false))
    });
    let backends = compared.map_err(|cause| FileError::new(file, cause))?;
    if *json {
        let entries = backends.iter().map(Entry::from).collect_vec();
        serde_json::to_writer(&mut *out, &serde_json::json!({ "backends": entries })).map_err(io::Error::from)?;
        writeln!(out)?;
    } else {
        print(&backends, &config, out)?;
    }
    Ok(())
}

fn print(backends: &[Backend], config: &Config, out: &mut impl Write) -> io::Result<()> {
    let before = backends::shared_passes(config).iter().map(|pass| pass.name).join(",");
    let graph = if before.is_empty() { "the graph as it is".to_owned() } else { format!("the graph after {before}") };
    let working = words::count(backends.first().map_or(0, |backend| backend.working), "working node");
    writeln!(out, "For {}, {graph} has {working}.\n", config.target())?;
    writeln!(out, "{:<10}{:>16}{:>10}{:>8}  crossing per run", "backend", "covered", "clusters", "pieces")?;
    for backend in backends {
        let covered = format!("{} ({}%)", words::grouped(backend.covered), backend.percent_covered());
        let (clusters, pieces) = (words::grouped(backend.clusters), words::grouped(backend.pieces()));
        writeln!(out, "{:<10}{covered:>16}{clusters:>10}{pieces:>8}  {}", backend.pass.name, backend.crossing)?;
    }
    for backend in backends {
        if let Some(hint) = backend.preparation {
            writeln!(out, "{} expects another graph. {}", backend.pass.name, hint.text)?;
        }
    }
    Ok(())
}

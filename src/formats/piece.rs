//! Cuts some nodes out of a model, as a graph that runs by itself.
//!
//! The piece has the marked nodes, the nodes between them, and their weights as constants. Any other tensor that they
//! read becomes a placeholder.

use std::sync::atomic::AtomicBool;

use itertools::Itertools;

use super::{reread, reread::RereadError};
use crate::engine::{
    driver::{Config, Run, RunError, run},
    infer::State,
    ir::{DType, Graph, Model, NameError, NodeId, Output, ancestors, between, sorted_near_file_order},
    passes::prepare::{freeze, inline, prune},
};

#[derive(Debug, thiserror::Error)]
pub enum PieceError {
    #[error(transparent)]
    Reread(#[from] RereadError),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Name(#[from] NameError),
    #[error("`{0}` cannot be cut out: it is in a loop, a branch or a dataset, or the fetches do not need it")]
    OutOfReach(String),
    #[error("the piece needs the variable `{0}`, which cannot be frozen; the pass freeze says why")]
    Variable(String),
}

/// `graph` is the model's, at any step of a run with `config`. The piece's warnings say what it lacks.
pub fn cut_out(
    model: &Model,
    config: &Config,
    graph: &Graph,
    marked: &[NodeId],
    cancelled: &AtomicBool,
) -> Result<Model, PieceError> {
    let names = marked.iter().map(|&id| graph.full_name(id)).collect_vec();
    // A node of a function cannot be fetched, so it is reached through the model's own fetches.
    let are_fetchable = marked.iter().all(|&id| graph.body_of(id).is_none());
    let mut flattening = Config {
        passes: vec![&inline::PASS, &freeze::PASS, &prune::PASS],
        signature: config.signature.clone(),
        fetch: if are_fetchable { names.clone() } else { config.fetch.clone() },
        ..Config::default()
    };
    flattening.settings.get_mut::<inline::Settings>().aggressive = true;
    let mut whole = reread::with_variables(model, graph)?;
    let why_no_values = match &model.checkpoint {
        Some(checkpoint) => checkpoint.check().err().map(|cause| cause.to_string()),
        None => Some("no checkpoint comes with the file".to_owned()),
    };
    if why_no_values.is_some() {
        whole.checkpoint = None;
    }
    let flat = run_to_the_end(&whole, &flattening, cancelled)?;

    let mut copies = Vec::new();
    for name in names {
        let id = flat.cursor.graph.resolve(&name)?.node;
        if flat.cursor.graph.body_of(id).is_some() || !flat.cursor.graph.contains(id) {
            return Err(PieceError::OutOfReach(name));
        }
        copies.push(id);
    }
    let members = between(&flat.cursor.graph, &copies);
    let cutting = config_for_cut(&flat.cursor, &members);
    let uncut = reread::graph_alone(&whole, &flat.cursor.graph)?;
    let mut piece = reread::graph_alone(&uncut, &run_to_the_end(&uncut, &cutting, cancelled)?.cursor.graph)?;
    if let Some(cause) = why_no_values {
        if any_needs_variable(&flat.cursor.graph, &members) {
            let warning = format!("the variables have no values, so the piece takes its weights as inputs: {cause}");
            piece.warnings.push(warning);
        }
    } else if let Some(variable) = piece.graph.ids().find(|&id| piece.graph[id].op.is_variable()) {
        return Err(PieceError::Variable(piece.graph[variable].name.to_string()));
    }
    Ok(piece)
}

fn any_needs_variable(graph: &Graph, nodes: &[NodeId]) -> bool {
    let is_needed = ancestors(graph, nodes.iter().copied());
    graph.ids().any(|id| is_needed[id.index()] && graph[id].op.is_variable())
}

fn run_to_the_end(model: &Model, config: &Config, cancelled: &AtomicBool) -> Result<Run, RunError> {
    run::run(model, config, cancelled)?.finished()
}

/// Feeds what comes into the members, and fetches what leaves them.
fn config_for_cut(State { graph, shapes }: &State, members: &[NodeId]) -> Config {
    let is_member = |id: NodeId| members.binary_search(&id).is_ok();
    let mut varies = vec![false; graph.id_bound()];
    for id in sorted_near_file_order(graph).order {
        let node = &graph[id];
        let is_source = node.op.name().starts_with("Placeholder") || !node.op.is_pure();
        varies[id.index()] = is_source || node.data_inputs().iter().any(|input| varies[input.node.index()]);
    }

    let mut config = Config { passes: vec![&prune::PASS], ..Config::default() };
    let spelled = |tensor: Output| graph.spell(tensor).to_string();
    for &id in members {
        for &input in graph[id].data_inputs() {
            if !is_member(input.node) && varies[input.node.index()] && shapes[input].dtype != DType::RESOURCE {
                config.feed.insert(spelled(input), shapes[input].shape.clone());
            }
        }
        let leaving = graph.data_readers(id).filter(|reader| !is_member(reader.node));
        config.fetch.extend(leaving.map(|reader| graph.source(reader)).sorted().dedup().map(spelled));
        if graph.data_readers(id).next().is_none() {
            config.fetch.push(spelled(id.output(0)));
        }
    }
    config
}

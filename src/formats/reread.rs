//! A model at some step of its trace, as a new model: what anyone would get who read its export.

use std::io;

use super::{
    ParseError,
    encode::{Encoding, encode_graph, encode_meta_graph},
    meta_graph::MetaFields,
    parse_model,
    strip::Stripper,
};
use crate::engine::ir::{Container, Graph, Model};

#[derive(Debug, thiserror::Error)]
pub enum RereadError {
    #[error(transparent)]
    Encode(#[from] io::Error),
    #[error(transparent)]
    Parse(#[from] ParseError),
}

fn encoded(model: &Model, graph: &Graph) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    encode_graph(model, graph, Encoding::Binary, &mut bytes)?;
    Ok(bytes)
}

pub fn graph_alone(model: &Model, graph: &Graph) -> Result<Model, RereadError> {
    Ok(parse_model(encoded(model, graph)?.into())?)
}

/// [`graph_alone`], with seeded values in its large constants. Its warnings say what is still real.
pub fn without_weights(model: &Model, graph: &Graph) -> Result<Model, RereadError> {
    let mut stripper = Stripper::default();
    let mut stripped = parse_model(stripper.strip_graph(&encoded(model, graph)?).into())?;
    stripped.warnings.push(stripper.summary());
    Ok(stripped)
}

/// With the signatures, the saver and the checkpoint.
pub fn with_variables(model: &Model, graph: &Graph) -> Result<Model, RereadError> {
    let mut new = if model.container == Container::GraphDef {
        graph_alone(model, graph)?
    } else {
        let mut bytes = Vec::new();
        encode_meta_graph(model, graph, &MetaFields::new(model, graph), &mut bytes)?;
        parse_model(bytes.into())?
    };
    new.checkpoint.clone_from(&model.checkpoint);
    Ok(new)
}

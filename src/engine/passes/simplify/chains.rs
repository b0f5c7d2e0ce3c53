//! The rules for reshapes and transposes that follow each other, or that move nothing.

use itertools::Itertools;

use super::{
    codes,
    proposal::{Change, NewConstant, Proposal, Rule},
    site::Site,
};
use crate::engine::{
    ir::{Input, NodeId, Output, Permutation, Shape, shape::UNKNOWN},
    trace::{Code, Evidence, Remark},
};

pub static RULES: &[Rule] = &[
    |site| Ok(constant_shape(site)),
    |site| Ok(reshapes(site)),
    |site| Ok(unit_axis_pair(site)),
    |site| Ok(transposes(site)),
];

const RESHAPES: [&str; 3] = ["Reshape", "Squeeze", "ExpandDims"];

fn is_well_formed(site: Site, op: &str) -> bool {
    site.node.is(op) && site.node.inputs_fit_signature()
}

fn proposal(site: Site, code: &'static Code, changes: Vec<Change>, above: Option<NodeId>, message: String) -> Proposal {
    let remark = Remark::applied(code, site.id, message).with_evidence(Evidence::related("above", above));
    Proposal { changes, remark }
}

/// Keras builds a `Reshape`'s shape from the batch size in each run. A -1 stands for that size just as well.
fn constant_shape(site: Site) -> Option<Proposal> {
    if !is_well_formed(site, "Reshape") {
        return None;
    }
    let computed = site.node.input(1)?;
    // A constant could not stand in a loop, or wait for a side effect.
    if site.constant(computed).is_some() || site.context.follows_effect(computed.node) {
        return None;
    }
    let fact = site.fact(computed)?;
    let sizes =
        fact.value.as_ref()?.iter().map(|size| size.and_then(|size| size.int()).unwrap_or(UNKNOWN)).collect_vec();
    if !fact.dtype.is_index() || fact.shape.rank() != Some(1) || sizes.iter().filter(|&&size| size <= 0).count() > 1 {
        return None;
    }
    let message = format!(
        "`{}` no longer computes its shape, because all but one of the sizes in {} are known.",
        site.node.name,
        Shape::from(&sizes[..])
    );
    let change = Change::ReadConstant(Input::new(site.id, 1), NewConstant::indices("shape", fact.dtype, &sizes));
    Some(proposal(site, &codes::SHAPE_FIXED, vec![change], None, message))
}

/// A `Reshape` needs no reshape before it, and is not needed itself if its input has its shape.
fn reshapes(site: Site) -> Option<Proposal> {
    if !is_well_formed(site, "Reshape") {
        return None;
    }
    let input = site.node.input(0)?;
    let above = site.passable(input, &RESHAPES);
    let source = above.map_or(input, |above| site.graph[above].inputs()[0]);
    let mut changes = Vec::new();
    if above.is_some() {
        changes.push(Change::Read(Input::new(site.id, 0), source));
    }
    let (name, source_name) = (&site.node.name, &site.graph[source.node].name);
    let message = if are_same_in_every_run(&site.shape(source), &site.shape(site.id.output(0))) {
        changes.push(Change::Bypass(site.id, 0));
        format!("`{name}` is not needed, because `{source_name}` has that shape already.")
    } else {
        format!("`{name}` now reshapes `{source_name}` in one step, without `{}`.", site.graph[above?].name)
    };
    Some(proposal(site, &codes::CHAIN_SHORTENED, changes, above, message))
}

/// For two shapes with equally many elements, so that one open size must be the same in both.
fn are_same_in_every_run(before: &Shape, after: &Shape) -> bool {
    before == after && before.dims().is_some_and(|dims| dims.iter().filter(|&&size| size <= 0).count() <= 1)
}

/// A `Squeeze` and an `ExpandDims` of the same axis, in either order, as between two 1-D convolutions.
fn unit_axis_pair(site: Site) -> Option<Proposal> {
    let opposite = match site.node.op.name() {
        "Squeeze" => "ExpandDims",
        "ExpandDims" => "Squeeze",
        _ => return None,
    };
    let above = site.passable(site.node.input(0)?, &[opposite])?;
    let source = site.graph[above].inputs()[0];
    let rank = site.shape(source).rank()? + usize::from(opposite == "ExpandDims");
    if site.unit_axis(site.id, rank)? != site.unit_axis(above, rank)? {
        return None;
    }
    Some(undoing(site, above, source))
}

fn undoing(site: Site, above: NodeId, source: Output) -> Proposal {
    let message = format!("`{}` only undoes `{}`, so its readers skip both.", site.node.name, site.graph[above].name);
    let changes = vec![Change::Read(Input::new(site.id, 0), source), Change::Bypass(site.id, 0)];
    proposal(site, &codes::CHAIN_SHORTENED, changes, Some(above), message)
}

fn transposes(site: Site) -> Option<Proposal> {
    if !is_well_formed(site, "Transpose") {
        return None;
    }
    let name = &site.node.name;
    let own = Permutation::new(&site.ints(site.id, 1)?)?;
    if own.is_identity() {
        let message = format!("The Transpose `{name}` changes nothing, because it moves no axis.");
        return Some(proposal(site, &codes::NEUTRAL_DROPPED, vec![Change::Bypass(site.id, 0)], None, message));
    }
    let above = site.passable(site.node.input(0)?, &["Transpose"])?;
    let earlier = Permutation::new(&site.ints(above, 1)?).filter(|earlier| earlier.rank() == own.rank())?;
    let source = site.graph[above].inputs()[0];
    let both = earlier.then(own);
    if both.is_identity() {
        return Some(undoing(site, above, source));
    }
    let dtype = site.constant(site.node.input(1)?)?.dtype;
    let axes = both.axes().map(|axis| axis as i64).collect_vec();
    let changes = vec![
        Change::Read(Input::new(site.id, 0), source),
        Change::ReadConstant(Input::new(site.id, 1), NewConstant::indices("perm", dtype, &axes)),
    ];
    let message =
        format!("`{name}` now transposes by {both}, and so does the work of `{}` too.", site.graph[above].name);
    Some(proposal(site, &codes::CHAIN_SHORTENED, changes, Some(above), message))
}

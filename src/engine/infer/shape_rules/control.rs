//! Ops that pass tensors on: identities, Switch and Merge, and calls to functions.

use std::rc::Rc;

use itertools::Itertools;

use crate::engine::infer::{Site, site::Fact};

pub fn forward(site: &Site) -> Option<()> {
    site.forward(0, 0)
}

pub fn forward_each(site: &Site) -> Option<()> {
    for port in 0..site.output_count() {
        site.forward(port, port);
    }
    Some(())
}

pub fn shaped_like_inputs(site: &Site) -> Option<()> {
    (0..site.output_count()).try_for_each(|port| site.alias(port, port))
}

pub fn switch(site: &Site) -> Option<()> {
    for port in 0..site.output_count() {
        site.forward(0, port);
    }
    Some(())
}

pub fn merge(site: &Site) -> Option<()> {
    site.set(1, []);
    let reached = (0..site.input_count()).filter(|&index| site.is_reached(index));
    // The first time round, a loop has its initial value.
    if let Ok(only) = reached.clone().exactly_one() {
        site.alias(only, 0);
    }
    let mut reached = reached.map(|index| site.fact(index));
    let first = reached.next()??;
    let either = reached.try_fold(first.relax(first), |either, fact| Some(either.relax(fact?)))?;
    adopt(site, 0, &either)
}

pub fn ensure_shape(site: &Site) -> Option<()> {
    let shape = site.merge(site.shape(0), &site.node.attr("shape")?.shape()?)?;
    site.demand(0, &shape);
    site.set(0, shape)?;
    site.keep_value()
}

/// The shapes that the `output_shapes` attribute promises, on top of what is known.
pub fn listed_shapes(site: &Site) -> Option<()> {
    site.believes_claims()?;
    site.node.attr("output_shapes")?.shapes().enumerate().try_for_each(|(port, promised)| {
        site.edit(port, |fact| fact.shape = fact.shape.merge(&promised).unwrap_or(promised))
    })
}

fn adopt(site: &Site, port: usize, result: &Fact) -> Option<()> {
    site.edit(port, |fact| *fact = Fact { dtype: fact.dtype, ..result.clone() })
}

fn adopt_all(site: &Site, results: &[Fact]) -> Option<()> {
    results.iter().enumerate().try_for_each(|(port, result)| adopt(site, port, result))
}

fn arguments(site: &Site, first: usize) -> Vec<Fact> {
    (first..site.input_count()).map(|index| site.fact(index).cloned().unwrap_or_default()).collect()
}

fn relaxed(a: &[Fact], b: &[Fact]) -> Option<Rc<[Fact]>> {
    (a.len() == b.len()).then(|| a.iter().zip(b).map(|(a, b)| a.relax(b)).collect())
}

pub fn call(site: &Site) -> Option<()> {
    call_named(site, site.node.attr("f")?.function_name()?)
}

pub fn call_named(site: &Site, function: &str) -> Option<()> {
    looks_inside(site)?;
    adopt_all(site, &site.callees.call(function, arguments(site, 0))?)
}

/// Grappler hands its layout pass the functions' signatures without their bodies.
fn looks_inside(site: &Site) -> Option<()> {
    (!site.view().is_grapplers()).then_some(())
}

pub fn branch(site: &Site) -> Option<()> {
    let any_branch = || {
        looks_inside(site)?;
        let named = ["then_branch", "else_branch"].into_iter().filter_map(|key| site.node.attr(key)?.function_name());
        let listed = site.node.attr("branches").into_iter().flat_map(|attr| attr.function_names());
        let results = named.chain(listed).map(|function| site.callees.call(function, arguments(site, 1)));
        adopt_all(site, &results.reduce(|a, b| relaxed(&a?, &b?))??)
    };
    any_branch();
    listed_shapes(site)
}

pub fn repeat(site: &Site) -> Option<()> {
    let any_iteration = || {
        looks_inside(site)?;
        let body = site.node.attr("body")?.function_name()?;
        let initial = arguments(site, 0);
        let mut state = relaxed(&initial, &initial)?;
        loop {
            let wider = relaxed(&state, &site.callees.call(body, state.to_vec())?)?;
            if wider == state {
                return adopt_all(site, &state);
            }
            state = wider;
        }
    };
    if any_iteration().is_none() && site.node.attr("output_shapes")?.shapes().next().is_none() {
        // TensorFlow takes a loop without this attribute to keep its shapes, and so does Grappler.
        return looks_inside(site).is_none().then(|| shaped_like_inputs(site))?;
    }
    listed_shapes(site)
}

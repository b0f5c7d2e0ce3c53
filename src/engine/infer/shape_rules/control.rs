//! Ops that pass tensors on: identities, Switch and Merge, and calls to functions.

use std::rc::Rc;

use itertools::Itertools;

use crate::engine::infer::{Fact, Site, fact::merge_preferring};

pub fn forward(site: &Site) -> Option<()> {
    site.forward(0, 0)
}

/// Each output is the input at the same position.
pub fn forward_each(site: &Site) -> Option<()> {
    for port in 0..site.output_count() {
        site.forward(port, port);
    }
    Some(())
}

/// Each output has the shape of the input at the same position.
pub fn shaped_like_inputs(site: &Site) -> Option<()> {
    for port in 0..site.output_count() {
        site.copy_shape(port, port)?;
    }
    Some(())
}

pub fn switch(site: &Site) -> Option<()> {
    for port in 0..site.output_count() {
        site.forward(0, port);
    }
    Some(())
}

/// Output 0 is any of the inputs, and output 1 says which.
pub fn merge(site: &Site) -> Option<()> {
    site.set(1, []);
    let mut inferred_inputs = (0..site.input_count()).filter(|&index| site.is_input_inferred(index));
    // The first time round, a loop has only its initial value.
    if let Ok(only) = inferred_inputs.clone().exactly_one() {
        site.copy_shape(only, 0);
    }
    // Relaxing a fact with itself drops its value.
    let first = site.fact(inferred_inputs.next()?)?;
    let mut any_input = first.relax(first);
    for index in inferred_inputs {
        any_input = any_input.relax(site.fact(index)?);
    }
    site.set_fact(0, &any_input)
}

pub fn ensure_shape(site: &Site) -> Option<()> {
    let shape = site.merge(site.shape(0), &site.node.attr("shape")?.shape()?)?;
    site.require_shape(0, &shape);
    site.set(0, shape)?;
    site.keep_value()
}

/// Adds the shapes of the attribute `output_shapes` to what is known.
pub fn declared_output_shapes(site: &Site) -> Option<()> {
    if !site.trusts_declared_shapes() {
        return None;
    }
    for (port, declared) in site.node.attr("output_shapes")?.shapes().enumerate() {
        site.edit(port, |fact| fact.shape = merge_preferring(&declared, &fact.shape))?;
    }
    Some(())
}

/// Grappler hands its layout pass the functions' signatures without their bodies.
fn sees_function_bodies(site: &Site) -> bool {
    !site.view.is_grapplers()
}

fn set_results(site: &Site, results: &[Fact]) -> Option<()> {
    for (port, result) in results.iter().enumerate() {
        site.set_fact(port, result)?;
    }
    Some(())
}

/// The facts of the inputs from `first_input` on.
fn arguments(site: &Site, first_input: usize) -> Vec<Fact> {
    (first_input..site.input_count()).map(|index| site.fact(index).cloned().unwrap_or_default()).collect()
}

/// What holds for either of two lists of tensors.
fn relax_each(a: &[Fact], b: &[Fact]) -> Option<Rc<[Fact]>> {
    if a.len() != b.len() {
        return None;
    }
    Some(a.iter().zip(b).map(|(a, b)| a.relax(b)).collect())
}

pub fn call(site: &Site) -> Option<()> {
    call_named(site, site.node.attr("f")?.function_name()?)
}

pub fn call_named(site: &Site, function: &str) -> Option<()> {
    if !sees_function_bodies(site) {
        return None;
    }
    set_results(site, &site.callees.call(function, arguments(site, 0))?)
}

/// `If` and `Case`.
pub fn branch(site: &Site) -> Option<()> {
    if sees_function_bodies(site)
        && let Some(results) = results_of_any_branch(site)
    {
        set_results(site, &results);
    }
    declared_output_shapes(site)
}

fn results_of_any_branch(site: &Site) -> Option<Rc<[Fact]>> {
    let of_if = ["then_branch", "else_branch"].into_iter().filter_map(|key| site.node.attr(key)?.function_name());
    let of_case = site.node.attr("branches").into_iter().flat_map(|attr| attr.function_names());
    // Input 0 chooses the branch.
    let results_by_branch = of_if.chain(of_case).map(|function| site.callees.call(function, arguments(site, 1)));
    results_by_branch.reduce(|a, b| relax_each(&a?, &b?)).flatten()
}

pub fn while_loop(site: &Site) -> Option<()> {
    if sees_function_bodies(site) {
        if let Some(variables) = variables_in_any_iteration(site) {
            set_results(site, &variables);
        }
    } else if site.node.attr("output_shapes")?.shapes().next().is_none() {
        // TensorFlow takes a loop with no `output_shapes` to keep its shapes, and so does Grappler.
        return shaped_like_inputs(site);
    }
    declared_output_shapes(site)
}

/// Widens the facts of the loop variables until another iteration changes nothing.
fn variables_in_any_iteration(site: &Site) -> Option<Rc<[Fact]>> {
    let body = site.node.attr("body")?.function_name()?;
    let initial = arguments(site, 0);
    let mut variables = relax_each(&initial, &initial)?;
    loop {
        let after_iteration = site.callees.call(body, variables.to_vec())?;
        let widened = relax_each(&variables, &after_iteration)?;
        if widened == variables {
            return Some(variables);
        }
        variables = widened;
    }
}

//! The changes that are worth a trial, the most promising first.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{
    ChangeKind,
    change::Change,
    figures::{Figures, loose_ops},
    recipes,
    walls::{in_the_way_of, layers_of, ops_of},
};
use crate::{
    base::words,
    engine::{
        driver::{Config, Run, strategies},
        infer::cost::ASSUMED_SIZE,
        ir::{DType, Model, Node, NodeId, Shape, shape::UNKNOWN},
        passes::simplify,
        trace::{Evidence, Fix, PassRecord, Remark, Weight},
    },
};

/// Of the groups of ops for which there is no recipe, only the most frequent are tried.
const MOST_WITHOUT_RECIPE: usize = 4;
/// One transpose into the network and one out of it are what any strategy needs.
const USUAL_TRANSPOSES: usize = 2;

pub struct Candidate {
    pub kind: ChangeKind,
    pub change: Change,
    pub nodes: Vec<NodeId>,
    pub message: String,
}

pub fn for_run(model: &Model, config: &Config, run: &Run, figures: &Figures) -> Vec<Candidate> {
    let mut candidates = fixes(run);
    candidates.extend(plain_padding(run, figures));
    let mut without_recipe = Vec::new();
    for record in &run.trace.passes {
        let (known, unknown) = supports(model, run, record);
        candidates.extend(known);
        without_recipe.extend(unknown.into_iter().take(MOST_WITHOUT_RECIPE));
    }
    candidates.extend(other_strategy(config, run));
    candidates.extend(recipes_for_remarks(model, config, run, figures));
    candidates.extend(flags(model, run));
    candidates.extend(fixed_shapes(model, run, figures));
    candidates.extend(without_recipe);
    candidates
}

/// The fixes that the remarks offer. Passes to run first come first, since they change what all others do.
fn fixes(run: &Run) -> Vec<Candidate> {
    let mut by_fix: Vec<(&Fix, Vec<&Remark>)> = Vec::new();
    for remark in run.trace.remarks.iter().filter(|remark| remark.is_missed()) {
        let Some(fix) = remark.fix() else { continue };
        match by_fix.iter_mut().find(|(known, _)| *known == fix) {
            Some((_, remarks)) => remarks.push(remark),
            None => by_fix.push((fix, vec![remark])),
        }
    }
    let mut candidates = Vec::new();
    for (fix, remarks) in by_fix {
        // A remark's hint speaks of its own node, and would say little here.
        let (kind, message) = match fix {
            Fix::RunFirst(passes) => {
                (ChangeKind::Passes, format!("Run the passes {} first.", passes.iter().map(|pass| pass.name).join(",")))
            }
            Fix::Set { key, value } => {
                let by_title = remarks.iter().counts_by(|remark| remark.code.title);
                let (title, _) = by_title.into_iter().max_by_key(|&(title, count)| (count, title)).unwrap_or_default();
                (ChangeKind::Setting, format!("Set {key}={value}, against the miss “{title}”."))
            }
        };
        let nodes = remarks.iter().filter_map(|remark| remark.subject.node()).collect();
        candidates.push(Candidate { kind, change: fix.into(), nodes, message });
    }
    candidates.sort_by_key(|candidate| (candidate.kind != ChangeKind::Passes, Reverse(candidate.nodes.len())));
    candidates
}

/// A backend may refuse the `EXPLICIT` padding that `simplify` has given a convolution.
fn plain_padding(run: &Run, figures: &Figures) -> Option<Candidate> {
    if !figures.has_backend || run.trace.passes.iter().all(|record| *record.pass != simplify::PASS.info) {
        return None;
    }
    let mut nodes = loose_ops(run);
    nodes.retain(|&id| run.cursor.graph[id].attr("explicit_paddings").is_some_and(|pads| !pads.ints().is_empty()));
    if nodes.is_empty() {
        return None;
    }
    Some(Candidate {
        kind: ChangeKind::Setting,
        change: Change::Set { key: "simplify.explicit_padding", value: "false" },
        nodes,
        message: "Let a Pad stay a node, since the backend refuses a convolution with EXPLICIT padding.".to_owned(),
    })
}

fn other_strategy(config: &Config, run: &Run) -> Option<Candidate> {
    let record = strategies::record_in(&run.trace)?;
    let left = run.trace.phases[record.phases.clone()].last()?.tally.copying;
    if strategies::runs_optimal(config) || left <= USUAL_TRANSPOSES {
        return None;
    }
    Some(Candidate {
        kind: ChangeKind::Setting,
        change: Change::Set { key: "layout.strategy", value: "optimal" },
        nodes: Vec::new(),
        message: "Export with the optimal layout strategy, which places the transposes better than Grappler."
            .to_owned(),
    })
}

/// What would follow if a pass supported the ops in its way: the candidates that have a recipe, and the others.
fn supports(model: &Model, run: &Run, record: &PassRecord) -> (Vec<Candidate>, Vec<Candidate>) {
    let mut walls = in_the_way_of(run, record);
    // The model's author cannot replace what an earlier pass has put in.
    walls.retain(|wall| wall.iter().all(|&id| run.is_of_network(id)));
    if walls.is_empty() {
        return (Vec::new(), Vec::new());
    }
    let paddings = recipes::SamePaddings::of(&run.cursor);
    let with_ops = walls.iter().map(|wall| (ops_of(run, wall), wall)).collect_vec();
    let mut op_sets = with_ops.iter().map(|(ops, _)| ops.clone()).counts().into_iter().collect_vec();
    op_sets.sort_by(|(a, count_a), (b, count_b)| count_b.cmp(count_a).then(a.cmp(b)));

    let (mut known, mut unknown) = (Vec::new(), Vec::new());
    for (ops, _) in op_sets {
        // The trial assumes these ops wherever they are, so the advice must name every wall that falls in it.
        let falling = with_ops.iter().filter(|(own, _)| own.iter().all(|op| ops.contains(op))).map(|&(_, wall)| wall);
        let mut by_recipe: Vec<(&recipes::Recipe, Vec<NodeId>)> = Vec::new();
        let mut others = Vec::new();
        for wall in falling.clone() {
            let matched =
                wall.iter().find_map(|&id| Some((recipes::for_node(record.pass, &run.cursor, &paddings, id)?, id)));
            match matched {
                Some((recipe, id)) => match by_recipe.iter_mut().find(|(other, _)| other.name == recipe.name) {
                    Some((_, nodes)) => nodes.push(id),
                    None => by_recipe.push((recipe, vec![id])),
                },
                None => others.extend(wall),
            }
        }
        let mut sentences =
            by_recipe.iter().map(|(recipe, nodes)| recipe.message(&layers_of(model, run, nodes))).collect_vec();
        // Loops, state and savers are not a matter of choosing other ops.
        if others.iter().any(|&id| !run.cursor.graph[id].op.is_pure() || is_control_flow(&run.cursor.graph[id])) {
            continue;
        }
        if !others.is_empty() {
            sentences.push(without_recipe(model, run, record, &others));
        }
        let candidate = Candidate {
            kind: ChangeKind::Model,
            change: Change::AssumeSupported { pass: record.pass, ops: ops.clone() },
            nodes: falling.flatten().copied().collect(),
            message: sentences.join(" "),
        };
        if by_recipe.is_empty() { unknown.push(candidate) } else { known.push(candidate) }
    }
    (known, unknown)
}

fn is_control_flow(node: &Node) -> bool {
    matches!(node.op.name(), "Enter" | "Exit" | "LoopCond" | "Merge" | "NextIteration" | "Switch")
        || !node.callees().is_empty()
}

fn without_recipe(model: &Model, run: &Run, record: &PassRecord, nodes: &[NodeId]) -> String {
    let ops = ops_of(run, nodes);
    let listed = words::and_list(&ops.iter().map(String::as_str).collect_vec());
    let together = if ops.len() > 1 { " They are in the way together." } else { "" };
    format!("Replace {listed} in {} by ops that {} takes.{together}", layers_of(model, run, nodes), record.pass.name)
}

fn recipes_for_remarks(model: &Model, config: &Config, run: &Run, figures: &Figures) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    // Both such recipes spare transposes or maps, and reading the recipes takes longer than this test.
    let may_spare_transposes = figures.transposed.bytes > 0 && config.target().has_tensor_cores();
    if !may_spare_transposes && figures.per_element == 0 {
        return candidates;
    }
    for recipe in recipes::all() {
        let (Some(code), Some((key, value))) = (&recipe.code, recipe.setting()) else { continue };
        let remarks = run.trace.remarks.iter().filter(|remark| remark.code.id == code).collect_vec();
        if remarks.is_empty() {
            continue;
        }
        let nodes = remarks.iter().filter_map(|remark| remark.subject.node()).collect_vec();
        let message = recipe.message(&layers_of(model, run, &nodes));
        candidates.push(Candidate { kind: ChangeKind::Model, change: Change::Set { key, value }, nodes, message });
    }
    candidates
}

/// The name by which a user feeds an input: its key in a signature, if it has one.
fn feed_name(model: &Model, id: NodeId) -> String {
    match model.port_name(id) {
        Some(key) if model.graph.find(key).is_none() => key.to_owned(),
        _ => model.graph[id].name.to_string(),
    }
}

/// An input such as `training`, which chooses among branches.
fn flags(model: &Model, run: &Run) -> Vec<Candidate> {
    let is_open_flag = |remark: &&Remark| remark.code == &simplify::codes::FLAG_OPEN && remark.weight == Weight::Costly;
    let inputs = run.trace.remarks.iter().filter(is_open_flag).flat_map(|remark| &remark.evidence);
    let mut candidates = Vec::new();
    for id in inputs.flat_map(Evidence::nodes).unique() {
        if id.index() < model.graph.id_bound() && run.cursor.shapes[id.output(0)].dtype == DType::BOOL {
            let input = feed_name(model, id);
            let message = format!("If the input {input} is always false, bind it, and its other branches go.");
            let change = Change::Bind { input, value: "false" };
            candidates.push(Candidate { kind: ChangeKind::Feed, change, nodes: vec![id], message });
        }
    }
    candidates
}

/// Gives each open size of the inputs a value. Only a backend can gain from that.
fn fixed_shapes(model: &Model, run: &Run, figures: &Figures) -> Option<Candidate> {
    let mut nodes = Vec::new();
    let mut shapes = Vec::new();
    let mut has_open_size = false;
    for &id in &run.roles.inputs {
        let Some(dims) = run.cursor.shapes[id.output(0)].shape.dims() else { continue };
        if !dims.contains(&UNKNOWN) || run.roles.feed_shapes.contains_key(&id.output(0)) {
            continue;
        }
        has_open_size |= dims[1..].contains(&UNKNOWN);
        let sizes = dims.iter().enumerate().map(|(axis, &size)| match (axis, size) {
            (0, UNKNOWN) => 1,
            (_, UNKNOWN) => ASSUMED_SIZE,
            _ => size,
        });
        nodes.push(id);
        shapes.push((feed_name(model, id), sizes.collect::<Shape>()));
    }
    if shapes.is_empty() || !figures.has_backend {
        return None;
    }
    // Keras exports an open batch even if keras.Input has a batch size.
    let guess = if has_open_size {
        format!("{ASSUMED_SIZE} for each open size but the batch")
    } else {
        "a batch of 1".to_owned()
    };
    let message = format!(
        "Fix the inputs' shapes, and pad the data to fit: write input_signature=[tf.TensorSpec(shape)] in model.export or \
         tf.function. The values stay the same. This run has {guess}; use your own."
    );
    Some(Candidate { kind: ChangeKind::Feed, change: Change::Feed(shapes), nodes, message })
}

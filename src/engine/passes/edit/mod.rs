//! Makes the user's own changes to nodes, as a first pass.
//!
//! An edit gives a node another op, dtype, device or attribute, or bypasses it. `--bind` and a `--feed` of an inner
//! tensor are edits too. Edits are meant to change what the
//! graph computes, so the verifier does not judge them. An edit that would leave a malformed graph fails the run, and
//! an edit that only TensorFlow would refuse is made, with a warning.
//!
//! ```text
//! x → Relu → y    with --set edit.relu.op=Elu becomes    x → Elu → y
//! ```

mod apply;
mod doubts;
mod error;
mod inputs;
mod retype;
mod value;

use std::{collections::BTreeMap, mem};

use itertools::Itertools;

use self::error::{CannotEdit, EditError};
pub use self::{retype::type_key, value::spell_value};
use super::{
    pass::{Job, NEEDS_FUNCTIONS, Pass},
    settings::{Field, PassSettings, defaults},
};
use crate::{
    base::words,
    engine::{
        infer::{Inferred, View, infer, label_layouts},
        ir::{Graph, NodeId, problems, sorted_in},
        trace::{Halt, PassInfo, Patch, PhaseInfo, Recorder, Remark, Stage, Tally},
    },
};

pub mod codes {
    crate::engine::trace::codes! {
        /// One of your edits is made. The message says what it did.
        EDITED "edited" Routine "Edited",
        /// `--bind` has made a constant of an input.
        BOUND "bound" Routine "Input bound",
        /// An inner tensor that `--feed` names is now a placeholder, so that `prune` can remove what computed it.
        CUT "made-input" Routine "Made an input",
        /// No fetch depends on an inner tensor that `--feed` names, so the export has an input that it never reads.
        IDLE_INPUT "input-unused" Warning "No fetch needs this input",
        /// The edit is made, but shapes no longer fit or an attribute is missing, so TensorFlow would refuse the graph.
        DOUBTFUL "edit-doubtful" Warning "TensorFlow would refuse the edit",
    }
}

/// By the name of a node: its edits.
pub type Edits = BTreeMap<String, NodeEdits>;

/// By key: the value as it was typed. A key is one of [`SPECIAL_KEYS`], or an attribute.
type NodeEdits = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub edits: Edits,
}

impl PassSettings for Settings {
    /// An edit's key names a node, so there is no fixed list.
    fn fields(&mut self) -> Vec<Field<'_>> {
        Vec::new()
    }
}

pub const OP: &str = "op";
pub const DTYPE: &str = "dtype";
pub const DEVICE: &str = "device";
pub const BYPASS: &str = "bypass";
pub const SPECIAL_KEYS: [&str; 4] = [OP, DTYPE, DEVICE, BYPASS];

pub static PASS: Pass = Pass {
    phases: &[&APPLY],
    codes: &[codes::ALL],
    settings: Some(defaults::<Settings>),
    why_not_as_plugin: Some(NEEDS_FUNCTIONS),
    ..Pass::new(PassInfo::new("edit", "Your edits", Stage::Edit), run)
};

static APPLY: PhaseInfo = PhaseInfo {
    name: "apply",
    title: "Apply the edits",
    short_title: "Edits",
    purpose: "The changes that you have asked for are made, before any other pass runs.",
};

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let nodes = resolve(&recorder.graph, &job.settings::<Settings>().edits)?;
    let mut inferred = infer(job.model, &recorder.graph, job.roles, View::Declared);
    recorder.given_phase(APPLY, |recorder| {
        for &(id, edits) in &nodes {
            edit_node(job, recorder, id, edits, &mut inferred)?;
        }
        for (&id, typed) in &job.roles.bound {
            let constant =
                inputs::constant_for(recorder, id, typed).map_err(|cause| inputs::failure(recorder, id, cause))?;
            recorder.rewrite(|patch| {
                let remark = inputs::bind(patch, id, constant);
                inferred = reinfer(patch, job, id);
                remark
            })?;
        }
        inputs::check_cuts(recorder, job.roles)?;
        let mut placeholders = Vec::new();
        for (&tensor, cut) in &job.roles.cuts {
            recorder.rewrite(|patch| {
                let (placeholder, remark) = inputs::cut(patch, tensor, cut);
                inferred = reinfer(patch, job, placeholder);
                placeholders.push(placeholder);
                remark
            })?;
        }
        for warning in inputs::unused(&recorder.graph, job.roles, &placeholders) {
            recorder.remark(warning);
        }
        Ok((String::new(), Tally::of(recorder, job.roles)))
    })?;
    recorder.verify_against(&inferred);
    recorder.summarize_pass(words::count(nodes.len() + job.roles.bound.len() + job.roles.cuts.len(), "node"));
    Ok(())
}

/// Finds the edited nodes. Producers come first, so that two neighbours that get one dtype need no cast between them.
fn resolve<'a>(graph: &Graph, edits: &'a Edits) -> Result<Vec<(NodeId, &'a NodeEdits)>, Halt> {
    let mut nodes = Vec::new();
    for (name, node_edits) in edits {
        let output = graph
            .resolve(name)
            .map_err(|cause| Halt::failed(CannotEdit { node: name.clone(), cause: cause.into() }))?;
        nodes.push((output.node, node_edits));
    }
    let bodies = nodes.iter().map(|&(id, _)| graph.body_of(id)).unique();
    let positions: BTreeMap<NodeId, usize> = bodies.flat_map(|body| sorted_in(graph, body).order).zip(0..).collect();
    nodes.sort_by_key(|(id, _)| positions.get(id).copied());
    Ok(nodes)
}

/// Makes all edits of one node as one rewrite, and brings `inferred` up to date.
fn edit_node(
    job: Job,
    recorder: &mut Recorder,
    id: NodeId,
    edits: &NodeEdits,
    inferred: &mut Inferred,
) -> Result<(), Halt> {
    let name = recorder.graph.full_name(id);
    let earlier_conflicts = mem::take(&mut inferred.conflicts);
    let mut failure = None;
    recorder.rewrite(|patch| {
        let clauses = match apply::all(patch, job, id, edits) {
            Ok(clauses) => clauses,
            // A rewrite cannot fail. This one is undone when the run halts below.
            Err(cause) => {
                failure = Some(cause);
                String::new()
            }
        };
        *inferred = reinfer(patch, job, id);
        Remark::applied(&codes::EDITED, id, format!("By your edit, `{}` {clauses}.", patch.graph[id].name))
    })?;
    let first_problem = || problems(&recorder.graph, &job.model.library).into_iter().next();
    if let Some(cause) = failure.or_else(|| first_problem().map(EditError::BreaksGraph)) {
        return Err(Halt::failed(CannotEdit { node: name, cause }));
    }
    let new_conflict = inferred.conflicts.iter().find(|conflict| !earlier_conflicts.contains(conflict));
    for doubt in doubts::about(recorder, id, new_conflict) {
        recorder.remark(doubt);
    }
    Ok(())
}

/// Infers all shapes anew, and records the tensors that have changed.
fn reinfer(patch: &mut Patch, job: Job, edited: NodeId) -> Inferred {
    apply::forget_shapes_below(patch, edited);
    let mut inferred = infer(job.model, &patch.graph, job.roles, View::Declared);
    label_layouts(&patch.graph, job.roles, &mut inferred.shapes);
    for id in patch.graph.all_ids() {
        if !patch.graph.contains(id) || patch.graph[id].op.signature().is_none() {
            continue;
        }
        for (port, tensor) in inferred.shapes.outputs(id).iter().enumerate() {
            if patch.shapes[id.output(port)] != *tensor {
                patch.set_tensor(id.output(port), tensor.clone());
            }
        }
    }
    inferred
}

//! The user's own changes to nodes, as a first pass. `docs/teaching.md` describes it.

mod retype;
mod value;

use std::collections::BTreeMap;

use itertools::Itertools;

pub use self::{retype::type_key, value::spell_value};
use super::{
    pass::{Job, NEEDS_FUNCTIONS, Pass},
    settings::{Field, PassSettings, defaults},
};
use crate::{
    base::{typed::parse_flag, words, words::intern},
    engine::{
        infer::{Inferred, LayoutRule, OpFacts, State, View, infer, label_layouts},
        ir,
        ir::{AttrBuf, Device, Graph, NodeId, Op, PER_AXIS_ATTRS, RECORDED_SHAPES, problems, sorted_in},
        trace::{Halt, PassInfo, Patch, PhaseInfo, Recorder, Remark, Stage, Tally},
    },
};

pub mod codes {
    crate::engine::trace::codes! {
        EDITED "edited" Routine "Edited",
        DOUBTFUL "edit-doubtful" Warning "TensorFlow would refuse the edit",
    }
}

/// By node, then by key: the value as it was typed. A key is one of the four below, or an attribute.
pub type Edits = BTreeMap<String, BTreeMap<String, String>>;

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
    let graph = &recorder.graph;
    let resolve =
        |(name, edits)| Ok((graph.resolve(name).map_err(|cause| refuse(name, cause.to_string()))?.node, edits));
    let mut nodes: Vec<_> =
        job.settings::<Settings>().edits.iter().map(|(name, edits)| resolve((name.as_str(), edits))).try_collect()?;
    // Inputs first, so that two neighbours that get one dtype need no cast between them.
    let homes = nodes.iter().map(|&(id, _)| graph.body_of(id)).unique();
    let order: BTreeMap<_, _> = homes.flat_map(|body| sorted_in(graph, body).order).zip(0..).collect();
    nodes.sort_by_key(|(id, _)| order.get(id).copied());

    let mut inferred = infer(job.model, graph, job.roles, View::Declared);
    recorder.given_phase(APPLY, |recorder| {
        for &(id, edits) in &nodes {
            let (name, mut outcome) = (recorder.graph.full_name(id), Ok(()));
            let known = std::mem::take(&mut inferred.conflicts);
            recorder.rewrite(|patch| {
                let clauses = edit(patch, job, id, edits).map_err(|cause| outcome = Err(cause)).unwrap_or_default();
                inferred = reinfer(patch, job, id);
                Remark::applied(&codes::EDITED, id, format!("By your edit, `{}` {clauses}.", patch.graph[id].name))
            })?;
            let problem = problems(&recorder.graph, &job.model.library).into_iter().next();
            outcome
                .and(problem.map_or(Ok(()), |problem| Err(problem.message)))
                .map_err(|cause| refuse(&name, cause))?;
            let conflict = inferred.conflicts.iter().find(|conflict| !known.contains(conflict));
            let doubts = [
                conflict.map(|conflict| conflict.message.clone()),
                missing_attrs(&recorder.graph, id),
                misfit_attr(recorder, id),
            ];
            for doubt in doubts.into_iter().flatten() {
                recorder.remark(Remark::missed(&codes::DOUBTFUL, id, words::sentence(&doubt)));
            }
        }
        Ok((String::new(), Tally::of(recorder, job.roles)))
    })?;
    recorder.verify_against(&inferred);
    recorder.summarize_pass(words::count(nodes.len(), "node"));
    Ok(())
}

fn refuse(name: &str, cause: String) -> Halt {
    Halt::failed(format!("cannot edit `{name}`: {cause}"))
}

/// Returns what it did, in clauses.
fn edit(patch: &mut Patch, job: Job, id: NodeId, edits: &BTreeMap<String, String>) -> Result<String, String> {
    if !patch.graph.contains(id) || patch.graph.body_of(id).is_some() && patch.graph[id].op.name().starts_with('_') {
        return Err("only a node of the file's graph, or one inside a function that runs, can be edited".to_owned());
    }
    if edits.get(BYPASS).map(|typed| parse_flag(typed)).transpose()? == Some(true) {
        return bypass(patch, job, id);
    }
    let mut clauses = Vec::new();
    // The op says which attributes there are.
    for (key, typed) in edits.iter().filter(|(key, _)| *key != BYPASS).sorted_by_key(|(key, _)| *key != OP) {
        let typed = typed.trim();
        clauses.push(match key.as_str() {
            OP => set_op(patch, id, typed)?,
            DEVICE => set_device(patch, id, typed)?,
            key if key == DTYPE || type_key(&patch.graph[id]) == Some(key) => retype::retype(patch, job, id, typed)?,
            key => {
                let value = value::parse(&patch.graph[id], key, typed)?;
                let clause =
                    value.as_ref().map_or(format!("has no {key}"), |value| format!("has {key} = {}", value.as_attr()));
                patch.set_attr(id, intern(key), value);
                clause
            }
        });
    }
    Ok(if clauses.is_empty() { "stays as it is".to_owned() } else { clauses.join(", and ") })
}

fn set_op(patch: &mut Patch, id: NodeId, typed: &str) -> Result<String, String> {
    let (op, old) = (Op::named(Op::spelled_loosely(typed).unwrap_or(typed)), patch.graph[id].clone());
    if typed.is_empty() || !typed.chars().all(|c| c.is_alphanumeric() || "_>.".contains(c)) {
        return Err(format!("`{typed}` is not the name of an op"));
    }
    Op::check_spelling(op.name())?;
    if old.is(op.name()) {
        return Ok(format!("keeps its op, {op}"));
    }
    patch.set_op(id, op.clone(), old.inputs().into());
    let Some(signature) = op.signature() else {
        // Nothing else would tell the shapes of an op that we do not know.
        let shapes = AttrBuf::shapes(patch.shapes.outputs(id).iter().map(|tensor| &tensor.shape));
        patch.set_attr(id, RECORDED_SHAPES, Some(shapes));
        return Ok(format!("goes from {} to {op}, which TensorFlow does not know", old.op));
    };
    let is_declared = |key: &str| signature.attr.iter().any(|attr| attr.name == key);
    for key in old.own_attrs().into_keys().filter(|key| !key.starts_with('_') && !is_declared(key)) {
        patch.set_attr(id, intern(key), None);
    }
    for (arg, &input) in signature.input_arg.iter().zip(old.data_inputs()) {
        let count = (old.data_inputs().len() + 1).saturating_sub(signature.input_arg.len());
        let implied = [
            (&arg.type_attr, AttrBuf::dtype(patch.shapes[input].dtype)),
            (&arg.number_attr, AttrBuf::int(count as i64)),
        ];
        for (key, value) in implied.into_iter().filter(|(key, _)| !key.is_empty()) {
            patch.graph[id].attr(key).is_none().then(|| patch.set_attr(id, key, Some(value)));
        }
    }
    match ir::tensor_count(&signature.input_arg, &patch.graph[id]).filter(|&count| count != old.data_inputs().len()) {
        Some(count) => {
            Err(format!("{op} takes {}, and this node has {}", words::count(count, "input"), old.data_inputs().len()))
        }
        None => Ok(format!("goes from {} to {op}", old.op)),
    }
}

fn set_device(patch: &mut Patch, id: NodeId, typed: &str) -> Result<String, String> {
    // People leave out all but the type, or its number too.
    let short = format!("/device:{}{}", typed.to_uppercase(), if typed.contains(':') { "" } else { ":0" });
    let name = match typed {
        _ if typed.is_empty() || typed.eq_ignore_ascii_case("none") => "",
        _ if typed.starts_with('/') => typed,
        _ => &short,
    };
    Device::parse(name)
        .ok_or_else(|| format!("`{typed}` is not a device; write one as cpu, gpu:1 or /device:GPU:0"))?;
    patch.set_device(id, name.into());
    Ok(if name.is_empty() { "has no device".to_owned() } else { format!("is on {name}") })
}

fn bypass(patch: &mut Patch, job: Job, id: NodeId) -> Result<String, String> {
    let (graph, node) = (&patch.graph, &patch.graph[id]);
    let source = node.input(0).ok_or("it has no input that its readers could take instead")?;
    let (readers, former) = (graph.readers(id).to_vec(), node.inputs().to_vec());
    let (given, needed) = (patch.shapes[source].dtype, patch.shapes[id.output(0)].dtype);
    if graph.data_readers(id).any(|reader| graph.source(reader).port() > 0) {
        return Err("only its first output can be bypassed, and others are read".to_owned());
    } else if given != needed && given.is_known() && needed.is_known() && graph.data_readers(id).next().is_some() {
        return Err(format!("its first input is {given}, and its readers take {needed}"));
    }
    let is_ordered = node.control_inputs().len() > 0 || readers.len() > graph.data_readers(id).count();
    let clause = if is_ordered || job.roles.of(id).is_some() {
        let inputs = [source].into_iter().chain(node.control_inputs().map(NodeId::control)).collect();
        patch.replace_op(id, "Identity", inputs, [("T", AttrBuf::dtype(given))]);
        format!("only passes `{}` on", patch.graph.spell(source))
    } else {
        forget_shapes_below(patch, id);
        readers.into_iter().for_each(|reader| patch.rewire(reader, source));
        patch.remove(id);
        format!("is bypassed: its readers read `{}`", patch.graph.spell(source))
    };
    let is_spare = |graph: &Graph, id| graph.constant_behind(id).is_some() && job.roles.of(id).is_none();
    former.into_iter().for_each(|input| _ = patch.remove_unread(input.node, is_spare));
    Ok(clause)
}

/// What the file recorded may no longer hold. An op that we do not know has nothing else, and keeps it.
fn forget_shapes_below(patch: &mut Patch, id: NodeId) {
    let (mut seen, mut waiting) = (vec![false; patch.graph.id_bound()], vec![id]);
    while let Some(id) = waiting.pop() {
        if !std::mem::replace(&mut seen[id.index()], true) && patch.graph[id].op.shape_rule().is_some() {
            patch.forget_recorded_shapes(id);
            waiting.extend(patch.graph.data_readers(id).map(|reader| reader.node));
        }
    }
}

fn reinfer(patch: &mut Patch, job: Job, edited: NodeId) -> Inferred {
    forget_shapes_below(patch, edited);
    let mut inferred = infer(job.model, &patch.graph, job.roles, View::Declared);
    label_layouts(&patch.graph, job.roles, &mut inferred.shapes);
    for id in patch.graph.all_ids() {
        for (port, tensor) in inferred.shapes.outputs(id).iter().enumerate() {
            let known = &patch.shapes[id.output(port)];
            if patch.graph.contains(id) && patch.graph[id].op.signature().is_some() && known != tensor {
                patch.set_tensor(id.output(port), tensor.clone());
            }
        }
    }
    inferred
}

fn missing_attrs(graph: &Graph, id: NodeId) -> Option<String> {
    let node = graph.contains(id).then(|| &graph[id])?;
    let missing = node.op.signature()?.attr.iter().filter(|attr| node.attr(&attr.name).is_none());
    let missing = missing.map(|attr| &attr.name).join(", ");
    (!missing.is_empty()).then(|| format!("a {} needs {missing}, which `{}` lacks", node.op, node.name))
}

fn misfit_attr(State { graph, shapes }: &State, id: NodeId) -> Option<String> {
    let node = graph.contains(id).then(|| &graph[id])?;
    let LayoutRule::Sensitive(rule) = node.op.layout_rule()? else { return None };
    let rank = shapes[node.input(*rule.tensors.first()?)?].shape.rank()?;
    PER_AXIS_ATTRS.into_iter().find_map(|(key, width)| {
        let count = Some(node.own_attr(key)?.ints().len()).filter(|&count| count > 0 && count != rank * width)?;
        Some(format!("the {key} of `{}` must have {} entries, and not {count}", node.name, rank * width))
    })
}

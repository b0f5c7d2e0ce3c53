//! Replaces each variable that the fetches only read by a constant with its value from the checkpoint.
//!
//! The saver, the optimizer and other signatures go on using the variable, until `prune` removes them.

pub mod codes;
mod handles;
mod keys;
mod users;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use self::{
    handles::Retyper,
    keys::{Key, Keys},
    users::{Users, Writer},
};
use super::{fold, prune};
use crate::{
    base::words,
    engine::{
        infer::{
            Tensor, calls,
            calls::{Call, ExpandedSizes},
            functions,
        },
        ir::{
            AttrBuf, Checkpoint, DType, Endpoints, Graph, Input, Node, NodeId, Op, Output, ResourceName, Roles, Stored,
            ancestors, sorted_near_file_order,
        },
        passes::{
            pass::{Job, Pass},
            refusal::Refusal,
            settings::{Field, PassSettings, defaults},
        },
        trace::{Evidence, Halt, Hint, PassInfo, Patch, PhaseInfo, Recorder, Remark, Stage},
    },
};

pub static PASS: Pass = Pass {
    phases: &[&VARIABLES, &RESHAPES],
    codes: &[codes::ALL, &[&fold::codes::FOLDED]],
    settings: Some(defaults::<Settings>),
    why_not_as_plugin: Some("TensorFlow gives a plugin no variable's value"),
    ..Pass::new(PassInfo::new("freeze", "Freeze variables", Stage::Prepare), run)
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// The prefix of a checkpoint. The model is opened with it, so the pass finds it there.
    pub checkpoint: Option<String>,
}

impl PassSettings for Settings {
    fn fields(&mut self) -> Vec<Field<'_>> {
        let parse = |typed: &str| Ok(typed.trim().to_owned());
        vec![Field::optional(
            "checkpoint",
            &mut self.checkpoint,
            parse,
            "A checkpoint to read in place of the model's own",
        )]
    }
}

static VARIABLES: PhaseInfo = PhaseInfo {
    name: "variables",
    title: "Freeze the variables",
    short_title: "Freeze",
    purpose: "Each variable that the fetches only read becomes a constant, with its value from the checkpoint.",
};

static RESHAPES: PhaseInfo = PhaseInfo {
    name: "reshapes",
    title: "Reshape the weights",
    short_title: "Reshape",
    purpose: "A small weight that is only reshaped on its way, as Keras does with a bias, is stored in that shape.",
};

/// A larger weight is left to `fold`, which does not store it twice.
const MAX_RESHAPED: usize = 100 << 10;
/// Copying a function for each caller can make any number of nodes.
const MAX_NODES: usize = 6_000_000;

struct Freezer<'a> {
    job: Job<'a>,
    /// As the pass found the graph.
    fetches: Users,
    initializers: Users,
    /// The file's graph with the functions of all its signatures, and what those need. `None` if they are to be pruned.
    signed: Option<(Graph, Users)>,
    keys: Keys,
    retyper: Retyper<'a>,
    /// The constants that were variables, and the nodes that pass one on.
    weights: HashSet<NodeId>,
}

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let (graph, model) = (&recorder.graph, job.model);
    let is_fetched = ancestors(graph, job.roles.wanted(graph));
    let variables = graph.ids().filter(|&id| is_fetched[id.index()] && graph[id].op.is_variable()).collect_vec();
    if variables.is_empty() {
        recorder.phase_giving(&VARIABLES, "no variable", |_| Ok(()))?;
        recorder.summarize_pass(words::count(0usize, "variable"));
        return Ok(());
    }
    check_size_of_copies(job, graph)?;
    let initializers = model.meta.initializers.iter().filter_map(|name| graph.find(name)).map(|output| output.node);
    let is_initializing = ancestors(graph, initializers.filter(|&id| graph.contains(id)));
    let signed = with_all_signatures(job);
    let retyper = Retyper { library: &model.library, copies: HashMap::default() };
    let keys = keys::of_variables(model);
    let (fetches, initializers) = (Users::new(model, graph, is_fetched), Users::new(model, graph, is_initializing));
    let mut freezer = Freezer { job, fetches, initializers, signed, keys, retyper, weights: HashSet::default() };

    let mut frozen = 0;
    recorder.phase_giving(&VARIABLES, "none frozen", |recorder| {
        match &model.checkpoint {
            Some(checkpoint) => {
                variables.iter().try_for_each(|&id| {
                    freezer.freeze(&**checkpoint, id, recorder).map(|is_frozen| frozen += usize::from(is_frozen))
                })?;
            }
            None => {
                let first = variables[0];
                let (count, name) = (words::count(variables.len(), "variable"), &recorder.graph[first].name);
                let message = format!(
                    "Nothing is frozen, because no checkpoint comes with the file; it has {count}, such as `{name}`."
                );
                recorder.remark(
                    Remark::missed(&codes::NO_CHECKPOINT, first, message)
                        .with_hint("Name one in the setting freeze.checkpoint."),
                );
            }
        }
        Ok(())
    })?;
    if frozen > 0 {
        recorder.phase_giving(&RESHAPES, "none reshaped", |recorder| freezer.reshape_weights(recorder))?;
    }
    recorder.summarize_pass(words::count(frozen, "variable"));
    Ok(())
}

fn with_all_signatures(job: Job) -> Option<(Graph, Users)> {
    let model = job.model;
    if model.meta.signatures.is_empty() || job.plans(&prune::PASS) {
        return None;
    }
    let outputs = model.meta.signatures.values().flat_map(|signature| &signature.outputs);
    let fetch = outputs.map(|port| port.tensor.clone()).filter(|name| model.graph.find(name).is_some()).collect_vec();
    let (roles, mut graph) =
        (Roles::new(model, Endpoints { fetch: &fetch, ..Endpoints::default() }).ok()?, model.graph.clone());
    functions::graft_reached(model, &mut graph, &roles);
    let users = Users::new(model, &graph, ancestors(&graph, roles.fetches.iter().copied()));
    Some((graph, users))
}

/// Each call that gets a variable gets a copy of its function.
fn check_size_of_copies(job: Job, graph: &Graph) -> Result<(), Halt> {
    let takes_variable = |graph: &Graph, _: &Node, call: Call| {
        let mut arguments = call.body(graph).into_iter().flat_map(|body| graph.ports(body, "_Arg"));
        arguments.any(|id| graph[id].dtype_attr("T") == Some(DType::RESOURCE))
    };
    let mut sizes = ExpandedSizes::new(takes_variable);
    let copied = calls::fetched(graph, job.roles).map(|id| sizes.below(graph, id)).fold(0, usize::saturating_add);
    if copied > MAX_NODES {
        let limit = words::count(MAX_NODES, "node");
        return Err(Halt::failed(format!(
            "cannot freeze: a copy of each function for each call exceeds the limit of {limit}"
        )));
    }
    Ok(())
}

impl Freezer<'_> {
    fn freeze(&mut self, checkpoint: &dyn Checkpoint, id: NodeId, recorder: &mut Recorder) -> Result<bool, Halt> {
        let (graph, variable) = (&recorder.graph, &recorder.graph[id]);
        let (readers, key) = match self.decide(graph, id) {
            Ok(found) => found,
            Err((refusal, culprit)) => {
                recorder.remark(
                    refusal
                        .remark(id, &format!("`{}` stays a variable", variable.name))
                        .with_evidence(Evidence::related("cause", culprit)),
                );
                return Ok(false);
            }
        };
        let failed = |cause: String| Halt::failed(format!("cannot freeze `{}`: {cause}", variable.name));
        let stored = checkpoint.read(&key.name, &key.extents).map_err(|cause| failed(cause.to_string()))?;
        let shape = variable
            .attr("shape")
            .and_then(|shape| shape.shape())
            .filter(|shape| !variable.is("Variable") || shape.rank() != Some(0));
        let declared = Tensor::new(variable.dtype_attr("dtype").unwrap_or_default(), shape.unwrap_or_default());
        if stored.dtype != declared.dtype || stored.shape.merge(&declared.shape).is_none() {
            let (prefix, found) = (checkpoint.prefix().display(), Tensor::new(stored.dtype, stored.shape));
            return Err(failed(format!(
                "it is {declared}, and the checkpoint {prefix} has {found} under {}",
                key.name
            )));
        }
        recorder.rewrite(|patch| self.replace(patch, id, readers, stored, &key)).map(|()| true)
    }

    fn reshape_weights(&mut self, recorder: &mut Recorder) -> Result<(), Halt> {
        for id in sorted_near_file_order(&recorder.graph).order {
            let (graph, node) = (&recorder.graph, &recorder.graph[id]);
            let ([weight, arguments @ ..], true) = (node.inputs(), graph.contains(id)) else { continue };
            let is_fixed = |input: &Output| {
                !input.is_control()
                    && graph[input.node].is("Const")
                    && graph[input.node].inputs().is_empty()
                    && !self.job.roles.is_fed(input.node)
            };
            if !self.weights.contains(&weight.node)
                || weight.is_control()
                || !arguments.iter().all(is_fixed)
                || self.job.roles.is_fed(id)
            {
                continue;
            }
            self.weights.extend(node.is("Identity").then_some(id));
            let (shape, stored) = (&recorder.shapes[id.output(0)].shape, graph.constant_behind(weight.node));
            let stored = stored
                .filter(|stored| stored.stored_len() <= MAX_RESHAPED && stored.shape.elements() == shape.elements());
            let Some((stored, dims)) =
                stored.zip(shape.dims()).filter(|_| matches!(node.op.name(), "Reshape" | "Squeeze" | "ExpandDims"))
            else {
                continue;
            };
            let (attrs, inputs) =
                ([("dtype", AttrBuf::dtype(stored.dtype)), ("value", stored.reshaped(dims))], node.inputs().to_vec());
            let message =
                format!("`{}` only gave a frozen weight the shape {shape}, and is now that constant.", node.name);
            self.weights.insert(id);
            recorder.rewrite(|patch| {
                patch.replace_op(id, "Const", Default::default(), attrs);
                let may_go = |graph: &Graph, id: NodeId| graph[id].op.is_pure() && self.job.roles.of(id).is_none();
                inputs.iter().for_each(|input| _ = patch.remove_unread(input.node, may_go));
                Remark::applied(&fold::codes::FOLDED, id, message)
            })?;
        }
        Ok(())
    }

    /// The inputs that are to read the constant, and where its value is. A refusal may come with the node at fault.
    fn decide(&self, graph: &Graph, id: NodeId) -> Result<(Vec<Input>, Key), (Refusal, Option<NodeId>)> {
        let variable = &graph[id];
        if let Some(role) = self.job.roles.of(id).filter(|_| self.job.roles.is_wanted(id)) {
            return Err((Refusal::new(&codes::WRITTEN, format!("it is {} by its own name", role.participle())), None));
        }
        let name = ResourceName::of(variable);
        let refuse = |graph: &Graph, who: &str, writer: &Writer, hint: Option<&'static str>| {
            let because = match writer {
                Writer::Node(id) => {
                    format!("{who} `{}`, and that {} may write it", graph.full_name(*id), graph[*id].op)
                }
                Writer::InFunction(node) => format!("{who} `{node}`, which has the same shared_name and may write it"),
            };
            Refusal { hint: hint.map(Hint::advice), ..Refusal::new(&codes::WRITTEN, because) }
        };
        let purposes = [
            (&self.fetches, "the fetches need", Some("Fetch only what inference needs.")),
            (&self.initializers, "a loader runs", None),
        ];
        for (users, who, hint) in purposes {
            let writer = match &name {
                Some(name) => users.writer(graph, name),
                None => users.writer_through(graph, id),
            };
            if let Some(writer) = writer {
                let culprit = if let Writer::Node(culprit) = writer { Some(culprit) } else { None };
                return Err((refuse(graph, who, &writer, hint), culprit));
            }
        }
        if let Some(((whole, users), name)) = self.signed.as_ref().zip(name.as_ref())
            && let Some(writer) = users.writer(whole, name)
        {
            let hint = Some("Run prune too, which drops the other signatures.");
            return Err((refuse(whole, "another signature needs", &writer, hint), None));
        }
        let dtype = variable.dtype_attr("dtype").unwrap_or_default();
        if dtype.width().is_none() && dtype != DType::STRING {
            return Err((Refusal::new(&codes::NOT_STORED, format!("a constant cannot hold a {dtype}")), None));
        }
        // A graph without a saver is matched to its checkpoint by name.
        let by_name =
            || self.keys.by_node.is_empty().then(|| Key { name: variable.name.to_string(), extents: Vec::new() });
        let shared = name.and_then(|name| self.keys.by_name.get(&name));
        let key = self.keys.by_node.get(&id).or(shared).cloned().or_else(by_name);
        Ok((
            self.fetches.readers(graph, id),
            key.ok_or_else(|| (Refusal::new(&codes::NOT_STORED, "the saver does not restore it"), None))?,
        ))
    }

    fn replace(
        &mut self,
        patch: &mut Patch,
        id: NodeId,
        readers: Vec<Input>,
        Stored { dtype, shape, value }: Stored,
        key: &Key,
    ) -> Remark {
        let (variable, tensor) = (patch.graph[id].clone(), Tensor::new(dtype, shape));
        let (attrs, awaited) =
            ([("dtype", AttrBuf::dtype(dtype)), ("value", value)], variable.control_inputs().map(NodeId::control));
        let has_other_users = patch.graph.data_readers(id).count() > readers.len() || self.job.roles.of(id).is_some();
        let constant = if has_other_users {
            let name = patch.graph.free_name(None, &format!("{}/frozen", variable.name));
            let node = Node::new(name, Op::named("Const"), variable.device.clone(), awaited);
            let constant = patch
                .add(attrs.into_iter().fold(node, |node, (key, value)| node.with_attr(key, value)), tensor.clone());
            readers.iter().for_each(|&reader| patch.rewire(reader, constant));
            constant.node
        } else {
            patch.replace_op(id, "Const", awaited.collect(), attrs);
            patch.set_tensor(id.output(0), tensor.clone());
            id
        };
        self.weights.extend(variable.inputs().is_empty().then_some(constant));
        if variable.is("VarHandleOp") {
            self.retyper.retype(patch, readers, &tensor);
        }
        let name = &patch.graph[constant].name;
        let outcome = if has_other_users {
            format!("The fetches now read `{name}` in place of `{}`", variable.name)
        } else {
            format!("`{name}` is now a constant")
        };
        let message = format!("{outcome}: {tensor}, which the checkpoint has as {}.", key.name);
        Remark::applied(&codes::FROZEN, constant, message)
            .with_evidence(Evidence::related("variable", Some(id).filter(|&id| id != constant)))
    }
}

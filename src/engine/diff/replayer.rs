//! Turns a run's graph into a target graph, with one rewrite for each group of differences.

use itertools::Itertools;
use smol_str::SmolStr;

use super::{DiffOptions, Matching, Pairing, Part, pairing::NodePair, version::Version};
use crate::{
    base::{words, words::intern},
    engine::{
        infer::State,
        ir::{AttrBuf, BodyId, Input, Inputs, NodeId, Place, RECORDED_SHAPES, sorted_in},
        trace::{Halt, Patch, Recorder, Remark},
    },
};

/// A clause names this many nodes or functions, and counts the rest.
const MOST_NAMES: usize = 3;
/// A clause names this many of a changed node's parts.
const MOST_PARTS: usize = 6;
/// For a group of more nodes, a clause has one name: more would only bury the counts.
const LARGE_GROUP: usize = 12;

/// What one rewrite did.
pub struct RewriteDescription {
    /// The changed nodes, then the added nodes, the only rewired nodes with the added constants, and the removed nodes.
    pub nodes: Vec<NodeId>,
    /// ``added the Relu `a`; changed `b` (input 0)``
    pub clauses: String,
}

/// The target graph, and how its nodes match those of the run's graph.
pub struct Replayer<'a> {
    pub after: &'a State,
    pub matching: Matching,
    pub options: DiffOptions<'a>,
}

/// A rewrite that is still to be made.
enum Planned<'a> {
    Rename(Vec<(NodeId, &'a SmolStr)>),
    /// `body` is a function of the run's graph, or `None` for the main graph.
    Group {
        body: Option<BodyId>,
        pairs: Vec<NodePair>,
    },
    /// A function of the target graph.
    AddFunction(BodyId),
    RemoveFunctions(Vec<BodyId>),
}

/// The order in which a rewrite lists the nodes that stay or are new.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Prominence {
    Changed,
    Added,
    /// A node that is only rewired, or an added constant.
    Minor,
}

/// The verbs of a rewrite's clauses, in the order in which the clauses come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verb {
    Turned,
    Added,
    Removed,
    Changed,
    Rewired,
}

impl Verb {
    fn word(self) -> &'static str {
        match self {
            Self::Turned => "turned",
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed => "changed",
            Self::Rewired => "rewired",
        }
    }
}

impl<'a> Replayer<'a> {
    /// Records the rewrites, and returns their number. `explain` gives the remark for each.
    pub fn record(
        mut self,
        recorder: &mut Recorder,
        mut explain: impl FnMut(&mut Patch, RewriteDescription) -> Remark,
    ) -> Result<usize, Halt> {
        let plan = self.plan(recorder);
        // Calls that are copied from the target graph know a matched function by its new name.
        for bodies in &self.matching.bodies {
            if let (Some(old), Some(new)) = (bodies.before, bodies.after) {
                recorder.alias_body(old, self.after.graph.body(new).name.clone());
            }
        }
        for planned in &plan {
            recorder.rewrite(|patch| {
                let step = self.carry_out(patch, planned);
                explain(patch, step)
            })?;
        }
        Ok(plan.len())
    }

    fn pairing<'b>(&'b self, before: &'b State) -> Pairing<'b> {
        Pairing { before, after: self.after, matching: &self.matching, options: self.options }
    }

    fn plan(&self, before: &State) -> Vec<Planned<'a>> {
        let mut plan = Vec::new();
        let new_names = self.new_names(before);
        if !new_names.is_empty() {
            plan.push(Planned::Rename(new_names));
        }
        for &bodies in &self.matching.bodies {
            for pairs in self.pairing(before).groups(bodies) {
                plan.push(Planned::Group { body: bodies.before, pairs });
            }
        }
        plan.extend(self.matching.unmatched_functions(Version::After, &self.after.graph).map(Planned::AddFunction));
        let removed = self.matching.unmatched_functions(Version::Before, &before.graph).collect_vec();
        if !removed.is_empty() {
            plan.push(Planned::RemoveFunctions(removed));
        }
        plan
    }

    /// The nodes of the run's graph whose match has another name, each with that name.
    fn new_names(&self, before: &State) -> Vec<(NodeId, &'a SmolStr)> {
        let target_graph = &self.after.graph;
        let mut new_names = Vec::new();
        for target in self.matching.bodies.iter().flat_map(|bodies| target_graph.ids_in(bodies.after)) {
            let name = &target_graph[target].name;
            if let Some(id) = self.matching.before(target)
                && before.graph[id].name != *name
            {
                new_names.push((id, name));
            }
        }
        new_names
    }

    fn carry_out(&mut self, patch: &mut Patch, planned: &Planned) -> RewriteDescription {
        match planned {
            Planned::Rename(new_names) => rename_nodes(patch, new_names),
            Planned::Group { body, pairs } => {
                // The description needs the nodes as they are before the edit.
                let clauses = self.describe(patch, pairs);
                RewriteDescription { nodes: self.apply_group(patch, *body, pairs), clauses }
            }
            Planned::AddFunction(function) => self.add_function(patch, *function),
            Planned::RemoveFunctions(functions) => remove_functions(patch, functions),
        }
    }

    fn add_function(&mut self, patch: &mut Patch, target: BodyId) -> RewriteDescription {
        let function = self.after.graph.body(target);
        let order = sorted_in(&self.after.graph, Some(target)).order;
        let group = order.into_iter().map(|after| NodePair::Added { after }).collect_vec();

        let body = patch.library_body(function.name.clone());
        let added = self.apply_group(patch, Some(body), &group);
        patch.seal_body(body, function.control_sink.and_then(|sink| self.matching.before(sink)));
        let size = words::count(added.len(), "node");
        RewriteDescription { nodes: Vec::new(), clauses: format!("added the function `{}`, of {size}", function.name) }
    }

    /// Returns the group's nodes, in the order of [`RewriteDescription::nodes`].
    fn apply_group(&mut self, patch: &mut Patch, body: Option<BodyId>, group: &[NodePair]) -> Vec<NodeId> {
        let mut remaining = Vec::new();
        let mut removed = Vec::new();
        for &pair in group {
            match pair {
                NodePair::Added { after: target } => {
                    let id = self.add_node(patch, body, target);
                    self.matching.join(id, target);
                    let is_constant = self.after.graph[target].is("Const");
                    remaining.push((if is_constant { Prominence::Minor } else { Prominence::Added }, id, target));
                }
                NodePair::Matched { before: id, after: target } => {
                    let is_only_rewired = self.pairing(patch).parts(id, target).iter().all(|part| part.is_wiring());
                    remaining.push((if is_only_rewired { Prominence::Minor } else { Prominence::Changed }, id, target));
                }
                NodePair::Removed { before: id } => removed.push(id),
            }
        }
        // An added node is updated too: the far end of a loop's back edge exists only once all nodes are added.
        for &(_, id, target) in &remaining {
            self.update_node(patch, id, target);
        }
        for &id in &removed {
            patch.remove(id);
        }
        remaining.sort_by_key(|&(prominence, ..)| prominence);
        remaining.into_iter().map(|(_, id, _)| id).chain(removed).collect()
    }

    /// The inputs of a node of the target graph, as far as the run's graph has their producers by now.
    fn translated_inputs(&self, target: NodeId) -> Inputs {
        let inputs = self.after.graph[target].inputs().iter();
        inputs.filter_map(|input| Some(input.of(self.matching.before(input.node)?))).collect()
    }

    fn add_node(&self, patch: &mut Patch, body: Option<BodyId>, target: NodeId) -> NodeId {
        let original = &self.after.graph[target];
        let mut node = original.rewired(self.translated_inputs(target));
        node.device = self.options.device_of(original, None).into();
        let tensors = self.after.shapes.outputs(target).to_vec();
        match body {
            Some(body) => patch.add_in(body, node, Place::Whole, tensors),
            None => patch.add_with_outputs(node, tensors),
        }
    }

    /// Makes a node of the run's graph equal to its match in the target graph.
    fn update_node(&self, patch: &mut Patch, id: NodeId, target: NodeId) {
        let old = patch.graph[id].clone();
        let new = &self.after.graph[target];
        let mut has_other_op = false;
        let mut has_other_device = false;
        let mut changed_attrs = Vec::new();
        for part in self.pairing(patch).parts(id, target) {
            match part {
                Part::Op => has_other_op = true,
                Part::Device => has_other_device = true,
                Part::Attr(key) => changed_attrs.push(intern(key)),
                Part::Input(_) | Part::ControlInputs => {}
            }
        }

        let inputs = self.translated_inputs(target);
        let has_other_arity = old.inputs().len() != inputs.len() || old.data_inputs().len() != new.data_inputs().len();
        if has_other_op || has_other_arity {
            patch.set_op(id, new.op.clone(), inputs);
        } else {
            for (index, source) in inputs.into_iter().enumerate() {
                if old.inputs()[index] != source {
                    patch.rewire(Input::new(id, index), source);
                }
            }
        }
        if has_other_device {
            patch.set_device(id, self.options.device_of(new, Some(&old)).into());
        }
        for key in changed_attrs {
            patch.set_attr(id, key, new.own_attr(key).map(AttrBuf::from));
        }
        if old.own_attr(RECORDED_SHAPES) != new.own_attr(RECORDED_SHAPES) {
            patch.forget_recorded_shapes(id);
        }
        self.update_tensors(patch, id, target);
    }

    fn update_tensors(&self, patch: &mut Patch, id: NodeId, target: NodeId) {
        for (port, tensor) in self.after.shapes.outputs(target).iter().enumerate() {
            let old = patch.shapes.outputs(id).get(port);
            if old.is_none_or(|old| !self.options.is_same_tensor(old, tensor)) {
                patch.set_tensor(id.output(port), tensor.clone());
            }
        }
    }

    /// The text of [`RewriteDescription::clauses`]: one clause for each verb.
    fn describe(&self, before: &State, group: &[NodePair]) -> String {
        let most_names = if group.len() > LARGE_GROUP { 1 } else { MOST_NAMES };
        let mut phrases = group.iter().filter_map(|&pair| self.describe_node(before, pair)).collect_vec();
        phrases.sort_by_key(|&(verb, _)| verb);

        let mut clauses = Vec::new();
        for (verb, phrases) in &phrases.into_iter().chunk_by(|&(verb, _)| verb) {
            let objects = words::first_of(phrases.map(|(_, object)| object), most_names);
            clauses.push(format!("{} {objects}", verb.word()));
        }
        clauses.join("; ")
    }

    /// A verb and its object. `None` for a node of which only the output tensors change.
    fn describe_node(&self, state: &State, pair: NodePair) -> Option<(Verb, String)> {
        let (old, new) = (&state.graph, &self.after.graph);
        match pair {
            NodePair::Added { after } => Some((Verb::Added, format!("the {} `{}`", new[after].op, new[after].name))),
            NodePair::Removed { before } => {
                Some((Verb::Removed, format!("the {} `{}`", old[before].op, old[before].name)))
            }
            NodePair::Matched { before, after } => {
                let name = &old[before].name;
                let parts = self.pairing(state).parts(before, after);
                if parts.is_empty() {
                    None
                } else if parts.contains(&Part::Op) {
                    Some((Verb::Turned, format!("`{name}` from {} into {}", old[before].op, new[after].op)))
                } else if parts.iter().all(|part| part.is_wiring()) {
                    Some((Verb::Rewired, format!("`{name}`")))
                } else {
                    let part_names = parts.iter().filter(|part| !part.is_wiring()).map(|part| part.name());
                    Some((Verb::Changed, format!("`{name}` ({})", words::first_of(part_names, MOST_PARTS))))
                }
            }
        }
    }
}

fn rename_nodes(patch: &mut Patch, new_names: &[(NodeId, &SmolStr)]) -> RewriteDescription {
    let phrases = new_names.iter().map(|&(id, name)| format!("{} to `{name}`", patch.graph[id].name));
    let clauses = format!("renamed {}", words::first_of(phrases, MOST_NAMES));
    for &(id, name) in new_names {
        patch.rename(id, name.clone());
    }
    RewriteDescription { nodes: new_names.iter().map(|&(id, _)| id).collect(), clauses }
}

fn remove_functions(patch: &mut Patch, bodies: &[BodyId]) -> RewriteDescription {
    let names = words::first_of(bodies.iter().map(|&body| &patch.graph.body(body).name), MOST_NAMES);
    let nodes = bodies.iter().flat_map(|&body| patch.graph.ids_in(Some(body))).collect_vec();
    for id in nodes {
        patch.remove(id);
    }
    RewriteDescription {
        nodes: Vec::new(),
        clauses: format!("removed {}: {names}", words::count(bodies.len(), "function")),
    }
}

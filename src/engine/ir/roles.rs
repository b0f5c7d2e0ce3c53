//! Which nodes the user of a graph relies on by name. Passes must preserve those nodes.

use std::collections::BTreeMap;

use foldhash::HashSet;
use itertools::Itertools;

use super::{
    NameError, UnknownSignature,
    graph::{Graph, NodeId, Output, Shape, ancestors},
    model::{Model, Port},
};
use crate::base::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Feed,
    Fetch,
    /// Named by `--keep`, or by the MetaGraph.
    Kept,
}

impl Role {
    fn verb(self) -> &'static str {
        match self {
            Role::Feed => "feed",
            Role::Fetch => "fetch",
            Role::Kept => "keep",
        }
    }

    pub fn participle(self) -> &'static str {
        match self {
            Role::Feed => "fed",
            Role::Fetch => "fetched",
            Role::Kept => "kept",
        }
    }
}

/// The signature and the nodes that the user has named. The default names none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Endpoints<'a> {
    pub signature: Option<&'a str>,
    pub fetch: &'a [String],
    pub keep: &'a [String],
    pub feed: Option<&'a BTreeMap<String, Shape>>,
    pub bind: Option<&'a BTreeMap<String, String>>,
    /// Whether a fed tensor inside the graph becomes a placeholder, so that what computed it can go.
    pub cuts_at_feeds: bool,
    /// Whether the other signatures must run on the target too, unless a signature or a fetch is named.
    pub serves_every_signature: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Roles {
    by_node: Vec<Option<Role>>,
    /// Every node that anyone may feed.
    pub feeds: Vec<NodeId>,
    /// The feeds that a run of the fetches is given: the signature's if there is a signature, else all.
    pub inputs: Vec<NodeId>,
    /// Sorted by id.
    pub fetches: Vec<NodeId>,
    /// The tensors of the fetches, in the order in which they were named.
    pub outputs: Vec<Output>,
    /// Beside the fetches, what even `prune` keeps: what the user names, and the signature's inputs. Sorted by id.
    required: Vec<NodeId>,
    /// The outputs of the signatures that were not chosen, if a CPU must be able to run the whole model.
    pub other_outputs: Vec<NodeId>,
    /// The shapes that the user gave.
    pub feed_shapes: BTreeMap<Output, Shape>,
    /// The inputs that become constants, with their values as they were typed. None of them is a feed.
    pub bound: BTreeMap<NodeId, String>,
    /// The inner tensors that become placeholders.
    pub cuts: BTreeMap<Output, Cut>,
}

#[derive(Clone, Debug)]
pub struct Cut {
    pub shape: Shape,
    /// Whether the node itself can become the placeholder, because none of its other outputs is used.
    pub keeps_name: bool,
}

/// The user has named something that the model lacks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RolesError {
    #[error(transparent)]
    Signature(#[from] UnknownSignature),
    #[error("cannot {} `{name}`: {cause}", role.verb())]
    Node { role: Role, name: String, cause: NameError },
    #[error("cannot bind `{name}`: {cause}")]
    Binding { name: String, cause: NameError },
    #[error("cannot {} `{name}`: that node has {}", role.verb(), words::count(*outputs, "output"))]
    Output { role: Role, name: String, outputs: usize },
}

impl Roles {
    /// Fails if `endpoints` name a signature, a node or an output that the model lacks.
    pub fn new(model: &Model, endpoints: Endpoints) -> Result<Self, RolesError> {
        let chosen = model.meta.chosen_signatures(endpoints.signature)?;
        let input_ports = chosen.iter().flat_map(|(_, signature)| &signature.inputs).collect_vec();
        let output_ports = chosen.iter().flat_map(|(_, signature)| &signature.outputs).collect_vec();

        let mut roles = Self::default();
        roles.find_feeds(model, endpoints, &input_ports)?;
        roles.find_outputs(model, endpoints, &output_ports)?;
        let runs_a_signature = endpoints.fetch.is_empty() && !roles.outputs.is_empty();
        roles.inputs = if runs_a_signature { roles.required.clone() } else { roles.feeds.clone() };

        roles.find_bound(model, endpoints, &input_ports)?;
        if endpoints.cuts_at_feeds {
            roles.find_cuts(model);
        }

        let mut kept = Vec::new();
        if roles.outputs.is_empty() {
            let Sinks { results, setup } = Sinks::of(model);
            let fetched = if results.is_empty() {
                setup
            } else {
                kept = setup;
                results
            };
            roles.outputs = fetched.iter().map(|id| id.output(0)).collect();
        }
        roles.fetches = roles.outputs.iter().map(|output| output.node).sorted().dedup().collect();

        let unfetched = roles.unfetched_signature_outputs(model);
        kept.extend(&unfetched);
        if endpoints.serves_every_signature && endpoints.signature.is_none() && endpoints.fetch.is_empty() {
            roles.other_outputs = unfetched;
        }
        kept.extend(nodes_named(&model.graph, model.meta.referenced()));
        for name in endpoints.keep {
            let id = resolve(model, Role::Kept, name, &[])?.node;
            kept.push(id);
            roles.required.push(id);
        }

        for nodes in [&mut roles.feeds, &mut roles.inputs, &mut roles.required] {
            nodes.sort();
            nodes.dedup();
        }
        roles.assign(&model.graph, &kept);
        Ok(roles)
    }

    /// `ports` are the inputs of the chosen signatures.
    fn find_feeds(&mut self, model: &Model, endpoints: Endpoints, ports: &[&Port]) -> Result<(), RolesError> {
        let graph = &model.graph;
        if let Some(feeds) = endpoints.feed {
            for (name, shape) in feeds {
                self.feed_shapes.insert(resolve(model, Role::Feed, name, ports)?, shape.clone());
            }
        }
        self.required.extend(self.feed_shapes.keys().map(|output| output.node));
        if endpoints.fetch.is_empty() {
            self.required.extend(nodes_named(graph, ports.iter().map(|port| &port.tensor)));
        }

        let placeholders = graph.ids().filter(|&id| graph[id].is("Placeholder") || graph[id].is("PlaceholderV2"));
        let all_ports = model.meta.signatures.values().flat_map(|signature| &signature.inputs);
        self.feeds.extend(placeholders);
        self.feeds.extend(&self.required);
        self.feeds.extend(nodes_named(graph, all_ports.map(|port| &port.tensor)));
        Ok(())
    }

    fn find_bound(&mut self, model: &Model, endpoints: Endpoints, ports: &[&Port]) -> Result<(), RolesError> {
        for (name, value) in endpoints.bind.into_iter().flatten() {
            let tensor = resolve(model, Role::Feed, name, ports).map_err(|error| match error {
                RolesError::Node { name, cause, .. } => RolesError::Binding { name, cause },
                other => other,
            })?;
            self.bound.insert(tensor.node, value.clone());
            self.stop_feeding(tensor.node);
        }
        Ok(())
    }

    fn stop_feeding(&mut self, id: NodeId) {
        for nodes in [&mut self.feeds, &mut self.inputs, &mut self.required] {
            nodes.retain(|&other| other != id);
        }
        self.feed_shapes.retain(|tensor, _| tensor.node != id);
    }

    fn find_cuts(&mut self, model: &Model) {
        let graph = &model.graph;
        let ports = model.meta.signatures.values().flat_map(|signature| &signature.inputs);
        let signature_inputs: HashSet<_> = nodes_named(graph, ports.map(|port| &port.tensor)).collect();
        for (&tensor, shape) in &self.feed_shapes {
            let id = tensor.node;
            if graph[id].op.name().starts_with("Placeholder") || signature_inputs.contains(&id) {
                continue;
            }
            let read = graph.data_readers(id).map(|reader| graph.source(reader));
            let mut used = read.chain(self.outputs.iter().chain(self.feed_shapes.keys()).copied());
            let keeps_name = used.all(|used| used.node != id || used.port() == 0);
            self.cuts.insert(tensor, Cut { shape: shape.clone(), keeps_name });
        }
        if self.cuts.is_empty() {
            return;
        }
        // An input of the signature may be needed only for what is cut away.
        self.required = self.feed_shapes.keys().map(|tensor| tensor.node).collect();
        let replaced = self.cuts.iter().filter(|(_, cut)| !cut.keeps_name).map(|(tensor, _)| tensor.node).collect_vec();
        for id in replaced {
            self.stop_feeding(id);
        }
    }

    /// Takes the tensors that the user fetches, or else `ports`, which are the outputs of the chosen signatures.
    fn find_outputs(&mut self, model: &Model, endpoints: Endpoints, ports: &[&Port]) -> Result<(), RolesError> {
        self.outputs = if endpoints.fetch.is_empty() {
            ports.iter().filter_map(|port| model.graph.find(&port.tensor)).collect()
        } else {
            endpoints.fetch.iter().map(|name| resolve(model, Role::Fetch, name, ports)).try_collect()?
        };
        Ok(())
    }

    fn unfetched_signature_outputs(&self, model: &Model) -> Vec<NodeId> {
        let ports = model.meta.signatures.values().flat_map(|signature| &signature.outputs);
        nodes_named(&model.graph, ports.map(|port| &port.tensor))
            .filter(|id| self.fetches.binary_search(id).is_err())
            .collect()
    }

    /// A node with several roles gets the one that restricts a pass most: fed before kept, and kept before fetched.
    fn assign(&mut self, graph: &Graph, kept: &[NodeId]) {
        self.by_node = vec![None; graph.id_bound()];
        for (role, nodes) in [(Role::Fetch, &self.fetches[..]), (Role::Kept, kept), (Role::Feed, &self.feeds)] {
            for id in nodes {
                self.by_node[id.index()] = Some(role);
            }
        }
    }

    /// A copy without the feeds that have been pruned.
    pub fn within(&self, graph: &Graph) -> Self {
        let mut roles = self.clone();
        roles.feeds.retain(|&id| graph.contains(id));
        roles.inputs.retain(|&id| graph.contains(id));
        roles
    }

    /// The fetches, and whatever else must outlast any pass.
    pub fn wanted(&self, graph: &Graph) -> impl Iterator<Item = NodeId> {
        self.fetches.iter().chain(&self.required).filter_map(|&id| graph.present_or_replacement(id))
    }

    pub fn is_wanted(&self, id: NodeId) -> bool {
        self.fetches.binary_search(&id).is_ok() || self.required.binary_search(&id).is_ok()
    }

    /// By node: whether it is preserved, or a preserved node depends on it.
    pub fn needed(&self, graph: &Graph) -> Vec<bool> {
        let preserved = graph.all_ids().take(self.by_node.len()).filter(|&id| self.of(id).is_some());
        ancestors(graph, preserved.filter_map(|id| graph.present_or_replacement(id)))
    }

    pub fn is_fed(&self, id: NodeId) -> bool {
        self.of(id) == Some(Role::Feed)
    }

    pub fn of(&self, id: NodeId) -> Option<Role> {
        self.by_node.get(id.index()).copied().flatten()
    }
}

/// The tensor that the user means by `name`. Users know a signature's tensors by their keys, so `ports` count too.
fn resolve(model: &Model, role: Role, name: &str, ports: &[&Port]) -> Result<Output, RolesError> {
    let graph = &model.graph;
    let port = ports.iter().find(|port| port.key == name.trim());
    let output = match graph.find(name.trim()).or_else(|| graph.find(&port?.tensor)) {
        Some(output) => output,
        None => graph.resolve(name).map_err(|cause| RolesError::Node { role, name: name.to_owned(), cause })?,
    };
    // Port 0 also stands for a node that has no outputs.
    match model.library.output_count(&graph[output.node]) {
        Some(outputs) if output.port() >= outputs.max(1) => {
            Err(RolesError::Output { role, name: name.to_owned(), outputs })
        }
        _ => Ok(output),
    }
}

/// Skips unknown names: a MetaGraph may name nodes that were pruned from it since.
fn nodes_named<'a>(graph: &Graph, names: impl Iterator<Item = &'a String>) -> impl Iterator<Item = NodeId> {
    names.filter_map(|name| Some(graph.find(name)?.node))
}

/// The nodes that nothing reads. They are fetched when neither the user nor a signature names an output.
#[derive(Default)]
struct Sinks {
    results: Vec<NodeId>,
    /// The sinks that only save, restore or initialize a MetaGraph's variables.
    setup: Vec<NodeId>,
}

impl Sinks {
    fn of(Model { graph, meta, .. }: &Model) -> Self {
        let saver: HashSet<_> = nodes_named(graph, meta.saver_nodes()).collect();
        let collected: HashSet<_> = nodes_named(graph, meta.collected.iter()).collect();
        let is_initializer =
            |id: NodeId| matches!(graph[id].op.name(), "Assign" | "AssignVariableOp") && collected.contains(&id);
        let groups_initializers = |id: NodeId| {
            let mut control_inputs = graph[id].control_inputs();
            graph[id].is("NoOp") && control_inputs.len() > 0 && control_inputs.all(is_initializer)
        };

        let mut sinks = Self::default();
        for id in graph.ids().filter(|&id| graph.readers(id).is_empty()) {
            if saver.contains(&id) || is_initializer(id) || groups_initializers(id) {
                sinks.setup.push(id);
            } else {
                sinks.results.push(id);
            }
        }
        sinks
    }
}

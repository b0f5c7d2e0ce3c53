//! Which nodes the user of a graph relies on by name. Passes must preserve those.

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
    /// Whether the other signatures must run on the target too, unless a signature or a fetch is named.
    pub serves_every_signature: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Roles {
    by_node: Vec<Option<Role>>,
    /// Every node that anyone may feed.
    pub feeds: Vec<NodeId>,
    /// Those that a run of the fetches is given: the signature's if there is one, else all.
    pub inputs: Vec<NodeId>,
    pub fetches: Vec<NodeId>,
    /// The tensors of the fetches, in the order in which they were named.
    pub outputs: Vec<Output>,
    /// Beside the fetches, what even `prune` keeps: what the user names, and the signature's inputs.
    insisted: Vec<NodeId>,
    /// The outputs of the signatures that were not chosen, if a CPU must be able to run the whole model.
    pub other_outputs: Vec<NodeId>,
    /// The shapes that the user gave.
    pub feed_shapes: BTreeMap<Output, Shape>,
}

/// The user has named something that the model lacks. `action` is "feed", "fetch" or "keep".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RolesError {
    #[error(transparent)]
    Signature(#[from] UnknownSignature),
    #[error("cannot {action} `{name}`: {cause}")]
    Node { action: &'static str, name: String, cause: NameError },
    #[error("cannot {action} `{name}`: that node has {}", words::count(*outputs, "output"))]
    Output { action: &'static str, name: String, outputs: usize },
}

impl Roles {
    /// Fails if `endpoints` name a signature, a node or an output that the model lacks.
    pub fn new(model: &Model, endpoints: Endpoints) -> Result<Self, RolesError> {
        let (graph, meta) = (&model.graph, &model.meta);
        let chosen = meta.chosen_signatures(endpoints.signature)?;
        let [inputs, outputs] = [true, false].map(|is_input| {
            chosen
                .iter()
                .flat_map(|(_, signature)| if is_input { &signature.inputs } else { &signature.outputs })
                .collect_vec()
        });
        let typed = |action: &'static str, name: &str, ports: &[&Port]| {
            // Users know a signature's tensors by their keys.
            let by_key = || graph.find(&ports.iter().find(|port| port.key == name.trim())?.tensor);
            let output = graph
                .resolve(name)
                .or_else(|cause| by_key().ok_or(RolesError::Node { action, name: name.to_owned(), cause }))?;
            match model.library.output_count(&graph[output.node]) {
                Some(outputs) if output.port() >= outputs.max(1) => {
                    Err(RolesError::Output { action, name: name.to_owned(), outputs })
                }
                _ => Ok(output),
            }
        };
        // A MetaGraph may name nodes that were pruned from it since.
        let stored = |name: &String| graph.find(name).map(|output| output.node);
        let signed = |port: &Port| stored(&port.tensor);

        let mut roles = Self { by_node: vec![None; graph.id_bound()], ..Self::default() };
        for (name, shape) in endpoints.feed.into_iter().flatten() {
            roles.feed_shapes.insert(typed("feed", name, &inputs)?, shape.clone());
        }
        let named = roles.feed_shapes.keys().map(|output| output.node);
        roles.insisted =
            named.chain(inputs.iter().copied().filter_map(signed).filter(|_| endpoints.fetch.is_empty())).collect();
        roles.feeds.extend(graph.ids().filter(|&id| graph[id].is("Placeholder") || graph[id].is("PlaceholderV2")));
        roles.feeds.extend(&roles.insisted);
        roles.feeds.extend(meta.signatures.values().flat_map(|signature| &signature.inputs).filter_map(signed));

        roles.outputs = endpoints.fetch.iter().map(|name| typed("fetch", name, &outputs)).try_collect()?;
        roles
            .outputs
            .extend(outputs.iter().filter_map(|port| graph.find(&port.tensor)).filter(|_| endpoints.fetch.is_empty()));
        let is_signed = endpoints.fetch.is_empty() && !roles.outputs.is_empty();
        roles.inputs.clone_from(if is_signed { &roles.insisted } else { &roles.feeds });
        let mut setting_up = Vec::new();
        if roles.outputs.is_empty() {
            let (setup, results): (Vec<_>, Vec<_>) = unread(model).partition(|&(_, sets_up)| sets_up);
            roles.outputs =
                (if results.is_empty() { &setup } else { &results }).iter().map(|(id, _)| id.output(0)).collect();
            setting_up.extend(setup.into_iter().map(|(id, _)| id).filter(|_| !results.is_empty()));
        }
        roles.fetches = roles.outputs.iter().map(|output| output.node).sorted().dedup().collect();

        let unfetched = meta.signatures.values().flat_map(|signature| &signature.outputs).filter_map(signed);
        let unfetched = unfetched.filter(|id| roles.fetches.binary_search(id).is_err());
        if endpoints.serves_every_signature && endpoints.signature.is_none() && endpoints.fetch.is_empty() {
            roles.other_outputs = unfetched.clone().collect();
        }
        let mut kept = meta.referenced().filter_map(stored).chain(unfetched).chain(setting_up).collect_vec();
        for name in endpoints.keep {
            let id = typed("keep", name, &[])?.node;
            kept.push(id);
            roles.insisted.push(id);
        }
        for nodes in [&mut roles.feeds, &mut roles.inputs, &mut roles.insisted] {
            nodes.sort();
            nodes.dedup();
        }
        // A node with several roles has the last, which allows a pass least.
        for (role, nodes) in [(Role::Fetch, &roles.fetches), (Role::Kept, &kept), (Role::Feed, &roles.feeds)] {
            nodes.iter().for_each(|id| roles.by_node[id.index()] = Some(role));
        }
        Ok(roles)
    }

    /// Without the feeds that have been pruned.
    pub fn within(&self, graph: &Graph) -> Self {
        let mut roles = self.clone();
        [&mut roles.feeds, &mut roles.inputs].into_iter().for_each(|nodes| nodes.retain(|&id| graph.contains(id)));
        roles
    }

    /// The fetches, and whatever else must outlast any pass.
    pub fn wanted(&self, graph: &Graph) -> impl Iterator<Item = NodeId> {
        self.fetches.iter().chain(&self.insisted).filter_map(|&id| in_its_place(graph, id))
    }

    pub fn is_wanted(&self, id: NodeId) -> bool {
        self.fetches.binary_search(&id).is_ok() || self.insisted.binary_search(&id).is_ok()
    }

    /// By node: whether a preserved one depends on it.
    pub fn needed(&self, graph: &Graph) -> Vec<bool> {
        let preserved = graph.all_ids().take(self.by_node.len()).filter(|&id| self.of(id).is_some());
        ancestors(graph, preserved.filter_map(|id| in_its_place(graph, id)))
    }

    pub fn is_fed(&self, id: NodeId) -> bool {
        self.of(id) == Some(Role::Feed)
    }

    pub fn of(&self, id: NodeId) -> Option<Role> {
        self.by_node.get(id.index()).copied().flatten()
    }
}

/// The nodes that nothing reads, and whether each only saves, restores or initializes a MetaGraph's variables.
fn unread(Model { graph, meta, .. }: &Model) -> impl Iterator<Item = (NodeId, bool)> {
    let named = |names: &mut dyn Iterator<Item = &String>| {
        names.filter_map(|name| Some(graph.find(name)?.node)).collect::<HashSet<_>>()
    };
    let (saver, collected) = (named(&mut meta.saver_nodes()), named(&mut meta.collected.iter()));
    let initializes =
        move |id: NodeId| matches!(graph[id].op.name(), "Assign" | "AssignVariableOp") && collected.contains(&id);
    graph.ids().filter(|&id| graph.readers(id).is_empty()).map(move |id| {
        let mut awaited = graph[id].control_inputs();
        let is_init = graph[id].is("NoOp") && awaited.len() > 0 && awaited.all(&initializes);
        (id, saver.contains(&id) || initializes(id) || is_init)
    })
}

/// A node that replaces a preserved one takes its name.
fn in_its_place(graph: &Graph, id: NodeId) -> Option<NodeId> {
    if graph.contains(id) { Some(id) } else { graph.present(&graph[id].name) }
}

// BRIDGE
impl From<RolesError> for String {
    fn from(error: RolesError) -> Self {
        error.to_string()
    }
}

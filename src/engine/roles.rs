//! Which nodes the user of a graph relies on by name. Passes must preserve those.

use std::collections::BTreeMap;

use super::{
    config::Config,
    graph::{Graph, NodeId, Output, Shape},
    model::Model,
    words,
};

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

#[derive(Clone, Debug, Default)]
pub struct Roles {
    by_node: Vec<Option<Role>>,
    pub feeds: Vec<NodeId>,
    pub fetches: Vec<NodeId>,
    /// The shapes that the user gave.
    pub feed_shapes: BTreeMap<Output, Shape>,
}

impl Roles {
    /// Fails if the config names a node or an output that the model lacks.
    pub fn new(model: &Model, config: &Config) -> Result<Self, String> {
        let graph = &model.graph;
        let typed = |what: &str, name: &str| {
            let output = graph.resolve(name).map_err(|error| format!("cannot {what} `{name}`: {error}"))?;
            match model.library.output_count(&graph[output.node]) {
                Some(outputs) if output.port() >= outputs.max(1) => {
                    Err(format!("cannot {what} `{name}`: that node has {}", words::count(outputs, "output")))
                }
                _ => Ok(output),
            }
        };
        // A MetaGraph may name nodes that were pruned from it since.
        let stored = |name: &String| graph.find(name).map(|output| output.node);

        let mut roles = Self { by_node: vec![None; graph.id_bound()], ..Self::default() };
        for (name, shape) in &config.feed {
            roles.feed_shapes.insert(typed("feed", name)?, shape.clone());
        }
        roles.feeds.extend(graph.ids().filter(|&id| graph[id].is("Placeholder") || graph[id].is("PlaceholderV2")));
        roles.feeds.extend(roles.feed_shapes.keys().map(|output| output.node));
        roles.feeds.extend(model.signatures.values().flat_map(|signature| &signature.inputs).filter_map(stored));

        let signed: Vec<_> =
            model.signatures.values().flat_map(|signature| &signature.outputs).filter_map(stored).collect();
        roles.fetches = if !config.fetch.is_empty() {
            config.fetch.iter().map(|name| Ok(typed("fetch", name)?.node)).collect::<Result<_, String>>()?
        } else if !signed.is_empty() {
            signed.clone()
        } else {
            graph.ids().filter(|&id| graph.readers(id).is_empty()).collect()
        };

        let unfetched =
            signed.into_iter().filter(|_| !config.fetch.is_empty()).filter(|id| !roles.fetches.contains(id));
        let mut kept: Vec<_> = model.referenced.iter().filter_map(stored).chain(unfetched).collect();
        for name in &config.keep {
            kept.push(typed("keep", name)?.node);
        }
        // A node with several roles has the last, which allows a pass least.
        for (role, nodes) in
            [(Role::Fetch, &mut roles.fetches), (Role::Kept, &mut kept), (Role::Feed, &mut roles.feeds)]
        {
            nodes.sort();
            nodes.dedup();
            nodes.iter().for_each(|id| roles.by_node[id.index()] = Some(role));
        }
        Ok(roles)
    }

    /// By node: whether a preserved one depends on it.
    pub fn needed(&self, graph: &Graph) -> Vec<bool> {
        let mut needed = vec![false; graph.id_bound()];
        let preserved = graph.all_ids().take(self.by_node.len()).filter(|&id| self.of(id).is_some());
        // A cluster's node takes the name of a preserved member.
        let mut waiting: Vec<_> = preserved.filter_map(|id| graph.named(&graph[id].name)).collect();
        while let Some(id) = waiting.pop() {
            if !std::mem::replace(&mut needed[id.index()], true) {
                waiting.extend(graph[id].inputs().iter().map(|input| input.node));
            }
        }
        needed
    }

    pub fn is_fed(&self, id: NodeId) -> bool {
        self.of(id) == Some(Role::Feed)
    }

    pub fn of(&self, id: NodeId) -> Option<Role> {
        self.by_node.get(id.index()).copied().flatten()
    }
}

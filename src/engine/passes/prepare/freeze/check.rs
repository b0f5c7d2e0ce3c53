//! Decides whether a variable can be frozen.

use itertools::Itertools;

use super::{
    codes,
    handles::HandleTracer,
    keys::{CheckpointKey, CheckpointKeys},
    uses::{VariableUses, Writer},
};
use crate::engine::{
    infer::functions,
    ir::{DType, Endpoints, Graph, Input, NodeId, ResourceName, Roles, ancestors},
    passes::{pass::Job, prepare::prune, refusal::Refusal},
    trace::Evidence,
};

/// A variable that can be frozen.
pub struct Freezable {
    pub id: NodeId,
    /// The inputs that are to read the constant.
    pub readers: Vec<Input>,
    pub key: CheckpointKey,
}

/// Knows who uses the variables in the graph as the pass found it.
pub struct Checker<'a> {
    roles: &'a Roles,
    by_fetches: VariableUses,
    by_initializers: VariableUses,
    /// `None` if the model has no signatures, or `prune` will remove the other ones.
    signatures: Option<AllSignatures>,
    keys: CheckpointKeys,
}

impl<'a> Checker<'a> {
    /// `is_fetched` is by node: whether the fetches need it.
    pub fn new(job: Job<'a>, graph: &Graph, is_fetched: Vec<bool>) -> Self {
        let model = job.model;
        let initializers = model.meta.initializers.iter().filter_map(|name| graph.find(name)).map(|output| output.node);
        let is_initializing = ancestors(graph, initializers.filter(|&id| graph.contains(id)));
        Self {
            roles: job.roles,
            signatures: AllSignatures::new(job),
            keys: CheckpointKeys::from_saver(model),
            by_fetches: VariableUses::new(model, graph, is_fetched),
            by_initializers: VariableUses::new(model, graph, is_initializing),
        }
    }

    pub fn check(&self, graph: &Graph, id: NodeId) -> Result<Freezable, Refusal> {
        let variable = &graph[id];
        if self.roles.is_wanted(id)
            && let Some(role) = self.roles.of(id)
        {
            return Err(Refusal::new(&codes::WRITTEN, format!("it is {} by its own name", role.participle())));
        }
        let name = ResourceName::of(variable);
        self.check_only_read(graph, id, name.as_ref())?;

        let readers = self.by_fetches.readers(graph, id);
        if variable.is("VarHandleOp") {
            self.check_handle_is_private(graph, readers.clone())?;
        }

        let dtype = variable.dtype_attr("dtype").unwrap_or_default();
        if dtype.width().is_none() && dtype != DType::STRING {
            let refusal = Refusal::new(&codes::NOT_STORED, format!("a constant cannot hold a {dtype}"));
            return Err(refusal.evidence(Evidence::attribute(variable, "dtype")));
        }
        let Some(key) = self.keys.of(graph, id, name.as_ref()) else {
            return Err(Refusal::new(&codes::NOT_STORED, "the saver does not restore it"));
        };
        Ok(Freezable { id, readers, key })
    }

    /// A loop gives out the handles that it gets, and no output of a node that the user has named may change its dtype.
    fn check_handle_is_private(&self, graph: &Graph, readers: Vec<Input>) -> Result<(), Refusal> {
        let mut tracer = HandleTracer::default();
        // A node that needs the handle has been found as a writer already.
        let _ = tracer.follow(graph, readers, 0);
        for id in tracer.forwarders {
            if let Some(role) = self.roles.of(id) {
                let because = format!("`{}` is {}, and gives out its handle", graph[id].name, role.participle());
                return Err(Refusal::new(&codes::WRITTEN, because)
                    .evidence(Evidence::related("cause", [id]))
                    .hint("Name a node that reads its results, in place of it."));
            }
        }
        Ok(())
    }

    fn check_only_read(&self, graph: &Graph, id: NodeId, name: Option<&ResourceName>) -> Result<(), Refusal> {
        if let Some(writer) = self.by_fetches.writer(graph, id, name) {
            return Err(written(graph, "the fetches need", &writer)
                .evidence(Evidence::related("cause", writer.node()))
                .hint("Fetch only what inference needs."));
        }
        if let Some(writer) = self.by_initializers.writer(graph, id, name) {
            return Err(written(graph, "a loader runs", &writer).evidence(Evidence::related("cause", writer.node())));
        }
        // This writer is a node of another graph, so it cannot be evidence.
        if let Some(signatures) = &self.signatures
            && let Some(name) = name
            && let Some(writer) = signatures.uses.writer_by_name(&signatures.graph, name)
        {
            return Err(written(&signatures.graph, "another signature needs", &writer)
                .hint("Run prune too, which drops the other signatures."));
        }
        Ok(())
    }
}

/// `who_runs` starts the reason, and says why the writer runs.
fn written(graph: &Graph, who_runs: &str, writer: &Writer) -> Refusal {
    let because = match writer {
        Writer::Node(id) => format!("{who_runs} `{}`, and that {} may write it", graph.full_name(*id), graph[*id].op),
        Writer::InFunction(node) => format!("{who_runs} `{node}`, which has the same shared_name and may write it"),
    };
    Refusal::new(&codes::WRITTEN, because)
}

/// The file's graph with the functions of all its signatures, and how those signatures use the variables.
struct AllSignatures {
    graph: Graph,
    uses: VariableUses,
}

impl AllSignatures {
    fn new(job: Job) -> Option<Self> {
        let model = job.model;
        if model.meta.signatures.is_empty() || job.plans(&prune::PASS) {
            return None;
        }
        let outputs = model.meta.signatures.values().flat_map(|signature| &signature.outputs);
        let fetch =
            outputs.map(|port| port.tensor.clone()).filter(|name| model.graph.find(name).is_some()).collect_vec();
        let roles = Roles::new(model, Endpoints { fetch: &fetch, ..Endpoints::default() }).ok()?;
        let mut graph = model.graph.clone();
        functions::graft_reached(model, &mut graph, &roles);
        let uses = VariableUses::new(model, &graph, ancestors(&graph, roles.fetches.iter().copied()));
        Some(Self { graph, uses })
    }
}

//! Makes a run fail if a feed has another shape than the one that the graph was folded for.
//!
//! Only a Python `Session` checks a placeholder's shape. TensorFlow Serving and `tf.saved_model.load` do not, and would
//! compute with the folded sizes. So the graph itself checks the shape:
//!
//! ```text
//! x → Sum    with --feed x=1x2 becomes    x → EnsureShape(1×2) → Sum
//! ```

use foldhash::HashSet;
use itertools::Itertools;

use crate::engine::{
    infer::Tensor,
    ir::{AttrBuf, DType, Dense, Dims, Graph, Node, NodeId, Op, Shape, ancestors},
    passes::{
        feeds::{codes, declared_shape},
        pass::Job,
    },
    trace::{Evidence, Halt, Patch, Recorder, Remark},
};

/// An EnsureShape that reads a feed.
pub struct Guard {
    id: NodeId,
    /// The nodes that depended on the guard before any node was folded.
    dependents: HashSet<NodeId>,
}

/// Guards each placeholder whose shape is now narrower than in the input.
pub fn insert(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    for &feed in job.roles.feed_shapes.keys() {
        let graph = &recorder.graph;
        let node = &graph[feed.node];
        if !graph.contains(feed.node) || !node.op.name().starts_with("Placeholder") {
            continue;
        }
        let shape = declared_shape(node);
        let is_narrowed = shape != declared_shape(&job.model.graph[feed.node]);
        let readers = graph.data_readers(feed.node).sorted().collect_vec();
        let is_guarded = readers.iter().all(|reader| ensures(&graph[reader.node], &shape));
        let Some(dtype) = node.dtype_attr("dtype").filter(|&dtype| dtype != DType::RESOURCE) else { continue };
        if !is_narrowed || is_guarded {
            continue;
        }

        let name = graph.free_name(None, &format!("{}/ensure_shape", node.name));
        let message = format!(
            "`{name}` fails unless `{}` is {shape}, because not every loader checks a placeholder's shape.",
            node.name
        );
        let guard = Node::new(name, Op::named("EnsureShape"), node.device.clone(), [feed])
            .with_attr("T", AttrBuf::dtype(dtype))
            .with_attr("shape", AttrBuf::shape(&shape));
        recorder.rewrite(|patch| {
            let checked = patch.add(guard, Tensor::new(dtype, shape));
            for reader in readers {
                patch.rewire(reader, checked);
            }
            Remark::applied(&codes::FEED_GUARDED, checked.node, message)
                .with_evidence(Evidence::related("feed", [feed.node]))
        })?;
    }
    Ok(())
}

fn ensures(node: &Node, shape: &Shape) -> bool {
    node.is("EnsureShape") && declared_shape(node) == *shape
}

pub fn is_guard(job: Job, graph: &Graph, id: NodeId) -> bool {
    graph[id].is("EnsureShape") && graph[id].input(0).is_some_and(|input| job.roles.is_fed(input.node))
}

pub fn find(job: Job, graph: &Graph) -> Vec<Guard> {
    let guards = graph.ids().filter(|&id| is_guard(job, graph, id));
    guards.map(|id| Guard { id, dependents: descendants(graph, id) }).collect()
}

/// `top`, and every node that depends on it.
fn descendants(graph: &Graph, top: NodeId) -> HashSet<NodeId> {
    let mut found = HashSet::default();
    let mut waiting = vec![top];
    while let Some(id) = waiting.pop() {
        if found.insert(id) {
            waiting.extend(graph.readers(id).iter().map(|reader| reader.node));
        }
    }
    found
}

impl Guard {
    /// A result that needed only the feed's size no longer reads the feed, so its constants wait for the check.
    pub fn reattach(&self, job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
        let constants = self.unguarded_constants(job, &recorder.graph);
        let Some(&first) = constants.first() else { return Ok(()) };
        recorder.rewrite(|patch| {
            let anchor = self.add_anchor(patch);
            for &id in &constants {
                patch.set_op(id, Op::named("Const"), [anchor.control()].into_iter().collect());
            }
            let [constant, guard] = [first, self.id].map(|id| &patch.graph[id].name);
            let message = format!("`{constant}` waits until `{guard}` has checked the shape that it comes from.");
            Remark::applied(&codes::FEED_GUARDED, first, message).with_evidence(Evidence::related("check", [self.id]))
        })
    }

    /// The folded constants behind the preserved nodes that depended on the guard, and no longer do.
    fn unguarded_constants(&self, job: Job, graph: &Graph) -> Vec<NodeId> {
        let still_dependent = descendants(graph, self.id);
        let is_preserved = |id: &NodeId| graph.contains(*id) && job.roles.of(*id).is_some();
        let unguarded = self.dependents.difference(&still_dependent).copied().filter(is_preserved).collect_vec();
        if unguarded.is_empty() {
            return Vec::new();
        }

        let is_needed = ancestors(graph, unguarded);
        let is_source_constant = |id: NodeId| graph[id].is("Const") && graph[id].inputs().is_empty();
        let candidates = graph.ids().filter(|&id| is_needed[id.index()] && is_source_constant(id));
        candidates.filter(|&id| self.was_dependent(job, graph, id)).collect()
    }

    /// Whether a constant is a folded dependent of the guard. A node with several outputs is folded into new nodes,
    /// which can only be recognised by their readers.
    fn was_dependent(&self, job: Job, graph: &Graph, constant: NodeId) -> bool {
        if self.dependents.contains(&constant) {
            return true;
        }
        let is_new = constant.index() >= job.model.graph.id_bound();
        is_new && graph.readers(constant).iter().all(|reader| self.dependents.contains(&reader.node))
    }

    /// Adds an Assert that always holds, and reads the guard. Grappler would remove a guard that is only waited for.
    fn add_anchor(&self, patch: &mut Patch) -> NodeId {
        let guard = patch.graph[self.id].clone();
        let dtype = patch.shapes[self.id.output(0)].dtype;
        let name = patch.graph.free_name(None, &format!("{}/true", guard.name));
        let value = Dense { dtype: DType::BOOL, dims: Dims::new(), bytes: vec![1] };
        let condition = Node::new(name, Op::named("Const"), guard.device.clone(), [])
            .with_attr("dtype", AttrBuf::dtype(DType::BOOL))
            .with_attr("value", AttrBuf::dense_tensor(&value));
        let condition = patch.add(condition, Tensor::new(DType::BOOL, value.dims));

        let name = patch.graph.free_name(None, &format!("{}/done", guard.name));
        let anchor = Node::new(name, Op::named("Assert"), guard.device, [condition, self.id.output(0)])
            .with_attr("T", AttrBuf::dtypes([dtype]));
        let anchor = patch.add_with_outputs(anchor, []);

        patch.note_source(condition.node, self.id);
        patch.note_source(anchor, self.id);
        anchor
    }
}

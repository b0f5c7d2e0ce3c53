//! Makes a run fail where a feed has another shape than was folded for.
//!
//! Only a Python `Session` checks a placeholder's shape. TensorFlow Serving and `tf.saved_model.load` do not, and would
//! compute with the folded sizes. So the graph checks it:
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
    /// The nodes that depended on it before any was folded.
    below: HashSet<NodeId>,
}

/// Guards each placeholder that now demands more than it did in the input.
pub fn insert(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    for &feed in job.roles.feed_shapes.keys() {
        let (graph, node) = (&recorder.graph, &recorder.graph[feed.node]);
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
    guards.map(|id| Guard { id, below: descendants(graph, id) }).collect()
}

fn descendants(graph: &Graph, top: NodeId) -> HashSet<NodeId> {
    let (mut below, mut waiting) = (HashSet::default(), vec![top]);
    while let Some(id) = waiting.pop() {
        if below.insert(id) {
            waiting.extend(graph.readers(id).iter().map(|reader| reader.node));
        }
    }
    below
}

impl Guard {
    /// A result that needed only the feed's size no longer reads the feed, so its constants wait for the check.
    pub fn reattach(&self, job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
        let graph = &recorder.graph;
        let still_below = descendants(graph, self.id);
        let is_result = |id: NodeId| graph.contains(id) && job.roles.of(id).is_some();
        let unguarded = self.below.difference(&still_below).copied().filter(|&id| is_result(id)).collect_vec();
        if unguarded.is_empty() {
            return Ok(());
        }

        // A node with several outputs is folded into new nodes, which only their readers tell from others.
        let stands_for_one_below = |id: NodeId| {
            let is_new = id.index() >= job.model.graph.id_bound();
            self.below.contains(&id) || is_new && graph.readers(id).iter().all(|by| self.below.contains(&by.node))
        };
        let is_needed = ancestors(graph, unguarded);
        let mut constants = Vec::new();
        for id in graph.ids().filter(|id| is_needed[id.index()]) {
            if graph[id].is("Const") && graph[id].inputs().is_empty() && stands_for_one_below(id) {
                constants.push(id);
            }
        }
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

    /// An Assert that always holds, and reads the guard. Grappler would remove a guard that is only waited for.
    fn add_anchor(&self, patch: &mut Patch) -> NodeId {
        let (guard, dtype) = (patch.graph[self.id].clone(), patch.shapes[self.id.output(0)].dtype);
        let name = patch.graph.free_name(None, &format!("{}/true", guard.name));
        let value = Dense { dtype: DType::BOOL, dims: Dims::new(), bytes: vec![1] };
        let condition = Node::new(name, Op::named("Const"), guard.device.clone(), [])
            .with_attr("dtype", AttrBuf::dtype(DType::BOOL))
            .with_attr("value", AttrBuf::dense_tensor(&value));
        let condition = patch.add(condition, Tensor::new(DType::BOOL, value.dims));

        let name = patch.graph.free_name(None, &format!("{}/done", guard.name));
        let anchor = Node::new(name, Op::named("Assert"), guard.device, [condition, self.id.output(0)])
            .with_attr("T", AttrBuf::dtypes([dtype]));
        patch.add_with_outputs(anchor, [])
    }
}

//! A dataflow graph that can be edited and restored.

mod attr;
mod batched;
mod body;
mod constant;
mod decode;
mod dense;
mod device;
mod dtype;
mod encode;
mod function_def;
mod library;
mod library_body;
mod names;
mod node;
mod op;
mod op_registry;
mod order;
mod outlined;
mod permutation;
mod problems;
mod resource;
pub mod shape;

use std::{fmt, mem, sync::Arc};

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use smol_str::SmolStr;

pub use self::{
    attr::{Attr, AttrBuf},
    body::{Body, BodyId, BodyKind, Place},
    constant::{Constant, Number},
    decode::split_port,
    dense::Dense,
    device::{Device, cpu_beside, placed_type, shared_device},
    dtype::DType,
    encode::Encoded,
    function_def::{Pieces, framed},
    library::{Definition, Function, Library},
    names::{LAYOUT_SUFFIX, NameError},
    node::{COLOCATION, Inputs, Node, RECORDED_SHAPES, field as node_field},
    op::{Op, PER_AXIS_ATTRS, tensor_count, tensor_dtypes},
    order::{
        Sorted, ancestors, loop_depths, sorted_earliest_first, sorted_in, sorted_like_grappler, sorted_like_tensorrt,
        sorted_near_file_order,
    },
    outlined::Outlined,
    permutation::Permutation,
    problems::{Problem, oddities, problems, problems_at},
    resource::ResourceName,
    shape::{Dims, Shape},
};

/// A node's place in its graph. Ids are never reused: a removed node keeps its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn output(self, port: usize) -> Output {
        Output { node: self, port: port as u32 }
    }

    pub fn control(self) -> Output {
        Output { node: self, port: Output::CONTROL }
    }
}

/// A tensor that a node produces, or the start of a control edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Output {
    pub node: NodeId,
    port: u32,
}

impl Output {
    const CONTROL: u32 = u32::MAX;

    pub fn port(self) -> usize {
        self.port as usize
    }

    /// The same port of another node.
    pub fn of(self, node: NodeId) -> Self {
        Self { node, ..self }
    }

    pub fn is_control(self) -> bool {
        self.port == Self::CONTROL
    }
}

/// One input of one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Input {
    pub node: NodeId,
    index: u32,
}

impl Input {
    pub fn new(node: NodeId, index: usize) -> Self {
        Self { node, index: index as u32 }
    }

    pub fn index(self) -> usize {
        self.index as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Presence {
    Present,
    /// Removed, or not added yet.
    Absent,
    /// Only a name: some input refers to it, and the file does not define it.
    Missing,
}

#[derive(Clone, Debug)]
struct Entry {
    node: Node,
    presence: Presence,
    /// A pass has put another node in this one's place, or this in another's. The name is that of the one present.
    shares_name: bool,
    /// The inputs that read this node, in no particular order.
    readers: SmallVec<[Input; 2]>,
    /// For each input, where it stands among its producer's readers, so that rewiring takes constant time.
    reader_slots: SmallVec<[u32; 4]>,
    body: Option<BodyId>,
    place: Place,
}

impl Entry {
    fn new(node: Node, presence: Presence) -> Self {
        let (shares_name, readers, reader_slots, body, place) = Default::default();
        Self { node, presence, shares_name, readers, reader_slots, body, place }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    entries: Vec<Entry>,
    /// Every id outside the bodies, in the order of writing.
    order: Vec<NodeId>,
    /// Stepping hardly ever changes it, so copies of a graph share it.
    by_name: Arc<HashMap<SmolStr, NodeId>>,
    present: usize,
    /// The functions that passes have made of clusters.
    outlined: Vec<Arc<Outlined>>,
    bodies: Vec<Body>,
    body_by_name: HashMap<SmolStr, BodyId>,
    /// The functions that have been pruned.
    dropped: HashSet<SmolStr>,
    /// For each call that has been inlined.
    inlined: Vec<InlinedCopies>,
}

/// Nodes of a function, each with the copy that inlining one call has put into the graph proper.
pub type InlinedCopies = Arc<[(NodeId, NodeId)]>;

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.entries[id.index()].node
    }
}

impl Graph {
    pub fn node_count(&self) -> usize {
        self.present
    }

    /// One more than the greatest id: the length of a table indexed by node.
    pub fn id_bound(&self) -> usize {
        self.entries.len()
    }

    /// A copy that need not be moved in memory as passes add to it.
    pub fn with_room(&self) -> Self {
        const MOST_SPARE: usize = 1 << 20;
        let mut entries = Vec::with_capacity(self.id_bound() + MOST_SPARE.min(3 * self.id_bound()));
        entries.extend_from_slice(&self.entries);
        let Self { order, by_name, present, outlined, bodies, body_by_name, dropped, inlined, .. } = self;
        Self {
            entries,
            order: order.clone(),
            by_name: by_name.clone(),
            present: *present,
            outlined: outlined.clone(),
            bodies: bodies.clone(),
            body_by_name: body_by_name.clone(),
            dropped: dropped.clone(),
            inlined: inlined.clone(),
        }
    }

    /// The nodes in the graph, in file order.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + Clone {
        self.order.iter().copied().filter(|&id| self.contains(id))
    }

    /// Also the nodes that are absent at this step, the missing ones, and those of the bodies.
    pub fn all_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.entries.len() as u32).map(NodeId)
    }

    pub fn contains(&self, id: NodeId) -> bool {
        self.entries[id.index()].presence == Presence::Present
    }

    pub fn is_missing(&self, id: NodeId) -> bool {
        self.entries[id.index()].presence == Presence::Missing
    }

    pub fn outlined(&self) -> &[Arc<Outlined>] {
        &self.outlined
    }

    /// The node that has this name, or else had it or will have it.
    pub fn named(&self, name: &str) -> Option<NodeId> {
        self.by_name.get(name).copied()
    }

    /// The node that has this name at this step.
    pub fn present(&self, name: &str) -> Option<NodeId> {
        self.named(name).filter(|&id| self.contains(id))
    }

    /// The output that `name`, `name:port` or `^name` means.
    pub fn find(&self, spelled: &str) -> Option<Output> {
        let (name, port) = if self.named(spelled).is_some() { (spelled, 0) } else { split_port(spelled) };
        let node = self.named(name.trim_start_matches('^')).filter(|&id| !self.is_missing(id))?;
        Some(Output { node, port })
    }

    /// The tensor or control edge that arrives at `input`.
    pub fn source(&self, input: Input) -> Output {
        self[input.node].inputs[input.index()]
    }

    /// A node's data inputs, then its control inputs.
    pub fn inputs_of(&self, id: NodeId) -> impl Iterator<Item = Input> + use<> {
        (0..self[id].inputs.len()).map(move |index| Input::new(id, index))
    }

    /// The data and control inputs that read any output of a node, in no particular order.
    pub fn readers(&self, id: NodeId) -> &[Input] {
        &self.entries[id.index()].readers
    }

    pub fn data_readers(&self, id: NodeId) -> impl Iterator<Item = Input> {
        self.readers(id).iter().copied().filter(|&input| !self.source(input).is_control())
    }

    /// The value of a `Const`, also through the few `Identity` nodes that freezing leaves.
    pub fn constant_behind(&self, id: NodeId) -> Option<Constant<'_>> {
        let behind = |node: &&Node| Some(&self[node.input(0).filter(|_| node.is("Identity"))?.node]);
        std::iter::successors(Some(&self[id]), behind).take(8).find_map(Node::constant)
    }

    /// An output as a `NodeDef` spells it: `name`, `name:1` or `^name`.
    pub fn spell(&self, output: Output) -> impl fmt::Display {
        let name = self[output.node].name.as_str();
        fmt::from_fn(move |f| match output.port {
            Output::CONTROL => write!(f, "^{name}"),
            0 if split_port(name).0 == name => f.write_str(name),
            port => write!(f, "{name}:{port}"),
        })
    }

    fn push(&mut self, node: Node, presence: Presence) -> NodeId {
        self.push_beside_namesake(node, presence).0
    }

    /// Also returns the node that its name leads to.
    fn push_beside_namesake(&mut self, node: Node, presence: Presence) -> (NodeId, NodeId) {
        let id = NodeId(self.entries.len() as u32);
        let holder = *Arc::make_mut(&mut self.by_name).entry(node.name.clone()).or_insert(id);
        self.entries.push(Entry::new(node, presence));
        self.order.push(id);
        (id, holder)
    }

    fn link(&mut self, input: Input) -> u32 {
        let producer = self.source(input).node;
        let readers = &mut self.entries[producer.index()].readers;
        readers.push(input);
        readers.len() as u32 - 1
    }

    fn unlink(&mut self, input: Input) {
        let slot = self.entries[input.node.index()].reader_slots[input.index()];
        let producer = self.source(input).node;
        let readers = &mut self.entries[producer.index()].readers;
        readers.swap_remove(slot as usize);
        if let Some(&moved) = readers.get(slot as usize) {
            self.entries[moved.node.index()].reader_slots[moved.index()] = slot;
        }
    }

    fn link_all(&mut self, id: NodeId) {
        self.entries[id.index()].reader_slots.clear();
        for input in self.inputs_of(id) {
            let slot = self.link(input);
            self.entries[id.index()].reader_slots.push(slot);
        }
    }

    fn unlink_all(&mut self, id: NodeId) {
        for index in 0..self[id].inputs.len() {
            self.unlink(Input::new(id, index));
        }
    }
}

/// The members of a cluster that a file has. They are never in the graph, and never written.
impl Graph {
    pub(in crate::engine) fn graft(&mut self, node: Node) -> NodeId {
        self.push(node, Presence::Absent)
    }

    pub(in crate::engine) fn wire_grafted(&mut self, id: NodeId, inputs: Inputs) {
        self.entries[id.index()].node.inputs = inputs;
    }

    /// A copy that has them, for shape inference.
    pub(in crate::engine) fn with_present(&self, grafted: impl Iterator<Item = NodeId>) -> Self {
        let mut graph = self.clone();
        grafted.for_each(|id| graph.insert(id));
        graph
    }
}

/// The raw edits. Only `trace` calls these, as it applies and undoes patches.
impl Graph {
    /// Gives a node an id, without putting it in the graph.
    pub(in crate::engine) fn reserve(&mut self, node: Node) -> NodeId {
        let (id, other) = self.push_beside_namesake(node, Presence::Absent);
        if other != id && (!self.contains(other) || self[other].name != self[id].name) {
            [other, id].into_iter().for_each(|id| self.entries[id.index()].shares_name = true);
        }
        id
    }

    pub(in crate::engine) fn make_room(&mut self, nodes: usize) {
        self.entries.reserve_exact(nodes);
        self.order.reserve_exact(nodes);
        Arc::make_mut(&mut self.by_name).reserve(nodes);
    }

    pub(in crate::engine) fn insert(&mut self, id: NodeId) {
        self.entries[id.index()].presence = Presence::Present;
        self.present += usize::from(self.body_of(id).is_none());
        if self.entries[id.index()].shares_name {
            let name = self[id].name.clone();
            Arc::make_mut(&mut self.by_name).insert(name, id);
        }
        self.link_all(id);
    }

    pub(in crate::engine) fn remove(&mut self, id: NodeId) {
        self.entries[id.index()].presence = Presence::Absent;
        self.present -= usize::from(self.body_of(id).is_none());
        self.unlink_all(id);
    }

    pub(in crate::engine) fn set_input(&mut self, input: Input, source: Output) {
        self.unlink(input);
        self.entries[input.node.index()].node.inputs[input.index()] = source;
        self.entries[input.node.index()].reader_slots[input.index()] = self.link(input);
    }

    pub(in crate::engine) fn set_op(&mut self, id: NodeId, op: Op, inputs: Inputs) {
        self.unlink_all(id);
        let node = &mut self.entries[id.index()].node;
        (node.op, node.inputs) = (op, inputs);
        self.link_all(id);
    }

    /// The old name goes on leading to it.
    pub(in crate::engine) fn set_name(&mut self, id: NodeId, name: SmolStr) {
        match self.body_of(id) {
            Some(body) => self.body_mut(body).by_name.insert(name.clone(), id),
            None => Arc::make_mut(&mut self.by_name).insert(name.clone(), id),
        };
        self.entries[id.index()].node.name = name;
    }

    pub(in crate::engine) fn set_device(&mut self, id: NodeId, device: SmolStr) {
        self.entries[id.index()].node.device = device;
    }

    pub(in crate::engine) fn push_attr(&mut self, id: NodeId, key: &'static str, value: Option<AttrBuf>) {
        self.entries[id.index()].node.overrides.push((key, value));
    }

    pub(in crate::engine) fn pop_attr(&mut self, id: NodeId) {
        self.entries[id.index()].node.overrides.pop();
    }

    /// A node with no edit in force is written back from its own bytes.
    pub(in crate::engine) fn count_edit(&mut self, id: NodeId, change: i32) {
        let edits = &mut self.entries[id.index()].node.edits;
        *edits = edits.saturating_add_signed(change);
    }

    pub(in crate::engine) fn set_dropped(&mut self, functions: &[SmolStr], are_dropped: bool) {
        match are_dropped {
            true => self.dropped.extend(functions.iter().cloned()),
            false => functions.iter().for_each(|name| _ = self.dropped.remove(name)),
        }
    }

    pub(in crate::engine) fn outlined_mut(&mut self) -> &mut Vec<Arc<Outlined>> {
        &mut self.outlined
    }

    pub(in crate::engine) fn inlined_mut(&mut self) -> &mut Vec<InlinedCopies> {
        &mut self.inlined
    }

    pub(in crate::engine) fn order(&self) -> &[NodeId] {
        &self.order
    }

    /// Nodes reserved since `order` was made stay at the end.
    pub(in crate::engine) fn set_order(&mut self, order: &[NodeId]) {
        let later = mem::take(&mut self.order).split_off(order.len());
        self.order = [order, &later].concat();
    }
}

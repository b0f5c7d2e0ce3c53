//! A dataflow graph that can be edited and restored.
//!
//! This file has [`Graph`] and the questions that it answers. `edit` has the changes that can be made to it, `decode`
//! and `encode` its wire form, and `body` the functions that share its ids.

mod attr;
mod attr_buf;
mod body;
mod constant;
mod decode;
mod dense;
mod device;
mod dtype;
mod edit;
mod encode;
mod fields;
mod function_def;
mod ids;
mod library;
mod library_body;
mod name_table;
mod names;
mod node;
mod node_table;
mod number;
mod op;
mod op_registry;
mod order;
mod outlined;
mod permutation;
mod problems;
mod resource;
pub mod shape;
mod stored_attrs;
mod vectorized_body;

use std::{fmt, sync::Arc};

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use smol_str::SmolStr;

use self::name_table::NameTable;
pub use self::{
    attr::Attr,
    attr_buf::AttrBuf,
    body::{Body, BodyId, BodyKind, Place},
    constant::Constant,
    decode::split_port,
    dense::Dense,
    device::{Device, cpu_beside, placed_type, shared_device},
    dtype::DType,
    encode::Encoded,
    fields::node_def as node_field,
    function_def::{INPUT_SHAPES, Pieces, framed},
    ids::{Input, NodeId, Output},
    library::{Definition, Function, Library},
    names::{LAYOUT_SUFFIX, NameError, Named},
    node::{COLOCATION, COLOCATION_PREFIX, Inputs, Node, RECORDED_SHAPES, SharedConstant},
    node_table::NodeTable,
    number::Number,
    op::{Op, PER_AXIS_ATTRS, argument_dtype, tensor_count, tensor_dtypes},
    order::{
        Sorted, ancestors, between, loop_depths, sorted_earliest_first, sorted_in, sorted_like_grappler,
        sorted_like_tensorrt, sorted_near_file_order,
    },
    outlined::Outlined,
    permutation::Permutation,
    problems::{Problem, non_blocking_problems, problems, problems_at},
    resource::ResourceName,
    shape::{Dims, Shape},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Presence {
    Present,
    /// Removed, or not added yet.
    Absent,
    /// Only a name: some input refers to it, and the file does not define it.
    Missing,
}

#[derive(Clone, Copy, Debug)]
struct Status {
    presence: Presence,
    /// This node replaces, or is replaced by, another of the same name. The name leads to whichever is present.
    shares_name: bool,
}

/// A node, with what the graph knows about it.
#[derive(Clone, Debug)]
struct Entry {
    /// Copies of a graph share a node until one of them changes it.
    node: triomphe::Arc<Node>,
    /// The inputs that read this node, in no particular order.
    readers: SmallVec<[Input; 2]>,
    /// For each input, its position in its producer's `readers`, so that rewiring takes constant time.
    reader_slots: SmallVec<[u32; 4]>,
}

impl Entry {
    fn new(node: Node) -> Self {
        Self { node: triomphe::Arc::new(node), readers: SmallVec::new(), reader_slots: SmallVec::new() }
    }
}

/// The main graph and the bodies of functions. It keeps every node that it ever had, so that edits can be undone.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    entries: Vec<Entry>,
    /// By node, as `entries` is. After some passes most ids are absent, and a walk skips those without reading entries.
    statuses: Vec<Status>,
    /// Only the nodes of functions take room in this table, and in `places`.
    body_by_node: NodeTable<Option<BodyId>>,
    places: NodeTable<Place>,
    /// Every id of the main graph, in the order of writing.
    order: Vec<NodeId>,
    names: NameTable,
    /// How many nodes the main graph has at this step.
    node_count: usize,
    /// The functions that passes have made of clusters.
    outlined: Vec<Arc<Outlined>>,
    bodies: Vec<Body>,
    body_by_name: HashMap<SmolStr, BodyId>,
    /// The functions that have been pruned.
    dropped: HashSet<SmolStr>,
    /// One entry for each call that has been inlined.
    inlined: Vec<InlinedCopies>,
}

/// Nodes of a function, each with the copy that inlining one call has put into the main graph.
pub type InlinedCopies = Arc<[(NodeId, NodeId)]>;

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.entries[id.index()].node
    }
}

impl Graph {
    pub fn node_count(&self) -> usize {
        self.node_count
    }

    /// One more than the greatest id: the length of a table indexed by node.
    pub fn id_bound(&self) -> usize {
        self.entries.len()
    }

    /// The nodes of the main graph at this step, in file order.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + Clone {
        self.order.iter().copied().filter(|&id| self.contains(id))
    }

    /// Every id, including absent nodes, missing nodes and the nodes of functions.
    pub fn all_ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.entries.len() as u32).map(NodeId)
    }

    pub fn contains(&self, id: NodeId) -> bool {
        self.statuses[id.index()].presence == Presence::Present
    }

    pub fn is_missing(&self, id: NodeId) -> bool {
        self.statuses[id.index()].presence == Presence::Missing
    }

    pub fn outlined(&self) -> &[Arc<Outlined>] {
        &self.outlined
    }

    /// The node that has this name, or else had it or will have it.
    pub fn named(&self, name: &str) -> Option<NodeId> {
        self.names.get(name, |id| &self[id].name)
    }

    /// Another node of the main graph that this node's name leads to.
    pub fn namesake(&self, id: NodeId) -> Option<NodeId> {
        if self.names.is_unambiguous() {
            return None;
        }
        self.named(&self[id].name).filter(|&holder| holder != id)
    }

    /// The node that has this name at this step.
    pub fn present(&self, name: &str) -> Option<NodeId> {
        self.named(name).filter(|&id| self.contains(id))
    }

    /// The node itself if it is present, or else the node that has replaced it and taken its name.
    pub fn present_or_replacement(&self, id: NodeId) -> Option<NodeId> {
        if self.contains(id) { Some(id) } else { self.present(&self[id].name) }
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
        const LONGEST_CHAIN: usize = 8;

        let mut node = &self[id];
        for _ in 0..LONGEST_CHAIN {
            if !node.is("Identity") {
                return node.constant();
            }
            node = &self[node.input(0)?.node];
        }
        None
    }

    /// An output as a `NodeDef` spells it: `name`, `name:1` or `^name`.
    pub fn spell(&self, output: Output) -> impl fmt::Display {
        let name = self[output.node].name.as_str();
        fmt::from_fn(move |f| match output.port {
            Output::CONTROL => write!(f, "^{name}"),
            // A name that itself ends like a port needs its `:0`.
            0 if split_port(name).0 == name => f.write_str(name),
            port => write!(f, "{name}:{port}"),
        })
    }
}

//! Carries out a plan: changes the node, and puts a converter on each edge that needs one, under Grappler's names.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{
    plan::{Kind, Plan, Port},
    survey::Survey,
};
use crate::engine::{
    infer::{Deciding, Layout, OpFacts, Tensor},
    ir::{AttrBuf, DType, Graph, Input, LAYOUT_SUFFIX, Node, NodeId, Op, Output, Shape},
    passes::layout::codes,
    trace::{Evidence, Halt, Patch, Recorder, Remark},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Into the adopted layout.
    Entry,
    /// Back out of it.
    Exit,
}

#[derive(Clone, Copy, Debug)]
pub struct Converter {
    pub id: NodeId,
    pub kind: Kind,
    pub side: Side,
    pub rank: usize,
}

/// The nodes that the pass has inserted, and those that it has converted.
pub struct Converters {
    originals: usize,
    /// By id, counted from the first new one. The constants between the converters are `None`.
    inserted: Vec<Option<Converter>>,
    converted: HashSet<NodeId>,
    /// Attribute values that thousands of nodes share.
    dtypes: HashMap<DType, AttrBuf>,
    /// Nodes whose attributes thousands share: for each permutation its constant, and for each dtype its transpose.
    permutations: HashMap<&'static [usize], Node>,
    transposes: HashMap<DType, Node>,
    /// Names of the current rewrite that the file has already.
    clashes: Vec<NodeId>,
}

/// One edge that gets a converter.
struct Edge<'a> {
    survey: &'a Survey<'a>,
    owner: NodeId,
    port: Port,
    side: Side,
    source: Output,
    /// `conv-0` for an input; `conv-0-1` for the second edge of an output.
    prefix: String,
}

impl Edge<'_> {
    /// The layout that the converter reads.
    fn from(&self) -> Layout {
        if self.side == Side::Entry { self.survey.layout.other() } else { self.survey.layout }
    }

    fn name(&self, kind: &str) -> String {
        let (from, to) = (self.from().name(self.port.rank), self.from().other().name(self.port.rank));
        [self.prefix.as_str(), "-", kind, from, "To", to, LAYOUT_SUFFIX].concat()
    }
}

impl Converters {
    pub fn new(graph: &Graph) -> Self {
        let (inserted, converted, dtypes, permutations, transposes, clashes) = Default::default();
        Self { originals: graph.id_bound(), inserted, converted, dtypes, permutations, transposes, clashes }
    }

    pub fn is_empty(&self) -> bool {
        self.inserted.is_empty()
    }

    pub fn get(&self, id: NodeId) -> Option<Converter> {
        *self.inserted.get(id.index().checked_sub(self.originals)?)?
    }

    /// In the order of insertion.
    pub fn iter(&self) -> impl Iterator<Item = Converter> {
        self.inserted.iter().flatten().copied()
    }

    pub fn is_converted(&self, id: NodeId) -> bool {
        self.converted.contains(&id)
    }

    pub fn convert(&mut self, recorder: &mut Recorder, survey: &Survey, plan: Plan) -> Result<(), Halt> {
        recorder.rewrite(|patch| {
            for next_iteration in &plan.back_edges {
                self.enter(patch, survey, next_iteration);
            }
            self.enter(patch, survey, &plan);
            self.exit(patch, survey, &plan);
            explain(&patch.graph, survey, &plan)
        })?;
        let name = recorder.graph[plan.node].name.clone();
        if let Some((code, instead)) = plan.warning {
            let message = format!("`{name}` is converted correctly here, but TensorFlow would {instead}.");
            recorder.remark(Remark::applied(code, plan.node, message));
        }
        for taken in self.clashes.drain(..) {
            let taken_name = &recorder.graph[taken].name;
            let message = format!(
                "A converter of `{name}` gets another name here; TensorFlow would overwrite `{taken_name}`, and its \
                 consumers would read another tensor."
            );
            recorder.remark(
                Remark::applied(&codes::TENSORFLOW_WRONG, plan.node, message)
                    .with_evidence(Evidence::related("has the name", [taken]))
                    .with_hint("Rename that node."),
            );
        }
        Ok(())
    }

    /// Changes the node itself, and converts its inputs.
    fn enter(&mut self, patch: &mut Patch, survey: &Survey, plan: &Plan) {
        let owner = plan.node;
        self.converted.insert(owner);
        for (key, value) in &plan.attrs {
            patch.set_attr(owner, key, Some(value.clone()));
        }
        for &port in &plan.inputs {
            let input = Input::new(owner, port.index);
            let prefix = [&patch.graph[owner].name, "-", &port.index.to_string()].concat();
            let edge = Edge { survey, owner, port, side: Side::Entry, source: patch.graph.source(input), prefix };
            let converted = self.insert(patch, &edge);
            patch.rewire(input, converted);
        }
        for port in plan.outputs.iter().filter(|port| port.kind == Kind::Transpose) {
            let output = owner.output(port.index);
            let shape = patch.shapes[output].shape.transposed(survey.layout.other().change(port.rank));
            patch.set_tensor(output, Tensor { dtype: port.dtype, shape, layout: Some(survey.layout) });
        }
    }

    fn exit(&mut self, patch: &mut Patch, survey: &Survey, plan: &Plan) {
        let (owner, graph) = (plan.node, &patch.graph);
        let mut readers = graph.data_readers(owner).map(|reader| (graph.source(reader).port(), reader)).collect_vec();
        readers.sort_by_key(|&(port, reader)| (port, &graph[reader.node].name, reader.index()));
        for &port in &plan.outputs {
            let of_port = readers[readers.partition_point(|reader| reader.0 < port.index)..].iter();
            for (number, &(_, reader)) in of_port.take_while(|reader| reader.0 == port.index).enumerate() {
                let prefix = [patch.graph[owner].name.as_str(), &port.index.to_string(), &number.to_string()].join("-");
                let edge = Edge { survey, owner, port, side: Side::Exit, source: owner.output(port.index), prefix };
                let restored = self.insert(patch, &edge);
                patch.rewire(reader, restored);
            }
        }
    }

    fn insert(&mut self, patch: &mut Patch, edge: &Edge) -> Output {
        let Port { kind, rank, dtype, .. } = edge.port;
        let source_shape = patch.shapes[edge.source].shape.clone();
        let (from, to) = (edge.from(), edge.from().other());
        let (node, tensor) = match kind {
            Kind::Transpose => {
                let order = from.leaving(rank);
                let constant = self.constant(patch, edge, edge.name("PermConst"));
                let example = self
                    .permutations
                    .entry(order)
                    .or_insert_with(|| with_value(constant.clone(), rank, order.iter().map(|&axis| axis as i32)));
                let constant = constant.with_attrs_of(example);
                let constant = self.add_constant(patch, edge, constant);
                let node = self.node(patch, edge, edge.name("Transpose"), "Transpose", [edge.source, constant]);
                let tensor = Tensor { dtype, shape: source_shape.transposed(from.change(rank)), layout: Some(to) };
                let example = self.transposes.entry(dtype).or_insert_with(|| {
                    node.clone().with_attr("Tperm", AttrBuf::dtype(DType::INT32)).with_attr("T", AttrBuf::dtype(dtype))
                });
                (node.with_attrs_of(example), tensor)
            }
            Kind::Reshape => {
                let along = edge.survey.leaving(rank)[rank - 1];
                let sizes = |length| (0..rank).map(move |axis| if axis == along { length } else { 1 });
                let seen = edge.survey.candidate(patch, self, edge.owner).seen(Deciding::Input(edge.port.index)).dim(0);
                let constant = self.constant(patch, edge, format!("{}-ReshapeConst{LAYOUT_SUFFIX}", edge.prefix));
                let constant = with_value(constant, rank, sizes(seen).map(|size| size.try_into().unwrap_or(-1)));
                let constant = self.add_constant(patch, edge, constant);
                let node = self.node(patch, edge, edge.name("Reshape"), "Reshape", [edge.source, constant]);
                let tensor = Tensor { dtype, shape: sizes(source_shape.dim(0)).collect::<Shape>(), layout: Some(to) };
                (node.with_attr("Tshape", self.dtype(DType::INT32)).with_attr("T", self.dtype(dtype)), tensor)
            }
            Kind::VecPermute | Kind::DimMap => {
                let op = if kind == Kind::DimMap { "DataFormatDimMap" } else { "DataFormatVecPermute" };
                let node = self.node(patch, edge, edge.name(op), op, [edge.source]);
                let node = edge.survey.with_formats(node, &patch.graph[edge.source.node], dtype, from, rank);
                (node.with_attr("T", self.dtype(dtype)), Tensor::new(dtype, source_shape))
            }
        };
        let output = patch.add_beside(edge.owner, node, tensor);
        self.inserted.push(Some(Converter { id: output.node, kind, side: edge.side, rank }));
        output
    }

    /// A `Const` that has no value yet.
    fn constant(&mut self, patch: &Patch, edge: &Edge, name: String) -> Node {
        // A node without inputs would lie outside the loop.
        let anchor = edge.survey.is_in_loop(edge.owner).then(|| edge.source.node.control());
        self.node(patch, edge, name, "Const", anchor)
    }

    fn add_constant(&mut self, patch: &mut Patch, edge: &Edge, constant: Node) -> Output {
        self.inserted.push(None);
        patch.add_beside(edge.owner, constant, Tensor::new(DType::INT32, [edge.port.rank as i64]))
    }

    fn node(
        &mut self,
        patch: &Patch,
        edge: &Edge,
        name: String,
        op: &str,
        inputs: impl IntoIterator<Item = Output>,
    ) -> Node {
        let body = patch.graph.body_of(edge.owner);
        let clash = patch.graph.named_in(body, &name);
        self.clashes.extend(clash);
        let unique = if clash.is_some() { patch.graph.free_name(body, &name) } else { name.into() };
        Node::new(unique, Op::named(op), patch.graph[edge.owner].device.clone(), inputs)
    }

    fn dtype(&mut self, dtype: DType) -> AttrBuf {
        self.dtypes.entry(dtype).or_insert_with(|| AttrBuf::dtype(dtype)).clone()
    }
}

fn with_value(constant: Node, length: usize, values: impl Iterator<Item = i32>) -> Node {
    let value = AttrBuf::int32_tensor(&[length as i64], values);
    constant.with_attr("dtype", AttrBuf::dtype(DType::INT32)).with_attr("value", value)
}

fn explain(graph: &Graph, survey: &Survey, plan: &Plan) -> Remark {
    let node = &graph[plan.node];
    let (left, adopted) = (survey.left(plan.rank), survey.adopted(plan.rank));
    let back_edges = Evidence::related("back edge", plan.back_edges.iter().map(|next| next.node));
    let mut message = String::with_capacity(node.name.len() + 128);
    message.extend(["`", &node.name, "` now works in ", adopted]);
    let code = if node.op.is_layout_sensitive() {
        message.extend([", the layout chosen for the target, while converters keep the rest of the graph in ", left]);
        &codes::WRAPPED
    } else {
        message.extend([": any layout suits ", node.op.name(), ", so the transpose above it can move below it"]);
        &codes::PUSHED
    };
    for (kind, clause) in [
        (Kind::VecPermute, "; its per-axis arguments are permuted"),
        (Kind::DimMap, "; its axes are renumbered"),
        (Kind::Reshape, "; its vector is reshaped to broadcast along the same axis"),
    ] {
        message.extend(plan.inputs.iter().any(|port| port.kind == kind).then_some(clause));
    }
    message.extend((!plan.back_edges.is_empty()).then_some("; the loop's back edge follows"));
    Remark::applied(code, plan.node, message + ".").with_evidence(back_edges)
}

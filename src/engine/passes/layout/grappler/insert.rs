//! Adds the converter for one edge, under the name that Grappler would give it.

use foldhash::HashMap;

use super::{
    converters::{Converter, ConverterOp, Converters, Side},
    plan::Port,
    shapes::GrapplerShapes,
};
use crate::engine::{
    infer::{Layout, Tensor},
    ir::{AttrBuf, DType, LAYOUT_SUFFIX, Node, NodeId, Op, Output, Shape},
    passes::layout::{attrs, context::Context},
    trace::Patch,
};

/// An edge that gets a converter.
pub struct Edge {
    /// The converted node. The converter takes its device, and goes into its function.
    pub owner: NodeId,
    pub port: Port,
    pub side: Side,
    /// The tensor that the converter reads.
    pub source: Output,
    /// `conv-0` for input 0 of `conv`, and `conv-0-1` for the second edge of its output 0.
    pub name_prefix: String,
}

/// Thousands of inserted nodes have the same attributes. They share one copy, which is kept here.
#[derive(Default)]
pub struct Templates {
    ops: HashMap<&'static str, Op>,
    dtype_attrs: HashMap<DType, AttrBuf>,
    /// By permutation, a `Const` that holds it.
    permutations: HashMap<&'static [usize], Node>,
    /// By dtype, a `Transpose`.
    transposes: HashMap<DType, Node>,
}

impl Templates {
    fn op(&mut self, name: &'static str) -> Op {
        self.ops.entry(name).or_insert_with(|| Op::named(name)).clone()
    }

    fn dtype_attr(&mut self, dtype: DType) -> AttrBuf {
        self.dtype_attrs.entry(dtype).or_insert_with(|| AttrBuf::dtype(dtype)).clone()
    }

    fn complete_permutation(&mut self, constant: Node, permutation: &'static [usize]) -> Node {
        let template = self.permutations.entry(permutation).or_insert_with(|| {
            with_int32_vector(constant.clone(), permutation.len(), permutation.iter().map(|&axis| axis as i32))
        });
        constant.with_attrs_of(template)
    }

    fn complete_transpose(&mut self, transpose: Node, dtype: DType) -> Node {
        let template = self.transposes.entry(dtype).or_insert_with(|| {
            transpose.clone().with_attr("Tperm", AttrBuf::dtype(DType::INT32)).with_attr("T", AttrBuf::dtype(dtype))
        });
        transpose.with_attrs_of(template)
    }
}

/// Inserts the converters of one rewrite.
pub struct Inserter<'a> {
    pub context: &'a Context<'a>,
    pub converters: &'a mut Converters,
    /// The nodes that already had a name which Grappler would give to an inserted node.
    pub name_clashes: Vec<NodeId>,
    grappler_shapes: &'a GrapplerShapes,
    templates: &'a mut Templates,
}

impl<'a> Inserter<'a> {
    pub fn new(
        context: &'a Context<'a>,
        grappler_shapes: &'a GrapplerShapes,
        converters: &'a mut Converters,
        templates: &'a mut Templates,
    ) -> Self {
        Self { context, converters, name_clashes: Vec::new(), grappler_shapes, templates }
    }

    /// Returns the converter's output. The caller wires the edge's consumer to it.
    pub fn insert(&mut self, patch: &mut Patch, edge: &Edge) -> Output {
        let Port { converter: op, rank, .. } = edge.port;
        let output = match op {
            ConverterOp::Transpose => self.add_transpose(patch, edge),
            ConverterOp::Reshape => self.add_reshape(patch, edge),
            ConverterOp::VecPermute => self.add_data_format_op(patch, edge, "DataFormatVecPermute"),
            ConverterOp::DimMap => self.add_data_format_op(patch, edge, "DataFormatDimMap"),
        };
        self.converters.note_converter(Converter { id: output.node, op, side: edge.side, rank });
        output
    }

    fn add_transpose(&mut self, patch: &mut Patch, edge: &Edge) -> Output {
        let Port { rank, dtype, .. } = edge.port;
        let from = self.source_layout(edge);

        let permutation = self.empty_constant(patch, edge, self.name(edge, "PermConst"));
        let permutation = self.templates.complete_permutation(permutation, from.axes_to_other(rank));
        let permutation = self.add_constant(patch, edge, permutation);

        let transpose = self.node(patch, edge, self.name(edge, "Transpose"), "Transpose", [edge.source, permutation]);
        let transpose = self.templates.complete_transpose(transpose, dtype);
        let shape = patch.shapes[edge.source].shape.transposed(from.change(rank));
        patch.add_beside(edge.owner, transpose, Tensor { dtype, shape, layout: Some(from.other()) })
    }

    /// A vector broadcasts along the last axis. The reshape lays it along that axis's place in the new layout.
    fn add_reshape(&mut self, patch: &mut Patch, edge: &Edge) -> Output {
        /// Lets `Reshape` work out the size.
        const INFERRED_SIZE: i32 = -1;
        let Port { rank, dtype, .. } = edge.port;
        let vector_axis = self.context.new_to_old(rank)[rank - 1];
        let sizes = |length: i64| (0..rank).map(move |axis| if axis == vector_axis { length } else { 1 });

        let length_for_grappler = self.grappler_shapes.of(edge.source, &patch.graph, self.converters).dim(0);
        let entries = sizes(length_for_grappler).map(|size| i32::try_from(size).unwrap_or(INFERRED_SIZE));
        let new_shape = self.empty_constant(patch, edge, format!("{}-ReshapeConst{LAYOUT_SUFFIX}", edge.name_prefix));
        let new_shape = self.add_constant(patch, edge, with_int32_vector(new_shape, rank, entries));

        let reshape = self
            .node(patch, edge, self.name(edge, "Reshape"), "Reshape", [edge.source, new_shape])
            .with_attr("Tshape", self.templates.dtype_attr(DType::INT32))
            .with_attr("T", self.templates.dtype_attr(dtype));
        let shape: Shape = sizes(patch.shapes[edge.source].shape.dim(0)).collect();
        let layout = Some(self.source_layout(edge).other());
        patch.add_beside(edge.owner, reshape, Tensor { dtype, shape, layout })
    }

    fn add_data_format_op(&mut self, patch: &mut Patch, edge: &Edge, op: &'static str) -> Output {
        let Port { rank, dtype, .. } = edge.port;
        let node = self.node(patch, edge, self.name(edge, op), op, [edge.source]);
        let producer = &patch.graph[edge.source.node];
        let node = attrs::with_formats(self.context, node, producer, dtype, self.source_layout(edge), rank)
            .with_attr("T", self.templates.dtype_attr(dtype));
        let shape = patch.shapes[edge.source].shape.clone();
        patch.add_beside(edge.owner, node, Tensor::new(dtype, shape))
    }

    /// The layout that the edge's converter reads.
    fn source_layout(&self, edge: &Edge) -> Layout {
        match edge.side {
            Side::Entry => self.context.old_layout(),
            Side::Exit => self.context.new_layout,
        }
    }

    /// Such as `conv-0-TransposeNHWCToNCHW-LayoutOptimizer`, where `role` is `Transpose`.
    fn name(&self, edge: &Edge, role: &str) -> String {
        let from = self.source_layout(edge);
        let rank = edge.port.rank;
        [edge.name_prefix.as_str(), "-", role, from.name(rank), "To", from.other().name(rank), LAYOUT_SUFFIX].concat()
    }

    /// A `Const` that has no value yet.
    fn empty_constant(&mut self, patch: &Patch, edge: &Edge, name: String) -> Node {
        if self.context.is_in_loop(edge.owner) {
            // A node without inputs would lie outside the loop's frame.
            self.node(patch, edge, name, "Const", [edge.source.node.control()])
        } else {
            self.node(patch, edge, name, "Const", [])
        }
    }

    /// `constant` is an int32 vector with an entry for each axis.
    fn add_constant(&mut self, patch: &mut Patch, edge: &Edge, constant: Node) -> Output {
        self.converters.note_constant();
        patch.add_beside(edge.owner, constant, Tensor::new(DType::INT32, [edge.port.rank as i64]))
    }

    /// A node that is not in the graph yet. If `name` is taken, the node gets another one, and the clash is noted.
    fn node(
        &mut self,
        patch: &Patch,
        edge: &Edge,
        name: String,
        op: &'static str,
        inputs: impl IntoIterator<Item = Output>,
    ) -> Node {
        let graph = &patch.graph;
        let body = graph.body_of(edge.owner);
        let unique_name = match graph.named_in(body, &name) {
            Some(namesake) => {
                self.name_clashes.push(namesake);
                graph.free_name(body, &name)
            }
            None => name.into(),
        };
        Node::new(unique_name, self.templates.op(op), graph[edge.owner].device.clone(), inputs)
    }
}

fn with_int32_vector(constant: Node, length: usize, entries: impl Iterator<Item = i32>) -> Node {
    let value = AttrBuf::int32_tensor(&[length as i64], entries);
    constant.with_attr("dtype", AttrBuf::dtype(DType::INT32)).with_attr("value", value)
}

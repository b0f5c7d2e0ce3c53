//! Adds the strategy's new nodes, under names like Grappler's.

use foldhash::HashMap;

use super::convertible::{ArgumentKind, IndexTensor};
use crate::engine::{
    infer::{Layout, Tensor},
    ir::{AttrBuf, DType, Graph, LAYOUT_SUFFIX, Node, NodeId, Op, Output, Permutation, Shape},
    passes::layout::{attrs, context::Context},
    trace::Patch,
};

/// The input or output that a node is added for. It gives that node its name, device, function and origin.
#[derive(Clone, Copy)]
pub struct Site {
    owner: NodeId,
    port: Port,
    /// The change of order that the node serves. If that is a change of layout, the name says so.
    order: Permutation,
}

#[derive(Clone, Copy)]
enum Port {
    Input(usize),
    Output(usize),
}

impl Site {
    pub fn input(owner: NodeId, index: usize, order: Permutation) -> Self {
        Self { owner, port: Port::Input(index), order }
    }

    pub fn output(output: Output, order: Permutation) -> Self {
        Self { owner: output.node, port: Port::Output(output.port()), order }
    }

    /// A node that is not in the graph yet, with a name such as `conv-0-TransposeNHWCToNCHW-LayoutOptimizer`.
    fn node(self, graph: &Graph, op: &str, inputs: impl IntoIterator<Item = Output>) -> Node {
        let owner = &graph[self.owner];
        // Grappler numbers the edges of an output. Here they share one node, which takes the first number.
        let (port, edge_number) = match self.port {
            Port::Input(index) => (index, ""),
            Port::Output(port) => (port, "-0"),
        };
        let name = format!("{}-{port}{edge_number}-{op}{}{LAYOUT_SUFFIX}", owner.name, layout_change(self.order));
        let name = graph.free_name(graph.body_of(self.owner), &name);
        Node::new(name, Op::named(op), owner.device.clone(), inputs)
    }

    fn add(self, patch: &mut Patch, node: Node, tensor: Tensor) -> Output {
        let output = patch.add_beside(self.owner, node, tensor);
        // The subject of the rewrite may be a whole region, but the new node is for this one node.
        patch.note_source(output.node, self.owner);
        output
    }

    pub fn add_constant(self, patch: &mut Patch, value: AttrBuf, tensor: Tensor, control_inputs: &[Output]) -> Output {
        let constant = self
            .node(&patch.graph, "Const", control_inputs.iter().copied())
            .with_attr("dtype", AttrBuf::dtype(tensor.dtype))
            .with_attr("value", value);
        self.add(patch, constant, tensor)
    }

    pub fn add_index_constant(
        self,
        patch: &mut Patch,
        dtype: DType,
        contents: &IndexTensor,
        control_inputs: &[Output],
    ) -> Output {
        let value = AttrBuf::index_tensor(dtype, &contents.dims, &contents.values);
        self.add_constant(patch, value, Tensor::new(dtype, contents.dims.clone()), control_inputs)
    }
}

/// Such as `NHWCToNCHW`. Empty if `order` is no change of layout.
fn layout_change(order: Permutation) -> String {
    match Layout::converted_by(order) {
        Some(from) => [from.name(order.rank()), "To", from.other().name(order.rank())].concat(),
        None => String::new(),
    }
}

/// What is known of a tensor after a transpose.
pub fn after_transpose(tensor: &Tensor, order: Permutation) -> Tensor {
    let layout = match Layout::converted_by(order) {
        Some(from) if tensor.layout == Some(from) || tensor.shape.rank().is_none() => Some(from.other()),
        None if order.is_identity() => tensor.layout,
        _ => None,
    };
    Tensor { dtype: tensor.dtype, shape: tensor.shape.transposed(order), layout }
}

/// An op that changes a tensor's shape by an int32 argument.
struct ShapeOp {
    name: &'static str,
    /// The attribute with the argument's dtype.
    argument_dtype_attr: &'static str,
}

const RESHAPE: ShapeOp = ShapeOp { name: "Reshape", argument_dtype_attr: "Tshape" };
const EXPAND_DIMS: ShapeOp = ShapeOp { name: "ExpandDims", argument_dtype_attr: "Tdim" };

/// Adds converters, and keeps track of those that the phase `place` may merge or cancel.
pub struct Inserter<'a> {
    pub context: &'a Context<'a>,
    /// Every transpose that may merge with others, whether inserted or from the file.
    pub transposes: HashMap<NodeId, Permutation>,
    /// The inserted `DataFormatVecPermute` nodes.
    pub vector_converters: HashMap<NodeId, Permutation>,
}

impl<'a> Inserter<'a> {
    pub fn new(context: &'a Context<'a>, transposes_of_file: &[(NodeId, Permutation)]) -> Self {
        Self {
            context,
            transposes: transposes_of_file.iter().copied().collect(),
            vector_converters: HashMap::default(),
        }
    }

    /// Transposes `source` by the site's order. `result` is what is known of the transposed tensor.
    pub fn add_transpose(&mut self, patch: &mut Patch, site: Site, source: Output, result: Tensor) -> Output {
        let permutation = self.add_permutation(patch, site, source);
        let transpose = site
            .node(&patch.graph, "Transpose", [source, permutation])
            .with_attr("T", AttrBuf::dtype(result.dtype))
            .with_attr("Tperm", AttrBuf::dtype(DType::INT32));
        let output = site.add(patch, transpose, result);
        self.transposes.insert(output.node, site.order);
        output
    }

    /// A constant with the site's order, for a transpose that reads `source`.
    pub fn add_permutation(&self, patch: &mut Patch, site: Site, source: Output) -> Output {
        let axes = IndexTensor::vector(site.order.axes().map(|axis| axis as i64).collect());
        self.add_argument(patch, site, source, &axes)
    }

    /// An int32 constant for a node that reads `source`.
    fn add_argument(&self, patch: &mut Patch, site: Site, source: Output, contents: &IndexTensor) -> Output {
        if !self.context.is_in_loop(site.owner) {
            return site.add_index_constant(patch, DType::INT32, contents, &[]);
        }
        // A node without inputs would lie outside the loop's frame, so the constant waits for a node inside. That
        // cannot be a transpose, which may be merged away.
        let mut anchor = source.node;
        while self.transposes.contains_key(&anchor) {
            anchor = patch.graph[anchor].inputs()[0].node;
        }
        site.add_index_constant(patch, DType::INT32, contents, &[anchor.control()])
    }

    /// Gives a broadcast operand an axis of size 1 at each position that `is_missing`, without relying on any size.
    pub fn add_missing_axes(&self, patch: &mut Patch, site: Site, source: Output, is_missing: &[bool]) -> Output {
        if patch.shapes[source].shape.rank() == Some(1) {
            /// Lets `Reshape` work out the size.
            const INFERRED_SIZE: i64 = -1;
            let sizes = |length: i64| is_missing.iter().map(move |&is_missing| if is_missing { 1 } else { length });
            let new_shape = IndexTensor::vector(sizes(INFERRED_SIZE).collect());
            let result = sizes(patch.shapes[source].shape.dim(0)).collect();
            return self.add_shape_op(patch, site, RESHAPE, source, &new_shape, result);
        }

        // Broadcasting adds the leading axes by itself.
        let leading = is_missing.iter().take_while(|&&is_missing| is_missing).count();
        let mut expanded = source;
        for (axis, &is_missing) in is_missing[leading..].iter().enumerate() {
            if is_missing {
                let mut dims = patch.shapes[expanded].shape.dims().unwrap_or_default().to_vec();
                dims.insert(axis.min(dims.len()), 1);
                let axis = IndexTensor::scalar(axis as i64);
                expanded = self.add_shape_op(patch, site, EXPAND_DIMS, expanded, &axis, dims[..].into());
            }
        }
        expanded
    }

    fn add_shape_op(
        &self,
        patch: &mut Patch,
        site: Site,
        op: ShapeOp,
        source: Output,
        argument: &IndexTensor,
        result: Shape,
    ) -> Output {
        let dtype = patch.shapes[source].dtype;
        let argument = self.add_argument(patch, site, source, argument);
        let node = site
            .node(&patch.graph, op.name, [source, argument])
            .with_attr("T", AttrBuf::dtype(dtype))
            .with_attr(op.argument_dtype_attr, AttrBuf::dtype(DType::INT32));
        site.add(patch, node, Tensor::new(dtype, result))
    }

    /// Converts an argument or a shape that is known only in a run. The site's order is a change of layout.
    pub fn add_data_format_op(&mut self, patch: &mut Patch, site: Site, source: Output, kind: ArgumentKind) -> Output {
        let op = match kind {
            ArgumentKind::AxisNumbers => "DataFormatDimMap",
            ArgumentKind::PerAxis | ArgumentKind::PerAxisAfterBatch => "DataFormatVecPermute",
        };
        let tensor = patch.shapes[source].clone();
        let from = Layout::converted_by(site.order).unwrap_or(self.context.new_layout);
        let node = site.node(&patch.graph, op, [source]).with_attr("T", AttrBuf::dtype(tensor.dtype));
        let producer = &patch.graph[source.node];
        let node = attrs::with_formats(self.context, node, producer, tensor.dtype, from, site.order.rank());
        let output = site.add(patch, node, tensor);
        if kind == ArgumentKind::PerAxis {
            self.vector_converters.insert(output.node, site.order);
        }
        output
    }
}

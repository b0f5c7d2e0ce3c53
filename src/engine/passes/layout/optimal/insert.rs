//! Makes the nodes that the strategy adds, under names like Grappler's.

use foldhash::HashMap;

use super::unit::{Ints, Meaning};
use crate::engine::{
    infer::{Layout, Tensor},
    ir::{AttrBuf, DType, LAYOUT_SUFFIX, Node, NodeId, Op, Output, Permutation, Shape},
    passes::layout::course::Course,
    trace::Patch,
};

/// The edge that a node is added for. It gives the node its name, its device and its function.
#[derive(Clone, Copy)]
pub struct Site {
    pub owner: NodeId,
    pub port: usize,
    pub is_output: bool,
}

pub struct Inserter<'a> {
    pub course: &'a Course<'a>,
    /// Every transpose that may merge with others, ours and the file's.
    pub transposes: HashMap<NodeId, Permutation>,
    /// The `DataFormatVecPermute` nodes.
    pub vector_converters: HashMap<NodeId, Permutation>,
}

/// What a tensor is after a transpose.
pub fn turned(tensor: &Tensor, order: Permutation) -> Tensor {
    let fits = |left: &Layout| tensor.layout == Some(*left) || tensor.shape.rank().is_none();
    let layout =
        if order.is_identity() { tensor.layout } else { Layout::left_by(order).filter(fits).map(Layout::other) };
    Tensor { dtype: tensor.dtype, shape: tensor.shape.transposed(order), layout }
}

/// `NHWCToNCHW`, or nothing.
fn direction(order: Permutation) -> String {
    let named = |left: Layout| [left.name(order.rank()), "To", left.other().name(order.rank())].concat();
    Layout::left_by(order).map(named).unwrap_or_default()
}

impl Site {
    pub fn node(self, patch: &Patch, op: &str, order: Permutation, inputs: impl IntoIterator<Item = Output>) -> Node {
        let (graph, edge) = (&patch.graph, if self.is_output { "-0" } else { "" });
        let name = format!("{}-{}{edge}-{op}{}{LAYOUT_SUFFIX}", graph[self.owner].name, self.port, direction(order));
        Node::new(
            graph.free_name(graph.body_of(self.owner), &name),
            Op::named(op),
            graph[self.owner].device.clone(),
            inputs,
        )
    }

    pub fn constant(
        self,
        patch: &mut Patch,
        order: Permutation,
        value: AttrBuf,
        tensor: Tensor,
        awaited: &[Output],
    ) -> Output {
        let node = self.node(patch, "Const", order, awaited.iter().copied());
        patch.add_beside(
            self.owner,
            node.with_attr("dtype", AttrBuf::dtype(tensor.dtype)).with_attr("value", value),
            tensor,
        )
    }

    pub fn ints(self, patch: &mut Patch, order: Permutation, dtype: DType, ints: &Ints, awaited: &[Output]) -> Output {
        let value = AttrBuf::index_tensor(dtype, &ints.dims, &ints.values);
        self.constant(patch, order, value, Tensor::new(dtype, ints.dims.clone()), awaited)
    }
}

impl Inserter<'_> {
    /// An int32 argument for a node that reads `source`.
    fn argument(&self, patch: &mut Patch, site: Site, order: Permutation, source: Output, ints: &Ints) -> Output {
        // A node without inputs would lie outside the loop. A transpose may go, so it is no anchor.
        let above = |id: &NodeId| self.transposes.contains_key(id).then(|| patch.graph[*id].inputs()[0].node);
        let anchor = || std::iter::successors(Some(source.node), above).last().map(NodeId::control);
        let anchor = self.course.is_in_loop(site.owner).then(anchor).flatten();
        site.ints(patch, order, DType::INT32, ints, anchor.as_slice())
    }

    pub fn permutation(&self, patch: &mut Patch, site: Site, source: Output, order: Permutation) -> Output {
        let ints =
            Ints { dims: [order.rank() as i64][..].into(), values: order.axes().map(|axis| axis as i64).collect() };
        self.argument(patch, site, order, source, &ints)
    }

    pub fn transpose(
        &mut self,
        patch: &mut Patch,
        site: Site,
        source: Output,
        order: Permutation,
        result: Tensor,
    ) -> Output {
        let permutation = self.permutation(patch, site, source, order);
        let node = site.node(patch, "Transpose", order, [source, permutation]);
        let node = node.with_attr("T", AttrBuf::dtype(result.dtype)).with_attr("Tperm", AttrBuf::dtype(DType::INT32));
        let output = patch.add_beside(site.owner, node, result);
        self.transposes.insert(output.node, order);
        output
    }

    /// Gives a broadcast operand an axis of size 1 wherever `is_new`, without relying on any size.
    pub fn widen(
        &self,
        patch: &mut Patch,
        site: Site,
        mut source: Output,
        order: Permutation,
        is_new: &[bool],
    ) -> Output {
        let dtype = patch.shapes[source].dtype;
        let add = |patch: &mut Patch, source, op, index_type, ints: Ints, shape: Shape| {
            let argument = self.argument(patch, site, order, source, &ints);
            let node = site.node(patch, op, order, [source, argument]).with_attr("T", AttrBuf::dtype(dtype));
            patch.add_beside(
                site.owner,
                node.with_attr(index_type, AttrBuf::dtype(DType::INT32)),
                Tensor::new(dtype, shape),
            )
        };
        if patch.shapes[source].shape.rank() == Some(1) {
            let sizes = |length: i64| is_new.iter().map(move |&is_new| if is_new { 1 } else { length });
            let ints = Ints { dims: [is_new.len() as i64][..].into(), values: sizes(-1).collect() };
            return add(patch, source, "Reshape", "Tshape", ints, sizes(patch.shapes[source].shape.dim(0)).collect());
        }
        // Broadcasting adds the leading ones.
        for (axis, _) in is_new.iter().skip_while(|&&is_new| is_new).enumerate().filter(|&(_, &is_new)| is_new) {
            let mut dims = patch.shapes[source].shape.dims().unwrap_or_default().to_vec();
            dims.insert(axis.min(dims.len()), 1);
            source = add(
                patch,
                source,
                "ExpandDims",
                "Tdim",
                Ints { dims: Default::default(), values: vec![axis as i64] },
                dims[..].into(),
            );
        }
        source
    }

    /// For an argument or a shape that is known only in a run. `order` is a change of layout.
    pub fn converter(
        &mut self,
        patch: &mut Patch,
        site: Site,
        source: Output,
        order: Permutation,
        meaning: Meaning,
    ) -> Output {
        let op = if meaning == Meaning::Axes { "DataFormatDimMap" } else { "DataFormatVecPermute" };
        let (tensor, from) = (patch.shapes[source].clone(), Layout::left_by(order).unwrap_or(self.course.layout));
        let node = site.node(patch, op, order, [source]).with_attr("T", AttrBuf::dtype(tensor.dtype));
        let node = self.course.with_formats(node, &patch.graph[source.node], tensor.dtype, from, order.rank());
        let output = patch.add_beside(site.owner, node, tensor);
        self.vector_converters.extend((meaning == Meaning::PerAxis).then_some((output.node, order)));
        output
    }
}

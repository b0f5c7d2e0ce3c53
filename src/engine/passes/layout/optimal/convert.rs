//! Converts one region: changes its nodes and their constants, and puts a transpose on each tensor at its border.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{
    convertible::{Argument, ArgumentKind, ConvertibleOp, IndexTensor, Operand},
    dataflow::{Dataflow, OpIndex},
    insert::{Inserter, Site, after_transpose},
    literal::Literal,
    region::Region,
};
use crate::{
    base::words,
    engine::{
        infer::{Layout, State, Tensor},
        ir::{AttrBuf, Dims, Graph, Input, NodeId, Output, Permutation},
        passes::layout::codes,
        trace::{Patch, Remark, Subject},
    },
};

/// A few stored bytes can stand for billions of elements. A constant that would grow more than this many times when it
/// is written out gets a transpose instead, and TensorFlow may unpack it itself.
const MAX_CONSTANT_GROWTH: usize = 64;

pub fn rewrite(patch: &mut Patch, dataflow: &Dataflow, inserter: &mut Inserter, region: &Region) -> Remark {
    let transposes_before = inserter.transposes.len();
    let mut converter = RegionConverter {
        dataflow,
        inserter,
        order: region.order,
        members: region.ops.iter().copied().collect(),
        replacements: HashMap::default(),
        permuted_constants: 0,
    };
    for &op in &region.ops {
        converter.convert_inputs_and_attrs(patch, &dataflow.ops[op]);
    }
    for &op in &region.ops {
        converter.convert_outputs(patch, &dataflow.ops[op]);
    }
    let permuted_constants = converter.permuted_constants;
    let new_transposes = inserter.transposes.len() - transposes_before;
    explain(patch, dataflow, region, new_transposes, permuted_constants)
}

/// A tensor that comes into the region, and what it is used as.
#[derive(PartialEq, Eq, Hash)]
enum Incoming {
    Operand(Output, OperandChange),
    /// With the value that the argument must have in the region, if that is known ahead of time.
    Argument(Output, ArgumentKind, Option<IndexTensor>),
}

/// The new contents of a constant.
struct NewConstant {
    value: AttrBuf,
    tensor: Tensor,
}

struct RegionConverter<'a, 'b> {
    dataflow: &'a Dataflow,
    inserter: &'a mut Inserter<'b>,
    order: Permutation,
    members: HashSet<OpIndex>,
    /// What stands for each incoming tensor inside the region, so that several consumers share one transpose or copy.
    replacements: HashMap<Incoming, Output>,
    permuted_constants: usize,
}

impl RegionConverter<'_, '_> {
    fn convert_inputs_and_attrs(&mut self, patch: &mut Patch, op: &ConvertibleOp) {
        for &operand in &op.operands {
            self.convert_operand(patch, op, operand);
        }
        for argument in &op.arguments {
            self.convert_argument(patch, op, argument);
        }
        for (key, value) in op.attrs_in(self.order) {
            if patch.graph[op.node].attr(key) != Some(value.as_attr()) {
                patch.set_attr(op.node, key, Some(value));
            }
        }
    }

    /// Whether a tensor is produced in the region, with all the axes of the region's order.
    fn is_internal(&self, tensor: Output) -> bool {
        let Some(&producer) = self.dataflow.producers.get(&tensor) else { return false };
        self.members.contains(&producer) && self.dataflow.ops[producer].dropped_axes.is_empty()
    }

    fn convert_operand(&mut self, patch: &mut Patch, op: &ConvertibleOp, operand: Operand) {
        let input = Input::new(op.node, operand.index);
        let source = patch.graph.source(input);
        if self.is_internal(source) {
            return;
        }
        let change = OperandChange::new(op, operand, self.order);
        if change.order.is_identity() && !change.needs_new_axes() {
            return;
        }
        let incoming = Incoming::Operand(source, change.clone());
        let replacement = match self.replacements.get(&incoming) {
            Some(&replacement) => replacement,
            None => {
                let replacement = match self.permute_literal(patch, input, &change) {
                    Some(constant) => constant,
                    None => self.transpose_operand(patch, input, &change),
                };
                self.replacements.insert(incoming, replacement);
                replacement
            }
        };
        if replacement != source {
            patch.rewire(input, replacement);
        }
    }

    fn transpose_operand(&mut self, patch: &mut Patch, input: Input, change: &OperandChange) -> Output {
        let mut operand = patch.graph.source(input);
        if !change.order.is_identity() {
            let site = Site::input(input.node, input.index(), change.order);
            let result = after_transpose(&patch.shapes[operand], change.order);
            operand = self.inserter.add_transpose(patch, site, operand, result);
        }
        if change.needs_new_axes() {
            let site = Site::input(input.node, input.index(), self.order);
            operand = self.inserter.add_missing_axes(patch, site, operand, &change.is_missing);
        }
        operand
    }

    /// Permutes an operand ahead of time. `None` if the operand is no literal, or one that cannot be written out.
    fn permute_literal(&mut self, patch: &mut Patch, input: Input, change: &OperandChange) -> Option<Output> {
        let source = patch.graph.source(input);
        let literal = Literal::behind(&patch.graph, self.inserter.context.job.roles, source)?;
        let constant = patch.graph[literal.constant].constant()?;
        let stored_dims = constant.shape.dims()?;
        if stored_dims.len() != change.order.rank() || !constant.shape.is_static() {
            return None;
        }
        let permutation = match literal.permutation {
            None => change.order,
            Some(earlier) if earlier.rank() == change.order.rank() => earlier.then(change.order),
            Some(_) => return None,
        };
        // A vector with one element broadcasts in the same way along any axis.
        if stored_dims == [1] {
            return Some(source);
        }

        let dims = change.with_missing_axes(permutation.apply(stored_dims));
        let keeps_element_order = permutation.among(|axis| stored_dims[axis] != 1).is_identity();
        let value = if keeps_element_order || constant.is_uniform() {
            constant.reshaped(&dims)
        } else {
            let dense = constant.dense(MAX_CONSTANT_GROWTH * constant.stored_len())?;
            AttrBuf::dense_tensor(&dense.transposed(permutation)?.reshaped(dims.clone())?)
        };
        let tensor = Tensor { shape: dims.into(), ..after_transpose(&patch.shapes[source], change.order) };
        Some(self.replace_constant(patch, input, NewConstant { value, tensor }, &literal.control_inputs))
    }

    /// Changes the producer of `input` in place if it is a `Const` that nothing else uses. Else adds a new `Const`,
    /// which waits for `control_inputs`.
    fn replace_constant(
        &mut self,
        patch: &mut Patch,
        input: Input,
        new: NewConstant,
        control_inputs: &[Output],
    ) -> Output {
        self.permuted_constants += 1;
        let graph = &patch.graph;
        let source = graph.source(input);
        let is_private = graph[source.node].is("Const")
            && graph.readers(source.node).len() == 1
            && self.inserter.context.job.roles.of(source.node).is_none();
        if is_private {
            patch.set_attr(source.node, "value", Some(new.value));
            patch.set_tensor(source, new.tensor);
            return source;
        }
        let control_inputs = control_inputs.iter().copied().unique().collect_vec();
        Site::input(input.node, input.index(), self.order).add_constant(patch, new.value, new.tensor, &control_inputs)
    }

    fn convert_argument(&mut self, patch: &mut Patch, op: &ConvertibleOp, argument: &Argument) {
        let input = Input::new(op.node, argument.index);
        let source = patch.graph.source(input);
        let new_value = argument.value.as_ref().map(|value| value.in_order(argument.kind, self.order));
        if new_value.is_some() && new_value == argument.value && !argument.is_expanded {
            return;
        }
        let incoming = Incoming::Argument(source, argument.kind, new_value);
        let replacement = if let Some(&replacement) = self.replacements.get(&incoming) {
            replacement
        } else if let Incoming::Argument(_, _, Some(new_value)) = &incoming {
            self.replace_known_argument(patch, input, argument, new_value)
        } else {
            let site = Site::input(op.node, argument.index, self.order);
            self.inserter.add_data_format_op(patch, site, source, argument.kind)
        };
        self.replacements.insert(incoming, replacement);
        if replacement != source {
            patch.rewire(input, replacement);
        }
    }

    fn replace_known_argument(
        &mut self,
        patch: &mut Patch,
        input: Input,
        argument: &Argument,
        IndexTensor { dims, values }: &IndexTensor,
    ) -> Output {
        let source = patch.graph.source(input);
        let control_inputs = match Literal::behind(&patch.graph, self.inserter.context.job.roles, source) {
            Some(literal) => literal.control_inputs,
            // Waiting for the node that computed the argument keeps the constant in its loop and branch.
            None => [argument.producer.control()].into(),
        };
        let dtype = patch.shapes[source].dtype;
        let new =
            NewConstant { value: AttrBuf::index_tensor(dtype, dims, values), tensor: Tensor::new(dtype, dims.clone()) };
        self.replace_constant(patch, input, new, &control_inputs)
    }

    /// Gives the consumers outside the region their tensors as they were.
    fn convert_outputs(&mut self, patch: &mut Patch, op: &ConvertibleOp) {
        let outside_readers = self.outside_readers(&patch.graph, op.node);
        let output_order = op.output_order(self.order);
        if !output_order.is_identity() {
            for &port in &op.outputs {
                let output = op.node.output(port);
                let before = patch.shapes[output].clone();
                patch.set_tensor(output, after_transpose(&before, output_order));
                if let Some(readers) = outside_readers.get(&output) {
                    let site = Site::output(output, output_order.inverse());
                    let restored = self.inserter.add_transpose(patch, site, output, before);
                    rewire_all(patch, readers, restored);
                }
            }
        }
        if let Some(port) = op.shape_output
            && let Some(readers) = outside_readers.get(&op.node.output(port))
        {
            let restored = self.restore_shape(patch, op.node.output(port));
            rewire_all(patch, readers, restored);
        }
    }

    /// The result of a `Shape` node, with its sizes in the order that they had before.
    fn restore_shape(&mut self, patch: &mut Patch, output: Output) -> Output {
        let site = Site::output(output, self.order.inverse());
        match self.dataflow.known_shapes.get(&output) {
            Some(sizes) => {
                let dtype = patch.shapes[output].dtype;
                site.add_index_constant(patch, dtype, &IndexTensor::vector(sizes.clone()), &[output.node.control()])
            }
            None => self.inserter.add_data_format_op(patch, site, output, ArgumentKind::PerAxis),
        }
    }

    /// For each output of a node, the inputs that expect it as it was.
    fn outside_readers(&self, graph: &Graph, id: NodeId) -> std::collections::HashMap<Output, Vec<Input>> {
        let is_internal_edge = |source: Output, reader: Input| {
            let is_member = self.dataflow.consumers.get(&reader).is_some_and(|op| self.members.contains(op));
            is_member && self.is_internal(source)
        };
        let edges = graph.data_readers(id).map(|reader| (graph.source(reader), reader));
        edges.filter(|&(source, reader)| !is_internal_edge(source, reader)).sorted().into_group_map()
    }
}

fn rewire_all(patch: &mut Patch, readers: &[Input], source: Output) {
    for &reader in readers {
        patch.rewire(reader, source);
    }
}

/// What an operand needs if its op works in another order.
#[derive(Clone, PartialEq, Eq, Hash)]
struct OperandChange {
    /// The new order of the operand's own axes.
    order: Permutation,
    /// For each axis of the op, in the op's new order: whether the operand lacks it, and is broadcast along it.
    is_missing: Vec<bool>,
}

impl OperandChange {
    fn new(op: &ConvertibleOp, operand: Operand, op_order: Permutation) -> Self {
        let is_missing = match op.added_axis {
            // An ExpandDims adds the axis itself.
            Some(_) => vec![false; operand.rank],
            None => op_order.axes().map(|axis| !op.operand_has_axis(operand.rank, axis)).collect(),
        };
        Self { order: op.operand_order(op_order, operand.rank), is_missing }
    }

    /// Broadcasting supplies only leading axes. Any other missing axis must be added, with size 1.
    fn needs_new_axes(&self) -> bool {
        self.is_missing.iter().skip_while(|&&is_missing| is_missing).any(|&is_missing| is_missing)
    }

    /// Spreads the operand's own `sizes` over the op's axes, with a 1 for each missing axis.
    fn with_missing_axes(&self, mut sizes: impl Iterator<Item = i64>) -> Dims {
        self.is_missing.iter().map(|&is_missing| if is_missing { 1 } else { sizes.next().unwrap_or(1) }).collect()
    }
}

fn explain(
    State { graph, shapes }: &State,
    dataflow: &Dataflow,
    region: &Region,
    new_transposes: usize,
    permuted_constants: usize,
) -> Remark {
    let ops = region.ops.iter().map(|&op| &dataflow.ops[op]);
    let bound_ops = ops.clone().filter(|op| op.is_bound);
    let mut nodes = ops.map(|op| op.node).dedup().collect_vec();
    // The region goes by the name of the first op that it exists for.
    if let Some(first_bound) = bound_ops.clone().next()
        && let Some(position) = nodes.iter().position(|&id| id == first_bound.node)
    {
        nodes[..=position].rotate_right(1);
    }
    let name = &graph[nodes[0]].name;
    let subject = match nodes.len() {
        1 => format!("`{name}`"),
        count => format!("The region of `{name}` and {}", words::count(count - 1, "more node")),
    };

    let bound_count = bound_ops.count();
    let is_of_images = bound_count > 0 || shapes[nodes[0].output(0)].layout.is_some();
    let order = match Layout::converted_by(region.order) {
        Some(from) if is_of_images => from.other().name(region.order.rank()).to_owned(),
        _ => format!("the order {}", region.order),
    };
    let because = if bound_count == 0 {
        "that spares transposes".to_owned()
    } else if bound_count == nodes.len() {
        "convolutions, pools and batch norms take the target's layout".to_owned()
    } else {
        format!("{} must take the target's layout, and the rest costs least with that", words::count(bound_count, "op"))
    };
    let transposes = words::count(new_transposes, "transpose");
    let constants = match permuted_constants {
        0 => String::new(),
        count => format!(", with {} permuted ahead of time", words::count(count, "constant")),
    };
    let message =
        format!("{subject} now works in {order}, because {because}; its border gets {transposes}{constants}.");
    Remark::applied(&codes::REGION_CONVERTED, Subject::group(nodes), message)
}

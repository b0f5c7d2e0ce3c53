//! Converts one region: changes its nodes and their constants, and puts a transpose on each tensor at its border.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{
    insert::{Inserter, Site, turned},
    literal::Literal,
    survey::Survey,
    unit::{Argument, Ints, Meaning, Operand, Unit},
};
use crate::engine::{
    infer::Tensor,
    ir::{AttrBuf, Dims, Input, NodeId, Output, Permutation},
    trace::Patch,
};

/// Units that edges join directly, and that all change to one order.
pub struct Region {
    /// Inputs first.
    pub units: Vec<usize>,
    pub order: Permutation,
}

pub struct Converter<'a, 'b> {
    survey: &'a Survey,
    inserter: &'a mut Inserter<'b>,
    region: &'a Region,
    members: HashSet<usize>,
    /// What stands for a tensor inside the region: as an operand, or as an argument with this value.
    entered: HashMap<(Output, Option<Meaning>, Option<Ints>), Output>,
    pub constants_permuted: usize,
}

impl<'a, 'b> Converter<'a, 'b> {
    pub fn new(survey: &'a Survey, inserter: &'a mut Inserter<'b>, region: &'a Region) -> Self {
        let members = region.units.iter().copied().collect();
        Self { survey, inserter, region, members, entered: HashMap::default(), constants_permuted: 0 }
    }

    pub fn convert(&mut self, patch: &mut Patch) {
        let units = self.region.units.iter().map(|&unit| &self.survey.units[unit]);
        for unit in units.clone() {
            unit.operands.iter().for_each(|&operand| self.enter(patch, unit, operand));
            unit.arguments.iter().for_each(|argument| self.adjust(patch, unit, argument));
            for (key, value) in unit.attrs_in(self.region.order) {
                if patch.graph[unit.node].attr(key) != Some(value.as_attr()) {
                    patch.set_attr(unit.node, key, Some(value));
                }
            }
        }
        units.for_each(|unit| self.leave(patch, unit));
    }

    /// Whether a tensor is made in the region, and in the region's own order.
    fn is_inside(&self, tensor: Output) -> bool {
        let giver = self.survey.givers.get(&tensor);
        giver.is_some_and(|giver| self.members.contains(giver) && self.survey.units[*giver].dropped == 0)
    }

    fn enter(&mut self, patch: &mut Patch, unit: &Unit, Operand { index, rank }: Operand) {
        let (input, order) = (Input::new(unit.node, index), self.region.order);
        let (source, inner) = (patch.graph.source(input), unit.reading(order, rank));
        let is_new = order.axes().map(|axis| axis + rank < unit.rank).collect_vec();
        let needs_axes = !is_new.is_sorted_by_key(|&is_new| !is_new);
        if self.is_inside(source) || inner.is_identity() && !needs_axes {
            return;
        }
        let site = Site { owner: unit.node, port: index, is_output: false };
        let entered = self
            .entered
            .get(&(source, None, None))
            .copied()
            .or_else(|| self.permute_literal(patch, site, source, inner, &is_new));
        let entered = entered.unwrap_or_else(|| {
            let mut tensor = source;
            if !inner.is_identity() {
                tensor = self.inserter.transpose(patch, site, source, inner, turned(&patch.shapes[source], inner));
            }
            if needs_axes { self.inserter.widen(patch, site, tensor, order, &is_new) } else { tensor }
        });
        self.entered.insert((source, None, None), entered);
        if entered != source {
            patch.rewire(input, entered);
        }
    }

    fn permute_literal(
        &mut self,
        patch: &mut Patch,
        site: Site,
        source: Output,
        inner: Permutation,
        is_new: &[bool],
    ) -> Option<Output> {
        let literal = Literal::behind(&patch.graph, self.inserter.course.job.roles, source)?;
        let constant = patch.graph[literal.constant].constant()?;
        let stored = constant.shape.dims().filter(|dims| dims.len() == inner.rank() && constant.shape.is_static())?;
        let order = match literal.order {
            Some(first) => (first.rank() == inner.rank()).then(|| first.then(inner))?,
            None => inner,
        };
        if stored == [1] {
            return Some(source);
        }
        let mut sizes = order.apply(stored);
        let dims: Dims = is_new.iter().map(|&is_new| if is_new { 1 } else { sizes.next().unwrap_or(1) }).collect();
        drop(sizes);
        let value = if constant.is_uniform() || order.among(|axis| stored[axis] != 1).is_identity() {
            constant.reshaped(&dims)
        } else {
            // A few stored bytes can stand for billions. TensorFlow may unpack those itself.
            AttrBuf::dense_tensor(
                &constant.dense(64 * constant.stored_len())?.transposed(order)?.reshaped(dims.clone())?,
            )
        };
        let tensor = Tensor { shape: dims.into(), ..turned(&patch.shapes[source], inner) };
        Some(self.replace_constant(patch, site, source, &literal.awaited, value, tensor))
    }

    /// Changes a `Const` that has no other user, and else makes a new one.
    fn replace_constant(
        &mut self,
        patch: &mut Patch,
        site: Site,
        source: Output,
        awaited: &[Output],
        value: AttrBuf,
        tensor: Tensor,
    ) -> Output {
        self.constants_permuted += 1;
        let (id, graph) = (source.node, &patch.graph);
        if !graph[id].is("Const") || graph.readers(id).len() > 1 || self.inserter.course.job.roles.of(id).is_some() {
            return site.constant(
                patch,
                self.region.order,
                value,
                tensor,
                &awaited.iter().copied().unique().collect_vec(),
            );
        }
        patch.set_attr(id, "value", Some(value));
        patch.set_tensor(source, tensor);
        source
    }

    fn adjust(&mut self, patch: &mut Patch, unit: &Unit, argument: &Argument) {
        let (input, order) = (Input::new(unit.node, argument.index), self.region.order);
        let (source, site) =
            (patch.graph.source(input), Site { owner: unit.node, port: argument.index, is_output: false });
        let value = argument.value.as_ref().map(|value| value.following(argument.meaning, order));
        if value.is_some() && value == argument.value && !argument.is_spelled_out {
            return;
        }
        let key = (source, Some(argument.meaning), value);
        let adjusted = self.entered.get(&key).copied().unwrap_or_else(|| match &key.2 {
            None => self.inserter.converter(patch, site, source, order, argument.meaning),
            Some(Ints { dims, values }) => {
                let literal = Literal::behind(&patch.graph, self.inserter.course.job.roles, source);
                // Waiting for what computed it keeps the constant in its loop and branch.
                let awaited = literal.map_or([argument.producer.control()].into(), |literal| literal.awaited);
                let dtype = patch.shapes[source].dtype;
                let (value, tensor) = (AttrBuf::index_tensor(dtype, dims, values), Tensor::new(dtype, dims.clone()));
                self.replace_constant(patch, site, source, &awaited, value, tensor)
            }
        });
        self.entered.insert(key, adjusted);
        if adjusted != source {
            patch.rewire(input, adjusted);
        }
    }

    fn leave(&mut self, patch: &mut Patch, unit: &Unit) {
        let (order, given) = (self.region.order, unit.giving(self.region.order));
        let mut readers = self.outside_readers(patch, unit.node);
        for &port in unit.outputs.iter().filter(|_| !given.is_identity()) {
            let (output, site) = (unit.node.output(port), Site { owner: unit.node, port, is_output: true });
            let before = patch.shapes[output].clone();
            patch.set_tensor(output, turned(&before, given));
            if let Some(readers) = readers.remove(&output) {
                let restored = self.inserter.transpose(patch, site, output, given.inverse(), before);
                readers.into_iter().for_each(|reader| patch.rewire(reader, restored));
            }
        }
        let Some((output, readers)) = unit.shape_output.and_then(|port| readers.remove_entry(&unit.node.output(port)))
        else {
            return;
        };
        let site = Site { owner: unit.node, port: output.port(), is_output: true };
        let restored = match self.survey.shapes_known.get(&output) {
            Some(sizes) => {
                let sizes = Ints { dims: [sizes.len() as i64][..].into(), values: sizes.clone() };
                site.ints(patch, order.inverse(), patch.shapes[output].dtype, &sizes, &[unit.node.control()])
            }
            None => self.inserter.converter(patch, site, output, order.inverse(), Meaning::PerAxis),
        };
        readers.into_iter().for_each(|reader| patch.rewire(reader, restored));
    }

    /// By tensor, the readers that expect it as it was.
    fn outside_readers(&self, patch: &Patch, id: NodeId) -> std::collections::HashMap<Output, Vec<Input>> {
        let is_member =
            |reader: &Input| self.survey.takers.get(reader).is_some_and(|taker| self.members.contains(taker));
        let readers = patch.graph.data_readers(id).map(|reader| (patch.graph.source(reader), reader));
        readers.filter(|(source, reader)| !(is_member(reader) && self.is_inside(*source))).sorted().into_group_map()
    }
}

//! Reads a node's layout rule: which of its tensors can change their order of axes, or why none can.

use std::cell::LazyCell;

use smallvec::{SmallVec, smallvec};

use super::unit::{Argument, Attrs, Ints, Meaning, Operand, Unit};
use crate::engine::{
    infer::{Agnostic, Deciding, Fact, Facts, Freedom, LayoutRule, Need, OpFacts, Sensitive, State},
    ir::{Node, NodeId, Output, Permutation, Shape, Target},
    passes::{
        layout::{
            codes,
            course::{Course, on_target, rank_by_format, well_formed},
        },
        refusal::Refusal,
    },
};

/// Inference runs again only if some argument is no plain constant.
pub type Proven<'a> = LazyCell<Vec<Facts>, Box<dyn FnOnce() -> Vec<Facts> + 'a>>;

/// The most entries that an argument has: paddings.
const MAX_ENTRIES: i64 = 2 * Permutation::MAX_RANK as i64;

#[derive(Clone, Copy)]
pub struct Candidate<'a, 'b> {
    pub id: NodeId,
    pub course: &'a Course<'a>,
    pub state: &'a State,
    pub proven: &'a Proven<'b>,
    /// A bit for each rank at which anything can be gained.
    pub ranks: u16,
}

fn unsupported(because: &'static str) -> Refusal {
    Refusal::new(&codes::UNSUPPORTED, because)
}

fn malformed(because: &'static str) -> Refusal {
    Refusal::new(&codes::MALFORMED, because)
}

fn unknown_rank(what: &str) -> Refusal {
    Refusal::new(&codes::RANK_UNKNOWN, format!("the rank of its {what} is not known")).hint("Give the feeds a shape.")
}

fn mask_of(axes: &[i64], rank: usize) -> Result<u8, Refusal> {
    let rank = rank as i64;
    let bit = |axis: &i64| (-rank..rank).contains(axis).then(|| 1u8 << axis.rem_euclid(rank));
    axes.iter()
        .try_fold(0, |mask, axis| Some(mask | bit(axis)?))
        .ok_or_else(|| malformed("it names an axis that is not there"))
}

impl<'a> Candidate<'a, '_> {
    fn node(self) -> &'a Node {
        &self.state.graph[self.id]
    }

    fn input(self, index: usize) -> Output {
        self.node().data_inputs()[index]
    }

    fn shape(self, index: usize) -> &'a Shape {
        &self.state.shapes[self.input(index)].shape
    }

    fn fact(self, tensor: Output) -> Option<&'a Fact> {
        self.proven.get(tensor.node.index())?.get(tensor.port())
    }

    pub fn units(self, rule: &LayoutRule) -> Result<SmallVec<[Unit; 1]>, Refusal> {
        let (node, graph) = (self.node(), &self.state.graph);
        well_formed(node, self.state.shapes.outputs(self.id).len())?;
        let units = match rule {
            LayoutRule::Sensitive(rule) => smallvec![self.sensitive(rule)?],
            LayoutRule::Agnostic(rule @ (Agnostic::IdentityN | Agnostic::ShapeN)) => self.lanes(*rule)?,
            LayoutRule::Agnostic(rule) => smallvec![self.agnostic(*rule)?],
        };
        self.course.internal(graph, self.id)?;
        if self.course.job.devices.follows_file() {
            on_target(node, self.course.job.devices)?;
        }
        if node.op.name().starts_with("Ref") {
            return Err(unsupported("it passes a variable on, and a transpose would pass a copy"));
        }
        Ok(units)
    }

    fn start(self, deciding: Deciding) -> Result<Unit, Refusal> {
        let (tensor, what) = match deciding {
            Deciding::Output => (self.id.output(0), "output"),
            Deciding::Input(index) => (self.input(index), "input"),
        };
        match self.state.shapes[tensor].shape.rank() {
            None => Err(unknown_rank(what)),
            Some(rank) if rank <= Permutation::MAX_RANK && self.ranks >> rank & 1 == 1 => Ok(Unit::new(self.id, rank)),
            Some(rank) => Err(Refusal::new(&codes::NOT_AN_IMAGE, format!("its {what} has rank {rank}"))),
        }
    }

    /// These inputs have the unit's rank. One whose rank is not known must have it, or the op would fail.
    fn images(self, unit: &mut Unit, indices: impl IntoIterator<Item = usize>) -> Result<(), Refusal> {
        for index in indices {
            if self.shape(index).rank().is_some_and(|rank| rank != unit.rank) {
                return Err(malformed("its inputs differ in rank"));
            }
            self.operand(unit, index, unit.rank)?;
        }
        Ok(())
    }

    /// These inputs may have any lower rank too.
    fn broadcast(self, unit: &mut Unit, indices: impl IntoIterator<Item = usize>) -> Result<(), Refusal> {
        indices.into_iter().try_for_each(|index| match self.shape(index).rank() {
            None => Err(unknown_rank("operand")),
            Some(0) => Ok(()),
            Some(rank) if rank <= unit.rank => self.operand(unit, index, rank),
            Some(_) => Err(malformed("an operand has a higher rank than its result")),
        })
    }

    fn operand(self, unit: &mut Unit, index: usize, rank: usize) -> Result<(), Refusal> {
        let width = self.state.shapes[self.input(index)].dtype.width();
        width.ok_or_else(|| unsupported("its elements have no known size"))?;
        unit.operands.push(Operand { index, rank });
        Ok(())
    }

    /// The value of an input, if it is the same in every run.
    fn value(self, index: usize) -> Option<Ints> {
        let (source, graph) = (self.input(index), &self.state.graph);
        if let Some(literal) = super::literal::Literal::behind(graph, self.course.job.roles, source) {
            let constant = graph[literal.constant].constant().filter(|_| literal.order.is_none())?;
            return Some(Ints { values: constant.ints(MAX_ENTRIES)?, dims: constant.shape.dims()?.into() });
        }
        // A constant in its place could not wait for one branch of a Switch.
        let fact = self
            .fact(source)
            .filter(|_| graph[source.node].op.layout_rule() != Some(&LayoutRule::Agnostic(Agnostic::Switch)))?;
        let values = fact.value.as_ref()?.iter().map(|element| (*element)?.int()).collect::<Option<_>>()?;
        Some(Ints { values, dims: fact.shape.dims()?.into() })
    }

    fn argument(self, unit: &mut Unit, index: usize, meaning: Meaning) -> Result<(), Refusal> {
        if !self.state.shapes[self.input(index)].dtype.is_index() {
            return Err(unsupported("its axes or sizes are neither int32 nor int64"));
        }
        let value = self.value(index);
        match (&value, meaning) {
            (Some(axes), Meaning::Axes) => drop(mask_of(&axes.values, unit.rank)?),
            // The sizes of a convolution's input may be given as height and width alone.
            (Some(sizes), Meaning::PerAxis) if unit.has_format() && sizes.dims[..] == [unit.rank as i64 - 2] => {
                return Ok(());
            }
            (Some(entries), Meaning::PerAxis) if entries.dims.first() != Some(&(unit.rank as i64)) => {
                return Err(malformed("its arguments do not have an entry for each axis"));
            }
            _ => {}
        }
        unit.arguments.push(Argument {
            index,
            meaning,
            value,
            producer: self.input(index).node,
            is_spelled_out: false,
        });
        Ok(())
    }

    fn sensitive(self, rule: &Sensitive) -> Result<Unit, Refusal> {
        let (node, course) = (self.node(), self.course);
        course.not_adopted_yet(node)?;
        let is_forced = course.must_convert(node);
        let mut unit = if is_forced {
            Unit::new(self.id, rank_by_format(node, rule)?)
        } else {
            Candidate { ranks: rule.ranks.iter().map(|rank| 1 << rank).sum(), ..self }.start(rule.deciding)?
        };
        let spelled_rank = if rule.spelled_4d { 4 } else { unit.rank };
        course.in_left_format(node, spelled_rank)?;
        on_target(node, course.job.devices)?;
        let lack = rule.needs.iter().find_map(|need| match need {
            Need::Floating if !node.dtype_attr("T")?.is_floating() => {
                Some("only floating-point convolutions have both layouts")
            }
            Need::Training if !node.flag("is_training") => {
                Some("this gradient has both layouts only when is_training is true")
            }
            Need::SizesVector if self.shape(0).rank() != Some(1) => {
                Some("its input sizes are not known to be a vector")
            }
            _ => None,
        });
        if !is_forced && let Some(because) = lack {
            return Err(unsupported(because));
        }

        unit.attrs = Attrs::Format(course.format_attrs(node, unit.rank, spelled_rank)?);
        let is_on_cpu = *course.job.devices.target() == Target::Cpu;
        unit.is_bound = is_forced || rule.freedom == Freedom::Bound || rule.freedom == Freedom::FreeOnGpu && is_on_cpu;
        let side_input = rule.side_input.filter(|&index| {
            index < node.data_inputs().len() && self.shape(index).rank().is_none_or(|rank| rank == unit.rank)
        });
        self.images(&mut unit, rule.tensors.iter().copied().chain(side_input))?;
        rule.vectors.iter().try_for_each(|&index| self.argument(&mut unit, index, Meaning::PerAxis))?;
        unit.outputs.extend(rule.output.then_some(0));
        Ok(unit)
    }

    fn lanes(self, rule: Agnostic) -> Result<SmallVec<[Unit; 1]>, Refusal> {
        let lane = |index: usize| {
            let mut unit = self.start(Deciding::Input(index))?;
            self.images(&mut unit, [index])?;
            match rule {
                Agnostic::ShapeN => unit.shape_output = Some(index),
                _ => unit.outputs.push(index),
            }
            Ok(unit)
        };
        let units: SmallVec<_> = (0..self.node().data_inputs().len()).flat_map(lane).collect();
        if units.is_empty() { lane(0).map(|unit| smallvec![unit]) } else { Ok(units) }
    }

    fn agnostic(self, rule: Agnostic) -> Result<Unit, Refusal> {
        use Agnostic::*;
        use Meaning::*;
        let node = self.node();
        let (count, deciding) =
            (node.data_inputs().len(), if rule == StridedSlice { Deciding::Input(0) } else { rule.deciding() });
        let (mut unit, data) = (self.start(deciding)?, rule.data_inputs(count));
        match rule {
            Binary | Betainc | SelectV2 | BroadcastTo => self.broadcast(&mut unit, data)?,
            Select if self.shape(0).rank() == Some(1) => {
                unit.keeps_first_axis = true;
                self.images(&mut unit, 1..3)?;
            }
            Select => self.broadcast(&mut unit, data)?,
            // These take whatever they are given.
            Merge | EnsureShape if data.clone().any(|index| self.shape(index).rank() != Some(unit.rank)) => {
                return Err(unknown_rank("input"));
            }
            Bitcast if self.shape(0).rank() != Some(unit.rank) => {
                return Err(unsupported("it adds or drops a last axis"));
            }
            Fill => {}
            _ => self.images(&mut unit, data)?,
        }
        match rule {
            Concat | Split => self.argument(&mut unit, 0, Axes)?,
            ConcatV2 => self.argument(&mut unit, count - 1, Axes)?,
            SplitV => self.argument(&mut unit, 2, Axes)?,
            Reverse => self.argument(&mut unit, 1, Axes)?,
            Fill => self.argument(&mut unit, 0, PerAxis)?,
            Pad | Tile | BroadcastTo => self.argument(&mut unit, 1, PerAxis)?,
            Slice => (1..3).try_for_each(|index| self.argument(&mut unit, index, PerAxis))?,
            StridedSlice => self.strided_slice(&mut unit)?,
            Reduce => self.reduce(&mut unit)?,
            Squeeze => self.squeeze(&mut unit)?,
            Shape => unit.shape_output = Some(0),
            EnsureShape => {
                let shape = node.attr("shape").and_then(|shape| shape.shape()).filter(|shape| shape.rank().is_some());
                unit.attrs = shape.map_or(Attrs::None, Attrs::Shape);
            }
            // -1 means the whole tensor, and not the last axis.
            Quantize if let Some(axis) = node.int_attr("axis").filter(|&axis| axis != -1) => {
                unit.attrs = Attrs::Axis(mask_of(&[axis], unit.rank)?.trailing_zeros() as usize);
            }
            _ => {}
        }
        unit.outputs.extend(match rule {
            Shape | Size => 0..0,
            Split | SplitV | Switch => 0..self.state.shapes.outputs(self.id).len(),
            _ => 0..1,
        });
        let is_ahead_only = !(4..=5).contains(&unit.rank) && !unit.takes_any(Permutation::identity(unit.rank));
        if is_ahead_only {
            Err(Refusal::new(&codes::NOT_AN_IMAGE, format!("it has rank {}", unit.rank)))
        } else {
            Ok(unit)
        }
    }

    fn reduce(self, unit: &mut Unit) -> Result<(), Refusal> {
        self.argument(unit, 1, Meaning::Axes)?;
        if !self.node().flag("keep_dims") {
            let hint = "Reduce with keep_dims, and squeeze afterwards.";
            let axes = unit.arguments[0].value.as_ref();
            let axes = axes.ok_or_else(|| unsupported("the axes that it drops are known only in a run").hint(hint))?;
            unit.dropped = mask_of(&axes.values, unit.rank)?;
        }
        Ok(())
    }

    fn squeeze(self, unit: &mut Unit) -> Result<(), Refusal> {
        let listed = self.node().attr("squeeze_dims").map(|attr| attr.ints()).unwrap_or_default();
        if !listed.is_empty() {
            (unit.dropped, unit.attrs) = (mask_of(&listed, unit.rank)?, Attrs::Squeeze);
            return Ok(());
        }
        let shape = self.fact(self.input(0)).map(|fact| &fact.shape).filter(|shape| shape.is_static());
        let shape = shape.ok_or_else(|| unsupported("the axes that it drops are known only in a run"))?;
        unit.dropped = (0..unit.rank).filter(|&axis| shape.dim(axis) == 1).map(|axis| 1 << axis).sum();
        Ok(())
    }

    /// Gives its bounds an entry for each axis.
    fn strided_slice(self, unit: &mut Unit) -> Result<(), Refusal> {
        let [begin, end, shrink, ellipsis, new_axis] =
            ["begin_mask", "end_mask", "shrink_axis_mask", "ellipsis_mask", "new_axis_mask"]
                .map(|key| self.node().int_attr(key).unwrap_or(0));
        let lengths = (1..4).filter_map(|index| usize::try_from(self.shape(index).dim(0)).ok());
        let entries = lengths.max().ok_or_else(|| unsupported("it is not known how many bounds it has"))?;
        let skips = (0..entries.min(Permutation::MAX_RANK + 1)).find(|entry| ellipsis >> entry & 1 == 1);
        let whole = (unit.rank + usize::from(skips.is_some())).checked_sub(entries).filter(|_| new_axis == 0);
        let whole = whole.ok_or_else(|| unsupported("it adds an axis"))?;
        let skipped = skips.map_or(entries..unit.rank, |first| first..first + whole);
        let entry_of = |axis: usize| match axis.checked_sub(skipped.end) {
            None => Some(axis).filter(|&axis| axis < skipped.start),
            Some(after) => Some(skipped.start + 1 + after),
        };
        let by_axis = |mask: i64, if_skipped: bool| -> u8 {
            let is_set = |&axis: &usize| entry_of(axis).map_or(if_skipped, |entry| mask >> entry & 1 == 1);
            (0..unit.rank).filter(is_set).map(|axis| 1 << axis).sum()
        };
        (unit.attrs, unit.dropped) =
            (Attrs::Masks { begin: by_axis(begin, true), end: by_axis(end, true) }, by_axis(shrink, false));

        for (index, filler) in [(1, 0), (2, 0), (3, 1)] {
            if skips.is_none() && entries == unit.rank {
                self.argument(unit, index, Meaning::PerAxis)?;
                continue;
            }
            let is_index = self.state.shapes[self.input(index)].dtype.is_index();
            let given = self.value(index).filter(|given| is_index && given.values.len() == entries);
            let given = given.ok_or_else(|| unsupported("its bounds are computed, and leave out some axes"))?;
            let values = (0..unit.rank).map(|axis| entry_of(axis).map_or(filler, |entry| given.values[entry]));
            let value = Some(Ints { dims: smallvec![unit.rank as i64], values: values.collect() });
            let (meaning, producer) = (Meaning::PerAxis, self.input(index).node);
            unit.arguments.push(Argument { index, meaning, value, producer, is_spelled_out: true });
        }
        Ok(())
    }
}

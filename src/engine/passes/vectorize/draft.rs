//! What a lifting rule sees of a node, and the steps that it writes its recipe with. Nothing here touches the graph, so
//! a rule can decline at any point.

use std::borrow::Cow;

use itertools::Itertools;

use super::{
    codes,
    recipe::{Attrs, Helper, Recipe, Source, Value},
};
use crate::engine::{
    ir::{AttrBuf, DType, Dims, Node, Op, Place, Shape, shape, shape::UNKNOWN},
    passes::refusal::Refusal,
};

pub type Ruled<T = ()> = Result<T, Refusal>;

pub fn decline<T>(because: impl Into<Cow<'static, str>>) -> Ruled<T> {
    Err(Refusal::new(&codes::DECLINED, because))
}

pub const SAY_THE_SHAPE: &str =
    "If it always has one shape, say so with tf.ensure_shape. A set_shape leaves no trace in the graph.";

pub fn unknown<T>(what: &str) -> Ruled<T> {
    decline(format!("{what} is not known")).map_err(|refusal| refusal.hint(SAY_THE_SHAPE))
}

/// A recipe in the making. It starts as the same op on the same inputs, with stacked outputs.
pub struct Draft<'a> {
    pub node: &'a Node,
    pub recipe: Recipe,
}

impl std::ops::Deref for Draft<'_> {
    type Target = Recipe;

    fn deref(&self) -> &Recipe {
        &self.recipe
    }
}

impl std::ops::DerefMut for Draft<'_> {
    fn deref_mut(&mut self) -> &mut Recipe {
        &mut self.recipe
    }
}

/// Reading the node.
impl Draft<'_> {
    pub fn input(&self, index: usize) -> Ruled<Value> {
        self.inputs.get(index).cloned().map_or_else(|| decline("it lacks an input"), Ok)
    }

    pub fn output(&self) -> Ruled<Value> {
        self.outputs.first().cloned().map_or_else(|| decline("it has no output"), Ok)
    }

    /// The dimensions of an input, for one element.
    pub fn dims(&self, index: usize) -> Ruled<Dims> {
        self.input(index)?.element().dims().map_or_else(|| unknown("the rank of its input"), |dims| Ok(dims.into()))
    }

    pub fn rank(&self, index: usize) -> Ruled<usize> {
        Ok(self.dims(index)?.len())
    }

    /// The name that the op's signature has for an input.
    fn input_name(&self, index: usize) -> &'static str {
        let args = self.node.op.signature().map_or(&[][..], |op| &op.input_arg);
        args.get(index).or(args.last()).map_or("input", |arg| &arg.name)
    }

    /// Requires an input to be the same for all elements.
    pub fn shared(&mut self, index: usize) -> Ruled<Value> {
        let input = self.input(index)?;
        match (&input.known, input.element().dims()) {
            _ if !input.is_stacked() => {}
            (Some(known), Some(dims)) => self.inputs[index] = self.constant("value", input.dtype, dims, known),
            _ => return decline(format!("its input “{}” differs from element to element", self.input_name(index))),
        }
        self.input(index)
    }

    pub fn shared_from(&mut self, first: usize) -> Ruled {
        (first..self.inputs.len()).try_for_each(|index| self.shared(index).map(drop))
    }

    /// Requires that the kernel takes a tensor with one more axis.
    pub fn within_rank(&self, value: &Value, max_rank: usize) -> Ruled {
        match value.element().rank() {
            None => unknown("the rank of its data"),
            Some(rank) if rank < max_rank => Ok(()),
            Some(rank) => decline(format!("a batch would have rank {}, and its kernel stops at {max_rank}", rank + 1)),
        }
    }
}

/// Adding nodes.
impl Draft<'_> {
    pub fn say(&mut self, clause: impl Into<Cow<'static, str>>) {
        let clause = clause.into();
        if !self.how.contains(&clause) {
            self.how.push(clause);
        }
    }

    pub fn set_attr(&mut self, key: &'static str, value: AttrBuf) {
        self.attrs.push((key, Some(value)));
    }

    /// The node becomes another op, and loses the attributes that this one does not have.
    pub fn become_op(&mut self, op: &'static str) {
        let keys =
            |op: &Op| op.signature().into_iter().flat_map(|op| &op.attr).map(|attr| attr.name.as_str()).collect_vec();
        let kept = keys(&Op::named(op));
        let lost = keys(&self.node.op).into_iter().filter(|key| !kept.contains(key));
        self.attrs.extend(lost.map(|key| (key, None)));
        self.op = Some(op);
    }

    /// The output is like `like`, and `T` is the dtype of the first input.
    pub fn add(
        &mut self,
        role: &'static str,
        op: &'static str,
        inputs: &[&Value],
        mut attrs: Attrs,
        like: Value,
    ) -> Value {
        let output = Value::new(Source::Helper(self.helpers.len()), like.dtype, like.shape, like.place);
        attrs.extend(inputs.first().filter(|_| op != "Cast").map(|first| ("T", AttrBuf::dtype(first.dtype))));
        let inputs = inputs.iter().map(|input| input.source).collect();
        self.helpers.push(Helper { role, op, inputs, attrs, output: output.clone() });
        output
    }

    pub fn literal(&mut self, role: &'static str, dtype: DType, dims: &[i64], tensor: AttrBuf) -> Value {
        let attrs = vec![("dtype", AttrBuf::dtype(dtype)), ("value", tensor)];
        self.add(role, "Const", &[], attrs, Value::new(Source::BatchSize, dtype, dims.into(), Place::Whole))
    }

    pub fn constant(&mut self, role: &'static str, dtype: DType, dims: &[i64], values: &[i64]) -> Value {
        let value = self.literal(role, dtype, dims, AttrBuf::index_tensor(dtype, dims, values));
        Value { known: Some(values.into()), ..value }
    }

    pub fn vector(&mut self, role: &'static str, dtype: DType, values: &[i64]) -> Value {
        self.constant(role, dtype, &[values.len() as i64], values)
    }

    /// Axes and sizes must be `int32` or `int64`, as the constants that we make are.
    fn index_dtype(value: &Value) -> Ruled<DType> {
        if value.dtype.is_index() { Ok(value.dtype) } else { decline(format!("it counts in {}", value.dtype)) }
    }

    pub fn cast(&mut self, value: &Value, dtype: DType) -> Value {
        if value.dtype == dtype {
            return value.clone();
        }
        let attrs = vec![("SrcT", AttrBuf::dtype(value.dtype)), ("DstT", AttrBuf::dtype(dtype))];
        self.add("cast", "Cast", &[value], attrs, Value { dtype, ..value.clone() })
    }

    pub fn concat(&mut self, role: &'static str, first: &Value, rest: &Value) -> Value {
        let axis = self.constant("axis", DType::INT32, &[], &[0]);
        let rows = shape::sum(&[first.shape.dim(0), rest.shape.dim(0)]);
        let like = Value { shape: first.shape.unstacked().stacked(rows), ..first.clone() };
        self.add(role, "ConcatV2", &[first, rest, &axis], vec![("N", AttrBuf::int(2))], like)
    }

    /// Puts an entry for the batch axis in front of a vector, or a row in front of a table.
    pub fn prepend(&mut self, role: &'static str, row: &[i64], rest: &Value) -> Ruled<Value> {
        let dtype = Self::index_dtype(rest)?;
        let width = if row.len() == 1 { &[][..] } else { &[row.len() as i64] };
        let dims = |rows: usize| [&[rows as i64], width].concat();
        Ok(match &rest.known {
            Some(known) => self.constant(role, dtype, &dims(known.len() / row.len() + 1), &[row, known].concat()),
            None => {
                let first = self.constant("first", dtype, &dims(1), row);
                self.concat(role, &first, rest)
            }
        })
    }

    /// `[n] + shape`
    pub fn with_batch_size(&mut self, shape: &Value) -> Ruled<Value> {
        let size = Value::new(Source::BatchSize, DType::INT32, [1].into(), Place::Whole);
        let size = self.cast(&size, Self::index_dtype(shape)?);
        Ok(self.concat("shape", &size, shape))
    }

    pub fn binary(&mut self, role: &'static str, op: &'static str, a: &Value, scalar: i64, dtype: DType) -> Value {
        let b = self.constant("operand", a.dtype, &[], &[scalar]);
        self.add(role, op, &[a, &b], Vec::new(), Value { dtype, ..a.clone() })
    }

    /// Each axis that counts from the front moves up by one.
    pub fn shift(&mut self, index: usize) -> Ruled {
        let axes = self.shared(index)?;
        let dtype = Self::index_dtype(&axes)?;
        self.inputs[index] = match (&axes.known, axes.shape.dims()) {
            (Some(known), _) if known.iter().all(|&axis| axis < 0) => {
                self.say(if known.is_empty() { "it names no axis" } else { "its axis counts from the end, and stays" });
                return Ok(());
            }
            (Some(known), Some(dims)) => {
                let moved: Dims = known.iter().copied().map(shifted).collect();
                let (what, [was, is]) = (
                    if known.len() == 1 { "axis" } else { "axes" },
                    [known, &moved].map(|axes| axes.iter().join(", ")),
                );
                self.say(format!("it acts on {what} {is} in place of {was}"));
                self.constant("axis", dtype, dims, &moved)
            }
            _ => {
                self.say("its axis is moved past the batch axis at run time");
                let from_front = self.binary("from_front", "GreaterEqual", &axes, 0, DType::BOOL);
                let step = self.cast(&from_front, dtype);
                self.add("axis", "AddV2", &[&axes, &step], Vec::new(), axes.clone())
            }
        };
        Ok(())
    }

    /// The entries of a vector from `start` on: `count` of them, or with `UNKNOWN` all.
    pub fn part(&mut self, role: &'static str, vector: &Value, start: i64, count: i64) -> Value {
        let [begin, size] =
            [("begin", start), ("size", count)].map(|(role, at)| self.vector(role, DType::INT32, &[at]));
        let length = if count == UNKNOWN { vector.shape.dim(0) - start } else { count };
        let like = Value { shape: [length].into(), ..vector.clone() };
        self.add(role, "Slice", &[vector, &begin, &size], vec![("Index", AttrBuf::dtype(DType::INT32))], like)
    }

    pub fn shape_of(&mut self, value: &Value) -> Value {
        let rank = value.shape.rank().map_or(UNKNOWN, |rank| rank as i64);
        self.add(
            "sizes",
            "Shape",
            &[value],
            Vec::new(),
            Value::new(value.source, DType::INT32, [rank].into(), Place::Whole),
        )
    }

    /// The dimensions of a tensor from `start` on.
    pub fn dims_from(&mut self, value: &Value, start: usize) -> Value {
        let is_small = |dims: &&[i64]| dims.iter().all(|size| (0..=i32::MAX.into()).contains(size));
        match value.shape.dims().and_then(|dims| dims.get(start..)).filter(is_small) {
            Some(dims) => self.vector("dims", DType::INT32, dims),
            None if start == 0 => self.shape_of(value),
            None => {
                let sizes = self.shape_of(value);
                self.part("dims", &sizes, start as i64, UNKNOWN)
            }
        }
    }

    pub fn reshape(&mut self, role: &'static str, value: &Value, sizes: &Value, shape: Shape, place: Place) -> Value {
        let attrs = vec![("Tshape", AttrBuf::dtype(sizes.dtype))];
        self.add(role, "Reshape", &[value, sizes], attrs, Value { shape, place, ..value.clone() })
    }

    /// Gives an input that all elements share a copy for each.
    pub fn stack(&mut self, index: usize) -> Ruled<Value> {
        let input = self.input(index)?;
        if input.is_stacked() {
            return Ok(input);
        }
        if matches!(input.dtype, DType::VARIANT | DType::RESOURCE) || input.dtype.name().starts_with('q') {
            return decline(format!("its {} input cannot be repeated for each element", input.dtype));
        }
        self.say("a shared input is repeated for each element");
        let dims = self.dims_from(&input, 0);
        let sizes = self.with_batch_size(&dims)?;
        let like = Value { shape: input.shape.stacked(UNKNOWN), place: Place::STACKED, ..input.clone() };
        self.inputs[index] = self.add("repeated", "BroadcastTo", &[&input, &sizes], Vec::new(), like);
        self.input(index)
    }

    pub fn stack_all(&mut self, count: usize) -> Ruled {
        (0..count.min(self.inputs.len())).try_for_each(|index| self.stack(index).map(drop))
    }

    /// Gives a stacked input axes of size 1 after the batch axis, until an element of it has this rank.
    pub fn align(&mut self, index: usize, rank: usize) -> Ruled {
        let (mut value, own) = (self.input(index)?, self.rank(index)?);
        if !value.is_stacked() || own >= rank {
            return Ok(());
        }
        self.say("an input of lower rank gets axes of size 1, so that batch axis meets batch axis");
        if own == 0 {
            let dims = [&[UNKNOWN][..], &vec![1; rank]].concat();
            let sizes = self.vector("shape", DType::INT32, &dims);
            value = self.reshape("aligned", &value, &sizes, dims.as_slice().into(), Place::STACKED);
        } else {
            for _ in own..rank {
                let axis = self.constant("axis", DType::INT32, &[], &[1]);
                let like = Value { shape: value.element().stacked(1).stacked(UNKNOWN), ..value.clone() };
                value = self.add("aligned", "ExpandDims", &[&value, &axis], Vec::new(), like);
            }
        }
        self.inputs[index] = value;
        Ok(())
    }
}

pub fn shifted(axis: i64) -> i64 {
    axis.saturating_add((axis >= 0).into())
}

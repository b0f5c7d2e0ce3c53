//! The helper nodes that a rule can add. Each method returns the new node's output, and `suffix` ends the node's name.

use super::Builder;
use crate::engine::{
    ir::{AttrBuf, DType, Place, Shape, shape, shape::UNKNOWN},
    passes::vectorize::batched_op::{Attrs, Helper, Source, Value},
};

impl Builder<'_> {
    /// The output has the dtype, shape and place of `like`. An attribute `T` is set to the dtype of the first input.
    pub fn add(
        &mut self,
        suffix: &'static str,
        op: &'static str,
        inputs: &[&Value],
        mut attrs: Attrs,
        like: Value,
    ) -> Value {
        if let Some(first) = inputs.first()
            && !matches!(op, "Cast" | "GatherV2")
        {
            attrs.push(("T", AttrBuf::dtype(first.dtype)));
        }
        let output = Value::new(self.next_helper(), like.dtype, like.shape, like.place);
        let inputs = inputs.iter().map(|input| input.source).collect();
        self.helpers.push(Helper { suffix, op, inputs, attrs, output: output.clone() });
        output
    }

    fn next_helper(&self) -> Source {
        Source::Helper(self.helpers.len())
    }

    /// A `Const` of any dtype.
    pub fn literal(&mut self, suffix: &'static str, dtype: DType, dims: &[i64], tensor: AttrBuf) -> Value {
        let attrs = vec![("dtype", AttrBuf::dtype(dtype)), ("value", tensor)];
        let like = Value::new(self.next_helper(), dtype, dims.into(), Place::Whole);
        self.add(suffix, "Const", &[], attrs, like)
    }

    /// A `Const` of integers.
    pub fn constant(&mut self, suffix: &'static str, dtype: DType, dims: &[i64], integers: &[i64]) -> Value {
        let value = self.literal(suffix, dtype, dims, AttrBuf::index_tensor(dtype, dims, integers));
        Value { integers: Some(integers.into()), ..value }
    }

    pub fn scalar(&mut self, suffix: &'static str, dtype: DType, integer: i64) -> Value {
        self.constant(suffix, dtype, &[], &[integer])
    }

    pub fn vector(&mut self, suffix: &'static str, dtype: DType, integers: &[i64]) -> Value {
        self.constant(suffix, dtype, &[integers.len() as i64], integers)
    }

    /// Adds nothing if `value` has that dtype.
    pub fn cast(&mut self, value: &Value, dtype: DType) -> Value {
        if value.dtype == dtype {
            return value.clone();
        }
        let attrs = vec![("SrcT", AttrBuf::dtype(value.dtype)), ("DstT", AttrBuf::dtype(dtype))];
        self.add("cast", "Cast", &[value], attrs, Value { dtype, ..value.clone() })
    }

    /// Along axis 0.
    pub fn concat(&mut self, suffix: &'static str, first: &Value, rest: &Value) -> Value {
        let axis = self.scalar("axis", DType::INT32, 0);
        let rows = shape::sum(&[first.shape.dim(0), rest.shape.dim(0)]);
        let like = Value { shape: first.shape.unstacked().stacked(rows), ..first.clone() };
        self.add(suffix, "ConcatV2", &[first, rest, &axis], vec![("N", AttrBuf::int(2))], like)
    }

    /// `op(left, right)`, with a result of `dtype`.
    pub fn binary(&mut self, suffix: &'static str, op: &'static str, left: &Value, right: i64, dtype: DType) -> Value {
        let right = self.scalar("operand", left.dtype, right);
        self.add(suffix, op, &[left, &right], Vec::new(), Value { dtype, ..left.clone() })
    }

    /// The entries of a vector from `start` on: `count` of them, or all of them if `count` is `UNKNOWN`.
    pub fn slice(&mut self, suffix: &'static str, vector: &Value, start: i64, count: i64) -> Value {
        let begin = self.vector("begin", DType::INT32, &[start]);
        let size = self.vector("size", DType::INT32, &[count]);
        let length = if count == UNKNOWN { vector.shape.dim(0) - start } else { count };
        let like = Value { shape: [length].into(), ..vector.clone() };
        self.add(suffix, "Slice", &[vector, &begin, &size], vec![("Index", AttrBuf::dtype(DType::INT32))], like)
    }

    pub fn shape_of(&mut self, value: &Value) -> Value {
        let rank = value.shape.rank().map_or(UNKNOWN, |rank| rank as i64);
        let like = Value::new(self.next_helper(), DType::INT32, [rank].into(), Place::Whole);
        self.add("sizes", "Shape", &[value], Vec::new(), like)
    }

    /// The sizes of a tensor from axis `start` on. They are a constant if they are known and fit an `int32`.
    pub fn dims_from(&mut self, value: &Value, start: usize) -> Value {
        if let Some(dims) = value.shape.dims().and_then(|dims| dims.get(start..))
            && dims.iter().all(|size| (0..=i32::MAX.into()).contains(size))
        {
            return self.vector("dims", DType::INT32, dims);
        }
        let sizes = self.shape_of(value);
        if start == 0 { sizes } else { self.slice("dims", &sizes, start as i64, UNKNOWN) }
    }

    /// `sizes` is the tensor that the `Reshape` reads, and `shape` is what is known of it.
    pub fn reshape(&mut self, suffix: &'static str, value: &Value, sizes: &Value, shape: Shape, place: Place) -> Value {
        let attrs = vec![("Tshape", AttrBuf::dtype(sizes.dtype))];
        self.add(suffix, "Reshape", &[value, sizes], attrs, Value { shape, place, ..value.clone() })
    }
}

//! Builds attribute values, in wire form.

use bytes::Bytes;
use prost::Message;

use super::{
    Attr, DType, Dense, Number, Shape,
    fields::{attr_value, tensor_proto},
    number::{Storage, little_endian},
    shape::shape_proto,
};
use crate::engine::ir::{
    proto,
    proto::attr_value::{ListValue, Value},
    wire,
    wire::WireType,
};

/// An `AttrValue` that a pass made.
#[derive(Clone, Debug, PartialEq)]
pub struct AttrBuf(Bytes);

impl AttrBuf {
    fn new(value: Value) -> Self {
        proto::AttrValue { value: Some(value) }.into()
    }

    pub fn int(value: i64) -> Self {
        Self::new(Value::I(value))
    }

    pub fn ints(values: impl IntoIterator<Item = i64>) -> Self {
        Self::new(Value::List(ListValue { i: values.into_iter().collect(), ..Default::default() }))
    }

    pub fn text(value: &str) -> Self {
        Self::new(Value::S(Bytes::copy_from_slice(value.as_bytes())))
    }

    pub fn texts<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let strings = values.into_iter().map(|value| Bytes::copy_from_slice(value.as_bytes())).collect();
        Self::new(Value::List(ListValue { s: strings, ..Default::default() }))
    }

    pub fn dtype(dtype: DType) -> Self {
        Self::new(Value::Type(dtype.number()))
    }

    pub fn dtypes(dtypes: impl IntoIterator<Item = DType>) -> Self {
        let numbers = dtypes.into_iter().map(DType::number).collect();
        Self::new(Value::List(ListValue { r#type: numbers, ..Default::default() }))
    }

    pub fn shapes<'a>(shapes: impl IntoIterator<Item = &'a Shape>) -> Self {
        let shape = shapes.into_iter().map(|shape| shape_proto(shape.dims())).collect();
        Self::new(Value::List(ListValue { shape, ..Default::default() }))
    }

    pub fn shape(shape: &Shape) -> Self {
        Self::new(Value::Shape(shape_proto(shape.dims())))
    }

    pub fn flag(value: bool) -> Self {
        Self::new(Value::B(value))
    }

    pub fn function(name: &str) -> Self {
        Self::new(Value::Func(proto::NameAttrList { name: name.to_owned(), ..Default::default() }))
    }

    pub fn functions<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let func =
            names.into_iter().map(|name| proto::NameAttrList { name: name.to_owned(), ..Default::default() }).collect();
        Self::new(Value::List(ListValue { func, ..Default::default() }))
    }

    fn tensor_of_content(dtype: DType, dims: &[i64], tensor_content: Bytes) -> Self {
        Self::new(Value::Tensor(proto::TensorProto {
            dtype: dtype.number(),
            tensor_shape: Some(shape_proto(Some(dims))),
            tensor_content,
            ..Default::default()
        }))
    }

    pub fn int32_tensor(dims: &[i64], values: impl IntoIterator<Item = i32>) -> Self {
        Self::tensor_of_content(DType::INT32, dims, values.into_iter().flat_map(i32::to_le_bytes).collect())
    }

    /// A tensor of `int32` or `int64`. Any other dtype counts as `int64`.
    pub fn index_tensor(dtype: DType, dims: &[i64], values: &[i64]) -> Self {
        if dtype == DType::INT32 {
            return Self::int32_tensor(dims, values.iter().map(|&value| value as i32));
        }
        Self::tensor_of_content(DType::INT64, dims, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    pub fn bool_tensor(value: bool) -> Self {
        Self::tensor_of_content(DType::BOOL, &[], vec![u8::from(value)].into())
    }

    pub fn dense_tensor(Dense { dtype, dims, bytes }: &Dense) -> Self {
        let mut head = dtype_field(*dtype);
        wire::put_header(&mut head, tensor_proto::CONTENT, bytes.len());
        Self::tensor_of_fields(dims, &[&head, bytes])
    }

    /// The same as `dense_tensor`, but in the tensor's own buffer, which saves a copy of large weights.
    pub fn from_dense(Dense { dtype, dims, mut bytes }: Dense) -> Self {
        let mut fields = shape_field(&dims);
        fields.extend(dtype_field(dtype));
        wire::put_header(&mut fields, tensor_proto::CONTENT, bytes.len());
        let mut head = Vec::new();
        wire::put_header(&mut head, attr_value::TENSOR, fields.len() + bytes.len());
        head.extend(fields);
        bytes.reserve_exact(head.len());
        bytes.splice(..0, head);
        Self(bytes.into())
    }

    /// A tensor of these dims that has the one value of `scalar` throughout.
    pub fn uniform_tensor(scalar: &Dense, dims: &[i64]) -> Option<Self> {
        let storage = Storage::of(scalar.dtype)?;
        let mut fields = dtype_field(scalar.dtype);
        wire::put_key(&mut fields, storage.field, storage.wire_type);
        if storage.wire_type == WireType::Varint {
            let bits = little_endian(&scalar.bytes);
            // A negative integer is sign-extended to 64 bits.
            let varint = match (storage.decode)(bits) {
                Number::Int(whole) => whole as u64,
                Number::Real(_) => bits,
            };
            wire::put_varint(&mut fields, varint);
        } else {
            fields.extend(&scalar.bytes);
        }
        Some(Self::tensor_of_fields(dims, &[&fields]))
    }

    /// `pieces` are the `TensorProto` without its shape. They may hold weights, and are copied only once.
    pub(super) fn tensor_of_fields(dims: &[i64], pieces: &[&[u8]]) -> Self {
        let shape = shape_field(dims);
        let tensor_length = shape.len() + pieces.iter().map(|piece| piece.len()).sum::<usize>();

        let mut encoded = Vec::with_capacity(wire::bytes_field_len(attr_value::TENSOR, tensor_length));
        wire::put_header(&mut encoded, attr_value::TENSOR, tensor_length);
        encoded.extend_from_slice(&shape);
        for piece in pieces {
            encoded.extend_from_slice(piece);
        }
        Self(encoded.into())
    }

    pub fn string_tensor(dims: &[i64], values: &[impl AsRef<[u8]>]) -> Self {
        Self::new(Value::Tensor(proto::TensorProto {
            dtype: DType::STRING.number(),
            tensor_shape: Some(shape_proto(Some(dims))),
            string_val: values.iter().map(|value| Bytes::copy_from_slice(value.as_ref())).collect(),
            ..Default::default()
        }))
    }

    pub fn as_attr(&self) -> Attr<'_> {
        Attr(&self.0)
    }
}

/// The `tensor_shape` field of a `TensorProto`.
fn shape_field(dims: &[i64]) -> Vec<u8> {
    let mut field = Vec::new();
    wire::put_bytes(&mut field, tensor_proto::SHAPE, &shape_proto(Some(dims)).encode_to_vec());
    field
}

/// The `dtype` field of a `TensorProto`.
fn dtype_field(dtype: DType) -> Vec<u8> {
    let mut field = Vec::new();
    wire::put_key(&mut field, tensor_proto::DTYPE, WireType::Varint);
    wire::put_varint(&mut field, dtype.number() as u64);
    field
}

impl From<Attr<'_>> for AttrBuf {
    fn from(attr: Attr<'_>) -> Self {
        Self(Bytes::copy_from_slice(attr.0))
    }
}

impl From<proto::AttrValue> for AttrBuf {
    fn from(value: proto::AttrValue) -> Self {
        Self(value.encode_to_vec().into())
    }
}

//! Attribute values. They stay in wire form, so that weights are not copied and unknown fields survive.

use std::fmt;

use bytes::Bytes;
use itertools::Itertools;
use prost::Message;

use super::{Constant, DType, Dense, Dims, Shape, constant, constant::quoted};
use crate::{
    base::words,
    engine::ir::{
        proto,
        proto::attr_value::Value as Kind,
        wire,
        wire::{Value, WireType},
    },
};

// The fields of `AttrValue`. Those of its list have the same numbers, but for functions.
const LIST: u32 = 1;
const STRING: u32 = 2;
const INT: u32 = 3;
const FLOAT: u32 = 4;
const BOOL: u32 = 5;
const TYPE: u32 = 6;
const SHAPE: u32 = 7;
const TENSOR: u32 = 8;
const PLACEHOLDER: u32 = 9;
const FUNCTION: u32 = 10;
const LISTED_FUNCTION: u32 = 9;

/// A borrowed `AttrValue`. Each reader gives `None` for a value of another kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attr<'a>(pub &'a [u8]);

impl<'a> Attr<'a> {
    pub fn int(self) -> Option<i64> {
        Some(wire::last(self.0, INT)?.bits()? as i64)
    }

    pub fn bool(self) -> Option<bool> {
        Some(wire::last(self.0, BOOL)?.bits()? != 0)
    }

    pub fn text(self) -> Option<&'a str> {
        wire::last(self.0, STRING)?.text().ok()
    }

    pub fn dtype(self) -> Option<DType> {
        Some(DType::from_number(wire::last(self.0, TYPE)?.bits()? as i64))
    }

    pub fn shape(self) -> Option<Shape> {
        Some(Shape::decode(wire::last(self.0, SHAPE)?.bytes()?))
    }

    pub fn constant(self) -> Option<Constant<'a>> {
        Some(Constant::new(wire::last(self.0, TENSOR)?.bytes()?))
    }

    pub fn function_name(self) -> Option<&'a str> {
        function_name(wire::last(self.0, FUNCTION)?)
    }

    fn listed(self, number: u32) -> impl Iterator<Item = Value<'a>> {
        wire::all(wire::last(self.0, LIST).and_then(Value::bytes).unwrap_or_default(), number)
    }

    fn listed_ints(self, number: u32) -> impl Iterator<Item = i64> {
        self.listed(number).flat_map(|value| value.numbers(WireType::Varint)).map(|bits| bits as i64)
    }

    pub fn ints(self) -> Dims {
        let mut ints = Dims::new();
        self.listed_ints(INT).for_each(|int| ints.push(int));
        ints
    }

    pub fn texts(self) -> impl Iterator<Item = &'a str> {
        self.listed(STRING).filter_map(|value| value.text().ok())
    }

    pub fn dtypes(self) -> impl Iterator<Item = DType> {
        self.listed_ints(TYPE).map(DType::from_number)
    }

    pub fn shapes(self) -> impl Iterator<Item = Shape> {
        self.listed(SHAPE).filter_map(Value::bytes).map(Shape::decode)
    }

    pub fn function_names(self) -> impl Iterator<Item = &'a str> {
        self.listed(LISTED_FUNCTION).filter_map(function_name)
    }
}

fn function_name(function: Value<'_>) -> Option<&str> {
    wire::last(function.bytes()?, 1)?.text().ok()
}

/// The values in one field of an `AttrValue` or of its list, in words.
fn spelled(field: wire::Field<'_>, in_list: bool) -> Vec<String> {
    const SHOWN: usize = 64;
    let numbers = |wire_type, spell: fn(u64) -> String| field.value.numbers(wire_type).take(SHOWN).map(spell).collect();
    let bytes = field.value.bytes().unwrap_or_default();
    match field.number {
        INT => numbers(WireType::Varint, |bits| (bits as i64).to_string()),
        FLOAT => numbers(WireType::Fixed32, |bits| format!("{:?}", f32::from_bits(bits as u32))),
        BOOL => numbers(WireType::Varint, |bits| (bits != 0).to_string()),
        TYPE => numbers(WireType::Varint, |bits| DType::from_number(bits as i64).to_string()),
        STRING => vec![quoted(bytes)],
        SHAPE => vec![Shape::decode(bytes).to_string()],
        TENSOR => vec![Constant::new(bytes).to_string()],
        PLACEHOLDER if !in_list => vec![format!("${}", String::from_utf8_lossy(bytes))],
        FUNCTION | LISTED_FUNCTION => vec![function_name(field.value).unwrap_or_default().to_owned()],
        LIST if !in_list => {
            let items = wire::fields(bytes).flat_map(|item| spelled(item, true));
            vec![words::list(
                items.take(SHOWN).enumerate().map(|(i, item)| if i + 1 < SHOWN { item } else { "…".into() }),
            )]
        }
        _ => Vec::new(),
    }
}

impl fmt::Display for Attr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&wire::fields(self.0).flat_map(|field| spelled(field, false)).join(" "))
    }
}

pub(super) fn shape_proto(dims: Option<&[i64]>) -> proto::TensorShapeProto {
    let dim = |&size: &i64| proto::tensor_shape_proto::Dim { size, ..Default::default() };
    proto::TensorShapeProto { dim: dims.unwrap_or_default().iter().map(dim).collect(), unknown_rank: dims.is_none() }
}

/// An `AttrValue` that a pass made.
#[derive(Clone, Debug, PartialEq)]
pub struct AttrBuf(Bytes);

impl AttrBuf {
    fn new(value: Kind) -> Self {
        proto::AttrValue { value: Some(value) }.into()
    }

    pub fn int(value: i64) -> Self {
        Self::new(Kind::I(value))
    }

    pub fn ints(values: impl IntoIterator<Item = i64>) -> Self {
        Self::new(Kind::List(proto::attr_value::ListValue { i: values.into_iter().collect(), ..Default::default() }))
    }

    pub fn text(value: &str) -> Self {
        Self::new(Kind::S(Bytes::copy_from_slice(value.as_bytes())))
    }

    pub fn texts<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let s = values.into_iter().map(|value| Bytes::copy_from_slice(value.as_bytes())).collect();
        Self::new(Kind::List(proto::attr_value::ListValue { s, ..Default::default() }))
    }

    pub fn dtype(dtype: DType) -> Self {
        Self::new(Kind::Type(dtype.number()))
    }

    pub fn dtypes(dtypes: impl IntoIterator<Item = DType>) -> Self {
        let numbers = dtypes.into_iter().map(DType::number).collect();
        Self::new(Kind::List(proto::attr_value::ListValue { r#type: numbers, ..Default::default() }))
    }

    pub fn shapes<'a>(shapes: impl IntoIterator<Item = &'a Shape>) -> Self {
        let shape = shapes.into_iter().map(|shape| shape_proto(shape.dims())).collect();
        Self::new(Kind::List(proto::attr_value::ListValue { shape, ..Default::default() }))
    }

    pub fn shape(shape: &Shape) -> Self {
        Self::new(Kind::Shape(shape_proto(shape.dims())))
    }

    pub fn flag(value: bool) -> Self {
        Self::new(Kind::B(value))
    }

    pub fn function(name: &str) -> Self {
        Self::new(Kind::Func(proto::NameAttrList { name: name.to_owned(), ..Default::default() }))
    }

    pub fn functions<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let func =
            names.into_iter().map(|name| proto::NameAttrList { name: name.to_owned(), ..Default::default() }).collect();
        Self::new(Kind::List(proto::attr_value::ListValue { func, ..Default::default() }))
    }

    pub fn int32_tensor(dims: &[i64], values: impl IntoIterator<Item = i32>) -> Self {
        Self::new(Kind::Tensor(proto::TensorProto {
            dtype: DType::INT32.number(),
            tensor_shape: Some(shape_proto(Some(dims))),
            tensor_content: values.into_iter().flat_map(i32::to_le_bytes).collect(),
            ..Default::default()
        }))
    }

    /// Of `int32` or `int64`. Any other dtype counts as the latter.
    pub fn index_tensor(dtype: DType, dims: &[i64], values: &[i64]) -> Self {
        if dtype == DType::INT32 {
            return Self::int32_tensor(dims, values.iter().map(|&value| value as i32));
        }
        Self::new(Kind::Tensor(proto::TensorProto {
            dtype: DType::INT64.number(),
            tensor_shape: Some(shape_proto(Some(dims))),
            tensor_content: values.iter().flat_map(|value| value.to_le_bytes()).collect(),
            ..Default::default()
        }))
    }

    pub fn dense_tensor(Dense { dtype, dims, bytes }: &Dense) -> Self {
        let mut head = Vec::new();
        wire::put_key(&mut head, constant::DTYPE, WireType::Varint);
        wire::put_varint(&mut head, dtype.number() as u64);
        wire::put_header(&mut head, constant::CONTENT, bytes.len());
        Self::tensor_of_fields(dims, &[&head, bytes])
    }

    /// A tensor of these dims that has the one value of `scalar` throughout.
    pub fn uniform_tensor(scalar: &Dense, dims: &[i64]) -> Option<Self> {
        let ((field, wire_type, meaning), mut fields) = (constant::storage(scalar.dtype)?, Vec::new());
        wire::put_key(&mut fields, constant::DTYPE, WireType::Varint);
        wire::put_varint(&mut fields, scalar.dtype.number() as u64);
        wire::put_key(&mut fields, field, wire_type);
        let bits = constant::little_endian(&scalar.bytes);
        match wire_type {
            WireType::Varint => wire::put_varint(&mut fields, meaning(bits).int().map_or(bits, |whole| whole as u64)),
            _ => fields.extend(&scalar.bytes),
        }
        Some(Self::tensor_of_fields(dims, &[&fields]))
    }

    /// `pieces` are the `TensorProto` without its shape.
    pub(super) fn tensor_of_fields(dims: &[i64], pieces: &[&[u8]]) -> Self {
        let (mut head, mut shape) = (Vec::new(), Vec::new());
        wire::put_bytes(&mut shape, constant::SHAPE, &shape_proto(Some(dims)).encode_to_vec());
        wire::put_header(&mut head, TENSOR, shape.len() + pieces.iter().map(|piece| piece.len()).sum::<usize>());
        Self([&[&head[..], &shape], pieces].concat().concat().into())
    }

    pub fn string_tensor(dims: &[i64], values: &[impl AsRef<[u8]>]) -> Self {
        Self::new(Kind::Tensor(proto::TensorProto {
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

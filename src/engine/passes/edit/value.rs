//! The value of an attribute as people type it.

use std::str::FromStr;

use itertools::Itertools;
use prost::Message;

use super::{SPECIAL_KEYS, error::EditError};
use crate::{
    base::{typed::parse_flag, words},
    engine::ir::{
        AttrBuf, DType, Dense, Node, Number, Shape,
        proto::{
            AttrValue,
            attr_value::{ListValue, Value},
            op_def::AttrDef,
        },
        shape::{UNKNOWN, product},
    },
};

/// A longer constant is not offered for editing.
const MAX_ELEMENTS: i64 = 32;

fn declaration(node: &Node, key: &str) -> Option<&'static AttrDef> {
    node.op.signature()?.attr.iter().find(|attr| attr.name == key)
}

pub fn parse_dtype(typed: &str) -> Result<DType, EditError> {
    let lowered = typed.trim().to_lowercase();
    let name = match lowered.trim_start_matches("dt_").trim_start_matches("tf.") {
        "half" | "fp16" => "float16",
        "float" | "fp32" => "float32",
        "double" | "fp64" => "float64",
        "bf16" => "bfloat16",
        name => name,
    };
    DType::all().find(|dtype| dtype.name() == name).ok_or_else(|| {
        let closest = words::closest(name, DType::all().map(DType::name)).map(str::to_owned);
        EditError::NotADtype { typed: typed.to_owned(), closest }
    })
}

fn items(typed: &str) -> impl Iterator<Item = &str> {
    typed.split([',', ' ', '[', ']', '(', ')']).map(unquoted).filter(|item| !item.is_empty())
}

fn unquoted(typed: &str) -> &str {
    typed.trim_matches(['"', '\''])
}

fn parse_integer(typed: &str) -> Result<i64, EditError> {
    typed.parse().map_err(|_| EditError::NotAnInteger { typed: typed.to_owned() })
}

fn parse_float<T: FromStr>(typed: &str) -> Result<T, EditError> {
    typed.parse().map_err(|_| EditError::NotANumber { typed: typed.to_owned() })
}

/// For an attribute that no op declares: the type of its present value, else the type that `typed` looks like.
fn guessed_type(node: &Node, key: &str, typed: &str) -> &'static str {
    match node.attr(key).and_then(|attr| AttrValue::decode(attr.0).ok()?.value) {
        Some(Value::S(_)) => "string",
        Some(Value::F(_)) => "float",
        Some(Value::Type(_)) => "type",
        Some(Value::Shape(_)) => "shape",
        _ if ["true", "false"].iter().any(|word| typed.eq_ignore_ascii_case(word)) => "bool",
        _ if typed.parse::<i64>().is_ok() => "int",
        _ if typed.starts_with('[') && items(typed).all(|item| item.parse::<i64>().is_ok()) => "list(int)",
        _ if typed.starts_with('[') => "list(string)",
        _ => "string",
    }
}

/// Refuses a key that a known op does not declare, unless the key is private or the node has it already.
fn check_key(node: &Node, key: &str) -> Result<(), EditError> {
    let Some(signature) = node.op.signature() else { return Ok(()) };
    if declaration(node, key).is_some() || key.starts_with('_') || node.attr(key).is_some() {
        return Ok(());
    }
    let known = signature.attr.iter().map(|attr| attr.name.as_str()).chain(SPECIAL_KEYS);
    let closest = words::closest(key, known).map(str::to_owned);
    Err(EditError::UnknownAttribute { op: node.op.clone(), key: key.to_owned(), closest })
}

fn allowed_values(node: &Node, key: &str) -> Option<AttrBuf> {
    declaration(node, key)?.allowed_values.clone().map(AttrBuf::from)
}

/// An empty text gives `None`, which removes the attribute.
pub fn parse(node: &Node, key: &str, typed: &str) -> Result<Option<AttrBuf>, EditError> {
    check_key(node, key)?;
    if typed.is_empty() {
        return Ok(None);
    }
    let allowed = allowed_values(node, key);
    // `same` means `SAME`, if that is what the op allows.
    let text = |typed: &str| {
        let known =
            allowed.as_ref().and_then(|all| all.as_attr().texts().find(|known| known.eq_ignore_ascii_case(typed)));
        known.unwrap_or(typed).to_owned().into()
    };
    let attr_type = match declaration(node, key) {
        Some(declared) => declared.r#type.as_str(),
        None => guessed_type(node, key, typed),
    };
    let empty = ListValue::default();
    let value = match attr_type {
        "string" => Value::S(text(unquoted(typed))),
        "int" => Value::I(parse_integer(typed)?),
        "float" => Value::F(parse_float(typed)?),
        "bool" => Value::B(parse_flag(typed)?),
        "type" => Value::Type(parse_dtype(typed)?.number()),
        "list(int)" => Value::List(ListValue { i: items(typed).map(parse_integer).try_collect()?, ..empty }),
        "list(float)" => Value::List(ListValue { f: items(typed).map(parse_float::<f32>).try_collect()?, ..empty }),
        "list(string)" => Value::List(ListValue { s: items(typed).map(text).collect(), ..empty }),
        "shape" => return Ok(Some(AttrBuf::shape(&Shape::from_str(typed)?))),
        "tensor" => return parse_tensor(node, typed).map(Some),
        _ => return Err(EditError::UntypableAttribute { key: key.to_owned(), attr_type }),
    };
    let value = AttrBuf::from(AttrValue { value: Some(value) });
    check_allowed(node, key, &value)?;
    Ok(Some(value))
}

/// The constant keeps its dtype, and also its shape unless it is a vector. A single number fills the whole constant.
fn parse_tensor(node: &Node, typed: &str) -> Result<AttrBuf, EditError> {
    let old = node.constant().ok_or(EditError::NotAConstant)?;
    let is_vector = old.shape.rank() == Some(1);
    let shape = if is_vector && (typed.starts_with('[') || items(typed).nth(1).is_some()) {
        Shape::of_rank(1)
    } else {
        old.shape
    };
    parse_constant(old.dtype, &shape, typed)
}

/// A constant that fits `shape`. An open size follows from the number of values, or is 1.
pub fn parse_constant(dtype: DType, shape: &Shape, typed: &str) -> Result<AttrBuf, EditError> {
    if dtype == DType::STRING && shape.rank().is_none_or(|rank| rank == 0) {
        return Ok(AttrBuf::string_tensor(&[], &[unquoted(typed)]));
    }
    let numbers: Vec<_> = items(typed).map(|item| parse_element(item, dtype)).try_collect()?;
    let fills = numbers.len() == 1 && !typed.starts_with('[');
    let mut dims = shape.dims().map_or(if fills { vec![] } else { vec![UNKNOWN] }, <[i64]>::to_vec);
    let known = product(&dims.iter().copied().filter(|&size| size != UNKNOWN).collect_vec());
    for size in dims.iter_mut().filter(|size| **size == UNKNOWN) {
        *size = if fills { 1 } else { numbers.len() as i64 / known.max(1) };
    }
    let dense = |dims: &[i64]| Dense::from_numbers(dtype, dims.into(), numbers.iter().copied().map(Some));
    let value = if fills {
        dense(&[]).and_then(|scalar| AttrBuf::uniform_tensor(&scalar, &dims))
    } else {
        dense(&dims).as_ref().map(AttrBuf::dense_tensor)
    };
    value.ok_or_else(|| EditError::DoesNotFitConstant { typed: typed.to_owned(), dtype, shape: shape.clone() })
}

fn parse_element(typed: &str, dtype: DType) -> Result<Number, EditError> {
    let not_an_integer = match parse_integer(typed) {
        Ok(whole) => return Ok(Number::Int(whole)),
        Err(error) => error,
    };
    if dtype == DType::BOOL {
        Ok(Number::Int(parse_flag(typed)?.into()))
    } else if dtype.is_floating() {
        parse_float(typed).map(Number::Real)
    } else {
        Err(not_an_integer)
    }
}

pub fn check_allowed(node: &Node, key: &str, value: &AttrBuf) -> Result<(), EditError> {
    let Some(allowed) = allowed_values(node, key) else { return Ok(()) };
    let is_allowed_text = value.as_attr().text().is_none_or(|text| allowed.as_attr().texts().contains(&text));
    let is_allowed_dtype = value.as_attr().dtype().is_none_or(|dtype| allowed.as_attr().dtypes().contains(&dtype));
    if is_allowed_text && is_allowed_dtype {
        return Ok(());
    }
    Err(EditError::ValueNotAllowed { op: node.op.clone(), key: key.to_owned(), allowed, value: value.clone() })
}

/// An attribute as [`parse`] takes it. `None` if it cannot be typed.
pub fn spell_value(node: &Node, key: &str) -> Option<String> {
    let attr = node.attr(key)?;
    if let Some(constant) = attr.constant() {
        if constant.shape.elements() > Some(MAX_ELEMENTS) {
            return None;
        }
        let numbers = constant.numbers()?.map(spell_number);
        return Some(if constant.shape.rank() == Some(0) { numbers.collect() } else { words::list(numbers) });
    }
    match AttrValue::decode(attr.0).ok()?.value? {
        Value::Func(_) | Value::Placeholder(_) => None,
        Value::List(list) if !can_be_typed(&list) => None,
        Value::S(_) => attr.text().map(str::to_owned),
        Value::Shape(_) => attr.shape().as_ref().map(Shape::as_typed),
        // A value that is shown shortened could not be read back.
        _ => Some(attr.to_string()).filter(|spelled| !spelled.contains('…')),
    }
}

fn can_be_typed(list: &ListValue) -> bool {
    list.func.is_empty() && list.shape.is_empty() && list.r#type.is_empty() && list.tensor.is_empty()
}

fn spell_number(number: Number) -> String {
    match number.int() {
        Some(whole) => whole.to_string(),
        None => (number.real() as f32).to_string(),
    }
}

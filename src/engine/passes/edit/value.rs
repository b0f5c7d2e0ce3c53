//! The value of an attribute as people type it.

use std::str::FromStr;

use itertools::Itertools;
use prost::Message;

use crate::{
    base::{typed::parse_flag, words},
    engine::ir::{
        AttrBuf, DType, Dense, Node, Number, Shape,
        proto::{
            AttrValue,
            attr_value::{ListValue, Value},
            op_def::AttrDef,
        },
    },
};

/// A longer constant is not offered for editing.
const MOST_ELEMENTS: i64 = 32;

fn declaration(node: &Node, key: &str) -> Option<&'static AttrDef> {
    node.op.signature()?.attr.iter().find(|attr| attr.name == key)
}

pub fn parse_dtype(typed: &str) -> Result<DType, String> {
    let lowered = typed.trim().to_lowercase();
    let name = match lowered.trim_start_matches("dt_").trim_start_matches("tf.") {
        "half" | "fp16" => "float16",
        "float" | "fp32" => "float32",
        "double" | "fp64" => "float64",
        "bf16" => "bfloat16",
        name => name,
    };
    let hint = || words::did_you_mean(words::closest(name, DType::all().map(DType::name)));
    DType::all().find(|dtype| dtype.name() == name).ok_or_else(|| format!("`{typed}` is not a dtype{}", hint()))
}

fn items(typed: &str) -> impl Iterator<Item = &str> {
    typed.split([',', ' ', '[', ']', '(', ')']).map(unquoted).filter(|item| !item.is_empty())
}

fn unquoted(typed: &str) -> &str {
    typed.trim_matches(['"', '\''])
}

fn number<T: std::str::FromStr>(typed: &str, kind: &str) -> Result<T, String> {
    typed.parse().map_err(|_| format!("`{typed}` is not {kind}"))
}

/// For an attribute that no op declares: the kind that it has, else the one that `typed` looks like.
fn guessed_kind(node: &Node, key: &str, typed: &str) -> &'static str {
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

/// Nothing typed removes the attribute.
pub fn parse(node: &Node, key: &str, typed: &str) -> Result<Option<AttrBuf>, String> {
    let declared = declaration(node, key);
    if let Some(op) =
        node.op.signature().filter(|_| declared.is_none() && !key.starts_with('_') && node.attr(key).is_none())
    {
        let keys = op.attr.iter().map(|attr| attr.name.as_str()).chain([
            super::OP,
            super::DTYPE,
            super::DEVICE,
            super::BYPASS,
        ]);
        return Err(format!(
            "a {} has no attribute `{key}`{}",
            node.op,
            words::did_you_mean(words::closest(key, keys))
        ));
    }
    if typed.is_empty() {
        return Ok(None);
    }
    let allowed = declared.and_then(|attr| attr.allowed_values.as_ref()).map(|values| AttrBuf::from(values.clone()));
    let text = |typed: &str| {
        let known =
            allowed.as_ref().and_then(|all| all.as_attr().texts().find(|known| known.eq_ignore_ascii_case(typed)));
        known.unwrap_or(typed).to_owned().into()
    };
    let (int, float) = (|typed| number(typed, "a whole number"), |typed| number(typed, "a number"));
    let list = ListValue::default();
    let value = match declared.map_or_else(|| guessed_kind(node, key, typed), |attr| &attr.r#type) {
        "string" => Value::S(text(unquoted(typed))),
        "int" => Value::I(int(typed)?),
        "float" => Value::F(float(typed)?),
        "bool" => Value::B(parse_flag(typed)?),
        "type" => Value::Type(parse_dtype(typed)?.number()),
        "list(int)" => Value::List(ListValue { i: items(typed).map(int).try_collect()?, ..list }),
        "list(float)" => Value::List(ListValue { f: items(typed).map(float).try_collect()?, ..list }),
        "list(string)" => Value::List(ListValue { s: items(typed).map(text).collect(), ..list }),
        "shape" => return Ok(Some(AttrBuf::shape(&Shape::from_str(typed)?))),
        "tensor" => return tensor(node, typed).map(Some),
        kind => return Err(format!("{key} is a {kind}, which cannot be typed")),
    };
    let value = AttrBuf::from(AttrValue { value: Some(value) });
    check_allowed(node, key, &value).map(|()| Some(value))
}

/// It keeps its dtype, and its shape unless it is a vector. One number fills it.
fn tensor(node: &Node, typed: &str) -> Result<AttrBuf, String> {
    let old = node.constant().ok_or("only the value of a Const can be typed")?;
    let parse = |item: &str| match (item.parse(), parse_flag(item)) {
        (Ok(whole), _) => Ok(Number::Int(whole)),
        (_, Ok(flag)) if old.dtype == DType::BOOL => Ok(Number::Int(flag.into())),
        _ if old.dtype.is_floating() => number(item, "a number").map(Number::Real),
        _ => number(item, "a whole number").map(Number::Int),
    };
    let (numbers, dims): (Vec<_>, _) = (items(typed).map(parse).try_collect()?, old.shape.dims().unwrap_or_default());
    let dense = |dims: &[i64]| Dense::from_numbers(old.dtype, dims.into(), numbers.iter().copied().map(Some));
    let value = match (numbers.len(), dims.len()) {
        (1, _) if !typed.starts_with('[') => dense(&[]).and_then(|one| AttrBuf::uniform_tensor(&one, dims)),
        (count, 1) => dense(&[count as i64]).as_ref().map(AttrBuf::dense_tensor),
        _ => dense(dims).as_ref().map(AttrBuf::dense_tensor),
    };
    value.ok_or_else(|| format!("`{typed}` does not fit a constant of {} {}", old.dtype, old.shape))
}

pub fn check_allowed(node: &Node, key: &str, value: &AttrBuf) -> Result<(), String> {
    let Some(allowed) = declaration(node, key).and_then(|attr| attr.allowed_values.clone()).map(AttrBuf::from) else {
        return Ok(());
    };
    let (allowed, value) = (allowed.as_attr(), value.as_attr());
    let is_allowed = value.text().is_none_or(|text| allowed.texts().contains(&text))
        && value.dtype().is_none_or(|dtype| allowed.dtypes().contains(&dtype));
    if is_allowed { Ok(()) } else { Err(format!("the {key} of a {} is one of {allowed}, and not {value}", node.op)) }
}

/// An attribute as [`parse`] takes it. `None` if it cannot be typed.
pub fn spell_value(node: &Node, key: &str) -> Option<String> {
    let attr = node.attr(key)?;
    match AttrValue::decode(attr.0).ok().filter(|_| attr.constant().is_none()).and_then(|value| value.value) {
        Some(Value::Func(_) | Value::Placeholder(_)) => None,
        Some(Value::List(list)) if list.func.len() + list.shape.len() + list.r#type.len() + list.tensor.len() > 0 => {
            None
        }
        Some(Value::S(_)) => attr.text().map(str::to_owned),
        Some(Value::Shape(_)) => attr.shape().as_ref().map(Shape::as_typed),
        Some(_) => Some(attr.to_string()).filter(|spelled| !spelled.contains('…')),
        None => {
            let constant = attr.constant().filter(|constant| constant.shape.elements() <= Some(MOST_ELEMENTS))?;
            let spell = |number: Number| {
                number.int().map_or_else(|| (number.real() as f32).to_string(), |whole| whole.to_string())
            };
            let numbers = constant.numbers()?.map(spell);
            Some(if constant.shape.rank() == Some(0) { numbers.collect() } else { words::list(numbers) })
        }
    }
}

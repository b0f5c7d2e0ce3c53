//! What a row of a profile asks of a node's attributes.

use toml::Value;

use super::{candidates::profile_refusal, codes};
use crate::{
    base::words,
    engine::{
        ir::{Attr, DType, Node},
        passes::refusal::Refusal,
        trace::Evidence,
    },
};

/// The keys `require`, `forbid` and `types` of a row.
#[derive(Debug)]
pub struct AttrConstraints {
    pub(super) required: Vec<(String, Value)>,
    pub(super) forbidden: Vec<(String, Value)>,
    /// Each type attribute with the dtypes that it may have.
    pub(super) types: Vec<(String, Vec<DType>)>,
}

impl AttrConstraints {
    pub fn check(&self, node: &Node) -> Result<(), Refusal> {
        let has_value = |key: &str, value: &Value| node.attr(key).is_some_and(|attr| equals(attr, value));
        let refuse = |code, key: &str, because: String| {
            Err(profile_refusal(code, because).evidence(Evidence::attribute(node, key)))
        };
        for (key, value) in &self.required {
            if !has_value(key, value) {
                return refuse(&codes::FAILED_CONFIRMATION, key, format!("its {key} is not {value}"));
            }
        }
        for (key, value) in &self.forbidden {
            if has_value(key, value) {
                return refuse(&codes::FAILED_CONFIRMATION, key, format!("its {key} is {value}"));
            }
        }
        for (key, allowed) in &self.types {
            let dtype = node.dtype_attr(key).unwrap_or_default();
            if !allowed.contains(&dtype) {
                let because = format!("its {key} is {dtype}, and the backend takes {}", words::list(allowed));
                return refuse(&codes::FAILED_TYPE, key, because);
            }
        }
        Ok(())
    }
}

fn equals(attr: Attr, value: &Value) -> bool {
    match value {
        Value::Boolean(flag) => attr.bool() == Some(*flag),
        Value::Integer(number) => attr.int() == Some(*number),
        Value::String(text) => attr.text() == Some(text.as_str()),
        _ => false,
    }
}

//! An op type, with the signature that TensorFlow gives it. What passlens knows beyond that is in `infer::ops`.

use std::{fmt, sync::Arc};

use smallvec::SmallVec;

use super::{Attr, DType, Node, op_registry, op_registry::Registered};
use crate::{
    base::typed::{Expected, ValueError},
    engine::ir::proto::{OpDef, op_def::ArgDef},
};

/// The attributes that have entries for each axis, and how many entries an axis has.
pub const PER_AXIS_ATTRS: [(&str, usize); 4] =
    [("strides", 1), ("ksize", 1), ("dilations", 1), ("explicit_paddings", 2)];

#[derive(Clone)]
pub struct Op(Name);

#[derive(Clone)]
enum Name {
    Registered(&'static Registered),
    /// A custom op, or a function called by name.
    Other(Arc<str>),
}

impl Op {
    pub fn named(name: &str) -> Self {
        Self(op_registry::find(name).map_or_else(|| Name::Other(name.into()), Name::Registered))
    }

    /// The registered ops, in no particular order.
    pub fn all() -> impl Iterator<Item = Self> {
        op_registry::names().map(Self::named)
    }

    fn registered(&self) -> Option<&'static Registered> {
        match self.0 {
            Name::Registered(registered) => Some(registered),
            Name::Other(_) => None,
        }
    }

    #[inline]
    pub fn name(&self) -> &str {
        match &self.0 {
            Name::Registered(registered) => &registered.signature.name,
            Name::Other(name) => name,
        }
    }

    /// A small number that no other registered op has, for tables of facts. It is below [`Self::registered_count`].
    pub fn index(&self) -> Option<usize> {
        Some(self.registered()?.index)
    }

    pub fn registered_count() -> usize {
        op_registry::count()
    }

    pub fn signature(&self) -> Option<&'static OpDef> {
        Some(&self.registered()?.signature)
    }

    /// How many outputs each node of the op has. `None` if the op is not registered, or if an attribute says that.
    pub fn fixed_output_count(&self) -> Option<usize> {
        self.registered()?.fixed_output_count
    }

    /// The `OpDef` in wire form.
    pub fn encoded_signature(&self) -> Option<&'static [u8]> {
        op_registry::encoded(self.name())
    }

    pub fn default_attr(&self, key: &str) -> Option<Attr<'static>> {
        self.registered()?.defaults.iter().find(|(name, _)| name == key).map(|(_, value)| Attr(value))
    }

    /// Whether the outputs follow from the inputs and attributes alone.
    pub fn is_pure(&self) -> bool {
        self.registered().is_some_and(|op| !op.signature.is_stateful && !op.takes_function) && !self.is_control_flow()
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.name(), "VarHandleOp" | "VariableV2" | "Variable")
    }

    /// Whether an output is a variable itself, and not its value.
    pub fn gives_reference(&self) -> bool {
        self.signature().is_some_and(|op| op.output_arg.iter().any(|arg| arg.is_ref))
    }

    /// Whether a node of this op may stand for a variable, a table or the like, which something must set up.
    pub fn holds_state(&self) -> bool {
        !self.is_pure() && !self.is_control_flow()
    }

    /// Refuses a name that is almost that of a registered op. Any other name may be a custom op.
    pub fn check_spelling(name: &str) -> Result<(), ValueError> {
        if op_registry::encoded(name).is_some() {
            return Ok(());
        }
        let is_near = |known: &&str| known.eq_ignore_ascii_case(name) || strsim::osa_distance(known, name) == 1;
        let alike_in_length = op_registry::names().filter(|known| known.len().abs_diff(name.len()) <= 1);
        match alike_in_length.filter(is_near).min() {
            None => Ok(()),
            closest => Err(ValueError::new(name, Expected::Named { kind: "an op", closest })),
        }
    }

    /// The registered op that has this name in any letter case.
    pub fn spelled_loosely(name: &str) -> Option<&'static str> {
        op_registry::names()
            .filter(|known| known.eq_ignore_ascii_case(name))
            .min_by_key(|&known| (known != name, known))
    }

    pub fn is_control_flow(&self) -> bool {
        self.is_switch() || self.is_merge() || self.is_enter() || self.is_exit() || self.is_next_iteration()
    }

    #[inline]
    pub fn is_merge(&self) -> bool {
        matches!(self.name(), "Merge" | "RefMerge" | "_XlaMerge")
    }

    pub fn is_switch(&self) -> bool {
        matches!(self.name(), "Switch" | "RefSwitch")
    }

    pub fn is_next_iteration(&self) -> bool {
        matches!(self.name(), "NextIteration" | "RefNextIteration")
    }

    pub fn is_enter(&self) -> bool {
        matches!(self.name(), "Enter" | "RefEnter")
    }

    pub fn is_exit(&self) -> bool {
        matches!(self.name(), "Exit" | "RefExit")
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// How many tensors one argument of a signature stands for in `node`.
fn arg_len(arg: &ArgDef, node: &Node) -> Option<usize> {
    if !arg.number_attr.is_empty() {
        node.int_attr(&arg.number_attr)?.try_into().ok()
    } else if !arg.type_list_attr.is_empty() {
        Some(node.attr(&arg.type_list_attr)?.dtypes().count())
    } else {
        Some(1)
    }
}

/// How many tensors these arguments of a signature stand for in `node`; `None` if it lacks an attribute that says.
pub fn tensor_count(args: &[ArgDef], node: &Node) -> Option<usize> {
    args.iter().try_fold(0usize, |total, arg| total.checked_add(arg_len(arg, node)?))
}

/// The dtype of each tensor that [`tensor_count`] counts, if there are at most `limit`.
pub fn tensor_dtypes(args: &[ArgDef], node: &Node, limit: usize) -> Option<SmallVec<[DType; 8]>> {
    let mut dtypes = SmallVec::new();
    // Neighbouring arguments mostly name the same type attribute, so the last look-up is remembered.
    let mut last_key = "";
    let mut last_dtype = DType::UNKNOWN;
    for arg in args {
        let length = arg_len(arg, node)?;
        if length > limit - dtypes.len() {
            return None;
        }
        if !arg.type_list_attr.is_empty() {
            dtypes.extend(node.attr(&arg.type_list_attr)?.dtypes());
            continue;
        }
        if arg.type_attr.is_empty() || arg.type_attr != last_key {
            last_key = &arg.type_attr;
            last_dtype = argument_dtype(arg, node);
        }
        for _ in 0..length {
            dtypes.push(last_dtype);
        }
    }
    Some(dtypes)
}

/// The dtype that an argument has in `node`. The argument must not be a list of tensors of several dtypes.
pub fn argument_dtype(arg: &ArgDef, node: &Node) -> DType {
    match arg.type_attr.as_str() {
        "" => DType::of_argument(arg),
        key => node.dtype_attr(key).unwrap_or_default(),
    }
}

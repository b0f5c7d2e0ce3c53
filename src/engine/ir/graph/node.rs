//! One node: its `NodeDef` as it was read, and the edits on top of that.

use std::collections::BTreeMap;

use by_address::ByAddress;
use bytes::Bytes;
use smallvec::SmallVec;
use smol_str::SmolStr;
use triomphe::Arc;

use super::{
    Attr, AttrBuf, Constant, DType, NodeId, Op, Output, fields::node_def, stored_attrs::StoredAttrs, tensor_count,
    tensor_dtypes,
};
use crate::engine::ir::wire;

/// The attribute in which a file may record the shapes of a node's outputs.
pub const RECORDED_SHAPES: &str = "_output_shapes";

/// The attribute that names the nodes whose device a node shares.
pub const COLOCATION: &str = "_class";
/// Each entry of [`COLOCATION`] is this, and then the name of a node.
pub const COLOCATION_PREFIX: &str = "loc:@";

/// Data inputs first, then control inputs.
pub type Inputs = SmallVec<[Output; 2]>;

type Override = (&'static str, Option<AttrBuf>);

/// Attributes set or (`None`) removed since a node was read, the latest last. Copies of a graph share them.
#[derive(Clone, Debug, Default)]
pub(super) struct Overrides(Option<Arc<SmallVec<[Override; 2]>>>);

impl Overrides {
    pub fn push(&mut self, entry: Override) {
        Arc::make_mut(self.0.get_or_insert_default()).push(entry);
    }

    /// Drops every value of one attribute, and keeps the entries for `pop`.
    pub fn blank(&mut self, blanked: &str) {
        let Some(entries) = &mut self.0 else { return };
        for (key, value) in Arc::make_mut(entries) {
            if *key == blanked {
                *value = None;
            }
        }
    }

    pub fn pop(&mut self) {
        match &mut self.0 {
            Some(entries) if entries.len() > 1 => {
                Arc::make_mut(entries).pop();
            }
            _ => self.0 = None,
        }
    }
}

impl std::ops::Deref for Overrides {
    type Target = [Override];

    fn deref(&self) -> &[Override] {
        self.0.as_ref().map_or(&[], |entries| entries)
    }
}

/// The identity of a value that several `Const` nodes share.
#[derive(PartialEq, Eq, Hash)]
pub struct SharedConstant(ByAddress<Arc<SmallVec<[Override; 2]>>>);

#[derive(Clone, Debug)]
pub struct Node {
    pub name: SmolStr,
    pub op: Op,
    pub device: SmolStr,
    pub(super) inputs: Inputs,
    /// The `NodeDef` in the file; empty for a node that a pass added.
    pub(super) source: Bytes,
    pub(super) stored_attrs: StoredAttrs,
    pub(super) overrides: Overrides,
    /// How many edits are in force.
    pub(super) edits: u32,
}

impl Node {
    pub fn new(name: SmolStr, op: Op, device: SmolStr, inputs: impl IntoIterator<Item = Output>) -> Self {
        let inputs = inputs.into_iter().collect();
        Self {
            name,
            op,
            device,
            inputs,
            source: Bytes::new(),
            stored_attrs: StoredAttrs::default(),
            overrides: Overrides::default(),
            edits: 0,
        }
    }

    pub fn with_attr(mut self, key: &'static str, value: AttrBuf) -> Self {
        self.overrides.push((key, Some(value)));
        self
    }

    /// Takes the attributes of `other`, which a pass has made too. The two nodes share the memory for them.
    pub fn with_attrs_of(self, other: &Node) -> Self {
        Self { overrides: other.overrides.clone(), ..self }
    }

    /// Equal for the `Const` nodes that have their attributes from one node, through [`Self::with_attrs_of`]. The layout
    /// pass inserts thousands of those, and their value need be decoded only once.
    pub fn shared_constant(&self) -> Option<SharedConstant> {
        let overrides = self.overrides.0.as_ref()?;
        let is_shared = self.is("Const") && self.source.is_empty() && Arc::strong_count(overrides) > 1;
        if is_shared { Some(SharedConstant(ByAddress(overrides.clone()))) } else { None }
    }

    /// A copy under another name.
    pub fn renamed(&self, name: SmolStr) -> Self {
        Self { name, edits: self.edits + 1, ..self.clone() }
    }

    /// A copy with other inputs, for a graph that has the same names.
    pub fn rewired(&self, inputs: Inputs) -> Self {
        Self { inputs, ..self.renamed(self.name.clone()) }
    }

    /// A copy with other inputs, for another graph. It loses its colocation, which names nodes of this graph.
    pub fn reading(&self, inputs: impl IntoIterator<Item = Output>) -> Self {
        let mut copy = self.rewired(inputs.into_iter().collect());
        copy.overrides.push((COLOCATION, None));
        copy
    }

    /// [`Self::reading`] nothing.
    pub fn without_inputs(&self) -> Self {
        self.reading([])
    }

    /// The functions that the node names, as its op or in its attributes.
    pub fn callees(&self) -> Vec<&str> {
        let mut names = Vec::new();
        if self.op.signature().is_none() {
            names.push(self.op.name());
        }
        for attr in self.own_attrs().into_values() {
            if let Some(name) = attr.function_name() {
                names.push(name);
            }
            names.extend(attr.function_names());
        }
        names.retain(|name| !name.is_empty());
        names
    }

    /// Whether a pass has changed or added the node.
    pub fn is_edited(&self) -> bool {
        self.edits > 0 || self.source.is_empty()
    }

    #[inline]
    pub fn is(&self, op: &str) -> bool {
        self.op.name() == op
    }

    /// Whether the node stands for an argument or a result of a function.
    pub fn is_port(&self) -> bool {
        self.is("_Arg") || self.is("_Retval")
    }

    pub fn inputs(&self) -> &[Output] {
        &self.inputs
    }

    pub fn data_inputs(&self) -> &[Output] {
        &self.inputs[..self.inputs.partition_point(|input| !input.is_control())]
    }

    pub fn control_inputs(&self) -> impl ExactSizeIterator<Item = NodeId> {
        self.inputs[self.data_inputs().len()..].iter().map(|input| input.node)
    }

    /// Data input `index`.
    pub fn input(&self, index: usize) -> Option<Output> {
        self.inputs.get(index).copied().filter(|input| !input.is_control())
    }

    /// Whether the op is registered, and takes as many data inputs as the node has.
    pub fn inputs_fit_signature(&self) -> bool {
        self.op.signature().and_then(|op| tensor_count(&op.input_arg, self)) == Some(self.data_inputs().len())
    }

    /// Whether a data input is a variable itself, which the node may write. An unknown op may do anything.
    pub fn takes_reference(&self, index: usize) -> bool {
        let Some(op) = self.op.signature() else { return true };
        for (position, arg) in op.input_arg.iter().enumerate() {
            let inputs_so_far = tensor_count(&op.input_arg[..=position], self);
            if inputs_so_far.is_none_or(|count| count > index) {
                return arg.is_ref;
            }
        }
        true
    }

    /// The dtypes of the data inputs, by the op's signature. Empty if they are not known.
    pub fn input_dtypes(&self) -> SmallVec<[DType; 8]> {
        self.op.signature().and_then(|op| tensor_dtypes(&op.input_arg, self, usize::MAX)).unwrap_or_default()
    }

    /// An attribute, or its op's default for it.
    #[inline]
    pub fn attr(&self, key: &str) -> Option<Attr<'_>> {
        self.own_attr(key).or_else(|| self.op.default_attr(key))
    }

    /// An attribute that the node itself holds.
    #[inline]
    pub fn own_attr(&self, key: &str) -> Option<Attr<'_>> {
        match self.overrides.iter().rfind(|(name, _)| *name == key) {
            Some((_, value)) => value.as_ref().map(AttrBuf::as_attr),
            None => self.stored_attrs.find(&self.source, key),
        }
    }

    pub fn int_attr(&self, key: &str) -> Option<i64> {
        self.attr(key)?.int()
    }

    pub fn text_attr(&self, key: &str) -> Option<&str> {
        self.attr(key)?.text()
    }

    pub fn dtype_attr(&self, key: &str) -> Option<DType> {
        self.attr(key)?.dtype()
    }

    pub fn flag(&self, key: &str) -> bool {
        self.attr(key).and_then(Attr::bool).unwrap_or(false)
    }

    /// The attributes that the node itself holds, by name.
    pub fn own_attrs(&self) -> BTreeMap<&str, Attr<'_>> {
        let stored = wire::map_entries(self.stored_attrs.fields(&self.source), node_def::ATTR);
        let stored = stored.filter_map(|(key, value)| Some((str::from_utf8(key).ok()?, Attr(value))));
        let mut attrs: BTreeMap<_, _> = stored.collect();
        for (key, value) in self.overrides.iter() {
            match value {
                Some(value) => attrs.insert(key, value.as_attr()),
                None => attrs.remove(key),
            };
        }
        attrs
    }

    /// The value of a `Const`.
    pub fn constant(&self) -> Option<Constant<'_>> {
        if !self.is("Const") {
            return None;
        }
        self.own_attr("value")?.constant()
    }
}

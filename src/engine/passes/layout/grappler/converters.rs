//! The record of the converters that the strategy has inserted, and of the nodes that it has converted.

use foldhash::HashSet;

use crate::engine::ir::{Graph, NodeId};

/// The op that an edge needs so that its two ends can be in different layouts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConverterOp {
    /// For an image.
    Transpose,
    /// `DataFormatVecPermute`, for a vector with an entry for each axis, or a matrix with a row for each.
    VecPermute,
    /// `DataFormatDimMap`, for axis numbers.
    DimMap,
    /// For a vector that is broadcast along the last axis.
    Reshape,
}

/// On which side of a converted node a converter stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// On an input. It goes into the new layout.
    Entry,
    /// On an output. It goes back to the old layout.
    Exit,
}

#[derive(Clone, Copy, Debug)]
pub struct Converter {
    pub id: NodeId,
    pub op: ConverterOp,
    pub side: Side,
    /// The rank of the layouts between which it converts.
    pub rank: usize,
}

pub struct Converters {
    first_inserted_id: usize,
    /// By node id, counted from the first inserted one. The constants that the converters read are `None`.
    inserted: Vec<Option<Converter>>,
    converted: HashSet<NodeId>,
}

impl Converters {
    pub fn new(graph: &Graph) -> Self {
        Self { first_inserted_id: graph.id_bound(), inserted: Vec::new(), converted: HashSet::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.inserted.is_empty()
    }

    /// `None` for an original node, and for an inserted constant.
    pub fn get(&self, id: NodeId) -> Option<Converter> {
        let index = id.index().checked_sub(self.first_inserted_id)?;
        self.inserted.get(index).copied().flatten()
    }

    /// In the order of insertion.
    pub fn iter(&self) -> impl Iterator<Item = Converter> {
        self.inserted.iter().flatten().copied()
    }

    /// Every inserted node must be noted at once, with this or [`Self::note_constant`], so that ids index the record.
    pub fn note_converter(&mut self, converter: Converter) {
        self.inserted.push(Some(converter));
    }

    pub fn note_constant(&mut self) {
        self.inserted.push(None);
    }

    /// Whether an original node now works in the new layout.
    pub fn is_converted(&self, id: NodeId) -> bool {
        self.converted.contains(&id)
    }

    pub fn has_converted_any(&self) -> bool {
        !self.converted.is_empty()
    }

    pub fn note_converted(&mut self, id: NodeId) {
        self.converted.insert(id);
    }
}

//! The order of a tensor's axes.

use super::Shapes;
use crate::engine::{
    graph::{Graph, Node, NodeId, Output, sorted_near_file_order},
    ops::LayoutRule,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    ChannelsLast,
    ChannelsFirst,
}

impl Layout {
    pub fn name(self, rank: usize) -> &'static str {
        match (self, rank) {
            (Self::ChannelsLast, 5) => "NDHWC",
            (Self::ChannelsLast, _) => "NHWC",
            (Self::ChannelsFirst, 5) => "NCDHW",
            (Self::ChannelsFirst, _) => "NCHW",
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::ChannelsLast => Self::ChannelsFirst,
            Self::ChannelsFirst => Self::ChannelsLast,
        }
    }

    /// What a node's `data_format` says. An op without one is channels-last; a packed format is neither.
    pub fn of(node: &Node) -> Option<Self> {
        match node.text_attr("data_format") {
            None | Some("NHWC" | "NDHWC") => Some(Self::ChannelsLast),
            Some("NCHW" | "NCDHW") => Some(Self::ChannelsFirst),
            Some(_) => None,
        }
    }

    /// The permutation of the `Transpose` that leaves this layout for the other.
    pub fn leaving(self, rank: usize) -> &'static [usize] {
        match (self, rank) {
            (Self::ChannelsLast, 5) => &[0, 4, 1, 2, 3],
            (Self::ChannelsLast, _) => &[0, 3, 1, 2],
            (Self::ChannelsFirst, 5) => &[0, 2, 3, 4, 1],
            (Self::ChannelsFirst, _) => &[0, 2, 3, 1],
        }
    }

    pub fn channel_axis(self, rank: usize) -> usize {
        match self {
            Self::ChannelsLast => rank.saturating_sub(1),
            Self::ChannelsFirst => 1,
        }
    }

    pub fn spatial_axes(self, rank: usize) -> std::ops::Range<usize> {
        match self {
            Self::ChannelsLast => 1..rank.saturating_sub(1),
            Self::ChannelsFirst => 2..rank,
        }
    }
}

/// Labels the tensors whose layout some `data_format` gives away, directly or through ops that keep it.
pub fn label_layouts(graph: &Graph, shapes: &mut Shapes) {
    let order = sorted_near_file_order(graph).order;
    for &id in order.iter().chain(order.iter().rev()) {
        label_around(graph, shapes, id);
    }
}

fn label_around(graph: &Graph, shapes: &mut Shapes, id: NodeId) {
    let node = &graph[id];
    let mut label = |shapes: &mut Shapes, output: Output, layout| {
        if let Some(tensor) = shapes.get_mut(output).filter(|tensor| matches!(tensor.shape.rank(), Some(4 | 5))) {
            tensor.layout = tensor.layout.or(layout);
        }
    };
    match node.op.layout_rule() {
        Some(LayoutRule::Sensitive(rule)) => {
            let layout = Layout::of(node);
            for tensor in
                rule.tensors.iter().filter_map(|&index| node.input(index)).chain(rule.output.then(|| id.output(0)))
            {
                label(shapes, tensor, layout);
            }
        }
        Some(LayoutRule::Agnostic(rule)) => {
            let inputs = node.data_inputs().get(rule.data_inputs(node.data_inputs().len())).unwrap_or_default();
            let outputs = (0..shapes.outputs(id).len()).map(|port| id.output(port));
            let tensors = inputs.iter().copied().chain(outputs);
            if let Some(labelled) = tensors.clone().map(|tensor| &shapes[tensor]).find(|tensor| tensor.layout.is_some())
            {
                let (rank, layout) = (labelled.shape.rank(), labelled.layout);
                for tensor in tensors {
                    if shapes[tensor].shape.rank() == rank {
                        label(shapes, tensor, layout);
                    }
                }
            }
        }
        None if node.is("Transpose") => label_across(graph, shapes, id, &mut label),
        None => {}
    }
}

fn label_across(
    graph: &Graph,
    shapes: &mut Shapes,
    transpose: NodeId,
    label: &mut impl FnMut(&mut Shapes, Output, Option<Layout>),
) {
    let [input, order] = *graph[transpose].data_inputs() else { return };
    let Some(order) = graph[order.node].constant().and_then(|order| order.ints(5)) else { return };
    for left in [Layout::ChannelsLast, Layout::ChannelsFirst] {
        let fits = shapes[input].layout == Some(left) || shapes[transpose.output(0)].layout == Some(left.other());
        if fits && left.leaving(order.len()).iter().map(|&axis| axis as i64).eq(order.iter().copied()) {
            label(shapes, input, Some(left));
            label(shapes, transpose.output(0), Some(left.other()));
        }
    }
}

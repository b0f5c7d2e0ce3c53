//! What each edge says at one step.

use egui::Color32;
use itertools::Itertools;

use super::looks::Moment;
use crate::{
    app::style::theme,
    base::words,
    engine::{
        infer::{Layout, State, datasets},
        ir::{Place, Shape},
    },
    scene::{Edge, Route, Wire},
};

#[derive(Debug)]
pub struct EdgeLook {
    pub route: Route,
    pub color: Color32,
    pub width: f32,
    pub is_dashed: bool,
    pub is_emphasized: bool,
    pub label: Option<String>,
}

impl EdgeLook {
    pub fn light(&mut self, color: Color32) {
        (self.color, self.width, self.is_emphasized) = (color, self.width.max(2.6), true);
    }
}

/// What an edge carries, where that is not just its tensor: a dataset's elements, or a value for each of a batch.
fn batch_label(moment: Moment, wire: &Wire) -> Option<(String, bool)> {
    let State { graph, shapes } = moment.state;
    let (producer, shape) = (&graph[wire.from.node], &shapes[wire.from].shape);
    let with_axis = |shape: &Shape, at: usize, mark: &str| match shape.dims() {
        Some(dims) => (0..dims.len())
            .map(|axis| if axis == at { mark.to_owned() } else { Shape::from([dims[axis]]).to_string() })
            .join("×"),
        None => format!("{mark}×…"),
    };
    Some(match graph.place(wire.from.node) {
        Place::Whole => {
            let elements = Some(producer).filter(|node| datasets::is_dataset(node)).map(datasets::element_shapes)?;
            let more = if elements.len() > 2 { ", …" } else { "" };
            (format!("{}{more}", elements.get(..elements.len().clamp(1, 2))?.iter().join(", ")), false)
        }
        Place::Stacked(_) if moment.is_twin => (shape.unstacked().to_string(), false),
        Place::Stacked(axis) => (with_axis(shape, axis.into(), "n"), true),
        Place::Merged => (with_axis(shape, 0, "kn"), true),
        // A wrapper stacks what it gives out.
        place if moment.is_twin || graph.place(wire.to.node) == place => return None,
        Place::Wrapped(_) => (with_axis(&shape.stacked(1), 0, "n"), true),
    })
}

/// `None` if the edge does not exist at this step.
pub fn edge(moment: Moment, edge: &Edge, selected: Option<usize>) -> Option<EdgeLook> {
    let State { graph, shapes } = moment.state;
    let wires = edge.wires.iter().map(|&wire| &moment.scene.outline.wires[wire]);
    let is_emphasized = selected.is_some_and(|tile| tile == edge.from || tile == edge.to);
    let look = |color, width, is_dashed, label| EdgeLook {
        route: edge.route.clone(),
        color,
        width,
        is_dashed,
        is_emphasized,
        label,
    };

    let mut live = moment.live_wires(edge);
    let Some(wire) = live.next() else {
        let is_ghost = |wire: &Wire| moment.is_diff && wire.life.until <= moment.applied && wire.detour.is_empty();
        return wires.into_iter().any(is_ghost).then(|| look(theme::removed().gamma_multiply(0.7), 1.4, true, None));
    };
    if wire.from.is_control() {
        return Some(look(theme::outline().lerp_to_gamma(theme::edge(), 0.5), 1.2, true, None));
    }
    let tensor = &shapes[wire.from];
    // A step of width for each factor of 32, from a kibibyte up.
    let width = 1.2 + ((tensor.size().bytes.max(1) as f32).log2() - 10.0).clamp(0.0, 20.0) / 5.0 * 0.9;
    if graph.is_back_edge(wire.from.node, wire.to.node) {
        return Some(look(theme::looping(), width, false, None));
    }
    if let Some((label, has_batch)) =
        batch_label(moment, wire).filter(|_| live.clone().all(|other| other.from == wire.from))
    {
        return Some(if has_batch {
            look(theme::batch(), 2.2, false, Some(label))
        } else {
            look(theme::edge(), 1.3, false, Some(label))
        });
    }
    let label = match live.map(|other| other.from).filter(|&other| other != wire.from).unique().count() {
        0 => tensor.shape.rank().map(|_| {
            let converts = [wire.from.node, wire.to.node].iter().any(|&end| graph[end].is("Transpose"));
            tensor
                .layout_name()
                .filter(|_| converts)
                .map_or_else(|| tensor.shape.to_string(), |layout| format!("{} {layout}", tensor.shape))
        }),
        others => Some(words::count(others + 1, "tensor")),
    };
    let ends = moment.cluster_state.and_then(|now| now.cluster_of(wire.from.node).zip(now.cluster_of(wire.to.node)));
    let group = moment.scene.outline.groups.holding(wire.to.node).filter(|_| ends.is_some_and(|(a, b)| a == b));
    Some(match tensor.layout {
        _ if let Some(group) = group => look(moment.color_of(group), width, false, label),
        Some(Layout::ChannelsFirst) => look(theme::channels_first(), width, false, label),
        _ => look(theme::edge(), width, false, label),
    })
}

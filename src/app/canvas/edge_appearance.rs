//! What each edge says at one step, and in which colour.

use egui::Color32;
use itertools::Itertools;

use super::at_step::SceneAtStep;
use crate::{
    app::style::theme,
    base::words,
    engine::{
        infer::{Layout, State, datasets},
        ir::{Node, Place, Shape},
    },
    scene::{Route, RoutedEdge, Wire},
};

const THINNEST: f32 = 1.2;
const UNBATCHED_WIDTH: f32 = 1.3;
const GHOST_WIDTH: f32 = 1.4;
const BATCHED_WIDTH: f32 = 2.2;
const HIGHLIGHTED_WIDTH: f32 = 2.6;
/// A dataset's label lists no more of its components.
const MAX_LISTED_COMPONENTS: usize = 2;

#[derive(Debug)]
pub struct EdgeAppearance {
    pub route: Route,
    pub color: Color32,
    pub width: f32,
    pub is_dashed: bool,
    pub is_emphasized: bool,
    pub label: Option<String>,
}

impl EdgeAppearance {
    /// `None` if the edge is not shown at this step.
    pub fn new(at_step: SceneAtStep, edge: &RoutedEdge) -> Option<Self> {
        let solid = |color, width, label| Self {
            route: edge.route.clone(),
            color,
            width,
            is_dashed: false,
            is_emphasized: false,
            label,
        };
        let dashed = |color, width| Self { is_dashed: true, ..solid(color, width, None) };

        let mut live_wires = at_step.live_wires(edge);
        let Some(wire) = live_wires.next() else {
            return is_ghost(at_step, edge).then(|| dashed(theme::removed().gamma_multiply(0.7), GHOST_WIDTH));
        };
        if wire.from.is_control() {
            return Some(dashed(theme::outline().lerp_to_gamma(theme::edge(), 0.5), THINNEST));
        }
        let width = width_for_bytes(at_step.state.shapes[wire.from].size().bytes.max(1) as f32);
        if at_step.state.graph.is_back_edge(wire.from.node, wire.to.node) {
            return Some(solid(theme::looping(), width, None));
        }

        let other_tensors = live_wires.map(|other| other.from).filter(|&other| other != wire.from).unique().count();
        if other_tensors > 0 {
            return Some(solid(tensor_color(at_step, wire), width, Some(words::count(other_tensors + 1, "tensor"))));
        }
        Some(match batch_label(at_step, wire) {
            Some(BatchLabel::Batched(label)) => solid(theme::batch(), BATCHED_WIDTH, Some(label)),
            Some(BatchLabel::PerElement(label)) => solid(theme::edge(), UNBATCHED_WIDTH, Some(label)),
            None => solid(tensor_color(at_step, wire), width, shape_label(at_step.state, wire)),
        })
    }

    pub fn highlight(&mut self, color: Color32) {
        self.color = color;
        self.width = self.width.max(HIGHLIGHTED_WIDTH);
        self.is_emphasized = true;
    }
}

/// A diff shows a removed edge, unless the edge only gave way to a path through inserted nodes.
fn is_ghost(at_step: SceneAtStep, edge: &RoutedEdge) -> bool {
    let mut wires = edge.wires.iter().map(|&wire| &at_step.scene.outline.wires[wire]);
    at_step.is_diff && wires.any(|wire| wire.life.until <= at_step.applied && wire.detour.is_empty())
}

/// One step of width for each factor of 32, from a kibibyte up to a gibibyte.
fn width_for_bytes(bytes: f32) -> f32 {
    const STEP: f32 = 0.9;
    let doublings_above_kibibyte = (bytes.log2() - 10.0).clamp(0.0, 20.0);
    THINNEST + doublings_above_kibibyte / 5.0 * STEP
}

/// An edge inside a cluster has the cluster's colour. Any other edge is coloured by its layout.
fn tensor_color(at_step: SceneAtStep, wire: &Wire) -> Color32 {
    if let Some(cluster_state) = at_step.cluster_state
        && let Some(cluster) = cluster_state.cluster_of(wire.from.node)
        && cluster_state.cluster_of(wire.to.node) == Some(cluster)
        && let Some(group) = at_step.scene.outline.groups.holding(wire.to.node)
    {
        return at_step.cluster_color(group);
    }
    match at_step.state.shapes[wire.from].layout {
        Some(Layout::ChannelsFirst) => theme::channels_first(),
        _ => theme::edge(),
    }
}

/// The tensor's shape if its rank is known, and next to a Transpose also its layout.
fn shape_label(State { graph, shapes }: &State, wire: &Wire) -> Option<String> {
    let tensor = &shapes[wire.from];
    tensor.shape.rank()?;
    let touches_transpose = graph[wire.from.node].is("Transpose") || graph[wire.to.node].is("Transpose");
    Some(match tensor.layout_name() {
        Some(layout) if touches_transpose => format!("{} {layout}", tensor.shape),
        _ => tensor.shape.to_string(),
    })
}

/// What an edge carries, where that is not just its tensor.
enum BatchLabel {
    /// A dataset's element, or the value for one element.
    PerElement(String),
    /// A value for each element of a batch.
    Batched(String),
}

fn batch_label(at_step: SceneAtStep, wire: &Wire) -> Option<BatchLabel> {
    let State { graph, shapes } = at_step.state;
    let shape = &shapes[wire.from].shape;
    match graph.place(wire.from.node) {
        Place::Whole => dataset_label(&graph[wire.from.node]).map(BatchLabel::PerElement),
        Place::Stacked(_) if at_step.is_per_element => Some(BatchLabel::PerElement(shape.unstacked().to_string())),
        Place::Stacked(axis) => Some(BatchLabel::Batched(with_batch_axis(shape, axis.into(), "n"))),
        Place::Merged => Some(BatchLabel::Batched(with_batch_axis(shape, 0, "kn"))),
        wrapper if at_step.is_per_element || graph.place(wire.to.node) == wrapper => None,
        // A wrapper stacks the values that leave it.
        Place::Wrapped(_) => Some(BatchLabel::Batched(with_batch_axis(&shape.stacked(1), 0, "n"))),
    }
}

fn dataset_label(producer: &Node) -> Option<String> {
    if !datasets::is_dataset(producer) {
        return None;
    }
    let components = datasets::element_shapes(producer);
    if components.is_empty() {
        return None;
    }
    let listed = components.iter().take(MAX_LISTED_COMPONENTS).join(", ");
    Some(if components.len() > MAX_LISTED_COMPONENTS { format!("{listed}, …") } else { listed })
}

/// The shape with `symbol` for the size of its batch axis: `n×28×28`.
fn with_batch_axis(shape: &Shape, batch_axis: usize, symbol: &str) -> String {
    let Some(dims) = shape.dims() else { return format!("{symbol}×…") };
    let size = |axis: usize| if axis == batch_axis { symbol.to_owned() } else { Shape::from([dims[axis]]).to_string() };
    (0..dims.len()).map(size).join("×")
}

//! Reads a node as `x * scale + shift`, with constants for each channel.

use itertools::izip;

use super::layer::{FREEZE_FIRST, Layer};
use crate::engine::{
    infer::Layout,
    ir::Constant,
    passes::{
        refusal::Refusal,
        simplify::{codes, site::Site},
    },
    trace::Evidence,
};

/// `None` stands for a scale of 1, or a shift of 0.
pub struct Affine {
    pub scale: Option<Vec<f64>>,
    pub shift: Option<Vec<f64>>,
}

/// What a node does to its data `x`. A number is the index of `x` among the node's inputs.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Plus(usize),
    Times(usize),
    Minus,
    SubtractedFrom,
    DividedBy,
    BiasAdd,
    FusedBatchNorm,
    /// `BatchNormWithGlobalNormalization`
    OldBatchNorm,
}

impl Form {
    pub fn of(site: Site) -> Option<Self> {
        let is_constant = |index: usize| site.node.input(index).is_some_and(|input| site.constant(input).is_some());
        let form = match site.node.op.name() {
            "Add" | "AddV2" if is_constant(1) => Self::Plus(0),
            "Add" | "AddV2" if is_constant(0) => Self::Plus(1),
            "Mul" if is_constant(1) => Self::Times(0),
            "Mul" if is_constant(0) => Self::Times(1),
            "Sub" if is_constant(1) => Self::Minus,
            "Sub" if is_constant(0) => Self::SubtractedFrom,
            "RealDiv" if is_constant(1) => Self::DividedBy,
            "BiasAdd" if is_constant(1) => Self::BiasAdd,
            "FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3" => Self::FusedBatchNorm,
            "BatchNormWithGlobalNormalization" => Self::OldBatchNorm,
            _ => return None,
        };
        site.node.inputs_fit_signature().then_some(form)
    }

    pub fn data_input(self) -> usize {
        match self {
            Self::Plus(index) | Self::Times(index) => index,
            Self::SubtractedFrom => 1,
            _ => 0,
        }
    }

    pub fn only_shifts(self) -> bool {
        matches!(self, Self::Plus(_) | Self::Minus | Self::BiasAdd)
    }

    pub fn is_by_scalar(self, site: Site) -> bool {
        let operand = site.constant(site.node.inputs()[1 - self.data_input()]);
        operand.is_some_and(|constant| constant.shape.rank() == Some(0))
    }

    pub fn per_channel(self, site: Site, layer: &Layer) -> Result<Affine, Refusal> {
        let operand = || broadcast_operand(site, 1 - self.data_input(), layer);
        let changed = |values: Vec<f64>, change: fn(f64) -> f64| Some(values.into_iter().map(change).collect());
        let (scale, shift) = match self {
            Self::Plus(_) => (None, Some(operand()?)),
            Self::Times(_) => (Some(operand()?), None),
            Self::Minus => (None, changed(operand()?, |value| -value)),
            Self::SubtractedFrom => (Some(vec![-1.0; layer.channels]), Some(operand()?)),
            Self::DividedBy => (changed(operand()?, f64::recip), None),
            Self::BiasAdd => (None, Some(vector_operand(site, 1, layer)?)),
            Self::FusedBatchNorm => return fused_batch_norm(site, layer),
            Self::OldBatchNorm => return old_batch_norm(site, layer),
        };
        Ok(Affine { scale, shift })
    }
}

fn constant_operand<'a>(site: Site<'a>, index: usize) -> Result<Constant<'a>, Refusal> {
    let operand = site.node.inputs()[index];
    site.constant(operand).ok_or_else(|| {
        let because = format!("`{}` is not constant", site.graph[operand.node].name);
        Refusal::new(&codes::NOT_CONSTANT, because).hint(FREEZE_FIRST)
    })
}

fn not_per_channel(constant: &Constant) -> Refusal {
    let because = format!("its constant of {} is not one value for each channel", constant.shape);
    Refusal::new(&codes::NOT_PER_CHANNEL, because).evidence(Evidence::shape("the constant", &constant.shape))
}

/// An operand that broadcasts against the layer's result, and varies at most along the channels.
fn broadcast_operand(site: Site, index: usize, layer: &Layer) -> Result<Vec<f64>, Refusal> {
    let constant = constant_operand(site, index)?;
    let dims = constant.shape.dims().unwrap_or_default();
    let Some(first_axis) = layer.rank.checked_sub(dims.len()) else { return Err(not_per_channel(&constant)) };
    for (axis, &size) in (first_axis..).zip(dims) {
        if size != 1 && (axis != layer.channel_axis || size != layer.channels as i64) {
            return Err(not_per_channel(&constant));
        }
    }
    layer.values_of(&constant).ok_or_else(|| not_per_channel(&constant))
}

/// An operand that the node's `data_format` lays along the channels.
fn vector_operand(site: Site, index: usize, layer: &Layer) -> Result<Vec<f64>, Refusal> {
    let constant = constant_operand(site, index)?;
    let axis = Layout::of(site.node).map(|layout| layout.channel_axis(layer.rank));
    let fits = axis == Some(layer.channel_axis) && constant.shape.dims() == Some(&[layer.channels as i64]);
    layer.values_of(&constant).filter(|_| fits).ok_or_else(|| not_per_channel(&constant))
}

fn fused_batch_norm(site: Site, layer: &Layer) -> Result<Affine, Refusal> {
    if site.node.flag("is_training") {
        let refusal = Refusal::new(&codes::TRAINING, "it normalizes by the statistics of each batch");
        return Err(refusal
            .evidence(Evidence::attribute(site.node, "is_training"))
            .hint("Export the model with training=False."));
    }
    if let Some(why) = site.context.why_pinned(site.graph, site.id) {
        return Err(Refusal::new(&codes::VALUE_NEEDED, format!("{why}, and must keep its other outputs")));
    }
    if let Some(reader) = site.graph.data_readers(site.id).find(|&reader| site.graph.source(reader).port() > 0) {
        let because = format!("`{}` reads its statistics", site.graph[reader.node].name);
        return Err(Refusal::new(&codes::VALUE_NEEDED, because).evidence(Evidence::related("reader", [reader.node])));
    }
    let [gamma, beta, mean, variance] = [1, 2, 3, 4].map(|index| vector_operand(site, index, layer));
    Ok(normalizing(&gamma?, &beta?, &mean?, &variance?, epsilon(site, "epsilon")))
}

fn old_batch_norm(site: Site, layer: &Layer) -> Result<Affine, Refusal> {
    let [mean, variance, beta, gamma] = [1, 2, 3, 4].map(|index| vector_operand(site, index, layer));
    let gamma = if site.node.flag("scale_after_normalization") { gamma? } else { vec![1.0; layer.channels] };
    Ok(normalizing(&gamma, &beta?, &mean?, &variance?, epsilon(site, "variance_epsilon")))
}

/// A NaN for a node that lacks the attribute, so that no weights are found to be in range.
fn epsilon(site: Site, key: &str) -> f64 {
    site.node.attr(key).and_then(|attr| attr.float()).map_or(f64::NAN, f64::from)
}

fn normalizing(gamma: &[f64], beta: &[f64], mean: &[f64], variance: &[f64], epsilon: f64) -> Affine {
    let mut scale = Vec::new();
    let mut shift = Vec::new();
    for (gamma, beta, mean, variance) in izip!(gamma, beta, mean, variance) {
        let factor = gamma / (variance + epsilon).sqrt();
        scale.push(factor);
        shift.push(beta - mean * factor);
    }
    Affine { scale: Some(scale), shift: Some(shift) }
}

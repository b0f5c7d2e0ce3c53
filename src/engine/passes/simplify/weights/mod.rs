//! The rule that folds a batch norm, a scale or a shift into the layer before it.
//!
//! Each output channel of a convolution or a matrix product is linear in that channel's weights. So with constants `s`
//! and `t` for each channel, `(layer(x, w) + b) * s + t` is `layer(x, w * s) + (b * s + t)`.

mod affine;
mod layer;
mod scaling;

use self::{
    affine::{Affine, Form},
    layer::{FREEZE_FIRST, Layer},
};
use super::{
    codes,
    proposal::{Change, NewConstant, Proposal},
    site::Site,
};
use crate::engine::{
    infer::{Agnostic, LayoutRule, OpFacts},
    ir::{Input, Output},
    passes::refusal::Refusal,
    trace::{Evidence, Remark},
};

pub fn rule(site: Site) -> Result<Option<Proposal>, Refusal> {
    let Some(form) = Form::of(site) else { return Ok(None) };
    let input = site.node.inputs()[form.data_input()];
    let Some(layer) = Layer::giving(site, input) else {
        if !form.only_shifts() && !form.is_by_scalar(site) {
            check_no_activation(site, input)?;
        }
        return Ok(None);
    };
    if site.node.is("BiasAdd") && layer.is_bare() {
        return Ok(None);
    }
    fold(site, form, &layer).map_err(|refusal| {
        let refusal = refusal.evidence(Evidence::related("layer", [layer.id]));
        // An activation such as hard swish shifts and scales by scalars, and has to read the layer twice.
        if form.is_by_scalar(site) { refusal.routine() } else { refusal }
    })
}

fn check_no_activation(site: Site, input: Output) -> Result<(), Refusal> {
    let between = &site.graph[input.node];
    let is_activation = between.op.layout_rule() == Some(&LayoutRule::Agnostic(Agnostic::Unary));
    let Some(layer) = between.input(0).filter(|_| is_activation).and_then(|input| Layer::giving(site, input)) else {
        return Ok(());
    };
    let because =
        format!("the {} `{}` stands between it and `{}`", between.op, between.name, site.graph[layer.id].name);
    Err(Refusal::new(&codes::NOT_LINEAR, because).evidence(Evidence::related("between", [input.node])))
}

fn fold(site: Site, form: Form, layer: &Layer) -> Result<Option<Proposal>, Refusal> {
    let Affine { scale, shift } = form.per_channel(site, layer)?;
    layer.check_private(site)?;

    let mut changes = Vec::new();
    if let Some(scale) = &scale {
        let weights = Input::new(layer.id, 1);
        let Some(constant) = site.constant(site.graph.source(weights)) else {
            let because = format!("the weights of `{}` are not constant", site.graph[layer.id].name);
            return Err(Refusal::new(&codes::NOT_CONSTANT, because).hint(FREEZE_FIRST));
        };
        let scaled = scaling::scaled_weights(&constant, scale, layer.run_length)?;
        changes.push(Change::ReadConstant(weights, NewConstant::of("weights", scaled)));
    }

    // A sum right after the layer keeps its name, as the BiasAdd.
    let becomes_bias = scale.is_none() && layer.is_bare();
    let old_bias = layer.bias_values(site)?;
    if let Some(bias) = scaling::new_bias(layer.dtype, old_bias, scale.as_deref(), shift)? {
        let bias = NewConstant::of("bias", bias);
        changes.push(match layer.bias {
            Some(bias_add) => Change::ReadConstant(Input::new(bias_add, 1), bias),
            None => {
                let instead_of = becomes_bias.then_some(site.id);
                Change::AddBias { layer: layer.id, bias, data_format: layer.bias_format, instead_of }
            }
        });
    }

    let (name, layer_name) = (&site.node.name, &site.graph[layer.id].name);
    let remark = if becomes_bias {
        let message = format!("`{name}` is now a BiasAdd, which TensorFlow can fuse with `{layer_name}`.");
        Remark::applied(&codes::MADE_BIAS, site.id, message)
    } else {
        changes.push(Change::Bypass(site.id, form.data_input()));
        let part = if scale.is_some() { "weights" } else { "bias" };
        let message = format!("The {} `{name}` is now part of the {part} of `{layer_name}`.", site.node.op);
        Remark::applied(&codes::FOLDED_INTO_LAYER, site.id, message)
    };
    Ok(Some(Proposal { changes, remark: remark.with_evidence(Evidence::related("layer", [layer.id])) }))
}

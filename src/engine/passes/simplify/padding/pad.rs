//! A `Pad` with zeros before a convolution becomes that convolution's padding.

use super::convolution::{Convolution, pairs};
use crate::engine::{
    ir::NodeId,
    passes::{
        refusal::Refusal,
        simplify::{codes, proposal::Proposal, site::Site},
    },
    trace::{Evidence, Remark},
};

pub fn rule(site: Site) -> Result<Option<Proposal>, Refusal> {
    let Some(convolution) = Convolution::read(site, site.id) else { return Ok(None) };
    let padded = site.graph.source(convolution.entrance());
    let Some(pad) = site.passable(padded, &["Pad", "PadV2", "MirrorPad"]) else { return Ok(None) };
    absorb(site, &convolution.with_window(site), pad)
        .map_err(|refusal| refusal.evidence(Evidence::related("pad", [pad])))
}

fn absorb(site: Site, convolution: &Convolution, pad: NodeId) -> Result<Option<Proposal>, Refusal> {
    let name = &site.graph[pad].name;
    if !pads_with_zeros(site, pad) {
        return Err(Refusal::new(&codes::PAD_KEPT, format!("`{name}` pads with other values than zeros")).routine());
    }
    let Some(listed) = site.ints(pad, 1) else {
        return Err(Refusal::new(&codes::NOT_CONSTANT, format!("the paddings of `{name}` are not constant")));
    };
    let Some(mut pads) = pairs(&listed).and_then(|pads| convolution.per_own_axis(pads, [0, 0])) else {
        return Ok(None);
    };
    let Some(own_pads) = convolution.own_pads(site) else {
        return Err(Refusal::new(&codes::PAD_KEPT, "its own padding depends on a size that is not known"));
    };
    for (total, own) in pads.iter_mut().zip(own_pads) {
        *total = [total[0] + own[0], total[1] + own[1]];
    }

    let changes = convolution.reading(site, site.graph[pad].inputs()[0], &pads)?;
    let message = format!("`{}` now adds the zeros of `{name}` by itself, which saves a copy.", site.node.name);
    let remark = Remark::applied(&codes::PAD_ABSORBED, site.id, message).with_evidence(Evidence::related("pad", [pad]));
    Ok(Some(Proposal { changes, remark }))
}

fn pads_with_zeros(site: Site, pad: NodeId) -> bool {
    let node = &site.graph[pad];
    let Some(filler) = node.input(2) else { return node.is("Pad") };
    let first = site.constant(filler).and_then(|constant| constant.numbers()?.next());
    first.is_some_and(|number| number.real() == 0.0)
}

//! `SpaceToBatchND`, a convolution and `BatchToSpaceND` become one dilated convolution.
//!
//! The first op deals the pixels out to several smaller images, so that neighbours there lie a block apart in the
//! original, and the last op puts them back. The first also pads up to a whole number of blocks, which the last crops.

use super::convolution::{Convolution, MAX_SIZE, Pads, pairs};
use crate::{
    base::words,
    engine::{
        infer::Weighted,
        ir::{AttrBuf, NodeId, Target, placed_type},
        passes::{
            refusal::Refusal,
            simplify::{
                codes,
                proposal::{Change, Proposal},
                site::Site,
            },
        },
        trace::{Evidence, Remark},
    },
};

/// The nodes above a `BatchToSpaceND`.
struct Sandwich {
    to_batch: NodeId,
    convolution: Convolution,
    /// Only after a 1-D convolution.
    squeeze: Option<NodeId>,
}

pub fn rule(site: Site) -> Result<Option<Proposal>, Refusal> {
    let Some(sandwich) = Sandwich::above(site) else { return Ok(None) };
    let to_batch = sandwich.to_batch;
    dilate(site, sandwich).map_err(|refusal| refusal.evidence(Evidence::related("blocks", [to_batch])))
}

fn dilate(site: Site, Sandwich { to_batch, convolution, squeeze }: Sandwich) -> Result<Option<Proposal>, Refusal> {
    let mut convolution = convolution.with_window(site);
    let id = convolution.id;
    check_kernel(site, &convolution)?;
    site.check_private(id, squeeze.unwrap_or(site.id))?;
    if let Some(squeeze) = squeeze {
        site.check_private(squeeze, site.id)?;
    }
    let (Some(blocks), Some(paddings), Some(crops)) =
        (site.ints(to_batch, 1), site.ints(to_batch, 2), site.ints(site.id, 2))
    else {
        let because = format!("the paddings of `{}` are computed in each run", site.graph[to_batch].name);
        return Err(Refusal::new(&codes::NOT_CONSTANT, because).hint("Give the input's height and width with --feed."));
    };
    if site.ints(site.id, 1).as_ref() != Some(&blocks) {
        return Ok(None);
    }
    let Some((dilations, pads)) = dilations_and_pads(&convolution, &blocks, &paddings, &crops) else { return Ok(None) };

    convolution.dilations = dilations.iter().copied().collect();
    let mut changes = convolution.reading(site, site.graph[to_batch].inputs()[0], &pads)?;
    let result = &site.state.shapes[site.id.output(0)].shape;
    changes.push(Change::SetAttr(id, "dilations", AttrBuf::ints(dilations)));
    changes.push(Change::Reshaped(id, convolution.as_own_shape(result)));
    if let Some(squeeze) = squeeze {
        changes.push(Change::Reshaped(squeeze, result.clone()));
    }
    changes.push(Change::Bypass(site.id, 0));

    let [name, first] = [id, to_batch].map(|id| &site.graph[id].name);
    let message =
        format!("`{name}` is now dilated by {}, in place of `{first}` and `{}`.", words::list(blocks), site.node.name);
    let remark =
        Remark::applied(&codes::DILATED, id, message).with_evidence(Evidence::related("replaces", [to_batch, site.id]));
    Ok(Some(Proposal { changes, remark }))
}

impl Sandwich {
    fn above(site: Site) -> Option<Self> {
        if !site.node.is("BatchToSpaceND") || !site.node.inputs_fit_signature() {
            return None;
        }
        let input = site.node.input(0)?;
        let squeeze = site.passable(input, &["Squeeze"]);
        let convolution = Convolution::read(site, squeeze.map_or(input, |id| site.graph[id].inputs()[0]).node)?;
        let dropped_axis = match squeeze {
            Some(squeeze) => Some(site.unit_axis(squeeze, convolution.rank)?),
            None => None,
        };
        let is_plain = site.graph[convolution.id].text_attr("padding") == Some("VALID")
            && convolution.strides.iter().chain(&convolution.dilations).all(|&step| step == 1);
        if !is_plain || dropped_axis == Some(0) || dropped_axis != convolution.expansion.map(|(_, axis)| axis) {
            return None;
        }
        let to_batch = site.passable(site.graph.source(convolution.entrance()), &["SpaceToBatchND"])?;
        Some(Self { to_batch, convolution, squeeze })
    }
}

fn check_kernel(site: Site, convolution: &Convolution) -> Result<(), Refusal> {
    let is_for_gpu = matches!(site.context.job.devices.named, Some(Target::Gpus(_)))
        && placed_type(&site.graph[convolution.id].device).is_none_or(|device| device == "GPU");
    let refusal = match convolution.kind {
        Weighted::Depthwise => {
            Refusal::new(&codes::NO_DILATED_KERNEL, "TensorFlow's depthwise kernels ignore a dilation")
        }
        Weighted::Convolution(5) if !is_for_gpu => {
            Refusal::new(&codes::NO_DILATED_KERNEL, "a CPU has no dilated 3-D convolution").hint("Target a GPU.")
        }
        _ => return Ok(()),
    };
    Err(refusal.evidence(Evidence::related("convolution", [convolution.id])))
}

/// For each axis of the convolution. `None` if the blocks are no dilation, or more is cropped than was padded.
fn dilations_and_pads(
    convolution: &Convolution,
    blocks: &[i64],
    paddings: &[i64],
    crops: &[i64],
) -> Option<(Vec<i64>, Pads)> {
    let (paddings, crops) = (pairs(paddings)?, pairs(crops)?);
    let data_rank = convolution.rank - usize::from(convolution.expansion.is_some());
    if paddings.len() != blocks.len() || crops.len() != blocks.len() || blocks.len() >= data_rank {
        return None;
    }
    let mut dilations = vec![1; data_rank];
    let mut pads = vec![[0, 0]; data_rank];
    // The blocks start at the axis after the batch.
    for (index, &block) in blocks.iter().enumerate() {
        dilations[index + 1] = block;
        pads[index + 1] = [0, 1].map(|side| paddings[index][side] - crops[index][side]);
    }
    let dilations = convolution.per_own_axis(dilations, 1)?;
    let pads = convolution.per_own_axis(pads, [0, 0])?;
    for (axis, dilation) in dilations.iter().enumerate() {
        let most = if convolution.is_spatial(axis) { MAX_SIZE } else { 1 };
        if !(1..=most).contains(dilation) || pads[axis].iter().any(|&zeros| zeros < 0) {
            return None;
        }
    }
    Some((dilations, pads))
}

//! Splits a `Cast` to float32 in two, so that its second half can join an FP16 engine.
//!
//! ```text
//! uint8 → Cast → float32     becomes     uint8 → Cast → float16 → Cast → float32
//! ```
//!
//! TF-TRT splits every such cast, which can change values. This pass splits only where float16 holds every value.

use itertools::Itertools;
use smol_str::{SmolStr, format_smolstr};

use super::codes;
use crate::engine::{
    infer::Tensor,
    ir::{AttrBuf, DType, Input, Node, NodeId, Roles},
    trace::{Evidence, Halt, Patch, Recorder, Remark},
};

pub fn split_casts(roles: &Roles, recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let unpreserved = graph.ids().filter(|&id| roles.of(id).is_none());
    let casts = unpreserved.filter_map(|id| Some((id, source_dtype_to_split(&graph[id])?))).collect_vec();
    for (id, source) in casts {
        let name = &recorder.graph[id].name;
        let new_name = format_smolstr!("{name}_split");
        let fits_float16 = matches!(source, DType::BOOL | DType::INT8 | DType::UINT8);
        if fits_float16 && recorder.graph.named(&new_name).is_none() {
            recorder.rewrite(|patch| split(patch, id, source, new_name))?;
            continue;
        }
        let message = format!(
            "TF-TRT would send `{name}` through float16, and passlens does not: that can change {source} values."
        );
        let evidence = Evidence::attribute(&recorder.graph[id], "SrcT");
        recorder.remark(Remark::missed(&codes::CAST_KEPT, id, message).with_evidence(evidence));
    }
    Ok(())
}

/// The dtype that the node casts from, if it is a `Cast` that TF-TRT would split.
fn source_dtype_to_split(node: &Node) -> Option<DType> {
    if !node.is("Cast") || node.dtype_attr("DstT") != Some(DType::FLOAT32) || !node.inputs_fit_signature() {
        return None;
    }
    node.dtype_attr("SrcT").filter(|&source| source != DType::FLOAT16)
}

fn split(patch: &mut Patch, id: NodeId, source: DType, new_name: SmolStr) -> Remark {
    let cast = &patch.graph[id];
    let message = format!("`{new_name}` casts to float16 first, so that `{}` can join an engine.", cast.name);
    let float16 = AttrBuf::dtype(DType::FLOAT16);
    let first_cast = Node::new(new_name, cast.op.clone(), cast.device.clone(), cast.inputs().iter().copied())
        .with_attr("SrcT", AttrBuf::dtype(source))
        .with_attr("DstT", float16.clone());
    let halfway = patch.add(first_cast, Tensor { dtype: DType::FLOAT16, ..patch.shapes[id.output(0)].clone() });
    patch.rewire(Input::new(id, 0), halfway);
    patch.set_attr(id, "SrcT", Some(float16));
    Remark::applied(&codes::CAST_SPLIT, id, message).with_evidence(Evidence::related("new cast", [halfway.node]))
}

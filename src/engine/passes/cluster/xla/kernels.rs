//! Whether XLA has a kernel for a node. Auto-clustering and `jit_compile=True` both start with this test.

use super::{
    facts,
    facts::{Platform, XlaOp},
};
use crate::engine::{
    ir::Node,
    passes::{cluster::core, refusal::Refusal},
    trace::Evidence,
};

/// Of the dtypes that a kernel takes, a message names this many.
const DTYPES_NAMED: usize = 6;

pub fn check_kernel(node: &Node, platform: Platform) -> Result<(), Refusal> {
    let op = &node.op;
    let Some(kernel) = XlaOp::of(op).kernel(platform) else {
        return Err(Refusal::new(&core::codes::NOT_SUPPORTED, format!("XLA has no kernel for {op}")));
    };
    for (key, set) in kernel {
        let Some(attr) = node.attr(key) else { continue };
        let allowed = facts::dtypes_in(set);
        for dtype in attr.dtype().into_iter().chain(attr.dtypes()) {
            if !allowed.iter().any(|name| name == dtype.name()) {
                let mut because = format!("XLA's {op} for a {} does not take {dtype} as its {key}", platform.name());
                if allowed.len() <= DTYPES_NAMED {
                    because += &format!(", only {}", allowed.join(", "));
                }
                return Err(Refusal::new(&core::codes::FAILED_TYPE, because).evidence(Evidence::attribute(node, key)));
            }
        }
    }
    Ok(())
}

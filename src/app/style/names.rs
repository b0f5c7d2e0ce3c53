//! The names of nodes and functions, shortened for display.

use crate::engine::ir::{Graph, LAYOUT_SUFFIX, NodeId, runtime_names};

/// A sentence has room for this many characters of a name, so a name in a sentence keeps its end.
pub const PROSE_NAME: usize = 40;

/// TensorFlow's own functions open these scopes in every layer that calls them, so they tell no layer from another.
const SCOPES_IN_LAYERS: [&str; 2] = ["batchnorm/", "moments/"];

/// A node's name in about `max_chars` characters. A name that stays longer starts with the part that tells it apart.
///
/// The part that only repeats the op is dropped first, then the outer scopes. Two parts stay, since the last is often
/// just `BatchNorm`.
pub fn short_name(name: &str, op: &str, max_chars: usize) -> String {
    let fits = |text: &str| text.chars().nth(max_chars).is_none();
    if fits(name) {
        return name.to_owned();
    }
    let mut rest = name.strip_suffix(LAYOUT_SUFFIX).unwrap_or(name);
    if max_chars >= PROSE_NAME {
        let mut tails = rest.match_indices('/').map(|(slash, _)| &rest[slash + 1..]);
        if let Some(tail) = tails.find(|tail| tail.contains('/') && fits(tail)) {
            return tail.to_owned();
        }
    }
    // Without its op, a name reads as its scope's. That is right only where the scope is one layer.
    if let Some(scope) = rest.strip_suffix(op).and_then(|scope| scope.strip_suffix('/'))
        && !is_control_flow_scope(scope)
    {
        rest = scope;
    }
    let mut is_outermost = true;
    while !fits(rest)
        && let Some((_, inner)) = rest.split_once('/')
        && (is_outermost || inner.contains('/'))
        && !SCOPES_IN_LAYERS.iter().any(|scope| inner.starts_with(scope))
    {
        rest = inner;
        is_outermost = false;
    }
    if rest.is_empty() { name.to_owned() } else { rest.to_owned() }
}

fn is_control_flow_scope(scope: &str) -> bool {
    let innermost = scope.rsplit('/').next().unwrap_or(scope);
    innermost.starts_with("while") || innermost.starts_with("cond")
}

pub fn node_name(graph: &Graph, id: NodeId, max_chars: usize) -> String {
    short_name(runtime_names::without_calls(&graph[id].name), graph[id].op.name(), max_chars)
}

/// Drops what Python and Keras add to every function's name. A name that is still too long keeps its end, which tells it
/// apart.
pub fn function_name(name: &str, max_chars: usize) -> String {
    let name = &match name.strip_prefix("__inference_") {
        Some(numbered) => {
            // The function's serial number is the last part that is a number. A copy has its purpose after that.
            let mut parts: Vec<&str> = numbered.split('_').collect();
            if let Some(serial) =
                parts.iter().rposition(|part| part.parse::<u64>().is_ok()).filter(|&serial| serial > 0)
            {
                parts.remove(serial);
            }
            parts.join("_").replace("_layer_call_and_return_conditional_losses", "").replace("_layer_call_fn", "")
        }
        None => name.to_owned(),
    };
    let name = name.strip_prefix("Dataset_").unwrap_or(name);
    if name.chars().count() > max_chars
        && let Some((start, _)) = name.char_indices().rev().nth(max_chars.saturating_sub(2))
    {
        return format!("…{}", &name[start..]);
    }
    name.to_owned()
}

/// What to call a neighbour of the node named `of`. A node that the layout pass inserted goes by its conversion, and
/// any other loses the scope that the two share.
pub fn neighbour_name(name: &str, of: &str, max_chars: usize) -> String {
    if let Some(inserted) = name.strip_suffix(LAYOUT_SUFFIX) {
        let conversion = inserted.rsplit('-').next().unwrap_or(inserted);
        return conversion.to_owned();
    }
    let within_scope = of.rfind('/').and_then(|slash| name.strip_prefix(&of[..=slash]));
    short_name(within_scope.unwrap_or(name), "", max_chars)
}

#[cfg(test)]
mod tests {
    use super::short_name;

    #[test]
    fn a_long_name_keeps_what_tells_it_apart() {
        for (name, op, short) in [
            ("model/conv/Conv2D", "Conv2D", "model/conv/Conv2D"),
            ("model/batch_norm_7/FusedBatchNormV3", "FusedBatchNormV3", "model/batch_norm_7"),
            ("model/batch_normalization_7/FusedBatchNormV3", "FusedBatchNormV3", "batch_normalization_7"),
            ("net/stage/Conv2d_1a_3x3/BatchNorm/FusedBatchNorm", "FusedBatchNorm", "Conv2d_1a_3x3/BatchNorm"),
            ("model/block_1_expand_BN/batchnorm/mul_1", "Mul", "block_1_expand_BN/batchnorm/mul_1"),
            ("model/re_lu/Relu-0-TransposeNHWCToNCHW-LayoutOptimizer", "Transpose", "re_lu/Relu-0-TransposeNHWCToNCHW"),
        ] {
            assert_eq!(short_name(name, op, 20), short);
        }
    }
}

//! What TensorFlow makes of a node's name before it runs the node. Profiles and dumps have only these names.
//!
//! ```text
//! inlined:   StatefulPartitionedCall/model/conv
//! lowered:   while/body/_8/while/add
//! inserted:  model/conv-0-TransposeNHWCToNCHW-LayoutOptimizer
//! ```

use super::graph::LAYOUT_SUFFIX;

const MIXED_PRECISION_SUFFIX: &str = "-AutoMixedPrecision";
const ARITHMETIC_SCOPE: &str = "ArithmeticOptimizer/";
/// No real name has more calls before it, and each one costs a look-up.
const MOST_SCOPES: usize = 128;

/// A name, split into the calls that were inlined around a node and the node's name in its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inlined<'a> {
    /// Empty if the name is taken whole.
    pub callers: &'a str,
    pub name: &'a str,
}

impl Inlined<'_> {
    /// Whether the callers end as only those of a call, a branch or a loop do, or as an imported graph's scope does.
    pub fn is_likely(self) -> bool {
        let last = self.callers.rsplit('/').next().unwrap_or_default();
        self.callers.is_empty() || last.contains("PartitionedCall") || last == "import" || is_serial(last)
    }

    /// Whether the innermost caller has this name.
    pub fn is_called_by(self, caller: &str) -> bool {
        // A lowered branch or loop adds two scopes, as in `cond/then/_0`.
        let callers = match without_serial(self.callers) {
            Some(with_role) => parent_scope(with_role),
            None => self.callers,
        };
        callers.strip_suffix(caller).is_some_and(|outer| outer.is_empty() || outer.ends_with('/'))
    }
}

/// Every way to split a name, starting with the whole name.
pub fn splits(name: &str) -> impl Iterator<Item = Inlined<'_>> {
    let slashes = name.match_indices('/').take(MOST_SCOPES);
    let inner = slashes.map(|(slash, _)| Inlined { callers: &name[..slash], name: &name[slash + 1..] });
    [Inlined { callers: "", name }].into_iter().chain(inner)
}

/// For a node that TensorFlow has made: the names that the node which caused it may have, likeliest first.
pub fn causes(name: &str) -> Vec<String> {
    // A copy between two devices is named after its producer, which may be an inserted node itself.
    if let Some(stem) = without_serial(name.strip_prefix("Func/").unwrap_or(name)) {
        let mut found = vec![stem.to_owned()];
        found.extend(causes_of_rewrite(stem));
        // Lowering puts one or two scopes under the name of a loop.
        let outer = parent_scope(stem);
        found.extend([outer, parent_scope(outer)].map(str::to_owned));
        return found;
    }
    causes_of_rewrite(name)
}

fn causes_of_rewrite(name: &str) -> Vec<String> {
    if let Some(stem) = name.strip_suffix(LAYOUT_SUFFIX).or_else(|| name.strip_suffix(MIXED_PRECISION_SUFFIX)) {
        // `NODE-0-0-TransposeNCHWToNHWC`, `NODE-0-CastToFp16-1`
        let with_ports = without_numbers(stem).rsplit_once('-').map_or(stem, |(before, _)| before);
        return vec![without_numbers(with_ports).to_owned()];
    }
    if let Some((scope, rest)) = name.rsplit_once(ARITHMETIC_SCOPE) {
        // `SCOPE/ArithmeticOptimizer/ReplaceMulWithSquare_NODE`, where the stage's name may have several words
        return rest.match_indices('_').take(MOST_SCOPES).map(|(at, _)| [scope, &rest[at + 1..]].concat()).collect();
    }
    if let Some(rest) = name.strip_prefix("ConstantFolding/") {
        let stem =
            rest.split_once("-folded").or_else(|| rest.split_once("-matshapes")).or_else(|| rest.rsplit_once('_'));
        return stem.map(|(stem, _)| stem).into_iter().chain([rest]).map(str::to_owned).collect();
    }
    match name.rsplit_once('/') {
        Some((original, last)) if last == "declustered" || last.starts_with("clone_") => vec![original.to_owned()],
        _ => Vec::new(),
    }
}

/// `__inference_train_step_385` was `train_step` in Python.
pub fn python_name(function: &str) -> &str {
    let Some(numbered) = function.strip_prefix("__inference_") else { return function };
    match numbered.rsplit_once('_') {
        Some((name, number)) if is_number(number) && !name.is_empty() => name,
        _ => numbered,
    }
}

/// The scopes that TensorFlow's own functions open inside a layer.
const SCOPES_OF_OPS: [&str; 15] = [
    "Assert",
    "Einsum",
    "Gelu",
    "Repeat",
    "Tensordot",
    "batchnorm",
    "convolution",
    "depthwise",
    "einsum",
    "moments",
    "random_normal",
    "random_uniform",
    "resize",
    "stateless_random_uniform",
    "truncated_normal",
];

/// The name that a node had in its function, before any call was inlined.
pub fn without_calls(name: &str) -> &str {
    splits(name).filter(|split| split.is_likely()).last().map_or(name, |split| split.name)
}

/// The layer that a node is most likely in: its innermost scope that no op has opened. A node without one stands for itself.
pub fn layer(name: &str) -> &str {
    layer_path(name).rsplit('/').next().unwrap_or(name)
}

/// [`layer`], with the scopes round it, but without the calls that were inlined.
pub fn layer_path(name: &str) -> &str {
    let own = without_calls(name);
    let mut path = parent_scope(own);
    while is_scope_of_op(path) {
        path = parent_scope(path);
    }
    if path.is_empty() { own } else { path }
}

/// Whether the last part of a path is a scope that one of TensorFlow's functions has opened.
pub fn is_scope_of_op(path: &str) -> bool {
    SCOPES_OF_OPS.contains(&without_counter(path.rsplit('/').next().unwrap_or(path)))
}

/// `conv_2` is the third scope or node that was named `conv`.
pub fn without_counter(name: &str) -> &str {
    match name.rsplit_once('_') {
        Some((stem, number)) if is_number(number) => stem,
        _ => name,
    }
}

/// Empty for a name without a scope.
pub fn parent_scope(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(scope, _)| scope)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// TensorFlow makes a name unique with a last scope such as `_12`.
fn is_serial(scope: &str) -> bool {
    scope.strip_prefix('_').is_some_and(is_number)
}

fn without_serial(name: &str) -> Option<&str> {
    let (stem, last) = name.rsplit_once('/')?;
    if is_serial(last) { Some(stem) } else { None }
}

/// Drops up to two numbers, each with the hyphen before it.
fn without_numbers(mut name: &str) -> &str {
    for _ in 0..2 {
        if let Some((stem, last)) = name.rsplit_once('-')
            && is_number(last)
        {
            name = stem;
        }
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inserted_node_names_its_cause() {
        for (made, cause) in [
            ("a/conv-0-TransposeNHWCToNCHW-LayoutOptimizer", "a/conv"),
            ("a-b/conv-0-1-TransposeNCHWToNHWC-LayoutOptimizer", "a-b/conv"),
            ("conv-0-CastToFp16-1-AutoMixedPrecision", "conv"),
            ("conv-0-0-TransposeNCHWToNHWC-LayoutOptimizer/_12", "conv"),
            ("a/ArithmeticOptimizer/AddOpsRewrite_Leaf_0_add_1", "a/add_1"),
            ("ConstantFolding/a/truediv_recip", "a/truediv"),
            ("Func/call/input/_3", "call"),
            ("while/enter/_20", "while"),
            ("while/while/counter_switch/_11", "while"),
            ("a/two/clone_3", "a/two"),
        ] {
            assert!(causes(made).iter().any(|found| found == cause), "{made}: {:?}", causes(made));
        }
        assert!(causes("model/conv").is_empty());
    }

    #[test]
    fn only_calls_are_likely_to_be_cut_off() {
        let likely = |name| splits(name).filter(|split| split.is_likely()).map(|split| split.name).last();
        assert_eq!(likely("PartitionedCall_1/m/while/body/_8/m/while/add"), Some("m/while/add"));
        assert_eq!(likely("gradient_tape/m/conv"), Some("gradient_tape/m/conv"));
        assert!(Inlined { callers: "call/m/while/body/_8", name: "add" }.is_called_by("m/while"));
        assert!(!Inlined { callers: "recall", name: "add" }.is_called_by("call"));
    }
}

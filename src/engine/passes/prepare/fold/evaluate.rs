//! Computes a node whose inputs are constants by its op's fold rule, within limits on the size of the result.

use super::{arithmetic, codes, movement};
use crate::{
    base::words,
    engine::{
        infer::{Fact, FoldRule, OpFacts, Size},
        ir::{Constant, Dense, Graph, Node},
        passes::refusal::Refusal,
        trace::Evidence,
    },
};

/// A result that is larger than its inputs is stored only up to this size, so that the file does not swell.
const MAX_GROWN_BYTES: usize = 100 << 10;
/// For all results together.
const MAX_FOLDED_BYTES: usize = 4 << 30;
/// A file may store an element in one byte that takes this many in memory.
const MAX_ELEMENT_BYTES: usize = 8;

/// The value of each output.
///
/// `outputs` is what inference knows of the outputs, and `folded_bytes` what the pass has made so far.
pub fn evaluate(graph: &Graph, node: &Node, outputs: &[Fact], folded_bytes: usize) -> Result<Vec<Dense>, Refusal> {
    let constants: Option<Vec<_>> = node.data_inputs().iter().map(|input| graph[input.node].constant()).collect();
    let Some(constants) = constants else { return Err(uncertain(node)) };
    let size: Size = outputs.iter().map(|fact| fact.tensor().size()).sum();
    if !size.exact || outputs.is_empty() || !node.inputs_fit_signature() {
        return Err(uncertain(node));
    }

    let input_bytes: usize = constants.iter().map(Constant::stored_len).sum();
    if size.bytes > input_bytes.max(MAX_GROWN_BYTES) as u64 {
        return Err(result_too_large(size, outputs));
    }
    if folded_bytes > MAX_FOLDED_BYTES {
        let because = format!("the pass has computed its limit of {}", words::bytes(MAX_FOLDED_BYTES as u64));
        return Err(Refusal::new(&codes::TOO_LARGE, because));
    }

    match apply_rule(node, &constants, outputs) {
        Some(values) if values.iter().zip(outputs).all(|(value, fact)| fits(value, fact)) => Ok(values),
        _ => Err(uncertain(node)),
    }
}

fn apply_rule(node: &Node, constants: &[Constant], outputs: &[Fact]) -> Option<Vec<Dense>> {
    let rule = node.op.fold_rule()?;
    let inputs: Vec<_> = constants.iter().map(expand).collect::<Option<_>>()?;
    match (rule, outputs) {
        (FoldRule::Split(splitting), _) => movement::split(*splitting, node, &inputs, outputs),
        (FoldRule::Move(movement), [output]) => Some(vec![movement::evaluate(*movement, node, &inputs, output)?]),
        (_, [output]) => Some(vec![arithmetic::evaluate(rule, node, &inputs, output)?]),
        _ => None,
    }
}

/// `None` for a huge constant that the file stores as one repeated value.
pub fn expand(constant: &Constant) -> Option<Dense> {
    constant.dense((MAX_ELEMENT_BYTES * constant.stored_len()).max(MAX_GROWN_BYTES))
}

/// Whether a computed value has the dtype and the shape that inference has found.
fn fits(value: &Dense, fact: &Fact) -> bool {
    value.dtype == fact.dtype && Some(&value.dims[..]) == fact.shape.dims() && value.is_whole()
}

fn uncertain(node: &Node) -> Refusal {
    let because = format!("passlens cannot be sure of what TensorFlow's {} gives for these inputs", node.op);
    let refusal = Refusal::new(&codes::NOT_FOLDED, because);
    if node.flag("Truncate") { refusal.evidence(Evidence::attribute(node, "Truncate")) } else { refusal }
}

fn result_too_large(size: Size, outputs: &[Fact]) -> Refusal {
    let because = format!("its result would take {size} in the file, which is more than its inputs do");
    let refusal = Refusal::new(&codes::TOO_LARGE, because);
    match outputs {
        [output] => refusal.evidence(Evidence::shape("output 0", &output.shape)),
        _ => refusal,
    }
}

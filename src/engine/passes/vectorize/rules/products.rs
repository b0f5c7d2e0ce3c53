//! Matrix products and `Einsum`.

use itertools::Itertools;

use super::images::{can_merge_leading_axes, merge_leading_axes};
use crate::engine::{
    ir::AttrBuf,
    passes::{
        refusal::Refusal,
        vectorize::builder::{Builder, declined},
    },
    trace::Evidence,
};

pub fn matmul(builder: &mut Builder) -> Result<(), Refusal> {
    let node = builder.node;
    // One tall product is far quicker than many small ones.
    if !builder.input(1)?.is_stacked() && !node.flag("transpose_a") && can_merge_leading_axes(builder)? {
        builder.explain("the rows of all elements go through one product");
        return merge_leading_axes(builder);
    }
    builder.explain("it becomes BatchMatMulV2");
    builder.set_op("BatchMatMulV2");
    for (index, transpose_key, adjoint_key) in [(0, "transpose_a", "adj_x"), (1, "transpose_b", "adj_y")] {
        let is_transposed = node.flag(transpose_key);
        builder.set_attr(adjoint_key, AttrBuf::flag(is_transposed));
        let operand = builder.input(index)?;
        // The adjoint also conjugates, so a complex operand is conjugated beforehand to undo that.
        if is_transposed && operand.dtype.is_complex() {
            builder.inputs[index] = builder.add("conjugate", "Conj", &[&operand], Vec::new(), operand.clone());
        }
    }
    Ok(())
}

/// The output and each stacked input get one more letter, which the equation does not use yet.
pub fn einsum(builder: &mut Builder) -> Result<(), Refusal> {
    let node = builder.node;
    let no_place =
        || declined("its equation has no place for another axis").evidence(Evidence::attribute(node, "equation"));
    let equation = node.text_attr("equation").unwrap_or_default();
    let (input_terms, output_term) = equation.split_once("->").ok_or_else(no_place)?;
    if input_terms.split(',').count() != builder.inputs.len() {
        return Err(no_place());
    }
    let letter = ('a'..='z').rev().find(|&letter| !equation.contains(letter)).ok_or_else(no_place)?;

    let batched_terms = input_terms
        .split(',')
        .zip(&builder.inputs)
        .map(|(term, input)| if input.is_stacked() { format!("{letter}{term}") } else { term.to_owned() })
        .join(",");
    builder.set_attr("equation", AttrBuf::text(&format!("{batched_terms}->{letter}{output_term}")));
    builder.explain(format!("its equation calls the batch axis {letter}"));
    Ok(())
}

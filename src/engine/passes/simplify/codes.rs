//! The remark codes of the pass `simplify`.

crate::engine::trace::codes! {
    /// The predicate is a constant, so only the branch that it chooses is left.
    BRANCH_TAKEN "branch-taken" Routine "Live branch taken",
    /// The op gave just what it got, and is gone.
    NEUTRAL_DROPPED "neutral-dropped" Routine "Idle op dropped",
    /// One reshape or one transpose does what several did, or they undid each other.
    CHAIN_SHORTENED "chain-shortened" Routine "Chain shortened",
    /// A `Reshape` computed its shape in each run, though only one size was open. It now has a constant with a -1.
    SHAPE_FIXED "shape-made-constant" Routine "Shape made constant",
    /// The readers of a node now read an equal node.
    MERGED "duplicate-merged" Routine "Equal nodes merged",
    /// A convolution pads its input by itself.
    PAD_ABSORBED "pad-absorbed" Routine "Pad absorbed",
    /// A dilated convolution takes the place of `SpaceToBatchND`, a convolution and `BatchToSpaceND`.
    DILATED "dilated" Routine "Convolution dilated",
    /// A batch norm, a scale or a shift is now part of the weights and the bias of the layer before it.
    FOLDED_INTO_LAYER "folded-into-layer" Routine "Folded into a layer",
    /// The sum of a layer and a constant is now a `BiasAdd`, which TensorFlow fuses with that layer.
    MADE_BIAS "made-bias" Routine "Made a BiasAdd",

    /// An input of the model chooses the branch. `--bind` fixes it.
    FLAG_OPEN "flag-open" Costly "Branch on an input",
    /// The predicate is a constant, but a node that must stay is in the dead branch, or a `Merge` must say which input it got.
    BRANCH_KEPT "branch-kept" Costly "Dead branch kept",
    /// The op changes no value, but it may broadcast its input to a larger shape.
    BROADCASTS "broadcasts" Routine "Idle op that broadcasts",
    /// The rewrite would change a tensor that is fed, fetched or kept, or that a second node reads.
    VALUE_NEEDED "value-needed" Costly "Tensor needed elsewhere",
    /// The weights, the statistics or the paddings are not constants.
    NOT_CONSTANT "not-constant" Costly "Operand not constant",
    /// A batch norm normalizes by the statistics of each batch.
    TRAINING "in-training" Costly "Batch norm in training",
    /// An activation or a cast stands between a layer and the batch norm or the scale.
    NOT_LINEAR "not-linear" Costly "Another op before the scale",
    /// The constant differs along another axis than the channels.
    NOT_PER_CHANNEL "not-per-channel" Routine "Not one value a channel",
    /// The new weights would not be finite, would lose their precision, or would swell the file.
    OUT_OF_RANGE "out-of-range" Costly "Weights out of range",
    /// The convolution cannot pad like this: along the batch or the channels, or unevenly in 3-D. For a padding with other
    /// values than zeros, which no convolution has, the remark is only routine.
    PAD_KEPT "pad-kept" Costly "Padding not absorbed",
    /// The target has no kernel for this convolution with a dilation.
    NO_DILATED_KERNEL "no-dilated-kernel" Routine "No dilated kernel",
}

//! The remark codes of the pass `vectorize`.

crate::engine::trace::codes! {
    /// A Batch follows this Map, and the two can swap. A `MapAndBatch` counts as both.
    FOUND "map-then-batch" Routine "Map before Batch",
    /// The Batch has moved above the Map. The Map's new function holds the old one in a `MapDefun` wrapper, which runs
    /// it on each element.
    SWAPPED "swapped" Routine "Batch moved before Map",
    /// The Map cannot move down to the Batch, as above a `cache` or a `filter`. It gets a Batch and an Unbatch of its
    /// own, and swaps with that Batch.
    OWN_BATCH "own-batch" Routine "Batched where it stands",
    /// The op has left the wrapper, and runs once on the whole batch.
    LIFTED "lifted" Routine "Lifted to the batch",
    /// The node gives the same value for every element, so it leaves the wrapper unchanged and runs once.
    SHARED "shared-value" Routine "The same for every element",
    /// The first wrapper is empty after lifting, and is removed.
    UNWRAPPED "unwrapped" Routine "Empty wrapper dropped",
    /// No Map makes the elements of this Batch, so there is no pair to swap.
    NO_MAP "no-map" Routine "No Map before this Batch",
    /// No Batch can move up to this Map, so there is no pair to swap.
    NO_BATCH "no-batch" Routine "No Batch after this Map",
    /// A function that is not searched has a Batch. It has no Map, or several datasets run it, or no fetch reaches it.
    NESTED "nested-pipeline" Routine "A pipeline inside a function",
    /// A dataset keeps the Map from moving down to the Batch, and a Batch of its own would not be safe there.
    IN_BETWEEN "op-between" Costly "Another op between Map and Batch",
    /// The Batch pads elements of varying shape, so the function would see the padding.
    UNEVEN_BATCH "uneven-batch" Costly "A Batch that pads or groups",
    /// A size or a rank before or after the Map is not known, so the elements may not fit one batch. A shape that an
    /// earlier map declares without enforcing it, as with `set_shape`, is not known, and `tf.ensure_shape` helps.
    UNKNOWN_SHAPE "unknown-shape" Costly "Shape not known",
    /// The function, or one that it calls at any depth, writes a variable or a table, calls Python or has other state.
    /// Or it reads what the pipeline writes, or has seeded random ops that cannot be split off.
    STATEFUL "stateful-function" Costly "The function has state",
    /// The function, or one that it calls at any depth, has an op that passlens does not know and that may have state.
    UNKNOWN_OP "unknown-op" Costly "The function has an unknown op",
    /// The Map would hardly get faster, or would get slower: its tensors are large, its batches are tiny, or too little
    /// of it can be lifted. `vectorize.force=true` vectorizes it all the same.
    NO_GAIN "no-gain" Costly "Nothing to gain",
    /// The Map, or a dataset between it and the Batch, is fetched or has another reader.
    OTHER_CONSUMER "other-consumer" Costly "The elements are needed too",
    /// A component of the elements is a ragged tensor, a sparse tensor or a dataset.
    OPAQUE "opaque-component" Costly "A ragged, sparse or nested component",
    /// An `ignore_errors` follows. One bad element would fail its whole batch, so other elements would be dropped than
    /// before.
    ERRORS_IGNORED "errors-ignored" Costly "Errors are ignored later",
    /// A function is missing, is damaged or does not fit its Map, or a dataset has the wrong number of inputs.
    DAMAGED "damaged-pipeline" Warning "TensorFlow would not run this",
    /// The op stays in a wrapper, because no rule makes it work on a batch.
    NO_RULE "no-lift-rule" Costly "Stays: no rule",
    /// The op stays in a wrapper, because its inputs are not as its rule needs them.
    DECLINED "rule-declined" Costly "Stays: its rule does not apply",
    /// The op stays in a wrapper, because it reads a tensor that cannot leave. A wrapper stacks what it gives out, so a
    /// tensor can leave only if its shape is static.
    VARYING "varying-shape" Costly "Stays: reads a varying shape",
    /// The op stays in a wrapper, because it lies between two ops that must share one.
    ENCLOSED "enclosed" Costly "Stays: between two that stay",
}

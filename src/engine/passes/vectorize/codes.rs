//! The remark codes of the pass `vectorize`.

crate::engine::trace::codes! {
    /// A Batch follows this Map, and the two can swap. A `MapAndBatch` counts as both.
    FOUND "map-then-batch" Routine "Map before Batch",
    /// The Batch has moved above the Map. The Map's new function holds the old one in a `MapDefun` wrapper, which runs
    /// it on each element.
    SWAPPED "swapped" Routine "Batch moved before Map",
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
    /// A function that is not searched has a Batch. A dataset runs that function, as `interleave` does, or it has no
    /// Map, or no fetch reaches it.
    NESTED "nested-pipeline" Routine "A pipeline inside a function",
    /// Something other than a Prefetch stands between the Map and the Batch.
    IN_BETWEEN "op-between" Costly "Another op between Map and Batch",
    /// The Batch pads its elements, so the function would see the padding.
    UNEVEN_BATCH "uneven-batch" Costly "A Batch that pads or groups",
    /// A size or a rank before or after the Map is not known, so the elements may not fit one batch. A shape that an
    /// earlier map declares without enforcing it, as with `set_shape`, is not known, and `tf.ensure_shape` helps.
    UNKNOWN_SHAPE "unknown-shape" Costly "Shape not known",
    /// The function, or one that it calls at any depth, has an op with state. Random numbers, variables, tables and
    /// `tf.debugging` checks all have state.
    STATEFUL "stateful-function" Costly "The function has state",
    /// The function, or one that it calls at any depth, has an op that passlens does not know and that may have state.
    UNKNOWN_OP "unknown-op" Costly "The function has an unknown op",
    /// Another node reads the Map or the Prefetch, or one of the two is fetched, so single elements are still needed.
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

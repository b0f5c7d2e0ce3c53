//! The remark codes of the pass `fold`.

crate::engine::trace::codes! {
    /// A node no longer waits for control inputs that order no side effect.
    EDGES_DROPPED "control-dropped" Routine "Control edges dropped",
    /// The readers of an `Identity` or an `IdentityN` now read its input.
    BYPASSED "identity-bypassed" Routine "Identity bypassed",
    /// An `Identity` stays because it is preserved, waits for a side effect, reads a variable, marks a branch or a
    /// loop, or changes the device.
    IDENTITY_KEPT "identity-kept" Routine "Identity kept",
    /// A node has become a constant, because its inputs are constants or the sizes that it gives are known.
    FOLDED "folded" Routine "Folded to a constant",
    /// The inputs of a node are constants, but it is still computed in every run. Its result would be larger than both
    /// 100 KiB and its inputs, or the pass has already computed 4 GiB.
    TOO_LARGE "fold-too-large" Routine "Result too large to store",
    /// The inputs of a node are constants, but it is still computed in every run. Either passlens does not compute the
    /// op, or TensorFlow's kernels could differ on these inputs.
    NOT_FOLDED "not-folded" Costly "Constant expression not folded",
}

//! The remark codes of the pass `fold`.

crate::engine::trace::codes! {
    EDGES_DROPPED "control-dropped" Routine "Control edges dropped",
    BYPASSED "identity-bypassed" Routine "Identity bypassed",
    IDENTITY_KEPT "identity-kept" Routine "Identity kept",
    FOLDED "folded" Routine "Folded to a constant",
    TOO_LARGE "fold-too-large" Routine "Result too large to store",
    NOT_FOLDED "not-folded" Costly "Constant expression not folded",
}

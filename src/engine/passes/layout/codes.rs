//! The remark codes of the layout pass. `docs/layout.md` explains each.

crate::engine::trace::codes! {
    DIRECTION "direction" Routine "Direction chosen",
    WRAPPED "wrapped" Routine "Wrapped in transposes",
    PUSHED "pushed" Routine "Transpose pushed through",
    PAIR_CANCELLED "pair-cancelled" Routine "Pair cancelled",
    PAD_CANCELLED "pad-cancelled" Routine "Cancelled around Pad",
    SORTED "sorted" Routine "Nodes sorted",
    SHAPES_DROPPED "shapes-dropped" Routine "Recorded shapes dropped",

    NO_CONVERSION "no-conversion" Costly "No conversion on this target",
    NOTHING_WRAPPED "nothing-wrapped" Routine "Nothing to push through",
    ALREADY_CONVERTED "already-in-layout" Routine "Already in the layout",
    NOT_AN_IMAGE "not-an-image" Routine "Not of rank 4 or 5",
    NO_TRANSPOSE_ABOVE "no-transpose-above" Routine "No transpose to push",
    RANK_UNKNOWN "rank-unknown" Costly "Rank not known",
    OTHER_DEVICE "other-device" Costly "Not on the target device",
    PRESERVED "preserved" Routine "Fed, fetched or kept",
    UNUSED "unused" Routine "Nothing reads the node",
    UNSUPPORTED "unsupported-form" Costly "No rule for this form of the op",
    MALFORMED "malformed" Costly "Malformed node",
    GRAPPLER_MISSES "grappler-misses" Costly "Grappler misses a safe gain",
    UNLIKE_PAIR "unlike-pair" Costly "Converters that do not cancel",
    PAD_BLOCKED "pad-blocked" Costly "Pad between transposes",

    STAYS_PRESERVED "stays-at-preserved" Costly "Transpose at a feed or fetch",
    STAYS_NO_RULE "stays-at-wall" Costly "Transpose at an op with no rule",
    STAYS_LEFT_ALONE "stays-at-unconverted" Costly "Transpose at a node left alone",
    STAYS_ORIGINAL "stays-original" Costly "Transpose from the file",

    TENSORFLOW_FAILS "tensorflow-fails" Warning "TensorFlow would fail",
    TENSORFLOW_WRONG "tensorflow-wrong" Warning "TensorFlow would go wrong",
}

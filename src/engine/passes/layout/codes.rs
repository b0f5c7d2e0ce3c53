//! The remark codes of the layout pass.

crate::engine::trace::codes! {
    /// Names the layout that was chosen, and gives the result of the convolutions' vote.
    DIRECTION "direction" Routine "Direction chosen",
    /// An export has no target, so only the nodes that the file places on a GPU are converted. The message says what a
    /// target would do.
    NO_TARGET "no-target" Routine "No target is named",
    /// In the phase `cpu`, the nodes that name a GPU move to the CPU.
    MOVED_TO_CPU "moved-to-cpu" Routine "Moved to the CPU",
    /// In the phase `cpu`, a fetched or kept op that a CPU cannot run becomes an `Identity` with the same name and
    /// shape. A copy named `NAME/compute` is converted in its place.
    HANDED_TO_COPY "handed-to-copy" Routine "Converted under its name",
    /// An op with a `data_format` was converted, and each of its edges got a converter.
    WRAPPED "wrapped" Routine "Wrapped in transposes",
    /// An op that works in any layout was converted, because an inserted converter reaches it from above.
    PUSHED "pushed" Routine "Transpose pushed through",
    /// Two inserted converters met back to back and undid each other, so both were removed.
    PAIR_CANCELLED "pair-cancelled" Routine "Pair cancelled",
    /// A transpose and its inverse had only a `Pad` between them. Both became `Identity`, and the paddings were
    /// permuted.
    PAD_CANCELLED "pad-cancelled" Routine "Cancelled around Pad",
    /// The `optimal` strategy says what its minimum cut costs.
    CUT_CHOSEN "cut-chosen" Routine "Cut chosen",
    /// The cut of the `optimal` strategy crosses this tensor, which therefore gets a transpose.
    CUT_HERE "cut-here" Routine "The cut runs here",
    /// In the phase `convert`, the `optimal` strategy changed the layout of a connected group of nodes.
    REGION_CONVERTED "region-converted" Routine "Region converted",
    /// In the phase `place`, the `optimal` strategy merged the transposes of one tensor into one for each order that
    /// is read.
    TRANSPOSES_MERGED "transposes-merged" Routine "Transposes merged",
    /// In the phase `tidy`, the `optimal` strategy removed the constants that had lost their readers.
    ORPHANS_REMOVED "orphans-removed" Routine "Unread constants removed",
    /// The phase `tidy` sorted the nodes. This shows no node as changed.
    SORTED "sorted" Routine "Nodes sorted",
    /// The phase `tidy` dropped the attribute `_output_shapes`. This shows no node as changed.
    SHAPES_DROPPED "shapes-dropped" Routine "Recorded shapes dropped",

    /// The settings allow no conversion on this target.
    NO_CONVERSION "no-conversion" Routine "No conversion on this target",
    /// No op with a `data_format` was converted, so no other node changes its layout either.
    NOTHING_WRAPPED "nothing-wrapped" Routine "Nothing to push through",
    /// The node is in the chosen layout already.
    ALREADY_CONVERTED "already-in-layout" Routine "Already in the layout",
    /// The tensor that decides for this op has another rank than 4 or 5.
    NOT_AN_IMAGE "not-an-image" Routine "Not of rank 4 or 5",
    /// A `Reshape` regroups axes, and so needs them in their order. The `optimal` strategy converts one only if just one
    /// axis beside the batch has another size than 1.
    REGROUPS "regroups-axes" Routine "Regroups its axes",
    /// The op works in any layout, but no inserted converter reaches it from above.
    NO_TRANSPOSE_ABOVE "no-transpose-above" Routine "No transpose to push",
    /// The `optimal` strategy could change the node's layout, but that would spare nothing.
    NO_GAIN "no-gain" Routine "Another layout spares nothing",
    /// The rank of the tensor that decides for this op, or of one of its operands, is not known.
    RANK_UNKNOWN "rank-unknown" Costly "Rank not known",
    /// The node's device does not name both the target's type and an index.
    OTHER_DEVICE "other-device" Costly "Not on the target device",
    /// An export has no target, and the file does not place this node on a GPU.
    NOT_PLACED "not-placed" Routine "Not placed on a GPU",
    /// The op is in a function that a dataset runs. tf.data runs its functions on the CPU, whatever the target.
    IN_DATASET "in-dataset" Routine "Run by a dataset",
    /// The node is fed, fetched or kept, so its name and shape must stay.
    PRESERVED "preserved" Routine "Fed, fetched or kept",
    /// Nothing reads the node.
    UNUSED "unused" Routine "Nothing reads the node",
    /// The strategy has no rule for this form of the op. Grappler has none for a broadcast of rank 2, for example.
    UNSUPPORTED "unsupported-form" Costly "No rule for this form of the op",
    /// The node's inputs or attributes do not fit its op.
    MALFORMED "malformed" Costly "Malformed node",
    /// Converting would be safe, but Grappler does not do it. That is so for `MaxPool3D`, for a 5-D `StridedSlice`,
    /// and for int64 constants around a `Pad`.
    GRAPPLER_MISSES "grappler-misses" Costly "Grappler misses a safe gain",
    /// A converter for a shape feeds a converter for axis numbers. Grappler cancels the two, and here they stay.
    UNLIKE_PAIR "unlike-pair" Costly "Converters that do not cancel",
    /// The transposes around a `Pad` stay, because they or the paddings are shared or not constant, or because they
    /// are not inverses.
    PAD_BLOCKED "pad-blocked" Costly "Pad between transposes",

    /// An inserted transpose stays beside a fed, fetched or kept node, or beside a function's argument or result.
    STAYS_PRESERVED "stays-at-preserved" Costly "Transpose at a feed or fetch" | "At a feed or fetch",
    /// An inserted transpose stays beside an op that has no layout rule.
    STAYS_NO_RULE "stays-at-wall" Costly "Transpose at an op with no rule" | "At an op with no rule",
    /// An inserted transpose stays beside a node that was left alone. The message gives that node's reason.
    STAYS_LEFT_ALONE "stays-at-unconverted" Costly "Transpose at a node left alone" | "At a node left alone",
    /// The transpose came with the file, and stays.
    STAYS_ORIGINAL "stays-original" Costly "Transpose from the file",
    /// The `optimal` strategy leaves a transpose that copies nothing.
    STAYS_FOR_FREE "stays-for-free" Routine "Transpose that copies nothing",

    /// `layout.assume_supported` names these ops, so the transposes round them are gone. The ops get new names, which
    /// TensorFlow refuses, since under their own they would work on the wrong axes.
    ASSUMED "support-assumed" Warning "Support assumed",
    /// TensorFlow's own pass would fail or crash here. `optimize` prints this as a warning.
    TENSORFLOW_FAILS "tensorflow-fails" Warning "TensorFlow would fail",
    /// TensorFlow's own pass would change what the graph computes here. `optimize` prints this as a warning.
    TENSORFLOW_WRONG "tensorflow-wrong" Warning "TensorFlow would go wrong",
}

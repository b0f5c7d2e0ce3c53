//! The remark codes that only the TensorRT pass uses.

crate::engine::trace::codes! {
    /// The remark lists what the pass was given: the devices, feeds, fetches and kept ops, and the kind of engines.
    SUMMARY "summary" Routine "What the pass was given",
    /// In FP16, a `Cast` to float32 goes through float16, so that its second half can join an engine.
    CAST_SPLIT "cast-split" Routine "Cast split",
    /// TensorRT runs the node, so it may join a segment.
    CANDIDATE "candidate" Routine "Candidate",
    /// The segment will become an engine, and gets its number.
    SELECTED "selected" Routine "Segment selected",

    /// The graph or the profile overrules a setting.
    PARAMETER "parameter-changed" Warning "A parameter does not hold as given",
    /// The engine spans branches, and so may not run at the same times as its members did.
    MAY_BE_DEAD "may-be-dead" Warning "An engine spans branches",
    /// A setting switches segmenting off.
    SKIPPED "skipped" Routine "Not segmented",
    /// A `Cast` to float32 does not go through float16, because values would change.
    CAST_KEPT "cast-kept" Routine "Cast not split",
    /// The node is placed on a device that is no GPU, or the target is a CPU.
    OTHER_DEVICE "not-on-gpu" Costly "Not on a GPU",
    /// The batch is implicit, and the input that gives the node's batch has no known rank of 2 or more.
    NO_BATCH "no-batch" Costly "No batch dimension",
    /// A static engine must know the node's shape beyond the batch.
    DYNAMIC_SHAPE "dynamic-shape" Costly "Shape not static",
    /// An input has a dtype, a rank or values that TensorRT lacks, or it is a variable that is not frozen.
    UNUSABLE_INPUT "unusable-input" Costly "Input not usable",
    /// The two ends of the edge have different batches. Unknown batches are equal only if they come from one node, and
    /// the evidence is where each comes from.
    BATCH "batch-size" Costly "Cut between batch sizes",
    /// TF-TRT's cycle test follows a loop's back edge. The evidence is the consumer's other input, and the loop's
    /// `NextIteration`.
    LOOP "loop" Costly "Cut inside a loop",
    /// Only a control edge joins the two nodes.
    CONTROL_EDGE "control-edge" Routine "Only a control edge",
    /// A constant that is read from outside has left its segment, together with the nodes listed after it.
    TRIMMED "trimmed" Routine "Trimmed",
    /// Larger segments fill the cap on the number of engines.
    TOO_MANY "too-many-engines" Costly "Too many engines",
    /// The segment has no input but constants, no output, or an input that a static engine cannot take.
    NO_ENGINE "no-engine" Costly "No engine possible",
}

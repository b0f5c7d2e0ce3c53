//! The remark codes that only the TensorRT pass uses. `docs/tensorrt.md` explains each.

crate::engine::trace::codes! {
    SUMMARY "summary" Routine "What the pass was given",
    CAST_SPLIT "cast-split" Routine "Cast split",
    CANDIDATE "candidate" Routine "Candidate",
    SELECTED "selected" Routine "Segment selected",

    PARAMETER "parameter-changed" Warning "A parameter does not hold as given",
    MAY_BE_DEAD "may-be-dead" Warning "An engine spans branches",
    SKIPPED "skipped" Routine "Not segmented",
    CAST_KEPT "cast-kept" Routine "Cast not split",
    OTHER_DEVICE "not-on-gpu" Costly "Not on a GPU",
    NO_BATCH "no-batch" Costly "No batch dimension",
    DYNAMIC_SHAPE "dynamic-shape" Costly "Shape not static",
    UNUSABLE_INPUT "unusable-input" Costly "Input not usable",
    BATCH "batch-size" Costly "Cut between batch sizes",
    LOOP "loop" Costly "Cut inside a loop",
    CONTROL_EDGE "control-edge" Routine "Only a control edge",
    TRIMMED "trimmed" Routine "Trimmed",
    TOO_MANY "too-many-engines" Costly "Too many engines",
    NO_ENGINE "no-engine" Costly "No engine possible",
}

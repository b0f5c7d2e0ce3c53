//! The remark codes of the pass `prune`.

crate::engine::trace::codes! {
    PRUNED "pruned" Routine "Nodes pruned",
    KEPT_FOR_STATE "kept-for-state" Routine "Kept for a variable or a table",
    FUNCTIONS_DROPPED "functions-dropped" Routine "Functions dropped",
}

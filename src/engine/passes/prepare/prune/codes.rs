//! The remark codes of the pass `prune`.

crate::engine::trace::codes! {
    /// No fetch needs these nodes, so they are removed. The message says if the saver, the initializer or another
    /// signature needed them.
    PRUNED "pruned" Routine "Nodes pruned",
    /// The saver or the initializer stays, because it sets up a variable or a table that is still in use.
    KEPT_FOR_STATE "kept-for-state" Routine "Kept for a variable or a table",
    /// No node names these functions any more, so they are dropped from the library.
    FUNCTIONS_DROPPED "functions-dropped" Routine "Functions dropped",
}

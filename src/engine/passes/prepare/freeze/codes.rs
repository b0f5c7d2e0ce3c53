//! The remark codes of the pass `freeze`.

crate::engine::trace::codes! {
    /// The fetches now read a constant in place of the variable. The message has the variable's key in the checkpoint.
    FROZEN "frozen" Routine "Variable frozen",
    /// The variable stays, because the fetches, the initializer or, without `prune`, another signature may write it. It
    /// also stays if it is fed, fetched or kept by name.
    WRITTEN "variable-written" Costly "Variable that is not only read",
    /// The variable stays, because the saver does not restore it, or a constant cannot hold its dtype.
    NOT_STORED "variable-not-stored" Costly "Variable without a stored value",
    /// Nothing is frozen, because the file is a bare graph and no checkpoint comes with it.
    NO_CHECKPOINT "no-checkpoint" Warning "No checkpoint",
}

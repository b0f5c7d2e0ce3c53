//! The remark codes of the pass `freeze`.

crate::engine::trace::codes! {
    FROZEN "frozen" Routine "Variable frozen",
    WRITTEN "variable-written" Costly "Variable that is not only read",
    NOT_STORED "variable-not-stored" Costly "Variable without a stored value",
    NO_CHECKPOINT "no-checkpoint" Warning "No checkpoint",
}

//! The remark codes of the pass `inline`.

crate::engine::trace::codes! {
    INLINED "inlined" Routine "Call inlined",
    NOT_INLINED "not-inlined" Costly "Call not inlined",
    STAYS_FUNCTIONAL "stays-functional" Routine "Branch or loop of functions",
}

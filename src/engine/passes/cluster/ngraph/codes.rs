//! The remark codes that only the nGraph pass uses. `docs/ngraph.md` explains each.

crate::engine::trace::codes! {
    CAPTURED "captured" Routine "Variable captured",
    CONTROL_DROPPED "feed-control-dropped" Routine "A feed waits for nothing",
    MARKED "marked" Routine "Marked",
    NUMBERED "numbered" Routine "Cluster numbered",
    TRACKED "just-looking" Routine "Variable is only read",

    DISABLED "disabled" Routine "The pass is disabled",
    NOT_NEEDED "not-needed" Routine "No fetch needs it",
    VARIABLE_WRITTEN "variable-written" Routine "Variable is written",
    STATIC_INPUT "static-input" Costly "Cut at a static input",
}

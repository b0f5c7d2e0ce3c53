//! The remark codes that only the nGraph pass uses.

crate::engine::trace::codes! {
    /// A `VariableV2` becomes an `NGraphVariable`, which tells the backend when its value changes.
    CAPTURED "captured" Routine "Variable captured",
    /// A placeholder loses its control inputs, as it does when TensorFlow feeds it.
    CONTROL_DROPPED "feed-control-dropped" Routine "A feed waits for nothing",
    /// The backend supports the node, so it may join a cluster.
    MARKED "marked" Routine "Marked",
    /// A cluster gets its number, which is written on each member.
    NUMBERED "numbered" Routine "Cluster numbered",
    /// Nothing writes to the variable, so it is flagged and the backend may keep a copy of it.
    TRACKED "just-looking" Routine "Variable is only read",

    /// The pass is switched off.
    DISABLED "disabled" Routine "The pass is disabled",
    /// No fetched or kept node depends on the node.
    NOT_NEEDED "not-needed" Routine "No fetch needs it",
    /// Some node may write to the variable.
    VARIABLE_WRITTEN "variable-written" Routine "Variable is written",
    /// The edge is a static input, whose value the compiler needs, and its producer is not a `Const`.
    STATIC_INPUT "static-input" Costly "Cut at a static input",
}

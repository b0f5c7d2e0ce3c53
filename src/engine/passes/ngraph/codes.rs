//! The remark codes of the nGraph pass. `docs/ngraph.md` explains each.

crate::engine::trace::codes! {
    CAPTURED "captured" Routine "Variable captured",
    CONTROL_DROPPED "feed-control-dropped" Routine "A feed waits for nothing",
    MARKED "marked" Routine "Marked",
    MERGED "merged" Routine "Clusters merged",
    NUMBERED "numbered" Routine "Cluster numbered",
    UNCOLOCATED "colocation-dropped" Routine "Colocation dropped",
    ENCAPSULATED "encapsulated" Routine "Encapsulated",
    TRACKED "just-looking" Routine "Variable is only read",

    NOT_NEEDED "not-needed" Routine "No fetch needs the node",
    PRESERVED "preserved" Routine "Fed or kept",
    VARIABLE_WRITTEN "variable-written" Routine "Variable is written",
    NOT_SUPPORTED "not-supported" Costly "Op not supported",
    FAILED_CONFIRMATION "failed-confirmation" Costly "Form of the op not supported",
    FAILED_TYPE "failed-type-constraint" Costly "Dtype not supported",
    DEADNESS "deadness" Costly "Cut between branches",
    DEVICE "device" Costly "Cut between devices",
    STATIC_INPUT "static-input" Costly "Cut at a static input",
    WOULD_CYCLE "would-cycle" Costly "Cut to avoid a cycle",
    TRIVIAL "trivial" Routine "Cluster too small",
}

//! The remark codes of the pass `inline`.

crate::engine::trace::codes! {
    /// The nodes of the function now stand in the graph, named `call/node`. The call's own node has become an
    /// `Identity` of the results that waits for the function's side effects.
    INLINED "inlined" Routine "Call inlined",
    /// The call stays, because its function is marked `_noinline` or for XLA, is recursive, is damaged or is a cluster.
    /// A call also stays if inlining it would exceed the limit on depth or on nodes.
    NOT_INLINED "not-inlined" Costly "Call not inlined",
    /// An `If`, a `Case` or a `While` stays, because a run decides whether its functions run, or how often.
    STAYS_FUNCTIONAL "stays-functional" Routine "Branch or loop of functions",
}

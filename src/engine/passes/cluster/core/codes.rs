//! The remark codes that all clustering passes use.

crate::engine::trace::codes! {
    /// The clusters at the two ends of an edge become one.
    MERGED "merged" Routine "Clusters merged",
    /// The attribute `_class` is removed from the members of clusters, and from the nodes that name a member.
    /// Colocation cannot reach into a function.
    UNCOLOCATED "colocation-dropped" Routine "Colocation dropped",
    /// A node with more than 64 inputs loses the control inputs that name a cluster twice and, in a pass that copies
    /// constants into its clusters, those that come from clustered constants. Any other node loses them as each
    /// cluster is encapsulated.
    CONTROLS_DROPPED "controls-dropped" Routine "Control inputs dropped",
    /// One node takes the place of a cluster, and the members become a function.
    ENCAPSULATED "encapsulated" Routine "Encapsulated",

    /// The graph still has calls, variables or unfolded constants. The window offers the preparing passes in one click.
    UNPREPARED "not-prepared" Costly "Graph not frozen and folded",
    /// The node is fed, fetched or kept, and so must keep its name.
    PRESERVED "preserved" Routine "Fed, fetched or kept",
    /// A setting names the node, or its op, to be left out.
    EXCLUDED "excluded" Routine "Excluded",
    /// The backend lacks the node's op, or the op would not work inside a function.
    NOT_SUPPORTED "not-supported" Costly "Op not supported",
    /// The profile has the node's op, but not in this form: with these attributes and inputs.
    FAILED_CONFIRMATION "failed-confirmation" Costly "Form not supported",
    /// The backend has the node's op, but not for this dtype.
    FAILED_TYPE "failed-type-constraint" Costly "Dtype not supported",
    /// The two nodes run under different conditions, and one dead input kills a whole cluster. The evidence is what
    /// those conditions depend on.
    DEADNESS "deadness" Costly "Cut between branches",
    /// The two nodes are on different devices.
    DEVICE "device" Costly "Cut between devices",
    /// Another path joins the two clusters, and the evidence is that path in at most 25 nodes. Of a long path it keeps
    /// both ends and, if it finds one, a node that no cluster can take; the message has `…` where nodes are left out.
    WOULD_CYCLE "would-cycle" Costly "Cut to avoid a cycle",
    /// The cluster was too small, and is dissolved.
    TRIVIAL "trivial" Routine "Cluster too small",
}

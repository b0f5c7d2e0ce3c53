//! The remark codes that only the pass `xla` uses.

crate::engine::trace::codes! {
    /// A small constant is copied, so that each of its readers can take one into its own cluster.
    CLONED "cloned" Routine "Constant cloned",
    /// XLA can compile the nodes. Each starts as a cluster of its own.
    CANDIDATE "candidate" Routine "Candidates",
    /// The cluster is large enough. With `emit=native`, its members get the attribute `_XlaCluster`.
    MARKED "cluster-marked" Routine "Cluster marked",

    /// The graph still has calls, branches or loops of functions, which TensorFlow replaces before it clusters.
    NOT_LOWERED "not-lowered" Costly "Graph not inlined and lowered",
    /// The file has XLA's marks already, and is left as it is.
    ALREADY_CLUSTERED "already-clustered" Routine "Already clustered",
    /// A loop takes an input that follows from its own result. TensorFlow clusters nothing in such a graph.
    TANGLED_LOOP "tangled-loop" Warning "A loop depends on itself",
    /// As many candidates as `clustering_fuel` allows were found before this node.
    OUT_OF_FUEL "out-of-fuel" Routine "Out of fuel",
    /// Auto-clustering is off for the node's device, and no attribute asks for the node to be compiled.
    DISABLED "disabled" Routine "Auto-clustering is off",
    /// The node is an `Identity` of a reference variable.
    REFERENCE_INPUT "reference-input" Costly "Reads a reference",
    /// A function that the node calls has a node that no cluster can take. The evidence is the calls down to that node.
    CALLEE "callee" Costly "Callee not compilable",
    /// XLA's stateful generators give other numbers than TensorFlow's.
    STATEFUL_RANDOM "stateful-random" Costly "Stateful random op",
    /// XLA would drop what the op is for, such as the check of an `Assert`.
    HAS_EFFECT "has-effect" Costly "Effect would be lost",
    /// XLA's kernel is much slower than TensorFlow's.
    SLOW_OP "slow-op" Costly "Slow in XLA",
    /// The node works on a variant, a stack or a tensor array, which cannot enter or leave a cluster.
    OPAQUE_TYPE "opaque-type" Costly "Variant, stack or tensor array" | "Opaque type",
    /// The compiler needs the value of a stateful node, and so the node must run before the cluster. The evidence is
    /// the path to the node that needs it.
    STATEFUL_CONSTANT "stateful-constant" Costly "Stateful, but must be constant" | "Must be constant",
    /// The node starts the body of a loop. In a cluster it would make the next test of the condition wait for the body.
    LOOP_PIVOT "loop-pivot" Routine "Starts a loop's body",

    /// The two clusters are in different pipeline stages or, with `auto_jit` off, in different `_XlaScope`s.
    SCOPE "scope" Costly "Cut between scopes",
    /// The merged cluster would exceed `max_cluster_size`.
    TOO_LARGE "too-large" Costly "Cut at the size limit",
    /// The consumer waits for a cluster on another device, and the producer would have to wait too.
    DEVICE_DEPENDENCY "device-dependency" Costly "Cut before another device's result" | "Cut by another device",
    /// The producer writes a variable before the consumer reads one. A cluster does all its reads first and all its
    /// writes last. The evidence is the write and the read.
    VARIABLE_ORDER "variable-order" Costly "Cut between a write and a read" | "Cut by a write",

    /// A `Fill` that only other clusters read stays outside, where it costs no memory until it is needed.
    LONE_FILL "lone-fill" Routine "Fill left out",
    /// A reader outside needs the node's output in host memory. The node leaves, or a copy of it serves those readers.
    HOST_COPY "host-copy" Routine "Computed on the host",
    /// The compiler needs the node's value, and all its inputs come from outside. So it runs before the cluster.
    CONSTANT_INPUT "constant-input" Routine "Computed before the cluster",
    /// A `Shape`, `Rank` or `Size` of a tensor from outside leaves, so that the tensor need not enter the cluster.
    ROOT_SHAPE "root-shape" Routine "Shape taken outside",
    /// The cluster is compiled anew for each new shape of an input, or for each new value of an input that the compiler
    /// needs. The evidence is the input, and the path to the node that needs its value.
    RECOMPILES "recompiles" Costly "Cluster recompiles",
}

//! Whether auto-clustering can take a node's op, dtypes and functions, wherever the node stands.

use foldhash::HashMap;

use super::{
    codes,
    constants::{MAX_CALL_DEPTH, as_evidence},
    facts::{Avoided, Platform, Resource, XlaOp},
    kernels::check_kernel,
};
use crate::engine::{
    infer::{State, calls::calls_of},
    ir::{BodyId, DType, NodeId},
    passes::{cluster::core, refusal::Refusal},
    trace::{Evidence, Hint},
};

/// A node inside a function that no cluster can take.
#[derive(Clone)]
struct Culprit {
    /// The calls that lead to the node, outermost first, and then the node.
    path: Vec<NodeId>,
    because: String,
}

pub struct Compilability<'a> {
    state: &'a State,
    /// Whether an op counts as supported in every form.
    is_assumed: &'a dyn Fn(&str) -> bool,
    excluded_ops: &'a [String],
    /// By function, and whether it is for a GPU.
    verdicts: HashMap<(BodyId, bool), Result<(), Culprit>>,
}

impl<'a> Compilability<'a> {
    pub fn new(state: &'a State, is_assumed: &'a dyn Fn(&str) -> bool, excluded_ops: &'a [String]) -> Self {
        Self { state, is_assumed, excluded_ops, verdicts: HashMap::default() }
    }

    pub fn check(&mut self, id: NodeId, platform: Platform) -> Result<(), Refusal> {
        if self.is_assumed(id) {
            return Ok(());
        }
        self.check_own_kernel(id, platform)?;
        if let Err(Culprit { path, because }) = self.check_callees(id, platform, 0) {
            let mut refusal = Refusal::new(&codes::CALLEE, because).hint("Move that node out of the function.");
            if path.len() > 1 {
                refusal = refusal.evidence(Evidence::Path(as_evidence(&path)));
            }
            return Err(refusal);
        }
        self.check_worth_compiling(id)
    }

    fn is_assumed(&self, id: NodeId) -> bool {
        let node = &self.state.graph[id];
        (self.is_assumed)(node.op.name()) && core::check_works_in_function(node).is_ok()
    }

    fn check_own_kernel(&self, id: NodeId, platform: Platform) -> Result<(), Refusal> {
        let graph = &self.state.graph;
        let node = &graph[id];
        for key in ["_scoped_allocator", "_forward_from"] {
            if node.own_attr(key).is_some() {
                let refusal = Refusal::new(&core::codes::NOT_SUPPORTED, "it shares its buffer with other nodes");
                return Err(refusal.evidence(Evidence::attribute(node, key)));
            }
        }
        if calls_of(node)
            .iter()
            .any(|call| call.is_plain() && (node.op.signature().is_some() || call.body(graph).is_some()))
        {
            return Ok(());
        }
        if node.op.is_variable() {
            let because = "a variable stays with TensorFlow, and a cluster can only take it as an input";
            return Err(Refusal::new(&core::codes::NOT_SUPPORTED, because).for_any_op().routine());
        }
        if node.op.is_control_flow() || matches!(node.op.name(), "LoopCond" | "_SwitchN") {
            let because = format!("{} steers branches or loops, which no cluster can do", node.op);
            let hint = "With jit_compile=True on the function that has them, XLA compiles branches and loops whole.";
            return Err(Refusal::new(&core::codes::NOT_SUPPORTED, because).hint(hint));
        }
        check_kernel(node, platform)?;
        if XlaOp::of(&node.op).refused == Some(Avoided::NotSupported) {
            return Err(Refusal::new(&core::codes::NOT_SUPPORTED, format!("auto-clustering never takes {}", node.op)));
        }
        if node.is("Const") && node.dtype_attr("dtype") == Some(DType::STRING) {
            let refusal = Refusal::new(&core::codes::FAILED_TYPE, "XLA has no strings");
            return Err(refusal.evidence(Evidence::attribute(node, "dtype")));
        }
        if node.is("Identity")
            && let Some(input) = node.input(0)
            && graph[input.node].op.gives_reference()
        {
            let refusal =
                Refusal::new(&codes::REFERENCE_INPUT, "it passes on a reference variable itself, and not a copy");
            return Err(refusal.evidence(Evidence::related("variable", [input.node])).for_any_op());
        }
        Ok(())
    }

    /// The ops that have a kernel, and that auto-clustering leaves out all the same.
    fn check_worth_compiling(&self, id: NodeId) -> Result<(), Refusal> {
        const STATELESS: Hint = Hint::advice("A stateless op such as tf.random.stateless_uniform is clustered.");
        let op = &self.state.graph[id].op;
        let facts = XlaOp::of(op);
        match facts.refused {
            Some(Avoided::StatefulRandom) => {
                let because = format!("XLA's {op} would draw other numbers than TensorFlow's");
                return Err(Refusal::new(&codes::STATEFUL_RANDOM, because).hint(STATELESS));
            }
            Some(Avoided::HasEffect) => {
                return Err(Refusal::new(&codes::HAS_EFFECT, format!("XLA would not keep the effect of {op}")));
            }
            Some(Avoided::SlowOp) => return Err(Refusal::new(&codes::SLOW_OP, format!("{op} is slow in XLA"))),
            Some(Avoided::NotSupported) | None => {}
        }
        let opaque = match facts.resource {
            Some((_, Resource::Stack)) => "stack",
            Some((_, Resource::TensorArray)) => "tensor array",
            _ if has_dtype(self.state, id, DType::VARIANT) => "variant",
            _ => return Ok(()),
        };
        Err(Refusal::new(&codes::OPAQUE_TYPE, format!("it works on a {opaque}, which cannot enter or leave a cluster")))
    }

    fn check_callees(&mut self, caller: NodeId, platform: Platform, depth: usize) -> Result<(), Culprit> {
        let graph = &self.state.graph;
        for call in calls_of(&graph[caller]) {
            let fault = |fault: &str| Culprit {
                path: vec![caller],
                because: format!("its function `{}` {fault}", call.function),
            };
            let Some(body) = call.body(graph) else { return Err(fault("is missing, damaged or a cluster")) };
            if depth == MAX_CALL_DEPTH {
                return Err(fault(&format!("is nested deeper than {MAX_CALL_DEPTH} calls")));
            }
            let key = (body, platform == Platform::Gpu);
            if !self.verdicts.contains_key(&key) {
                // A function that calls itself finds this entry.
                self.verdicts.insert(key, Err(Culprit { path: Vec::new(), ..fault("calls itself") }));
                let verdict =
                    graph.ids_in(Some(body)).try_for_each(|id| self.check_in_function(id, platform, depth + 1));
                self.verdicts.insert(key, verdict);
            }
            if let Err(mut culprit) = self.verdicts[&key].clone() {
                culprit.path.insert(0, caller);
                return Err(culprit);
            }
        }
        Ok(())
    }

    fn check_in_function(&mut self, id: NodeId, platform: Platform, depth: usize) -> Result<(), Culprit> {
        if self.is_assumed(id) {
            return Ok(());
        }
        let State { graph, shapes } = self.state;
        let node = &graph[id];
        let culprit = |because: &str| Culprit {
            path: vec![id],
            because: format!("it would compile `{}`, where {because}", graph.full_name(id)),
        };
        self.check_own_kernel(id, platform).map_err(|refusal| culprit(&refusal.because))?;
        self.check_callees(id, platform, depth)?;
        self.check_worth_compiling(id).map_err(|refusal| culprit(&refusal.because))?;
        if self.excluded_ops.iter().any(|op| node.is(op)) {
            return Err(culprit("cluster_exclude_ops names the op"));
        }
        if node.data_inputs().iter().any(|&input| shapes[input].dtype == DType::RESOURCE) {
            return Err(culprit("a function uses a variable or another resource"));
        }
        Ok(())
    }
}

/// Whether any input or output of a node has this dtype.
pub fn has_dtype(State { graph, shapes }: &State, id: NodeId, dtype: DType) -> bool {
    let node = &graph[id];
    let is_input = |index: usize| match shapes[node.data_inputs()[index]].dtype {
        // The producer's op may be unknown, while the node's signature says what it takes.
        DType::UNKNOWN => node.input_dtypes().get(index) == Some(&dtype),
        known => known == dtype,
    };
    shapes.outputs(id).iter().any(|tensor| tensor.dtype == dtype) || (0..node.data_inputs().len()).any(is_input)
}

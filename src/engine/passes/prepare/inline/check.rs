//! Decides whether a call can be inlined.

use std::rc::Rc;

use itertools::Itertools;

use super::{codes, settings::Settings};
use crate::{
    base::words,
    engine::{
        infer::{
            calls::{Call, MAX_EXPANDED_DEPTH, Slot, calls_of},
            stored_clusters::stored_function,
        },
        ir::{BodyId, Graph, Node, NodeId},
        passes::{pass::Job, refusal::Refusal},
        trace::{Evidence, Fix, Hint},
    },
};

/// The most nodes that the pass adds. A few nested functions can stand for any number of nodes.
pub const MAX_ADDED: usize = 2_000_000;

const INLINE_AGGRESSIVELY: Hint =
    Hint::with_fix("Set inline.aggressive=true.", &Fix::Set { key: "inline.aggressive", value: "true" });

/// A node of the main graph that may be a call.
pub struct CallSite {
    pub id: NodeId,
    /// The functions whose inlining has brought the node here, outermost first.
    pub call_stack: Rc<[BodyId]>,
    /// Whether the node is in or after a loop or a branch of `Switch` nodes.
    pub is_under_control_flow: bool,
}

impl CallSite {
    pub fn is_nested(&self) -> bool {
        !self.call_stack.is_empty()
    }
}

/// The first call that a node makes. An unknown op is a call only if the library has a function of that name.
pub fn call_of<'a>(job: Job, node: &'a Node) -> Option<Call<'a>> {
    let call = *calls_of(node).first()?;
    if call.slot == Slot::Op && job.model.library.get(call.function).is_none() {
        return None;
    }
    Some(call)
}

/// The attribute with which a call or its function asks not to be inlined.
pub fn no_inline_mark(job: Job, graph: &Graph, node: &Node, body: BodyId) -> Option<&'static str> {
    if job.settings::<Settings>().aggressive {
        return None;
    }
    let function = job.model.library.get(&graph.body(body).origin)?;
    let is_marked = |key: &&str| node.flag(key) || function.attr(key).and_then(|mark| mark.bool()) == Some(true);
    ["_noinline", "_XlaMustCompile"].into_iter().find(is_marked)
}

/// The function to inline. With this call, the pass would add `total_added` nodes in all.
pub fn inlinable_body(
    job: Job,
    graph: &Graph,
    site: &CallSite,
    call: Call,
    total_added: usize,
) -> Result<BodyId, Refusal> {
    let node = &graph[site.id];
    let refusal =
        |because: &str| Refusal::new(&codes::NOT_INLINED, format!("its function `{}` {because}", call.function));
    if !call.is_plain() {
        return Err(Refusal::new(&codes::STAYS_FUNCTIONAL, "a run decides whether its functions run, or how often")
            .hint("The freeze, layout and vectorize passes work inside them."));
    }
    let Some(body) = call.body(graph) else {
        if stored_function(node).is_some() {
            return Err(refusal("is a cluster"));
        }
        return Err(refusal("is missing or damaged, or leaves its dtypes open"));
    };
    if let Some(mark) = no_inline_mark(job, graph, node, body) {
        let mut marked = refusal(&format!("is marked {mark}")).hint(INLINE_AGGRESSIVELY);
        // The mark may be on the function, and evidence is of the call's own attributes.
        if node.flag(mark) {
            marked = marked.evidence(Evidence::attribute(node, mark));
        }
        return Err(marked);
    }
    if site.call_stack.contains(&body) {
        return Err(refusal("calls itself"));
    }
    if site.call_stack.len() >= MAX_EXPANDED_DEPTH {
        return Err(refusal(&format!("is nested deeper than the limit of {MAX_EXPANDED_DEPTH}")));
    }
    if total_added > MAX_ADDED {
        let limit = words::grouped(MAX_ADDED);
        return Err(refusal(&format!("would take the graph past the limit of {limit} inlined nodes")));
    }
    if !arguments_fit(graph, node, call, body) {
        return Err(refusal("takes other arguments"));
    }
    if job.model.library.output_count(node) != Some(graph.ports(body, "_Retval").count()) {
        return Err(refusal("gives other results"));
    }
    // Inlining renames the nodes, so such a table would become another table.
    if graph.ids_in(Some(body)).any(|id| is_shared_by_node_name(&graph[id])) {
        return Err(refusal("has a table that goes by its node's name"));
    }
    Ok(body)
}

fn arguments_fit(graph: &Graph, node: &Node, call: Call, body: BodyId) -> bool {
    let expected = graph.ports(body, "_Arg").filter_map(|id| graph[id].dtype_attr("T")).collect_vec();
    if expected.len() != node.data_inputs().len() {
        return false;
    }
    // A node whose op is the function has no attribute that lists its dtypes.
    call.slot == Slot::Op || node.input_dtypes()[..] == expected
}

fn is_shared_by_node_name(node: &Node) -> bool {
    node.flag("use_node_name_sharing") && node.text_attr("shared_name").is_none_or(str::is_empty)
}

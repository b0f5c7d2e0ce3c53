//! Follows a variable's handle to its consumers, into functions too, to see whether they only read the variable.

use foldhash::HashMap;
use itertools::Itertools;

use crate::engine::{
    infer::calls::{Call, Slot, calls_of},
    ir::{BodyId, Graph, Input, NodeId, Output},
};

/// A handle is not followed through more nested calls than this. The limit also ends recursion.
const MAX_DEPTH: usize = 24;

/// What a node does with a handle that it gets at one input.
pub enum HandleUse {
    /// The node is a result of this function.
    Returns(BodyId),
    /// The node needs only the variable's value.
    Reads,
    /// The node gives the handle out again, at these ports.
    Forwards(Vec<usize>),
    /// The node hands the handle to its functions if it has any, and may otherwise write the variable.
    Other,
}

impl HandleUse {
    pub fn at(graph: &Graph, input: Input) -> Self {
        match (graph[input.node].op.name(), input.index()) {
            ("_Retval", _) => graph.body_of(input.node).map_or(Self::Other, Self::Returns),
            ("ReadVariableOp" | "ResourceGather" | "ResourceGatherNd" | "VariableShape" | "VarIsInitializedOp", 0) => {
                Self::Reads
            }
            ("Identity" | "Enter", 0) => Self::Forwards(vec![0]),
            ("Switch", 0) => Self::Forwards(vec![0, 1]),
            ("IdentityN", index) => Self::Forwards(vec![index]),
            _ => Self::Other,
        }
    }
}

pub fn readers_of(graph: &Graph, tensor: Output) -> Vec<Input> {
    graph.data_readers(tensor.node).filter(|&reader| graph.source(reader) == tensor).sorted().collect()
}

/// The `_Arg` node of `body` that gets what the calling node reads at `input`.
pub fn argument_for(graph: &Graph, body: BodyId, call: Call, input: Input) -> Option<NodeId> {
    graph.ports(body, "_Arg").nth(input.index().checked_sub(call.first_argument)?)
}

/// Which of its function's results a `_Retval` node is.
pub fn result_index(graph: &Graph, body: BodyId, result: NodeId) -> Option<usize> {
    graph.ports(body, "_Retval").position(|id| id == result)
}

/// A node that needs the variable itself, and not only its value.
#[derive(Clone, Copy)]
pub struct NeedsHandle(pub NodeId);

#[derive(Default)]
pub struct HandleTracer {
    /// For each `_Arg` node that has been followed, the answer of [`Self::follow`].
    by_argument: HashMap<NodeId, Result<Vec<usize>, NeedsHandle>>,
    /// The nodes that have given the handle out again, and so would change their dtype with it.
    pub forwarders: Vec<NodeId>,
}

impl HandleTracer {
    /// Follows the handle that the inputs in `waiting` get. Returns the indices of the results at which their function
    /// gives the handle back.
    pub fn follow(&mut self, graph: &Graph, mut waiting: Vec<Input>, depth: usize) -> Result<Vec<usize>, NeedsHandle> {
        let mut returned = Vec::new();
        while let Some(input) = waiting.pop() {
            let ports = match HandleUse::at(graph, input) {
                HandleUse::Returns(body) => {
                    if let Some(index) = result_index(graph, body, input.node) {
                        returned.push(index);
                    }
                    continue;
                }
                HandleUse::Reads => continue,
                HandleUse::Forwards(ports) => ports,
                HandleUse::Other => self.follow_into_calls(graph, input, depth)?,
            };
            if !ports.is_empty() {
                self.forwarders.push(input.node);
            }
            for port in ports {
                waiting.extend(readers_of(graph, input.node.output(port)));
            }
        }
        returned.sort();
        Ok(returned)
    }

    /// The ports at which a call, a branch or a loop gives the handle out again.
    fn follow_into_calls(&mut self, graph: &Graph, input: Input, depth: usize) -> Result<Vec<usize>, NeedsHandle> {
        let this_node = NeedsHandle(input.node);
        if depth >= MAX_DEPTH {
            return Err(this_node);
        }
        let mut returned_by_function = Vec::new();
        for call in calls_of(&graph[input.node]) {
            let body = call.body(graph).ok_or(this_node)?;
            let argument = argument_for(graph, body, call, input).ok_or(this_node)?;
            let returned = self.follow_argument(graph, argument, depth + 1)?;
            if call.slot == Slot::Attr("cond") && returned.is_empty() {
                continue;
            }
            // A loop must hand the handle to its next iteration in the same position.
            if call.is_in_loop() && returned != [input.index()] {
                return Err(this_node);
            }
            returned_by_function.push(returned);
        }
        // This fails if the branches disagree, and also for a node that calls no function.
        returned_by_function.into_iter().all_equal_value().map_err(|_| this_node)
    }

    fn follow_argument(&mut self, graph: &Graph, argument: NodeId, depth: usize) -> Result<Vec<usize>, NeedsHandle> {
        if let Some(answer) = self.by_argument.get(&argument) {
            return answer.clone();
        }
        let answer = self.follow(graph, readers_of(graph, argument.output(0)), depth);
        self.by_argument.insert(argument, answer.clone());
        answer
    }
}

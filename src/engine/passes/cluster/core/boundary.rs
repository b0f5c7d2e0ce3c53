//! The edges that enter and leave a cluster. They become the inputs and outputs of its node.

use foldhash::HashSet;
use itertools::Itertools;

use crate::engine::{
    infer::State,
    ir::{Input, NodeId, Output, Roles},
};

/// What a backend does with a `Const` outside a cluster that a member reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutsideConstants {
    /// The constant is an input like any other.
    Passed,
    /// The cluster's function gets a copy. No control edge that starts at a `Const` crosses the boundary, either way.
    Copied,
}

pub struct Boundary {
    /// The outside tensors that members read.
    pub inputs: Vec<Output>,
    /// The members' tensors that are read from outside, or preserved.
    pub outputs: Vec<Output>,
    /// The outside nodes that members wait for, sorted by name.
    pub control_inputs: Vec<NodeId>,
    /// For each of `inputs`, the first member's input that reads it.
    pub(super) first_uses: Vec<Input>,
    /// The outside constants that the function gets copies of, sorted by name.
    pub(super) copied_constants: Vec<NodeId>,
    /// The inputs of outside nodes that read a member.
    pub(super) data_readers: Vec<Input>,
    /// The control inputs of outside nodes that name a member.
    pub(super) control_readers: Vec<Input>,
    pub(super) preserved_members: Vec<NodeId>,
    constants: OutsideConstants,
}

impl Boundary {
    /// `members` has each node after its inputs. `reader_order` sorts the edges that leave the cluster, and so numbers
    /// its outputs.
    pub fn new<Key: Ord>(
        State { graph, shapes }: &State,
        roles: &Roles,
        members: &[NodeId],
        constants: OutsideConstants,
        reader_order: impl Fn(Input) -> Key,
    ) -> Self {
        let member_set: HashSet<_> = members.iter().copied().collect();
        let is_outside = |id: NodeId| !member_set.contains(&id);
        let is_copied =
            |id: NodeId| constants == OutsideConstants::Copied && graph[id].is("Const") && !roles.is_fed(id);

        let mut first_uses = Vec::new();
        let mut copied_constants = Vec::new();
        let mut control_inputs = Vec::new();
        let member_inputs = members.iter().flat_map(|&id| graph.inputs_of(id));
        let entering = member_inputs.filter(|&input| is_outside(graph.source(input).node));
        for input in entering.unique_by(|&input| graph.source(input)) {
            let source = graph.source(input);
            if is_copied(source.node) {
                if !source.is_control() {
                    copied_constants.push(source.node);
                }
            } else if source.is_control() {
                control_inputs.push(source.node);
            } else {
                first_uses.push(input);
            }
        }
        copied_constants.sort_by_key(|&id| &graph[id].name);
        control_inputs.sort_by_key(|&id| &graph[id].name);
        let inputs = first_uses.iter().map(|&input| graph.source(input)).collect();

        let (control_readers, data_readers): (Vec<_>, Vec<_>) = members
            .iter()
            .flat_map(|&id| graph.readers(id))
            .copied()
            .filter(|reader| is_outside(reader.node))
            .sorted_by_key(|&reader| (reader_order(reader), reader))
            .partition(|&reader| graph.source(reader).is_control());

        let preserved_members = members.iter().copied().filter(|&id| roles.of(id).is_some()).collect_vec();
        let outputs_of = |id: NodeId| (0..shapes.outputs(id).len()).map(move |port| id.output(port));
        let read_outputs = data_readers.iter().map(|&reader| graph.source(reader));
        let preserved_outputs = preserved_members.iter().flat_map(|&id| outputs_of(id));
        let outputs = read_outputs.chain(preserved_outputs).unique().collect();

        Self {
            inputs,
            outputs,
            control_inputs,
            first_uses,
            copied_constants,
            data_readers,
            control_readers,
            preserved_members,
            constants,
        }
    }

    /// The members whose control edges to the outside will start at the cluster's node, and those that a user runs by
    /// name for their effect alone.
    pub(super) fn control_outputs(&self, State { graph, shapes }: &State) -> Vec<NodeId> {
        let is_dropped = |id: NodeId| self.constants == OutsideConstants::Copied && graph[id].is("Const");
        let members = self.control_readers.iter().map(|&reader| graph.source(reader).node);
        let targets = self.preserved_members.iter().copied().filter(|&id| shapes.outputs(id).is_empty());
        members.filter(|&id| !is_dropped(id)).chain(targets).unique().collect()
    }
}

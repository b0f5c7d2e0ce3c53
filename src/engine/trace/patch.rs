//! How a pass edits the graph.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use smol_str::{SmolStr, format_smolstr};

use super::{Edit, Mark, Swap, edit::Direction};
use crate::engine::{
    infer::{State, Tensor},
    ir::{
        AttrBuf, Body, BodyId, BodyKind, COLOCATION, Graph, InlinedCopies, Input, Inputs, Library, Node, NodeId, Op,
        Outlined, Output, Place, RECORDED_SHAPES,
    },
};

/// Attributes that no op declares, and that no longer hold when a node gets an unrelated op.
const TIED_TO_OP: [&str; 3] = [COLOCATION, "_kernel", "_read_only_resource_inputs"];

/// Makes the edits of one rewrite. Each takes effect at once, so the next can build on it.
pub struct Patch<'a> {
    pub(super) state: &'a mut State,
    pub(super) edits: &'a mut Vec<Edit>,
    pub(super) sources: &'a mut Vec<(NodeId, NodeId)>,
}

impl std::ops::Deref for Patch<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        self.state
    }
}

impl Patch<'_> {
    fn push(&mut self, edit: Edit) {
        edit.apply(Direction::Forward, self.state);
        self.edits.push(edit);
    }

    /// Adds a node that has one output.
    pub fn add(&mut self, node: Node, tensor: Tensor) -> Output {
        self.add_with_outputs(node, [tensor]).output(0)
    }

    /// [`Self::add`], in the body that `neighbour` is in.
    pub fn add_beside(&mut self, neighbour: NodeId, node: Node, tensor: Tensor) -> Output {
        match self.graph.body_of(neighbour) {
            Some(body) => self.add_in(body, node, Place::Whole, [tensor]).output(0),
            None => self.add(node, tensor),
        }
    }

    /// The node may take the name of one that has been removed.
    pub fn add_with_outputs(&mut self, node: Node, tensors: impl IntoIterator<Item = Tensor>) -> NodeId {
        let id = self.state.graph.reserve(node);
        self.insert(id, tensors)
    }

    /// Adds a function for the vectorize pass to fill. It is part of the graph for as long as it has nodes.
    pub fn add_body(&mut self, name: SmolStr, kind: BodyKind) -> BodyId {
        self.state.graph.reserve_body(name, kind)
    }

    /// A function of the library that has no nodes at this step.
    pub fn library_body(&mut self, name: SmolStr) -> BodyId {
        let graph = &mut self.state.graph;
        graph.body_named(&name).unwrap_or_else(|| graph.reserve_body(name, BodyKind::Library))
    }

    /// Completes a function whose nodes have been added. `control_sink` is the node that waits for its side effects.
    pub fn seal_body(&mut self, body: BodyId, control_sink: Option<NodeId>) {
        let origin = self.graph.body(body).origin.clone();
        self.state.graph.seal_body(body, origin, control_sink);
    }

    /// Copies a function as it is now, under a name that ends in `purpose`. Also returns the new id of each node.
    pub fn copy_body(&mut self, body: BodyId, library: &Library, purpose: &str) -> (BodyId, HashMap<NodeId, NodeId>) {
        let graph = &mut self.state.graph;
        let Body { origin, control_sink, .. } = graph.body(body);
        let origin = origin.clone();
        let control_sink = *control_sink;
        let name = free_function_name(graph, library, format_smolstr!("{origin}_{purpose}"));

        let nodes: Vec<_> = graph.ids_in(Some(body)).map(|id| (id, graph[id].clone())).collect();
        let originals: Vec<_> = nodes.iter().map(|&(id, _)| id).collect();
        let copy = graph.reserve_body(name, BodyKind::Copy);
        let ids = graph.reserve_all(copy, nodes);
        graph.seal_body(copy, origin, control_sink.map(|sink| ids[&sink]));
        for id in originals {
            self.insert(ids[&id], self.shapes.outputs(id).to_vec());
            self.note_source(ids[&id], id);
        }
        (copy, ids)
    }

    pub fn drop_functions(&mut self, names: Box<[SmolStr]>) {
        self.push(Edit::DropFunctions(names));
    }

    pub fn add_in(
        &mut self,
        body: BodyId,
        node: Node,
        place: Place,
        tensors: impl IntoIterator<Item = Tensor>,
    ) -> NodeId {
        let id = self.state.graph.reserve_in(body, node, place);
        self.insert(id, tensors)
    }

    fn insert(&mut self, id: NodeId, tensors: impl IntoIterator<Item = Tensor>) -> NodeId {
        for (port, tensor) in tensors.into_iter().enumerate() {
            self.state.shapes.set(id.output(port), tensor);
        }
        self.push(Edit::Add(id));
        id
    }

    /// Says what a new node was made from. Without this, it comes from the subject of the rewrite's remark.
    pub fn note_source(&mut self, new: NodeId, source: NodeId) {
        self.sources.push((new, source));
    }

    pub fn add_function(&mut self, function: Arc<Outlined>) {
        for &member in &function.members {
            self.note_source(function.node, member);
        }
        self.push(Edit::AddFunction(function));
    }

    /// Lets the names of a function's nodes lead to their copies from now on.
    pub fn note_inlined(&mut self, copies: InlinedCopies) {
        for &(original, copy) in copies.iter() {
            self.note_source(copy, original);
        }
        self.push(Edit::Inlined(copies));
    }

    pub fn mark(&mut self, mark: Mark) {
        self.push(Edit::Mark(mark));
    }

    pub fn remove(&mut self, id: NodeId) {
        self.push(Edit::Remove(id));
    }

    /// Removes a node if nothing reads it, and then the producers that this leaves unread. Returns how many were
    /// removed.
    pub fn remove_unread(&mut self, id: NodeId, may_remove: impl Fn(&Graph, NodeId) -> bool) -> usize {
        let mut waiting = vec![id];
        let mut removed = 0;
        while let Some(id) = waiting.pop() {
            if self.graph.contains(id) && self.graph.readers(id).is_empty() && may_remove(&self.graph, id) {
                self.remove(id);
                removed += 1;
                waiting.extend(self.graph[id].inputs().iter().map(|input| input.node));
            }
        }
        removed
    }

    pub fn rewire(&mut self, input: Input, after: Output) {
        self.push(Edit::Rewire(input, Swap { before: self.graph.source(input), after }));
    }

    pub fn set_place(&mut self, id: NodeId, after: Place) {
        self.push(Edit::Place(id, Swap { before: self.graph.place(id), after }));
    }

    pub fn rename(&mut self, id: NodeId, after: SmolStr) {
        self.push(Edit::Rename(id, Box::new(Swap { before: self.graph[id].name.clone(), after })));
    }

    pub fn set_device(&mut self, id: NodeId, after: SmolStr) {
        let before = self.graph[id].device.clone();
        if before != after {
            self.push(Edit::Device(id, Box::new(Swap { before, after })));
        }
    }

    /// `None` removes the attribute.
    pub fn set_attr(&mut self, id: NodeId, key: &'static str, after: Option<AttrBuf>) {
        let before = self.graph[id].own_attr(key).map(AttrBuf::from);
        if before != after {
            self.push(Edit::Attr(id, key, Box::new(Swap { before, after })));
        }
    }

    pub fn set_op(&mut self, id: NodeId, op: Op, inputs: Inputs) {
        let before = (self.graph[id].op.clone(), self.graph[id].inputs().into());
        self.push(Edit::SetOp(id, Box::new(Swap { before, after: (op, inputs) })));
    }

    /// [`Self::set_op`], for an op whose attributes have nothing to do with the old one's.
    pub fn replace_op(
        &mut self,
        id: NodeId,
        op: &str,
        inputs: Inputs,
        attrs: impl IntoIterator<Item = (&'static str, AttrBuf)>,
    ) {
        let declared = self.graph[id].op.signature().into_iter().flat_map(|op| &op.attr).map(|attr| attr.name.as_str());
        let attrs: Vec<_> = attrs.into_iter().collect();
        for key in declared.chain(TIED_TO_OP) {
            if attrs.iter().all(|&(new_key, _)| new_key != key) {
                self.set_attr(id, key, None);
            }
        }
        self.set_op(id, Op::named(op), inputs);
        for (key, value) in attrs {
            self.set_attr(id, key, Some(value));
        }
    }

    /// Also drops the shapes that the file recorded for the node: TensorFlow would refuse them now.
    pub fn set_tensor(&mut self, output: Output, after: Tensor) {
        self.forget_recorded_shapes(output.node);
        self.push(Edit::Tensor(output, Box::new(Swap { before: self.shapes[output].clone(), after })));
    }

    pub fn forget_recorded_shapes(&mut self, id: NodeId) {
        if self.graph[id].own_attr(RECORDED_SHAPES).is_some() {
            self.push(Edit::ForgetRecordedShapes(id));
        }
    }

    /// [`Self::forget_recorded_shapes`], for `start` and all that its data reaches. A node that is not affected keeps
    /// its shapes, and so shields its readers.
    pub fn forget_recorded_shapes_below(&mut self, start: NodeId, is_affected: impl Fn(&Node) -> bool) {
        let mut seen = HashSet::default();
        let mut waiting = vec![start];
        while let Some(id) = waiting.pop() {
            if seen.insert(id) && is_affected(&self.graph[id]) {
                self.forget_recorded_shapes(id);
                waiting.extend(self.graph.data_readers(id).map(|reader| reader.node));
            }
        }
    }

    /// `order` lists the nodes that are in the graph.
    pub fn reorder(&mut self, mut order: Vec<NodeId>) {
        let before = self.graph.order().to_vec();
        order.extend(before.iter().filter(|&&id| !self.graph.contains(id)));
        self.push(Edit::Reorder(Box::new(Swap { before, after: order })));
    }
}

/// `wanted`, or else `wanted_N`. Functions have a namespace of their own, so `Graph::free_name` does not serve.
fn free_function_name(graph: &Graph, library: &Library, wanted: SmolStr) -> SmolStr {
    let mut name = wanted.clone();
    let mut number = graph.bodies().count();
    while library.get(&name).is_some() || graph.body_named(&name).is_some() {
        name = format_smolstr!("{wanted}_{number}");
        number += 1;
    }
    name
}

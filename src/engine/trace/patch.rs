//! Reversible edits, and the only code that applies them.

use std::sync::Arc;

use foldhash::HashMap;
use smol_str::{SmolStr, format_smolstr};

use super::Mark;
use crate::engine::{
    infer::{State, Tensor},
    ir::{
        AttrBuf, Body, BodyId, BodyKind, COLOCATION, Graph, InlinedCopies, Input, Inputs, Library, Node, NodeId, Op,
        Outlined, Output, Place, RECORDED_SHAPES,
    },
};

#[derive(Clone, Debug)]
pub struct Swap<T> {
    pub before: T,
    pub after: T,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    Forward,
    Back,
}

impl<T> Swap<T> {
    fn after_going(&self, way: Way) -> &T {
        if way == Way::Forward { &self.after } else { &self.before }
    }
}

#[derive(Clone, Debug)]
pub enum Edit {
    Add(NodeId),
    Remove(NodeId),
    Rewire(Input, Swap<Output>),
    Attr(NodeId, &'static str, Box<Swap<Option<AttrBuf>>>),
    Become(NodeId, Box<Swap<(Op, Inputs)>>),
    Place(NodeId, Swap<Place>),
    Device(NodeId, Box<Swap<SmolStr>>),
    // The rest show no node as changed.
    Rename(NodeId, Box<Swap<SmolStr>>),
    Tensor(Output, Box<Swap<Tensor>>),
    ForgetRecordedShapes(NodeId),
    Reorder(Box<Swap<Vec<NodeId>>>),
    AddFunction(Arc<Outlined>),
    DropFunctions(Box<[SmolStr]>),
    Inlined(InlinedCopies),
    Mark(Mark),
}

/// What an edit does to a node, as a user sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Added,
    Removed,
    Changed,
}

impl Edit {
    /// Whether it leaves what the graph computes as it is: a mark, or a private attribute such as `_ngraph_cluster`.
    pub fn is_annotation(&self) -> bool {
        match *self {
            Edit::Attr(_, key, _) => key.starts_with('_') && key != RECORDED_SHAPES,
            _ => matches!(self, Edit::Mark(_)),
        }
    }

    pub fn change(&self) -> Option<(NodeId, Change)> {
        match *self {
            Edit::Add(id) => Some((id, Change::Added)),
            Edit::Remove(id) => Some((id, Change::Removed)),
            Edit::Rewire(Input { node: id, .. }, _)
            | Edit::Attr(id, ..)
            | Edit::Become(id, _)
            | Edit::Place(id, _)
            | Edit::Device(id, _) => Some((id, Change::Changed)),
            Edit::Rename(..)
            | Edit::Tensor(..)
            | Edit::ForgetRecordedShapes(_)
            | Edit::Reorder(_)
            | Edit::AddFunction(_)
            | Edit::DropFunctions(_)
            | Edit::Inlined(_)
            | Edit::Mark(_) => None,
        }
    }

    pub(super) fn go(&self, way: Way, State { graph, shapes }: &mut State) {
        let forward = way == Way::Forward;
        let edited = match *self {
            Edit::Add(id) | Edit::Remove(id) => {
                return if matches!(self, Edit::Add(_)) == forward { graph.insert(id) } else { graph.remove(id) };
            }
            Edit::Mark(_) => return,
            Edit::Place(id, ref swap) => return graph.set_place(id, *swap.after_going(way)),
            Edit::Tensor(output, ref swap) => return shapes.set(output, swap.after_going(way).clone()),
            Edit::Reorder(ref swap) => return graph.set_order(swap.after_going(way)),
            Edit::AddFunction(ref function) if forward => return graph.outlined_mut().push(function.clone()),
            Edit::AddFunction(_) => return drop(graph.outlined_mut().pop()),
            Edit::Inlined(ref copies) if forward => return graph.inlined_mut().push(copies.clone()),
            Edit::Inlined(_) => return drop(graph.inlined_mut().pop()),
            Edit::DropFunctions(ref names) => return graph.set_dropped(names, forward),
            Edit::Rewire(input, ref swap) => {
                graph.set_input(input, *swap.after_going(way));
                input.node
            }
            Edit::Become(id, ref swap) => {
                let (op, inputs) = swap.after_going(way).clone();
                graph.set_op(id, op, inputs);
                id
            }
            Edit::Rename(id, ref swap) => {
                graph.set_name(id, swap.after_going(way).clone());
                id
            }
            Edit::Device(id, ref swap) => {
                graph.set_device(id, swap.after_going(way).clone());
                id
            }
            Edit::Attr(id, key, ref swap) if forward => {
                graph.push_attr(id, key, swap.after.clone());
                id
            }
            Edit::ForgetRecordedShapes(id) if forward => {
                graph.push_attr(id, RECORDED_SHAPES, None);
                id
            }
            Edit::Attr(id, ..) | Edit::ForgetRecordedShapes(id) => {
                graph.pop_attr(id);
                id
            }
        };
        graph.count_edit(edited, if forward { 1 } else { -1 });
    }
}

/// How many nodes a run of edits adds, removes and changes, all told.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub added: usize,
    pub removed: usize,
    pub changed: usize,
}

impl Counts {
    pub fn of(edits: &[Edit]) -> Self {
        let mut changes: Vec<_> = edits.iter().filter_map(Edit::change).collect();
        changes.sort_by_key(|&(id, _)| id);
        let mut counts = Self::default();
        for of_node in changes.chunk_by(|a, b| a.0 == b.0) {
            let net = of_node.iter().fold(None, |net, &(_, change)| match (net, change) {
                (Some(Change::Added), Change::Removed) => None,
                (Some(Change::Added), _) => net,
                _ => Some(change),
            });
            match net {
                Some(Change::Added) => counts.added += 1,
                Some(Change::Removed) => counts.removed += 1,
                Some(Change::Changed) => counts.changed += 1,
                None => {}
            }
        }
        counts
    }

    /// `+4`, `−2` and `~1`, without those that are zero.
    pub fn signed(self) -> impl DoubleEndedIterator<Item = (Change, String)> {
        [(Change::Added, '+', self.added), (Change::Removed, '−', self.removed), (Change::Changed, '~', self.changed)]
            .into_iter()
            .filter(|&(_, _, count)| count > 0)
            .map(|(change, sign, count)| (change, format!("{sign}{count}")))
    }
}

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
        edit.go(Way::Forward, self.state);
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

    /// The function is part of the graph for as long as it has nodes.
    pub fn add_body(&mut self, name: SmolStr) -> BodyId {
        self.state.graph.reserve_body(name, BodyKind::Vectorized)
    }

    /// A function of the library that has no nodes at this step.
    pub fn library_body(&mut self, name: SmolStr) -> BodyId {
        let graph = &mut self.state.graph;
        graph.body_named(&name).unwrap_or_else(|| graph.reserve_body(name, BodyKind::Library))
    }

    pub fn seal_body(&mut self, body: BodyId, control_sink: Option<NodeId>) {
        let origin = self.graph.body(body).origin.clone();
        self.state.graph.seal_body(body, origin, control_sink);
    }

    /// Copies a function as it is now, under a name that ends in `purpose`. Also returns the new id of each node.
    pub fn copy_body(&mut self, body: BodyId, library: &Library, purpose: &str) -> (BodyId, HashMap<NodeId, NodeId>) {
        let graph = &mut self.state.graph;
        let Body { origin, control_sink, .. } = graph.body(body);
        let (origin, control_sink) = (origin.clone(), *control_sink);
        let numbered = (graph.bodies().count()..).map(|number| format_smolstr!("{origin}_{purpose}_{number}"));
        let mut names = [format_smolstr!("{origin}_{purpose}")].into_iter().chain(numbered);
        let name =
            names.find(|name| library.get(name).is_none() && graph.body_named(name).is_none()).unwrap_or_default();

        let nodes: Vec<_> = graph.ids_in(Some(body)).map(|id| (id, graph[id].clone())).collect();
        let old: Vec<_> = nodes.iter().map(|&(id, _)| id).collect();
        let copy = graph.reserve_body(name, BodyKind::Copy);
        let ids = graph.reserve_all(copy, nodes);
        graph.seal_body(copy, origin, control_sink.map(|sink| ids[&sink]));
        for id in old {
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
        tensors.into_iter().enumerate().for_each(|(port, tensor)| self.state.shapes.set(id.output(port), tensor));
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

    /// Removes a node if nothing reads it, and then those that only it read. Returns how many went.
    pub fn remove_unread(&mut self, id: NodeId, may_go: impl Fn(&Graph, NodeId) -> bool) -> usize {
        let (mut waiting, mut removed) = (vec![id], 0);
        while let Some(id) = waiting.pop() {
            if self.graph.contains(id) && self.graph.readers(id).is_empty() && may_go(&self.graph, id) {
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
        self.push(Edit::Become(id, Box::new(Swap { before, after: (op, inputs) })));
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
        let stale = declared
            .chain([COLOCATION, "_kernel", "_read_only_resource_inputs"])
            .filter(|key| attrs.iter().all(|(own, _)| own != key));
        stale.for_each(|key| self.set_attr(id, key, None));
        self.set_op(id, Op::named(op), inputs);
        attrs.into_iter().for_each(|(key, value)| self.set_attr(id, key, Some(value)));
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

    /// `order` lists the nodes that are in the graph.
    pub fn reorder(&mut self, mut order: Vec<NodeId>) {
        let before = self.graph.order().to_vec();
        order.extend(before.iter().filter(|&&id| !self.graph.contains(id)));
        self.push(Edit::Reorder(Box::new(Swap { before, after: order })));
    }
}

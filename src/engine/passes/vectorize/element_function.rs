//! A map function as the pass lifts it: flat, and with what is known of its arguments and results.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smol_str::SmolStr;

use super::{
    element_facts::ElementFacts,
    flatten::{FlatFunction, port_node},
    functions::unplaced_node,
    plan::{Plan, plan},
};
use crate::engine::{
    infer::{Context, Fact, Tensor},
    ir::{AttrBuf, DType, Graph, Node, NodeId, Output},
};

#[derive(Clone)]
pub struct ElementFunction {
    pub flat: FlatFunction,
    /// The first arguments, which make up one element.
    pub components: Vec<Tensor>,
    /// What holds in every run for the other arguments.
    pub captures: Vec<Fact>,
    pub results: Vec<Tensor>,
    /// The names of the nodes that draw unseeded numbers, in themselves or in a function that they call.
    pub random_nodes: HashSet<SmolStr>,
}

/// What an argument or a result of a rearranged function stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Port {
    /// A tensor of the original function.
    Own(Output),
    /// A component that the function only passes on. The number tells it from the others.
    Passed(usize),
}

type Ports = Vec<(Port, Tensor)>;

impl ElementFunction {
    pub fn facts(&self, context: &Context) -> ElementFacts {
        let of_component =
            |tensor: &Tensor| Fact { dtype: tensor.dtype, shape: tensor.shape.clone(), ..Fact::default() };
        let arguments = self.components.iter().map(of_component).chain(self.captures.iter().cloned()).collect_vec();
        let results = self.results.iter().map(|tensor| tensor.shape.clone()).collect_vec();
        ElementFacts::infer(context, &self.flat, &arguments, &results)
    }

    pub fn plan(&self, facts: &ElementFacts) -> Plan {
        plan(&self.flat, facts, self.components.len(), &self.random_nodes)
    }

    /// The function for below a `zip`, which also gets the components of the other datasets and returns them unchanged.
    pub fn passing_on(&self, before: &[Tensor], after: &[Tensor]) -> Self {
        if before.is_empty() && after.is_empty() {
            return self.clone();
        }
        let mut passed: Ports = before
            .iter()
            .chain(after)
            .cloned()
            .enumerate()
            .map(|(index, tensor)| (Port::Passed(index), tensor))
            .collect();
        let after = passed.split_off(before.len());
        let around = |own: Ports| [passed.clone(), own, after.clone()].concat();
        self.rearranged(around(self.component_ports()), around(self.result_ports()))
    }

    /// Two functions that do the same one after the other. The first adds the tensors `drawn` to each element, and the
    /// second reads them from there.
    pub fn split_at(&self, drawn: &[(Output, Tensor)]) -> (Self, Self) {
        let mut between = self.component_ports();
        between.extend(drawn.iter().map(|(output, tensor)| (Port::Own(*output), tensor.clone())));
        (self.rearranged(self.component_ports(), between.clone()), self.rearranged(between, self.result_ports()))
    }

    fn component_ports(&self) -> Ports {
        self.flat.arguments.iter().map(|id| Port::Own(id.output(0))).zip(self.components.iter().cloned()).collect()
    }

    fn result_ports(&self) -> Ports {
        let returned = self.flat.results.iter().filter_map(|&id| self.flat.graph[id].input(0));
        returned.map(Port::Own).zip(self.results.iter().cloned()).collect()
    }

    /// The function from these components to these results, with the same captures.
    fn rearranged(&self, components: Ports, results: Ports) -> Self {
        let old = &self.flat.graph;
        let flat = FlatFunction {
            graph: Graph::default(),
            arguments: Vec::new(),
            results: Vec::new(),
            names: self.flat.names.clone(),
        };
        let mut copy = Rearranging { old, flat, given: HashMap::default(), copies: HashMap::default() };

        let captured = self.flat.arguments[self.components.len()..].iter().zip(&self.captures);
        let captured = captured.map(|(id, fact)| (Port::Own(id.output(0)), fact.dtype));
        for (port, dtype) in components.iter().map(|(port, tensor)| (*port, tensor.dtype)).chain(captured) {
            copy.add_argument(port, dtype);
        }
        copy.copy_what_computes(&results);
        let identities = results.iter().map(|(port, tensor)| copy.identity_for(*port, tensor.dtype)).collect_vec();
        for (index, (identity, (_, tensor))) in identities.into_iter().zip(&results).enumerate() {
            let name = copy.flat.names.take("result");
            let result = copy.add(port_node("_Retval", index, &name, tensor.dtype, Some(identity)));
            copy.flat.results.push(result);
        }

        let tensors = |ports: Ports| ports.into_iter().map(|(_, tensor)| tensor).collect();
        Self {
            flat: copy.flat,
            components: tensors(components),
            captures: self.captures.clone(),
            results: tensors(results),
            random_nodes: self.random_nodes.clone(),
        }
    }
}

/// A function in the making. The nodes that it takes over keep their names.
struct Rearranging<'a> {
    old: &'a Graph,
    flat: FlatFunction,
    /// The new arguments.
    given: HashMap<Port, Output>,
    copies: HashMap<NodeId, NodeId>,
}

impl Rearranging<'_> {
    fn add(&mut self, node: Node) -> NodeId {
        let id = self.flat.graph.reserve(node);
        self.flat.graph.insert(id);
        id
    }

    fn add_argument(&mut self, port: Port, dtype: DType) {
        let name = match port {
            Port::Own(tensor) if self.old[tensor.node].is("_Arg") => self.old[tensor.node].name.clone(),
            Port::Own(_) => self.flat.names.take("drawn"),
            Port::Passed(_) => self.flat.names.take("zipped"),
        };
        let argument = self.add(port_node("_Arg", self.flat.arguments.len(), &name, dtype, None));
        self.flat.arguments.push(argument);
        self.given.insert(port, argument.output(0));
    }

    fn copy_what_computes(&mut self, results: &Ports) {
        let old = self.old;
        let mut is_needed = vec![false; old.id_bound()];
        for (port, _) in results {
            if let Port::Own(tensor) = port {
                is_needed[tensor.node.index()] = true;
            }
        }
        // A node's outputs are arguments either all or not at all.
        let is_given = |id: NodeId| self.given.contains_key(&Port::Own(id.output(0)));
        let mut needed = Vec::new();
        for id in old.ids().rev() {
            if is_needed[id.index()] && !is_given(id) {
                needed.push(id);
                for input in old[id].inputs() {
                    is_needed[input.node.index()] = true;
                }
            }
        }
        for id in needed.into_iter().rev() {
            // A control input from a node that is now an argument is left out: that node has run already.
            let inputs = old[id].inputs().iter().filter_map(|&input| self.tensor(Port::Own(input))).collect_vec();
            let copy = self.add(old[id].reading(inputs));
            self.copies.insert(id, copy);
        }
    }

    fn tensor(&self, port: Port) -> Option<Output> {
        match (self.given.get(&port), port) {
            (Some(&argument), _) => Some(argument),
            (None, Port::Own(tensor)) => Some(tensor.of(*self.copies.get(&tensor.node)?)),
            (None, Port::Passed(_)) => None,
        }
    }

    /// An `Identity` of the tensor that nothing else reads.
    fn identity_for(&mut self, port: Port, dtype: DType) -> Output {
        let tensor = self.tensor(port);
        if let Some(tensor) = tensor
            && self.flat.graph[tensor.node].is("Identity")
        {
            return tensor;
        }
        let name = self.flat.names.take("Identity");
        self.add(unplaced_node(&name, "Identity", tensor).with_attr("T", AttrBuf::dtype(dtype))).output(0)
    }
}

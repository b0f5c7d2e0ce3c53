//! Applies the shape rule of one node, and infers the functions that the node calls.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use foldhash::HashMap;
use smol_str::SmolStr;

use super::{
    Fact, Facts, OpFacts, View,
    fact::KnownFacts,
    propagation::{InferNode, Propagation},
    shape_rules::control,
    site::{Callees, RuleResult, Site},
};
use crate::engine::{
    ir,
    ir::{
        BodyKind, DType, Definition, Function, Graph, Model, Node, NodeId, RECORDED_SHAPES, SharedConstant,
        proto::OpDef,
    },
};

/// Deeper calls give unknown results.
const MAX_CALL_DEPTH: usize = 24;
/// A function is inferred for this many different argument lists, and then only for unknown arguments.
const MAX_SPECIALIZATIONS: usize = 32;
/// A node with more outputs than this is wide.
const MAX_NARROW_OUTPUTS: usize = 16;
/// An attribute can ask for billions of outputs, so the outputs of wide nodes are tracked only up to this total.
const MAX_WIDE_OUTPUTS: usize = 1 << 21;

/// What a function gives for one list of arguments.
struct Specialization {
    arguments: Vec<Fact>,
    results: Rc<[Fact]>,
}

/// What all nodes of one inference share: the view, the limits, and the results of the calls so far.
pub struct Context<'a> {
    pub model: &'a Model,
    pub view: View,
    wide_outputs_left: Cell<usize>,
    call_stack: RefCell<Vec<String>>,
    /// By the function's name.
    specializations: RefCell<HashMap<String, Vec<Specialization>>>,
    /// By the name of a function that a pass has copied: the name of the original.
    originals: HashMap<SmolStr, SmolStr>,
    shared_constants: RefCell<HashMap<SharedConstant, Facts>>,
}

impl<'a> Context<'a> {
    pub fn new(model: &'a Model, view: View) -> Self {
        Self {
            model,
            view,
            wide_outputs_left: Cell::new(MAX_WIDE_OUTPUTS),
            call_stack: RefCell::default(),
            specializations: RefCell::default(),
            originals: HashMap::default(),
            shared_constants: RefCell::default(),
        }
    }

    /// A copy of a function gives what the original does, however the copy has been edited.
    pub(super) fn with_copies_in(self, graph: &Graph) -> Self {
        let copies = graph.bodies_of(BodyKind::Copy).map(|body| graph.body(body));
        Self { originals: copies.map(|body| (body.name.clone(), body.origin.clone())).collect(), ..self }
    }

    /// The facts by node, for a graph that is not the model's. `amend` supplies the facts of the graph's arguments.
    pub fn facts(&self, graph: &Graph, amend: impl Fn(NodeId, &mut Facts)) -> Vec<Facts> {
        let mut propagation = Propagation::new(graph);
        propagation.visit_all(graph, None, self.rules_then(graph, amend));
        propagation.into_facts(graph)
    }

    /// Infers a node by its shape rule, and then lets `amend` change the node's outputs.
    pub(super) fn rules_then(&self, graph: &Graph, amend: impl Fn(NodeId, &mut Facts)) -> impl InferNode {
        move |id: NodeId, known: &KnownFacts| {
            let mut result = self.infer_node(graph, id, known);
            amend(id, &mut result.outputs);
            result
        }
    }

    fn infer_node(&self, graph: &Graph, id: NodeId, known: &KnownFacts) -> RuleResult {
        if let Some(constant) = graph[id].shared_constant() {
            let mut constants = self.shared_constants.borrow_mut();
            let outputs = constants.entry(constant).or_insert_with(|| self.apply_rule(graph, id, known).outputs);
            return RuleResult { outputs: outputs.clone(), ..RuleResult::default() };
        }
        self.apply_rule(graph, id, known)
    }

    fn apply_rule(&self, graph: &Graph, id: NodeId, known: &KnownFacts) -> RuleResult {
        let node = &graph[id];
        let signature = self.model.library.signature(&node.op);
        let outputs = self.unknown_outputs(node, signature, known.of(id));
        let site = Site {
            node,
            id,
            view: self.view,
            producer_version: self.model.producer,
            fold_rule: node.op.fold_rule(),
            callees: self,
            known,
            result: RefCell::new(RuleResult { outputs, ..RuleResult::default() }),
        };
        if let Some(rule) = node.op.shape_rule() {
            rule(&site);
        } else if signature.is_some() && node.op.signature().is_none() {
            // The op is the name of a function in the library.
            control::call_named(&site, node.op.name());
        }
        site.result.into_inner()
    }

    /// A fact for each output of a node, with only its dtype. `previous` is from an earlier visit to the node.
    fn unknown_outputs(&self, node: &Node, signature: Option<&OpDef>, previous: Option<&Facts>) -> Facts {
        if node.op.fixed_output_count() == Some(1)
            && let Some([only]) = signature.map(|signature| &signature.output_arg[..])
        {
            return [Fact::of_dtype(ir::argument_dtype(only, node))].into();
        }
        let limit = match previous {
            Some(previous) => previous.len(),
            None => self.wide_outputs_left.get().max(MAX_NARROW_OUTPUTS),
        };
        let dtypes = match signature {
            Some(signature) => ir::tensor_dtypes(&signature.output_arg, node, limit),
            // The outputs of an unknown op can only be counted in the shapes that the file recorded.
            None => node.own_attr(RECORDED_SHAPES).map(|shapes| shapes.shapes().map(|_| DType::default()).collect()),
        };
        let outputs: Facts = dtypes.unwrap_or_default().into_iter().map(Fact::of_dtype).collect();
        if previous.is_none() && outputs.len() > MAX_NARROW_OUTPUTS {
            self.wide_outputs_left.set(self.wide_outputs_left.get().saturating_sub(outputs.len()));
        }
        outputs
    }

    /// The results of an earlier call. Once a function has its fill of specializations, new `arguments` are first
    /// reduced to their dtypes.
    fn earlier_results(&self, name: &str, arguments: &mut [Fact]) -> Option<Rc<[Fact]>> {
        let specializations = self.specializations.borrow();
        let earlier = specializations.get(name)?;
        let results_for = |arguments: &[Fact]| {
            let specialization = earlier.iter().find(|specialization| specialization.arguments == arguments)?;
            Some(specialization.results.clone())
        };
        let results = results_for(arguments);
        if results.is_some() || earlier.len() < MAX_SPECIALIZATIONS {
            return results;
        }
        for fact in arguments.iter_mut() {
            *fact = Fact::of_dtype(fact.dtype);
        }
        results_for(arguments)
    }

    /// False for a call that is too deep or recursive.
    fn may_enter(&self, name: &str) -> bool {
        let call_stack = self.call_stack.borrow();
        call_stack.len() < MAX_CALL_DEPTH && call_stack.iter().all(|caller| caller != name)
    }

    fn infer_results(&self, definition: &Definition, arguments: &[Fact]) -> Rc<[Fact]> {
        // The arguments are the body's first nodes.
        let supply_arguments = |id: NodeId, outputs: &mut Facts| {
            if let Some(argument) = arguments.get(id.index()) {
                *outputs = [argument.clone()].into();
            }
        };
        let graph = &definition.graph;
        let mut propagation = Propagation::new(graph);
        propagation.visit_all(graph, None, self.rules_then(graph, supply_arguments));

        let facts = definition.results.iter().map(|&result| propagation.fact(result?));
        facts.map(|fact| fact.cloned().unwrap_or_default()).collect()
    }
}

/// A frozen copy of a function is given a value where the original takes a variable's handle and reads it.
fn treat_values_as_handles(function: &Function, arguments: &mut [Fact]) {
    for (fact, parameter) in arguments.iter_mut().zip(&function.signature.input_arg) {
        if parameter.r#type == DType::RESOURCE.number() && fact.dtype != DType::RESOURCE {
            fact.handle_shapes = Some([fact.shape.clone()].into());
        }
    }
}

impl Callees for Context<'_> {
    fn call(&self, name: &str, mut arguments: Vec<Fact>) -> Option<Rc<[Fact]>> {
        let name = self.originals.get(name).map_or(name, SmolStr::as_str);
        let function = self.model.library.get(name)?;
        let definition = self.model.library.body(function)?;
        if definition.arguments.len() != arguments.len() {
            return None;
        }
        treat_values_as_handles(function, &mut arguments);
        if let Some(results) = self.earlier_results(name, &mut arguments) {
            return Some(results);
        }
        if !self.may_enter(name) {
            return None;
        }

        self.call_stack.borrow_mut().push(name.to_owned());
        let results = self.infer_results(definition, &arguments);
        self.call_stack.borrow_mut().pop();

        let specialization = Specialization { arguments, results: results.clone() };
        self.specializations.borrow_mut().entry(name.to_owned()).or_default().push(specialization);
        Some(results)
    }
}

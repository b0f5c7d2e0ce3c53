//! Will `jit_compile=True` work? It lists every node that XLA would refuse, where TensorFlow stops at the first.
//!
//! Nothing is clustered then: the function compiles whole, or its call fails. So only the test for a kernel applies,
//! and none of the reasons for which auto-clustering leaves out what XLA could compile.

use std::{collections::VecDeque, fmt};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smol_str::SmolStr;

use crate::{
    base::words,
    engine::{
        infer::calls::calls_of,
        ir::{
            DType, Definition, Function, Graph, Library, Model, Node, NodeId, Output, RECORDED_SHAPES, Roles, Shape,
            ancestors, sorted_near_file_order, tensor_dtypes,
        },
        passes::{
            cluster::{
                core,
                xla::{Platform, XlaOp, check_kernel},
            },
            refusal::Refusal,
        },
        trace::Code,
    },
};

/// `tf.saved_model.save` wraps the user's function in one of this name.
const SIGNATURE_WRAPPER: &str = "__inference_signature_wrapper";
/// A function is searched for at most this many choices of constant arguments. Any later call counts as having none.
const MOST_VISITS: usize = 16;
/// An attribute may claim any number of outputs.
const MOST_OUTPUTS: usize = 1 << 16;
/// A path of more calls than this is cut short at its start.
const LONGEST_PATH: usize = 100;

/// A node of the file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// `None` for the main graph.
    pub function: Option<SmolStr>,
    pub node: SmolStr,
}

/// `function/node`, as `explain` takes it.
impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.function {
            Some(function) => write!(f, "{function}/{}", self.node),
            None => f.write_str(&self.node),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Refused {
    pub site: Site,
    pub op: SmolStr,
    pub code: &'static Code,
    /// Completes "…, because …".
    pub because: String,
    /// The calls that lead to the node's function, outermost first.
    pub path: Vec<Site>,
}

#[derive(Clone, Debug, Default)]
pub struct JitVerdict {
    /// The function that was asked about. `None` for the fetches.
    pub function: Option<SmolStr>,
    /// The outermost first.
    pub refused: Vec<Refused>,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no function `{name}`{}", words::did_you_mean(closest.as_deref()))]
pub struct NoSuchFunction {
    name: String,
    closest: Option<String>,
}

impl JitVerdict {
    pub fn compiles(&self) -> bool {
        self.refused.is_empty()
    }

    /// One sentence.
    pub fn summary(&self) -> String {
        let subject = match &self.function {
            Some(function) => format!("`{function}`"),
            None => "the fetches".to_owned(),
        };
        match self.refused.len() {
            0 => format!("XLA has a kernel for every node of {subject}."),
            count => format!("XLA would refuse {} of {subject}.", words::count(count, "node")),
        }
    }

    /// For a function that computes the fetches from the feeds, and captures the variables.
    pub fn of_fetches(model: &Model, roles: &Roles) -> Self {
        let graph = &model.graph;
        let mut is_needed = vec![false; graph.id_bound()];
        let mut waiting = roles.fetches.clone();
        while let Some(id) = waiting.pop() {
            if !std::mem::replace(&mut is_needed[id.index()], true) && !roles.is_fed(id) {
                waiting.extend(graph[id].inputs().iter().map(|input| input.node));
            }
        }

        let mut search = Search::new(model);
        let is_folded =
            folded(graph, |id| roles.is_fed(id).then_some(false), |tensor| has_recorded_shape(graph, tensor));
        let callee_level = if model.meta.signatures.is_empty() { Level::Inlined } else { Level::Compiled };
        for id in graph.ids().filter(|id| is_needed[id.index()] && !is_folded[id.index()]) {
            let node = &graph[id];
            let site = Site { function: None, node: node.name.clone() };
            if roles.is_fed(id) {
                search.check_port(site, "_Arg", node.dtype_attr("dtype").unwrap_or_default(), None);
            } else if !is_captured(node) {
                search.check_node(site, node, &is_folded, None, callee_level);
            }
        }
        // The results of a signature are tested in its function.
        if callee_level == Level::Inlined {
            for &fetch in &roles.outputs {
                let node = &graph[fetch.node];
                let dtypes = node.op.signature().and_then(|op| tensor_dtypes(&op.output_arg, node, MOST_OUTPUTS));
                if let Some(&dtype) = dtypes.unwrap_or_default().get(fetch.port()) {
                    search.check_port(Site { function: None, node: node.name.clone() }, node.op.name(), dtype, None);
                }
            }
        }
        search.finish(None)
    }

    /// `name` is the function's in the library, or the one that it has in Python.
    pub fn of_function(model: &Model, name: &str) -> Result<Self, NoSuchFunction> {
        let functions = model.library.functions();
        let has_python_name = |function: &&Function| {
            let traced = function.signature.name.strip_prefix("__inference_").and_then(|rest| rest.rsplit_once('_'));
            traced.is_some_and(|(python_name, _)| python_name == name)
        };
        let Some(function) = model.library.get(name).or_else(|| functions.iter().find(has_python_name)) else {
            let names = functions.iter().map(|function| function.signature.name.as_str());
            let closest =
                words::closest(name, names.clone()).or_else(|| names.clone().find(|known| known.contains(name)));
            return Err(NoSuchFunction { name: name.to_owned(), closest: closest.map(str::to_owned) });
        };
        let mut search = Search::new(model);
        search.enqueue(Visit { function, caller: None, level: Level::Compiled, is_constant: Vec::new() });
        Ok(search.finish(Some(function.signature.name.as_str().into())))
    }
}

/// A variable or a table in the main graph reaches the function as a handle.
fn is_captured(node: &Node) -> bool {
    let outputs = node.op.signature().map_or(&[][..], |op| &op.output_arg);
    node.data_inputs().is_empty() && matches!(outputs, [only] if DType::of_argument(only) == DType::RESOURCE)
}

/// What TensorFlow does with a function before it looks for kernels.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Level {
    /// The function that it is asked to compile. Even an unused node counts.
    Compiled,
    /// A function that is called. It is inlined, its unused nodes go, and constants reach into it.
    Inlined,
    /// A branch, or the condition or body of a loop. Even an unused node counts.
    Branch,
}

/// A call, and the index of the call that leads to its function.
struct Step {
    site: Site,
    caller: Option<usize>,
}

struct Visit<'a> {
    function: &'a Function,
    caller: Option<usize>,
    level: Level,
    /// By argument. Those past its end are not constant.
    is_constant: Vec<bool>,
}

/// A breadth-first search, so that each node is reported under a shortest path.
struct Search<'a> {
    model: &'a Model,
    /// By function: how it has been visited.
    seen: HashMap<&'a str, HashSet<(Level, Vec<bool>)>>,
    waiting: VecDeque<Visit<'a>>,
    steps: Vec<Step>,
    refused: Vec<Refused>,
}

impl<'a> Search<'a> {
    fn new(model: &'a Model) -> Self {
        Self { model, seen: HashMap::default(), waiting: VecDeque::new(), steps: Vec::new(), refused: Vec::new() }
    }

    fn enqueue(&mut self, mut visit: Visit<'a>) {
        let seen = self.seen.entry(&visit.function.signature.name).or_default();
        if seen.len() >= MOST_VISITS || visit.level == Level::Branch {
            visit.is_constant.clear();
        }
        if seen.insert((visit.level, visit.is_constant.clone())) {
            self.waiting.push_back(visit);
        }
    }

    fn finish(mut self, asked: Option<SmolStr>) -> JitVerdict {
        while let Some(visit) = self.waiting.pop_front() {
            self.check_function(&visit);
        }
        let refused = self.refused.into_iter().unique_by(|refused| refused.site.clone()).collect();
        JitVerdict { function: asked, refused }
    }

    fn refuse(&mut self, site: Site, op: &str, refusal: Refusal, caller: Option<usize>) {
        let steps = std::iter::successors(caller, |&step| self.steps[step].caller).take(LONGEST_PATH);
        let mut path = steps.map(|step| self.steps[step].site.clone()).collect_vec();
        path.reverse();
        self.refused.push(Refused {
            site,
            op: op.into(),
            code: refusal.code,
            because: refusal.because.into_owned(),
            path,
        });
    }

    /// `is_folded` is for the node's own body. `callee_level` is that of the function that the node may call.
    fn check_node(&mut self, site: Site, node: &Node, is_folded: &[bool], caller: Option<usize>, callee_level: Level) {
        let library = &self.model.library;
        let calls = calls_of(node);
        let is_call = is_call(library, node);
        if !is_call && let Err(refusal) = check_kernel(node, Platform::Cpu) {
            self.refuse(site.clone(), node.op.name(), refusal, caller);
        }
        if calls.is_empty() || (node.op.signature().is_none() && !is_call) {
            return;
        }
        self.steps.push(Step { site: site.clone(), caller });
        for call in calls {
            let Some(function) = library.get(call.function).filter(|function| library.body(function).is_some()) else {
                let because = format!("its function `{}` is missing or damaged", call.function);
                self.refuse(site.clone(), node.op.name(), Refusal::new(&core::codes::NOT_SUPPORTED, because), caller);
                continue;
            };
            self.enqueue(Visit {
                function,
                caller: Some(self.steps.len() - 1),
                level: if call.is_plain() { callee_level } else { Level::Branch },
                is_constant: node.data_inputs().iter().map(|input| is_folded[input.node.index()]).collect(),
            });
        }
    }

    fn check_port(&mut self, site: Site, op: &str, dtype: DType, caller: Option<usize>) {
        if dtype == DType::STRING {
            let because = "a compiled function can neither take nor return a string";
            self.refuse(site, op, Refusal::new(&core::codes::FAILED_TYPE, because), caller);
        }
    }

    fn check_function(&mut self, &Visit { function, caller, level, ref is_constant }: &Visit<'a>) {
        let library = &self.model.library;
        let Some(definition) = library.body(function) else { return };
        let signature = &function.signature;
        let site = |node: &str| Site { function: Some(signature.name.as_str().into()), node: node.into() };
        let is_wrapper = signature.name.starts_with(SIGNATURE_WRAPPER);
        // The arguments of a signature's function have been tested as feeds.
        if caller.is_none() {
            for argument in &signature.input_arg {
                self.check_port(site(&argument.name), "_Arg", DType::of_argument(argument), caller);
            }
        }
        if level == Level::Compiled && !is_wrapper {
            for result in &signature.output_arg {
                self.check_port(site(&result.name), "_Retval", DType::of_argument(result), caller);
            }
        }

        // The first nodes of a function are its arguments.
        let graph = &definition.graph;
        let declared = function.declared_shapes();
        let is_constant_argument = |id: NodeId| graph[id].is_port().then(|| is_constant.get(id.index()) == Some(&true));
        let has_static_shape = |tensor: Output| match declared.get(tensor.node.index()) {
            Some(shape) => shape.as_ref().is_some_and(Shape::is_static),
            None => has_recorded_shape(graph, tensor),
        };
        let is_folded = folded(graph, is_constant_argument, has_static_shape);
        let is_used = used(definition);
        for id in graph.ids().filter(|&id| !graph[id].is_port()) {
            let node = &graph[id];
            let counts = match (is_used[id.index()], level) {
                (true, _) => !is_folded[id.index()],
                (false, Level::Inlined) => false,
                (false, Level::Compiled | Level::Branch) => !is_call(library, node),
            };
            // An Identity of a string only hands on an argument or a result, and the fault is reported there.
            if counts && !(node.is("Identity") && node.dtype_attr("T") == Some(DType::STRING)) {
                self.check_node(
                    site(&node.name),
                    node,
                    &is_folded,
                    caller,
                    if is_wrapper { level } else { Level::Inlined },
                );
            }
        }
    }
}

fn is_call(library: &Library, node: &Node) -> bool {
    calls_of(node).iter().any(|call| call.is_plain() && library.get(call.function).is_some())
}

/// By node: whether a result or a side effect depends on it.
fn used(definition: &Definition) -> Vec<bool> {
    let graph = &definition.graph;
    let results = definition.results.iter().flatten().map(|result| result.node);
    let is_stateful = |&id: &NodeId| graph[id].op.signature().is_some_and(|op| op.is_stateful);
    ancestors(graph, results.chain(definition.control_outputs.iter().copied()).chain(graph.ids().filter(is_stateful)))
}

fn has_recorded_shape(graph: &Graph, tensor: Output) -> bool {
    let recorded = graph[tensor.node].own_attr(RECORDED_SHAPES).and_then(|shapes| shapes.shapes().nth(tensor.port()));
    recorded.is_some_and(|shape| shape.is_static())
}

/// By node: whether constant folding replaces it before XLA sees it. `given` has the answer for the inputs of the body.
fn folded(
    graph: &Graph,
    given: impl Fn(NodeId) -> Option<bool>,
    has_static_shape: impl Fn(Output) -> bool,
) -> Vec<bool> {
    let mut is_folded = vec![false; graph.id_bound()];
    for id in sorted_near_file_order(graph).order {
        let node = &graph[id];
        let reads_only_shapes = XlaOp::of(&node.op).metadata;
        let is_known =
            |&input: &Output| is_folded[input.node.index()] || (reads_only_shapes && has_static_shape(input));
        let is_stateless = node.op.is_pure() || node.is("PartitionedCall");
        is_folded[id.index()] = given(id).unwrap_or_else(|| is_stateless && node.data_inputs().iter().all(is_known));
    }
    is_folded
}

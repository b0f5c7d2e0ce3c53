//! Small graphs in a few lines each.

use std::{fmt::Write, sync::atomic::AtomicBool};

use itertools::Itertools;
use passlens::unstable::{
    engine::{
        driver::{Config, Run, run},
        ir::{Graph, Model, Op},
        passes::{pass::Pass, registry},
    },
    formats,
    formats::Encoding,
};

pub use crate::invariants::checked_run;

pub const EXAMPLE: &str = include_str!("../../assets/examples/residual_block.pbtxt");

fn dims(shape: &str) -> String {
    shape
        .split('x')
        .filter(|size| !size.is_empty())
        .map(|size| format!("dim {{ size: {} }} ", size.replace('?', "-1")))
        .join("")
}

/// Expands lines of `name Op inputs… key=value…` to the text format.
///
/// A value is `3`, `true`, `[1,2]`, `DT_HALF`, `<2x3>` or a word. Inputs that are written `[1,2]`, `[1,2]L` (int64),
/// `[1,2,3,4]<2x2>`, `3` or `<3x3>` (floats) become constants. `T` is float unless given, `N` counts the inputs, windows
/// and strides are 1, and a variable is shared under its own name.
pub fn pbtxt(lines: &str) -> String {
    let mut text = String::from("versions { producer: 2474 }\n");
    for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (given, words): (Vec<_>, Vec<_>) = line.split_whitespace().partition(|word| word.contains('='));
        let (name, op, inputs) = (words[0], words[1], &words[2..]);
        let mut node = format!("node {{ name: \"{name}\" op: \"{op}\"");
        for (index, &input) in inputs.iter().enumerate() {
            let constant = format!("{name}/{index}");
            let value = literal(input).inspect(|(dtype, value)| {
                let attrs = format!("attr {{ key: \"dtype\" value {{ type: {dtype} }} }} attr {{ key: \"value\" value {{ tensor {{ dtype: {dtype} {value} }} }} }}");
                writeln!(text, "node {{ name: \"{constant}\" op: \"Const\" {attrs} }}").unwrap();
            });
            write!(node, " input: \"{}\"", if value.is_some() { &constant } else { input }).unwrap();
        }

        let ones = if op.contains("3D") { "[1,1,1,1,1]" } else { "[1,1,1,1]" };
        let count = (inputs.len() - usize::from(op.starts_with("Concat"))).to_string();
        let usual = [
            ("T", "DT_FLOAT"),
            ("dtype", "DT_FLOAT"),
            ("Index", "DT_INT32"),
            ("N", &count),
            ("strides", ones),
            ("ksize", ones),
            ("padding", "SAME"),
            ("shared_name", name),
        ];
        let declares = |key: &str, kind: &str| {
            Op::named(op)
                .signature()
                .is_some_and(|op| op.attr.iter().any(|attr| attr.name == key && attr.r#type != kind))
        };
        let given = given.iter().map(|attr| attr.split_once('=').unwrap());
        for (key, value) in
            given.chain(usual.into_iter().filter(|(key, _)| declares(key, "list(type)"))).unique_by(|attr| attr.0)
        {
            match key {
                "device" => write!(node, " device: \"{value}\"").unwrap(),
                _ => write!(node, " attr {{ key: \"{key}\" value {{ {} }} }}", attr_value(key, value)).unwrap(),
            }
        }
        writeln!(text, "{node} }}").unwrap();
    }
    text
}

fn literal(word: &str) -> Option<(&'static str, String)> {
    let (word, dtype, field) = match word.strip_suffix('L') {
        Some(list) if list.ends_with(']') => (list, "DT_INT64", "int64_val"),
        _ => (word, "DT_INT32", "int_val"),
    };
    let (values, shape) =
        word.split_once('<').map_or((word, None), |(values, shape)| (values, shape.strip_suffix('>')));
    match (values, shape) {
        ("", Some(shape)) => Some(("DT_FLOAT", format!("tensor_shape {{ {} }} float_val: 0.5", dims(shape)))),
        _ if values.starts_with('[') => {
            let length = values.split(',').count().to_string();
            Some((dtype, format!("tensor_shape {{ {} }} {field}: {values}", dims(shape.unwrap_or(&length)))))
        }
        _ => values.parse::<i64>().ok().map(|value| (dtype, format!("{field}: {value}"))),
    }
}

fn attr_value(key: &str, value: &str) -> String {
    match value.as_bytes() {
        [b'<', ..] if key.ends_with("shapes") => format!("list {{ shape {{ {} }} }}", dims(&value[1..value.len() - 1])),
        [b'<', ..] => format!("shape {{ {} }}", dims(&value[1..value.len() - 1])),
        [b'[', b'D', ..] => format!("list {{ type: {value} }}"),
        [b'[', ..] => format!("list {{ i: {value} }}"),
        [b'D', b'T', b'_', ..] => format!("type: {value}"),
        [b'@', ..] => format!("func {{ name: \"{}\" }}", &value[1..]),
        b"true" | b"false" => format!("b: {value}"),
        _ if value.parse::<i64>().is_ok() => format!("i: {value}"),
        _ => format!("s: \"{value}\""),
    }
}

pub fn parse(text: impl Into<Vec<u8>>) -> Model {
    formats::parse_model(text.into().into()).unwrap()
}

pub fn model(lines: &str) -> Model {
    parse(pbtxt(lines))
}

pub fn encode(model: &Model, graph: &Graph, encoding: Encoding) -> Vec<u8> {
    let mut bytes = Vec::new();
    formats::encode_graph(model, graph, encoding, &mut bytes).unwrap();
    bytes
}

/// `name=Op(inputs)` for each node.
pub fn wiring(graph: &Graph) -> String {
    let inputs = |id| graph[id].inputs().iter().map(|&input| graph.spell(input)).format(" ");
    graph.ids().map(|id| format!("{}={}({})", graph[id].name, graph[id].op, inputs(id))).join(" ")
}

/// `[code] message` for each remark.
pub fn said(run: &Run) -> String {
    run.trace.remarks.iter().map(|remark| format!("[{}] {}\n", remark.code.id, remark.message)).join("")
}

pub fn run(model: &Model, config: &Config) -> Run {
    run::run(model, config, &AtomicBool::new(false)).unwrap()
}

/// A random network of `size` layers, in scopes, with branches, control edges and loops.
pub fn random_network(seed: u64, size: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut lines = String::from("x Placeholder shape=<?x4x6x8>\n");
    let mut images = vec!["x".to_owned()];
    for index in 0..size {
        let recent = images[images.len().saturating_sub(random.usize(1..4))].clone();
        let (a, b) = (recent, random.choice(&images).unwrap());
        let n = format!("{}n{index}", ["", "s/", "s/t/", "u/"][(index / 6 + usize::from(random.u8(..9) == 0)) % 4]);
        lines += &match random.u8(..16) {
            0..4 => format!("{n} Conv2D {a} <3x3x8x8>"),
            4 => format!("{n} BiasAdd {a} <8>"),
            5 => format!("{n} Relu {a} ^{b}"),
            6 => format!("{n} AddV2 {a} {b}"),
            7 => format!("{n} Mul <{}> {a}", random.choice(["", "8", "6x8"]).unwrap()),
            8 => format!("{n} Softmax {a}"),
            9 => format!("{n}a Split 3 {a} num_split=2\n{n} ConcatV2 {n}a:1 {n}a -1"),
            10 => format!("{n}a Mean {a} [1,2] keep_dims=true\n{n} Sub {b} {n}a"),
            11 => format!("{n}a Shape {a}\n{n}b Fill {n}a <>\n{n} AddN {n}b {b} {a}"),
            12 => format!(
                "{n}a Transpose {a} [0,3,1,2]\n{n}b Pad {n}a [0,0,0,0,0,0,0,0]<4x2>\n{n} Transpose {n}b [0,2,3,1]"
            ),
            13 => format!("{n} MaxPool {a} device=/cpu:0"),
            14 => format!("{n}a Pad {a} [0,0,1,1,0,0,0,0]<4x2>\n{n} Slice {n}a [0,1,0,0] [-1,4,6,8]"),
            _ => while_loop(&n, &a, &format!("{n}/body Conv2D {n}/switch:1 {n}/filter")),
        };
        lines.push('\n');
        images.push(n);
    }
    lines
}

/// A Switch/Merge loop whose result is `name`. `body` defines `name/body` from `name/switch:1` and `name/filter`.
pub fn while_loop(name: &str, initial: &str, body: &str) -> String {
    format!(
        "{name}/enter Enter {initial} frame_name={name}
         {name}/filter Enter <1x1x8x8> frame_name={name} is_constant=true
         {name}/merge Merge {name}/enter {name}/next
         {name}/test Opaque ^{name}/merge
         {name}/switch Switch {name}/merge {name}/test
         {body}
         {name}/next NextIteration {name}/body
         {name} Exit {name}/switch"
    )
}

/// A library with one function of float tensors. Its lines are as for [`pbtxt`], with inputs as a function spells them.
pub fn function(name: &str, arguments: &str, lines: &str, results: &str) -> String {
    let port = |kind, name: &str| format!("{kind}_arg {{ name: \"{name}\" type: DT_FLOAT }}");
    let arguments = arguments.split_whitespace().map(|name| port("input", name)).join(" ");
    let (mut outputs, mut returns) = (String::new(), String::new());
    for (index, tensor) in results.split_whitespace().enumerate() {
        outputs += &port("output", &format!("result{index}"));
        returns += &format!("ret {{ key: \"result{index}\" value: \"{tensor}\" }}");
    }
    let nodes = pbtxt(lines).lines().skip(1).map(|line| line.replacen("node", "node_def", 1)).join("\n");
    format!("library {{ function {{ signature {{ name: \"{name}\" {arguments} {outputs} }} {nodes} {returns} }} }} \n")
}

/// Text allows only one library.
pub fn with_one_library(text: &str) -> String {
    text.replace("} } \nlibrary { function", "} function")
}

/// `source.map(f).batch(n)`, where `f` takes `x` and returns `y`. The shapes are those of one element.
pub fn pipeline(from: &str, lines: &str, to: &str) -> String {
    let types = "output_types=[DT_FLOAT]";
    let graph = format!(
        "source RangeDataset size size size {types} output_shapes=<{from}>
         map MapDataset source f=@f Targuments=[] {types} output_shapes=<{to}>
         size Placeholder dtype=DT_INT64 shape=<>
         batch BatchDataset map size {types} output_shapes=<?x{to}>
         dataset _Retval batch T=DT_VARIANT index=0"
    );
    pbtxt(&graph) + &function("f", "x", lines, "y")
}

pub fn pass(name: &str) -> &'static Pass {
    registry::named(name).unwrap()
}

//! Reading and writing.

use std::io::Write;

use expect_test::expect;
use flate2::{Compression, write::GzEncoder};
use itertools::Itertools;
use passlens::unstable::{
    engine::{
        driver::Config,
        ir::{Container, Model, Role, wire},
    },
    formats,
    formats::{Encoding, config_file, schema::DESCRIPTORS},
};
use prost_reflect::{DescriptorPool, DynamicMessage};

use crate::support::{EXAMPLE, encode, model, parse, pbtxt, run};

fn binary(model: &Model) -> Vec<u8> {
    encode(model, &model.graph, Encoding::Binary)
}

fn field(number: u32, bytes: &[u8]) -> Vec<u8> {
    let mut field = Vec::new();
    wire::put_bytes(&mut field, number, bytes);
    field
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

fn refusal(bytes: impl Into<Vec<u8>>) -> String {
    formats::parse_model(bytes.into().into()).unwrap_err().to_string()
}

#[test]
fn every_form_of_a_graph_reads_the_same() {
    let graph = binary(&parse(EXAMPLE));
    let meta = [field(1, &field(4, b"serve")), field(2, &graph)].concat();
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{EXAMPLE}").encode_utf16().flat_map(bytes).collect_vec();
    for (container, bytes) in [
        (Container::GraphDef, graph.clone()),
        (Container::GraphDef, [gzip(&graph[..100]), gzip(&graph[100..])].concat()),
        (Container::GraphDef, gzip(EXAMPLE.as_bytes())),
        (Container::GraphDef, format!("\u{feff}{EXAMPLE}").into()),
        (Container::GraphDef, utf16(u16::to_le_bytes)),
        (Container::GraphDef, utf16(u16::to_be_bytes)),
        (Container::GraphDef, EXAMPLE.replace('\n', "\r\n").into()),
        (Container::GraphDef, EXAMPLE.replace('\n', "\r").into()),
        (Container::GraphDef, EXAMPLE.replace("  ", "\u{a0}\t").into()),
        (Container::GraphDef, [b"# mod\xe8le\n", EXAMPLE.as_bytes()].concat()),
        (Container::GraphDef, format!("goo.gle/debugstr\n{EXAMPLE}").into()),
        (Container::GraphDef, format!("{EXAMPLE}\x1a").into()),
        (Container::MetaGraph, meta.clone()),
        (Container::MetaGraph, field(2, &graph)),
        (Container::MetaGraph, format!("graph_def {{\n{EXAMPLE}}}").into()),
        (Container::SavedModel, [vec![8, 1], field(2, &meta)].concat()),
        (Container::SavedModel, field(2, &meta)),
        (Container::SavedModel, format!("meta_graphs <graph_def: {{\n{EXAMPLE}}}>").into()),
    ] {
        let read = parse(bytes.clone());
        assert!(read.container == container && binary(&read) == graph, "{}", bytes.escape_ascii());
    }
}

#[test]
fn a_binary_graph_is_recognised_whatever_its_first_bytes_look_like() {
    // The second byte is the first node's length, so it runs through `<`, `{`, `#` and the blanks.
    for length in 1..300 {
        let graph = field(1, &[field(1, "n".repeat(length).as_bytes()), field(2, b"NoOp")].concat());
        assert_eq!(binary(&parse(graph.clone())), graph);
    }
}

#[test]
fn bad_input_is_named() {
    let graph = binary(&parse(EXAMPLE));
    let onnx = [vec![8, 7], field(2, b"pytorch"), field(7, &field(1, &field(4, b"Conv")))].concat();
    let node = |fields: &str| format!("node {{\n  name: 'a'\n  {fields}\n}}\n").into_bytes();
    let with_attr =
        |value: Vec<u8>| field(1, &[field(1, b"a"), field(2, b"NoOp"), field(5, &field(2, &value))].concat());
    let inputs = [
        b"".to_vec(),
        b" \r\n".into(),
        b"# nothing\n".into(),
        graph[..300].into(),
        gzip(&graph)[..80].into(),
        EXAMPLE[..400].into(),
        b"version https://git-lfs.github.com/spec/v1\n".into(),
        b"\n\n<!DOCTYPE html>".into(),
        b"\x1c\0\0\0TFL3\0\0".into(),
        b"\x89HDF\r\n\x1a\n".into(),
        b"PK\x03\x04\x14\0".into(),
        onnx,
        b"{\"modelTopology\": {}}".into(),
        b"item { id: 1 }".into(),
        vec![0; 64],
        field(1, &[field(1, b"a"), field(2, b"NoOp"), field(3, b"\xff")].concat()),
        with_attr((0..2000).fold(Vec::new(), |inner, _| field(10, &field(2, &field(2, &inner))))),
        with_attr(field(7, b"\x12\x09")),
        node("op: \"NoOp"),
        node("op: “NoOp”"),
        node("op: \0"),
        node("inptu: 'b'"),
        node("name: 'b'"),
        node("node { name: 'b' }"),
        node("attr { key: 'T' value { type: DT_FLAOT } }"),
        node("attr { key: 'N' value { i: 1,5 } }"),
        node("attr { key: 'N' value { i: 9223372036854775808 } }"),
        node(&"attr { value { func { ".repeat(5000)),
    ];
    expect![[r#"
        it is empty
        it is empty
        line 2: it is empty but for comments
        it is cut short: it ends in the middle of a field
        it is cut short: the gzip stream ends too early
        line 10: the file is cut short: it ends where `:` belongs
        it is a Git LFS pointer, not the file that it points to; run `git lfs pull`
        it is a web page (HTML), not a model; download the raw file instead
        it is a TensorFlow Lite model; open the model that it was converted from
        it is a Keras file, which only Keras can read; name a Python that has it with --python, or write a SavedModel with `model.export(folder)`
        it is a zip archive, such as a PyTorch file; unpack it if it holds a TensorFlow model
        it is an ONNX model, not a TensorFlow graph
        it is JSON, such as a Keras or TensorFlow.js description; open the SavedModel that it was made from
        line 1: expected the start of a TensorFlow GraphDef, MetaGraph or SavedModel, such as `node`, and found `item`
        it is not a TensorFlow GraphDef, MetaGraph or SavedModel
        node `a` is damaged: a name in it is not valid UTF-8
        node `a` has messages nested deeper than the limit of 100
        node `a` is damaged: it ends in the middle of a field
        line 3: a string is not closed before the end of the line
        line 3: expected a string in quotes, and found `“`
        line 3: expected a string in quotes, and found `\0`
        line 3: NodeDef has no field `inptu`; did you mean `input`?
        line 3: `name` cannot follow `name` here: only one is allowed
        line 3: NodeDef has no field `node`; is a bracket missing, or one too many?
        line 3: `DT_FLAOT` is not a value of `type`; did you mean `DT_FLOAT`?
        line 3: expected a value, and found `}`
        line 3: expected a value of type int64 for `i`, and found `9223372036854775808`
        line 3: messages are nested deeper than the limit of 100
    "#]].assert_eq(&inputs.map(|bytes| refusal(bytes) + "\n").concat());
}

#[test]
fn a_later_field_in_text_is_skipped_with_a_warning() {
    let read = parse("node { name: 'a' op: 'NoOp'\n quantum_flux { level: [1, 2] note: 'x' } }");
    assert_eq!(read.warnings, ["line 2: skipped the unknown field `quantum_flux` (1 time)"]);
    assert_eq!(binary(&read), binary(&parse("node { name: 'a' op: 'NoOp' }")));
}

#[test]
fn text_agrees_with_prost_reflect_both_ways() {
    let text = r#"
        node < name: "a" 'b' op: "Const"; input: ["x", "^y:1"], device: "\303\251"
          attr { key: "s" value: { s: "\x00\377\n\t\"\\\'é" } }
          attr { key: "f" value { list { f: [1.5f, -0, 1e-05, inf, -Infinity, .5, 7.038531e-26] b: [true, False, t] } } }
          attr { key: "i" value { list { i: 0x10 i: -017 i: -9223372036854775808 type: [DT_HALF, 3, DT_FLOAT_REF] } } }
          attr { key: "t" value { tensor { double_val: 0.1 int_val: -1 uint64_val: 18446744073709551615 } } }
          attr { key: "e" value { list { } } } >  # a comment
        library { function { signature { name: "f" } arg_attr { key: 1 value { } } ret { key: "r" value: "v" } } }
        debug_info { frames_by_id { key: 77 value { line: 0 } } }"#;
    let descriptor = DescriptorPool::decode(DESCRIPTORS).unwrap().get_message_by_name("tensorflow.GraphDef").unwrap();
    let theirs = |text: &str| DynamicMessage::parse_text_format(descriptor.clone(), text).unwrap();
    let ours = parse(text);
    let decoded = DynamicMessage::decode(descriptor.clone(), &binary(&ours)[..]).unwrap();
    let printed = String::from_utf8(encode(&ours, &ours.graph, Encoding::Text)).unwrap();
    // TensorFlow reads a float by way of a double, as we do; prost-reflect does not.
    let twice_rounded = format!("{:e}", f64::from("7.038531e-26".parse::<f64>().unwrap() as f32));
    assert_eq!(decoded, theirs(&text.replace("7.038531e-26", &twice_rounded)));
    assert_eq!(decoded, theirs(&printed));
}

#[test]
fn unknown_fields_survive_an_edit_and_text_counts_them() {
    let marker = |text: &[u8]| field(1007, text);
    let plain = binary(&model("c MaxPool <1x2x2x1>\ny Softmax c"));
    let mark = |stored: wire::Field| match stored.number {
        1 => field(1, &[stored.value.bytes().unwrap(), &marker(b"node")].concat()),
        _ => stored.raw.to_vec(),
    };
    let marked = parse([wire::fields(&plain).flat_map(mark).collect(), marker(b"graph")].concat());
    let run = run(&marked, &Config::default());
    let result = encode(&marked, &run.cursor.graph, Encoding::Binary);
    let count = |wanted: Vec<u8>| result.windows(wanted.len()).filter(|bytes| *bytes == wanted).count();
    assert_eq!((run.cursor.graph.node_count(), count(marker(b"node")), count(marker(b"graph"))), (7, 3, 1));
    assert_eq!(formats::encode_graph(&marked, &run.cursor.graph, Encoding::Text, &mut Vec::new()).unwrap(), 4);
}

#[test]
fn weights_are_written_from_the_file_itself() {
    struct Spy(Vec<std::ops::Range<*const u8>>);
    impl Write for Spy {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            if bytes.len() > 4000 {
                self.0.push(bytes.as_ptr_range());
            }
            Ok(bytes.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let weights = format!("attr {{ key: 'value' value {{ tensor {{ float_val: [{}] }} }} }}", ["1"; 1000].join(","));
    let file: bytes::Bytes = binary(&parse(format!(
        "node {{ name: 'w' op: 'Const' {weights} attr {{ key: '_output_shapes' value {{ }} }} }}"
    )))
    .into();
    let model = formats::parse_model(file.clone()).unwrap();
    let (run, mut spy) = (run(&model, &Config::default()), Spy(Vec::new()));
    formats::encode_graph(&model, &run.cursor.graph, Encoding::Binary, &mut spy).unwrap();
    assert_eq!(run.trace.rewrites.len(), 1, "dropping the recorded shapes edits the constant");
    assert!(matches!(&spy.0[..], [only] if file.as_ptr_range().contains(&only.start)));
}

#[test]
fn a_meta_graph_names_the_nodes_to_preserve() {
    let graph = pbtxt("a Neg <>\nb Neg a\nc Neg b\nd Neg c\ne Neg d\nf Neg e");
    let model = parse(format!(
        "graph_def {{ {graph} }}
         signature_def {{ key: 's' value {{ inputs {{ key: 'i' value {{ name: 'a:0' }} }} outputs {{ key: 'o' value {{ name: 'e:0' }} }} }} }}
         saver_def {{ restore_op_name: 'b' save_tensor_name: 'pruned:0' }}
         collection_def {{ key: 'losses' value {{ node_list {{ value: 'c:0' }} }} }}
         collection_def {{ key: 'assets' value {{ any_list {{ value {{ [type.googleapis.com/tensorflow.AssetFileDef] {{ filename: 'v' }} }} }} }} }}"
    ));
    let roles = run(&model, &Config::default()).roles;
    let found = ["a", "b", "c", "d", "e", "f"].map(|name| roles.of(model.graph.named(name).unwrap()));
    assert_eq!(found, [Some(Role::Feed), Some(Role::Kept), Some(Role::Kept), None, Some(Role::Fetch), None]);
    assert_eq!(model.warnings, [""; 0]);
}

/// A config of version 1, with every key. It must open whole in every later release.
const CONFIG: &str = r#"version = 1
passes = ["layout"]
fetch = ["out:0"]
keep = ["a/b"]
target = "gpu:8.6,gpu:6.0"
place = false

[feed]
"in/x" = "1x?x3"
rate = "scalar"

[layout]
strategy = "grappler"
aggressive = true
enforced_layout = "NCHW"
cpu_layout_conversion = "NO_CONVERSION_ON_CPU"
tf32 = false
assume_supported = ""
assume_float16 = false
functions = false
"#;

#[test]
fn a_config_survives_a_round_trip_and_loose_typing() {
    let config = config_file::parse(CONFIG).unwrap();
    assert_eq!(config_file::to_toml(&config), CONFIG);
    let loose = CONFIG
        .replace("\"1x?x3\"", "[1, -1, 3]")
        .replace("[\"out:0\"]", "'out:0'")
        .replace("NCHW", "nchw")
        .replace('\n', "\r\n");
    assert_eq!(config_file::parse(&loose).unwrap(), config);
    assert_eq!(config_file::parse("").unwrap(), Config::default());
}

#[test]
fn a_mistake_in_a_config_has_its_line() {
    let mistakes = [
        "\nfetchs = []",
        "target = 'gpu:0'",
        "\n[layout]\ntf32 = 'maybe'",
        "[feed]\nx = 'big'",
        "passes = [",
        "shiny = 1\nversion = 2",
    ];
    expect![[r#"
        line 2: there is no key `fetchs` (the keys are version, passes, signature, tags, fetch, keep, feed, bind, target, place, edit, compare, series, ignore, profile, inline, freeze, fold, lower, prune, simplify, layout, vectorize, xla, tensorrt, ngraph, plugin); did you mean `fetch`?
        line 1: `gpu:0` is not a target; write cpu, gpu and its compute capability, as in gpu:7.0, or a plugin's device type
        line 3: layout.tf32: `maybe` is not one of true, false
        line 2: `big` is not a shape; write one as 1x224x224x3, with ? for an unknown size
        line 1: unclosed array, expected `]`
        line 2: this passlens reads configs of version 1, not 2
    "#]].assert_eq(&mistakes.map(|text| config_file::parse(text).unwrap_err().to_string() + "\n").concat());
}

#[test]
fn too_many_nodes_are_refused_before_any_is_built() {
    let first = field(1, &[field(1, b"a"), field(2, b"NoOp")].concat());
    assert_eq!(refusal([first, field(1, b"").repeat(4_000_000)].concat()), "it exceeds the limit of 4,000,000 nodes");
}

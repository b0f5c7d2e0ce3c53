//! Comparing two graphs: as a list, and as a walk from one to the other.

use expect_test::expect;
use itertools::Itertools;
use passlens::unstable::{
    engine::{
        diff::{DiffOptions, Difference, Side},
        driver::{Config, Source, parse_passes},
        ir::{Model, problems},
        trace::Step,
    },
    formats,
    formats::Encoding,
};
use serde_json::{Value, json};

use crate::{
    folder::Folder,
    support::{EXAMPLE, encode, function, model, parse, pbtxt, random_network, run},
};

fn difference(a: &Model, b: &Model) -> Difference {
    let [before, after] = [a, b].map(|model| Side::with_all_functions(model, Config::default().endpoints()));
    Difference::between(&before, &after, DiffOptions::default())
}

fn pair(a: &str, b: &str) -> Folder {
    let folder = Folder::with(a);
    folder.write("b.pbtxt", b);
    folder
}

#[test]
fn every_kind_of_difference_is_listed() {
    let folder = pair(
        &pbtxt("x Placeholder shape=<1x4x6x8>\nold Tanh x\nc Conv2D x <1x1x8x8>\ngone Neg c\ny AddV2 gone old"),
        &pbtxt(
            "x Placeholder shape=<1x4x6x8>\nnew Tanh x\nc Conv2D x <1x1x8x8> padding=VALID
             y AddV2 c new\nt Transpose y [0,3,1,2]",
        ),
    );
    let (code, listed, _) = folder.attempt("diff in.pbtxt b.pbtxt");
    assert_eq!(code, Some(1));
    expect![[r#"
        Removed: 1
          - gone (Neg)

        Added: 2
          + t/1 (Const)
          + t (Transpose)

        Changed: 1
          ~ c (Conv2D)
              padding: "SAME" → "VALID"

        Rewired: 1
          ~ y (AddV2)
              input 0: gone → c

        Renamed: 1
            old → new

        The graphs differ: nodes 6 → 7; transposes 0 → 1, copying 0 B → 768 B per run; clusters 0.
    "#]]
    .assert_eq(&listed);
    let json: Value = serde_json::from_str(&folder.attempt("diff in.pbtxt b.pbtxt --json").1).unwrap();
    let lists = ["removed", "changed", "rewired", "renamed", "same"].map(|key| json[key].clone());
    assert_eq!(lists, [json!(["gone"]), json!(["c", "y"]), json!(["y"]), json!({"old": "new"}), json!(false)]);
    assert_eq!(folder.attempt("diff in.pbtxt out.pb").0, Some(2));
}

#[test]
fn a_function_s_own_attributes_are_compared() {
    let plain = pbtxt("y f <2>") + &function("f", "a", "n Neg a", "n:y:0");
    let pinned = plain.replace("ret {", r#"attr { key: "_noinline" value { b: true } } ret {"#);
    let others = difference(&parse(plain), &parse(pinned)).others;
    assert_eq!(others, ["the function f differs in its attribute _noinline"]);
}

#[test]
fn order_defaults_and_encodings_are_no_difference() {
    let constant = |values: &str| {
        format!(
            r#"node {{ name: "k" op: "Const" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }}
               attr {{ key: "value" value {{ tensor {{ dtype: DT_FLOAT tensor_shape {{ dim {{ size: 2 }} }} {values} }} }} }} }}"#
        )
    };
    let first = pbtxt("x Placeholder\ny MatMul x k ^x ^k device=/cpu:0") + &constant("float_val: 1");
    let second = |values| {
        constant(values) + &pbtxt("y MatMul x:0 k ^k ^x transpose_a=false device=/device:CPU:0\nx Placeholder")
    };
    for values in ["float_val: [1, 1]", r#"tensor_content: "\000\000\200?\000\000\200?""#] {
        assert!(pair(&first, &second(values)).run("diff in.pbtxt b.pbtxt").starts_with("The graphs are the same"));
    }
    assert_eq!(difference(&parse(first), &parse(second("float_val: [1, 2]"))).changed[0].node.name, "k");
}

#[test]
fn a_comparison_ends_with_the_second_graphs_shapes() {
    let folder = Folder::with(&pbtxt("x Placeholder shape=<?x?x?x3>\nc Conv2D x <1x1x3x8>\ny Identity c"));
    folder.run("optimize in.pbtxt -o b.pb --target gpu");
    assert!(folder.run("explain in.pbtxt c --compare b.pb").contains("output 0: float32 ?×8×?×? NCHW"));
    folder.write("b.pbtxt", folder.text("in.pbtxt").replace("size: -1", "size: 5"));
    assert!(folder.run("explain in.pbtxt y --compare b.pbtxt").contains("output 0: float32 5×5×5×8"));
}

#[test]
fn a_device_can_be_ignored() {
    let folder = pair(&pbtxt("x Placeholder"), &pbtxt("x Placeholder device=/gpu:0"));
    let codes = ["", " --ignore Device"].map(|flag| folder.attempt(&format!("diff in.pbtxt b.pbtxt{flag}")).0);
    assert_eq!(codes, [Some(1), Some(0)]);
}

#[test]
fn a_function_matches_through_its_caller() {
    let graph = |name: &str, op: &str| {
        let body = function(name, "a", &format!("y {op} a"), "y");
        parse(pbtxt(&format!("x Placeholder\ncall PartitionedCall x f=@{name} Tin=[DT_FLOAT] Tout=[DT_FLOAT]")) + &body)
    };
    let found = difference(&graph("f_12", "Exp"), &graph("g_97", "Log"));
    let changed = found.changed.iter().map(|changed| changed.node.name.as_str()).collect_vec();
    assert_eq!((changed, found.renamed_functions.len(), found.added_functions.len()), (vec!["g_97/y"], 1, 0));
}

#[test]
fn a_network_with_other_names_matches_by_its_structure() {
    for seed in 0..20 {
        let text = pbtxt(&random_network(seed, 30));
        let renamed = text.replace("node { name: \"", "node { name: \"v2/").replace("input: \"", "input: \"v2/");
        let (a, b) = (parse(text), parse(renamed.replace("v2/^", "^v2/")));
        let Difference { added, removed, changed, renamed, .. } = difference(&a, &b);
        assert_eq!(
            [added.len(), removed.len(), changed.len(), renamed.len()],
            [0, 0, 0, a.graph.node_count()],
            "{seed}"
        );
    }
}

#[test]
fn the_walk_is_valid_at_every_step_and_ends_at_the_second_graph() {
    let folder = Folder::with(EXAMPLE);
    for seed in 0..24 {
        let first = model(&random_network(seed, 20));
        let passes = parse_passes(["layout", "ngraph"][seed as usize % 2]).unwrap();
        let second = match seed % 3 {
            0 => pbtxt(&random_network(seed + 100, 20)).into_bytes(),
            _ => encode(&first, &run(&first, &Config { passes, ..Config::default() }).cursor.graph, Encoding::Binary),
        };
        folder.write("a.pb", encode(&first, &first.graph, Encoding::Binary));
        folder.write("b.pb", &second);
        let source = Source { compare: Some(folder.path("b.pb").display().to_string()), ..Source::default() };
        let both = formats::read_source(&folder.path("a.pb"), &source).unwrap();
        let mut walk = run(&both, &Config::default());
        assert_eq!(walk.halt, None, "{seed}");
        let reached = parse(encode(&both, &walk.cursor.graph, Encoding::Binary));
        let left = difference(&reached, &parse(second));
        assert_eq!([left.added.len(), left.removed.len(), left.changed.len(), left.renamed.len()], [0; 4], "{seed}");
        for step in (0..walk.trace.last_step().0).rev() {
            walk.cursor.seek(&walk.trace, Step(step));
            assert_eq!(problems(&walk.cursor.graph, &both.library), [], "{seed}, at step {step}");
        }
    }
}

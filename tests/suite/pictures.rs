//! `passlens render`. A browser drives the web page in `tests/browser`.

use expect_test::expect;
use itertools::Itertools;

use crate::{
    folder::Folder,
    support::{EXAMPLE, pipeline},
};

/// The tooltips, which hold each node's full name and what happens to it.
fn tips(folder: &Folder, arguments: &str) -> Vec<String> {
    folder.run(&format!("render {arguments} -o p.svg"));
    let svg = folder.text("p.svg");
    let picture = roxmltree::Document::parse(&svg).unwrap();
    assert!(!picture.descendants().any(|element| element.has_tag_name("script")));
    let titles = picture.descendants().filter(|element| element.has_tag_name("title")).skip(1);
    titles.map(|title| title.text().unwrap_or_default().to_owned()).sorted().collect()
}

#[test]
fn the_default_is_the_whole_run_as_one_diff() {
    expect![[r#"
        AddV2 add
        Conv2D conv1, changed
        Conv2D conv2, changed
        Conv2D head, changed
        Identity output, changed
        Placeholder image
        Relu relu
        ResizeNearestNeighbor upsample, changed
        Transpose add-0-0-TransposeNCHWToNHWC-LayoutOptimizer, inserted
        Transpose conv1-0-TransposeNHWCToNCHW-LayoutOptimizer, inserted
        Transpose head-0-0-TransposeNCHWToNHWC-LayoutOptimizer, inserted
        Transpose head-0-TransposeNHWCToNCHW-LayoutOptimizer, inserted"#]]
    .assert_eq(&tips(&Folder::with(EXAMPLE), "in.pbtxt").join("\n"));
}

#[test]
fn any_step_can_be_drawn_whole_or_around_a_node() {
    let folder = Folder::with(EXAMPLE);
    let count = |arguments: &str, word| tips(&folder, arguments).iter().filter(|tip| tip.contains(word)).count();
    assert_eq!(["0", "1", "layout/wrap"].map(|step| count(&format!("in.pbtxt --step {step}"), "inserted")), [0, 2, 6]);
    folder.write(
        "chain.pbtxt",
        crate::support::pbtxt(
            &(1..200).map(|n| format!("n{n} Neg n{}\n", n - 1)).chain(["n0 Placeholder".into()]).join(""),
        ),
    );
    let near = tips(&folder, "chain.pbtxt --around n100:0");
    assert!(near.contains(&"Neg n100".to_owned()) && !near.contains(&"Neg n1".to_owned()), "{near:?}");

    folder.write("map.pbtxt", pipeline("4", "y Exp x", "4"));
    assert_eq!(count("map.pbtxt --step vectorize/lift", "Exp y"), 2);
}

#[test]
fn the_neighbours_of_a_node_include_the_transposes_between_them() {
    let around = tips(&Folder::with(EXAMPLE), "in.pbtxt --step layout/push --around conv1");
    let has = |start: &str| around.iter().any(|tip| tip.starts_with(start));
    assert!(has("Conv2D conv2") && has("Transpose conv2-0-Transpose") && !has("Conv2D head"), "{around:?}");
}

#[test]
fn one_scope_of_a_large_graph_can_be_opened() {
    let node = |n: usize| {
        format!("s{}/n{n} {} s{}/n{}\n", n / 50, ["Neg", "Abs", "Exp"][n * n / 1000 % 3], (n - 1) / 50, n - 1)
    };
    let folder =
        Folder::with(&crate::support::pbtxt(&("s0/n0 Placeholder\n".to_owned() + &(1..7000).map(node).join(""))));
    let members = |flags: &str| {
        tips(&folder, &format!("in.pbtxt{flags}"))
            .iter()
            .filter(|tip| tip.lines().next().unwrap().contains("s7/n"))
            .count()
    };
    assert_eq!(["", " --open s7/"].map(members), [0, 50]);
}

#[test]
fn a_png_has_the_size_of_the_svg_and_dot_has_the_same_boxes() {
    let folder = Folder::with(EXAMPLE);
    let boxes = tips(&folder, "in.pbtxt").len();
    for name in ["p.PNG", "p.dot"] {
        folder.run(&format!("render in.pbtxt -o {name}"));
    }
    assert_eq!(folder.text("p.dot").matches("peripheries").count(), boxes);
    let (png, svg) = (folder.read("p.PNG"), folder.text("p.svg"));
    let width = u32::from_be_bytes(png[16..20].try_into().unwrap());
    assert!(png.starts_with(b"\x89PNG") && svg.contains(&format!("viewBox=\"0 0 {} ", width / 2)));
}

#[test]
fn a_name_stays_text_in_every_format() {
    let folder = Folder::with(r#"node { name: "<script>a\"]&amp;\001" op: "</script>" }"#);
    assert_eq!(tips(&folder, "in.pbtxt"), ["</script> <script>a\"]&amp;\u{fffd}"]);
    for name in ["p.html", "p.dot"] {
        folder.run(&format!("render in.pbtxt -o {name}"));
    }
    assert_eq!(folder.text("p.html").matches("</script>").count(), 2);
    assert!(folder.text("p.dot").contains(r#"a\"]&amp;amp;"#));
}

#[test]
fn a_wrong_request_writes_nothing() {
    let folder = Folder::with(EXAMPLE);
    let requests = [
        "in.pbtxt -o out.pb",
        "in.pbtxt -o p.svg --around rellu",
        "in.pbtxt -o p.svg --step 99",
        "in.pbtxt -o p.svg --function f",
        "--lesson nine -o p.svg",
    ];
    expect![[r#"
        2: error: out.pb: end the name in .svg, .png or .dot for a picture, or in .html for the walk
        1: error: no node is named `rellu`; did you mean `relu`?
        1: error: there is no rewrite 99: the run made 10
        1: error: there is no function `f` in this run
        2: error: there is no lesson `nine`; the lessons are transposes, pairs, pad, vote, optimal, diamond, deadness, lifting, variables
    "#]].assert_eq(&requests.map(|request| folder.refusal(&format!("render {request}"))).concat());
}

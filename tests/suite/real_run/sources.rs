//! The lines of Python behind nodes.

use expect_test::expect;
use serde_json::{Value, json};

use super::files::graph_with_sources;
use crate::{
    folder::Folder,
    support::{function, pbtxt},
};

const LAYER_CALL: &str = "/env/lib/python3.11/site-packages/keras/src/layers/layer.py:900:__call__";
const IN_KERAS: &str = "/env/lib/python3.11/site-packages/keras/src/ops/nn.py:12:conv";
const IN_ZOO: &str = "/env/lib/python3.11/site-packages/zoo/blocks.py:5:block";

fn folder() -> Folder {
    let graph =
        pbtxt("x Placeholder shape=<1x4x4x1>\ntop PartitionedCall x f=@f Tin=[DT_FLOAT] Tout=[DT_FLOAT]\ny Abs top")
            + &function("f", "a", "net/first/conv Conv2D a <1x1x1x2>\ny Neg net/first/conv:output:0", "y:y:0");
    let traces: [(&str, &[&str]); 3] = [
        (
            "net/first/conv@f",
            &["/me/train.py:3:main", "C:\\me\\model.py:42:build", LAYER_CALL, IN_ZOO, LAYER_CALL, IN_KERAS],
        ),
        ("y@f", &["/me/model.py:43:build"]),
        ("y@", &["/usr/lib/python3.11/runpy.py:1:run", IN_ZOO]),
    ];
    let folder = Folder::with(&graph);
    folder.write("in.pb", graph_with_sources(&graph, &traces));
    folder
}

#[test]
fn the_user_s_own_frame_comes_first() {
    let folder = folder();
    let source = |node: &str| {
        let told = folder.run(&format!("explain in.pb {node} --passes none"));
        let lines = told.lines().skip(2).take_while(|line| !line.is_empty());
        lines.map(|line| format!("{}\n", line.strip_prefix("  ").unwrap())).collect::<String>()
    };
    expect![[r#"
        from model.py:42, in the layer first
          C:\me\model.py:42 in build
          /me/train.py:3 in main
          /env/lib/python3.11/site-packages/zoo/blocks.py:5 in block
        from model.py:43
          /me/model.py:43 in build
        from blocks.py:5
          /env/lib/python3.11/site-packages/zoo/blocks.py:5 in block
    "#]]
    .assert_eq(&["net/first/conv", "f/y", "y"].map(source).concat());
    assert!(!folder.run("explain in.pb y").contains("save_debug_info"));
    assert!(folder.run("explain in.pbtxt y").contains("save_debug_info=True"));
}

#[test]
fn a_transpose_points_at_the_layer_that_forced_it() {
    let folder = folder();
    for passes in ["layout", "inline,layout"] {
        folder.run(&format!("optimize in.pb -o out.pb --target gpu:7.0 --passes {passes} --report r.json"));
        let report: Value = serde_json::from_slice(&folder.read("r.json")).unwrap();
        let is_first_transpose =
            |remark: &&Value| remark["nodes"][0].as_str().is_some_and(|name| name.contains("TransposeNHWCToNCHW"));
        let source = &report["remarks"].as_array().unwrap().iter().rfind(is_first_transpose).unwrap()["source"];
        assert_eq!((&source["location"], &source["layer"]), (&json!("model.py:42"), &json!("first")), "{passes}");
    }
}

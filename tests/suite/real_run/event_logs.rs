//! TensorBoard's event files, and Keras files without a Python.

use expect_test::expect;
use serde_json::json;

use super::files::{binary, field, number, records, run_metadata};
use crate::{
    folder::Folder,
    support::{EXAMPLE, pbtxt},
};

fn graph_event(text: &str) -> Vec<u8> {
    field(4, binary(text))
}

#[test]
fn a_log_opens_at_its_largest_graph_and_has_its_times() {
    let folder = Folder::with(EXAMPLE);
    let step = field(8, field(2, run_metadata(&[("/device:CPU:0", &[("relu", "relu = Relu()", 6)])])));
    folder.write("logs/a/events.out.tfevents.1.host", records(&[graph_event(&pbtxt("x Placeholder"))]));
    folder.write("logs/b/events.out.tfevents.2.host", records(&[graph_event(EXAMPLE), graph_event(EXAMPLE), step]));
    let info = folder.info("logs --profile logs");
    assert_eq!((&info["nodes"], &info["times"]["nodes"]), (&json!(12), &json!({"relu": 6.0})));
    assert_eq!(
        info["notes"],
        json!(["the log has graphs of 12, 1 nodes; this is the first, and --series N opens another"])
    );
    assert_eq!(folder.info("logs --series 2")["nodes"], 1);

    folder.run("optimize logs/b -o out.pb --passes none");
    assert_eq!(folder.read("out.pb"), binary(EXAMPLE));
}

#[test]
fn a_log_that_is_cut_short_or_damaged_opens_as_far_as_it_goes() {
    let folder = Folder::with(EXAMPLE);
    let whole = records(&[graph_event(EXAMPLE), number(2, 5)]);
    let mut flipped = whole.clone();
    flipped[whole.len() - 5] ^= 1;
    for (bytes, fault) in
        [(&whole[..whole.len() - 1], "cut short"), (&whole[..whole.len() - 9], "cut short"), (&flipped, "damaged")]
    {
        folder.write("log", bytes);
        let info = folder.info("log");
        assert_eq!(info["nodes"], 12);
        assert!(info["notes"][0].as_str().unwrap().starts_with(&format!("log is {fault} after")), "{info}");
    }
    folder.write("early", &whole[..200]);
    folder.write("scalars", records(&[number(2, 5)]));
    expect![[r#"
        1: error: early: this event log holds no graph as far as it can be read (early is cut short after 31 B). Keras's TensorBoard callback may write only its layers; write the graph with `tf.summary.graph`, or open the model itself
        1: error: scalars: this event log holds no graph. Keras's TensorBoard callback may write only its layers; write the graph with `tf.summary.graph`, or open the model itself
        1: error: log: there is no series 2: this log has 1 graph
    "#]]
        .assert_eq(&["early", "scalars", "log --series 2"].map(|log| folder.refusal(&format!("info {log}"))).concat());
}

#[cfg(unix)]
#[test]
fn a_keras_file_runs_no_program_unless_the_command_names_it() {
    use std::os::unix::fs::PermissionsExt;

    let folder = Folder::with(EXAMPLE);
    folder.write("m.h5", b"\x89HDF\r\n\x1a\n\0\0");
    folder.write("python", "#!/bin/sh\necho ran >> ran\necho last words >&2\nexit 9");
    std::fs::set_permissions(folder.path("python"), std::fs::Permissions::from_mode(0o755)).unwrap();
    folder.write("c.toml", "python = \"./python\"");
    assert!(folder.refusal("info m.h5").contains("--python"));
    assert!(folder.refusal("explain m.h5 x --config c.toml").contains("python"));
    assert!(!folder.path("ran").exists());

    let (code, _, error) = folder.attempt("info m.h5 --python ./python");
    assert_eq!((code, folder.text("ran").as_str()), (Some(1), "ran\n"));
    assert_eq!(error, "error: m.h5: ./python ended without an answer (exit status: 9)\nlast words\n");
}

//! Workspaces, and the other files that users keep.

use std::fs;

use expect_test::expect;
use passlens::unstable::{
    engine::driver::Config,
    formats::{
        config_file, workspace,
        workspace::{Origin, View, Workspace},
    },
};

use crate::{folder::Folder, support::EXAMPLE};

/// With every key of its version. It must open whole in every later release.
const VERSION_1: &str = include_str!("stored/version-1.passlens");

fn open(folder: &Folder, name: &str) -> Workspace {
    Workspace::open(&folder.path(name), Config::default()).unwrap()
}

fn saved() -> Folder {
    let folder = Folder::with(EXAMPLE);
    let plain = Workspace::of(Origin::File(folder.path("in.pbtxt")), Config::default());
    let fingerprint = workspace::fingerprint(&plain.origin.read(&Default::default()).unwrap());
    Workspace { fingerprint, ..plain }.write(&folder.path("w.passlens")).unwrap();
    folder
}

fn warnings(workspace: &Workspace) -> String {
    workspace.warnings(workspace.has_changed(&workspace.origin.read(&Default::default()).unwrap())).concat()
}

#[test]
fn version_1_opens_whole_and_is_written_back_the_same() {
    let folder = Folder::with(EXAMPLE);
    folder.write("old.passlens", VERSION_1);
    let old = open(&folder, "old.passlens");
    assert_eq!((old.view.rewrite, old.view.camera, old.config.edits().len()), (Some(2), Some([10.0, 20.0, 1.5]), 1));
    assert_eq!(old.fingerprint, workspace::fingerprint(&old.origin.read(&Default::default()).unwrap()));
    old.write(&folder.path("new.passlens")).unwrap();
    let new = open(&folder, "new.passlens");
    assert_eq!((new.origin, new.config, new.view, new.lesson), (old.origin, old.config, old.view, old.lesson));
}

#[test]
fn a_config_of_version_1_opens_whole() {
    let config = config_file::parse(include_str!("stored/version-1.toml")).unwrap();
    assert_eq!(
        (config.passes.len(), config.edits().len(), config.target().to_string()),
        (8, 4, "gpu:7.0,gpu:8.0".into())
    );
    assert_eq!(config_file::parse(&config_file::to_toml(&config)).unwrap(), config);
}

#[test]
fn a_moved_or_changed_model_is_noticed() {
    let folder = saved();
    assert_eq!(warnings(&open(&folder, "w.passlens")), "");
    folder.write("elsewhere/w.passlens", folder.read("w.passlens"));
    assert!(warnings(&open(&folder, "elsewhere/w.passlens")).starts_with("the model is no longer at"));

    folder.write("in.pbtxt", format!("# A comment changes no graph.\n{EXAMPLE}"));
    assert_eq!(warnings(&open(&folder, "w.passlens")), "");
    folder.write("in.pbtxt", EXAMPLE.replace("Relu", "Elu"));
    assert_eq!(warnings(&open(&folder, "w.passlens")), "in.pbtxt has changed since the workspace was saved");
    fs::remove_file(folder.path("in.pbtxt")).unwrap();
    assert!(open(&folder, "w.passlens").check_model_exists().unwrap_err().to_string().contains("has moved or is gone"));
}

#[test]
fn a_workspace_moves_with_its_model() {
    let (folder, other) = (saved(), Folder::with(EXAMPLE));
    other.write("w.passlens", folder.read("w.passlens"));
    let moved = open(&other, "w.passlens");
    assert_eq!((warnings(&moved), &moved.view), (String::new(), &View::default()));
    assert_eq!(moved.origin, Origin::File(other.path("in.pbtxt")));
}

#[test]
fn the_second_model_of_a_comparison_is_found_too_after_the_workspaces_folder_has_moved() {
    let (folder, mut config) = (Folder::with(EXAMPLE), Config::default());
    for name in ["b.pbtxt", "old/note", "deeper/note"] {
        folder.write(name, EXAMPLE);
    }
    config.compare = Some(folder.path("b.pbtxt").display().to_string());
    Workspace::of(Origin::File(folder.path("in.pbtxt")), config).write(&folder.path("old/w.passlens")).unwrap();
    fs::rename(folder.path("old"), folder.path("deeper/new")).unwrap();
    let moved = open(&folder, "deeper/new/w.passlens");
    assert!(moved.origin.read(&moved.config.source()).unwrap().recording.is_some());
}

#[test]
fn a_mistake_is_named() {
    let texts = [
        "version = 2\nnovelty = 1",
        "version = 1",
        "model = 'a'\n[view]\nslect = 'x'",
        "model = 'a'\n[config]\npasses = ['lay']",
        "model = a",
    ];
    let errors = texts.map(|text| Workspace::parse(text, "w.passlens".as_ref()).unwrap_err().to_string() + "\n");
    expect![[r#"
        this passlens reads workspaces of version 1, not 2
        a workspace has either `model`, a path, or `graph`, a graph as text
        line 3: unknown field `slect`, expected one of `step`, `rewrite`, `function`, `select`, `edge_from`, `showing`, `filter`, `focus`, `colouring`, `side_by_side`, `camera`, `scopes_open`, `clusters_open`, `revealed`, `scopes`
        in [config]: `lay` is not one of inline, freeze, fold, lower, prune, simplify, layout, vectorize, xla, tensorrt, ngraph, inference, none
        line 1: string values must be quoted, expected literal string
    "#]].assert_eq(&errors.concat());
}

#[test]
fn a_command_that_takes_no_workspace_says_so() {
    let folder = Folder::with(EXAMPLE);
    folder.write("w.passlens", "model = \"in.pbtxt\"");
    assert!(folder.refusal("info w.passlens").contains("it is a workspace"));
}

#[test]
fn a_windows_path_finds_the_model_beside_the_workspace() {
    let folder = Folder::with(EXAMPLE);
    folder.write("nets/in.pbtxt", EXAMPLE);
    let found = |typed: &str| {
        folder.write("w.passlens", format!("version = 1\r\nmodel = {typed} # mine\r\n"));
        open(&folder, "w.passlens").origin
    };
    for typed in [
        r#""C:\Users\me\in.pbtxt""#,
        r"'C:\Users\me\in.pbtxt'",
        r#""C:\\Users\\me\\in.pbtxt""#,
        r#""\\nas\new\in.pbtxt""#,
    ] {
        assert_eq!(found(typed), Origin::File(folder.path("in.pbtxt")), "{typed}");
    }
    assert_eq!(found(r#"".\nets\in.pbtxt""#), Origin::File(folder.path("nets/in.pbtxt")));
    let error = config_file::parse(r#"fetch = ["C:\Users"]"#).unwrap_err().to_string();
    assert!(error.ends_with("put a Windows path in single quotes"), "{error}");
}

//! No output costs the user a file.

use std::{
    collections::BTreeMap,
    fs,
    fs::Permissions,
    os::unix::fs::{PermissionsExt, symlink},
};

use passlens::unstable::{engine::ir::wire, formats};

use crate::{
    folder::Folder,
    saved_models::{files, save},
    support::EXAMPLE,
};

const FROZEN: &str = "--passes inline,freeze,fold,prune";
const WARM_UP: &str = "assets.extra/tf_serving_warmup_requests";

fn with_model() -> Folder {
    let folder = Folder::with(EXAMPLE);
    save(&folder.path("in"));
    folder
}

fn contents(folder: &Folder, name: &str) -> BTreeMap<String, Vec<u8>> {
    let root = folder.path(name);
    let entries = walkdir::WalkDir::new(&root).follow_links(true).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.map(|file| (file.path().display().to_string(), fs::read(file.path()).unwrap())).collect()
}

#[test]
fn another_model_is_replaced_only_by_force_and_then_whole() {
    let folder = with_model();
    save(&folder.path("out"));
    for name in ["assets/theirs.txt", "variables/variables.data-00001-of-00002", "keras_metadata.pb", "notes.txt"] {
        folder.write(&format!("out/{name}"), "theirs");
    }
    let before = contents(&folder, "out");
    assert!(folder.refusal("optimize in -o out").ends_with("or replace that model with --force\n"));
    let library = passlens::optimize(folder.path("in"), &passlens::Options::default()).unwrap();
    assert!(library.export(folder.path("out")).is_err());
    assert_eq!(contents(&folder, "out"), before);

    library.force_export(folder.path("out")).unwrap();
    folder.run("optimize in -o fresh");
    assert_eq!(files(&folder.path("out")).replace("notes.txt ", ""), files(&folder.path("fresh")));
    assert_eq!(folder.text("out/notes.txt"), "theirs");
}

#[test]
fn only_an_untouched_export_of_the_same_input_is_written_over() {
    let folder = with_model();
    folder.run("optimize in -o out");
    folder.write(&format!("out/{WARM_UP}"), "mine");
    fs::remove_file(folder.path("in/assets/deep/words.txt")).unwrap();
    folder.run("optimize in -o out --target gpu");
    assert!(!folder.path("out/assets").exists() && folder.text(&format!("out/{WARM_UP}")) == "mine");

    folder.write(&format!("in/{WARM_UP}"), "the input's");
    assert!(folder.refusal("optimize in -o out").contains("is not from the earlier export"));
    save(&folder.path("second"));
    assert!(folder.refusal("optimize second -o out").contains("holds another SavedModel"));

    for changed in ["saved_model.pb", "variables/variables.index"] {
        folder.run("optimize in -o out --force");
        folder.write(&format!("out/{changed}"), "saved again by the user");
        assert!(folder.refusal("optimize in -o out").contains("holds another SavedModel"), "{changed}");
    }
}

#[test]
fn links_between_input_and_output_never_cost_the_input_its_weights() {
    let folder = with_model();
    let before = contents(&folder, "in");
    for options in ["--force".to_owned(), format!("{FROZEN} --force")] {
        _ = fs::remove_dir_all(folder.path("out"));
        folder.write("out/saved_model.pbtxt", "old");
        symlink(folder.path("in/variables"), folder.path("out/variables")).unwrap();
        folder.run(&format!("optimize in -o out {options}"));
        assert!(contents(&folder, "in") == before && !folder.path("out/variables").is_symlink());
    }

    fs::remove_dir_all(folder.path("out/variables")).unwrap();
    fs::rename(folder.path("in/variables"), folder.path("out/variables")).unwrap();
    symlink(folder.path("out/variables"), folder.path("in/variables")).unwrap();
    let output = contents(&folder, "out");
    assert!(folder.refusal(&format!("optimize in -o out {FROZEN} --force")).contains("is kept in this folder"));
    assert_eq!((contents(&folder, "in"), contents(&folder, "out")), (before, output));
}

#[test]
fn no_side_output_takes_the_place_of_an_input_or_of_the_export() {
    let folder = with_model();
    folder.write("c.toml", "");
    folder.write("in/assets/picture.svg", "<svg/>");
    folder.run("optimize in -o model.meta");
    for ending in ["index", "data-00000-of-00001"] {
        folder.write(&format!("model.{ending}"), folder.read(&format!("in/variables/variables.{ending}")));
    }
    folder.write("text.pbtxt", EXAMPLE.to_owned() + "field_of_a_later_tensorflow: 1");
    let before = contents(&folder, "");
    for command in [
        "optimize in -o out --report in/variables/variables.index",
        "optimize in/saved_model.pbtxt -o out --report in/assets/deep/words.txt",
        "optimize in -o out --report in/saved_model.pb",
        "optimize in -o out --report out/variables/variables.index",
        "optimize in -o out --config c.toml --report c.toml",
        "optimize in -o in/fingerprint.pb",
        "optimize model.meta -o a.pb --report model.data-00000-of-00001",
        "optimize text.pbtxt -o text.pbtxt",
        "TF_TRT_SHOW_DETAILED_REPORT=model.index optimize model.meta -o a.pb --passes tensorrt",
        "render in -o in/assets/picture.svg",
    ] {
        let (code, _, error) = folder.attempt(command);
        assert!(code != Some(0) && error.contains("would overwrite"), "{command}: {error}");
        assert!(contents(&folder, "") == before, "{command}");
    }
    folder.run("optimize in -o out --report in/report.json");
}

#[test]
fn a_private_model_stays_private() {
    let folder = with_model();
    let mode = |name: &str| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    for (name, mode) in [("in", 0o700), ("in/saved_model.pbtxt", 0o400), ("in/variables/variables.index", 0o600)] {
        fs::set_permissions(folder.path(name), Permissions::from_mode(mode)).unwrap();
    }
    for output in ["out", "graph.pb", "in"] {
        folder.run(&format!("optimize in -o {output}"));
    }
    let written = ["out/saved_model.pb", "out/variables/variables.index", "graph.pb", "in/saved_model.pb"];
    assert_eq!((mode("out"), written.map(mode)), (0o700, [0o600; 4]));
    assert!(!folder.path("in/fingerprint.pb").exists());

    fs::set_permissions(folder.path("out/assets/deep/words.txt"), Permissions::from_mode(0o600)).unwrap();
    folder.run("optimize in -o out");
    assert_eq!(mode("out/assets/deep/words.txt"), 0o600);
}

/// A record with a `PredictionLog` that feeds `image` a batch of this size.
fn request(signature: &str, batch: i64) -> Vec<u8> {
    let field = |number, content: &[u8]| {
        let mut bytes = Vec::new();
        wire::put_bytes(&mut bytes, number, content);
        bytes
    };
    let shape = passlens::unstable::engine::ir::Shape::from([batch, 4, 6, 2]).encode();
    let image = [field(1, b"image"), field(2, &[vec![0x08, 1], field(2, &shape)].concat())].concat();
    let log = field(6, &field(1, &[field(1, &field(3, signature.as_bytes())), field(2, &image)].concat()));
    [&(log.len() as u64).to_le_bytes()[..], &[0; 4], &log, &[0; 4]].concat()
}

#[test]
fn only_warm_up_requests_that_the_export_answers_go_with_it() {
    let folder = with_model();
    let requests = [request("", 1), request("other", 1), request("serving_default", 4)];
    folder.write(&format!("in/{WARM_UP}"), requests.concat());
    let kept = |options: &str| {
        folder.run(format!("optimize in -o out {options}").trim());
        fs::read(folder.path(&format!("out/{WARM_UP}"))).ok()
    };
    assert_eq!(kept(""), Some(requests.concat()));
    assert_eq!(kept(FROZEN), Some([&requests[0][..], &requests[2]].concat()));
    assert_eq!(kept(&format!("{FROZEN} --feed image=4x4x6x2")), Some(requests[2].clone()));
    assert_eq!(kept(&format!("{FROZEN} --feed image=2x4x6x2")), None);
    assert!(formats::read_model(&folder.path("out")).is_ok());
}

#[test]
fn the_summary_says_that_keras_metadata_hides_the_changes() {
    let folder = with_model();
    folder.write("in/keras_metadata.pb", "layers");
    let text = folder.text("in/saved_model.pbtxt").replace("saver_def {", "object_graph_def {} saver_def {");
    folder.write("in/saved_model.pbtxt", text);
    let warns = |options: &str| folder.attempt(&format!("optimize in -o out {options}")).2.contains("load_model");
    assert_eq!((warns("--passes layout"), warns("--target gpu")), (false, true));
}

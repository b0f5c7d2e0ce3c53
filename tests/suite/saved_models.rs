//! A SavedModel's signatures, tags, folder and checkpoint.

use std::{fs, path::Path};

use itertools::Itertools;
use passlens::unstable::{
    engine::{driver::Config, ir::Roles},
    formats,
    formats::{Inputs, OtherModel},
};
use tempfile::TempDir;

use crate::{
    prepare::{CHECKPOINT, call, passes},
    support::{function, pbtxt, run},
};

/// With the tag sets `train` and `serve`, and the signatures `serving_default`, which calls a function, and `other`.
pub fn text() -> String {
    let lines = format!(
        "x Placeholder shape=<?x4x6x2>\nbias VarHandleOp shape=<2>\nread ReadVariableOp bias\n{}\nnegated Neg x\nfile Placeholder dtype=DT_STRING\nrestore NoOp ^bias",
        call("y", "net", "x read")
    );
    let graph =
        pbtxt(&lines) + &function("net", "image b", "pool MaxPool image\nsum BiasAdd pool:output:0 b", "sum:output:0");
    let signature = |name, output| {
        let ports = format!(
            r#"inputs {{ key: "image" value {{ name: "x:0" }} }} outputs {{ key: "score" value {{ name: "{output}:0" }} }}"#
        );
        format!(r#"signature_def {{ key: "{name}" value {{ {ports} }} }}"#)
    };
    let rest = signature("serving_default", "y")
        + &signature("other", "negated")
        + r#"saver_def { filename_tensor_name: "file:0" restore_op_name: "restore" save_tensor_name: "file:0" }"#;
    let train = format!(
        r#"meta_graphs {{ meta_info_def {{ tags: "train" tags: "gpu" }} graph_def {{ {} }} }}"#,
        pbtxt("alone NoOp")
    );
    format!(r#"{train} meta_graphs {{ meta_info_def {{ tags: "serve" }} graph_def {{ {graph} }} {rest} }}"#)
}

pub fn save(folder: &Path) {
    fs::create_dir_all(folder.join("variables")).unwrap();
    fs::create_dir_all(folder.join("assets/deep")).unwrap();
    for (file, content) in
        [("saved_model.pbtxt", text()), ("assets/deep/words.txt", "a".into()), ("fingerprint.pb", "old".into())]
    {
        fs::write(folder.join(file), content).unwrap();
    }
    for ending in [".index", ".data-00000-of-00001"] {
        fs::copy(format!("{CHECKPOINT}{ending}"), folder.join(format!("variables/variables{ending}"))).unwrap();
    }
}

fn saved() -> TempDir {
    let folder = TempDir::new().unwrap();
    save(&folder.path().join("in"));
    folder
}

pub fn files(folder: &Path) -> String {
    let entries =
        walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten().filter(|entry| entry.path().is_file());
    entries.map(|entry| entry.path().strip_prefix(folder).unwrap().display().to_string()).join(" ")
}

/// The warnings, or the error.
fn export(folder: &TempDir, config: &Config, output: &str) -> Result<Vec<String>, String> {
    let source = folder.path().join("in");
    let model = formats::read_model(&source).unwrap();
    let (graph, inputs) = (&run(&model, config).cursor.graph, Inputs::of(Some(&source), &model, config));
    let exported = formats::export(&model, graph, &inputs, &folder.path().join(output), OtherModel::Keep);
    let exported = exported.map_err(|error| error.cause.to_string())?;
    exported.commit().map_err(|error| error.cause.to_string())
}

#[test]
fn tags_and_signatures_give_the_feeds_and_fetches() {
    let folder = saved();
    let ends = |config: &Config| {
        let model = formats::read_source(&folder.path().join("in"), &config.source())
            .map_err(|error| error.cause.to_string())?;
        let roles = Roles::new(&model, config.endpoints()).map_err(|error| error.to_string())?;
        Ok::<_, String>(roles.inputs.iter().chain(&roles.fetches).map(|&id| &model.graph[id].name).join(" "))
    };
    let with = |text: &str| {
        ends(
            &formats::config_file::parse(&formats::config_file::to_toml(&formats::config_file::parse(text).unwrap()))
                .unwrap(),
        )
    };
    assert_eq!(with("").unwrap(), "x y");
    assert_eq!(with("signature = 'Other'\nfeed = { image = '1x4x6x2' }").unwrap(), "x negated");
    assert_eq!(with("tags = 'GPU, train'").unwrap(), "alone");
    assert_eq!(
        with("tags = ['gpu']").unwrap_err(),
        "no MetaGraph has the tags gpu (its tag sets are: train,gpu; serve)"
    );
    assert!(
        with("signature = 'othr'")
            .unwrap_err()
            .ends_with("(the signatures are other, serving_default); did you mean `other`?")
    );
}

#[test]
fn a_saved_model_is_written_whole() {
    let folder = saved();
    assert_eq!(export(&folder, &passes("layout"), "out"), Ok(Vec::new()));
    let out = folder.path().join("out");
    assert_eq!(
        files(&out),
        "assets/deep/words.txt passlens.json saved_model.pb variables/variables.data-00000-of-00001 variables/variables.index"
    );
    let model = formats::read_model(&out).unwrap();
    assert_eq!((model.meta.tag_sets.len(), model.meta.signatures.len()), (2, 2));
    assert!(model.library.get("net").unwrap().may_mention("NCHW"));

    let losses = export(&folder, &passes("inline,freeze,fold,prune"), "out.meta").unwrap();
    assert_eq!(
        losses[0],
        "the output lacks what the passes have removed: the signature other, the saver and its variables"
    );
    let frozen = formats::read_model(&folder.path().join("out.meta")).unwrap();
    assert_eq!(
        frozen.graph.ids().map(|id| frozen.graph[id].op.name()).sorted().join(" "),
        "BiasAdd Const Identity MaxPool Placeholder"
    );
}

#[test]
fn no_export_loses_a_file_of_the_user() {
    let folder = saved();
    let path = |name: &str| folder.path().join(name);
    fs::create_dir(path("mine")).unwrap();
    fs::write(path("mine/notes.txt"), "precious").unwrap();
    assert!(export(&folder, &passes("none"), "mine").unwrap_err().contains("other things, such as notes.txt"));
    assert!(export(&folder, &passes("none"), "mine/notes.txt/").unwrap_err().contains("it is a file"));
    assert!(export(&folder, &passes("prune"), "in").unwrap_err().starts_with("this would overwrite the input"));

    let before = files(&path("in"));
    export(&folder, &passes("layout"), "in").unwrap();
    assert_eq!(files(&path("in")).replace("saved_model.pb ", ""), before.replace("fingerprint.pb ", ""));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn variables_that_were_written_since_opening_are_not_mixed_in() {
    let folder = saved();
    let source = folder.path().join("in");
    let model = formats::read_model(&source).unwrap();
    fs::write(source.join("variables/variables.index"), "new").unwrap();
    let inputs = Inputs::of(Some(&source), &model, &Config::default());
    let error =
        formats::export(&model, &model.graph, &inputs, &folder.path().join("out"), OtherModel::Keep).err().unwrap();
    assert!(error.cause.to_string().contains("has been written since the model was opened"));
}

#[test]
fn any_damage_to_a_checkpoint_is_noticed_or_harmless() {
    let folder = saved();
    let keys = [
        ("filter/key", vec![]),
        ("bias", vec![]),
        ("words", vec![]),
        ("halves", vec![]),
        ("halves", vec![Some(1..2), None]),
    ];
    let values = || {
        let checkpoint = formats::read_model(&folder.path().join("in")).unwrap().checkpoint.unwrap();
        keys.iter()
            .map(|(key, extents)| {
                checkpoint.read(key, extents).map(|stored| stored.value).map_err(|cause| cause.to_string())
            })
            .collect_vec()
    };
    let (wanted, mut noticed) = (values(), 0);
    assert!(wanted.iter().all(Result::is_ok));
    for ending in ["index", "data-00000-of-00001"] {
        let path = folder.path().join("in/variables/variables").with_extension(ending);
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            fs::write(&path, [&whole[..at], &[whole[at] ^ 0x41], &whole[at + 1..]].concat()).unwrap();
            for (got, wanted) in values().iter().zip(&wanted) {
                assert!(got == wanted || got.as_ref().is_err_and(|cause| cause.contains(ending)), "{ending} at {at}");
                noticed += usize::from(got.is_err());
            }
        }
        fs::write(&path, whole).unwrap();
    }
    assert!(noticed > 1000);
}

//! A place to run the binary in.

use std::{fs, path::PathBuf, process::Command};

use itertools::Itertools;
use serde_json::Value;
use tempfile::TempDir;

/// A folder with `in.pbtxt`, and an `out.pb` that must not be lost.
pub struct Folder(TempDir);

impl Folder {
    pub fn with(graph: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("in.pbtxt", graph);
        folder.write("out.pb", "precious");
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn attempt(&self, arguments: &str) -> (Option<i32>, String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_passlens"));
        // As in a shell, variables come first.
        let mut words = arguments.split(' ').peekable();
        command.envs(words.peeking_take_while(|word| word.contains('=')).filter_map(|word| word.split_once('=')));
        command.args(words).current_dir(&self.0).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        let done = command.output().unwrap();
        (done.status.code(), String::from_utf8(done.stdout).unwrap(), String::from_utf8(done.stderr).unwrap())
    }

    pub fn run(&self, arguments: &str) -> String {
        let (code, out, error) = self.attempt(arguments);
        assert_eq!(code, Some(0), "{error}");
        out
    }

    pub fn info(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("info --json {arguments}"))).unwrap()
    }

    /// The files that a command writes into a folder, without their endings.
    pub fn dumps(&self, folder: &str, arguments: &str) -> String {
        self.run(arguments);
        let files = fs::read_dir(self.0.path().join(folder)).unwrap().map(|entry| entry.unwrap().path());
        let pictures = files.filter(|path| path.extension().is_some_and(|ending| ending == "dot")).sorted();
        let stem = |picture: PathBuf| {
            assert!(passlens::unstable::formats::read_model(&picture.with_extension("pbtxt")).is_ok());
            fs::rename(&picture, picture.with_extension("seen")).unwrap();
            picture.file_stem().unwrap().to_string_lossy().into_owned()
        };
        pictures.map(stem).join(" ") + "\n"
    }

    pub fn refusal(&self, arguments: &str) -> String {
        let listing = || fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name()).sorted().collect_vec();
        let before = listing();
        let (code, _, error) = self.attempt(arguments);
        assert_eq!((self.read("out.pb"), listing()), (b"precious".to_vec(), before), "{arguments}");
        format!("{}: {}\n", code.unwrap(), error.lines().next().unwrap())
    }
}

//! The user's own run in the window: times, source lines, captures and Keras files.

use std::fs;

use egui::{Key, Modifiers};
use tempfile::TempDir;

use super::Window;
use crate::{
    folder::Folder,
    real_run::{
        captures::write_capture,
        files::{graph_with_sources, own_profile},
    },
    support::EXAMPLE,
};

fn opening(name: &str, content: &[u8]) -> Window {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, content).unwrap();
    Window::open(folder, Some(path))
}

impl Window {
    fn give_profile(&mut self, link: &str, name: &str, lines: &str) {
        fs::write(self.path(name), own_profile(lines)).unwrap();
        self.click(link);
        self.type_over("Path", &self.path(name).display().to_string());
        self.press(Modifiers::NONE, Key::Enter);
    }
}

#[test]
fn a_profile_colours_and_ranks_the_nodes_and_the_misses() {
    let mut window = Window::launch(Some(EXAMPLE));
    let profile = "conv1 Conv2D 800\nupsample-0-0-TransposeNCHWToNHWC-LayoutOptimizer Transpose 0\n\
                   conv1-0-TransposeNHWCToNCHW-LayoutOptimizer Transpose 90\nlost Exp 110";
    window.give_profile("Load a profile…", "first", profile);
    window.sees("Colour: time");
    window.sees("2 · 9% of the time");
    window.click("conv1 800 µs · 80%");
    window.sees("TIME IN ONE RUN");
    window.click("Unplaced");
    window.sees("lost 110 µs · 11%");

    window.give_profile("Compare with another profile…", "second", "conv1 Conv2D 200");
    window.click("Nodes");
    window.sees("conv1 800 µs → 200 µs");
}

#[test]
fn search_finds_a_line_and_a_click_on_it_says_if_the_file_is_gone() {
    let mut window = opening("net.pb", &graph_with_sources(EXAMPLE, &[("upsample@", &["/gone/model.py:42:build"])]));
    window.press(Modifiers::COMMAND, Key::F);
    window.harness.event(egui::Event::Text("model.py:42".to_owned()));
    window.settle();
    window.press(Modifiers::NONE, Key::Enter);
    window.click("model.py:42 build");
    window.sees("/gone/model.py is not on this machine");
}

#[test]
fn a_capture_opens_with_the_line_of_its_costliest_break() {
    let capture = Folder::with("");
    write_capture(&capture, &["net/a", "net/b", "net/c", "net/d"]);
    let mut window = Window::open(TempDir::new().unwrap(), Some(capture.path("run")));
    window.sees("train.py:7, in the layer own");
    window.click("XLA clusters 1 cluster · agrees");
    window.sees("TensorFlow's result agrees");
}

#[test]
fn a_keras_file_opens_only_once_the_user_has_named_a_python() {
    let mut window = opening("model.h5", b"\x89HDF\r\n\x1a\n\0\0");
    window.sees("Open a Keras file through Python?");
    window.type_over("Path", "no-such-python");
    window.click("Run Python and open");
    window.sees("cannot run no-such-python");
}

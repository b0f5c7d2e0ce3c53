//! Comparisons, dumps, pictures, workspaces, lessons and edits, in the window.

use std::fs;

use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;
use tempfile::TempDir;

use super::{Window, clustered};
use crate::support::EXAMPLE;

impl Window {
    /// Answers the prompt that Ctrl and `key` open with a file in the window's folder.
    pub(super) fn give_path(&mut self, key: Key, name: &str) {
        self.press(Modifiers::COMMAND, key);
        self.type_over("Path", &self.path(name).display().to_string());
        self.press(Modifiers::NONE, Key::Enter);
    }
}

#[test]
fn a_second_model_is_compared_and_let_go_again() {
    let mut window = Window::launch(Some(EXAMPLE));
    fs::write(window.path("b.pbtxt"), EXAMPLE.replace("\"Relu\"", "\"Elu\"")).unwrap();
    window.give_path(Key::D, "b.pbtxt");
    window.sees("Elu relu, changed");
    window.sees("turned relu from Relu into Elu");
    window.click("Stop comparing");
    window.sees("Relu relu");
}

#[test]
fn a_folder_of_dumps_is_walked() {
    let folder = TempDir::new().unwrap();
    for (name, op) in [("1_start", "Relu"), ("2_swap", "Elu")] {
        fs::write(folder.path().join(format!("{name}.pbtxt")), EXAMPLE.replace("Relu", op)).unwrap();
    }
    let path = folder.path().to_owned();
    let mut window = Window::open(folder, Some(path));
    window.click("Show: swap →");
    window.sees("Elu relu, changed");
    window.sees("swap · 1 difference");
    window.press(Modifiers::COMMAND, Key::Comma);
    window.sees("Feed shapes");
    assert_eq!(window.count("Run layout"), 0, "no pass runs on dumps");
}

#[test]
fn a_cluster_in_a_dump_has_the_name_that_the_bridge_gives_it() {
    let files =
        crate::folder::Folder::with(&crate::support::pbtxt("x Placeholder shape=<4>\na Neg x\nb Abs a\ny Lgamma b"));
    files.run("optimize in.pbtxt -o out.pb --passes ngraph --dump d");
    let mut window = Window::open(TempDir::new().unwrap(), Some(files.path("d")));
    window.click("Show: marked →");
    window.click("Show: clustered →");
    window.sees("ngraph_cluster_0");
}

#[test]
fn a_list_that_ends_in_a_count_goes_on_when_that_is_clicked() {
    let mut window = Window::launch(None);
    window.click("Why pairs cancel");
    window.press(Modifiers::NONE, Key::End);
    let before = window.count("A transpose stays");
    window.click("and 1 more");
    assert_eq!((before, window.count("A transpose stays"), window.count("and 1 more")), (1, 2, 0));
}

#[test]
fn the_view_is_exported_as_a_picture_and_the_walk_as_a_page() {
    let mut window = Window::launch(Some(EXAMPLE));
    window.click("Wrap sensitive ops +12 ~6");
    for (key, name) in [(Key::P, "p.svg"), (Key::H, "p.html")] {
        window.give_path(key, name);
        assert!(fs::read_to_string(window.path(name)).unwrap().contains("Conv2D conv1, changed"), "{name}");
    }
}

#[test]
fn a_workspace_brings_back_the_settings_the_step_the_selection_and_the_view() {
    let mut window = clustered();
    window.click("Grow segments 4");
    window.press(Modifiers::SHIFT, Key::ArrowLeft);
    window.click("Zoom out");
    window.click("Cut from c to wall: Op not supported");
    let place = window.place_of("Relu a");
    window.give_path(Key::S, "w");

    let file = window.path("w.passlens");
    let window = Window::open(window.folder, Some(file.clone()));
    window.sees("Grow segments · rewrite 3 of 4");
    window.sees("does not support Lgamma");
    let restored = window.place_of("Relu a");
    assert!(restored.min.distance(place.min) < 1.0 && restored.max.distance(place.max) < 1.0);

    fs::rename(window.path("net.pbtxt"), window.path("moved.pbtxt")).unwrap();
    let mut window = Window::open(window.folder, Some(file));
    window.sees("has moved or is gone");
    window.type_over("Path", &window.path("moved.pbtxt").display().to_string());
    window.press(Modifiers::NONE, Key::Enter);
    window.sees("Grow segments · rewrite 3 of 4");
}

#[test]
fn a_lesson_has_captions_offers_a_change_and_plays_by_itself() {
    let mut window = Window::launch(None);
    window.click("Why transposes appear");
    window.sees("This model keeps its images as NHWC");
    window.click("Try: plan for a CPU");
    window.sees("The same model, planned for a CPU.");
    window.click("Back to the lesson's settings");

    window.click("Present");
    assert_eq!(window.count("Settings…"), 0);
    window.harness.get_by_label("Play").click();
    // The harness has a clock of its own, which each frame moves on.
    for _ in 0..400 {
        window.harness.step();
    }
    window.settle();
    window.sees("Both transposes stay");
    window.click("Leave");
    window.sees("Settings…");
}

#[test]
fn the_lifting_lesson_shows_the_ops_leave_the_loop_one_by_one() {
    let mut window = Window::launch(None);
    window.click("Lifting a map function");
    for _ in 0..3 {
        window.press(Modifiers::NONE, Key::ArrowRight);
    }
    window.sees("rewrite 1 of 5");
    window.sees("Sum sum, in MapDefun");
    for _ in 0..4 {
        window.press(Modifiers::NONE, Key::ArrowRight);
    }
    window.sees("Run: drop the wrapper →");
}

#[test]
fn an_edit_splits_a_cluster_and_can_be_taken_back() {
    let mut window = Window::launch(Some(&crate::support::pbtxt(
        "x Placeholder shape=<2x4>\na Relu x\nb Tanh a\nc Relu b\nd Tanh c\ne Relu d\nf Tanh e\ng Relu f\ny Identity g",
    )));
    window.click("TensorRT segments off");
    window.sees("TensorRT segments 1 engine");
    window.press(Modifiers::NONE, Key::Home);
    window.click("Tanh d");
    window.click("Try a change");
    window.type_over("to", "Tannh");
    window.click("Try it");
    window.sees("did you mean");
    window.type_over("to", "lgamma");
    window.click("Try it");
    window.sees("TensorRT segments 2 engines");
    window.click("d: op = lgamma undo");
    window.sees("TensorRT segments 1 engine");
}

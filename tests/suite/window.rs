//! The window, driven as a user drives it.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use egui::{Event, Key, Modifiers, PointerButton, Pos2, Rect, Vec2, accesskit::Role, vec2};
use egui_kittest::{Harness, kittest::Queryable};
use passlens::unstable::{
    app::{App, Launch},
    engine::driver::Config,
    formats,
    formats::workspace::Workspace,
};
use tempfile::TempDir;

use crate::support::{EXAMPLE, function, pbtxt, pipeline, with_one_library};

mod advice;
mod first_sight;
mod inference;
mod inspecting;
mod random_use;
mod real_run;
mod saving;
mod sharing;
mod xla;

/// Small graphs are in view whole, so that every box can be clicked.
const TALL: Vec2 = vec2(1500.0, 1800.0);

struct Window {
    harness: Harness<'static, App>,
    folder: TempDir,
}

impl Window {
    fn launch(graph: Option<&str>) -> Self {
        Self::launch_in(graph, TALL)
    }

    fn launch_in(graph: Option<&str>, size: Vec2) -> Self {
        let folder = TempDir::new().unwrap();
        let file = graph.map(|graph| {
            let path = folder.path().join("net.pbtxt");
            fs::write(&path, graph).unwrap();
            path
        });
        Self::open_in(folder, file, size)
    }

    fn open(folder: TempDir, file: Option<PathBuf>) -> Self {
        Self::open_in(folder, file, TALL)
    }

    fn open_in(folder: TempDir, file: Option<PathBuf>, size: Vec2) -> Self {
        let launch = Launch {
            workspace: file.map(|file| Workspace::open(&file, Config::default()).unwrap()),
            preferences: Some(folder.path().join("window.toml")),
            program: Some(env!("CARGO_BIN_EXE_passlens").into()),
            ..Launch::default()
        };
        let builder = Harness::builder().with_size(size).with_max_steps(40);
        let harness = builder.build_eframe(|creation| App::new(&creation.egui_ctx, launch));
        let mut window = Self { harness, folder };
        window.settle();
        window
    }

    /// Also shows that an idle window stops painting: `run` fails otherwise.
    fn settle(&mut self) {
        loop {
            self.harness.run_steps(3);
            let is_idle = |app: &App| !app.is_busy() && !app.is_advising();
            if is_idle(self.harness.state()) {
                self.harness.run();
            }
            if is_idle(self.harness.state()) {
                return;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    fn click(&mut self, label: &str) {
        self.harness.get_all_by_label(label).last().unwrap().click();
        self.settle();
    }

    fn click_part(&mut self, text: &str) {
        self.harness.get_by_label_contains(text).click();
        self.settle();
    }

    fn press(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.settle();
    }

    fn type_over(&mut self, label: &str, text: &str) {
        let is_field = |role| matches!(role, Role::TextInput | Role::MultilineTextInput);
        let fields = self.harness.get_all_by_label(label);
        fields
            .into_iter()
            .find(|node| is_field(egui_kittest::kittest::NodeT::accesskit_node(node).role()))
            .unwrap()
            .focus();
        self.settle();
        self.press(Modifiers::COMMAND, Key::A);
        self.harness.event(Event::Text(text.to_owned()));
        self.settle();
    }

    fn drag(&mut self, from: Pos2, to: Pos2) {
        let button = |pos, pressed| Event::PointerButton {
            pos,
            pressed,
            button: PointerButton::Primary,
            modifiers: Modifiers::NONE,
        };
        for event in [Event::PointerMoved(from), button(from, true), Event::PointerMoved(to), button(to, false)] {
            self.harness.event(event);
            self.harness.step();
        }
        self.settle();
    }

    fn count(&self, text: &str) -> usize {
        self.harness.query_all_by_label_contains(text).count()
    }

    #[track_caller]
    fn sees(&self, text: &str) {
        assert!(self.count(text) > 0, "no {text:?} in {:#?}", self.harness.root());
    }

    fn place_of(&self, start_of_label: &str) -> Rect {
        let is_match = |node: &egui_kittest::kittest::AccessKitNode| {
            node.label().is_some_and(|label| label.split(',').next() == Some(start_of_label))
        };
        self.harness.get_by(is_match).rect()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

fn transposes_in(path: &Path) -> usize {
    let graph = formats::read_model(path).unwrap().graph;
    graph.ids().filter(|&id| graph[id].is("Transpose")).count()
}

#[test]
fn the_example_walks_forward_and_back() {
    let mut window = Window::launch(None);
    window.click("Open the example");
    window.sees("Conv2D conv1");
    window.click("Run: choose direction →");
    window.sees("The layout to aim for is NCHW");
    window.click("Run: wrap sensitive ops →");
    assert_eq!(window.count(", inserted"), 6);
    window.sees("Conv2D conv1, changed");

    window.press(Modifiers::NONE, Key::ArrowRight);
    window.press(Modifiers::NONE, Key::ArrowRight);
    window.sees("Layout · Cancel pairs · 4 rewrites");
    window.sees("Transpose conv1-0-0-TransposeNCHWToNHWC-LayoutOptimizer, removed");
    window.click("After");
    assert_eq!(window.count("conv1-0-0-Transpose"), 0);
    window.click("Before");
    assert_eq!((window.count("conv1-0-0-Transpose"), window.count(", removed")), (1, 0));

    window.click("← Back");
    window.sees("Layout · Push through the rest");
    window.press(Modifiers::NONE, Key::Home);
    assert_eq!(window.count("-LayoutOptimizer"), 0);
}

#[test]
fn stepping_one_rewrite_says_why_and_moves_nothing() {
    let mut window = Window::launch(Some(EXAMPLE));
    window.click("Push through the rest +12 ~4");
    window.press(Modifiers::SHIFT, Key::ArrowRight);
    window.sees("rewrite 1 of 4");
    window.sees("relu now reads conv1 directly");
    let distance = |window: &Window| window.place_of("Conv2D conv2").min - window.place_of("Relu relu").min;
    let before = distance(&window);
    window.click("relu → conv2 −4 ~1");
    assert_eq!((distance(&window), window.count(", removed")), (before, 4));
    window.press(Modifiers::SHIFT, Key::ArrowLeft);
    assert_eq!(window.count(", removed"), 2);
}

#[test]
fn the_selection_stays_put_between_phases() {
    let mut window = Window::launch(Some(EXAMPLE));
    window.click("Relu relu");
    let before = window.place_of("Relu relu");
    for _ in 0..4 {
        window.press(Modifiers::NONE, Key::ArrowRight);
        assert!(window.place_of("Relu relu").min.distance(before.min) <= 1.5);
    }
}

#[test]
fn the_slider_scrubs() {
    let mut window = Window::launch(Some(EXAMPLE));
    let slider = window.harness.get_by_label("Step").rect();
    window.drag(slider.center(), slider.right_center());
    window.sees("Layout · Tidy up");
    window.drag(slider.center(), slider.left_center());
    window.sees("Run: choose direction");
}

#[test]
fn the_canvas_pans_and_zooms() {
    let mut window = Window::launch(Some(EXAMPLE));
    let before = window.place_of("Relu relu");
    window.drag(before.center(), before.center() + vec2(60.0, 40.0));
    assert_eq!(window.place_of("Relu relu"), before.translate(vec2(60.0, 40.0)));
    window.click("Zoom out");
    assert!(window.place_of("Relu relu").width() < 0.8 * before.width());
}

#[test]
fn a_selected_node_says_why_not_and_its_history_leads_there() {
    let mut window = Window::launch(Some(EXAMPLE));
    window.click("ResizeNearestNeighbor upsample");
    window.sees("Grappler has no layout rule for ResizeNearestNeighbor");
    window.click("Push through the rest input rewired");
    window.sees("Layout · Push through the rest · rewrite 2 of 2");
}

#[test]
fn search_and_the_missed_list_lead_to_nodes() {
    let mut window = Window::launch(Some(EXAMPLE));
    window.press(Modifiers::COMMAND, Key::F);
    window.harness.event(Event::Text("op:conv shape:128x4".to_owned()));
    window.settle();
    window.sees("1 node found");
    window.press(Modifiers::NONE, Key::Enter);
    window.sees("head now works in NCHW");

    window.click_part("At a feed or fetch 2 · ");
    window.click("image 48 KiB");
    window.sees("image, which keeps NHWC because it is fed");
}

#[test]
fn target_and_fetches_can_be_changed() {
    let mut window = Window::launch(Some(EXAMPLE));
    window.click("Settings…");
    window.type_over("Fetches", "rellu");
    window.click("Run again");
    window.sees("did you mean");
    window.type_over("Fetches", "relu");
    window.click("Run again");
    window.click("Relu relu");
    window.sees("relu is left alone, because it is fetched");

    window.harness.get_by_label_contains("Target: GPU 7.0").click();
    window.settle();
    window.harness.get_by_label_contains("CPU").click();
    window.settle();
    window.sees("already NHWC");
}

#[test]
fn export_writes_the_current_step_and_asks_before_replacing() {
    let mut window = Window::launch(Some(EXAMPLE));
    let output = window.path("net.optimized.pb");
    window.click("Wrap sensitive ops +12 ~6");
    window.click("Export…");
    window.click("GPU 7.0");
    window.click("Export");
    assert_eq!(transposes_in(&output), 6);

    window.press(Modifiers::NONE, Key::End);
    window.click("Export the result…");
    window.click("GPU 7.0");
    window.click("Export");
    assert_eq!(transposes_in(&output), 6);
    window.click("Replace");
    assert_eq!(transposes_in(&output), 4);
}

#[test]
fn a_config_is_saved_and_loaded() {
    let mut window = Window::launch(Some(EXAMPLE));
    let choose = |window: &mut Window, item, verb| {
        window.click("File");
        window.harness.get_by_label_contains(item).click();
        window.settle();
        window.click(verb);
    };
    choose(&mut window, "Save config", "Save");
    let saved = fs::read_to_string(window.path("net.toml")).unwrap();
    fs::write(window.path("net.toml"), format!("target = 'cpu'\n{saved}")).unwrap();
    choose(&mut window, "Load config", "Load");
    window.sees("Target: CPU");
}

#[derive(Debug)]
struct Dropped(PathBuf);

impl egui::DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        fs::read(&self.0).map_err(|error| error.to_string())
    }
}

#[test]
fn a_model_opens_by_drop_or_path_and_a_bad_one_changes_nothing() {
    let mut window = Window::launch(Some("<html>"));
    window.sees("net.pbtxt: it is a web page");
    let good = window.path("good.pb");
    fs::write(&good, EXAMPLE).unwrap();
    window.harness.input_mut().dropped_files.push(Arc::new(Dropped(good)));
    window.settle();
    window.sees("good.pb · 12 nodes");

    window.press(Modifiers::COMMAND, Key::L);
    window.type_over("Path", &format!("\"{}\"", window.path("net.pbtxt").display()));
    window.press(Modifiers::NONE, Key::Enter);
    window.sees("net.pbtxt: it is a web page");
    window.click("Cancel");
    window.sees("Conv2D conv1");
}

#[test]
fn a_graph_with_problems_opens_with_them_listed() {
    let window = Window::launch(Some(&pbtxt("a Neg nowhere\nb AddV2 a c\nc Neg b")));
    for text in ["nowhere is missing from the graph", "the graph has a cycle", "AddV2 b"] {
        window.sees(text);
    }
}

/// `c` and `d` cannot merge, because of the path through `wall`.
const WALLED: &str = "x Placeholder shape=<2x4>
    a Relu x
    b Tanh a
    c Sigmoid b
    wall Lgamma c
    d AddV2 c wall
    e Relu d
    f Tanh e
    y Identity f";

fn clustered() -> Window {
    let mut window = Window::launch(Some(&pbtxt(WALLED)));
    window.click("TensorRT segments off");
    window
}

#[test]
fn clusters_grow_merge_by_merge_and_then_fold_into_their_nodes() {
    let mut window = clustered();
    window.sees("TensorRT segments 2 engines");
    window.click("Find candidates 6");
    assert_eq!(window.count(", candidate"), 6);
    window.sees("Lgamma wall, outside: Op not supported");

    window.press(Modifiers::SHIFT, Key::ArrowRight);
    let place = window.place_of("Relu a");
    let frames = [(); 3].map(|()| {
        window.press(Modifiers::SHIFT, Key::ArrowRight);
        window.count("Fold TRTEngineOp")
    });
    assert_eq!((frames, window.place_of("Relu a")), ([1, 1, 2], place));

    window.press(Modifiers::NONE, Key::Escape);
    window.press(Modifiers::NONE, Key::End);
    assert_eq!(window.count("Relu a"), 0);
    window.click("Open TRTEngineOp_000_000");
    window.click("Relu a, candidate");
    window.sees("MEMBER OF");
    window.press(Modifiers::NONE, Key::O);
    assert_eq!(window.count("Relu a,"), 0);
    window.click("TRTEngineOp_000_001, 3, 2, 1, 96 B");
    window.sees("MEMBERS · 3");
}

#[test]
fn a_cut_edge_gives_its_reason_and_lights_the_evidence() {
    let mut window = clustered();
    window.click("Grow segments 4");
    window.click("Cut from c to d: Cut to avoid a cycle");
    window.sees("because the path c → wall → d leaves the one");
    assert_eq!(window.count(", evidence"), 3);
    window.click("Cut from c to wall: Op not supported");
    window.sees("does not support Lgamma");

    window.press(Modifiers::NONE, Key::Home);
    window.click_part("Cut to avoid a cycle 1 · ");
    window.click_part("c → d ");
    window.sees("Lgamma wall, outside: Op not supported, evidence");

    // An edge without a mark is clicked on its line.
    let between = window.place_of("Relu a").center().lerp(window.place_of("Tanh b").center(), 0.5);
    window.drag(between, between);
    window.sees("Both ends are in one cluster.");
}

#[test]
fn one_click_tries_a_blocker_an_exclusion_or_a_parameter_and_another_takes_it_back() {
    let mut window = clustered();
    window.click("What blocks me most?");
    window.click("Lgamma, 1, 2 → 1 cluster, +1 node, 160 B → 64 B crossing, Try it");
    window.sees("Against the last run: 2 → 1 cluster");
    window.click("Lgamma supported  ×");
    window.sees("TensorRT segments 2 engines");

    window.click("Rejections · 3");
    window.click("TensorRT does not support Lgamma");
    window.sees("Try with Lgamma supported");
    window.click("Grow segments 4");
    window.click("Tanh b, candidate");
    window.click("Try without this node");
    window.sees("TensorRT segments 1 engine");
    window.click("Parameters…");
    window.type_over("minimum_segment_size", "one");
    window.click("Run again");
    window.sees("is not a whole number");
    window.type_over("minimum_segment_size", "1");
    window.click("Run again");
    window.sees("TensorRT segments 3 engines");

    window.click("nGraph clusters off");
    window.sees("TensorRT segments off");
}

#[test]
fn the_clusters_of_a_file_open_and_their_members_can_be_found() {
    let mut window = clustered();
    let path = window.path("engines.pb").display().to_string();
    for (key, button) in [(Key::E, "Export"), (Key::L, "Open")] {
        window.press(Modifiers::COMMAND, key);
        window.type_over("Path", &path);
        window.click(button);
    }
    window.sees("engines.pb · 5 nodes");
    window.click("Open TRTEngineOp_000_001");
    window.sees("AddV2 d");
    window.press(Modifiers::COMMAND, Key::F);
    window.harness.event(Event::Text("op:sigmoid".to_owned()));
    window.press(Modifiers::NONE, Key::Enter);
    window.sees("Sigmoid c");
    window.sees("wall float32 2×4");
}

#[test]
fn ops_leave_the_wrapper_one_at_a_time_beside_their_twins() {
    let graph = pipeline("4", "e Exp x\nu Unique e\ns Sum u 0\ny Mul s x", "4");
    let mut window = Window::launch(Some(&graph));
    for _ in 0..2 {
        window.press(Modifiers::NONE, Key::ArrowRight);
    }
    window.sees("MapDataset map, removed");
    window.sees("BatchDataset BatchDataset, inserted");

    window.press(Modifiers::SHIFT, Key::ArrowRight);
    assert_eq!(window.count(", in MapDefun"), 5);
    window.press(Modifiers::SHIFT, Key::ArrowRight);
    assert_eq!(window.count(", in MapDefun"), 4);
    window.sees("e leaves the wrapper");
    let [twin, own] = ["Exp e, for one element", "Exp e"].map(|label| window.harness.get_by_label(label).rect());
    assert!(twin.right() < own.left() && twin.y_range() == own.y_range());

    window.press(Modifiers::NONE, Key::End);
    window.click("Sum s, in MapDefun_1");
    window.sees("whose shape (?) may differ between elements");
    window.click("Side by side");
    assert_eq!(window.count("for one element"), 0);
    window.press(Modifiers::NONE, Key::Home);
    window.sees("MapDataset map");
}

#[test]
fn a_function_is_entered_from_its_caller_and_left_by_the_breadcrumb() {
    let graph = pbtxt("x Placeholder shape=<2x3>\ncall outer x")
        + &function("outer", "a", "deeper inner a", "deeper")
        + &function("inner", "b", "y Exp b", "y");
    let mut window = Window::launch(Some(&with_one_library(&graph)));
    // It opens on the function that does the work.
    window.sees("Exp y");
    window.click("Graph");
    for caller in ["outer call", "inner deeper"] {
        window.click(caller);
        window.press(Modifiers::NONE, Key::E);
    }
    window.click("Exp y");
    window.sees("float32 2×3");
    window.press(Modifiers::NONE, Key::Backspace);
    window.sees("inner deeper");
    window.click("Graph");
    window.sees("outer call");
    assert_eq!(window.count("inner deeper"), 0);
}

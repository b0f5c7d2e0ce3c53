//! Finding and reading things, and what the window keeps up with or remembers.

use std::{fs, time::Duration};

use egui::{Event, Key, Modifiers, OutputCommand, Theme};
use itertools::Itertools;

use super::Window;
use crate::support::{EXAMPLE, pbtxt};

const CHAIN: &str =
    "a Placeholder shape=<2x64>\nb Neg a\nc Abs b\nd Exp c\ne Cumsum d 1 reverse=true\nf Neg e\ng Neg f";

impl Window {
    fn key(&mut self, key: Key) {
        self.press(Modifiers::NONE, key);
    }

    fn write(&mut self, text: &str) {
        self.press(Modifiers::COMMAND, Key::A);
        self.harness.event(Event::Text(text.to_owned()));
        self.settle();
    }

    /// What Ctrl+C copies.
    fn selection(&mut self) -> String {
        self.harness.event(Event::Copy);
        self.harness.step();
        let copied = self.harness.output().platform_output.commands.iter().find_map(|command| match command {
            OutputCommand::CopyText(text) => Some(text.clone()),
            _ => None,
        });
        self.settle();
        copied.unwrap_or_default()
    }
}

#[test]
fn search_understands_every_form() {
    let mut window = Window::launch(Some(&pbtxt(CHAIN)));
    window.press(Modifiers::COMMAND, Key::F);
    window.sees("attr:padding=SAME");
    for (query, answer) in [
        ("/^[b-d]$/", "3 nodes found"),
        ("/(/", "Not a regular expression: unclosed group"),
        ("OP:neg /[fg]/", "2 nodes found"),
        ("shape:2×64", "7 nodes found"),
        ("shape:6", "0 nodes found"),
        ("shape:scalar", "1 node found"),
        ("attr:reverse=true", "1 node found"),
        ("e:0 op:cum", "1 node found"),
    ] {
        window.write(query);
        window.sees(answer);
    }
}

#[test]
fn search_finds_the_nodes_of_a_remark_and_of_a_cluster() {
    let mut window = Window::launch(Some(&pbtxt(CHAIN)));
    window.click("TensorRT segments off");
    window.press(Modifiers::COMMAND, Key::F);
    window.write("cluster:TRTEngineOp");
    window.sees("3 nodes found");
    window.write("code:not code:supported");
    window.key(Key::Enter);
    assert_eq!(window.selection(), "e");
}

#[test]
fn keys_walk_the_graph_and_back_returns_from_a_jump() {
    let mut window = Window::launch(Some(&pbtxt(CHAIN)));
    window.click("Exp d");
    let walked = [Key::ArrowUp, Key::ArrowUp, Key::ArrowDown].map(|key| {
        window.key(key);
        window.selection()
    });
    assert_eq!(walked, ["c", "b", "c"]);

    window.key(Key::I);
    assert_eq!((window.count("Neg b"), window.count("Exp d")), (1, 0));
    window.press(Modifiers::ALT, Key::ArrowLeft);
    assert_eq!(window.count("Exp d"), 1);
    window.press(Modifiers::ALT, Key::ArrowRight);
    window.sees("Inputs of c");
    window.click("Show all");
    assert_eq!(window.count("Exp d"), 1);
}

#[test]
fn next_change_visits_each_changed_node_once_and_a_removed_one_says_where_it_went() {
    let mut window = Window::launch(Some(EXAMPLE));
    for _ in 0..4 {
        window.key(Key::ArrowRight);
    }
    let visited = (0..12).map(|_| {
        window.key(Key::N);
        window.selection()
    });
    let visited = visited.collect_vec();
    assert!(visited[..11].iter().all_unique() && visited[11] == visited[0], "{visited:?}");
    assert!(visited[0].contains("Transpose"));
    window.sees("WHERE IT WENT");
    window.sees("conv1 Conv2D");
}

#[test]
fn the_text_diff_has_the_lines_of_one_rewrite() {
    let mut window = Window::launch(Some(EXAMPLE));
    window.key(Key::ArrowRight);
    window.press(Modifiers::SHIFT, Key::ArrowRight);
    window.key(Key::T);
    for line in
        ["+   op: \"Transpose\"", "-   input: \"image\"", "+   attr data_format: \"NCHW\"", "    name: \"conv1\""]
    {
        window.sees(line);
    }
    assert_eq!(window.count("name: \"conv2\""), 0);
}

#[test]
fn a_large_constant_is_summed_up() {
    let values = (0..100).join(",");
    let mut window = Window::launch(Some(&pbtxt(&format!("y Neg [{values}] T=DT_INT32"))));
    window.press(Modifiers::COMMAND, Key::F);
    window.write("op:Const");
    window.key(Key::Enter);
    for figure in ["Range 0 to 99", "Mean 49.50 ± 28.87", "Zeros 1", "Histogram"] {
        window.sees(figure);
    }
}

#[test]
fn the_palette_runs_a_command_by_its_words() {
    let mut window = Window::launch(Some(EXAMPLE));
    window.press(Modifiers::COMMAND, Key::K);
    window.write("kind colour");
    window.key(Key::Enter);
    window.sees("Matrix product");
    assert_eq!(window.count("Type a command"), 0);
}

#[test]
fn a_rerun_stands_beside_the_last_and_can_be_taken_back() {
    let mut window = Window::launch(Some(EXAMPLE));
    window.press(Modifiers::COMMAND, Key::Comma);
    window.click("Run vectorize earlier");
    window.click("Run layout");
    window.click("Run again");
    window.sees("Transposes 4 → 0");
    window.click("Go back to its settings");
    window.sees("Transposes 0 → 4");
}

#[test]
fn a_file_that_is_written_again_is_read_again_unless_it_is_broken() {
    let mut window = Window::launch(Some(&pbtxt(CHAIN)));
    window.click("Exp d");
    for (text, sign) in
        [(pbtxt(&format!("first Placeholder\n{CHAIN}")), "Placeholder first"), ("node {".to_owned(), "line 1")]
    {
        fs::write(window.path("net.pbtxt"), text).unwrap();
        let has_noticed = (0..2000).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            window.harness.step();
            window.count(sign) > 0
        });
        assert!(has_noticed, "{sign}");
        assert_eq!((window.selection().as_str(), window.count("Placeholder first")), ("d", 1));
    }
}

#[test]
fn the_theme_the_panels_and_recent_files_outlast_the_window() {
    let mut window = Window::launch(Some(EXAMPLE));
    window.press(Modifiers::COMMAND, Key::T);
    window.press(Modifiers::COMMAND, Key::Num1);
    let mut window = Window::open(window.folder, None);
    assert_eq!(window.harness.ctx.theme(), Theme::Light);
    window.click("net.pbtxt");
    assert_eq!((window.count("Conv2D conv1"), window.count("PASSES")), (1, 0));
}

#[test]
fn preferences_of_a_later_version_are_left_as_they_are() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("window.toml"), "version = 2").unwrap();
    let mut window = Window::open(folder, None);
    window.sees("it is of version 2");
    window.press(Modifiers::COMMAND, Key::T);
    assert_eq!(fs::read_to_string(window.path("window.toml")).unwrap(), "version = 2");
}

#[test]
fn a_large_graph_is_shown_first_and_then_gets_its_passes() {
    let chain = (0..3200).map(|index| format!("n{} Relu n{index}", index + 1)).join("\n");
    let mut window = Window::launch(Some(&pbtxt(&format!("x Placeholder shape=<1x4x4x2>\nn0 MaxPool x\n{chain}"))));
    assert_eq!((window.count("not run yet"), window.count("THE LAST RUN")), (0, 0));
    window.sees("Run: choose direction");
    window.key(Key::OpenBracket);
    window.sees("Open 1,024 × n1");
}

#[test]
fn a_small_window_gives_the_panels_their_widths_back_and_the_form_has_no_gaps() {
    let mut window = Window::launch(Some(EXAMPLE));
    let width = |window: &Window| window.place_of("TensorRT segments off").width();
    let chosen = width(&window);
    let widths = [780.0, 1500.0].map(|size| {
        window.harness.set_size(egui::vec2(size, 940.0));
        window.settle();
        width(&window)
    });
    assert!(widths[0] < chosen && widths[1] == chosen, "{chosen}, then {widths:?}");

    window.press(Modifiers::COMMAND, Key::Comma);
    let rows = ["Place nodes on the target (off: go by their own devices)", "Run layout"]
        .map(|row| window.place_of(row).top());
    assert!(rows[1] - rows[0] < 60.0, "{rows:?}");
}

#[test]
fn the_strategies_compare_in_one_click() {
    let lines =
        "x Placeholder shape=<2x4x6x3>\npadded Pad x [0,0,2,2,0,0,0,0]<4x2>\nc Conv2D padded <1x1x3x1>\nout Identity c";
    let mut window = Window::launch(Some(&pbtxt(lines)));
    window.click_part("Compare Grappler's with the optimal");
    for text in
        ["Grappler 1 transpose · 1.1 KiB", "Optimal 1 transpose · 576 B", "50% of the bytes", "not a measured speed-up"]
    {
        window.sees(text);
    }
    window.click("Optimal 1 transpose · 576 B");
    window.sees("Choose the cut");
    window.click("x 0 B → 576 B");
    window.sees(
        "The cut crosses x, between its producer, which keeps NHWC because it is fed, and c, which works in NCHW",
    );
    window.sees("NCHW side of the cut");
    window.sees("padded 1.1 KiB → 0 B");
}

#[test]
fn a_saved_model_opens_on_its_network_and_is_prepared_in_a_click() {
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("model");
    crate::saved_models::save(&path);
    let mut window = Window::open(folder, Some(path));
    window.place_of("MaxPool pool");
    window.click_part("Wrap sensitive ops");
    window.sees("Transpose pool-0-TransposeNHWCToNCHW");

    window.click_part("TensorRT segments off");
    window.sees("this one has 1 call and 1 variable");
    window.click("Inline, freeze, fold and prune first");
    window.sees("Freeze variables 1 variable");
    window.sees("TensorRT segments 1 engine");
    window.sees("TensorRT segments · Encapsulate");
    assert_eq!(window.count("Inline, freeze, fold and prune first"), 0);

    window.press(Modifiers::COMMAND, Key::E);
    window.click("Export");
    assert!(window.path("model.optimized/saved_model.pb").is_file());

    window.click_part("Signature: serving_default");
    window.click_part("other 1 input");
    window.sees("Inline functions 0 calls");
    window.click_part("Signature: other");
    window.click_part("train, gpu");
    window.sees("model · 1 node");
}

#[test]
fn verifying_without_tensorflow_says_how_to_get_it() {
    let mut window = Window::launch(Some(crate::support::EXAMPLE));
    window.click("Verify…");
    window.type_over("Path", "no-such-python");
    window.click("Run both");
    window.sees("cannot run no-such-python");
    window.sees("pip install tensorflow");
}

#[cfg(target_os = "linux")]
#[test]
fn a_plugin_runs_once_it_is_confirmed_and_its_crash_ends_only_the_walk() {
    let mut window = Window::launch(Some(EXAMPLE));
    let crashing =
        "TF_LookUpOpDef(TF_NewFunctionLibraryDefinition(in, status), \"Relu\", TF_NewBuffer(), status); abort()";
    let library = crate::plugins::build(
        window.folder.path().join("vendor.so"),
        "params->configs->toggles[12] = 1",
        crashing,
        &[],
    );
    let config = window.folder.path().join("c.toml");
    fs::write(&config, format!("[plugin]\nlibraries = [{library:?}]")).unwrap();
    window.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::O);
    window.type_over("Path", config.to_str().unwrap());
    window.click("Load");
    assert_eq!(window.count("Layout switched off"), 0);

    window.click("vendor.so not loaded");
    window.sees("It is native code");
    window.click("Load and run");
    for text in ["Layout switched off", "crashed in optimize_func", "TF_LookUpOpDef", "Relu: a registered op"] {
        window.sees(text);
    }
    window.click("Layout switched off");
    window.sees("layout_optimizer is Off in vendor.so");
}

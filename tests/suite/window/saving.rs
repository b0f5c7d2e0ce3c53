//! What the window writes, what it asks first, and how it follows a file that others write.

use std::{
    fs,
    time::{Duration, Instant},
};

use egui::{Key, Modifiers};
use passlens::unstable::formats::workspace::Workspace;
use tempfile::TempDir;

use super::{Window, transposes_in};
use crate::{saved_models, support::EXAMPLE};

fn with_saved_model(name: &str) -> Window {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join(name);
    saved_models::save(&path);
    Window::open(folder, Some(path))
}

#[test]
fn an_export_asks_for_its_device_until_a_target_is_chosen() {
    let mut window = Window::launch(Some(EXAMPLE));
    window.sees("Target: GPU 7.0 (assumed)");
    window.press(Modifiers::NONE, Key::End);
    window.press(Modifiers::COMMAND, Key::E);
    window.sees("Which device is it for?");
    window.click("Export");
    assert_eq!(transposes_in(&window.path("net.optimized.pb")), 0);

    window.press(Modifiers::NONE, Key::Home);
    window.press(Modifiers::COMMAND, Key::E);
    window.click("GPU 6.0");
    window.sees("All passes run again for this device");
    window.type_over("Path", &window.path("pascal.pb").display().to_string());
    window.click("Export");
    assert_eq!(transposes_in(&window.path("pascal.pb")), 4);

    window.click_part("Target: GPU 7.0");
    window.click_part("Volta");
    assert_eq!(window.count("(assumed)"), 0);
    window.press(Modifiers::NONE, Key::End);
    window.give_path(Key::E, "volta.pb");
    assert_eq!(transposes_in(&window.path("volta.pb")), 4);
}

#[test]
fn it_asks_about_the_file_that_it_will_really_write() {
    let mut window = with_saved_model("resnet-1.5");
    fs::write(window.path("foo.passlens"), "precious").unwrap();
    window.give_path(Key::S, "foo");
    window.sees("foo.passlens exists already");
    assert_eq!(fs::read_to_string(window.path("foo.passlens")).unwrap(), "precious");
    window.click("Replace");
    assert!(Workspace::open(&window.path("foo.passlens"), Default::default()).is_ok());

    saved_models::save(&window.path("resnet-1.5.optimized"));
    window.press(Modifiers::COMMAND, Key::E);
    window.click("Export");
    window.sees("resnet-1.5.optimized holds a SavedModel already");
    window.click("Replace");
    assert!(window.path("resnet-1.5.optimized/saved_model.pb").is_file());
}

#[test]
fn an_export_outlasts_the_next_task() {
    let mut window = with_saved_model("model");
    fs::File::create(window.path("model/assets/large")).unwrap().set_len(100 << 20).unwrap();
    window.press(Modifiers::COMMAND, Key::E);
    for (modifiers, key) in
        [(Modifiers::NONE, Key::Enter), (Modifiers::NONE, Key::Escape), (Modifiers::COMMAND, Key::R)]
    {
        window.harness.key_press_modifiers(modifiers, key);
        window.harness.run_steps(2);
    }
    window.settle();
    assert!(window.path("model.optimized/saved_model.pb").is_file());
}

#[test]
fn a_pass_that_runs_twice_keeps_its_place_on_reload() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("w.passlens");
    fs::write(folder.path().join("net.pbtxt"), EXAMPLE).unwrap();
    fs::write(&path, "model = 'net.pbtxt'\n[config]\npasses = 'fold,layout,fold'").unwrap();
    let mut window = Window::open(folder, Some(path));
    window.press(Modifiers::NONE, Key::End);
    window.sees("Export the result…");
    window.press(Modifiers::COMMAND, Key::R);
    window.sees("read again");
    window.sees("Export the result…");
}

#[test]
fn a_folder_that_is_removed_and_exported_anew_is_read_again() {
    let mut window = with_saved_model("model");
    for op in ["AvgPool", "MaxPool"] {
        fs::remove_dir_all(window.path("model")).unwrap();
        saved_models::save(&window.path("model"));
        fs::write(window.path("model/saved_model.pbtxt"), saved_models::text().replace("MaxPool", op)).unwrap();
        let start = Instant::now();
        while window.count(&format!("{op} pool")) == 0 {
            assert!(start.elapsed() < Duration::from_secs(60), "{op} never shows");
            window.harness.step();
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

//! The button for inference, and pieces.

use egui::{Key, Modifiers};
use passlens::unstable::formats;

use super::{Window, transposes_in};
use crate::support::{pbtxt, wiring};

const NETWORK: &str = "x Placeholder shape=<1x4x4x2>\nfirst Relu x\nconv Conv2D first <1x1x2x2>\nscaled Mul conv <2>\nlast Tanh scaled\ny Neg last";

#[test]
fn one_button_optimizes_for_inference_and_then_offers_to_verify() {
    let mut window = Window::launch(Some(&pbtxt(NETWORK)));
    window.click("Optimize for inference");
    window.sees("Verify in TensorFlow");
    window.click("Cancel");
    window.sees("8 → 6");
    window.sees("Verify, and measure a run…");
}

#[test]
fn marked_nodes_are_exported_as_a_graph_with_its_own_input() {
    let mut window = Window::launch(Some(&pbtxt(NETWORK)));
    window.press(Modifiers::COMMAND, Key::J);
    window.sees("Mark the first and the last node");
    for node in ["Conv2D conv", "Tanh last"] {
        window.click_part(node);
        window.press(Modifiers::NONE, Key::P);
    }
    window.sees("3 nodes");
    window.click("Export the piece…");
    window.click("Export");
    let piece = formats::read_model(&window.path("net.piece.pb")).unwrap();
    assert_eq!(
        wiring(&piece.graph),
        "first=Placeholder() conv/1=Const() conv=Conv2D(first conv/1) scaled/1=Const() scaled=Mul(conv scaled/1) last=Tanh(scaled)"
    );
}

#[test]
fn a_piece_gets_the_layout_of_the_assumed_gpu_only_if_that_is_chosen() {
    let mut window = Window::launch(Some(&pbtxt(NETWORK)));
    for node in ["Relu first", "Neg y"] {
        window.click_part(node);
        window.press(Modifiers::NONE, Key::P);
    }
    window.press(Modifiers::NONE, Key::End);
    for (device, name, transposes) in [(None, "anywhere.pb", 0), (Some("GPU 7.0"), "gpu.pb", 2)] {
        window.press(Modifiers::COMMAND, Key::J);
        window.sees("Which device is it for?");
        if let Some(device) = device {
            window.click(device);
        }
        window.type_over("Path", &window.path(name).display().to_string());
        window.click("Export");
        assert_eq!(transposes_in(&window.path(name)), transposes, "{name}");
    }
}

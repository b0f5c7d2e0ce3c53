//! What the first screen shows of a training graph and of a loop, and the keyboard.

use std::sync::Arc;

use egui::{Id, Key, Modifiers, vec2};
use egui_kittest::kittest::Queryable;
use itertools::Itertools;

use super::Window;
use crate::support::{EXAMPLE, pbtxt};

fn training_graph() -> String {
    let mut lines = "layer0/out Placeholder shape=<1x8x8x2>\nlabels Placeholder shape=<1x128>\n".to_owned();
    for layer in 1..=16 {
        let (name, below) = (format!("layer{layer}"), format!("layer{}", layer - 1));
        lines += &format!(
            "weights/{name} VariableV2 shape=<1x1x2x2> dtype=DT_FLOAT
             weights/{name}/Assign Assign weights/{name} <1x1x2x2>
             weights/{name}/read Identity weights/{name}
             penalty/{name} L2Loss weights/{name}/read
             {name}/conv Conv2D {below}/out weights/{name}/read
             {name}/out Relu {name}/conv
             gradients/{name}/grad Conv2DBackpropFilter {below}/out [1,1,2,2] {name}/conv
             update/{name} ApplyGradientDescent weights/{name} <> gradients/{name}/grad\n"
        );
    }
    let updates = (1..=16).map(|layer| format!("^update/layer{layer}")).join(" ");
    pbtxt(&format!(
        "{lines}logits Reshape layer16/out [1,128]\nloss SoftmaxCrossEntropyWithLogits logits labels\ntrain NoOp {updates}"
    ))
}

#[test]
fn a_training_graph_opens_on_its_forward_path_and_offers_its_outputs() {
    let mut window = Window::launch(Some(&training_graph()));
    window.sees("Conv2D layer1/conv");
    window.sees("is an output: 34 nodes");
    window.sees("train training step");
    window.press(Modifiers::NONE, Key::F);
    window.sees("Open Gradients and optimizer");
    window.sees("Open Unused by the network");
    assert_eq!(window.count("VariableV2"), 0);

    let mut window = Window::launch(Some(&training_graph()));
    assert_eq!(window.count("Reshape logits"), 0);
    window.click("logits 1×128");
    window.sees("FETCHES · 1");
    window.sees("Reshape logits");
    window.click("Fetch all that nothing reads");
    window.sees("is an output: 34 nodes");
}

#[test]
fn a_graph_that_just_fits_opens_whole() {
    let graph = "a Placeholder shape=<2>\nb Placeholder shape=<2>\nc Placeholder shape=<2>\ny AddN a b c";
    let window = Window::launch_in(Some(&pbtxt(graph)), vec2(1280.0, 720.0));
    let (left, right) = (window.place_of("Placeholder a"), window.place_of("Placeholder c"));
    assert!(
        window.place_of("Original").right() < left.left() && right.right() < window.place_of("Text").right() + 12.0
    );
    assert_eq!(window.count("Minimap"), 0);
}

#[test]
fn even_a_tiny_graph_has_its_saver_set_aside() {
    let graph = "x Placeholder shape=<2>
        w VariableV2 shape=<2> dtype=DT_FLOAT
        y Mul x w
        save/file Placeholder dtype=DT_STRING
        save/write SaveV2 save/file save/file save/file w
        save/written NoOp ^save/write
        save/read RestoreV2 save/file save/file save/file
        save/restore Assign w save/read
        save/restore_again Assign w save/read
        save/restored NoOp ^save/restore ^save/restore_again";
    let window = Window::launch(Some(&pbtxt(graph)));
    assert_eq!(["Mul y", "Open Saving and restoring", "SaveV2"].map(|label| window.count(label)), [1, 1, 0]);
}

#[test]
fn a_loop_has_one_frame_whatever_its_nodes_are_named() {
    let graph = "x Placeholder shape=<2>
        enter Enter x frame_name=f
        merge Merge enter next
        test Opaque merge
        condition LoopCond test
        switch Switch merge condition
        elsewhere/step Neg switch:1
        next NextIteration elsewhere/step
        exit Exit switch
        y Neg exit";
    let mut window = Window::launch(Some(&pbtxt(graph)));
    window.press(Modifiers::NONE, Key::F);
    window.click("Fold while");
    assert_eq!(["Neg elsewhere/step", "Exit exit", "Neg y"].map(|label| window.count(label)), [0, 0, 1]);
}

#[test]
fn a_focus_on_a_widget_that_is_gone_does_not_reach_the_screen_reader() {
    let mut window = Window::launch(Some(EXAMPLE));
    window.harness.ctx.on_end_pass(
        "vanished",
        Arc::new(|ui| {
            let id = Id::new(("vanished", ui.ctx().cumulative_pass_nr()));
            ui.memory_mut(|memory| memory.request_focus(id));
        }),
    );
    window.harness.run_steps(2);
    window.sees("Conv2D conv1");
}

#[test]
fn tab_and_enter_reach_the_rows_of_a_panel() {
    let mut window = Window::launch(Some(EXAMPLE));
    for _ in 0..60 {
        window.press(Modifiers::NONE, Key::Tab);
        if window
            .harness
            .query_by(|node| node.is_focused() && node.label().is_some_and(|label| label.starts_with("XLA clusters")))
            .is_some()
        {
            window.press(Modifiers::NONE, Key::Enter);
            assert_eq!(window.count("XLA clusters off"), 0);
            return;
        }
    }
    panic!("Tab never reaches the row");
}

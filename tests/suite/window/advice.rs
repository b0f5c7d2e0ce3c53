//! What matters, and advice that one click applies.

use super::Window;
use crate::support::pbtxt;

#[test]
fn the_first_panel_links_to_the_costliest_place_and_previews_the_advice() {
    let graph = "x Placeholder shape=<1x8x8x2>\na Conv2D x <1x1x2x4>\ngrow/op ResizeBilinear a [16,16]\nb Conv2D grow/op <1x1x4x2>\ny Identity b";
    let mut window = Window::launch(Some(&pbtxt(graph)));
    window.sees("5 KiB transposed");
    window.sees("mixed_float16");
    window.click("Preview 2");
    window.sees("Support assumed");
    assert_eq!(window.count("ResizeBilinear in grow"), 0);
    window.click("The output y");
    window.sees("because it is fetched");
    window.click("Stop assuming");
    assert_eq!(window.count("Support assumed"), 0);
}

#[test]
fn a_broken_layout_is_pointed_at() {
    let graph =
        "x Placeholder shape=<1x4x4x4>\nc Conv2D x <1x1x4x4> data_format=NCHW dilations=[1,2,2,1]\ny Identity c";
    Window::launch(Some(&pbtxt(graph))).sees("not 1 on the channel axis");
}

//! XLA in the window: clusters that stay marks, the preparation, the backends side by side, and `jit_compile`.

use egui::{Key, Modifiers};

use super::Window;
use crate::support::{function, pbtxt};

const OPEN_CHAIN: &str = "x Placeholder shape=<?x4>\na Relu x\nb Tanh a\nc Exp b\nd Neg c\nwall Dawsn d";

fn clustered(graph: &str) -> Window {
    let mut window = Window::launch(Some(graph));
    window.click("XLA clusters off");
    window.press(Modifiers::NONE, Key::End);
    window
}

#[test]
fn a_cluster_that_recompiles_is_marked_and_any_member_says_why() {
    let mut window = clustered(&pbtxt(OPEN_CHAIN));
    window.click_part("cluster_0 · recompiles, 4, 1, 1");
    window.sees("MEMBER OF");
    window.sees("compiled anew for each new shape of x, for which the graph states only the shape ?×4");
}

#[test]
fn the_marks_of_a_file_are_frames() {
    let marked = OPEN_CHAIN.replace(" x\n", " x _XlaCluster=cluster_7\n").replace(" a\n", " a _XlaCluster=cluster_7\n");
    let mut window = Window::launch(Some(&pbtxt(&marked)));
    window.sees("Fold cluster_7");
    window.click_part("cluster_7, 2, 1, 1");
    window.sees("MEMBER OF");
}

#[test]
fn the_backends_stay_side_by_side_while_another_is_tried() {
    let mut window = clustered(&pbtxt(OPEN_CHAIN));
    window.click("Compare them on this graph");
    window.sees("XLA clusters 80% covered");
    window.click("nGraph clusters 80% covered");
    window.sees("ngraph_cluster_0");
    window.sees("XLA clusters 80% covered");
}

#[test]
fn a_refused_node_is_one_click_away_and_has_its_call_path() {
    let graph = pbtxt("x Placeholder shape=<4>\ntop PartitionedCall x f=@f Tin=[DT_FLOAT] Tout=[DT_FLOAT]")
        + &function("f", "a", "bad Dawsn a", "bad:y:0");
    let mut window = Window::launch(Some(&graph));
    window.press(Modifiers::NONE, Key::X);
    window.sees("XLA would refuse 1 node of the fetches");
    window.click("bad Dawsn");
    window.sees("XLA has no kernel for Dawsn");
    window.click("Ask about this function alone");
    window.sees("XLA would refuse 1 node of f");
}

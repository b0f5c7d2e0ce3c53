//! Placement.

use emath::Rect;
use itertools::Itertools;
use passlens::{
    engine::{config::Config, run::Run},
    scene::{Folds, Outline, Scene, Subject},
};

use crate::support::{EXAMPLE, model, parse, random_network, run};

fn place(run: &Run, phase: Option<usize>, folds: &Folds, changes_only: bool) -> Scene {
    Scene::new(Outline::new(run, phase).into(), &run.cursor.graph, folds, changes_only)
}

fn rect_of(run: &Run, scene: &Scene, name: &str) -> Rect {
    scene.node_rect(run.cursor.graph.named(name).unwrap()).unwrap()
}

#[test]
fn boxes_never_overlap_and_edges_go_round_them() {
    for seed in 0..25 {
        let run = run(&model(&random_network(seed, 40)), &Config::default());
        for (phase, open) in [None, Some(1), Some(3), Some(4)].into_iter().cartesian_product([true, false]) {
            let scene = place(&run, phase, &Folds::all(open), seed % 5 == 0);
            let context = format!("seed {seed}, phase {phase:?}, open {open}");
            assert!(scene.tiles.iter().tuple_combinations().all(|(a, b)| !a.rect.intersects(b.rect)), "{context}");
            for (frame, tile) in scene.frames.iter().cartesian_product(&scene.tiles) {
                let mut around = std::iter::successors(tile.within, |&scope| scene.outline.scopes.all[scope].parent);
                assert!(
                    if around.contains(&frame.scope) {
                        frame.rect.contains_rect(tile.rect)
                    } else {
                        !frame.rect.intersects(tile.rect)
                    },
                    "{context}"
                );
            }
            for edge in scene.edges.iter().filter(|edge| scene.outline.wires[edge.wires[0]].detour.is_empty()) {
                let (start, end) = (edge.route.points()[0].at, edge.route.points().last().unwrap().at);
                assert!(
                    scene.tiles[edge.from].rect.expand(0.5).contains(start)
                        && scene.tiles[edge.to].rect.expand(0.5).contains(end),
                    "{context}"
                );
                let swept = edge.route.curves().map(|curve| Rect::from_two_pos(curve[0], curve[3]));
                assert!(
                    swept.cartesian_product(&scene.tiles).all(|(swept, tile)| !tile.rect.shrink(1.0).intersects(swept)),
                    "{context}"
                );
            }
        }
    }
}

#[test]
fn the_main_chain_is_straight_and_cancelled_pairs_stand_aside() {
    let run = run(&parse(EXAMPLE), &Config::default());
    let scene = place(&run, Some(3), &Folds::all(true), false);
    let chain = ["image", "conv1", "relu", "conv2", "add", "upsample", "head", "output"]
        .map(|name| rect_of(&run, &scene, name).center());
    assert!(chain.iter().tuple_windows().all(|(a, b)| (a.x - b.x).abs() < 0.01 && a.y < b.y), "{chain:?}");
    assert!(
        (rect_of(&run, &scene, "relu-0-TransposeNHWCToNCHW-LayoutOptimizer").center().x - chain[0].x).abs() > 100.0
    );
}

#[test]
fn constants_sit_in_their_consumer_and_hubs_lose_their_edges() {
    let reads =
        (0..9).map(|index| format!("r{index} Identity <8>\nn{index} BiasAdd n{} r{index}", index + 1)).join("\n");
    let run = run(
        &model(&format!("n9 Placeholder\n{reads}\nhub NoOp {}", (0..9).map(|index| format!("^n{index}")).join(" "))),
        &Config::default(),
    );
    let scene = place(&run, None, &Folds::all(true), false);
    assert_eq!((scene.tiles.len(), scene.edges.len()), (11, 9));
    assert_eq!(rect_of(&run, &scene, "r3/0"), rect_of(&run, &scene, "n3"));
}

#[test]
fn a_scope_folds_and_opens_to_show_a_node() {
    let chain = |scope: &str, from: &str| {
        format!("{scope}/0 Neg {from}\n{}", (1..5).map(|at| format!("{scope}/{at} Neg {scope}/{}", at - 1)).join("\n"))
    };
    let run = run(&model(&format!("x Placeholder\n{}\n{}", chain("a", "x"), chain("b", "a/4"))), &Config::default());
    let folded = |folds: &Folds| {
        place(&run, None, folds, false).tiles.iter().filter(|tile| matches!(tile.subject, Subject::Scope(_))).count()
    };
    let mut folds = Folds::all(false);
    assert_eq!(folded(&folds), 2);
    folds.reveal("a/2");
    assert_eq!(folded(&folds), 1);
    folds.set("a", false);
    assert_eq!(folded(&folds), 2);
}

//! Placement.

use emath::Rect;
use itertools::Itertools;
use passlens::unstable::{
    engine::{
        driver::{Config, Run},
        trace::Step,
    },
    formats::Encoding,
    scene::{Filter, Folds, Reach, Scene, Tile, TileSubject},
};

use crate::{
    clusters,
    exercise::outline,
    support::{EXAMPLE, encode, model, parse, pass, random_network, run},
};

fn place(run: &Run, phase: Option<usize>, folds: &Folds, changes_only: bool) -> Scene {
    Scene::new(
        outline(run, phase).into(),
        &run.cursor.graph,
        folds,
        if changes_only { Filter::Changes } else { Filter::All },
    )
}

fn rect_of(run: &Run, scene: &Scene, name: &str) -> Rect {
    scene.node_rect(run.cursor.graph.named(name).unwrap()).unwrap()
}

#[test]
fn boxes_never_overlap_and_edges_go_round_them() {
    for seed in 0..25 {
        let run = run(&model(&random_network(seed, if seed % 8 == 0 { 90 } else { 40 })), &Config::default());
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
fn a_variable_that_is_only_read_or_passed_on_sits_in_its_reader() {
    let lines = "w VarHandleOp\nv VarHandleOp\nr ReadVariableOp v\nx Neg r\nu VarHandleOp\nwrite AssignVariableOp u x
                 call StatefulPartitionedCall x w f=@f Tin=[DT_FLOAT,DT_RESOURCE] Tout=[DT_FLOAT]";
    let run = run(&model(lines), &Config::default());
    assert_eq!(boxes(&run, &place(&run, None, &Folds::all(true), false)), "x, u, write, call");
}

#[test]
fn a_scope_folds_and_opens_to_show_a_node() {
    let chain = |scope: &str, from: &str| {
        format!("{scope}/0 Neg {from}\n{}", (1..5).map(|at| format!("{scope}/{at} Neg {scope}/{}", at - 1)).join("\n"))
    };
    let run = run(&model(&format!("x Placeholder\n{}\n{}", chain("a", "x"), chain("b", "a/4"))), &Config::default());
    let folded = |folds: &Folds| {
        place(&run, None, folds, false)
            .tiles
            .iter()
            .filter(|tile| matches!(tile.subject, TileSubject::Scope(_)))
            .count()
    };
    let mut folds = Folds::all(false);
    assert_eq!(folded(&folds), 2);
    folds.reveal(vec![run.cursor.graph.named("a/2").unwrap()]);
    assert_eq!(folded(&folds), 1);
    folds.set(&outline(&run, None), 0, false);
    assert_eq!(folded(&folds), 2);
}

#[test]
fn at_every_step_tints_never_overlap_and_each_holds_one_cluster() {
    let (mut parts, mut wholes) = (0, 0);
    for seed in 0..24 {
        let run = run(&model(&random_network(seed, 22)), &clusters::config(seed));
        for (index, phase) in run.trace.phases.iter().enumerate() {
            let scene = place(&run, Some(index), &Folds::all(true), false);
            for step in (phase.first_step.0..=phase.last_step().0).map(Step) {
                let (standing, context) = (run.clustering().at(&run.trace, step), format!("seed {seed}, {step:?}"));
                let cluster_of = |tile: &Tile| standing.unwrap().cluster_of(tile.members[0]);
                let tints = scene.tints(standing);
                assert!(tints.iter().tuple_combinations().all(|(a, b)| !a.rect.intersects(b.rect)), "{context}");
                for tint in &tints {
                    let inside = scene.tiles.iter().filter(|tile| tint.rect.intersects(tile.rect));
                    assert!(inside.filter_map(cluster_of).all_equal_value().is_ok(), "{context}");
                    *if tint.frame.is_some() { &mut wholes } else { &mut parts } += 1;
                }
                let sizes = scene.tiles.iter().filter_map(cluster_of).counts();
                for tile in scene.tiles.iter().filter(|tile| cluster_of(tile).is_some_and(|top| sizes[&top] > 1)) {
                    assert!(tints.iter().any(|tint| tint.rect.contains_rect(tile.rect)), "{context}");
                }
            }
        }
    }
    assert!(parts > 500 && wholes > 500);
}

/// The edges between boxes at the end of a phase, by name.
fn wires(run: &Run, phase: Option<usize>) -> Vec<String> {
    let (outline, graph) = (outline(run, phase), &run.cursor.graph);
    let intern = outline.wires.iter().filter(|wire| wire.life.outlasts_phase() && !wire.from.is_control());
    let between_ops = intern.filter(|wire| !graph[wire.from.node].is("Const") && !graph[wire.to.node].is("IdentityN"));
    between_ops.map(|wire| format!("{} → {}", graph.spell(wire.from), graph[wire.to.node].name)).sorted().collect()
}

#[test]
fn opened_clusters_show_the_graph_that_they_were_made_from_also_in_an_export() {
    for seed in 0..24 {
        let source = model(&random_network(seed, 22));
        let made = run(&source, &clusters::config(seed));
        let exported = parse(encode(&source, &made.cursor.graph, Encoding::Binary));
        let opened = run(&exported, &Config { passes: Vec::new(), ..Config::default() });
        assert_eq!(wires(&made, Some(made.trace.phases.len() - 1)), wires(&made, None), "seed {seed}");
        assert_eq!(wires(&opened, None), wires(&made, None), "seed {seed}");
    }
}

#[test]
fn a_cluster_can_hold_the_node_of_another() {
    let mut config = Config { passes: vec![pass("tensorrt"), pass("ngraph")], ..Config::default() };
    config.set("tensorrt.emit", "call").unwrap();
    config.set("ngraph.assume_supported", "PartitionedCall,Erf").unwrap();
    config.set("tensorrt.op_denylist", "Erf").unwrap();
    let run = run(&model("x Placeholder shape=<2x4>\na Relu x\nb Relu a\nc Relu b\nd Erf c\ny Identity d"), &config);
    let scene = place(&run, Some(run.trace.phases.len() - 1), &Folds::all(true), false);
    let ops = scene.tiles.iter().map(|tile| run.cursor.graph[tile.members[0]].op.name()).collect_vec();
    assert_eq!((ops[..3].join(" "), scene.frames.len()), ("Placeholder PartitionedCall Erf".to_owned(), 1));
}

/// The titles of the folded boxes, and the names of the others.
fn boxes(run: &Run, scene: &Scene) -> String {
    let title = |subject| match subject {
        TileSubject::Node(id) => run.cursor.graph[id].name.to_string(),
        TileSubject::Scope(scope) => scene.outline.scopes.title(scope),
    };
    scene.tiles.iter().map(|tile| title(tile.subject)).join(", ")
}

/// A chain of blocks without name scopes, from `from` to the last one's `out`.
fn flat_blocks(prefix: &str, from: &str, count: usize, ops: [&str; 3]) -> String {
    let block = |index: usize| {
        let (b, input) = (
            format!("{prefix}{index}"),
            index.checked_sub(1).map_or(from.to_owned(), |last| format!("{prefix}{last}_out")),
        );
        format!(
            "{b}_a {} {input}\n{b}_b {} {b}_a\n{b}_c {} {b}_b\n{b}_out AddV2 {b}_c {input}\n",
            ops[0], ops[1], ops[2]
        )
    };
    (0..count).map(block).join("")
}

#[test]
fn repeated_blocks_fold_without_scopes_and_alike_in_every_phase() {
    let lines = flat_blocks("a", "x", 20, ["MaxPool", "Relu", "Softmax"])
        + &flat_blocks("b", "a19_out", 20, ["Exp", "Neg", "Abs"]);
    let run = run(&model(&format!("x Placeholder shape=<1x4x4x2>\n{lines}")), &Config::default());
    assert!(!run.trace.phases[1].rewrites.is_empty());
    for phase in [None, Some(1), Some(3)] {
        assert_eq!(boxes(&run, &place(&run, phase, &Folds::all(false), false)), "x, 20 × a0, 20 × b0");
    }
    let mut folds = Folds::all(false);
    folds.reveal(vec![run.cursor.graph.named("b1_c").unwrap()]);
    assert!(
        boxes(&run, &place(&run, None, &folds, false)).starts_with("x, 20 × a0, b0, b1_a, b1_b, b1_c, b1_out, b2, ")
    );
    let open = place(&run, Some(3), &Folds::all(true), false);
    assert!(open.tiles.iter().tuple_combinations().all(|(a, b)| !a.rect.intersects(b.rect)));
}

#[test]
fn savers_and_initializers_are_set_aside_without_their_edges() {
    let layer = |index: usize| {
        let (v, input) =
            (format!("l{index}/w"), index.checked_sub(1).map_or("x".to_owned(), |last| format!("l{last}/y")));
        format!(
            "{v} VariableV2 shape=<2>\n{v}/noise RandomUniform [2] T=DT_INT32\n{v}/Assign Assign {v} {v}/noise\n{v}/read Identity {v}
             l{index}/m Mul {input} {v}/read\nl{index}/a Neg l{index}/m\nl{index}/b Abs l{index}/a\nl{index}/y Relu l{index}/b
             save/r{index} RestoreV2 dtypes=[DT_FLOAT]\nsave/a{index} Assign {v} save/r{index}\n"
        )
    };
    let init = (0..16).map(|index| format!("^l{index}/w/Assign")).join(" ");
    let lines = format!("x Placeholder\n{}init NoOp {init}", (0..16).map(layer).join(""));
    let run = run(&model(&lines), &Config::default());
    let scene = place(&run, None, &Folds::all(false), false);
    let titles = boxes(&run, &scene);
    let layers = (0..16).map(|index| format!("l{index}"));
    let expected = ["x", "Initializers", "Saving and restoring"].map(str::to_owned).into_iter().chain(layers);
    assert_eq!(titles.split(", ").sorted().collect_vec(), expected.sorted().collect_vec());
    assert_eq!((scene.edges.len(), scene.tiles.iter().flat_map(|tile| tile.undrawn).sum::<usize>()), (16, 0));
}

#[test]
fn a_focus_has_what_is_near_upstream_or_downstream() {
    let run = run(
        &model("a Placeholder\nb Neg a\nc Neg b\nd Neg c\ne Neg d\nf Neg e\ng Neg f\nside Neg c"),
        &Config::default(),
    );
    let focus = |reach| {
        let filter = Filter::Focus(run.cursor.graph.named("d").unwrap(), reach);
        boxes(&run, &Scene::new(outline(&run, None).into(), &run.cursor.graph, &Folds::all(false), filter))
    };
    assert_eq!(
        [Reach::Neighbours, Reach::Inputs, Reach::Consumers].map(focus),
        ["b, c, d, e, f", "a, b, c, d", "d, e, f, g"]
    );
}

#[test]
fn the_index_finds_exactly_what_is_in_view() {
    let run = run(&model(&random_network(1, 200)), &Config::default());
    let scene = place(&run, Some(2), &Folds::all(true), false);
    for tile in scene.tiles.iter().step_by(17) {
        let view = tile.rect.expand(400.0);
        assert!(scene.tiles_in(view).eq(scene.tiles.iter().positions(|tile| tile.rect.intersects(view))));
        assert!(scene.edges_in(view).eq(scene.edges.iter().positions(|edge| edge.bounds.intersects(view))));
    }
}

#[test]
fn a_large_graph_without_scopes_or_repeats_folds_into_stretches() {
    let mut random = fastrand::Rng::with_seed(0);
    let ops = "Neg Abs Exp Log Sin Cos Tan Erf Elu Relu Selu Sign Sqrt Tanh Ceil Floor".split(' ').collect_vec();
    let chain = (0..3100).map(|index| format!("n{} {} n{index}", index + 1, random.choice(&ops).unwrap())).join("\n");
    let run = run(&model(&format!("n0 Placeholder\n{chain}")), &Config::default());
    let scene = place(&run, None, &Folds::all(false), false);
    assert!(boxes(&run, &scene).starts_with("n0 … n96, n97 … n193, "));
    assert_eq!((scene.tiles.len(), scene.edges.len()), (32, 31));
}

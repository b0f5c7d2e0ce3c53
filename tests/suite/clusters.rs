//! What holds for both clustering passes, on seeded random graphs.

use std::fmt::Write;

use itertools::Itertools;
use passlens::unstable::{
    engine::{
        driver::{Config, Run},
        infer::Size,
        passes::{
            cluster::{core::codes, ngraph, tensorrt},
            pass::Pass,
        },
        trace::{Edge, Edit, Membership},
    },
    formats::Encoding,
};

use crate::support::{checked_run, encode, model, parse, pass, random_network, run};

const BACKENDS: [(&Pass, &str); 4] =
    [(&tensorrt::PASS, "2"), (&tensorrt::PASS, "1.15"), (&ngraph::PASS, "0.22"), (&ngraph::PASS, "0.11")];

pub fn config(seed: u64) -> Config {
    let (pass, profile) = BACKENDS[seed as usize % 4];
    let mut config = Config { passes: vec![pass], ..Config::default() };
    config.set(&format!("{}.profile", pass.name), profile).unwrap();
    config.set(&format!("{}.emit", pass.name), ["native", "call", "xla"][seed as usize % 3]).unwrap();
    config.set("tensorrt.minimum_segment_size", &(seed / 4 % 3 + 1).to_string()).unwrap();
    config
}

/// `checked_run` shows that the graph is acyclic at each step, and that undoing the trace restores the input.
#[test]
fn every_node_outside_and_every_cut_edge_has_a_reason() {
    let mut refused_merges = 0;
    for seed in 0..120 {
        let source = model(&random_network(seed, 14));
        let run = checked_run(&source, &config(seed));
        let reasons = run.clustering().at(&run.trace, run.trace.last_step()).unwrap();
        let cluster_of = |id| run.clusters().position(|cluster| cluster.members.contains(&id));
        for id in source.graph.ids() {
            assert_eq!(cluster_of(id).is_none(), reasons.rejection(id).is_some(), "seed {seed}");
            for cut in source.graph.inputs_of(id).map(|edge| Edge::at(&source.graph, edge)) {
                if let Some((a, b)) = cluster_of(cut.producer).zip(cluster_of(cut.consumer)) {
                    assert_eq!(a != b, reasons.refused_merge(cut).is_some(), "seed {seed}");
                    refused_merges += usize::from(a != b);
                }
            }
        }
    }
    assert!(refused_merges > 50);
}

#[test]
fn the_marks_in_the_trace_add_up_to_the_clusters_and_the_figures_to_their_ports() {
    for seed in 0..60 {
        let source = model(&random_network(seed, 25));
        let run = run(&source, &config(seed));
        let Run { trace, cursor, .. } = &run;
        let membership = Membership::new(trace, 0..trace.rewrites.len(), cursor.graph.id_bound());
        let marked = source.graph.ids().filter_map(|id| Some((membership.cluster_of(id, trace.rewrites.len())?, id)));
        let made = run.clusters().map(|cluster| cluster.members.iter().copied().sorted().collect_vec());
        assert!(marked.into_group_map().into_values().sorted().eq(made.sorted()), "seed {seed}");
        let crossing: Size = run.clustering().all.iter().map(|cluster| cluster.bytes_crossing(cursor)).sum();
        assert_eq!(trace.passes[0].findings.as_ref().unwrap().coverage.crossing, crossing, "seed {seed}");
    }
}

#[test]
fn a_blocker_promises_what_a_run_with_it_gives_and_the_best_is_first() {
    let mut tried = 0;
    for seed in 0..60 {
        let source = model(&random_network(seed, 25));
        let findings = |config: &Config| run(&source, config).trace.passes.remove(0).findings.unwrap();
        let blockers = findings(&config(seed)).blockers;
        assert!(blockers.iter().map(|blocker| blocker.coverage.nodes - blocker.coverage.clusters).rev().is_sorted());
        for blocker in blockers {
            let mut config = config(seed);
            config.set(&format!("{}.assume_supported", config.passes[0].name), &blocker.op).unwrap();
            assert_eq!(findings(&config).coverage, blocker.coverage, "seed {seed}, {}", blocker.op);
            tried += 1;
        }
    }
    assert!(tried > 60);
}

#[test]
fn an_export_opens_with_the_clusters_that_were_made_and_is_written_back_unchanged() {
    for seed in 0..24 {
        let source = model(&random_network(seed, 20));
        let made = run(&source, &config(seed));
        let bytes = encode(&source, &made.cursor.graph, Encoding::Binary);
        let exported = parse(bytes.clone());
        let opened = run(&exported, &Config { passes: Vec::new(), ..Config::default() });
        let working = |run: &Run| {
            let graph = &run.cursor.graph;
            let names = |members: &[_]| {
                members
                    .iter()
                    .filter(|&&id| graph[id].constant().is_none())
                    .map(|&id| graph[id].name.clone())
                    .collect_vec()
            };
            run.clusters().map(|cluster| (graph[cluster.node].name.clone(), names(&cluster.members))).collect_vec()
        };
        assert_eq!(working(&opened), working(&made), "seed {seed}");
        assert!(encode(&exported, &opened.cursor.graph, Encoding::Binary) == bytes, "seed {seed}");
    }
}

#[test]
fn one_clustering_pass_can_follow_another() {
    for seed in 0..12 {
        let passes = [[pass("tensorrt"), pass("ngraph")], [pass("ngraph"), pass("tensorrt")]][seed as usize % 2];
        let config = Config { passes: [pass("layout")].into_iter().chain(passes).collect(), ..config(seed) };
        let run = checked_run(&model(&random_network(seed, 12)), &config);
        assert!(run.clusters().count() > 0 && run.clusters().flat_map(|cluster| &cluster.members).all_unique());
    }
}

/// Each head is refused for the one path along the trunk.
#[test]
fn the_evidence_of_a_long_path_is_short_and_has_a_node_that_stays_outside() {
    const LAYERS: usize = 200;
    const MOST_EVIDENCE: usize = 25;
    let mut lines = "x Placeholder shape=<2x4>\nshared Neg x\nt0 Neg shared\n".to_owned();
    for layer in 1..=LAYERS {
        writeln!(lines, "t{layer} {} t{}", if layer % 2 == 0 { "Lgamma" } else { "Neg" }, layer - 1).unwrap();
    }
    for head in 0..LAYERS {
        writeln!(lines, "head{head} Add t{LAYERS} shared\nout{head} Lgamma head{head}").unwrap();
    }
    for seed in 0..4 {
        let Run { trace, cursor, .. } = run(&model(&lines), &config(seed));
        let cycles = trace.remarks.iter().filter(|remark| remark.code == &codes::WOULD_CYCLE).collect_vec();
        assert_eq!(cycles.len(), LAYERS, "seed {seed}");
        for remark in cycles {
            let evidence = &remark.nodes()[2..];
            assert!(evidence.len() <= MOST_EVIDENCE && remark.message.contains('…'), "{}", remark.message);
            assert!(evidence.iter().any(|&id| cursor.graph[id].is("Lgamma")), "{}", remark.message);
        }
    }
}

/// `b` blocks `a → c` until `a` absorbs it. From then on the reason is the path through `wall`.
#[test]
fn the_path_of_a_refused_merge_leaves_both_clusters() {
    let lines = "x Placeholder shape=<2x4>\na Neg x\nb Neg a\nwall Lgamma b\nc AddN a b wall\nout Lgamma c";
    for seed in 0..4 {
        let Run { trace, cursor, .. } = run(&model(lines), &config(seed));
        let cycles = trace.remarks.iter().filter(|remark| remark.code == &codes::WOULD_CYCLE);
        let has_wall = cycles.map(|remark| remark.nodes().into_iter().any(|id| cursor.graph[id].name == "wall"));
        assert_eq!(has_wall.collect_vec(), [true, true], "seed {seed}");
    }
}

#[test]
fn a_hub_waits_for_each_cluster_once_and_its_inputs_are_not_copied_for_each() {
    const LAYERS: usize = 100;
    let (mut lines, mut hub) = ("wall0 Placeholder shape=<2x4>\n".to_owned(), "hub NoOp".to_owned());
    for layer in 1..=LAYERS {
        writeln!(lines, "m{layer} MatMul wall{} <4x4>\nr{layer} Relu m{layer}", layer - 1).unwrap();
        writeln!(lines, "wall{layer} Lgamma r{layer}").unwrap();
        write!(hub, " ^m{layer}/1 ^m{layer} ^r{layer}").unwrap();
    }
    for seed in 0..4 {
        let mut config = config(seed);
        config.set("tensorrt.max_allowed_engines", "0").unwrap();
        let run = checked_run(&model(&format!("{lines}{hub}")), &config);
        let hub = run.cursor.graph.named("hub").unwrap();
        let awaited = run.cursor.graph[hub].control_inputs().sorted().collect_vec();
        assert_eq!(awaited.len(), LAYERS, "seed {seed}");
        assert_eq!(awaited, run.clusters().map(|cluster| cluster.node).collect_vec(), "seed {seed}");
        let edits = run.trace.edits(0..run.trace.rewrites.len());
        let copies = edits.iter().filter(|edit| matches!(edit, Edit::SetOp(id, _) if *id == hub));
        assert!(copies.count() <= 2, "seed {seed}");
    }
}

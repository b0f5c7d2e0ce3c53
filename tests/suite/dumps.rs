//! Folders of dumps, as walks.

use std::{
    fs::File,
    time::{Duration, SystemTime},
};

use expect_test::expect;
use itertools::Itertools;
use passlens::unstable::{
    engine::driver::{Config, Source},
    formats,
};

use crate::{
    folder::Folder,
    support::{EXAMPLE, pbtxt, run},
};

/// Each phase with its number of rewrites.
fn walk(folder: &Folder, series: Option<usize>) -> String {
    let model = formats::read_source(&folder.path("d"), &Source { series, ..Source::default() }).unwrap();
    let run = run(&model, &Config::default());
    assert_eq!(run.halt, None);
    run.trace.phases.iter().map(|phase| format!("{} {}", phase.info.title, phase.rewrites.len())).join(", ")
}

fn chain(length: usize) -> String {
    pbtxt(&format!("n0 Placeholder\n{}", (1..length).map(|index| format!("n{index} Neg n{}", index - 1)).join("\n")))
}

#[test]
fn our_own_dumps_walk_like_the_run_that_wrote_them() {
    let folder = Folder::with(EXAMPLE);
    folder.run("optimize in.pbtxt -o out.pb --target gpu --passes layout --dump d");
    expect![
        "layout_direction 0, layout_wrap 3, layout_push 1, layout_cancel-pairs 3, layout_cancel-pad 0, layout_tidy 0"
    ]
    .assert_eq(&walk(&folder, None));
}

#[test]
fn the_bridges_dumps_come_in_the_order_of_its_phases_and_show_its_clusters() {
    let folder =
        Folder::with(&pbtxt("x Placeholder shape=<4>\na Neg x\nb Abs a\nw Lgamma b\nc Exp w\nd Neg c\ny Lgamma d"));
    folder.run("optimize in.pbtxt -o out.pb --passes ngraph --dump d");
    expect!["captured 0, unmarked 0, marked 4, clustered 4, declustered 0, encapsulated 3, tracked 0"]
        .assert_eq(&walk(&folder, None));
    let explained = folder.run("explain d a");
    assert!(explained.contains("_ngraph_cluster") && explained.contains("removes this node"), "{explained}");
}

#[test]
fn grapplers_dumps_are_ordered_by_their_times_or_else_as_it_runs_them() {
    let names = [
        "before_MetaOptimizer_iteration_0_140000000",
        "after_MetaOptimizer_iteration_0_remapper_140000000",
        "after_MetaOptimizer_iteration_0_constant_folding_140000000",
        "after_MetaOptimizer_iteration_0_140000000",
    ];
    let walks = [1, -1].map(|direction: i64| {
        let folder = Folder::with("");
        for (index, name) in names.iter().enumerate() {
            let file = format!("d/{name}.pbtxt");
            folder.write(&file, chain(9 - index.min(2)));
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs((1000 + direction * index as i64) as u64);
            File::options().write(true).open(folder.path(&file)).unwrap().set_modified(time).unwrap();
        }
        walk(&folder, None)
    });
    expect![[r#"
        remapper 1, constant_folding 1
        constant_folding 1, remapper 1, between iterations 1"#]]
    .assert_eq(&walks.join("\n"));
}

#[test]
fn the_network_is_the_first_series_although_what_feeds_it_is_larger() {
    let folder = Folder::with("");
    for (address, graph) in [(140000000, chain(9)), (150000000, pbtxt("x Placeholder\nproduct MatMul x x"))] {
        for when in ["before", "after"] {
            folder.write(&format!("d/{when}_MetaOptimizer_iteration_0_{address}.pbtxt"), &graph);
        }
    }
    let listed = folder.run("info d --series 2");
    assert!(listed.contains("1  Grappler, MatMul: 2 nodes\n  2  Grappler, Neg: 9 nodes"), "{listed}");
    assert!(listed.starts_with("d: GraphDef, 9 nodes"), "{listed}");
    assert!(folder.attempt("explain d n8").2.contains("another of the 2 series"));
}

#[test]
fn numbered_files_count_as_people_do_and_a_broken_one_is_left_out() {
    let folder = Folder::with("");
    for (name, content) in [("1_first", chain(1)), ("2_broken", "node {".to_owned()), ("10_last", chain(2))] {
        folder.write(&format!("d/{name}.pbtxt"), content);
    }
    assert_eq!(walk(&folder, None), "broken 0, last 1");
    expect![[r#"
        1: error: d: this is a capture or a folder of dumps; name one of its files
        1: error: d: there is no series 2: this folder has 1
    "#]]
    .assert_eq(&["optimize d -o out.pb", "explain d n0 --series 2"].map(|line| folder.refusal(line)).concat());
}

#[test]
fn a_dump_is_shown_as_it_is_even_where_a_pass_would_mend_it() {
    let colocated = |lines: &str| {
        pbtxt(lines).replace(r#"op: "Abs""#, r#"op: "Abs" attr { key: "_class" value { list { s: "loc:@gone" } } }"#)
    };
    let folder = Folder::with("");
    std::fs::create_dir(folder.path("d")).unwrap();
    folder.write("d/0_before.pbtxt", colocated("x Placeholder\ngone Neg x\ny Abs x"));
    folder.write("d/1_after.pbtxt", colocated("x Placeholder\ny Abs x"));
    let model = formats::read_source(&folder.path("d"), &Source::default()).unwrap();
    let run = run(&model, &Config::default());
    let graph = &run.cursor.graph;
    assert!(graph.present("gone").is_none());
    assert_eq!(graph[graph.present("y").unwrap()].own_attr("_class").unwrap().texts().collect_vec(), ["loc:@gone"]);
}

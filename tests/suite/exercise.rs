//! Does with any bytes all that the product would. The property tests and the fuzzers in `.ci/fuzz/` share it.
//!
//! Each function returns whether the bytes were accepted.

use std::sync::atomic::AtomicBool;

use passlens::unstable::{
    engine::{
        diff::{DiffOptions, Difference, Side},
        driver::{Config, Run, jit::JitVerdict, parse_passes, run},
        ir::{Endpoints, Model, Roles, problems, sorted_near_file_order},
        trace::{Halt, Step},
    },
    formats,
    formats::{
        Encoding, config_file, report,
        workspace::{Origin, Workspace},
    },
    scene::{Filter, Folds, Hierarchy, Outline, Scene},
};

pub fn outline(run: &Run, phase: Option<usize>) -> Outline {
    let mut original = run.cursor.clone();
    original.seek(&run.trace, Step::ORIGINAL);
    let tree = Hierarchy::new(&original.graph, &sorted_near_file_order(&original.graph).order);
    Outline::new(run, &mut original, &tree, phase)
}

fn example() -> Model {
    formats::parse_model(include_bytes!("../../assets/examples/residual_block.pbtxt")[..].into()).unwrap()
}

fn optimize(model: &Model, config: &Config) -> bool {
    let Ok(run) = run::run(model, config, &AtomicBool::new(false)) else { return false };
    if let Some(halt @ (Halt::Crashed { .. } | Halt::Broke { .. })) = &run.halt {
        // The verifier may rightly stop a pass on a graph whose shapes were at odds from the start.
        assert!(matches!(halt, Halt::Broke { .. }) && !run.conflicts.is_empty(), "{halt}");
    }
    let (trace, graph) = (&run.trace, &run.cursor.graph);
    let mut json = Vec::new();
    report::write(model, &run, &Default::default(), &mut json).unwrap();
    serde_json::from_slice::<serde_json::Value>(&json).expect("the report is JSON");
    for encoding in [Encoding::Binary, Encoding::Text] {
        let mut written = Vec::new();
        if formats::encode_graph(model, graph, encoding, &mut written).is_err() || !run.problems.is_empty() {
            continue;
        }
        let result = formats::parse_model(written.into()).expect("what is written opens again");
        assert_eq!(problems(&result.graph, &result.library), []);
        assert_eq!(result.graph.node_count(), graph.node_count());
        Difference::between(
            &Side::with_all_functions(model, config.endpoints()),
            &Side::with_all_functions(&result, config.endpoints()),
            DiffOptions::default(),
        );
    }
    let busy = trace.phases.iter().rposition(|phase| !phase.rewrites.is_empty());
    Scene::new(outline(&run, busy).into(), graph, &Folds::all(true), Filter::All);
    true
}

pub fn graph(bytes: &[u8]) -> bool {
    let Ok(model) = formats::parse_model(bytes.to_vec().into()) else { return false };
    for id in model.graph.ids() {
        for value in model.graph[id].own_attrs().values() {
            _ = value.to_string();
        }
    }
    if let Ok(roles) = Roles::new(&model, Endpoints::default()) {
        JitVerdict::of_fetches(&model, &roles);
    }
    let runs = [
        ("layout,vectorize,ngraph", "grappler"),
        ("layout,inline,freeze,fold,prune,tensorrt", "optimal"),
        ("lower,xla", "grappler"),
    ];
    runs.into_iter().all(|(passes, strategy)| {
        let mut config = Config { passes: parse_passes(passes).unwrap(), ..Config::default() };
        config.set("layout.strategy", strategy).unwrap();
        config.set("lower.aggressive", "true").unwrap();
        config.set("xla.emit", "call").unwrap();
        config.set("xla.min_cluster_size", "1").unwrap();
        optimize(&model, &config)
    })
}

pub fn config(bytes: &[u8]) -> bool {
    let Ok(config) = config_file::parse(&String::from_utf8_lossy(bytes)) else { return false };
    config_file::parse(&config_file::to_toml(&config)).expect("what is saved opens again");
    optimize(&example(), &config)
}

pub fn profile(bytes: &[u8]) -> bool {
    parse_passes("tensorrt,ngraph").unwrap().into_iter().any(|pass| {
        let mut config = Config { passes: vec![pass], ..Config::default() };
        config
            .profile_slot(&format!("{}.profile", pass.name))
            .unwrap()
            .set_file("own.toml", &String::from_utf8_lossy(bytes))
            .is_ok()
            && optimize(&example(), &config)
    })
}

pub fn timings(bytes: &[u8]) -> bool {
    let Ok(timings) = formats::timings::parse(bytes) else { return false };
    optimize(&Model { timings: vec![timings], ..example() }, &Config::default())
}

pub fn workspace(bytes: &[u8]) -> bool {
    match Workspace::parse(&String::from_utf8_lossy(bytes), "own.passlens".as_ref()) {
        Ok(Workspace { origin: origin @ Origin::Text(..), config, lesson, .. }) => {
            if let Some(lesson) = lesson {
                _ = lesson.caption(&config, Some("layout/wrap"));
            }
            origin.read(&Default::default()).is_ok_and(|model| optimize(&model, &config))
        }
        other => other.is_ok(),
    }
}

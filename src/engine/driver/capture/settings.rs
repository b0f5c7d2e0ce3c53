//! The settings that TensorFlow's pass may have run under, as far as a capture tells.

use itertools::Itertools;

use crate::engine::{
    driver::{Config, WhatIf},
    infer::Layout,
    ir::{Capture, Graph, NodeId, Target, placed_type},
    passes::{layout, pass::Pass},
};

/// One for each way in which the layout pass's vote treats dtypes.
const CAPABILITIES: [f64; 3] = [8.0, 7.0, 6.0];

/// Likeliest first.
pub fn candidates(pass: &'static Pass, capture: &Capture, graph: &Graph) -> Vec<Config> {
    let has_gpu = graph.ids().any(|id| placed_type(&graph[id].device).is_some_and(|kind| kind == "GPU"));
    let target = if has_gpu { Target::assumed().clone() } else { Target::Cpu };
    let mut config = Config { passes: vec![pass], target: Some(target), place: false, ..Config::default() };
    if pass == &layout::PASS {
        name_session_endpoints(&mut config, capture, graph);
        layout_candidates(config, has_gpu)
    } else {
        name_sinks(&mut config, graph);
        xla_candidates(config, capture)
    }
}

/// Of the user's `own` config, only the what-ifs count in a capture. Returns whether there are any.
pub fn add_what_ifs(pass: &Pass, own: &Config, config: &mut Config) -> bool {
    let mut has_any = false;
    for list in [WhatIf::Supported, WhatIf::Excluded] {
        for name in own.what_if(pass, list) {
            config.toggle_what_if(pass, list, &name);
            has_any = true;
        }
    }
    has_any
}

fn sinks(graph: &Graph) -> impl Iterator<Item = NodeId> {
    graph.ids().filter(|&id| graph.readers(id).is_empty())
}

/// A session's graph does not show which of its inner nodes are fed or fetched.
fn name_session_endpoints(config: &mut Config, capture: &Capture, graph: &Graph) {
    let named = capture.endpoints.iter().filter(|name| graph.present(name).is_some());
    config.keep =
        named.filter(|name| graph.present(name).is_some_and(|id| !graph[id].is("Placeholder"))).cloned().collect();
}

/// The runtime's graph has its results already, and a fetch of any other node would add one.
fn name_sinks(config: &mut Config, graph: &Graph) {
    for id in sinks(graph) {
        let list = if graph[id].is("_Retval") || graph[id].is("NoOp") { &mut config.fetch } else { &mut config.keep };
        list.push(graph[id].name.to_string());
    }
}

fn layout_candidates(mut config: Config, has_gpu: bool) -> Vec<Config> {
    // Grappler optimizes each function as a graph of its own.
    config.settings.get_mut::<layout::Settings>().functions = false;
    let mut candidates = Vec::new();
    for aggressive in [false, true] {
        config.settings.get_mut::<layout::Settings>().aggressive = aggressive;
        if has_gpu {
            for capability in CAPABILITIES {
                candidates.push(Config { target: Some(Target::Gpus(vec![capability])), ..config.clone() });
            }
        } else {
            for conversion in [None, Some(Layout::ChannelsLast)] {
                config.settings.get_mut::<layout::Settings>().cpu_layout_conversion = conversion;
                candidates.push(config.clone());
            }
        }
    }
    candidates
}

/// A program can also switch clustering on in its session's config, which the flags do not show.
fn xla_candidates(mut config: Config, capture: &Capture) -> Vec<Config> {
    // TensorFlow refuses wrong flags itself, and then dumps nothing.
    let _ = config.set("xla.flags", &format!("--tf_xla_auto_jit=0 {}", capture.xla_flags));
    let mut candidates = vec![config.clone()];
    for (key, value) in [("xla.auto_jit", "2"), ("xla.cpu_global_jit", "true")] {
        if config.set(key, value).is_ok() {
            candidates.push(config.clone());
        }
    }
    candidates.into_iter().dedup().collect()
}

/// The settings that had to be inferred, as the user would give them.
pub fn describe(pass: &Pass, config: &Config) -> String {
    let keys: &[&str] = match config.target() {
        _ if pass != &layout::PASS => &["auto_jit", "cpu_global_jit"],
        Target::Cpu => &["cpu_layout_conversion", "aggressive"],
        _ => &["aggressive"],
    };
    let settings = config.settings_of(pass).into_iter().filter(|setting| keys.contains(&setting.key));
    let assigned = settings.map(|setting| format!("{}={}", setting.key, setting.value)).join(" and ");
    format!("the target {}, with {assigned}", config.target())
}

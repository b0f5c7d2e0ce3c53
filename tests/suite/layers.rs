//! Imports point one way. `docs/architecture.md` has the map.

mod imports;

use std::collections::{BTreeMap, BTreeSet};

use self::imports::{Import, imports, sources};

/// For a folder: its parts, lowest first. A part imports only from the rows before its own.
const LAYERS: &[(&str, &[&[&str]])] = &[
    ("", &[&["base"], &["engine"], &["formats", "scene"], &["external"], &["api", "app"], &["cli"]]),
    ("engine", &[&["ir"], &["infer"], &["trace"], &["diff"], &["passes"], &["driver"]]),
    ("app", &[&["style"], &["state"], &["tasks"], &["commands"], &["canvas"], &["export"], &["panels"]]),
    ("engine/passes/cluster", &[&["core"], &["ngraph", "tensorrt"]]),
];

/// The deepest folder that holds both ends, and the part of it that each end is in. `""` is the folder's `mod.rs`.
fn parting(Import { from, to }: &Import) -> (String, &str, &str) {
    let (from, to): (Vec<_>, Vec<_>) = (from.split('/').collect(), to.split('/').collect());
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    (from[..shared].join("/"), from.get(shared).copied().unwrap_or(""), to.get(shared).copied().unwrap_or(""))
}

fn against_the_layers(imports: &BTreeSet<Import>) -> Vec<&Import> {
    let mut found = Vec::new();
    for import in imports {
        let (folder, from, to) = parting(import);
        let Some((_, rows)) = LAYERS.iter().find(|(own, _)| *own == folder) else { continue };
        let row = |part| rows.iter().position(|row| row.contains(&part));
        // What the map does not list, such as a folder's own `mod.rs`, stands above all its rows.
        if row(from).is_some_and(|from| row(to).is_none_or(|to| to >= from)) {
            found.push(import);
        }
    }
    found
}

/// The imports that lie on a cycle with a folder in it. Files of one folder may import each other.
fn on_cycles<'a>(imports: &'a BTreeSet<Import>, sources: &BTreeMap<String, String>) -> Vec<&'a Import> {
    let edges: BTreeSet<_> = imports.iter().map(parting).collect();
    let leads = |folder: &str, start: &str, goal: &str| {
        let (mut seen, mut waiting) = (BTreeSet::new(), vec![start]);
        while let Some(part) = waiting.pop() {
            if seen.insert(part) {
                waiting.extend(edges.iter().filter(|edge| edge.0 == folder && edge.1 == part).map(|edge| edge.2));
            }
        }
        seen.contains(goal)
    };
    let mut found = Vec::new();
    for import in imports {
        let (folder, from, to) = parting(import);
        let is_folder = |part: &str| {
            let prefix = format!("{folder}/{part}/");
            !part.is_empty() && sources.keys().any(|module| module.starts_with(prefix.trim_start_matches('/')))
        };
        if (is_folder(from) || is_folder(to)) && leads(&folder, to, from) {
            found.push(import);
        }
    }
    found
}

fn listed(imports: Vec<&Import>) -> String {
    imports.iter().map(|Import { from, to }| format!("\n{from} imports {to}")).collect()
}

fn is_in(module: &str, folders: &[&str]) -> bool {
    folders
        .iter()
        .any(|folder| module.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
}

#[test]
fn no_import_points_back() {
    let sources = sources();
    let imports = imports(&sources);
    assert!(imports.len() > 1000, "the sources are found and understood");
    let faults = listed(against_the_layers(&imports)) + &listed(on_cycles(&imports, &sources));
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn no_view_imports_a_particular_pass() {
    const VIEWS: &[&str] = &["app", "cli", "scene", "api", "formats/report", "formats/config_file"];
    const OF_ANY_PASS: &[&str] = &["engine/passes/pass", "engine/passes/registry", "engine/passes/settings"];
    let imports = imports(&sources());
    let is_fault =
        |Import { from, to }: &&Import| is_in(from, VIEWS) && is_in(to, &["engine/passes"]) && !is_in(to, OF_ANY_PASS);
    let faults = listed(imports.iter().filter(is_fault).collect());
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn the_engine_knows_no_files_terminal_environment_or_window() {
    for (module, text) in sources().iter().filter(|(module, _)| is_in(module, &["base", "engine"])) {
        for word in ["egui", "fs::", "env::", "process::", "println!", "io::std"] {
            assert!(
                !text.contains(&format!(" {word}")) && !text.contains(&format!("std::{word}")),
                "{module} has {word}"
            );
        }
    }
}

#[test]
fn a_planted_fault_is_found_behind_a_reexport_and_in_a_macro() {
    let files = [
        ("engine/ir", "mod node; pub use self::node::*;"),
        ("engine/ir/node", "pub struct Node; fn f() { println!(\"{}\", crate::engine::trace::Step); }"),
        ("engine/trace", "mod step; pub use step::Step;"),
        ("engine/trace/step", "use super::super::{ir::Node}; pub struct Step;"),
        ("engine", "pub mod ir; pub mod trace;"),
        ("scene", "mod inner; pub struct Scene; fn f() { inner::draw() }"),
        ("scene/inner", "mod deep; pub fn draw() {}"),
        ("scene/inner/deep", "use crate::scene::Scene;"),
    ];
    let sources = files.into_iter().map(|(module, text)| (module.to_owned(), text.to_owned())).collect();
    let imports = imports(&sources);
    assert_eq!(listed(against_the_layers(&imports)), "\nengine/ir/node imports engine/trace/step");
    let cycles = listed(on_cycles(&imports, &sources));
    assert!(cycles.contains("engine/trace/step imports engine/ir/node") && cycles.contains("deep imports scene"));
}

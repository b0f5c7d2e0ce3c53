//! `docs/reference.md` is written from the passes' descriptors. `UPDATE_EXPECT=1 cargo test reference` writes it anew.

use std::fmt::Write;

use expect_test::expect_file;
use itertools::Itertools;
use passlens::unstable::engine::{
    driver::Config,
    passes::{
        pass::Pass,
        registry,
        settings::{SettingKind, Variable},
    },
    trace::{Code, Weight},
};

const INTRODUCTION: &str = "\
# Passes, settings and remark codes

Look up here what a phase does, which keys `--set` takes, and what the code in a remark means. A test writes this page
from the passes' own descriptions, so change those and not this file.

A phase is named `pass/phase` in `--stop-after` and `--step`. A run records a phase such as `feeds` or `functions` only if
it has something to do. A remark is *routine*, *costly* if it costs something each time the graph runs, or a *warning* if
TensorFlow itself would fail or go wrong.
";

/// The second and later plugins repeat the first.
fn described() -> impl Iterator<Item = &'static Pass> {
    registry::all().filter(|pass| !pass.is_plugin() || pass.name == "plugin")
}

fn ticked<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).join(", ")
}

fn settings_table(pass: &Pass, page: &mut String) {
    let settings = Config::default().settings_of(pass);
    if !settings.is_empty() {
        *page += "\n| Setting | Default | Meaning |\n|---|---|---|\n";
    }
    for setting in settings {
        let mut meaning = format!("{}.", setting.help);
        if let SettingKind::OneOf(values) = setting.kind {
            write!(meaning, " It is one of {}.", ticked(values)).unwrap();
        }
        match setting.variable {
            Some(Variable::Value(name)) => write!(meaning, " The variable `{name}` sets it too.").unwrap(),
            Some(Variable::Switch(name)) => {
                write!(meaning, " The variable `{name}`, with any value, switches it on.").unwrap()
            }
            None => {}
        }
        let default = if setting.value.is_empty() { String::new() } else { format!("`{}`", setting.value) };
        writeln!(page, "| `{}.{}` | {default} | {meaning} |", pass.name, setting.key).unwrap();
    }
}

fn codes_table(codes: &[&Code], page: &mut String) {
    if !codes.is_empty() {
        *page += "\n| Code | Weight | Meaning |\n|---|---|---|\n";
    }
    for code in codes {
        let kind = match code.weight {
            Weight::Routine => "routine",
            Weight::Costly => "costly",
            Weight::Warning => "warning",
        };
        writeln!(page, "| `{}` | {kind} | {} |", code.id, code.meaning.trim()).unwrap();
    }
}

fn page() -> String {
    let mut page = INTRODUCTION.to_owned();
    let mut explained: Vec<(&Code, &Pass)> = Vec::new();
    for pass in described() {
        writeln!(page, "\n## {}\n\nThe window calls this pass “{}”.", pass.name, pass.title).unwrap();
        if !pass.needs.is_empty() {
            writeln!(page, "It does best after {}.", ticked(pass.needs.iter().map(|needed| needed.name))).unwrap();
        }
        if !pass.phases.is_empty() {
            page += "\n| Phase | What it does |\n|---|---|\n";
        }
        for phase in pass.phases {
            writeln!(page, "| `{}` | {} |", phase.name, phase.purpose).unwrap();
        }
        settings_table(pass, &mut page);

        let (mut own, mut shared) = (Vec::new(), Vec::new());
        for code in pass.all_codes() {
            match explained.iter().find(|(known, _)| std::ptr::eq(*known, code)) {
                Some(&(_, earlier)) => shared.push((earlier.name, code.id)),
                None => own.push(code),
            }
        }
        codes_table(&own, &mut page);
        for (earlier, codes) in &shared.into_iter().chunk_by(|&(earlier, _)| earlier) {
            writeln!(page, "\nIt shares {} with [{earlier}](#{earlier}).", ticked(codes.map(|(_, id)| id))).unwrap();
        }
        explained.extend(own.into_iter().map(|code| (code, pass)));
    }
    page
}

#[test]
fn the_reference_is_what_the_descriptors_say() {
    expect_file!["../../docs/reference.md"].assert_eq(&page());
}

#[test]
fn every_code_has_a_meaning_and_an_id_of_its_own() {
    for pass in described() {
        let unexplained = pass.all_codes().filter(|code| code.meaning.is_empty()).map(|code| code.id);
        assert_eq!(unexplained.collect_vec(), [""; 0], "{pass:?}");
        assert!(pass.all_codes().map(|code| code.id).all_unique(), "{pass:?}");
    }
    assert!(registry::all().map(|pass| pass.name).all_unique());
}

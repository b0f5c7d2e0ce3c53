//! The built-in lessons. Their captions state what the engine does, so its runs are pinned here: if one changes, read
//! the lesson again.

use std::fmt::Write;

use expect_test::expect_file;
use itertools::Itertools;
use passlens::unstable::{engine::trace::Weight, formats::workspace::Workspace};

use crate::support::checked_run;

#[test]
fn every_phase_of_every_lesson_has_a_caption_that_fits_its_run() {
    let mut told = String::new();
    assert_eq!(Workspace::lessons().count(), 9);
    for (name, workspace) in Workspace::lessons() {
        let (lesson, model) = (workspace.lesson.unwrap(), workspace.origin.read(&Default::default()).unwrap());
        for variation in [None].into_iter().chain(lesson.variations.iter().map(Some)) {
            let config = lesson.config(variation).unwrap();
            let trace = checked_run(&model, &config).trace;
            let label = variation.map_or("as it is", |variation| &variation.label);
            writeln!(told, "{name}, {label}: {}", lesson.caption(&config, None).unwrap()).unwrap();
            for phase in &trace.phases {
                let (path, remarks) = (phase.path(), &trace.remarks[phase.remarks.clone()]);
                assert!(remarks.iter().all(|remark| remark.code.weight != Weight::Warning), "{name}: {path}");
                let caption = lesson.caption(&config, Some(&path)).unwrap_or_else(|| panic!("{name}: {path}"));
                let codes = remarks.iter().map(|remark| remark.code.id).join(" ");
                writeln!(told, "  {path}, {} transposes [{codes}]\n    {caption}", phase.tally.transposes).unwrap();
            }
        }
    }
    expect_file!["expected/lessons.txt"].assert_eq(&told);
}

//! `passlens optimize`

use std::{
    io::{self, Write},
    path::PathBuf,
};

use itertools::Itertools;

use super::{Failure, options::Options, printable, read_and_run, tell};
use crate::{
    engine::{
        run::Run,
        trace::{Counts, Step, Tally, Trace, Weight},
        words,
    },
    formats::{self, FileError, Staged, is_same_file, report},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A GraphDef, MetaGraph or SavedModel
    file: PathBuf,
    /// Where to write the graph: .pb or .pbtxt, with or without .gz
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    options: Options,
    /// Also write every phase and remark as JSON
    #[arg(long, value_name = "R.json")]
    report: Option<PathBuf>,
    /// Write the graph as it is after a pass, a pass/phase, or the rewrite with this number
    #[arg(long, value_name = "STEP")]
    stop_after: Option<String>,
}

pub(super) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let Arguments { file, output, report: report_path, .. } = arguments;
    let config = arguments.options.config()?;
    formats::output_format(output).map_err(|error| Failure::Usage(error.to_string()))?;
    if let Some(path) = report_path.as_ref().filter(|path| is_same_file(path, file) || is_same_file(path, output)) {
        return Err(Failure::Usage(format!("--report would overwrite the graph {}", path.display())));
    }

    let (model, Run { trace, mut cursor, halt, .. }) = read_and_run(file, &config)?;
    // A step that came before a failure is still good.
    let step = match (arguments.stop_after.as_ref().map(|typed| trace.find_step(typed)), halt) {
        (Some(Ok(step)), halt) if halt.is_none() || !is_whole_pass(arguments, &trace) => step,
        (_, Some(halt)) => return Err(FileError::new(file, halt).into()),
        (Some(found), None) => found.map_err(|cause| Failure::Usage(format!("--stop-after: {cause}")))?,
        (None, None) => trace.last_step(),
    };
    cursor.seek(&trace, step);

    let exported = formats::export(&model, &cursor.graph, Some(file), output)?;
    let write_report = |path: &PathBuf| Staged::write(path, |out| report::write(&trace, &cursor.graph, step, out));
    let report = report_path.as_ref().map(write_report).transpose()?;
    report.into_iter().chain([exported.file]).try_for_each(Staged::commit)?;

    exported.warnings.iter().for_each(|warning| tell("warning", &FileError::new(output, warning)));
    warn_of_tensorflow(&trace, step);
    summarize(&trace, step, out)?;
    let outcome = writeln!(out, "wrote {}: {}", output.display(), describe(Tally::of(&cursor)));
    // The process ends here, and freeing a large graph node by node takes a while.
    std::mem::forget((model, trace, cursor));
    Ok(outcome?)
}

fn is_whole_pass(arguments: &Arguments, trace: &Trace) -> bool {
    let typed = arguments.stop_after.as_deref().unwrap_or_default().trim();
    trace.passes.last().is_some_and(|record| record.pass.name().eq_ignore_ascii_case(typed))
}

fn warn_of_tensorflow(trace: &Trace, until: Step) {
    const SHOWN: usize = 5;
    let warnings = trace.remarks.iter().enumerate().filter(|(_, remark)| remark.code.weight == Weight::Warning);
    let mut warnings = warnings.take_while(|&(index, _)| trace.step_of_remark(index) <= until);
    warnings.by_ref().take(SHOWN).for_each(|(_, remark)| tell("warning", &remark.message));
    if let more @ 1.. = warnings.count() {
        tell("warning", &format_args!("and {more} more; --report lists them"));
    }
}

fn describe(Tally { nodes, transposes, transposed }: Tally) -> String {
    let moved = if transposes > 0 { format!(" of {transposed} per run") } else { String::new() };
    format!("{}, {}{moved}", words::count(nodes, "node"), words::count(transposes, "transpose"))
}

fn summarize(trace: &Trace, until: Step, out: &mut impl Write) -> io::Result<()> {
    for record in &trace.passes {
        writeln!(out, "{}: {}", record.pass.name(), record.summary)?;
        for phase in trace.phases[record.phases.clone()].iter().filter(|phase| phase.first_step <= until) {
            let made = trace.rewrites_made(phase, until);
            let counts = Counts::of(trace.edits(made.clone())).signed().map(|(_, count)| format!(" {count}")).join("");
            let outcome =
                if made.is_empty() { phase.idle_note.clone() } else { words::count(made.len(), "rewrite") + &counts };
            writeln!(out, "  {:<14}{outcome}", phase.about.name)?;
            for remark in
                trace.remarks[phase.remarks.clone()].iter().filter(|remark| made.is_empty() && remark.nodes.is_empty())
            {
                writeln!(out, "  {:<14}{}", "", printable(&remark.message))?;
            }
        }
    }
    let missed = trace.notable_remarks();
    if until == trace.last_step() && !missed.is_empty() {
        writeln!(out, "missed (`passlens explain` and --report say more):")?;
        missed.iter().try_for_each(|(code, remarks)| writeln!(out, "  {:>6}  {}", remarks.len(), code.title))?;
    }
    Ok(())
}

//! `passlens optimize`

use std::{
    io::Write,
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
};

use super::{
    Failure, environment, options::Options, progress, progress::Progress, read_plain, run_checked, summary, tell, warn,
};
use crate::{
    base::parallel,
    engine::{
        driver::{
            Run, strategies,
            strategies::{Comparison, Copies, Strategy},
        },
        ir::Model,
        trace::{Step, StepKind, Tally},
    },
    formats,
    formats::{FileError, Inputs, OtherModel, Staged, dump, is_part_of_model, is_same_file, report},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A GraphDef, MetaGraph or SavedModel
    file: PathBuf,
    /// Where to write: .pb, .pbtxt or .meta, with or without .gz, or a folder for a SavedModel
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    options: Options,
    /// Replace another SavedModel that the output folder holds
    #[arg(long)]
    force: bool,
    /// Also write every phase and remark as JSON
    #[arg(long, value_name = "R.json")]
    report: Option<PathBuf>,
    /// Also write the graph after each phase into this folder, as .pbtxt and .dot
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    /// Write the graph as it is after a pass, a pass/phase, or the rewrite with this number
    #[arg(long, value_name = "STEP")]
    stop_after: Option<String>,
}

pub(super) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let Arguments { file, output, report: report_path, .. } = arguments;
    let config = arguments.options.config()?.for_export();
    let format = formats::output_format(output).map_err(|error| Failure::Usage(error.to_string()))?;
    let model = read_plain(file, &config.source())?;
    let mut inputs = Inputs::of(Some(file), &model, &config);
    if let Some(config_file) = arguments.options.config_file() {
        inputs.add(config_file);
    }
    let detailed = environment::detailed_report();
    for (asker, path) in [("--report", report_path), (detailed.variable, &detailed.path)] {
        if let Some(path) = path {
            guard_side_output(asker, path, &inputs, output)?;
        }
    }
    let (run, rival) = match strategies::runs_optimal(&config) {
        true => parallel::both(
            || run_checked(file, &model, &config),
            || Copies::with(Strategy::Grappler, &model, &config, &AtomicBool::new(false)).ok(),
        ),
        false => (run_checked(file, &model, &config), None),
    };
    let mut run = run?;
    format.suits(&model, output).map_err(|error| Failure::Usage(error.to_string()))?;
    let stop = last_step(arguments, &run);
    // The phases before a failure are the ones that its cause is looked for in.
    if !matches!(stop, Err(Failure::Usage(_))) {
        let (request, until) = (environment::dump_request(arguments.dump.as_ref()), stop.as_ref().ok().copied());
        let write = || dump::write(&request, (&inputs, &model), &config, &run, until.unwrap_or(run.trace.last_step()));
        let dumps = progress::during("Writing the dumps".to_owned(), write)?;
        dumps
            .chunks(2)
            .for_each(|pair| tell("dumped", &format_args!("{} and {}", pair[0].display(), pair[1].display())));
    }
    let step = stop?;
    let progress = Progress::of(format!("Writing {}", output.display()));
    let comparison = rival.and_then(|grappler| against_grappler(&grappler, &model, &mut run, step));
    run.cursor.seek(&run.trace, step);

    let (trace, state) = (&run.trace, &*run.cursor);
    let other_model = if arguments.force { OtherModel::Replace } else { OtherModel::Keep };
    let exported = formats::export(&model, &state.graph, &inputs, output, other_model)?;
    let report = report_path.as_ref().map(|path| Staged::write(path, |out| report::write(trace, state, step, out)));
    let rejections = detailed.path.as_ref().zip(detailed.findings(trace));
    let rejections =
        rejections.map(|(path, findings)| Staged::write(path, |out| report::write_rejections(findings, out)));
    let staged = report.into_iter().chain(rejections).collect::<Result<Vec<_>, _>>()?;
    let mut warnings = exported.commit()?;
    warnings.extend(run.cpu_caveat(&model, &config, &state.graph));
    for file in staged {
        file.commit()?;
    }
    drop(progress);

    warn(output, &warnings);
    summary::warn(trace, step);
    summary::print(trace, step, detailed.pass, out)?;
    comparison.iter().try_for_each(|comparison| summary::print_comparison(comparison, out))?;
    let outcome = writeln!(out, "wrote {}: {}", output.display(), summary::describe(Tally::of(state, &run.roles)));
    // The process ends here, and freeing a large graph node by node takes a while.
    std::mem::forget((model, run));
    Ok(outcome?)
}

/// Fails if a file that `asker` names would take the place of an input, or of a part of the export.
fn guard_side_output(asker: &str, path: &Path, inputs: &Inputs, output: &Path) -> Result<(), Failure> {
    if is_same_file(path, output) || is_part_of_model(output, path) {
        return Err(Failure::Usage(format!("{asker} would overwrite a part of the output, {}", path.display())));
    }
    inputs
        .guard(path)
        .map_err(|_| Failure::Usage(format!("{asker} would overwrite a part of the input, {}", path.display())))
}

/// What TensorFlow leaves on the table, if the optimal strategy has run by `until`. This moves the cursor.
fn against_grappler(grappler: &Copies, model: &Model, run: &mut Run, until: Step) -> Option<Comparison> {
    let record = run.trace.passes.iter().find(|record| record.regions.is_some())?;
    let end = Some(run.trace.last_step_of(record)).filter(|&end| end <= until)?;
    run.cursor.seek(&run.trace, end);
    let comparison = Comparison::new(grappler, &Copies::at(model, run));
    (comparison.grappler.transposes + comparison.optimal.transposes > 0).then_some(comparison)
}

fn last_step(Arguments { file, stop_after, .. }: &Arguments, Run { trace, halt, .. }: &Run) -> Result<Step, Failure> {
    match (stop_after.as_ref().map(|typed| trace.find_step(typed)), halt) {
        (Some(Ok(named)), None) => Ok(named.step),
        // A step that came before a failure is still good. The end of the pass that failed is none.
        (Some(Ok(named)), Some(_)) if named.kind != StepKind::Pass(trace.passes.len() - 1) => Ok(named.step),
        (_, Some(halt)) => Err(FileError::new(file, halt).into()),
        (Some(Err(cause)), None) => Err(Failure::Usage(format!("--stop-after: {cause}"))),
        (None, None) => Ok(trace.last_step()),
    }
}

//! `passlens optimize`

use std::{
    io,
    io::{IsTerminal, Write},
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
};

use super::{
    advice,
    advice::AdviceChoice,
    allocator, environment,
    environment::DetailedReport,
    failure::{Failure, UsageError},
    models::{read_single_graph, run_passes},
    options::Options,
    progress,
    progress::Progress,
    summary,
    terminal::{tell, warn_about},
    times,
};
use crate::{
    base::parallel,
    engine::{
        driver::{
            Config, Run,
            advice::{Advice, Effort, bytes_moved},
            run::survey,
            strategies,
            strategies::{Comparison, Copies, Strategy},
        },
        ir::Model,
        trace::{Step, StepKind, Tally},
    },
    formats,
    formats::{
        FileError, Inputs, OtherModel, RunOutput, Staged, dump, is_part_of_model, is_same_file, rejections, report,
    },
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
    #[command(flatten)]
    advice: AdviceChoice,
    /// Replace another SavedModel that the output folder holds
    #[arg(long)]
    force: bool,
    /// Give large constants seeded values, so that the graph can be shared
    #[arg(long)]
    strip_weights: bool,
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
    let Arguments { file, output, .. } = arguments;
    let bad_name = |error: FileError| UsageError::OutputName(error.into());
    let mut config = arguments.options.config()?.for_export();
    config.wants_only_result =
        arguments.stop_after.is_none() && environment::dump_request(arguments.dump.as_ref()).is_empty();
    if config.wants_only_result && config.runs_inference() {
        allocator::return_all_at_once();
    }
    let format = formats::output_format(output).map_err(bad_name)?;
    if arguments.strip_weights {
        format.can_be_stripped(output).map_err(bad_name)?;
    }
    arguments.options.warn_of_idle_settings(&config);
    let model = read_single_graph(file, &config)?;
    let inputs = arguments.options.inputs(file, &model, &config);
    let mut job = Job { arguments, config, model, inputs, detailed: environment::detailed_report() };
    job.guard_side_outputs()?;

    let (mut run, grappler) = job.run_with_baseline()?;
    job.check_feeds(&run)?;
    format.suits(&job.model, output).map_err(bad_name)?;
    let step = match step_to_write(arguments, &run)? {
        Stop::At(step) => step,
        Stop::Failed(error) => {
            // The phases before a failure are where the user looks for its cause.
            job.write_dumps(&run, run.trace.last_step())?;
            return Err(error.into());
        }
    };
    job.write_dumps(&run, step)?;

    let is_at_end = step == run.trace.last_step();
    let effort = arguments.advice.named().unwrap_or_else(|| job.usual_effort());
    let advice = if is_at_end { advice::find(&job.model, &job.config, &run, effort) } else { Advice::default() };
    let moved = if is_at_end && effort == Effort::None { bytes_moved(&job.model, &run) } else { advice.figures.moved };

    let progress = Progress::of(format!("Writing {}", output.display()));
    let comparison = grappler.and_then(|grappler| against_grappler(&grappler, &job.model, &mut run, step));
    run.cursor.seek(&run.trace, step);
    let (warnings, tally) = parallel::both_on(
        run.cursor.graph.id_bound(),
        || job.write_outputs(&run, &advice),
        || Tally::of(&run.cursor, &run.roles),
    );
    let warnings = warnings?;
    drop(progress);

    warn_about(output, &warnings);
    warn_about(file, &run.layout_faults.iter().take(summary::SHOWN).map(|fault| &fault.message).collect::<Vec<_>>());
    summary::print_warnings(&run.trace, step);
    advice::print(&advice, out)?;
    summary::print(&run.trace, step, job.detailed.pass, out)?;
    times::print_costs(&job.model, &run, out)?;
    if let Some(comparison) = &comparison {
        summary::print_comparison(comparison, out)?;
    }
    if run.end_of_inference().is_some_and(|end| end <= step) {
        summary::print_footprints(&job.model, &run.cursor.graph, out)?;
    }
    if is_at_end && effort == Effort::None && arguments.advice.named().is_none() {
        advice::print_offer(&run, out)?;
    }
    let result = summary::describe(tally, moved);
    // The SavedModel that a Keras file was converted into is a temporary folder.
    job.model.converted = None;
    // The process ends here, and freeing a large graph node by node takes a while.
    std::mem::forget((job, run));
    Ok(writeln!(out, "wrote {}: {result}", output.display())?)
}

#[derive(Debug, thiserror::Error)]
#[error("the shapes of --feed do not fit the model: {0}")]
struct UnfittingFeed(String);

/// What the command has been asked, and what it has read.
struct Job<'a> {
    arguments: &'a Arguments,
    config: Config,
    model: Model,
    inputs: Inputs,
    detailed: DetailedReport,
}

impl Job<'_> {
    /// A script that only converts a model should not wait for advice that nobody reads. The point of a backend's run is
    /// what it says, since its export needs that backend.
    fn usual_effort(&self) -> Effort {
        let has_backend = self.config.passes.iter().any(|pass| pass.makes_clusters());
        if has_backend || self.arguments.report.is_some() || io::stdout().is_terminal() {
            Effort::Quick
        } else {
            Effort::None
        }
    }

    /// Fails if the fed shapes do not fit the model, since TensorFlow would refuse an export that relies on them.
    fn check_feeds(&self, run: &Run) -> Result<(), FileError> {
        if self.config.feed.is_empty() || run.conflicts.is_empty() {
            return Ok(());
        }
        let unfed = Config { feed: Default::default(), ..self.config.clone() };
        let Ok(own) = survey(&self.model, &unfed) else { return Ok(()) };
        match run.conflicts.iter().find(|conflict| own.conflicts.iter().all(|own| own.node != conflict.node)) {
            Some(conflict) => Err(FileError::new(&self.arguments.file, UnfittingFeed(conflict.message.clone()))),
            None => Ok(()),
        }
    }

    fn guard_side_outputs(&self) -> Result<(), UsageError> {
        if let Some(path) = &self.arguments.report {
            self.guard_side_output("--report", path)?;
        }
        if let Some(path) = &self.detailed.path {
            self.guard_side_output(self.detailed.variable, path)?;
        }
        Ok(())
    }

    /// Fails if the file that `option` names would take the place of an input, or of a part of the export.
    fn guard_side_output(&self, option: &'static str, path: &Path) -> Result<(), UsageError> {
        let output = &self.arguments.output;
        if is_same_file(path, output) || is_part_of_model(output, path) {
            return Err(UsageError::OverwritesOutput { option, path: path.to_owned() });
        }
        self.inputs.guard(path).map_err(|_| UsageError::OverwritesInput { option, path: path.to_owned() })
    }

    /// Runs the passes. With the optimal layout strategy, Grappler's runs on a second thread, to be compared with.
    fn run_with_baseline(&self) -> Result<(Run, Option<Copies>), FileError> {
        let Self { arguments, config, model, .. } = self;
        if !strategies::runs_optimal(config) {
            return Ok((run_passes(&arguments.file, model, config)?, None));
        }
        let (run, grappler) = parallel::both(
            || run_passes(&arguments.file, model, config),
            || Copies::with(Strategy::Grappler, model, config, &AtomicBool::new(false)).ok(),
        );
        Ok((run?, grappler))
    }

    fn write_dumps(&self, run: &Run, until: Step) -> Result<(), FileError> {
        let request = environment::dump_request(self.arguments.dump.as_ref());
        let write = || dump::write(&request, &self.inputs, &self.model, &self.config, run, until);
        for dumped in progress::during("Writing the dumps".to_owned(), write)? {
            tell("dumped", format_args!("{} and {}", dumped.text.display(), dumped.picture.display()));
        }
        Ok(())
    }

    /// Writes the export and the reports, at the step of the run's cursor. No file is put in its place until all are
    /// finished. Returns the export's warnings.
    fn write_outputs(&self, run: &Run, advice: &Advice) -> Result<Vec<String>, FileError> {
        let Self { arguments, config, model, inputs, detailed } = self;
        let other_model = if arguments.force { OtherModel::Replace } else { OtherModel::Keep };
        let output =
            RunOutput { model, config, run, graph: &run.cursor.graph, strips_weights: arguments.strip_weights };
        let exported = formats::export_run(output, inputs, &arguments.output, other_model)?;
        let mut reports = Vec::new();
        if let Some(path) = &arguments.report {
            reports.push(Staged::write(path, |out| report::write(model, run, advice, out))?);
        }
        if let (Some(path), Some(findings)) = (&detailed.path, detailed.findings(&run.trace)) {
            reports.push(Staged::write(path, |out| rejections::write(findings, out))?);
        }
        let warnings = exported.commit()?;
        for report in reports {
            report.commit()?;
        }
        Ok(warnings)
    }
}

/// Compares the optimal strategy with Grappler's, if it has run by `until` and either has left a transpose. This moves
/// the cursor.
fn against_grappler(grappler: &Copies, model: &Model, run: &mut Run, until: Step) -> Option<Comparison> {
    let record = run.trace.passes.iter().find(|record| record.regions.is_some())?;
    let end = run.trace.last_step_of(record);
    if end > until {
        return None;
    }
    run.cursor.seek(&run.trace, end);
    let comparison = Comparison::new(grappler, &Copies::at(model, run));
    if comparison.grappler.transposes == 0 && comparison.optimal.transposes == 0 {
        return None;
    }
    Some(comparison)
}

enum Stop {
    At(Step),
    /// A pass has failed before the step that is asked for.
    Failed(FileError),
}

fn step_to_write(arguments: &Arguments, Run { trace, halt, .. }: &Run) -> Result<Stop, UsageError> {
    let named = arguments.stop_after.as_ref().map(|typed| trace.find_step(typed));
    match (named, halt) {
        (None, None) => Ok(Stop::At(trace.last_step())),
        (Some(Ok(named)), None) => Ok(Stop::At(named.step)),
        (Some(Err(cause)), None) => Err(UsageError::StopAfter(cause)),
        // A step that came before a failure is still good, but the pass that failed has no end.
        (Some(Ok(named)), Some(_)) if named.kind != StepKind::Pass(trace.passes.len() - 1) => Ok(Stop::At(named.step)),
        (_, Some(halt)) => Ok(Stop::Failed(FileError::new(&arguments.file, halt.clone()))),
    }
}

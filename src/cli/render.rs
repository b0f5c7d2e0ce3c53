//! `passlens render`

use std::path::PathBuf;

use super::{failure::Failure, options::Subject};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("what").args(["file", "lesson"]).required(true)))]
#[cfg_attr(not(feature = "gui"), allow(dead_code))]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// Where to write: a picture as .svg, .png or .dot, or the whole walk as .html
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// A pass, pass/phase, or the number of a rewrite [default: the whole run as one diff]
    #[arg(long)]
    step: Option<String>,
    /// Only this node and its neighbours
    #[arg(long, value_name = "NODE")]
    around: Option<String>,
    /// The inside of this function [default: where the passes work]
    #[arg(long, value_name = "NAME", conflicts_with = "around")]
    function: Option<String>,
    /// Open every scope and cluster, also in a large graph
    #[arg(long)]
    unfold: bool,
    /// Open this scope, with all that is in it; repeatable
    #[arg(long, value_name = "SCOPE")]
    open: Vec<String>,
    /// On a dark ground
    #[arg(long)]
    dark: bool,
}

#[cfg(feature = "gui")]
pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    use super::{failure::UsageError, progress::Progress, terminal::warn};
    use crate::{
        app::{
            export,
            export::{Format, Request},
        },
        formats::is_same_file,
    };
    let Arguments { subject, output, step, around, function, unfold, open, dark } = arguments;
    Format::from_ending(output).map_err(|cause| UsageError::OutputName(cause.into()))?;
    let workspace = subject.workspace()?.ok_or(UsageError::NoFile)?;
    if workspace.origin.path().is_some_and(|model| is_same_file(model, output)) {
        return Err(UsageError::OverwritesGraph(output.clone()).into());
    }
    let request = Request {
        step: step.as_deref(),
        around: around.as_deref(),
        function: function.as_deref(),
        is_unfolded: *unfold,
        opened: open,
        is_light: !dark,
    };
    let warnings = {
        let progress = Progress::of(format!("Reading {}", workspace.origin.name()));
        export::render(workspace, &request, output, |activity| progress.set(activity))
            .map_err(|cause| Failure::Render(cause.into()))?
    };
    for warning in warnings {
        warn(warning);
    }
    Ok(())
}

#[cfg(not(feature = "gui"))]
pub(super) fn run(_: &Arguments) -> Result<(), Failure> {
    Err(Failure::NoRender)
}

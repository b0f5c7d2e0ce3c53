//! The walk through a captured graph.
//!
//! TensorFlow's dumps say what each of its passes changed, and never why. So where we have the same pass, ours runs on
//! the very graph that TensorFlow's was given, and TensorFlow's result is then held against ours.
//!
//! ```text
//! TensorFlow: … arithmetic_optimizer  │  Layout: our phases, then "agrees"  │  TensorFlow: remapper …
//! ```

mod agreement;
mod settings;

use self::agreement::Parting;
use super::{Config, Run};
use crate::engine::{
    ir::{Capture, Model, Roles, Snapshot},
    passes::{
        cluster::xla,
        layout,
        pass::{Job, Pass},
        replay,
        replay::Replay,
    },
    trace::{Halt, Recorder, Remark, Trace},
};

/// Our passes that have a counterpart in TensorFlow, under the same name.
pub static EXPLAINED: [&Pass; 2] = [&layout::PASS, &xla::PASS];

/// Runs the one pass of a config on a model, apart from the walk. `None` if that fails.
pub type Trial<'a> = &'a dyn Fn(&Model, &Config) -> Option<Run>;

/// For each pass of ours in a captured walk: its name, and whether TensorFlow's result was the same.
pub fn verdicts(trace: &Trace) -> Vec<(&'static str, bool)> {
    let mut verdicts = Vec::new();
    for record in trace.passes.iter().filter(|record| !record.pass.is_replay()) {
        let mut remarks = trace.phases[record.phases.clone()].iter().flat_map(|phase| phase.remarks.clone());
        let agrees = remarks.any(|index| *trace.remarks[index].code == replay::real_codes::AGREES);
        verdicts.push((record.pass.name, agrees));
    }
    verdicts
}

/// The remarks on the dumps that a walk could not use.
pub fn left_out(trace: &Trace) -> impl Iterator<Item = &Remark> {
    trace.remarks.iter().filter(|remark| *remark.code == replay::codes::UNUSABLE)
}

/// The recorder has begun the pass of `job`.
pub fn walk(job: Job, config: &Config, trial: Trial, recorder: &mut Recorder) -> Result<(), Halt> {
    let Some(recording) = &job.model.recording else { return Ok(()) };
    let Some(capture) = &recording.capture else { return Ok(()) };
    let mut walk = Walk { job, config, capture, trial, replay: Replay::new(job), is_replaying: true };
    for snapshot in &recording.snapshots {
        recorder.check_cancelled()?;
        let counterpart = EXPLAINED.into_iter().find(|pass| pass.name == snapshot.title());
        if let Some(pass) = counterpart
            && walk.explain(pass, &**snapshot, recorder)?
        {
            continue;
        }
        walk.resume_replay(recorder);
        walk.replay.phase(&**snapshot, recorder)?;
    }
    Ok(())
}

struct Walk<'a> {
    job: Job<'a>,
    config: &'a Config,
    capture: &'a Capture,
    trial: Trial<'a>,
    replay: Replay<'a>,
    /// Whether the recorder's current pass is one that only shows dumps.
    is_replaying: bool,
}

impl Walk<'_> {
    fn resume_replay(&mut self, recorder: &mut Recorder) {
        if !self.is_replaying {
            recorder.begin_pass(self.job.pass);
            self.is_replaying = true;
        }
    }

    /// Records our pass, and then TensorFlow's result. Returns false if ours cannot run here.
    fn explain(&mut self, pass: &'static Pass, snapshot: &dyn Snapshot, recorder: &mut Recorder) -> Result<bool, Halt> {
        let latest = self.replay.latest.clone();
        let given = latest.as_deref().unwrap_or(self.job.model);
        let Ok(read) = replay::read(snapshot) else { return Ok(false) };
        let theirs = read.as_deref().unwrap_or(given);
        let Some(mut config) = self.likeliest_config(pass, given, theirs) else { return Ok(false) };
        let is_what_if = settings::add_what_ifs(pass, self.config, &mut config);

        if pass.makes_clusters() {
            self.resume_replay(recorder);
            self.replay.take_order_of(&given.graph, recorder)?;
        }

        // The walk's graph has the dump's nodes under other ids.
        let graph = recorder.graph.clone();
        let model = Model { graph, library: given.library.clone(), producer: given.producer, ..Model::default() };
        let Ok(roles) = Roles::new(&model, config.endpoints()) else { return Ok(false) };
        let job = Job {
            pass,
            model: &model,
            roles: &roles,
            endpoints: config.endpoints(),
            devices: config.devices(),
            planned: &config.passes,
            all_settings: &config.settings,
        };
        recorder.begin_pass(pass);
        self.is_replaying = false;
        (pass.run)(job, recorder)?;

        // TensorFlow has not run a what-if, so there is nothing to hold it against.
        if is_what_if {
            let summary = recorder.trace().passes.last().map(|record| format!("{} · what if", record.summary));
            recorder.summarize_pass(summary.unwrap_or_default());
            return Ok(true);
        }
        let parting = Parting::find(pass, &model, recorder.trace(), recorder, theirs);
        let remark = parting.remark(pass, &settings::describe(pass, &config), &recorder.graph);
        self.replay.real_result(pass, read, remark, recorder)?;
        Ok(true)
    }

    /// A dump does not hold the settings of the session. So of those that it may have had, this takes the first under
    /// which our result is TensorFlow's, or else the one that comes closest.
    fn likeliest_config(&self, pass: &'static Pass, given: &Model, theirs: &Model) -> Option<Config> {
        let mut closest: Option<(usize, Config)> = None;
        for config in settings::candidates(pass, self.capture, &given.graph) {
            let Some(run) = (self.trial)(given, &config) else { continue };
            let distance = Parting::find(pass, given, &run.trace, &run.cursor, theirs).names.len();
            if distance == 0 {
                return Some(config);
            }
            if closest.as_ref().is_none_or(|&(least, _)| distance < least) {
                closest = Some((distance, config));
            }
        }
        closest.map(|(_, config)| config)
    }
}

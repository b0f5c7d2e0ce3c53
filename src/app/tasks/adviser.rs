//! Looks for advice on the open run. Nothing waits for it, and another run cancels it.

use std::{sync::Arc, time::Duration};

use egui::Context;

use super::task::{self, Task};
use crate::{app::state::Analysis, engine::driver::advice::Effort};

/// How often the line that shows the search's progress is drawn again.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Adviser {
    task: Option<Task<()>>,
    /// That of the analysis which was last taken on.
    serial: Option<u64>,
}

impl Adviser {
    pub fn update(&mut self, ctx: &Context, analysis: Option<&Arc<Analysis>>) {
        let analysis = analysis.filter(|analysis| !analysis.is_preview);
        let serial = analysis.map(|analysis| analysis.serial);
        if serial != self.serial {
            self.serial = serial;
            self.task = analysis.cloned().map(|analysis| {
                Task::spawn(ctx, move |cancelled| analysis.find_advice(effort_for(&analysis), cancelled))
            });
        }
        if let (Some(Err(_)), Some(analysis)) = (task::finish(&mut self.task, Duration::ZERO), analysis) {
            analysis.advice.get_or_init(Default::default);
        }
        if self.is_searching() {
            ctx.request_repaint_after(PROGRESS_INTERVAL);
        }
    }

    pub fn is_searching(&self) -> bool {
        self.task.is_some()
    }
}

/// Each trial takes as much memory as the run, so a large graph gets few.
fn effort_for(analysis: &Analysis) -> Effort {
    const LARGE_GRAPH: usize = 30_000;
    if analysis.run.file_node_count() > LARGE_GRAPH { Effort::Quick } else { Effort::Thorough }
}

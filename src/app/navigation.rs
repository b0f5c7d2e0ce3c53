//! The commands that move the user through the trace and the scene.

use super::{
    command::Command,
    document::{Document, Link, Selection, Showing},
    stage::{Aim, Stage},
};
use crate::{
    engine::{graph::NodeId, passes::cluster::Cut, trace::Step},
    scene::Folds,
};

const ZOOM_STEP: f32 = 1.4;

pub fn navigate(document: &mut Document, stage: &mut Stage, command: &Command) {
    let (step, last) = (document.step(), document.trace().last_step());
    let mut seek_phase = |document: &mut Document, step| {
        document.seek_phase(step);
        let own = document
            .phase()
            .and_then(|phase| document.trace().remarks[phase.remarks.clone()].first()?.nodes.first().copied());
        let home = own.and_then(|id| document.cursor.graph.body_of(id));
        // A function stays in view for as long as the phases work in functions.
        let has_moved = home.is_some() != document.body().is_some();
        if has_moved {
            document.enter(home);
        }
        let is_in_view = |&id: &NodeId| document.cursor.graph.body_of(id) == document.body();
        stage.aim = match document.first_change().filter(is_in_view) {
            _ if document.selection.is_some() => None,
            // A user who has moved the view has chosen what to watch.
            Some(first)
                if !stage.camera.is_steered && document.phase().is_none_or(|phase| !phase.rewrites.is_empty()) =>
            {
                Some(Aim::Follow(first))
            }
            _ => Some(Aim::AnyChange),
        };
    };
    match *command {
        Command::NextPhase => seek_phase(document, document.next_phase().map_or(last, |phase| phase.last_step())),
        Command::PreviousPhase => seek_phase(document, document.phase_start()),
        Command::FirstStep => seek_phase(document, Step::ORIGINAL),
        Command::LastStep => seek_phase(document, last),
        Command::SeekPhase(step) => seek_phase(document, step),
        Command::NextRewrite => navigate(document, stage, &Command::Visit(Step(step.0 + 1))),
        Command::PreviousRewrite => navigate(document, stage, &Command::Visit(Step(step.0.saturating_sub(1)))),
        Command::Seek(step) => document.seek(step),
        Command::Visit(step) => {
            document.seek(step);
            document.selection = document.subject().map(Selection::Node);
            stage.aim = document.subject().map(Aim::Node);
        }
        Command::Select(selection) => document.selection = Some(selection),
        Command::Deselect => document.selection = None,
        Command::GoTo(id) => {
            if !document.has(id) {
                document.seek(document.step_showing(id));
                document.show(Showing::Diff);
            }
            (document.selection, stage.aim) = (Some(Selection::Node(id)), Some(Aim::Node(id)));
        }
        Command::GoToCut(cut) => {
            let trace = document.trace();
            let Some(remark) = trace.remarks.iter().rposition(|remark| Cut::of(remark) == Some(cut)) else { return };
            if document.standing().is_none_or(|standing| standing.refused_merge(cut).is_none()) {
                document
                    .seek_phase(trace.phase_at(trace.step_of_remark(remark)).map_or(step, |phase| phase.last_step()));
                document.show(Showing::Diff);
            }
            document.selection = Some(Selection::Edge(Link::across(&document.cursor.graph, cut)));
            stage.aim = Some(Aim::Evidence);
        }
        Command::Show(showing) => document.show(showing),
        Command::ToggleChangesOnly => document.changes_only ^= true,
        Command::ToggleSideBySide => {
            (document.side_by_side, stage.aim) = (!document.side_by_side, Some(Aim::Start(document.selected_node())))
        }
        Command::EnterSelected => {
            let callee = document.selected_node().and_then(|id| document.callees(id).first().copied());
            callee.into_iter().for_each(|body| navigate(document, stage, &Command::Enter(body)));
        }
        Command::Enter(body) => {
            let caller = document.analysis.callers.get(&body).copied();
            if let Some(caller) = caller.filter(|_| document.cursor.graph.ids_in(Some(body)).next().is_none()) {
                document.seek(document.step_showing(caller));
                document.show(Showing::Diff);
            }
            document.enter(Some(body));
        }
        Command::LeaveFunction => navigate(document, stage, &Command::Leave(document.trail.len().saturating_sub(1))),
        Command::Leave(depth) => {
            document.leave(depth).into_iter().for_each(|caller| navigate(document, stage, &Command::GoTo(caller)));
        }
        Command::ToggleScope(scope) => stage.toggle(document, |_| Some(scope)),
        Command::ToggleFold => {
            let Some(id) = document.selected_node() else { return };
            stage.toggle(document, |scene| {
                let folded = scene.tile_of(id).and_then(|tile| scene.tiles[tile].subject.scope());
                folded.or(scene.outline.scope_for(id)).or_else(|| scene.outline.scopes_round(id).next())
            });
        }
        Command::OpenAllScopes => document.folds = Folds::all(true),
        Command::FoldAllScopes => (document.folds, stage.aim) = (Folds::all(false), Some(Aim::Fit)),
        Command::ZoomIn => stage.camera.zoom_by(ZOOM_STEP),
        Command::ZoomOut => stage.camera.zoom_by(1.0 / ZOOM_STEP),
        Command::ZoomToFit => stage.aim = Some(Aim::Fit),
        Command::ZoomToSelection => {
            stage.camera.zoom_to(1.0);
            stage.aim = document.selection.map(|selection| match selection {
                Selection::Node(id) => Aim::Node(id),
                Selection::Edge(_) => Aim::Evidence,
            });
        }
        _ => {}
    }
}

//! The commands that move the user through the trace and the scene.

use super::{
    command::Command,
    document::{Document, Link, Selection, Showing},
    places,
    places::Place,
    stage::{Aim, Stage},
};
use crate::{
    engine::{ir::NodeId, trace::Step},
    scene::{Filter, Folds, Wire},
};

const ZOOM_STEP: f32 = 1.4;

/// Carries out a command. The place that a jump leaves is remembered.
pub fn perform(document: &mut Document, stage: &mut Stage, command: &Command) {
    use Command::*;
    let is_jump = matches!(
        command,
        GoTo(_)
            | GoToCut(_)
            | GoToFarEnd
            | SeekPhase(_)
            | Enter(_)
            | EnterSelected
            | Leave(_)
            | LeaveFunction
            | Focus(_)
            | NextChange
            | PreviousChange
            | FirstStep
            | LastStep
    );
    if is_jump {
        let left = Place::of(document, stage);
        document.places.remember(left);
    }
    navigate(document, stage, command);
}

/// The next or previous node that the phase has changed so far, round and round.
fn neighbouring_change(document: &Document, stage: &Stage, forwards: bool) -> Option<NodeId> {
    let outline = &stage.scene(document)?.outline;
    let applied = document.trace().applied_at(document.step());
    let (boxed, count) = (&outline.boxed, outline.boxed.len());
    let here =
        document.selection.and_then(|selection| boxed.iter().position(|&id| id == outline.host(selection.node())));
    let here = here.unwrap_or(if forwards { count.checked_sub(1)? } else { 0 });
    let mut round = (1..=count).map(|ahead| boxed[if forwards { here + ahead } else { here + count - ahead } % count]);
    round.find(|&id| outline.change(id, applied).is_some())
}

/// Along the first edge that leads to a box of its own.
fn neighbour(document: &Document, stage: &Stage, upwards: bool) -> Option<NodeId> {
    let (outline, applied) = (&stage.scene(document)?.outline, document.trace().applied_at(document.cursor.step()));
    let id = match document.selection? {
        Selection::Node(id) => outline.host(id),
        Selection::Edge(link) => return Some(if upwards { link.from.node } else { link.to }),
    };
    let wires = outline
        .wires
        .iter()
        .filter(|wire| id == if upwards { wire.to.node } else { wire.from.node } && wire.life.holds_at(applied));
    let far = |wire: &Wire| if upwards { wire.from.node } else { wire.to.node };
    wires
        .min_by_key(|wire| (wire.from.is_control(), outline.scopes.aside(far(wire)).is_some(), wire.to.index()))
        .map(far)
}

/// Of the selected edge's ends, the one that is farther from the middle of the view.
fn far_end(document: &Document, stage: &Stage) -> Option<NodeId> {
    let (Some(Selection::Edge(link)), scene) = (document.selection, stage.scene(document)?) else { return None };
    let distance =
        |id: &NodeId| scene.node_rect(*id).map_or(0.0, |rect| rect.center().distance(stage.camera.view().center()));
    [link.from.node, link.to].into_iter().max_by(|a, b| distance(a).total_cmp(&distance(b)))
}

fn navigate(document: &mut Document, stage: &mut Stage, command: &Command) {
    let (step, last) = (document.step(), document.trace().last_step());
    let mut seek_phase = |document: &mut Document, step| {
        document.seek_phase(step);
        document.follow_phase();
        stage.aim = match document.first_change() {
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
        Command::NextPhase if let Some(step) = document.next_taught_rewrite() => {
            navigate(document, stage, &Command::Visit(step))
        }
        Command::NextPhase => {
            // In a lesson the caption takes over from the last rewrite's reason.
            if document.lesson.is_some() && document.subject().is_some() {
                document.selection = None;
            }
            seek_phase(document, document.next_phase().map_or(last, |phase| phase.last_step()))
        }
        Command::PreviousPhase => seek_phase(document, document.previous_stop()),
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
        Command::Deselect if document.selection.is_none() && matches!(document.filter, Filter::Focus(..)) => {
            navigate(document, stage, &Command::ShowAll)
        }
        Command::Deselect => document.selection = None,
        Command::ShowAll => {
            if let Filter::Focus(id, _) = std::mem::take(&mut document.filter) {
                stage.aim = Some(Aim::Node(document.selected_node().unwrap_or(id)));
            }
        }
        Command::Focus(reach) => match document.selection.map(|selection| Filter::Focus(selection.node(), reach)) {
            Some(focus @ Filter::Focus(id, _)) if focus != document.filter => {
                (document.filter, stage.aim) = (focus, Some(Aim::Focus(id)))
            }
            _ => navigate(document, stage, &Command::ShowAll),
        },
        Command::NextChange | Command::PreviousChange | Command::GoToInput | Command::GoToConsumer => {
            let found = match *command {
                Command::GoToInput | Command::GoToConsumer => {
                    neighbour(document, stage, *command == Command::GoToInput)
                }
                _ => neighbouring_change(document, stage, *command == Command::NextChange),
            };
            if let Some(id) = found {
                (document.selection, stage.aim) = (Some(Selection::Node(id)), Some(Aim::Node(id)));
            }
        }
        // The edge stays selected, so that the same key leads back.
        Command::GoToFarEnd => stage.aim = far_end(document, stage).map(Aim::Node),
        Command::GoBack | Command::GoForward => places::go(document, stage, *command == Command::GoBack),
        Command::ColourBy(colouring) => document.colouring = colouring,
        Command::NextColouring => document.colouring = document.colouring.next(),
        Command::GoTo(id) => {
            if !document.has(id) {
                document.seek(document.step_showing(id));
                document.show(Showing::Diff);
            }
            (document.selection, stage.aim) = (Some(Selection::Node(id)), Some(Aim::Node(id)));
        }
        Command::GoToCut(cut) => {
            let trace = document.trace();
            let Some(remark) = trace.remarks.iter().rposition(|remark| remark.cut() == Some(cut)) else { return };
            if document.cluster_state().is_none_or(|cluster_state| cluster_state.refused_merge(cut).is_none()) {
                document
                    .seek_phase(trace.phase_at(trace.step_of_remark(remark)).map_or(step, |phase| phase.last_step()));
                document.show(Showing::Diff);
            }
            document.selection = Some(Selection::Edge(Link::across(&document.cursor.graph, cut)));
            stage.aim = Some(Aim::Evidence);
        }
        Command::Show(showing) => document.show(showing),
        Command::ToggleChangesOnly => {
            document.filter = if document.filter == Filter::Changes { Filter::All } else { Filter::Changes }
        }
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

//! The commands that move the user through the trace and the scene.

use egui::Vec2;

use super::command::{Command, Towards};
use crate::{
    app::state::{Aim, Document, Link, Piece, Place, Selection, Showing, Viewport},
    engine::{
        ir::{BodyId, NodeId},
        trace::{Edge, Phase, Step},
    },
    scene::{Filter, Folds, Reach, Wire},
};

const ZOOM_STEP: f32 = 1.4;

/// Carries out a command. The place that a jump leaves is remembered.
pub fn perform(document: &mut Document, viewport: &mut Viewport, command: &Command) {
    if is_jump(command) {
        let left = document.place(viewport.camera);
        document.jumps.remember(left);
    }
    Navigator { document, viewport }.perform(command);
}

/// Whether Back should lead to where the user was before this command.
fn is_jump(command: &Command) -> bool {
    use Command::*;
    matches!(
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
    )
}

/// Through the scene's order of boxes, or along an edge: forward is from producer to consumer.
#[derive(Clone, Copy)]
enum Direction {
    Forward,
    Backward,
}

struct Navigator<'a> {
    document: &'a mut Document,
    viewport: &'a mut Viewport,
}

impl Navigator<'_> {
    fn perform(&mut self, command: &Command) {
        let options = &mut self.document.options;
        match *command {
            Command::NextPhase => self.next_phase(),
            Command::PreviousPhase => self.seek_phase(self.document.previous_phase_end()),
            Command::FirstStep => self.seek_phase(Step::ORIGINAL),
            Command::LastStep => self.seek_phase(self.document.trace().last_step()),
            Command::SeekPhase(last_step) => self.seek_phase(last_step),
            Command::NextRewrite => self.visit(self.document.next_rewrite()),
            Command::PreviousRewrite => self.visit(self.document.previous_rewrite()),
            Command::Visit(step) => self.visit(step),
            Command::Seek(step) => self.document.seek(step),

            Command::Select(selection) => self.document.selection = Some(selection),
            Command::MarkSelected => {
                if let Some(id) = self.document.selected_node() {
                    self.document.toggle_mark(id);
                }
            }
            Command::DropMarks => self.document.piece = Piece::default(),
            Command::Deselect => self.deselect(),
            Command::GoTo(id) => self.go_to(id),
            Command::GoToCut(cut) => self.go_to_cut(cut),
            Command::NextChange => self.go_to_change(Direction::Forward),
            Command::PreviousChange => self.go_to_change(Direction::Backward),
            Command::GoToConsumer => self.go_to_neighbour(Direction::Forward),
            Command::GoToInput => self.go_to_neighbour(Direction::Backward),
            // The edge stays selected, so that the same key leads back.
            Command::GoToFarEnd => self.viewport.aim = self.far_end().map(Aim::Node),
            Command::GoBack => self.go_through_history(Direction::Backward),
            Command::GoForward => self.go_through_history(Direction::Forward),

            Command::Enter(body) => self.enter(body),
            Command::EnterSelected => self.enter_selected(),
            Command::Leave(depth) => self.leave(depth),
            Command::LeaveFunction => self.leave(self.document.call_stack.len().saturating_sub(1)),

            Command::Show(showing) => self.document.show(showing),
            Command::ColourBy(colouring) => options.colouring = colouring,
            Command::NextColouring => self.document.next_colouring(),
            Command::Focus(reach) => self.toggle_focus(reach),
            Command::ShowAll => self.show_all(),
            Command::ToggleChangesOnly => {
                options.filter = if options.filter == Filter::Changes { Filter::All } else { Filter::Changes };
            }
            Command::ToggleSideBySide => {
                options.side_by_side = !options.side_by_side;
                self.viewport.aim = Some(Aim::Start(self.document.selected_node()));
            }
            Command::ToggleScope(scope) => self.viewport.toggle_scope(self.document, scope),
            Command::ToggleFold => self.toggle_scope_of_selection(),
            Command::OpenAllScopes => options.folds = Folds::all(true),
            Command::FoldAllScopes => {
                options.folds = Folds::all(false);
                self.viewport.aim = Some(Aim::Fit);
            }

            Command::Pan(direction) => self.pan(direction),
            Command::ZoomIn => self.viewport.camera.zoom_by(ZOOM_STEP),
            Command::ZoomOut => self.viewport.camera.zoom_by(1.0 / ZOOM_STEP),
            Command::ZoomToFit => self.viewport.aim = Some(Aim::Fit),
            Command::ZoomToSelection => self.zoom_to_selection(),
            // The controller has carried out all the others.
            _ => {}
        }
    }

    /// By a third of the canvas.
    fn pan(&mut self, direction: Towards) {
        let Some(bounds) = self.viewport.scene(self.document).map(|scene| scene.bounds) else { return };
        let drag = match direction {
            Towards::Left => Vec2::RIGHT,
            Towards::Right => Vec2::LEFT,
            Towards::Up => Vec2::DOWN,
            Towards::Down => Vec2::UP,
        };
        let camera = &mut self.viewport.camera;
        camera.pan(drag * camera.size / 3.0, bounds);
    }

    fn next_phase(&mut self) {
        if let Some(step) = self.document.next_taught_rewrite() {
            self.visit(step);
            return;
        }
        // In a lesson the caption takes over from the last rewrite's reason.
        if self.document.lesson.is_some() && self.document.subject().is_some() {
            self.document.selection = None;
        }
        let end_of_walk = self.document.trace().last_step();
        self.seek_phase(self.document.next_phase().map_or(end_of_walk, Phase::last_step));
    }

    fn seek_phase(&mut self, last_step: Step) {
        self.document.seek_phase(last_step);
        self.document.follow_phase();
        self.viewport.aim = self.aim_at_phase();
    }

    fn aim_at_phase(&self) -> Option<Aim> {
        // The selection stays put.
        if self.document.selection.is_some() {
            return None;
        }
        let is_idle = self.document.phase().is_some_and(|phase| phase.rewrites.is_empty());
        // A user who has moved the view has chosen what to watch.
        if is_idle || self.viewport.camera.is_steered {
            return Some(Aim::AnyChange);
        }
        Some(self.document.first_change().map_or(Aim::AnyChange, Aim::Follow))
    }

    /// Goes to one rewrite, and shows the node that it is about.
    fn visit(&mut self, step: Step) {
        self.document.seek(step);
        let subject = self.document.subject();
        self.document.selection = subject.map(Selection::Node);
        self.viewport.aim = subject.map(Aim::Node);
    }

    /// With nothing selected, this ends a focus.
    fn deselect(&mut self) {
        if self.document.selection.is_none() && matches!(self.document.options.filter, Filter::Focus(..)) {
            self.show_all();
        }
        self.document.selection = None;
    }

    fn select_and_show(&mut self, id: NodeId) {
        self.document.selection = Some(Selection::Node(id));
        self.viewport.aim = Some(Aim::Node(id));
    }

    fn seek_step_showing(&mut self, id: NodeId) {
        self.document.seek(self.document.step_showing(id));
        self.document.show(Showing::Diff);
    }

    fn go_to(&mut self, id: NodeId) {
        if !self.document.has_place_for(id) {
            self.seek_step_showing(id);
        }
        self.select_and_show(id);
    }

    fn go_to_cut(&mut self, cut: Edge) {
        let trace = self.document.trace();
        let Some(remark) = trace.remarks.iter().rposition(|remark| remark.cut() == Some(cut)) else { return };
        let is_refused_by_now = self.document.cluster_state().is_some_and(|state| state.refused_merge(cut).is_some());
        if !is_refused_by_now {
            let phase = trace.phase_at(trace.step_of_remark(remark));
            self.document.seek_phase(phase.map_or(self.document.step(), Phase::last_step));
            self.document.show(Showing::Diff);
        }
        self.document.selection = Some(Selection::Edge(Link::across(&self.document.cursor.graph, cut)));
        self.viewport.aim = Some(Aim::Evidence);
    }

    fn go_to_change(&mut self, direction: Direction) {
        if let Some(id) = self.adjacent_change(direction) {
            self.select_and_show(id);
        }
    }

    /// The next or previous node that the phase has changed so far. After the last comes the first.
    fn adjacent_change(&self, direction: Direction) -> Option<NodeId> {
        let outline = &self.viewport.scene(self.document)?.outline;
        let boxes = &outline.boxed;
        let count = boxes.len();
        let selected_box = self.document.selection.map(|selection| outline.host(selection.node()));
        let selected_index = selected_box.and_then(|selected| boxes.iter().position(|&id| id == selected));
        let start = match (selected_index, direction) {
            (Some(index), _) => index,
            (None, Direction::Forward) => count.checked_sub(1)?,
            (None, Direction::Backward) => 0,
        };
        let box_at = |distance: usize| match direction {
            Direction::Forward => boxes[(start + distance) % count],
            Direction::Backward => boxes[(start + count - distance) % count],
        };
        let applied = self.document.trace().applied_at(self.document.step());
        (1..=count).map(box_at).find(|&id| outline.change(id, applied).is_some())
    }

    fn go_to_neighbour(&mut self, direction: Direction) {
        if let Some(id) = self.neighbour(direction) {
            self.select_and_show(id);
        }
    }

    /// Along the first edge that leads to a box of its own.
    fn neighbour(&self, direction: Direction) -> Option<NodeId> {
        let outline = &self.viewport.scene(self.document)?.outline;
        // An edge's near end and its far end.
        let ends = |link: Link| match direction {
            Direction::Forward => (link.from.node, link.to),
            Direction::Backward => (link.to, link.from.node),
        };
        let near_end = |link: Link| ends(link).0;
        let far_end = |link: Link| ends(link).1;
        let here = match self.document.selection? {
            Selection::Node(id) => outline.host(id),
            Selection::Edge(link) => return Some(far_end(link)),
        };
        let applied = self.document.trace().applied_at(self.document.cursor.step());
        let wires = outline.wires.iter().filter(|wire| near_end(Link::of(wire)) == here && wire.life.holds_at(applied));
        let preference = |wire: &&Wire| {
            let is_off_main_flow = outline.scopes.housekeeping(far_end(Link::of(wire))).is_some();
            (wire.from.is_control(), is_off_main_flow, wire.to.index())
        };
        wires.min_by_key(preference).map(|wire| far_end(Link::of(wire)))
    }

    /// The end of the selected edge that is farther from the middle of the view.
    fn far_end(&self) -> Option<NodeId> {
        let link = self.document.selected_edge()?;
        let scene = self.viewport.scene(self.document)?;
        let middle = self.viewport.camera.view().center();
        let distance = |id: NodeId| scene.node_rect(id).map_or(0.0, |rect| rect.center().distance(middle));
        Some(if distance(link.from.node) > distance(link.to) { link.from.node } else { link.to })
    }

    fn go_through_history(&mut self, direction: Direction) {
        let here = self.document.place(self.viewport.camera);
        let there = match direction {
            Direction::Forward => self.document.jumps.go_forward(here),
            Direction::Backward => self.document.jumps.go_back(here),
        };
        if let Some(there) = there {
            self.return_to(there);
        }
    }

    fn return_to(&mut self, place: Place) {
        let camera = place.camera;
        self.document.return_to(place);
        // Scopes may have opened since, so a node is a surer mark than a position.
        self.viewport.aim = Some(match self.document.selection {
            Some(selection) => Aim::Node(selection.node()),
            None => Aim::Pose(camera),
        });
    }

    fn enter(&mut self, body: BodyId) {
        if !self.document.is_made(body)
            && let Some(&caller) = self.document.analysis.callers.get(&body)
        {
            self.seek_step_showing(caller);
        }
        self.document.enter(Some(body));
    }

    fn enter_selected(&mut self) {
        if let Some(id) = self.document.selected_node()
            && let Some(&callee) = self.document.callees(id).first()
        {
            self.enter(callee);
        }
    }

    fn leave(&mut self, depth: usize) {
        if let Some(caller) = self.document.leave(depth) {
            self.go_to(caller);
        }
    }

    /// Asking for the same focus again, or for a focus on nothing, shows all.
    fn toggle_focus(&mut self, reach: Reach) {
        match self.document.selection.map(Selection::node) {
            Some(id) if self.document.options.filter != Filter::Focus(id, reach) => {
                self.document.options.filter = Filter::Focus(id, reach);
                self.viewport.aim = Some(Aim::Focus(id));
            }
            _ => self.show_all(),
        }
    }

    fn show_all(&mut self) {
        if let Filter::Focus(focus, _) = self.document.options.filter {
            self.viewport.aim = Some(Aim::Node(self.document.selected_node().unwrap_or(focus)));
        }
        self.document.options.filter = Filter::All;
    }

    /// Toggles the folded scope that holds the selected node, else the scope that the node stands for, else the scope
    /// round the node.
    fn toggle_scope_of_selection(&mut self) {
        let Some(id) = self.document.selected_node() else { return };
        let Some(scene) = self.viewport.scene(self.document) else { return };
        let folded = scene.tile_of(id).and_then(|tile| scene.tiles[tile].subject.scope());
        let scope = folded.or(scene.outline.scope_for(id)).or_else(|| scene.outline.scopes_round(id).next());
        if let Some(scope) = scope {
            self.viewport.toggle_scope(self.document, scope);
        }
    }

    fn zoom_to_selection(&mut self) {
        self.viewport.camera.zoom_to(1.0);
        self.viewport.aim = self.document.selection.map(|selection| match selection {
            Selection::Node(id) => Aim::Node(id),
            Selection::Edge(_) => Aim::Evidence,
        });
    }
}

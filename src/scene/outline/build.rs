//! Makes the outline of a phase, of a function, or of a whole run.

use itertools::Itertools;

use super::{
    Outline,
    hosts::{hosts, is_passed_variable},
    replay::{History, Replay},
    wire::{Lifespan, Wire, retain_wires},
};
use crate::{
    engine::{
        driver::Run,
        infer::State,
        ir::{BodyId, BodyKind, Graph, Node, NodeId, RECORDED_SHAPES, sorted_in},
        trace::{Cursor, Phase, Step},
    },
    scene::{groups::Groups, hierarchy::Hierarchy, scopes::Scopes},
};

/// A function with no more boxes than this reads better without frames, which make it wider.
const SMALL_FUNCTION: usize = 60;

/// The steps that an outline covers.
#[derive(Clone, Copy, Default)]
struct Span {
    start: Step,
    end: Step,
    /// Whether only the two ends count.
    is_net: bool,
}

impl Span {
    fn of(phase: Option<&Phase>) -> Self {
        match phase {
            Some(phase) => Self { start: phase.step_before(), end: phase.last_step(), is_net: false },
            None => Self::default(),
        }
    }
}

impl Outline {
    /// `phase` is `None` for the original graph. `cursor` is any of the run's, and is moved.
    pub fn new(run: &Run, cursor: &mut Cursor, tree: &Hierarchy, phase: Option<usize>) -> Self {
        let phase = phase.map(|phase| &run.trace.phases[phase]);
        Self::over(run, cursor, None, Span::of(phase), Groups::new(run, phase), tree)
    }

    pub fn of_body(run: &Run, cursor: &mut Cursor, body: BodyId, phase: Option<usize>) -> Self {
        Self::inside(run, cursor, body, Span::of(phase.map(|phase| &run.trace.phases[phase])))
    }

    /// The whole run as one change, without what the run inserts only to remove it again. `overview` takes the place of
    /// `tree`, or of a function's own hierarchy.
    pub fn of_run(
        run: &Run,
        cursor: &mut Cursor,
        tree: &Hierarchy,
        overview: Option<&Hierarchy>,
        body: Option<BodyId>,
    ) -> Self {
        // After inlining, every node would count as inserted, and hide what the optimizers have done.
        let first_optimizing =
            run.trace.phases.iter().find(|phase| phase.pass.optimizes() && !phase.rewrites.is_empty());
        let inlines = run.trace.passes.iter().any(|record| record.pass.prepares() && run.trace.inlines(record));
        let start = first_optimizing.filter(|_| inlines).map_or(Step::ORIGINAL, Phase::step_before);
        let span = Span { start, end: run.trace.last_step(), is_net: true };
        match body {
            None => {
                Self::over(run, cursor, None, span, Groups::new(run, run.trace.phases.last()), overview.unwrap_or(tree))
            }
            Some(body) => {
                // A copy of a function is compared with what it was when it was made.
                let start = step_that_copied(run, body).unwrap_or(span.start);
                let span = Span { start, ..span };
                match overview {
                    Some(tree) => Self::over(run, cursor, Some(body), span, Groups::none(), tree),
                    None => Self::inside(run, cursor, body, span),
                }
            }
        }
    }

    fn inside(run: &Run, cursor: &mut Cursor, body: BodyId, mut span: Span) -> Self {
        let kind = run.cursor.graph.body(body).kind;
        // A vectorized function has one outline for the whole run, which starts with the function wrapped whole.
        if kind == BodyKind::Vectorized {
            let (start, end) = run.trace.lifting_steps(&run.cursor.graph, body).unwrap_or_default();
            span = Span { start, end, is_net: false };
        }
        // The scopes come from the nodes as they were, so that every phase folds alike.
        let tree = if kind == BodyKind::Library {
            cursor.seek(&run.trace, Step::ORIGINAL);
            hierarchy_of_function(cursor, body)
        } else {
            hierarchy_of_function(&run.cursor, body)
        };
        Self::over(run, cursor, Some(body), span, Groups::none(), &tree)
    }

    fn over(
        run: &Run,
        cursor: &mut Cursor,
        body: Option<BodyId>,
        span: Span,
        groups: Groups,
        tree: &Hierarchy,
    ) -> Self {
        let History { lives, mut changed_at, mut wires } = history(run, cursor, body, span, &groups);
        let graph = &cursor.graph;
        let order = union_order(graph, body, &groups, &lives, &wires);
        let hosts = hosts(cursor, &run.roles, &groups, tree, &order, &wires);
        // A change to a constant shows on the box that it sits in.
        for &id in &order {
            if let Some(host) = hosts[id.index()] {
                changed_at[host.index()] = changed_at[host.index()].min(changed_at[id.index()]);
            }
        }
        let is_boxed = |id: NodeId| hosts[id.index()].is_none();
        let boxed = order.into_iter().filter(|&id| is_boxed(id)).collect_vec();
        retain_wires(&mut wires, |wire| is_boxed(wire.from.node) && is_boxed(wire.to.node));

        let is_inserted = graph.all_ids().map(|id| run.is_inserted(id)).collect_vec();
        let scopes = if body.is_none() {
            Scopes::new(graph, &boxed, &groups, tree, |id| run.is_of_network(id))
        } else {
            let has_frames = boxed.iter().filter(|id| !is_inserted[id.index()]).count() > SMALL_FUNCTION;
            let is_original = |id: NodeId| lives[id.index()].since == 0 && !is_inserted[id.index()];
            Scopes::new(graph, &boxed, &groups, tree, |id| has_frames && is_original(id))
        };
        let mut outline =
            Self { body, boxed, wires, groups, scopes, has_changes: false, lives, changed_at, is_inserted, hosts };
        outline.has_changes = outline.boxed.iter().any(|&id| outline.ever_changes(id));
        outline
    }
}

/// Moves `cursor` through the span.
fn history(run: &Run, cursor: &mut Cursor, body: Option<BodyId>, span: Span, groups: &Groups) -> History {
    cursor.seek(&run.trace, span.start);
    let restored = if span.is_net { restored_nodes(run, &cursor.graph) } else { Vec::new() };
    let rewrites = run.trace.applied_at(span.start)..run.trace.applied_at(span.end);
    let mut replay = Replay::new(&cursor.graph, body, groups, run.trace.edits(rewrites.clone()));
    for rewrite in rewrites {
        replay.follow(run, cursor, rewrite);
    }
    replay.find_detours();
    if span.is_net {
        replay.keep_net_changes(&restored);
    }
    replay.finish()
}

/// `None` if the function is no copy.
fn step_that_copied(run: &Run, body: BodyId) -> Option<Step> {
    let graph = &run.cursor.graph;
    if graph.body(body).kind != BodyKind::Copy {
        return None;
    }
    let fills_body = |&rewrite: &usize| run.trace.edits_of(rewrite).iter().any(|edit| edit.adds_to(graph, body));
    let rewrite = (0..run.trace.rewrites.len()).find(fills_body)?;
    Some(run.trace.step_of_rewrite(rewrite))
}

/// Passed variables and their reads get no boxes, so they are left out.
fn hierarchy_of_function(state: &State, body: BodyId) -> Hierarchy {
    let graph = &state.graph;
    let reads_passed_variable = |node: &Node| {
        node.is("ReadVariableOp") && node.input(0).is_some_and(|input| is_passed_variable(state, input.node))
    };
    let mut order = sorted_in(graph, Some(body)).order;
    order.retain(|&id| !is_passed_variable(state, id) && !reads_passed_variable(&graph[id]));
    Hierarchy::new(graph, &order)
}

/// The nodes that the run changes, and leaves as `earlier` has them.
fn restored_nodes(run: &Run, earlier: &Graph) -> Vec<NodeId> {
    let edits = run.trace.edits(0..run.trace.rewrites.len());
    let changed = edits.iter().filter_map(|edit| edit.change()).map(|(id, _)| id).unique();
    changed.filter(|&id| is_same(&earlier[id], &run.cursor.graph[id])).collect()
}

fn is_same(a: &Node, b: &Node) -> bool {
    fn attrs(node: &Node) -> impl Iterator<Item = (&str, &[u8])> {
        node.own_attrs().into_iter().filter(|&(key, _)| key != RECORDED_SHAPES).map(|(key, value)| (key, value.0))
    }
    a.op.name() == b.op.name() && a.device == b.device && a.inputs() == b.inputs() && attrs(a).eq(attrs(b))
}

/// The order of the final graph, with each removed or missing node beside a neighbour.
fn union_order(
    graph: &Graph,
    body: Option<BodyId>,
    groups: &Groups,
    lives: &[Lifespan],
    wires: &[Wire],
) -> Vec<NodeId> {
    let mut positions = vec![None; graph.id_bound()];
    let mut next_position = 0;
    for id in sorted_in(graph, body).order {
        let shown_as = match groups.replaced_by(id) {
            Some(group) if groups.is_opened(id) => &groups.all[group].members[..],
            _ => &[id],
        };
        for shown in shown_as {
            positions[shown.index()] = Some(next_position);
            next_position += 1;
        }
    }
    for wire in wires.iter().chain(wires.iter().rev()) {
        let (from, to) = (wire.from.node.index(), wire.to.node.index());
        positions[from] = positions[from].or(positions[to]);
    }
    let is_shown = |&id: &NodeId| lives[id.index()] != Lifespan::NONE && !groups.is_opened(id);
    let mut order = graph.all_ids().filter(is_shown).collect_vec();
    order.sort_by_key(|&id| (positions[id.index()], graph.contains(id)));
    order
}

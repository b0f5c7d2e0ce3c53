//! A maximum flow by Dinic's method, and the minimum cuts that it proves. Nothing here knows of layouts.
//!
//! petgraph's `dinics` clears a table of all vertices for each path that it finds, which is quadratic on a deep
//! network.

pub type Vertex = usize;

pub const SOURCE: Vertex = 0;
pub const SINK: Vertex = 1;
const TERMINAL_COUNT: usize = 2;

/// No minimum cut goes through an arc of this capacity. Sums of real capacities stay far below it.
pub const UNCUTTABLE: u128 = 1 << 126;

/// The level of a vertex to which the source can send no more flow.
const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// With the flow, towards the sink.
    Downstream,
    /// Against the flow, towards the source.
    Upstream,
}

/// An arc of the residual network. Number `2i` is the `i`-th arc that was added, and number `2i + 1` is its reverse.
#[derive(Clone, Copy)]
struct ResidualArc(u32);

impl ResidualArc {
    fn index(self) -> usize {
        self.0 as usize
    }

    fn reverse(self) -> Self {
        Self(self.0 ^ 1)
    }

    fn is_forward(self) -> bool {
        self.0 & 1 == 0
    }

    /// How many arcs had been added before this one, or before the one that it reverses.
    fn number_as_added(self) -> usize {
        self.index() / 2
    }
}

pub struct FlowNetwork {
    /// By residual arc, the vertex that it leads to.
    heads: Vec<u32>,
    /// By residual arc, how much more it can carry. For a reverse arc, that is the flow on the forward one.
    residuals: Vec<u128>,
    /// By vertex, the residual arcs that leave it.
    arcs_from: Vec<Vec<ResidualArc>>,
}

/// A vertex on the path that the depth-first search is extending.
#[derive(Clone, Copy)]
struct Visit {
    vertex: Vertex,
    /// How much flow the path can bring to this vertex.
    offered: u128,
    /// How much of that has reached the sink so far.
    delivered: u128,
}

impl FlowNetwork {
    pub fn new() -> Self {
        Self { heads: Vec::new(), residuals: Vec::new(), arcs_from: vec![Vec::new(); TERMINAL_COUNT] }
    }

    pub fn vertex_count(&self) -> usize {
        self.arcs_from.len()
    }

    pub fn add_vertex(&mut self) -> Vertex {
        self.arcs_from.push(Vec::new());
        self.arcs_from.len() - 1
    }

    /// Arcs are numbered from 0, in the order in which they are added.
    pub fn add_arc(&mut self, from: Vertex, to: Vertex, capacity: u128) {
        self.add_residual_arc(from, to, capacity);
        self.add_residual_arc(to, from, 0);
    }

    fn add_residual_arc(&mut self, from: Vertex, to: Vertex, residual: u128) {
        self.arcs_from[from].push(ResidualArc(self.heads.len() as u32));
        self.heads.push(to as u32);
        self.residuals.push(residual);
    }

    fn head(&self, arc: ResidualArc) -> Vertex {
        self.heads[arc.index()] as Vertex
    }

    fn residual(&self, arc: ResidualArc) -> u128 {
        self.residuals[arc.index()]
    }

    /// Sends as much flow as possible from the source to the sink. `check_cancelled` can cancel that between two rounds.
    pub fn maximize_flow<E>(&mut self, check_cancelled: impl Fn() -> Result<(), E>) -> Result<(), E> {
        loop {
            check_cancelled()?;
            let levels = self.levels();
            if levels[SINK] == UNREACHED {
                return Ok(());
            }
            self.send_blocking_flow(&levels);
        }
    }

    /// By vertex, its distance from the source over arcs that are not full, on paths that do not pass the sink.
    fn levels(&self) -> Vec<u32> {
        let mut levels = vec![UNREACHED; self.vertex_count()];
        levels[SOURCE] = 0;
        let mut queue = vec![SOURCE];
        let mut next = 0;
        while let Some(&vertex) = queue.get(next) {
            next += 1;
            for &arc in &self.arcs_from[vertex] {
                let head = self.head(arc);
                if self.residual(arc) > 0 && levels[head] == UNREACHED {
                    levels[head] = levels[vertex] + 1;
                    if head != SINK {
                        queue.push(head);
                    }
                }
            }
        }
        levels
    }

    /// Fills every path that climbs the levels one by one, in a single depth-first search.
    ///
    /// Unlike in the textbook, a path may enter the sink from any level. So a long chain with many branches to the sink
    /// takes one round, and not one for each branch.
    fn send_blocking_flow(&mut self, levels: &[u32]) {
        // By vertex, the position of the first arc that may still lead to the sink.
        let mut next_arc = vec![0; self.vertex_count()];
        let mut path = vec![Visit { vertex: SOURCE, offered: u128::MAX, delivered: 0 }];
        while let Some(&Visit { vertex, offered, delivered }) = path.last() {
            if vertex != SINK
                && delivered < offered
                && let Some(&arc) = self.arcs_from[vertex].get(next_arc[vertex])
            {
                let head = self.head(arc);
                if self.residual(arc) > 0 && (head == SINK || levels[head] == levels[vertex] + 1) {
                    let offered = self.residual(arc).min(offered - delivered);
                    path.push(Visit { vertex: head, offered, delivered: 0 });
                } else {
                    next_arc[vertex] += 1;
                }
                continue;
            }

            // This vertex is done. Book what it has delivered on the arc by which the search came.
            let amount = if vertex == SINK { offered } else { delivered };
            path.pop();
            let Some(previous) = path.last_mut() else { return };
            let arc = self.arcs_from[previous.vertex][next_arc[previous.vertex]];
            self.residuals[arc.index()] -= amount;
            self.residuals[arc.reverse().index()] += amount;
            previous.delivered += amount;
            let is_dead_end = amount < offered;
            if is_dead_end {
                next_arc[previous.vertex] += 1;
            }
        }
    }

    /// The arcs on which flow leaves a vertex (downstream) or enters it (upstream): each one's number and other end.
    pub fn arcs_with_flow(&self, vertex: Vertex, direction: Direction) -> impl Iterator<Item = (usize, Vertex)> {
        let has_flow = move |arc: &ResidualArc| match direction {
            Direction::Downstream => arc.is_forward() && self.residual(arc.reverse()) > 0,
            Direction::Upstream => !arc.is_forward() && self.residual(*arc) > 0,
        };
        self.arcs_from[vertex].iter().copied().filter(has_flow).map(|arc| (arc.number_as_added(), self.head(arc)))
    }

    /// Marks `start`, and every vertex that it could still send flow to (downstream) or get flow from (upstream).
    ///
    /// Once the flow is maximal, all that is downstream of the source is on the source's side of every minimum cut,
    /// and all that is upstream of the sink is on the sink's.
    pub fn mark_reachable(&self, start: Vertex, direction: Direction, is_marked: &mut [bool]) {
        let mut waiting = vec![start];
        while let Some(vertex) = waiting.pop() {
            if is_marked[vertex] {
                continue;
            }
            is_marked[vertex] = true;
            for &arc in &self.arcs_from[vertex] {
                let carrier = match direction {
                    Direction::Downstream => arc,
                    Direction::Upstream => arc.reverse(),
                };
                if self.residual(carrier) > 0 {
                    waiting.push(self.head(arc));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERTICES: usize = 9;

    fn capacity_of_cut(arcs: &[(Vertex, Vertex, u128)], is_with_source: impl Fn(Vertex) -> bool) -> u128 {
        let cut_arcs = arcs.iter().filter(|&&(from, to, _)| is_with_source(from) && !is_with_source(to));
        cut_arcs.map(|&(_, _, capacity)| capacity).sum()
    }

    fn cheapest_cut_by_brute_force(arcs: &[(Vertex, Vertex, u128)]) -> Option<u128> {
        let contains = |set: u32, vertex: Vertex| (set >> vertex) & 1 == 1;
        let source_sides = (0..1 << VERTICES).filter(|&set| contains(set, SOURCE) && !contains(set, SINK));
        source_sides.map(|set| capacity_of_cut(arcs, |vertex| contains(set, vertex))).min()
    }

    #[test]
    fn the_cut_is_the_cheapest_of_all() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let arcs: Vec<_> =
                (0..30).map(|_| (random.usize(..VERTICES), random.usize(..VERTICES), random.u128(..20))).collect();
            let mut network = FlowNetwork::new();
            while network.vertex_count() < VERTICES {
                network.add_vertex();
            }
            for &(from, to, capacity) in &arcs {
                network.add_arc(from, to, capacity);
            }
            network.maximize_flow(|| Ok::<_, ()>(())).unwrap();
            let mut is_with_source = [false; VERTICES];
            network.mark_reachable(SOURCE, Direction::Downstream, &mut is_with_source);

            assert!(!is_with_source[SINK], "seed {seed}");
            let found = capacity_of_cut(&arcs, |vertex| is_with_source[vertex]);
            assert_eq!(Some(found), cheapest_cut_by_brute_force(&arcs), "seed {seed}");
        }
    }
}

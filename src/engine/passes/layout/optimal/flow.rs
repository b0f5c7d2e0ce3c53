//! A maximum flow, and the minimum cuts that it proves.
//!
//! petgraph's `dinics` clears a table of all vertices for each path that it finds, which is quadratic on a deep network.

pub const SOURCE: usize = 0;
pub const SINK: usize = 1;
/// No cut goes through such an arc. Sums of real capacities stay far below it.
pub const UNCUTTABLE: u128 = 1 << 126;

const UNREACHED: u32 = u32::MAX;

/// Arc `2i` is the `i`-th that was added, and arc `2i + 1` its reverse, whose room is the other's flow.
pub struct Network {
    heads: Vec<u32>,
    room: Vec<u128>,
    /// By vertex, the arcs that leave it.
    leaving: Vec<Vec<u32>>,
}

/// A vertex on the path that the search is extending.
struct Visit {
    vertex: usize,
    /// How much can come this far, and how much of that has gone on.
    offered: u128,
    passed: u128,
}

impl Network {
    pub fn new() -> Self {
        Self { heads: Vec::new(), room: Vec::new(), leaving: vec![Vec::new(); 2] }
    }

    pub fn vertex_count(&self) -> usize {
        self.leaving.len()
    }

    pub fn add_vertex(&mut self) -> usize {
        self.leaving.push(Vec::new());
        self.leaving.len() - 1
    }

    pub fn add_arc(&mut self, from: usize, to: usize, capacity: u128) {
        for (tail, head, room) in [(from, to, capacity), (to, from, 0)] {
            self.leaving[tail].push(self.heads.len() as u32);
            self.heads.push(head as u32);
            self.room.push(room);
        }
    }

    fn arcs(&self, vertex: usize) -> impl Iterator<Item = (usize, usize)> {
        self.leaving[vertex].iter().map(|&arc| (arc as usize, self.heads[arc as usize] as usize))
    }

    /// The added arcs that carry flow out of a vertex, or into it: the number of each, and its other end.
    pub fn carrying(&self, vertex: usize, outwards: bool) -> impl Iterator<Item = (usize, usize)> {
        let carries = move |&(arc, _): &(usize, usize)| (arc % 2 == 0) == outwards && self.room[arc | 1] > 0;
        self.arcs(vertex).filter(carries).map(|(arc, other)| (arc / 2, other))
    }

    /// Dinic's method.
    pub fn saturate<E>(&mut self, go_on: impl Fn() -> Result<(), E>) -> Result<(), E> {
        loop {
            go_on()?;
            let levels = self.levels();
            if levels[SINK] == UNREACHED {
                return Ok(());
            }
            self.block(&levels);
        }
    }

    fn levels(&self) -> Vec<u32> {
        let (mut levels, mut found) = (vec![UNREACHED; self.vertex_count()], vec![SOURCE]);
        levels[SOURCE] = 0;
        let mut next = 0;
        while let Some(&vertex) = found.get(next) {
            next += 1;
            for (arc, head) in self.arcs(vertex) {
                if self.room[arc] > 0 && levels[head] == UNREACHED {
                    levels[head] = levels[vertex] + 1;
                    found.extend((head != SINK).then_some(head));
                }
            }
        }
        levels
    }

    /// One search fills many paths, and enters the sink from any level: a long chain with many taps takes one round.
    fn block(&mut self, levels: &[u32]) {
        let mut tried = vec![0; self.vertex_count()];
        let mut path = vec![Visit { vertex: SOURCE, offered: u128::MAX, passed: 0 }];
        while let Some(&Visit { vertex, offered, passed }) = path.last() {
            let next = self.leaving[vertex].get(tried[vertex]).filter(|_| vertex != SINK && passed < offered);
            if let Some(arc) = next.map(|&arc| arc as usize) {
                let head = self.heads[arc] as usize;
                match self.room[arc] > 0 && (head == SINK || levels[head] == levels[vertex] + 1) {
                    true => path.push(Visit { vertex: head, offered: self.room[arc].min(offered - passed), passed: 0 }),
                    false => tried[vertex] += 1,
                }
                continue;
            }
            path.pop();
            let (Some(above), taken) = (path.last_mut(), if vertex == SINK { offered } else { passed }) else { return };
            let arc = self.leaving[above.vertex][tried[above.vertex]] as usize;
            self.room[arc] -= taken;
            self.room[arc ^ 1] += taken;
            above.passed += taken;
            tried[above.vertex] += usize::from(taken < offered);
        }
    }

    /// Marks `start`, and all that it could still send flow to, or that could still send flow to it.
    pub fn flood(&self, start: usize, outwards: bool, marked: &mut [bool]) {
        let mut waiting = vec![start];
        while let Some(vertex) = waiting.pop() {
            if !std::mem::replace(&mut marked[vertex], true) {
                let open = self.arcs(vertex).filter(|&(arc, _)| self.room[arc ^ usize::from(!outwards)] > 0);
                waiting.extend(open.map(|(_, other)| other));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cut_is_the_cheapest_of_all() {
        const VERTICES: usize = 9;
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let arcs: Vec<_> =
                (0..30).map(|_| (random.usize(..VERTICES), random.usize(..VERTICES), random.u128(..20))).collect();
            let mut network = Network::new();
            (2..VERTICES).for_each(|_| _ = network.add_vertex());
            arcs.iter().for_each(|&(from, to, capacity)| network.add_arc(from, to, capacity));
            network.saturate(|| Ok::<_, ()>(())).unwrap();
            let mut reached = [false; VERTICES];
            network.flood(SOURCE, true, &mut reached);

            let cost = |side: &dyn Fn(usize) -> bool| -> u128 {
                arcs.iter().filter(|&&(from, to, _)| side(from) && !side(to)).map(|arc| arc.2).sum()
            };
            let cheapest =
                (0..1 << (VERTICES - 2)).map(|free| cost(&|vertex| (free << 2 | 1) >> vertex & 1 == 1)).min();
            assert!(!reached[SINK] && Some(cost(&|vertex| reached[vertex])) == cheapest, "seed {seed}");
        }
    }
}

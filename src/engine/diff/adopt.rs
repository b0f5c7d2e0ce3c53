//! Turns a run's graph into another, one rewrite for each group of differences.

use itertools::Itertools;

use super::{Leniency, Matching, Pairing, Part, groups::Pair};
use crate::{
    base::{words, words::intern},
    engine::{
        infer::State,
        ir::{AttrBuf, BodyId, Input, Inputs, NodeId, Place, RECORDED_SHAPES, sorted_in},
        trace::{Halt, Patch, Recorder, Remark},
    },
};

const NAMED: usize = 3;

/// What one rewrite did.
pub struct Step {
    /// The changed ones, the added ones, those that are only rewired, and the removed ones.
    pub nodes: Vec<NodeId>,
    /// ``added the Relu `a`; changed `b` (input 0)``
    pub clauses: String,
}

pub struct Adoption<'a> {
    pub after: &'a State,
    pub matching: Matching,
    pub leniency: Leniency<'a>,
}

impl Adoption<'_> {
    fn pairing<'a>(&'a self, before: &'a State) -> Pairing<'a> {
        Pairing { before, after: self.after, matching: &self.matching, leniency: self.leniency }
    }

    /// `explain` ends each rewrite. Returns their number.
    pub fn make(
        mut self,
        recorder: &mut Recorder,
        mut explain: impl FnMut(&mut Patch, Step) -> Remark,
    ) -> Result<usize, Halt> {
        let (after, homes, mut count) = (&self.after.graph, self.matching.homes.clone(), 0);
        let removed = self.matching.single_functions(0, &recorder.graph);
        let groups = homes
            .iter()
            .flat_map(|&homes| self.pairing(recorder).groups(homes).into_iter().map(move |group| (homes[0], group)));
        let groups = groups.collect_vec();
        for (old, new) in homes.iter().filter_map(|homes| homes[0].zip(homes[1])) {
            recorder.alias_body(old, after.body(new).name.clone());
        }
        let matched = homes.iter().flat_map(|homes| after.ids_in(homes[1]));
        let matched = matched.filter_map(|new| Some((self.matching.before(new)?, &after[new].name)));
        let renamed = matched.filter(|&(old, name)| recorder.graph[old].name != *name).collect_vec();

        let mut rewrite = |make: &mut dyn FnMut(&mut Patch) -> Step| {
            count += 1;
            recorder.rewrite(|patch| {
                let step = make(patch);
                explain(patch, step)
            })
        };
        if !renamed.is_empty() {
            rewrite(&mut |patch| {
                let listed = renamed.iter().map(|&(id, name)| format!("{} to `{name}`", patch.graph[id].name));
                let clauses = format!("renamed {}", words::first_of(listed, NAMED));
                renamed.iter().for_each(|&(id, name)| patch.rename(id, name.clone()));
                Step { nodes: renamed.iter().map(|&(id, _)| id).collect(), clauses }
            })?;
        }
        for (home, group) in &groups {
            rewrite(&mut |patch| Step {
                clauses: self.describe(patch, group),
                nodes: self.apply(patch, *home, group),
            })?;
        }
        for body in self.matching.single_functions(1, after) {
            rewrite(&mut |patch| self.add_function(patch, body))?;
        }
        if !removed.is_empty() {
            rewrite(&mut |patch| remove_functions(patch, &removed))?;
        }
        Ok(count)
    }

    fn add_function(&mut self, patch: &mut Patch, body: BodyId) -> Step {
        let after = &self.after.graph;
        let group = sorted_in(after, Some(body)).order.into_iter().map(|id| Pair { before: None, after: Some(id) });
        let home = patch.library_body(after.body(body).name.clone());
        let size = words::count(self.apply(patch, Some(home), &group.collect_vec()).len(), "node");
        patch.seal_body(home, after.body(body).control_sink.and_then(|sink| self.matching.before(sink)));
        Step { nodes: Vec::new(), clauses: format!("added the function `{}`, of {size}", after.body(body).name) }
    }

    /// The inputs of a node of the second graph, as far as the first has them by now.
    fn inputs(&self, id: NodeId) -> Inputs {
        self.after.graph[id]
            .inputs()
            .iter()
            .filter_map(|input| Some(input.of(self.matching.before(input.node)?)))
            .collect()
    }

    fn apply(&mut self, patch: &mut Patch, home: Option<BodyId>, group: &[Pair]) -> Vec<NodeId> {
        let (after, mut nodes) = (self.after, Vec::new());
        for (before, id) in group.iter().filter_map(|pair| Some((pair.before, pair.after?))) {
            let own = before.unwrap_or_else(|| {
                let (mut node, tensors) = (after.graph[id].rewired(self.inputs(id)), after.shapes.outputs(id).to_vec());
                node.device = self.leniency.device_of(&after.graph[id], None).into();
                match home {
                    Some(body) => patch.add_in(body, node, Place::Whole, tensors),
                    None => patch.add_with_outputs(node, tensors),
                }
            });
            self.matching.join([own, id]);
            let rank = match before {
                Some(_) if self.pairing(patch).parts(own, id).iter().any(|part| !part.is_wiring()) => 0,
                None if !after.graph[id].is("Const") => 1,
                _ => 2,
            };
            nodes.push((rank, own, id));
        }
        // Only now is the far end of each loop's back edge there.
        nodes.iter().for_each(|&(_, own, id)| self.change(patch, own, id));
        let removed = group.iter().filter(|pair| pair.after.is_none()).filter_map(|pair| pair.before).collect_vec();
        removed.iter().for_each(|&id| patch.remove(id));
        nodes.sort_by_key(|&(rank, ..)| rank);
        nodes.into_iter().map(|(_, own, _)| own).chain(removed).collect()
    }

    fn change(&self, patch: &mut Patch, own: NodeId, id: NodeId) {
        let (old, new, inputs) = (patch.graph[own].clone(), &self.after.graph[id], self.inputs(id));
        let parts = self.pairing(patch).parts(own, id);
        let key = |part: &Part| if let Part::Attr(key) = part { Some(intern(key)) } else { None };
        let (keys, is_placed_anew) = (parts.iter().filter_map(key).collect_vec(), parts.contains(&Part::Device));
        if parts.contains(&Part::Op)
            || old.inputs().len() != inputs.len()
            || old.data_inputs().len() != new.data_inputs().len()
        {
            patch.set_op(own, new.op.clone(), inputs);
        } else {
            let moved = inputs.into_iter().enumerate().filter(|&(index, source)| old.inputs()[index] != source);
            moved.for_each(|(index, source)| patch.rewire(Input::new(own, index), source));
        }
        if is_placed_anew {
            patch.set_device(own, self.leniency.device_of(new, Some(&old)).into());
        }
        keys.into_iter().for_each(|key| patch.set_attr(own, key, new.own_attr(key).map(AttrBuf::from)));
        if old.own_attr(RECORDED_SHAPES) != new.own_attr(RECORDED_SHAPES) {
            patch.forget_recorded_shapes(own);
        }
        for (port, tensor) in self.after.shapes.outputs(id).iter().enumerate() {
            if patch.shapes.outputs(own).get(port).is_none_or(|old| !self.leniency.is_same_tensor(old, tensor)) {
                patch.set_tensor(own.output(port), tensor.clone());
            }
        }
    }

    fn describe(&self, before: &State, group: &[Pair]) -> String {
        let (old, new) = (&before.graph, &self.after.graph);
        let clause = |pair: &Pair| match (pair.before, pair.after) {
            (None, Some(id)) => Some((1, "added", format!("the {} `{}`", new[id].op, new[id].name))),
            (Some(id), None) => Some((2, "removed", format!("the {} `{}`", old[id].op, old[id].name))),
            (own, id) => {
                let (parts, old, new) = (self.pairing(before).parts(own?, id?), &old[own?], &new[id?]);
                let rest = parts.iter().filter(|part| !part.is_wiring()).map(|part| part.name());
                Some(match *parts.first()? {
                    Part::Op => (0, "turned", format!("`{}` from {} into {}", old.name, old.op, new.op)),
                    _ if parts.iter().all(|part| part.is_wiring()) => (4, "rewired", format!("`{}`", old.name)),
                    _ => (3, "changed", format!("`{}` ({})", old.name, words::first_of(rest, 2 * NAMED))),
                })
            }
        };
        let kinds = group.iter().filter_map(clause).sorted_by_key(|&(rank, ..)| rank).chunk_by(|&(_, verb, _)| verb);
        // Of a large group, more names would only bury the counts.
        let named = if group.len() > 4 * NAMED { 1 } else { NAMED };
        let clauses = kinds
            .into_iter()
            .map(|(verb, objects)| format!("{verb} {}", words::first_of(objects.map(|(.., object)| object), named)));
        clauses.format("; ").to_string()
    }
}

fn remove_functions(patch: &mut Patch, bodies: &[BodyId]) -> Step {
    let names = words::first_of(bodies.iter().map(|&body| &patch.graph.body(body).name), NAMED);
    let nodes = bodies.iter().flat_map(|&body| patch.graph.ids_in(Some(body))).collect_vec();
    nodes.into_iter().for_each(|id| patch.remove(id));
    Step { nodes: Vec::new(), clauses: format!("removed {}: {names}", words::count(bodies.len(), "function")) }
}

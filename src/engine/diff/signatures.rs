//! The differences that lie in no node: in a function's signature or attributes, or in a model's signatures.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Pairing, Side, matching::functions_of, version::Both};
use crate::engine::ir::{BodyId, Function, INPUT_SHAPES, Port, Signature};

impl Pairing<'_> {
    /// One clause for each difference, as in [`Difference::others`](super::Difference::others).
    pub fn others(self, before: &Side, after: &Side) -> Vec<String> {
        let mut clauses = Vec::new();
        for new_body in functions_of(&self.after.graph) {
            let Some(old_body) = self.matching.body_before(new_body) else { continue };
            let name = &self.after.graph.body(new_body).name;
            let Some(old) = before.model.library.get(&self.before.graph.body(old_body).name) else { continue };
            let Some(new) = after.model.library.get(name) else { continue };

            for op in ["_Arg", "_Retval"] {
                if self.are_ports_reordered(Both { before: old_body, after: new_body }, op) {
                    clauses.push(format!("the function {name} has its {op} nodes in another order"));
                }
            }
            for key in self.differing_attrs(old, new) {
                clauses.push(format!("the function {name} differs in its attribute {key}"));
            }
        }
        clauses.extend(self.compare_signatures(&before.model.meta.signatures, &after.model.meta.signatures));
        clauses
    }

    /// Only the ports that both functions have count.
    fn are_ports_reordered(self, bodies: Both<BodyId>, op: &str) -> bool {
        let old_order = self.before.graph.ports(bodies.before, op).filter(|&id| self.matching.after(id).is_some());
        let new_order = self.after.graph.ports(bodies.after, op).filter_map(|id| self.matching.before(id));
        old_order.ne(new_order)
    }

    fn differing_attrs<'f>(self, old: &'f Function, new: &'f Function) -> Vec<&'f str> {
        let keys = old.attr_keys().chain(new.attr_keys()).sorted().dedup();
        keys.filter(|&key| key != INPUT_SHAPES && !self.options.ignores(key))
            .filter(|key| !self.is_same_value(old.attr(key), new.attr(key)))
            .collect()
    }

    fn compare_signatures(self, old: &BTreeMap<String, Signature>, new: &BTreeMap<String, Signature>) -> Vec<String> {
        let mut clauses = Vec::new();
        // A bare graph has no signatures to lose.
        if old.is_empty() || new.is_empty() {
            return clauses;
        }
        for name in old.keys().merge(new.keys()).dedup() {
            match (old.get(name), new.get(name)) {
                (Some(old), Some(new)) => {
                    if !self.are_same_ports(&old.inputs, &new.inputs)
                        || !self.are_same_ports(&old.outputs, &new.outputs)
                    {
                        clauses.push(format!("the signature {name} has other tensors"));
                    }
                }
                (Some(_), None) => clauses.push(format!("the signature {name} is gone")),
                (None, _) => clauses.push(format!("the signature {name} is new")),
            }
        }
        clauses
    }

    fn are_same_ports(self, old: &[Port], new: &[Port]) -> bool {
        let old_by_key = old.iter().sorted_by_key(|port| &port.key);
        let new_by_key = new.iter().sorted_by_key(|port| &port.key);
        old.len() == new.len() && old_by_key.zip(new_by_key).all(|(old, new)| self.is_same_port(old, new))
    }

    fn is_same_port(self, old: &Port, new: &Port) -> bool {
        if old.key != new.key {
            return false;
        }
        match (self.before.graph.find(&old.tensor), self.after.graph.find(&new.tensor)) {
            (Some(old_tensor), Some(new_tensor)) => self.is_same_tensor(old_tensor, new_tensor),
            _ => old.tensor == new.tensor,
        }
    }
}

//! The scopes that keep parts of a graph in separate clusters.
//!
//! With `auto_jit` on, the work before a `Stage` and the work after an `Unstage` are scopes, so that the stages of a
//! pipeline can overlap. With `auto_jit` off, the model names its scopes itself.

use foldhash::{HashMap, HashSet};

use super::{context::Context, runtime::Vertex};
use crate::engine::ir::{Graph, NodeId};

/// Equal for two vertices that are in the same scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope(usize);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Definition {
    Named(String),
    /// A scope, or none, narrowed to one side of a staging area.
    Staged(Option<Scope>, NodeId),
}

#[derive(Default)]
pub struct Scopes {
    by_vertex: HashMap<Vertex, Scope>,
    definitions: Vec<Definition>,
    interned: HashMap<Definition, Scope>,
}

impl Scopes {
    pub fn new(context: &Context, graph: &Graph) -> Self {
        let runtime = &context.runtime;
        let mut scopes = Self::default();
        let key = if context.is_auto_jit_on { "_XlaInternalScope" } else { "_XlaScope" };
        let defined = || runtime.vertices().filter_map(|vertex| Some((vertex, runtime.definition(vertex)?)));
        for (vertex, id) in defined() {
            if let Some(name) = graph[id].text_attr(key).filter(|name| !name.is_empty()) {
                scopes.assign(vertex, Definition::Named(name.to_owned()));
            }
        }
        if !context.is_auto_jit_on {
            return scopes;
        }

        for (start, id) in defined().filter(|&(_, id)| graph[id].is("Stage") || graph[id].is("Unstage")) {
            let mut seen = HashSet::default();
            let mut waiting = vec![start];
            while let Some(vertex) = waiting.pop() {
                if !seen.insert(vertex) {
                    continue;
                }
                scopes.assign(vertex, Definition::Staged(scopes.of(vertex), id));
                if graph[id].is("Stage") {
                    waiting.extend(runtime.in_edges(vertex).map(|edge| edge.from));
                } else {
                    waiting.extend(runtime.out_edges(vertex).map(|edge| edge.to));
                }
            }
        }
        scopes
    }

    fn assign(&mut self, vertex: Vertex, definition: Definition) {
        let scope = *self.interned.entry(definition).or_insert_with_key(|definition| {
            self.definitions.push(definition.clone());
            Scope(self.definitions.len() - 1)
        });
        self.by_vertex.insert(vertex, scope);
    }

    pub fn of(&self, vertex: Vertex) -> Option<Scope> {
        self.by_vertex.get(&vertex).copied()
    }

    /// Words that complete "it is …".
    pub fn spell(&self, graph: &Graph, scope: Scope) -> String {
        match &self.definitions[scope.0] {
            Definition::Named(name) => format!("in the scope {name}"),
            Definition::Staged(outer, id) => {
                let side = if graph[*id].is("Stage") { "before" } else { "after" };
                let more = if outer.is_some() { " and in another stage too" } else { "" };
                format!("{side} `{}`{more}", graph[*id].name)
            }
        }
    }
}

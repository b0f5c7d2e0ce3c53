//! One of the two models of a comparison.

use crate::engine::{
    infer::{State, View, functions, infer, label_layouts},
    ir::{Endpoints, Graph, Model, Roles},
};

/// A model with its shapes and roles.
pub struct Side<'a> {
    pub model: &'a Model,
    pub state: State,
    pub roles: Roles,
}

impl<'a> Side<'a> {
    /// The model with the bodies of all its functions. The `endpoints` are ignored if the model lacks any of them.
    pub fn with_all_functions(model: &'a Model, endpoints: Endpoints) -> Self {
        let roles =
            Roles::new(model, endpoints).or_else(|_| Roles::new(model, Endpoints::default())).unwrap_or_default();
        let mut graph = model.graph.clone();
        functions::graft_every(model, &mut graph);
        Self::of(model, graph, roles)
    }

    pub fn of(model: &'a Model, graph: Graph, roles: Roles) -> Self {
        let mut shapes = infer(model, &graph, &roles, View::Declared).shapes;
        label_layouts(&graph, &roles, &mut shapes);
        Self { model, state: State { graph, shapes }, roles }
    }
}

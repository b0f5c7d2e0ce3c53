//! The picture of one phase: where the boxes, frames and edges are. It knows nothing of the window.
//!
//! A [`Hierarchy`] says how a model's nodes fold, and an [`Outline`] lists all that exists during one phase. A
//! [`Scene`] takes from the outline what [`Folds`] and a [`Filter`] leave visible (`tiles`, `edges`), and places it
//! (`nesting`, `layered`).

mod back_edges;
mod edges;
mod filter;
mod folds;
mod groups;
mod hierarchy;
mod hubs;
mod layered;
mod nesting;
mod outline;
mod picture;
mod route;
mod scopes;
mod spatial_index;
mod tiles;
mod tints;

pub use self::{
    edges::RoutedEdge,
    filter::{Filter, Reach},
    folds::Folds,
    groups::Group,
    hierarchy::{BranchKind, Hierarchy, SMALL_GRAPH},
    nesting::FRAME_HEADER,
    outline::{Lifespan, Outline, Wire},
    picture::Scene,
    route::Route,
    tiles::{Frame, Tile, TileSubject},
    tints::{Tint, Wrapping},
};

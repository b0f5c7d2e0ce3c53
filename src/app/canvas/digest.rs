//! What a folded scope says of its contents. One can hold most of a large graph, so this is worked out once a step.

use std::cell::RefCell;

use egui::Color32;
use foldhash::HashMap;
use itertools::Itertools;

use super::looks::Moment;
use crate::{
    app::style::{theme, theme::CATEGORIES},
    engine::trace::{Change, Counts},
    scene::Tile,
};

#[derive(Clone, Copy, Default)]
pub struct Digest {
    pub present: usize,
    pub counts: Counts,
    /// Rejected by a clustering pass, or left in a wrapper.
    pub refused: usize,
    /// Of the most common category.
    pub color: Option<Color32>,
}

/// By scope.
#[derive(Default)]
pub struct Digests(RefCell<HashMap<(usize, bool), Digest>>);

impl Digests {
    pub fn of(&self, moment: Moment, scope: usize, tile: &Tile) -> Digest {
        *self.0.borrow_mut().entry((scope, moment.is_twin)).or_insert_with(|| {
            let (mut digest, mut categories) = (Digest::default(), [0; CATEGORIES]);
            let may_refuse = moment.cluster_state.is_some() || moment.scene.outline.body.is_some();
            for &id in &tile.members {
                match moment.change(id) {
                    Some(Change::Added) => digest.counts.added += 1,
                    Some(Change::Removed) => digest.counts.removed += 1,
                    Some(Change::Changed) => digest.counts.changed += 1,
                    None => {}
                }
                if moment.scene.outline.life(id).holds_at(moment.applied) {
                    digest.present += 1;
                    digest.refused += usize::from(may_refuse && moment.verdict(id) == Some(theme::removed()));
                    moment.category(id).into_iter().for_each(|category| {
                        categories[category] += moment.document.options.colouring.weight(category)
                    });
                }
            }
            let most = categories.iter().position_max().filter(|&most| categories[most] > 0);
            Digest { color: most.map(theme::of_category), ..digest }
        })
    }
}

//! The two orders that each unit can choose between: one in which it is in the layout being left, and one in which it
//! is in the adopted one.
//!
//! Mostly the first is the order that it has. But between the transposes of a converted model a node is in the adopted
//! layout already, and it is the second. Only if all units agree on which is which are the costs those of a cut.

use std::collections::VecDeque;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::survey::{Survey, Use, Value};
use crate::engine::{
    infer::{Layout, LayoutRule, OpFacts},
    ir::{Graph, Permutation},
};

#[derive(Clone, Copy, Debug)]
pub enum Options {
    One(Permutation),
    Two { left: Permutation, adopted: Permutation },
}

/// Free units that edges join directly. They share a layout as the file has them.
#[derive(Clone)]
struct Group {
    units: Vec<usize>,
    /// The values that its units make or read.
    values: Vec<usize>,
    /// The order to start from.
    base: Permutation,
    /// The layout that it has in that order.
    layout: Option<Layout>,
}

struct Groups<'a> {
    survey: &'a Survey,
    of_unit: Vec<usize>,
    all: Vec<Group>,
}

pub fn of_units(survey: &Survey, graph: &Graph, adopted: Layout) -> Vec<Options> {
    let mut groups = Groups::new(survey);
    groups.start_from_formats(adopted.other());
    (0..groups.all.len()).for_each(|group| groups.undo_enclosing_transposes(group));
    groups.spread_layouts(graph);
    let options = |(unit, &group): (usize, &usize)| {
        let Group { base, layout, .. } = groups.all[group];
        let other = |layout: Layout| base.then(layout.change(base.rank()));
        match layout {
            Some(left) if survey.units[unit].is_bound => Options::One(other(left)),
            Some(layout) if layout == adopted => Options::Two { left: other(layout), adopted: base },
            Some(layout) => Options::Two { left: base, adopted: other(layout) },
            None => Options::One(base),
        }
    };
    groups.of_unit.iter().enumerate().map(options).collect()
}

/// The layout after a transpose by `order`, if that keeps it or turns it into the other.
fn across(layout: Layout, order: Permutation) -> Option<Layout> {
    if order.is_identity() { Some(layout) } else { (Layout::left_by(order) == Some(layout)).then(|| layout.other()) }
}

impl<'a> Groups<'a> {
    fn new(survey: &'a Survey) -> Self {
        let mut joined = UnionFind::new(survey.units.len());
        survey.neighbours().for_each(|(giver, taker)| _ = joined.union(giver, taker));
        let (mut of_unit, mut all) = (joined.into_labeling(), Vec::new());
        let mut numbers = vec![None; of_unit.len()];
        for (unit, group) in of_unit.iter_mut().enumerate() {
            *group = *numbers[*group].get_or_insert_with(|| {
                let base = Permutation::identity(survey.units[unit].rank);
                all.push(Group { units: Vec::new(), values: Vec::new(), base, layout: None });
                all.len() - 1
            });
            all[*group].units.push(unit);
        }
        for (index, value) in survey.values.iter().enumerate() {
            for unit in value.giver.into_iter().chain(value.uses.iter().filter_map(|found| found.taker)) {
                let values = &mut all[of_unit[unit]].values;
                values.extend((values.last() != Some(&index)).then_some(index));
            }
        }
        Self { survey, of_unit, all }
    }

    fn base(&self, unit: usize) -> Permutation {
        self.all[self.of_unit[unit]].base
    }

    fn start_from_formats(&mut self, left: Layout) {
        for group in
            self.all.iter_mut().filter(|group| group.units.iter().any(|&unit| self.survey.units[unit].has_format()))
        {
            group.layout = Some(left);
        }
    }

    /// What must be done to a value, as its producer starts, for one reader, as that starts.
    fn gap(&self, value: &Value, found: &Use) -> Permutation {
        let base = |unit| self.base(unit);
        self.survey.made(value, base).inverse().then(self.survey.wanted(found, base))
    }

    /// A group with one transpose on every way in and its inverse on every way out starts without them, whatever
    /// their permutation. Grappler does so for a lone `Pad`.
    fn undo_enclosing_transposes(&mut self, index: usize) {
        let (survey, group) = (self.survey, &self.all[index]);
        let is_member = |unit: Option<usize>| unit.is_some_and(|unit| self.of_unit[unit] == index);
        let values = group.values.iter().map(|&value| &survey.values[value]).filter(|value| !value.is_constant);
        let edges = values.flat_map(|value| value.uses.iter().map(move |found| (value, found)));
        let mut entries = edges.clone().filter(|(value, found)| is_member(found.taker) && !is_member(value.giver));
        let Some((value, found)) = entries.find(|(value, _)| value.rank == group.base.rank()) else { return };
        let order = self.gap(value, found).inverse();
        if group.layout.is_some() || order.is_identity() {
            return;
        }
        let tried = |unit| if is_member(Some(unit)) { order } else { self.base(unit) };
        let mut own = edges.filter(|(value, found)| is_member(found.taker) || is_member(value.giver));
        if own.all(|(value, found)| survey.made(value, tried) == survey.wanted(found, tried))
            && group.units.iter().all(|&unit| survey.units[unit].takes_any(order))
        {
            self.all[index].base = order;
        }
    }

    /// For each group at a value of rank 4 or 5, the order of the value in which the group starts.
    fn attached(&self, value: &'a Value) -> impl Iterator<Item = (usize, Permutation)> {
        let giver = value.giver.map(|giver| (giver, Permutation::identity(value.rank)));
        let takers = value.uses.iter().filter_map(|found| Some((found.taker?, found.path)));
        let whole = giver.into_iter().chain(takers).filter(|&(unit, _)| self.survey.units[unit].rank == value.rank);
        whole.map(|(unit, path)| (self.of_unit[unit], path.then(self.base(unit))))
    }

    /// From the ops with a `data_format` outwards, and then from the transposes that look like a change of layout.
    fn spread_layouts(&mut self, graph: &Graph) {
        let values = &self.survey.values;
        let images = values.iter().enumerate().filter(|(_, value)| (4..=5).contains(&value.rank) && !value.is_constant);
        let by_group =
            |value| self.attached(value).find_map(|(group, order)| across(self.all[group].layout?, order.inverse()));
        let by_format = |value: &Value| {
            let rule = |id| match graph[id].op.layout_rule()? {
                LayoutRule::Sensitive(rule) => Some((rule, Layout::of(&graph[id])?)),
                LayoutRule::Agnostic(_) => None,
            };
            let read = |found: &Use| {
                let (_, layout) =
                    rule(found.reader.node).filter(|(rule, _)| rule.tensors.contains(&found.reader.index()))?;
                across(layout, found.path.inverse())
            };
            let made = rule(value.root.node).filter(|(rule, _)| rule.output).map(|(_, layout)| layout);
            made.or_else(|| value.uses.iter().find_map(read))
        };
        let by_transpose = |value: &Value| value.uses.iter().find_map(|found| Layout::left_by(found.path));
        let certain =
            images.clone().filter_map(|(index, value)| Some((index, by_group(value).or_else(|| by_format(value))?)));
        let mut waiting: VecDeque<_> = certain.collect();
        let mut guesses = images.filter_map(|(index, value)| Some((index, by_transpose(value)?)));

        let mut is_done = vec![false; values.len()];
        while let Some((index, layout)) = waiting.pop_front().or_else(|| guesses.next()) {
            if std::mem::replace(&mut is_done[index], true) {
                continue;
            }
            for (group, order) in self.attached(&values[index]).collect_vec() {
                let Some(layout) = across(layout, order).filter(|_| self.all[group].layout.is_none()) else { continue };
                self.all[group].layout = Some(layout);
                for &next in self.all[group].values.iter().filter(|&&next| !is_done[next] && !values[next].is_constant)
                {
                    let own = self.attached(&values[next]).find(|&(other, _)| other == group);
                    waiting.extend(own.and_then(|(_, order)| Some((next, across(layout, order.inverse())?))));
                }
            }
        }
    }
}

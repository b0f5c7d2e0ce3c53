//! The strategy that moves the fewest bytes.
//!
//! Convolutions, pools and batch norms adopt the layout. Ops that work in any layout are free, and all others keep
//! theirs. A minimum cut then says which free ops go along.
//!
//! ```text
//! x → Pad → Conv → Mean → y    Grappler:  x → Pad → T → Conv → Mean → y
//!                              here:      x → T → Pad → Conv → Mean → y    (x is smaller than its padded form)
//! ```

mod convert;
mod crossings;
mod cut;
mod flow;
mod insert;
mod literal;
mod merge;
mod options;
mod rules;
mod survey;
mod tidy;
mod unit;

use foldhash::HashMap;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use self::{
    convert::{Converter, Region},
    crossings::{Crossing, Explainer},
    cut::Cut,
    insert::Inserter,
    merge::Tree,
    survey::Survey,
};
use super::{codes, course::Course, finish};
use crate::{
    base::words,
    engine::{
        infer::{Layout, State, cost, cost::Estimate},
        ir::{NodeId, Output, Permutation},
        trace::{Evidence, Halt, PhaseInfo, Recorder, Regions, Remark, Subject},
    },
};

pub static CUT: PhaseInfo = PhaseInfo {
    name: "cut",
    title: "Choose the cut",
    short_title: "Cut",
    purpose: "Convolutions, pools and batch norms take the layout, and ops without a rule keep theirs. A minimum cut \
              divides the rest, so that the fewest bytes cross.",
};
pub static CONVERT: PhaseInfo = PhaseInfo {
    name: "convert",
    title: "Convert the regions",
    short_title: "Convert",
    purpose: "Each region changes its layout as a whole. Its constants are permuted, and its border gets transposes.",
};
pub static PLACE: PhaseInfo = PhaseInfo {
    name: "place",
    title: "Place the transposes",
    short_title: "Place",
    purpose: "The transposes on one tensor, ours and the file's, become one for each order that is read, or vanish.",
};
pub static TIDY: PhaseInfo = PhaseInfo {
    name: "tidy",
    title: "Tidy up",
    short_title: "Tidy",
    purpose: "Constants that nothing reads any more are removed, and the nodes are sorted.",
};

pub(super) fn run(course: &Course, recorder: &mut Recorder) -> Result<(), Halt> {
    let unread =
        course.order.iter().copied().filter(|&id| recorder.graph.readers(id).is_empty()).sorted().collect_vec();
    let survey = &Survey::new(course, recorder);
    let (cut, crossings) =
        recorder.phase_giving(&CUT, "no new transpose", |recorder| choose_cut(course, survey, recorder))?;

    let transposes = survey.transposes.iter().copied().collect();
    let inserter = &mut Inserter { course, transposes, vector_converters: HashMap::default() };
    let regions = regions(survey, &cut);
    recorder.phase_giving(&CONVERT, "nothing to convert", |recorder| {
        regions.iter().try_for_each(|region| convert(survey, inserter, region, recorder))
    })?;
    let has_merged =
        recorder.phase_giving(&PLACE, "none to merge", |recorder| place(survey, &crossings, inserter, recorder))?;
    recorder.phase_giving(&TIDY, "not needed", |recorder| {
        if regions.is_empty() && !has_merged {
            return Ok(());
        }
        tidy::remove_orphans(course, &unread, recorder)?;
        finish::sort(recorder)?;
        finish::drop_recorded_shapes(recorder)
    })
}

fn choose_cut(course: &Course, survey: &Survey, recorder: &mut Recorder) -> Result<(Cut, Vec<Crossing>), Halt> {
    let options = options::of_units(survey, &recorder.graph, course.layout);
    let cut = cut::choose(course, survey, &options, recorder)?;
    let crossings = Explainer { course, survey, cut: &cut, state: recorder }.crossings();

    recorder.report_regions(regions_of(course, survey, &cut, recorder));
    recorder.remark(summary(course, survey, &cut, &crossings));

    for crossing in crossings.iter().filter(|crossing| crossing.is_new && !survey.values[crossing.value].is_constant) {
        let root = survey.values[crossing.value].root;
        recorder.rewrite(|patch| {
            let message = format!("The cut crosses `{}`{}.", patch.graph.spell(root), crossing.reason);
            Remark::applied(&codes::CUT_HERE, root.node, message)
                .with_evidence(Evidence::Pair(crossing.forcers))
                .with_optional_hint(crossing.hint)
        })?;
    }
    explain_unmoved(course, survey, &cut, recorder);
    Ok((cut, crossings))
}

fn summary(course: &Course, survey: &Survey, cut: &Cut, crossings: &[Crossing]) -> Remark {
    let bound = survey.units.iter().filter(|unit| unit.is_bound).count();
    let free = cut.is_adopted.iter().flatten().count();
    let sizes = crossings.iter().filter(|crossing| crossing.copies).map(|crossing| survey.values[crossing.value].size);
    let (count, total) = (sizes.clone().count(), sizes.sum::<Estimate>());
    let adopted = course.adopted(4);
    if bound == 0 && cut.orders.iter().all(|order| order.is_identity()) {
        let message = format!(
            "No node changes its layout: no convolution, pool or batch norm is left to go to {adopted}, and no other op spares a transpose by a change."
        );
        return Remark::missed(&codes::NOTHING_WRAPPED, Subject::Graph, message);
    }
    let assumption = if total.is_assumed { format!(", if {}", cost::assumption()) } else { String::new() };
    let message = format!(
        "With {} bound to {adopted} and {} free, the cheapest cut takes {} and {total} per run{assumption}.",
        words::count(bound, "op"),
        words::grouped(free),
        words::count(count, "transpose"),
    );
    Remark::applied(&codes::CUT_CHOSEN, Subject::Graph, message).with_hint(cost::DISCLAIMER)
}

fn explain_unmoved(course: &Course, survey: &Survey, cut: &Cut, recorder: &mut Recorder) {
    let mut units = survey.units.iter().enumerate().peekable();
    for &id in &course.order {
        let own = units.peeking_take_while(|(_, unit)| unit.node == id).collect_vec();
        let (graph, name) = (&recorder.graph, &recorder.graph[id].name);
        let remark = match (survey.refusals.get(&id), own.first()) {
            (Some(refusal), _) => refusal.remark(id, &["`", name, "` is left alone"].concat()),
            (None, Some(&(index, unit))) if own.iter().all(|&(index, _)| cut.orders[index].is_identity()) => {
                let kept = |is_adopted| if is_adopted { course.adopted(unit.rank) } else { course.left(unit.rank) };
                let message = match (cut.is_adopted[index], cut.pulls[index]) {
                    (Some(side), Some(pull)) => {
                        format!(
                            "`{name}` keeps {}, because the cheapest cut leaves it on the side of `{}`.",
                            kept(side),
                            graph[pull.op].name
                        )
                    }
                    (Some(side), None) => {
                        format!("`{name}` keeps {}, because the other layout would spare no transpose.", kept(side))
                    }
                    (None, _) => format!("`{name}` is left alone, because no change of layout reaches it."),
                };
                Remark::missed(&codes::NO_GAIN, id, message)
            }
            _ => continue,
        };
        recorder.remark(remark);
    }
}

fn regions(survey: &Survey, cut: &Cut) -> Vec<Region> {
    let mut joined = UnionFind::new(survey.units.len());
    survey.neighbours().filter(|&(a, b)| cut.orders[a] == cut.orders[b]).for_each(|(a, b)| _ = joined.union(a, b));
    let moved = (0..survey.units.len()).filter(|&unit| !cut.orders[unit].is_identity());
    let regions = moved.into_group_map_by(|&unit| joined.find_mut(unit)).into_values().sorted();
    regions.map(|units| Region { order: cut.orders[units[0]], units }).collect()
}

fn convert(survey: &Survey, inserter: &mut Inserter, region: &Region, recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.rewrite(|patch| {
        let transposes = inserter.transposes.len();
        let mut converter = Converter::new(survey, inserter, region);
        converter.convert(patch);
        let (constants, transposes) = (converter.constants_permuted, inserter.transposes.len() - transposes);

        let units = region.units.iter().map(|&unit| &survey.units[unit]);
        let mut nodes = units.clone().map(|unit| unit.node).dedup().collect_vec();
        // The region is known by the op that it is there for.
        let lead =
            units.clone().find(|unit| unit.is_bound).and_then(|unit| nodes.iter().position(|&id| id == unit.node));
        nodes[..=lead.unwrap_or(0)].rotate_right(1);
        let subject = match nodes.len() {
            1 => format!("`{}` now works", patch.graph[nodes[0]].name),
            count => format!(
                "The region of `{}` and {} now works",
                patch.graph[nodes[0]].name,
                words::count(count - 1, "more node")
            ),
        };
        let layout = match Layout::left_by(region.order)
            .filter(|_| lead.is_some() || patch.shapes[nodes[0].output(0)].layout.is_some())
        {
            Some(left) => left.other().name(region.order.rank()).to_owned(),
            None => format!("the order {}", region.order),
        };
        let because = match (units.filter(|unit| unit.is_bound).count(), nodes.len()) {
            (0, _) => "that spares transposes".to_owned(),
            (bound, all) if bound == all => "convolutions, pools and batch norms take the target's layout".to_owned(),
            (bound, _) => format!(
                "{} must take the target's layout, and the rest costs least with that",
                words::count(bound, "op")
            ),
        };
        let constants = if constants > 0 {
            format!(", with {} permuted ahead of time", words::count(constants, "constant"))
        } else {
            String::new()
        };
        let message = format!(
            "{subject} in {layout}, because {because}; its border gets {}{constants}.",
            words::count(transposes, "transpose")
        );
        Remark::applied(&codes::REGION_CONVERTED, Subject::group(nodes), message)
    })
}

/// Returns whether anything was merged.
fn place(
    survey: &Survey,
    crossings: &[Crossing],
    inserter: &mut Inserter,
    recorder: &mut Recorder,
) -> Result<bool, Halt> {
    let by_order: HashMap<(Output, Permutation), _> =
        crossings.iter().map(|crossing| ((survey.values[crossing.value].root, crossing.order), crossing)).collect();
    let tops = inserter.transposes.keys().map(|&id| (recorder.graph[id].inputs()[0], id));
    let tops = tops.filter(|(source, _)| !inserter.transposes.contains_key(&source.node)).sorted().collect_vec();
    let mut has_merged = false;
    for tops in tops.chunk_by(|a, b| a.0 == b.0) {
        let (root, tops) = (tops[0].0, tops.iter().map(|top| top.1).collect_vec());
        let mut tree = Tree::new(survey, inserter, recorder, root, &tops);
        if !tree.is_minimal(recorder) {
            has_merged = true;
            recorder.rewrite(|patch| {
                let message = merger(&patch.graph.spell(root).to_string(), tree.counts(), tree.has_originals(inserter));
                tree.merge(patch, inserter);
                Remark::applied(&codes::TRANSPOSES_MERGED, root.node, message)
            })?;
        }
        for (maker, order) in tree
            .makers()
            .filter(|(maker, _)| !recorder.graph.readers(*maker).is_empty() || survey.pinned.contains(maker))
            .collect_vec()
        {
            let tensor = recorder.graph.spell(root).to_string();
            recorder.remark(match by_order.get(&(root, order)) {
                Some(crossing) => {
                    let message = format!("A transpose stays on `{tensor}`{}.", crossing.reason);
                    Remark::missed(crossing.code, maker, message)
                        .with_evidence(Evidence::Pair(crossing.forcers))
                        .with_optional_hint(crossing.hint)
                }
                None => Remark::missed(
                    &codes::STAYS_FOR_FREE,
                    maker,
                    format!("A transpose stays on `{tensor}`, which is a constant."),
                ),
            });
        }
    }
    let is_stuck = |&&id: &&NodeId| {
        recorder.graph.contains(id) && recorder.graph[id].is("Transpose") && !inserter.transposes.contains_key(&id)
    };
    for id in inserter.course.order.iter().filter(is_stuck).copied().collect_vec() {
        let node = &recorder.graph[id];
        let because = match inserter.course.job.roles.is_fed(id) {
            true => "it is fed",
            false if node.control_inputs().len() > 0 => "it has a control input",
            false => "its permutation is computed, or does not fit its input",
        };
        let message = format!("`{}` stays as the file has it, and outside the cut, because {because}.", node.name);
        recorder.remark(Remark::missed(&codes::STAYS_ORIGINAL, id, message));
    }
    tidy::cancel_vector_pairs(inserter, recorder).map(|()| has_merged)
}

fn merger(tensor: &str, (before, after): (usize, usize), has_originals: bool) -> String {
    let whose = if has_originals { ", the file's own included," } else { "" };
    match (before, after) {
        (1, 0) => format!("The transpose of `{tensor}` moves no axis, and goes."),
        (_, 0) => format!("The {before} transposes of `{tensor}`{whose} undo each other, and all go."),
        _ => format!(
            "The {before} transposes of `{tensor}`{whose} become {after}: one for each order in which it is read."
        ),
    }
}

/// The layout in which the cut has each node work.
fn regions_of(course: &Course, survey: &Survey, cut: &Cut, State { shapes, .. }: &State) -> Regions {
    let images = survey.values.iter().filter(|value| !value.is_constant);
    let fixed = images.filter_map(|value| Some((value, shapes[value.root].layout?))).flat_map(|(value, layout)| {
        let readers = value.uses.iter().filter(|found| found.path.is_identity()).map(|found| found.reader.node);
        readers.chain([value.root.node]).map(move |id| (id, layout))
    });
    let chosen = survey.units.iter().zip(&cut.is_adopted).filter_map(|(unit, is_adopted)| {
        let is_adopted = is_adopted.or(unit.is_bound.then_some(true))?;
        Some((unit.node, if is_adopted { course.layout } else { course.layout.other() }))
    });
    Regions::new(fixed.chain(chosen).collect())
}

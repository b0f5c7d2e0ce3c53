//! The inspector's view of a constant: its values if they are few, and else what they are like.

use std::sync::Arc;

use egui::{Id, Label, Rect, RichText, Sense, Ui, WidgetInfo, WidgetType, pos2, vec2};
use itertools::Itertools;

use crate::{
    app::{
        state::Document,
        style::{
            row::Row,
            theme,
            widgets::{card_ui, section_ui},
        },
    },
    base::words,
    engine::ir::{Constant, NodeId, Number},
};

const MOST_LISTED: i64 = 64;
/// Reading more would hold up the window.
const MOST_READ: usize = 1 << 21;
const BINS: usize = 40;

#[derive(Default)]
struct Statistics {
    count: usize,
    zeros: usize,
    not_finite: usize,
    range: (f64, f64),
    mean: f64,
    deviation: f64,
    bins: Vec<usize>,
}

impl Statistics {
    fn of(constant: &Constant) -> Option<Self> {
        let mut values = constant.numbers()?.take(MOST_READ).map(Number::real).collect_vec();
        let count = values.len();
        values.retain(|value| value.is_finite());
        let range = values.iter().copied().minmax().into_option().unwrap_or((f64::NAN, f64::NAN));
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let deviation = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt();
        let mut bins = vec![0; BINS];
        values.iter().for_each(|value| {
            bins[(((value - range.0) / (range.1 - range.0) * BINS as f64) as usize).min(BINS - 1)] += 1
        });
        let zeros = values.iter().filter(|&&value| value == 0.0).count();
        Some(Self { count, zeros, not_finite: count - values.len(), range, mean, deviation, bins })
    }
}

/// To about four figures.
fn short(value: f64) -> String {
    match value.abs() {
        size if value.fract() == 0.0 && size < 1e9 => format!("{value}"),
        1e-3..1e5 => format!("{value:.*}", (3.0 - value.abs().log10().floor()).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}

pub fn ui(ui: &mut Ui, document: &Document, id: NodeId) {
    let Some(constant) = document.cursor.graph.constant_behind(id) else { return };
    section_ui(ui, "Value");
    let count = constant.shape.elements().unwrap_or(0);
    if count <= MOST_LISTED || constant.numbers().is_none() {
        let spell = |number| if let Number::Int(value) = number { value.to_string() } else { short(number.real()) };
        let listed = constant.numbers().filter(|_| count > 10).map(|numbers| words::list(numbers.map(spell)));
        let text = RichText::new(listed.unwrap_or_else(|| constant.to_string())).monospace();
        return card_ui(ui, |ui| drop(ui.add(Label::new(text).wrap().selectable(true))));
    }

    type Kept = ((u64, NodeId), Arc<Statistics>);
    let (entry, key) = (Id::new("statistics"), (document.analysis.serial, id));
    let kept = ui.data(|data| data.get_temp::<Kept>(entry)).filter(|kept| kept.0 == key);
    let kept = kept.unwrap_or_else(|| (key, Arc::new(Statistics::of(&constant).unwrap_or_default())));
    ui.data_mut(|data| data.insert_temp(entry, kept.clone()));
    let Statistics { count: read, zeros, not_finite, range, mean, deviation, ref bins } = *kept.1;

    let counted = match words::grouped(count as usize) {
        all if read < count as usize => format!("the first {} of {all}", words::grouped(read)),
        all => all,
    };
    let rows = [
        ("Values", counted),
        ("Range", format!("{} to {}", short(range.0), short(range.1))),
        ("Mean", format!("{} ± {}", short(mean), short(deviation))),
        ("Zeros", words::grouped(zeros)),
    ];
    for (name, figure) in
        rows.into_iter().chain((not_finite > 0).then(|| ("NaN or infinite", words::grouped(not_finite))))
    {
        Row::new(name).figure(figure).inert().show(ui);
    }
    if range.0 < range.1 {
        card_ui(ui, |ui| histogram_ui(ui, bins));
    }
}

fn histogram_ui(ui: &mut Ui, bins: &[usize]) {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 44.0), Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(WidgetType::Image, true, "Histogram of the values"));
    let (width, most) = (rect.width() / bins.len() as f32, bins.iter().copied().max().unwrap_or(1) as f32);
    for (index, &count) in bins.iter().enumerate().filter(|(_, count)| **count > 0) {
        let (left, height) = (rect.left() + width * index as f32, (rect.height() * count as f32 / most).max(1.0));
        let bar = Rect::from_min_max(pos2(left, rect.bottom() - height), pos2(left + width - 1.0, rect.bottom()));
        ui.painter().rect_filled(bar, 0.0, theme::channels_first());
    }
}

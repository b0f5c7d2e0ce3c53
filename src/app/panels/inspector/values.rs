//! The inspector's view of a constant: its values if they are few, and else their statistics.

use egui::{Id, Label, Rect, RichText, Sense, Ui, WidgetInfo, WidgetType, pos2, vec2};
use itertools::Itertools;

use crate::{
    app::{
        panels::{cache::cached, rows::fact_ui},
        state::Document,
        style::{
            theme,
            widgets::{card_ui, section_ui},
        },
    },
    base::words,
    engine::ir::{NodeId, Number},
};

/// Up to this many values are shown as the constant prints itself.
const MOST_PRINTED: i64 = 10;
const MOST_LISTED: i64 = 64;
/// Reading more values would hold up the window.
const MOST_READ: usize = 1 << 21;
const BINS: usize = 40;

pub fn ui(ui: &mut Ui, document: &Document, id: NodeId) {
    let Some(constant) = document.cursor.graph.constant_behind(id) else { return };
    section_ui(ui, "Value");
    let count = constant.shape.elements().unwrap_or(0);
    let text = match constant.numbers() {
        Some(numbers) if count > MOST_LISTED => {
            let key = (document.analysis.serial, id);
            let statistics = cached(ui, Id::new("statistics"), key, || Statistics::of(numbers));
            statistics_ui(ui, &statistics, count as usize);
            return;
        }
        Some(numbers) if count > MOST_PRINTED => words::list(numbers.map(spell)),
        _ => constant.to_string(),
    };
    card_ui(ui, |ui| {
        ui.add(Label::new(RichText::new(text).monospace()).wrap().selectable(true));
    });
}

/// The range, the mean, the deviation and the bins are of the finite values alone.
struct Statistics {
    read: usize,
    zeros: usize,
    not_finite: usize,
    min: f64,
    max: f64,
    mean: f64,
    deviation: f64,
    bins: [usize; BINS],
}

impl Statistics {
    fn of(numbers: impl Iterator<Item = Number>) -> Self {
        let mut values = numbers.take(MOST_READ).map(Number::real).collect_vec();
        let read = values.len();
        values.retain(|value| value.is_finite());
        let (min, max) = values.iter().copied().minmax().into_option().unwrap_or((f64::NAN, f64::NAN));
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64;
        let mut bins = [0; BINS];
        for value in &values {
            let bin = ((value - min) / (max - min) * BINS as f64) as usize;
            bins[bin.min(BINS - 1)] += 1;
        }
        let zeros = values.iter().filter(|&&value| value == 0.0).count();
        Self { read, zeros, not_finite: read - values.len(), min, max, mean, deviation: variance.sqrt(), bins }
    }
}

fn statistics_ui(ui: &mut Ui, statistics: &Statistics, count: usize) {
    let Statistics { read, zeros, not_finite, min, max, mean, deviation, ref bins } = *statistics;
    if read < count {
        fact_ui(ui, "Values", format!("the first {} of {}", words::grouped(read), words::grouped(count)));
    } else {
        fact_ui(ui, "Values", words::grouped(count));
    }
    fact_ui(ui, "Range", format!("{} to {}", rounded(min), rounded(max)));
    fact_ui(ui, "Mean", format!("{} ± {}", rounded(mean), rounded(deviation)));
    fact_ui(ui, "Zeros", words::grouped(zeros));
    if not_finite > 0 {
        fact_ui(ui, "NaN or infinite", words::grouped(not_finite));
    }
    if min < max {
        card_ui(ui, |ui| histogram_ui(ui, bins));
    }
}

fn histogram_ui(ui: &mut Ui, bins: &[usize]) {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 44.0), Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(WidgetType::Image, true, "Histogram of the values"));
    let width = rect.width() / bins.len() as f32;
    let fullest = bins.iter().copied().max().unwrap_or(1) as f32;
    for (index, &count) in bins.iter().enumerate() {
        if count == 0 {
            continue;
        }
        let left = rect.left() + width * index as f32;
        let height = (rect.height() * count as f32 / fullest).max(1.0);
        let bar = Rect::from_min_max(pos2(left, rect.bottom() - height), pos2(left + width - 1.0, rect.bottom()));
        ui.painter().rect_filled(bar, 0.0, theme::channels_first());
    }
}

fn spell(number: Number) -> String {
    match number {
        Number::Int(value) => value.to_string(),
        _ => rounded(number.real()),
    }
}

/// To about four significant figures.
fn rounded(value: f64) -> String {
    let magnitude = value.abs();
    if value.fract() == 0.0 && magnitude < 1e9 {
        format!("{value}")
    } else if (1e-3..1e5).contains(&magnitude) {
        let decimals = (3.0 - magnitude.log10().floor()).max(0.0) as usize;
        format!("{value:.decimals$}")
    } else {
        format!("{value:.3e}")
    }
}

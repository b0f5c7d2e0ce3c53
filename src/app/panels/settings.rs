//! The form for the target, the fetches, the feeds and the pass's settings.

use egui::{Context, Grid, Id, Modal, RichText, ScrollArea, TextEdit, Ui, vec2};
use itertools::Itertools;

use crate::{
    app::{
        command::Command,
        dialogs::modal_frame,
        document::Document,
        theme,
        widgets::{Outbox, primary_button},
    },
    engine::{
        config::{Config, parse_feed, parse_names, spell_shape},
        roles::Role,
        shapes::Layout,
    },
};

/// What is typed stays text until it is applied, so that a half-typed value is no error.
pub struct SettingsForm {
    config: Config,
    target: String,
    fetch: String,
    keep: String,
    feed: String,
    pub error: Option<String>,
}

fn entries(typed: &str) -> impl Iterator<Item = &str> {
    typed.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn names(typed: &str) -> Vec<String> {
    entries(typed).flat_map(parse_names).collect()
}

impl SettingsForm {
    pub fn new(config: &Config) -> Self {
        Self {
            target: config.target.to_string(),
            fetch: config.fetch.join("\n"),
            keep: config.keep.join("\n"),
            feed: config.feed.iter().map(|(name, shape)| format!("{name}={}", spell_shape(shape))).join("\n"),
            config: config.clone(),
            error: None,
        }
    }

    fn parse(&self) -> Result<Config, String> {
        let feed = entries(&self.feed).map(parse_feed).try_collect()?;
        Ok(Config {
            target: self.target.parse()?,
            fetch: names(&self.fetch),
            keep: names(&self.keep),
            feed,
            ..self.config.clone()
        })
    }

    /// Returns whether the form stays open.
    pub fn ui(&mut self, ctx: &Context, document: &Document, outbox: &mut Outbox) -> bool {
        let modal = Modal::new(Id::new("settings")).frame(modal_frame(ctx)).show(ctx, |ui| {
            ui.set_width(540.0);
            ui.heading("Settings");
            ui.add_space(4.0);
            ScrollArea::vertical().max_height(ctx.content_rect().height() - 190.0).show(ui, |ui| {
                Grid::new("settings")
                    .num_columns(2)
                    .spacing(vec2(18.0, 7.0))
                    .show(ui, |ui| self.fields_ui(ui, document));
            });
            if let Some(error) = &self.error {
                ui.colored_label(theme::CHANGED, error.replace('`', "\""));
            }
            ui.add_space(6.0);
            ui.horizontal(|ui| {
                if ui.add(primary_button("Run again")).clicked() {
                    self.error = self.parse().map(|config| outbox.push(Command::Configure(config.into()))).err();
                }
                if ui.button("Cancel").clicked() {
                    ui.close();
                }
            });
        });
        !modal.should_close()
    }

    fn fields_ui(&mut self, ui: &mut Ui, document: &Document) {
        let (model, roles) = (&document.analysis.model, &document.analysis.run.roles);
        let name = |&id| model.graph[id].name.as_str();
        let fetches =
            roles.fetches.iter().filter(|&&id| roles.of(id) == Some(Role::Fetch)).take(2).map(name).join(", ");
        let fetch_hint = format!("One node a line. Now: {fetches}{}", if roles.fetches.len() > 2 { ", …" } else { "" });
        let feed_hint = format!("One a line, as in {}=1x224x224x3", roles.feeds.first().map_or("x", name));
        for (title, field, hint) in [
            ("Target", TextEdit::singleline(&mut self.target), "cpu, or gpu:7.0,gpu:6.0"),
            ("Fetches", TextEdit::multiline(&mut self.fetch).desired_rows(2), &fetch_hint),
            (
                "Kept nodes",
                TextEdit::multiline(&mut self.keep).desired_rows(2),
                "Others that must keep their name and shape",
            ),
            ("Feed shapes", TextEdit::multiline(&mut self.feed).desired_rows(2), &feed_hint),
        ] {
            let label = ui.label(title);
            ui.add(field.hint_text(hint).desired_width(f32::INFINITY).margin(6)).labelled_by(label.id);
            ui.end_row();
        }

        let layout = &mut self.config.layout;
        let (last, first) = (Some(Layout::ChannelsLast), Some(Layout::ChannelsFirst));
        for (title, value, choices) in [
            (
                "Enforced layout",
                &mut layout.enforced_layout,
                &[("None: by vote", None), ("NHWC", last), ("NCHW", first)][..],
            ),
            (
                "CPU layout conversion",
                &mut layout.cpu_layout_conversion,
                &[("NCHW to NHWC", last), ("No conversion", None)],
            ),
        ] {
            ui.label(title);
            ui.horizontal(|ui| {
                choices.iter().for_each(|&(text, choice)| drop(ui.selectable_value(value, choice, text)))
            });
            ui.end_row();
        }
        let widgets = &mut ui.visuals_mut().widgets;
        [&mut widgets.inactive, &mut widgets.hovered, &mut widgets.active]
            .into_iter()
            .for_each(|widget| widget.corner_radius = 2.into());
        for (title, value, effect) in [
            ("Aggressive", &mut layout.aggressive, "Trust the feeds' shapes, and always clean up"),
            ("TensorFloat-32", &mut layout.tf32, "Lets float32 vote for NHWC from GPU 8.0 on"),
            ("Placement", &mut self.config.place, "A node without a device counts as on the target"),
        ] {
            ui.label(title);
            ui.checkbox(value, RichText::new(effect).color(theme::MUTED));
            ui.end_row();
        }
    }
}

//! The `layout.*` settings.

use crate::engine::{
    driver::config::{Setting, choose, parse_flag, parse_optional},
    infer::Layout,
};

/// How the transposes are placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Grappler,
    Optimal,
}

impl Strategy {
    pub const ALL: [(&str, Self); 2] = [("grappler", Self::Grappler), ("optimal", Self::Optimal)];
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub strategy: Strategy,
    /// Grappler's aggressive level: fed nodes keep their shapes, and the clean-up phases always run.
    pub aggressive: bool,
    /// Overrides the vote on a GPU.
    pub enforced_layout: Option<Layout>,
    /// The layout to adopt on a CPU.
    pub cpu_layout_conversion: Option<Layout>,
    /// Whether TensorFloat-32 is enabled, which sways the vote.
    pub tf32: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            strategy: Strategy::Grappler,
            aggressive: false,
            enforced_layout: None,
            cpu_layout_conversion: Some(Layout::ChannelsLast),
            tf32: true,
        }
    }
}

type Choices = [(&'static str, Option<Layout>); 3];

const ENFORCED: Choices = [("none", None), ("NHWC", Some(Layout::ChannelsLast)), ("NCHW", Some(Layout::ChannelsFirst))];
const CONVERSIONS: Choices = [
    ("NO_CONVERSION_ON_CPU", None),
    ("NCHW_TO_NHWC", Some(Layout::ChannelsLast)),
    ("NHWC_TO_NCHW", Some(Layout::ChannelsFirst)),
];

fn choose_layout(typed: &str, choices: &Choices) -> Result<Option<Layout>, String> {
    parse_optional(typed, |typed| choose(typed, choices)).map(Option::flatten)
}

impl Settings {
    /// `None` if there is no such key.
    pub fn set(&mut self, key: &str, value: &str) -> Option<Result<(), String>> {
        Some(match key {
            "strategy" => choose(value, &Strategy::ALL).map(|value| self.strategy = value),
            "aggressive" => parse_flag(value).map(|value| self.aggressive = value),
            "enforced_layout" => choose_layout(value, &ENFORCED).map(|value| self.enforced_layout = value),
            "cpu_layout_conversion" => {
                choose_layout(value, &CONVERSIONS).map(|value| self.cpu_layout_conversion = value)
            }
            "tf32" => parse_flag(value).map(|value| self.tf32 = value),
            _ => return None,
        })
    }

    pub fn entries(&self) -> Vec<Setting> {
        vec![
            Setting::choice("strategy", self.strategy, &Strategy::ALL, "As TensorFlow does, or the fewest bytes"),
            Setting::flag("aggressive", self.aggressive, "Trust the feeds' shapes, and always clean up"),
            Setting::choice("enforced_layout", self.enforced_layout, &ENFORCED, "Overrides the vote on a GPU"),
            Setting::choice("cpu_layout_conversion", self.cpu_layout_conversion, &CONVERSIONS, "What to do on a CPU"),
            Setting::flag("tf32", self.tf32, "Lets float32 vote for NHWC from GPU 8.0 on"),
        ]
    }
}

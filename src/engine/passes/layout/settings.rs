//! The `layout.*` settings.

use crate::engine::{
    infer::Layout,
    passes::settings::{Field, PassSettings},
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
    /// Whether the pass enters the functions that the fetches reach.
    pub functions: bool,
    /// Op types that count as working in either layout.
    pub assume_supported: Vec<String>,
    /// Whether float32 convolutions vote as they would under mixed precision.
    pub assume_float16: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            strategy: Strategy::Grappler,
            aggressive: false,
            enforced_layout: None,
            cpu_layout_conversion: Some(Layout::ChannelsLast),
            tf32: true,
            functions: true,
            assume_supported: Vec::new(),
            assume_float16: false,
        }
    }
}

/// The values of a setting, each with the layout that it asks for.
type LayoutChoices = [(&'static str, Option<Layout>); 3];

const ENFORCED: LayoutChoices =
    [("none", None), ("NHWC", Some(Layout::ChannelsLast)), ("NCHW", Some(Layout::ChannelsFirst))];
const CONVERSIONS: LayoutChoices = [
    ("NO_CONVERSION_ON_CPU", None),
    ("NCHW_TO_NHWC", Some(Layout::ChannelsLast)),
    ("NHWC_TO_NCHW", Some(Layout::ChannelsFirst)),
];

impl PassSettings for Settings {
    fn fields(&mut self) -> Vec<Field<'_>> {
        vec![
            Field::choice("strategy", &mut self.strategy, &Strategy::ALL, "As TensorFlow does, or the fewest bytes"),
            Field::flag("aggressive", &mut self.aggressive, "Trust the feeds' shapes, and always clean up"),
            Field::optional_choice(
                "enforced_layout",
                &mut self.enforced_layout,
                &ENFORCED,
                "Overrides the vote on a GPU",
            ),
            Field::optional_choice(
                "cpu_layout_conversion",
                &mut self.cpu_layout_conversion,
                &CONVERSIONS,
                "What to do on a CPU",
            ),
            Field::flag("tf32", &mut self.tf32, "Lets float32 vote for NHWC from GPU 8.0 on"),
            Field::ops("assume_supported", &mut self.assume_supported, "Op types that count as working in any layout"),
            Field::flag("assume_float16", &mut self.assume_float16, "Vote as if the model used mixed precision"),
            Field::flag("functions", &mut self.functions, "Also convert inside functions"),
        ]
    }
}

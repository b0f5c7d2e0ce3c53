//! The `ngraph.*` settings.

use super::profile::Support;
use crate::engine::{
    driver::config::{Setting, parse_flag, parse_number, parse_ops, parse_optional},
    passes::cluster::core::Backend,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub backend: Backend,
    pub disable: bool,
    pub disable_deassign_clusters: bool,
    pub disabled_ops: Vec<String>,
    /// Of the process, in a distributed build. It only names the dumps.
    pub rank: Option<i64>,
}

impl Settings {
    /// `None` if there is no such key.
    pub fn set(&mut self, key: &str, value: &str) -> Option<Result<(), String>> {
        Some(match key {
            "disable" => parse_flag(value).map(|value| self.disable = value),
            "disable_deassign_clusters" => parse_flag(value).map(|value| self.disable_deassign_clusters = value),
            "disabled_ops" => parse_ops(value).map(|ops| self.disabled_ops = ops),
            "rank" => parse_optional(value, |typed| parse_number(typed, 0)).map(|rank| self.rank = rank),
            _ => return self.backend.set::<Support>(key, value),
        })
    }

    pub fn set_custom_profile(&mut self, path: &str, text: &str) -> Result<(), String> {
        self.backend.set_custom_profile::<Support>(path, text)
    }

    pub fn entries(&self) -> Vec<Setting> {
        let rank = self.rank.map(|rank| rank.to_string()).unwrap_or_default();
        let own = [
            Setting::new("disabled_ops", self.disabled_ops.join(","), "Op types to leave on the host"),
            Setting::flag("disable_deassign_clusters", self.disable_deassign_clusters, "Keep the small clusters"),
            Setting::flag("disable", self.disable, "Leave the graph as it is"),
            Setting::new("rank", rank, "The process's rank, for the names of dumps"),
        ];
        self.backend.entries::<Support>().into_iter().chain(own).collect()
    }
}

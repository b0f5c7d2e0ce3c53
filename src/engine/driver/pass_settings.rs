//! Reads and changes the settings of any pass, by their keys.

use super::{Config, ConfigError};
use crate::{
    base::words,
    engine::{
        passes::{
            cluster::core::{ASSUME_SUPPORTED, EXCLUDE},
            edit,
            pass::Pass,
            registry,
            settings::{Field, ProfileSlot, Setting},
        },
        trace::PassInfo,
    },
};

/// The lists with which a user asks a clustering pass "what if".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhatIf {
    /// Op types that count as supported.
    Supported,
    /// Nodes that are left out.
    Excluded,
}

impl Config {
    /// The passes that a key can name: those of the registry, and any other that this config runs.
    fn configurable(&self) -> Vec<&'static Pass> {
        let unlisted = self.passes.iter().copied().filter(|pass| registry::rank(pass).is_none());
        registry::configurable().chain(unlisted).collect()
    }

    fn fields(&mut self, pass: &str) -> Vec<Field<'_>> {
        let pass = self.configurable().into_iter().find(|known| known.name == pass);
        match pass.and_then(|pass| pass.settings) {
            Some(defaults) => self.settings.or_insert(defaults()).any_fields(),
            None => Vec::new(),
        }
    }

    /// `key` is `pass.key`, as [`normalized`] gives it.
    fn field(&mut self, key: &str) -> Option<Field<'_>> {
        let (pass, key) = key.split_once('.')?;
        self.fields(pass).into_iter().find(|field| field.setting.key == key)
    }

    /// The settings of a pass, with their current values.
    pub fn settings_of(&self, pass: &PassInfo) -> Vec<Setting> {
        self.clone().fields(pass.name).into_iter().map(|field| field.setting).collect()
    }

    /// Sets `pass.key`, or `edit.node.key`.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), ConfigError> {
        if let Some((pass, node_and_key)) = key.trim().split_once('.')
            && pass.eq_ignore_ascii_case(edit::PASS.name)
        {
            let (node, key) = node_and_key.rsplit_once('.').ok_or(ConfigError::EditWithoutKey)?;
            self.set_edit(node, key, value);
            return Ok(());
        }
        let key = normalized(key);
        let Some(field) = self.field(&key) else { return Err(self.unknown_setting(key)) };
        let others = field.set(value).map_err(|cause| ConfigError::Setting { key: key.clone(), cause })?;
        let (pass, _) = key.split_once('.').unwrap_or_default();
        for (other, value) in others {
            self.set(&format!("{pass}.{other}"), &value)?;
        }
        Ok(())
    }

    fn unknown_setting(&self, key: String) -> ConfigError {
        let mut all = Vec::new();
        let mut of_same_pass = Vec::new();
        for pass in self.configurable() {
            for setting in self.settings_of(pass) {
                let known = format!("{}.{}", pass.name, setting.key);
                if key.split('.').next() == Some(pass.name) {
                    of_same_pass.push(known.clone());
                }
                all.push(known);
            }
        }
        let closest = words::closest(&key, all.iter().map(String::as_str)).map(str::to_owned);
        ConfigError::UnknownSetting { key, listed: if of_same_pass.is_empty() { all } else { of_same_pass }, closest }
    }

    /// Where a backend profile goes, if `key` is the setting for one.
    pub fn profile_slot(&mut self, key: &str) -> Option<&mut dyn ProfileSlot> {
        self.field(&normalized(key))?.into_profile()
    }

    pub(super) fn clear_node_lists(&mut self) {
        for pass in self.configurable() {
            for names in self.fields(pass.name).into_iter().filter(Field::names_nodes).filter_map(Field::into_list) {
                names.clear();
            }
        }
    }

    fn what_if_mut(&mut self, pass: &PassInfo, list: WhatIf) -> Option<&mut Vec<String>> {
        let key = match list {
            WhatIf::Supported => ASSUME_SUPPORTED,
            WhatIf::Excluded => EXCLUDE,
        };
        self.field(&format!("{}.{key}", pass.name))?.into_list()
    }

    /// Empty for a pass that has no such list.
    pub fn what_if(&self, pass: &PassInfo, list: WhatIf) -> Vec<String> {
        self.clone().what_if_mut(pass, list).cloned().unwrap_or_default()
    }

    /// The keys and values of the settings with which a running pass assumes something that is not so.
    pub fn assumptions(&self) -> Vec<(String, String)> {
        let defaults = Self::default();
        let mut assumptions = Vec::new();
        for pass in self.passes.iter().filter(|pass| registry::rank(pass).is_some()) {
            for (setting, default) in self.settings_of(pass).into_iter().zip(defaults.settings_of(pass)) {
                if setting.key.starts_with("assume_") && setting.value != default.value {
                    assumptions.push((format!("{}.{}", pass.name, setting.key), setting.value));
                }
            }
        }
        assumptions
    }

    pub fn without_assumptions(&self) -> Self {
        let mut config = self.clone();
        for (key, _) in self.assumptions() {
            if let Some(default) = Self::default().field(&key) {
                config.set(&key, &default.setting.value).expect("every setting reads the value that it shows");
            }
        }
        config
    }

    /// Adds a name to the list, or takes it out.
    pub fn toggle_what_if(&mut self, pass: &PassInfo, list: WhatIf, name: &str) {
        let Some(names) = self.what_if_mut(pass, list) else { return };
        if names.iter().any(|listed| listed == name) {
            names.retain(|listed| listed != name);
        } else {
            names.push(name.to_owned());
        }
    }
}

fn normalized(key: &str) -> String {
    key.trim().to_lowercase().replace('-', "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_setting_lists_the_right_ones() {
        let mut config = Config::default();
        let error = config.set("layout.agressive", "true").unwrap_err().to_string();
        assert!(error.ends_with("layout.functions); did you mean `layout.aggressive`?"), "{error}");
        let error = config.set("layout.enforced_layout", "HWCN").unwrap_err().to_string();
        assert_eq!(error, "layout.enforced_layout: `HWCN` is not one of none, NHWC, NCHW");
    }

    #[test]
    fn every_setting_reads_the_value_that_it_shows() {
        for pass in registry::configurable() {
            for setting in Config::default().settings_of(pass) {
                let mut config = Config::default();
                config.set(&format!("{}.{}", pass.name, setting.key), &setting.value).unwrap();
                assert_eq!(config, Config::default(), "{}.{}", pass.name, setting.key);
            }
        }
    }
}

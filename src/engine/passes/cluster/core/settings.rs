//! The settings that every clustering pass has.

use std::sync::Arc;

use foldhash::HashSet;

use super::Profile;
use crate::engine::{
    driver::config::{Setting, choose, parse_names, parse_ops},
    ir::{Graph, NodeId},
    passes::Pass,
    trace::Halt,
};

/// What a cluster becomes in the exported graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Emit {
    /// The backend's own op.
    #[default]
    Native,
    /// A function call, which stock TensorFlow runs.
    Call,
    /// A call that XLA must compile.
    Xla,
}

const EMITS: [(&str, Emit); 3] = [("native", Emit::Native), ("call", Emit::Call), ("xla", Emit::Xla)];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Backend {
    /// The name and the text of the profile; `None` for the default.
    profile: Option<(String, Arc<str>)>,
    pub emit: Emit,
    /// Names of nodes to leave out.
    pub exclude: Vec<String>,
    /// Op types to take in any form, whatever the profile says.
    pub assume_supported: Vec<String>,
}

impl Backend {
    /// `None` if there is no such key.
    pub(in crate::engine) fn set<P: Profile>(&mut self, key: &str, value: &str) -> Option<Result<(), String>> {
        Some(match key {
            "profile" => choose(value, &P::BUILT_IN.map(|profile| (profile.0, profile)))
                .map(|(name, text)| self.profile = (name != P::BUILT_IN[0].0).then(|| (name.to_owned(), text.into())))
                .map_err(|choices| choices + ", or the path of a .toml file"),
            "emit" => choose(value, &EMITS).map(|emit| self.emit = emit),
            "exclude" => {
                self.exclude = parse_names(value);
                Ok(())
            }
            "assume_supported" => parse_ops(value).map(|ops| self.assume_supported = ops),
            _ => return None,
        })
    }

    /// `text` is what the file at `path` holds.
    pub(in crate::engine) fn set_custom_profile<P: Profile>(&mut self, path: &str, text: &str) -> Result<(), String> {
        P::parse(text).map(|_| self.profile = Some((path.to_owned(), text.into())))
    }

    pub(in crate::engine) fn entries<P: Profile>(&self) -> [Setting; 4] {
        let profile = self.profile.as_ref().map_or(P::BUILT_IN[0].0, |(name, _)| name);
        let built_in = P::BUILT_IN.map(|(name, _)| name);
        [
            Setting::new("profile", profile, "The backend's version, or the path of your own profile")
                .suggesting(built_in),
            Setting::choice("emit", self.emit, &EMITS, "The backend's op, a call that stock TensorFlow runs, or XLA"),
            Setting::new("exclude", self.exclude.join(","), "Nodes to leave out"),
            Setting::new("assume_supported", self.assume_supported.join(","), "Op types to take in any form"),
        ]
    }

    pub(in crate::engine) fn profile<P: Profile>(&self) -> Result<P, Halt> {
        P::parse(self.profile.as_ref().map_or(P::BUILT_IN[0].1, |(_, text)| text)).map_err(Halt::Failed)
    }

    pub(in crate::engine) fn excluded(&self, pass: Pass, graph: &Graph) -> Result<HashSet<NodeId>, Halt> {
        let failed = |cause| Halt::Failed(format!("{}.exclude: {cause}", pass.name()));
        self.exclude.iter().map(|name| Ok(graph.resolve(name).map_err(failed)?.node)).collect()
    }

    pub fn assumes(&self, op: &str) -> bool {
        self.assume_supported.iter().any(|assumed| assumed == op)
    }
}

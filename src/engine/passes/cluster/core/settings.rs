//! The settings that every clustering pass has.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;

use super::profile::{BackendProfile, BuiltInProfile};
use crate::{
    base::{
        line_error::LineError,
        typed::{Expected, ValueError, choose},
    },
    engine::{
        ir::{Graph, NameError, NodeId},
        passes::settings::{Field, ProfileSlot},
        trace::{Halt, PassInfo},
    },
};

/// What a cluster becomes in the exported graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Emit {
    /// The backend's own op.
    #[default]
    Native,
    /// A function call, which stock TensorFlow runs.
    Call,
    /// A call that stock TensorFlow must compile, as for `jit_compile=True`.
    CompiledCall,
}

const EMITS: [(&str, Emit); 3] = [("native", Emit::Native), ("call", Emit::Call), ("xla", Emit::CompiledCall)];

/// The keys of the two lists with which a user asks "what if".
pub const EXCLUDE: &str = "exclude";
pub const ASSUME_SUPPORTED: &str = "assume_supported";

#[derive(Clone, Debug, PartialEq)]
pub struct CommonSettings {
    profile: ProfileText,
    pub emit: Emit,
    /// Names of nodes to leave out.
    exclude: Vec<String>,
    /// Op types to take in any form, whatever the profile says.
    assume_supported: Vec<String>,
}

/// A name in the setting `exclude` means no node, or several.
#[derive(Debug, thiserror::Error)]
#[error("{pass}.exclude: {cause}")]
struct ExcludeError {
    pass: &'static str,
    cause: NameError,
}

impl CommonSettings {
    pub fn new<P: BackendProfile>() -> Self {
        let BuiltInProfile { name, text } = P::BUILT_IN[0];
        let check = |text: &str| P::parse(text).map(|_| ());
        let profile = ProfileText { name: name.to_owned(), text: text.into(), built_in: P::BUILT_IN, check };
        Self { profile, emit: Emit::default(), exclude: Vec::new(), assume_supported: Vec::new() }
    }

    pub fn fields(&mut self) -> Vec<Field<'_>> {
        let profile_name = self.profile.name.clone();
        let built_in_names = self.profile.built_in_names();
        vec![
            Field::profile(
                "profile",
                profile_name,
                &mut self.profile,
                "The backend's version, or the path of your own profile",
            )
            .suggesting(built_in_names),
            Field::choice(
                "emit",
                &mut self.emit,
                &EMITS,
                "The backend's op, a call that stock TensorFlow runs, or XLA",
            ),
            Field::node_names(EXCLUDE, &mut self.exclude, "Nodes to leave out"),
            Field::ops(ASSUME_SUPPORTED, &mut self.assume_supported, "Op types to take in any form"),
        ]
    }

    pub fn parse_profile<P: BackendProfile>(&self) -> Result<P, Halt> {
        P::parse(&self.profile.text).map_err(Halt::failed)
    }

    pub fn excluded_nodes(&self, pass: &PassInfo, graph: &Graph) -> Result<HashSet<NodeId>, Halt> {
        let mut nodes = HashSet::default();
        for name in &self.exclude {
            let tensor = graph.resolve(name).map_err(|cause| Halt::failed(ExcludeError { pass: pass.name, cause }))?;
            nodes.insert(tensor.node);
        }
        Ok(nodes)
    }

    pub fn assumes_supported(&self, op: &str) -> bool {
        self.assume_supported.iter().any(|assumed| assumed == op)
    }
}

/// The text of a profile that is known to parse.
#[derive(Clone, Debug)]
struct ProfileText {
    /// The name of a built-in profile, or the path of a file.
    name: String,
    text: Arc<str>,
    built_in: &'static [BuiltInProfile],
    check: fn(&str) -> Result<(), LineError>,
}

impl ProfileText {
    fn built_in_names(&self) -> Vec<&'static str> {
        self.built_in.iter().map(|profile| profile.name).collect()
    }
}

impl PartialEq for ProfileText {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.text == other.text
    }
}

impl ProfileSlot for ProfileText {
    fn set_built_in(&mut self, typed: &str) -> Result<(), ValueError> {
        let by_name = self.built_in.iter().map(|&profile| (profile.name, profile)).collect_vec();
        let Ok(profile) = choose(typed, &by_name) else {
            let mut choices = self.built_in_names();
            choices.push("or the path of a .toml file");
            return Err(ValueError::new(typed.trim(), Expected::OneOf(choices)));
        };
        self.name = profile.name.to_owned();
        self.text = profile.text.into();
        Ok(())
    }

    fn set_file(&mut self, path: &str, text: &str) -> Result<(), LineError> {
        (self.check)(text)?;
        self.name = path.to_owned();
        self.text = text.into();
        Ok(())
    }
}

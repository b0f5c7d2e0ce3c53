//! The settings that every clustering pass has.

use std::sync::Arc;

use foldhash::HashSet;

use super::Profile;
use crate::{
    base::{
        line_error::LineError,
        typed::{Expected, ValueError, choose},
    },
    engine::{
        ir::{Graph, NodeId},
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
    /// A call that XLA must compile.
    Xla,
}

const EMITS: [(&str, Emit); 3] = [("native", Emit::Native), ("call", Emit::Call), ("xla", Emit::Xla)];

/// The keys of the two lists with which a user asks "what if".
pub const EXCLUDE: &str = "exclude";
pub const ASSUME_SUPPORTED: &str = "assume_supported";

#[derive(Clone, Debug, PartialEq)]
pub struct Backend {
    profile: ProfileText,
    pub emit: Emit,
    /// Names of nodes to leave out.
    pub exclude: Vec<String>,
    /// Op types to take in any form, whatever the profile says.
    pub assume_supported: Vec<String>,
}

impl Backend {
    pub fn new<P: Profile>() -> Self {
        let (name, text) = P::BUILT_IN[0];
        let check = |text: &str| P::parse(text).map(drop);
        let profile = ProfileText { name: name.to_owned(), text: text.into(), built_in: P::BUILT_IN, check };
        Self { profile, emit: Emit::default(), exclude: Vec::new(), assume_supported: Vec::new() }
    }

    pub fn fields(&mut self) -> Vec<Field<'_>> {
        let (name, built_in) = (self.profile.name.clone(), self.profile.built_in.map(|(name, _)| name));
        vec![
            Field::profile(
                "profile",
                name,
                &mut self.profile,
                "The backend's version, or the path of your own profile",
            )
            .suggesting(built_in),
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

    pub fn profile<P: Profile>(&self) -> Result<P, Halt> {
        P::parse(&self.profile.text).map_err(Halt::failed)
    }

    pub fn excluded(&self, pass: &PassInfo, graph: &Graph) -> Result<HashSet<NodeId>, Halt> {
        let failed = |cause| Halt::failed(format!("{}.exclude: {cause}", pass.name));
        self.exclude.iter().map(|name| Ok(graph.resolve(name).map_err(failed)?.node)).collect()
    }

    pub fn assumes(&self, op: &str) -> bool {
        self.assume_supported.iter().any(|assumed| assumed == op)
    }
}

/// A profile that is known to parse.
#[derive(Clone, Debug)]
struct ProfileText {
    /// That of a built-in profile, or the path of a file.
    name: String,
    text: Arc<str>,
    built_in: [(&'static str, &'static str); 2],
    check: fn(&str) -> Result<(), LineError>,
}

impl PartialEq for ProfileText {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.text == other.text
    }
}

impl ProfileSlot for ProfileText {
    fn set_built_in(&mut self, typed: &str) -> Result<(), ValueError> {
        let Ok((name, text)) = choose(typed, &self.built_in.map(|profile| (profile.0, profile))) else {
            let mut choices = self.built_in.map(|(name, _)| name).to_vec();
            choices.push("or the path of a .toml file");
            return Err(ValueError::new(typed.trim(), Expected::OneOf(choices)));
        };
        (self.name, self.text) = (name.to_owned(), text.into());
        Ok(())
    }

    fn set_file(&mut self, path: &str, text: &str) -> Result<(), LineError> {
        (self.check)(text)?;
        (self.name, self.text) = (path.to_owned(), text.into());
        Ok(())
    }
}

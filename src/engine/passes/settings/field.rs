//! One setting: how it is shown, and how a typed value gets into its pass's struct.

use crate::{
    base::{
        line_error::LineError,
        typed::{ValueError, choose, name_of, parse_flag, parse_names, parse_number, parse_optional},
    },
    engine::ir::Op,
};

/// A setting with its current value, as a form or a file shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub key: &'static str,
    /// As `--set` takes it.
    pub value: String,
    /// A few words, for beside the form's field.
    pub help: &'static str,
    pub kind: SettingKind,
    pub variable: Option<Variable>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SettingKind {
    Flag,
    OneOf(Vec<&'static str>),
    /// With the values that are worth offering.
    Text(Vec<&'static str>),
    /// It holds no value of its own. What is typed there sets other settings of the pass.
    Shorthand,
}

/// The environment variable that the original program reads for a setting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variable {
    /// The setting takes its value.
    Value(&'static str),
    /// The flag is on whenever the variable is set, even to `0`.
    Switch(&'static str),
}

/// Where a backend profile goes. The engine reads no file, so it is given the text.
pub trait ProfileSlot {
    fn set_built_in(&mut self, name: &str) -> Result<(), ValueError>;
    fn set_file(&mut self, path: &str, text: &str) -> Result<(), LineError>;
}

type Assign<'a> = Box<dyn FnOnce(&str) -> Result<(), ValueError> + 'a>;

/// Keys of one pass's settings, each with a value as `--set` takes it.
pub type Assignments = Vec<(&'static str, String)>;

type Expand = fn(&str) -> Result<Assignments, ValueError>;

enum Slot<'a> {
    Shorthand(Expand),
    Value(Assign<'a>),
    NodeNames(&'a mut Vec<String>),
    Ops(&'a mut Vec<String>),
    Profile(&'a mut dyn ProfileSlot),
}

/// A [`Setting`], tied to the field of a struct that holds its value.
pub struct Field<'a> {
    pub setting: Setting,
    slot: Slot<'a>,
}

/// Declaring a field.
impl<'a> Field<'a> {
    fn new(key: &'static str, value: String, slot: Slot<'a>, help: &'static str) -> Self {
        Self { setting: Setting { key, value, help, kind: SettingKind::Text(Vec::new()), variable: None }, slot }
    }

    fn of_kind(mut self, kind: SettingKind) -> Self {
        self.setting.kind = kind;
        self
    }

    /// A value of any type. `parse` must read what `spell` writes.
    pub fn parsed<T>(
        key: &'static str,
        place: &'a mut T,
        parse: impl FnOnce(&str) -> Result<T, ValueError> + 'a,
        spell: impl FnOnce(&T) -> String,
        help: &'static str,
    ) -> Self {
        let value = spell(place);
        let assign = move |typed: &str| {
            *place = parse(typed)?;
            Ok(())
        };
        Self::new(key, value, Slot::Value(Box::new(assign)), help)
    }

    pub fn flag(key: &'static str, place: &'a mut bool, help: &'static str) -> Self {
        Self::parsed(key, place, parse_flag, bool::to_string, help).of_kind(SettingKind::Flag)
    }

    pub fn number(key: &'static str, place: &'a mut i64, least: i64, help: &'static str) -> Self {
        Self::parsed(key, place, move |typed| parse_number(typed, least), i64::to_string, help)
    }

    /// An empty value or `none` unsets it.
    pub fn optional<T: ToString>(
        key: &'static str,
        place: &'a mut Option<T>,
        parse: impl Fn(&str) -> Result<T, ValueError> + 'a,
        help: &'static str,
    ) -> Self {
        let spell = |value: &Option<T>| value.as_ref().map(T::to_string).unwrap_or_default();
        Self::parsed(key, place, move |typed| parse_optional(typed, parse), spell, help)
    }

    pub fn choice<T: Copy + PartialEq>(
        key: &'static str,
        place: &'a mut T,
        choices: &'static [(&'static str, T)],
        help: &'static str,
    ) -> Self {
        let spell = |&value: &T| name_of(value, choices).to_owned();
        Self::parsed(key, place, |typed| choose(typed, choices), spell, help).among(choices)
    }

    /// [`Self::choice`], where an empty value or `none` also chooses `None`.
    pub fn optional_choice<T: Copy + PartialEq>(
        key: &'static str,
        place: &'a mut Option<T>,
        choices: &'static [(&'static str, Option<T>)],
        help: &'static str,
    ) -> Self {
        let parse = |typed: &str| Ok(parse_optional(typed, |typed| choose(typed, choices))?.flatten());
        let spell = |&value: &Option<T>| name_of(value, choices).to_owned();
        Self::parsed(key, place, parse, spell, help).among(choices)
    }

    fn among<T>(self, choices: &[(&'static str, T)]) -> Self {
        self.of_kind(SettingKind::OneOf(choices.iter().map(|&(name, _)| name).collect()))
    }

    /// Names of nodes. They are dropped when the user opens another model.
    pub fn node_names(key: &'static str, place: &'a mut Vec<String>, help: &'static str) -> Self {
        Self::new(key, place.join(","), Slot::NodeNames(place), help)
    }

    /// Op types, in any letter case.
    pub fn ops(key: &'static str, place: &'a mut Vec<String>, help: &'static str) -> Self {
        Self::new(key, place.join(","), Slot::Ops(place), help)
    }

    /// `name` is that of a built-in profile, or the path of the user's own.
    pub fn profile(key: &'static str, name: String, place: &'a mut dyn ProfileSlot, help: &'static str) -> Self {
        Self::new(key, name, Slot::Profile(place), help)
    }

    pub fn shorthand(key: &'static str, expand: Expand, help: &'static str) -> Self {
        Self::new(key, String::new(), Slot::Shorthand(expand), help).of_kind(SettingKind::Shorthand)
    }

    pub fn suggesting(self, values: impl IntoIterator<Item = &'static str>) -> Self {
        self.of_kind(SettingKind::Text(values.into_iter().collect()))
    }

    pub fn or_variable(mut self, variable: Variable) -> Self {
        self.setting.variable = Some(variable);
        self
    }
}

/// Changing a field.
impl<'a> Field<'a> {
    /// Returns what is still to be set, which is nothing unless the field is a shorthand.
    pub fn set(self, typed: &str) -> Result<Assignments, ValueError> {
        match self.slot {
            Slot::Shorthand(expand) => return expand(typed),
            Slot::Value(assign) => assign(typed)?,
            Slot::NodeNames(names) => *names = parse_names(typed),
            Slot::Ops(ops) => *ops = parse_ops(typed)?,
            Slot::Profile(profile) => profile.set_built_in(typed)?,
        }
        Ok(Assignments::new())
    }

    pub fn names_nodes(&self) -> bool {
        matches!(self.slot, Slot::NodeNames(_))
    }

    pub fn into_list(self) -> Option<&'a mut Vec<String>> {
        match self.slot {
            Slot::NodeNames(list) | Slot::Ops(list) => Some(list),
            Slot::Shorthand(_) | Slot::Value(_) | Slot::Profile(_) => None,
        }
    }

    pub fn into_profile(self) -> Option<&'a mut dyn ProfileSlot> {
        match self.slot {
            Slot::Profile(profile) => Some(profile),
            _ => None,
        }
    }
}

fn parse_ops(typed: &str) -> Result<Vec<String>, ValueError> {
    let mut ops = Vec::new();
    for name in parse_names(typed) {
        if let Some(registered) = Op::spelled_loosely(&name) {
            ops.push(registered.to_owned());
        } else {
            Op::check_spelling(&name)?;
            ops.push(name);
        }
    }
    Ok(ops)
}

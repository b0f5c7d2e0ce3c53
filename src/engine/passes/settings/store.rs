//! Holds the settings of any passes, without knowing their types.

use std::{
    any::{Any, TypeId},
    collections::BTreeMap,
    fmt::Debug,
};

use super::field::Field;

pub trait PassSettings: Clone + Debug + Default + PartialEq + Send + Sync + 'static {
    /// In the order in which forms and files show them.
    fn fields(&mut self) -> Vec<Field<'_>>;
}

/// [`PassSettings`] of an unknown type.
pub trait AnySettings: Any + Debug + Send + Sync {
    fn any_fields(&mut self) -> Vec<Field<'_>>;
    fn boxed_clone(&self) -> Box<dyn AnySettings>;
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: PassSettings> AnySettings for T {
    fn any_fields(&mut self) -> Vec<Field<'_>> {
        self.fields()
    }

    fn boxed_clone(&self) -> Box<dyn AnySettings> {
        Box::new(self.clone())
    }

    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl Clone for Box<dyn AnySettings> {
    fn clone(&self) -> Self {
        self.boxed_clone()
    }
}

impl PartialEq for dyn AnySettings {
    fn eq(&self, other: &Self) -> bool {
        self.equals(other)
    }
}

/// For the `settings` of a pass's descriptor.
pub fn defaults<T: PassSettings>() -> Box<dyn AnySettings> {
    Box::new(T::default())
}

const UNDECLARED: &str = "a pass's descriptor names the type of its settings";

/// One value of each type.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SettingsByType(BTreeMap<TypeId, Box<dyn AnySettings>>);

impl SettingsByType {
    /// The value that has the type of `defaults`. If there is none yet, it is `defaults`.
    pub fn or_insert(&mut self, defaults: Box<dyn AnySettings>) -> &mut dyn AnySettings {
        let of_any_type: &dyn Any = &*defaults;
        &mut **self.0.entry(of_any_type.type_id()).or_insert(defaults)
    }

    pub fn get<T: PassSettings>(&self) -> &T {
        let stored: &dyn Any = &**self.0.get(&TypeId::of::<T>()).expect(UNDECLARED);
        stored.downcast_ref().expect(UNDECLARED)
    }

    pub fn get_mut<T: PassSettings>(&mut self) -> &mut T {
        let stored: &mut dyn Any = self.or_insert(defaults::<T>());
        stored.downcast_mut().expect(UNDECLARED)
    }
}

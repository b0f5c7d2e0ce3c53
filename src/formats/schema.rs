//! The messages of `proto/`, in the form that checking, parsing and printing need. `build/schema.rs` writes the tables.

pub use prost_types::field_descriptor_proto::Type;

use crate::engine::ir::wire::WireType;

/// The same schema as a `FileDescriptorSet`.
pub static DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/schema.pb"));

/// Protobuf's own limit for binary messages.
pub const MAX_NESTING: usize = 100;

include!(concat!(env!("OUT_DIR"), "/schema.rs"));

pub struct Message {
    /// Such as `tensorflow.NodeDef`.
    pub full_name: &'static str,
    pub fields: &'static [Field],
    pub is_map_entry: bool,
}

pub struct Field {
    pub name: &'static str,
    pub number: u32,
    pub kind: Type,
    pub repeated: bool,
    pub oneof: Option<u8>,
    /// Which message or enum, for a field of either kind.
    type_index: u16,
}

impl Message {
    pub fn find(full_name: &str) -> Option<&'static Self> {
        MESSAGES.iter().find(|message| message.full_name == full_name)
    }

    pub fn declared(full_name: &str) -> &'static Self {
        Self::find(full_name).expect("proto/ declares the messages that the code names")
    }

    pub fn field_numbered(&self, number: u32) -> Option<&Field> {
        self.fields.iter().find(|field| field.number == number)
    }

    pub fn field_named(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.name)
    }

    pub fn name(&self) -> &str {
        self.full_name.rsplit('.').next().unwrap_or_default()
    }
}

impl Field {
    pub fn message(&self) -> Option<&'static Message> {
        if self.kind == Type::Message { Some(&MESSAGES[usize::from(self.type_index)]) } else { None }
    }

    pub fn enum_values(&self) -> &'static [(&'static str, i32)] {
        if self.kind == Type::Enum { ENUMS[usize::from(self.type_index)] } else { &[] }
    }

    pub fn wire_type(&self) -> WireType {
        match self.kind {
            Type::Double | Type::Fixed64 => WireType::Fixed64,
            Type::Float => WireType::Fixed32,
            Type::String | Type::Bytes | Type::Message => WireType::Bytes,
            _ => WireType::Varint,
        }
    }
}

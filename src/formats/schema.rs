//! The messages of `proto/`, in the form that checking, parsing and printing need.

use std::{collections::BTreeMap, sync::LazyLock};

use prost::Message as _;
pub use prost_types::field_descriptor_proto::Type;
use prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorSet, field_descriptor_proto::Label};

use crate::engine::ir::wire::WireType;

/// A `FileDescriptorSet`.
pub static DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/schema.pb"));

/// Protobuf's own limit for binary messages.
pub const MAX_NESTING: usize = 100;

pub static SCHEMA: LazyLock<Schema> = LazyLock::new(Schema::load);

pub struct Schema {
    messages: Vec<Message>,
    enums: Vec<Vec<(String, i32)>>,
}

pub struct Message {
    /// Such as `tensorflow.NodeDef`.
    pub full_name: String,
    pub fields: Vec<Field>,
    pub is_map_entry: bool,
}

pub struct Field {
    pub name: String,
    pub number: u32,
    pub kind: Type,
    pub repeated: bool,
    pub oneof: Option<i32>,
    /// Which message or enum, for a field of either kind.
    type_index: usize,
}

#[derive(Default)]
struct Declarations<'a> {
    messages: Vec<(String, &'a DescriptorProto)>,
    enums: Vec<(String, &'a EnumDescriptorProto)>,
}

impl<'a> Declarations<'a> {
    fn collect(&mut self, scope: &str, messages: &'a [DescriptorProto], enums: &'a [EnumDescriptorProto]) {
        self.enums.extend(enums.iter().map(|declared| (format!("{scope}.{}", declared.name()), declared)));
        for message in messages {
            let full_name = format!("{scope}.{}", message.name());
            self.collect(&full_name, &message.nested_type, &message.enum_type);
            self.messages.push((full_name, message));
        }
    }
}

impl Schema {
    fn load() -> Self {
        let files = FileDescriptorSet::decode(DESCRIPTORS).expect("the build script wrote a valid schema").file;
        let mut declared = Declarations::default();
        for file in &files {
            declared.collect(file.package(), &file.message_type, &file.enum_type);
        }
        let message_indices = declared.messages.iter().map(|(name, _)| name.as_str()).zip(0..);
        let enum_indices = declared.enums.iter().map(|(name, _)| name.as_str()).zip(0..);
        let type_indices = message_indices.chain(enum_indices).collect();

        let messages = declared.messages.iter().map(|(name, message)| Message::new(name, message, &type_indices));
        let enums = declared.enums.iter().map(|(_, declared)| enum_values(declared));
        Self { messages: messages.collect(), enums: enums.collect() }
    }

    pub fn find(&self, full_name: &str) -> Option<&Message> {
        self.messages.iter().find(|message| message.full_name == full_name)
    }

    pub fn declared(&self, full_name: &str) -> &Message {
        self.find(full_name).expect("proto/ declares the messages that the code names")
    }
}

fn enum_values(declared: &EnumDescriptorProto) -> Vec<(String, i32)> {
    declared.value.iter().map(|value| (value.name().to_owned(), value.number())).collect()
}

impl Message {
    fn new(full_name: &str, declared: &DescriptorProto, type_indices: &BTreeMap<&str, usize>) -> Self {
        let fields = declared.field.iter().map(|field| Field {
            name: field.name().to_owned(),
            number: field.number() as u32,
            kind: field.r#type(),
            repeated: field.label() == Label::Repeated,
            oneof: field.oneof_index,
            type_index: type_indices.get(field.type_name().trim_start_matches('.')).copied().unwrap_or(0),
        });
        let is_map_entry = declared.options.as_ref().is_some_and(|options| options.map_entry());
        Self { full_name: full_name.to_owned(), fields: fields.collect(), is_map_entry }
    }

    pub fn field_named(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.name.as_str())
    }

    pub fn name(&self) -> &str {
        self.full_name.rsplit('.').next().unwrap_or_default()
    }
}

impl Field {
    pub fn message(&self) -> Option<&'static Message> {
        if self.kind == Type::Message { Some(&SCHEMA.messages[self.type_index]) } else { None }
    }

    pub fn enum_values(&self) -> &'static [(String, i32)] {
        if self.kind == Type::Enum { &SCHEMA.enums[self.type_index] } else { &[] }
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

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
        files.iter().for_each(|file| declared.collect(file.package(), &file.message_type, &file.enum_type));
        let message_names = declared.messages.iter().map(|(name, _)| name.as_str()).zip(0..);
        let indices: BTreeMap<_, _> =
            message_names.chain(declared.enums.iter().map(|(name, _)| name.as_str()).zip(0..)).collect();

        let message = |(full_name, message): &(String, &DescriptorProto)| {
            let fields = message.field.iter().map(|field| Field {
                name: field.name().to_owned(),
                number: field.number() as u32,
                kind: field.r#type(),
                repeated: field.label() == Label::Repeated,
                oneof: field.oneof_index,
                type_index: indices.get(field.type_name().trim_start_matches('.')).copied().unwrap_or(0),
            });
            let is_map_entry = message.options.as_ref().is_some_and(|options| options.map_entry());
            Message { full_name: full_name.clone(), fields: fields.collect(), is_map_entry }
        };
        let values = |(_, declared): &(String, &EnumDescriptorProto)| {
            declared.value.iter().map(|value| (value.name().to_owned(), value.number())).collect()
        };
        Self {
            messages: declared.messages.iter().map(message).collect(),
            enums: declared.enums.iter().map(values).collect(),
        }
    }

    pub fn find(&self, full_name: &str) -> Option<&Message> {
        self.messages.iter().find(|message| message.full_name == full_name)
    }

    pub fn declared(&self, full_name: &str) -> &Message {
        self.find(full_name).expect("proto/ declares the messages that the code names")
    }
}

impl Message {
    pub fn name(&self) -> &str {
        self.full_name.rsplit('.').next().unwrap_or_default()
    }
}

impl Field {
    pub fn message(&self) -> Option<&'static Message> {
        (self.kind == Type::Message).then(|| &SCHEMA.messages[self.type_index])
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

//! Writes the messages of `proto/` as tables, which drive the text format and the check of a file at run time.

use std::{collections::BTreeMap, fmt, fmt::Write};

use protox::prost_reflect::prost_types::{
    DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorSet, field_descriptor_proto::Label,
};

/// All messages and enums, each with its full name.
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

/// The statics that `src/formats/schema.rs` includes.
pub fn source(schema: &FileDescriptorSet) -> Result<String, fmt::Error> {
    let mut declared = Declarations::default();
    for file in &schema.file {
        declared.collect(file.package(), &file.message_type, &file.enum_type);
    }
    let message_indices = declared.messages.iter().map(|(name, _)| name.as_str()).zip(0..);
    let enum_indices = declared.enums.iter().map(|(name, _)| name.as_str()).zip(0..);
    let type_indices = message_indices.chain(enum_indices).collect();

    let mut out = String::new();
    writeln!(out, "static MESSAGES: &[Message] = &[")?;
    for (full_name, message) in &declared.messages {
        let is_map_entry = message.options.as_ref().is_some_and(|options| options.map_entry());
        writeln!(out, "Message {{ full_name: {full_name:?}, is_map_entry: {is_map_entry}, fields: &[")?;
        for field in &message.field {
            write_field(&mut out, field, &type_indices)?;
        }
        writeln!(out, "] }},")?;
    }
    writeln!(out, "];\nstatic ENUMS: &[&[(&str, i32)]] = &[")?;
    for (_, declared) in &declared.enums {
        let values: Vec<_> = declared.value.iter().map(|value| (value.name(), value.number())).collect();
        writeln!(out, "&{values:?},")?;
    }
    writeln!(out, "];")?;
    Ok(out)
}

fn write_field(out: &mut String, field: &FieldDescriptorProto, type_indices: &BTreeMap<&str, u16>) -> fmt::Result {
    writeln!(
        out,
        "Field {{ name: {:?}, number: {}, kind: Type::{:?}, repeated: {}, oneof: {:?}, type_index: {} }},",
        field.name(),
        field.number(),
        field.r#type(),
        field.label() == Label::Repeated,
        field.oneof_index,
        type_indices.get(field.type_name().trim_start_matches('.')).unwrap_or(&0),
    )
}

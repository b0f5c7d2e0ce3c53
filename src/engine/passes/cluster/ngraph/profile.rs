//! What a backend of the bridge supports.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::{Spanned, Value};

use crate::{
    base::line_error::LineError,
    engine::passes::cluster::core::{Form, Profile, Reader},
};

#[derive(Debug)]
pub struct Support {
    pub backend: String,
    /// A cluster with fewer members than this, not counting `Const` and `Identity`, is dissolved.
    pub minimum_cluster_size: usize,
    pub writes_graph_id: bool,
    rows: Vec<Row>,
    row_by_op: BTreeMap<String, usize>,
}

#[derive(Debug)]
pub struct Row {
    pub form: Form,
    pub static_inputs: Vec<StaticInput>,
}

/// An input whose value the compiler needs.
#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "an input's index, or its name in the op's signature")]
pub enum StaticInput {
    Index(usize),
    Argument(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    backend: String,
    minimum_cluster_size: usize,
    #[serde(default)]
    writes_graph_id: bool,
    #[serde(default)]
    dtypes: BTreeMap<String, Vec<Spanned<String>>>,
    #[serde(default)]
    supported: Vec<FileRow>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileRow {
    ops: Vec<Spanned<String>>,
    #[serde(default)]
    types: BTreeMap<String, Spanned<String>>,
    #[serde(default)]
    static_inputs: Vec<StaticInput>,
    #[serde(default)]
    require: BTreeMap<String, Spanned<Value>>,
    #[serde(default)]
    forbid: BTreeMap<String, Spanned<Value>>,
}

impl Profile for Support {
    const BUILT_IN: [(&str, &str); 2] = [
        ("0.22", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/profiles/ngraph-0.22.toml"))),
        ("0.11", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/profiles/ngraph-0.11.toml"))),
    ];

    fn parse(text: &str) -> Result<Self, LineError> {
        let (mut reader, File { backend, minimum_cluster_size, writes_graph_id, dtypes, supported }) =
            Reader::new(text)?;
        reader.learn_dtypes(dtypes)?;
        let (mut rows, mut row_by_op) = (Vec::new(), BTreeMap::new());
        for FileRow { ops, types, static_inputs, require, forbid } in supported {
            for op in ops {
                reader.check_op(&op)?;
                if row_by_op.insert(op.get_ref().clone(), rows.len()).is_some() {
                    return Err(reader.mistake(&op, &format!("{} is listed twice", op.get_ref())));
                }
            }
            rows.push(Row { form: reader.form(types, require, forbid)?, static_inputs });
        }
        Ok(Self { backend, minimum_cluster_size, writes_graph_id, rows, row_by_op })
    }
}

impl Support {
    pub fn row(&self, op: &str) -> Option<&Row> {
        self.row_by_op.get(op).map(|&row| &self.rows[row])
    }
}

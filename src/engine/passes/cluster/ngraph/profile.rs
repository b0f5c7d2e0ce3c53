//! What a backend of the bridge supports. `docs/profiles.md` explains each key.

use std::{collections::BTreeMap, ops::Range};

use serde::Deserialize;

use crate::{
    base::line_error::LineError,
    engine::{
        ir,
        ir::Node,
        passes::cluster::core::{
            AttrConstraints, AttrValues, BackendProfile, BuiltInProfile, DtypeLists, ListsByAttr, Name, ProfileReader,
        },
    },
};

#[derive(Debug)]
pub struct Profile {
    pub backend: String,
    /// A cluster with fewer members than this, not counting `Const` and `Identity`, is dissolved.
    pub minimum_cluster_size: usize,
    pub writes_graph_id: bool,
    rows: Vec<Row>,
    row_by_op: BTreeMap<String, usize>,
}

/// One `[[supported]]` table, which holds for several ops.
#[derive(Debug)]
pub struct Row {
    pub constraints: AttrConstraints,
    static_inputs: Vec<StaticInput>,
}

/// An input whose value the compiler needs, and not only its shape.
#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "an input's index, or its name in the op's signature")]
enum StaticInput {
    Index(usize),
    Argument(String),
}

impl StaticInput {
    /// An argument of a signature may stand for a list of inputs.
    fn indices(&self, node: &Node) -> Option<Range<usize>> {
        match self {
            Self::Index(index) => Some(*index..index.saturating_add(1)),
            Self::Argument(name) => {
                let arguments = &node.op.signature()?.input_arg;
                let position = arguments.iter().position(|argument| argument.name == *name)?;
                let start = ir::tensor_count(&arguments[..position], node)?;
                let end = ir::tensor_count(&arguments[..=position], node)?;
                Some(start..end)
            }
        }
    }
}

impl Profile {
    pub fn row(&self, op: &str) -> Option<&Row> {
        self.row_by_op.get(op).map(|&row| &self.rows[row])
    }

    /// The indices of a node's static inputs, in ascending order.
    pub fn static_inputs(&self, node: &Node) -> Vec<usize> {
        let Some(row) = self.row(node.op.name()) else { return Vec::new() };
        let listed = row.static_inputs.iter().filter_map(|input| input.indices(node)).flatten();
        let mut indices: Vec<_> = listed.filter(|&index| index < node.data_inputs().len()).collect();
        indices.sort_unstable();
        indices.dedup();
        indices
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    backend: String,
    minimum_cluster_size: usize,
    #[serde(default)]
    writes_graph_id: bool,
    #[serde(default)]
    dtypes: DtypeLists,
    #[serde(default)]
    supported: Vec<FileRow>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileRow {
    ops: Vec<Name>,
    #[serde(default)]
    types: ListsByAttr,
    #[serde(default)]
    static_inputs: Vec<StaticInput>,
    #[serde(default)]
    require: AttrValues,
    #[serde(default)]
    forbid: AttrValues,
}

impl BackendProfile for Profile {
    const BUILT_IN: &[BuiltInProfile] = &[
        BuiltInProfile {
            name: "0.22",
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/profiles/ngraph-0.22.toml")),
        },
        BuiltInProfile {
            name: "0.11",
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/profiles/ngraph-0.11.toml")),
        },
    ];

    fn parse(text: &str) -> Result<Self, LineError> {
        let mut reader = ProfileReader::new(text);
        let File { backend, minimum_cluster_size, writes_graph_id, dtypes, supported } = reader.deserialize()?;
        reader.define_dtype_lists(dtypes)?;
        let mut rows = Vec::new();
        let mut row_by_op = BTreeMap::new();
        for FileRow { ops, types, static_inputs, require, forbid } in supported {
            for op in ops {
                reader.check_op(&op)?;
                let earlier_row = row_by_op.insert(op.get_ref().clone(), rows.len());
                if earlier_row.is_some() {
                    return Err(reader.listed_twice(&op));
                }
            }
            rows.push(Row { constraints: reader.constraints(types, require, forbid)?, static_inputs });
        }
        Ok(Self { backend, minimum_cluster_size, writes_graph_id, rows, row_by_op })
    }
}

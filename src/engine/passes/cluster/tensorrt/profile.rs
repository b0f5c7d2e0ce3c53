//! What a version of TF-TRT supports.

use std::{collections::BTreeMap, num::NonZeroU64};

use serde::Deserialize;

use super::conditions::{CONDITIONS, Condition};
use crate::{
    base::line_error::LineError,
    engine::{
        ir::DType,
        passes::cluster::core::{
            AttrConstraints, AttrValues, BackendProfile, BuiltInProfile, DtypeLists, ListsByAttr, Name, ProfileReader,
        },
    },
};

#[derive(Debug)]
pub struct Profile {
    pub segmenter: Segmenter,
    pub tensor_dtypes: Vec<DType>,
    pub weight_dtypes: Vec<DType>,
    rows: Vec<Row>,
    rows_by_op: BTreeMap<String, Vec<usize>>,
}

impl Profile {
    /// An op may have a row for each mode. The first row whose mode is on counts.
    pub fn rows(&self, op: &str) -> impl Iterator<Item = &Row> {
        let rows = self.rows_by_op.get(op).map(Vec::as_slice).unwrap_or_default();
        rows.iter().map(|&row| &self.rows[row])
    }
}

/// Which tests and modes this version of the segmenter has. `docs/profiles.md` explains each key.
///
/// The first release's profiles end at `splits_casts`. A later key needs a default that leaves their meaning alone.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Segmenter {
    pub max_allowed_engines: i64,
    pub tests_devices: bool,
    pub tests_shapes: bool,
    pub compares_batches: bool,
    pub sees_weights_behind_identity: bool,
    pub has_explicit_batch: bool,
    pub has_explicit_precision: bool,
    pub splits_casts: bool,
    #[serde(default)]
    pub always_dynamic: bool,
    max_workspace_size_bytes: Option<NonZeroU64>,
    pub max_rank: Option<usize>,
    #[serde(default)]
    pub tests_variables: bool,
}

impl Segmenter {
    /// Each engine's scratch memory in bytes, unless a setting gives it.
    pub fn workspace_size(&self) -> i64 {
        const TWO_GIB: i64 = 2 << 30;
        match self.max_workspace_size_bytes {
            Some(size) => i64::try_from(size.get()).unwrap_or(i64::MAX),
            None => TWO_GIB,
        }
    }
}

/// A row's `when`: the mode in which the row holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RequiredMode {
    #[default]
    Always,
    ImplicitBatch,
    ExplicitBatch,
    Int8,
    /// INT8 in a graph without `QuantizeAndDequantizeV2`: the quantizing ops only give ranges.
    ImplicitPrecision,
    /// The graph has `QuantizeAndDequantizeV2`, and such ops become layers of the engine.
    ExplicitPrecision,
}

/// What an input must be. A weight is known when the engine is built, and a tensor only when it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum InputKind {
    Tensor,
    Weight,
    Either,
}

/// One `[[supported]]` table, which holds for several ops.
#[derive(Debug)]
pub struct Row {
    pub when: RequiredMode,
    pub constraints: AttrConstraints,
    inputs: Vec<InputKind>,
    last_input: Option<InputKind>,
    pub conditions: Vec<Condition>,
}

impl Row {
    pub fn input_kind(&self, index: usize, input_count: usize) -> InputKind {
        if let Some(kind) = self.last_input
            && index + 1 == input_count
        {
            return kind;
        }
        // The last kind that is listed holds for all further inputs.
        self.inputs.get(index).or(self.inputs.last()).copied().unwrap_or(InputKind::Tensor)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    tensors: Name,
    weights: Name,
    segmenter: Segmenter,
    dtypes: DtypeLists,
    #[serde(default)]
    supported: Vec<FileRow>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileRow {
    ops: Vec<Name>,
    #[serde(default)]
    when: RequiredMode,
    #[serde(default)]
    types: ListsByAttr,
    #[serde(default)]
    inputs: Vec<InputKind>,
    last_input: Option<InputKind>,
    #[serde(default)]
    require: AttrValues,
    #[serde(default)]
    forbid: AttrValues,
    #[serde(default)]
    conditions: Vec<Name>,
}

impl BackendProfile for Profile {
    const BUILT_IN: &[BuiltInProfile] = &[
        BuiltInProfile {
            name: "2",
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/profiles/tensorrt-2.toml")),
        },
        BuiltInProfile {
            name: "1.15",
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/profiles/tensorrt-1.15.toml")),
        },
    ];

    fn parse(text: &str) -> Result<Self, LineError> {
        let mut reader = ProfileReader::new(text);
        let File { tensors, weights, segmenter, dtypes, supported } = reader.deserialize()?;
        reader.define_dtype_lists(dtypes)?;
        let mut rows: Vec<Row> = Vec::new();
        let mut rows_by_op: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for FileRow { ops, when, types, inputs, last_input, require, forbid, conditions } in supported {
            let condition = |name| reader.look_up(name, "a condition", CONDITIONS.iter().copied());
            let conditions = conditions.iter().map(condition).collect::<Result<_, _>>()?;
            let constraints = reader.constraints(types, require, forbid)?;
            let new_row = rows.len();
            rows.push(Row { when, constraints, inputs, last_input, conditions });
            for op in ops {
                reader.check_op(&op)?;
                let op_rows = rows_by_op.entry(op.get_ref().clone()).or_default();
                let hides_new_row = |&row: &usize| rows[row].when == RequiredMode::Always || rows[row].when == when;
                if op_rows.iter().any(hides_new_row) {
                    return Err(reader.listed_twice(&op));
                }
                op_rows.push(new_row);
            }
        }
        let tensor_dtypes = reader.dtype_list(&tensors)?;
        let weight_dtypes = reader.dtype_list(&weights)?;
        Ok(Self { segmenter, tensor_dtypes, weight_dtypes, rows, rows_by_op })
    }
}

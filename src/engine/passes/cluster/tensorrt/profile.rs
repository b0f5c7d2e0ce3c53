//! What a version of TF-TRT supports.

use std::{collections::BTreeMap, num::NonZeroU64};

use serde::Deserialize;
use toml::{Spanned, Value};

use super::conditions::{CONDITIONS, Condition};
use crate::{
    base::line_error::LineError,
    engine::{
        ir::DType,
        passes::cluster::core::{Form, Profile, Reader},
    },
};

#[derive(Debug)]
pub struct Support {
    pub segmenter: Segmenter,
    pub tensor_dtypes: Vec<DType>,
    pub weight_dtypes: Vec<DType>,
    rows: Vec<Row>,
    rows_by_op: BTreeMap<String, Vec<usize>>,
}

/// Which of its tests and modes the version has. `docs/profiles.md` explains each.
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum When {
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

/// What an input must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Tensor,
    Weight,
    Either,
}

#[derive(Debug)]
pub struct Row {
    pub when: When,
    pub form: Form,
    inputs: Vec<Kind>,
    last_input: Option<Kind>,
    pub conditions: Vec<Condition>,
}

impl Row {
    /// The last kind listed holds for all further inputs.
    pub fn kind_of(&self, index: usize, count: usize) -> Kind {
        let listed = self.inputs.get(index).or(self.inputs.last()).copied();
        self.last_input.filter(|_| index + 1 == count).or(listed).unwrap_or(Kind::Tensor)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    tensors: Spanned<String>,
    weights: Spanned<String>,
    segmenter: Segmenter,
    dtypes: BTreeMap<String, Vec<Spanned<String>>>,
    #[serde(default)]
    supported: Vec<FileRow>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileRow {
    ops: Vec<Spanned<String>>,
    #[serde(default)]
    when: When,
    #[serde(default)]
    types: BTreeMap<String, Spanned<String>>,
    #[serde(default)]
    inputs: Vec<Kind>,
    last_input: Option<Kind>,
    #[serde(default)]
    require: BTreeMap<String, Spanned<Value>>,
    #[serde(default)]
    forbid: BTreeMap<String, Spanned<Value>>,
    #[serde(default)]
    conditions: Vec<Spanned<String>>,
}

impl Profile for Support {
    const BUILT_IN: [(&str, &str); 2] = [
        ("2", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/profiles/tensorrt-2.toml"))),
        ("1.15", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/profiles/tensorrt-1.15.toml"))),
    ];

    fn parse(text: &str) -> Result<Self, LineError> {
        let (mut reader, File { tensors, weights, segmenter, dtypes, supported }) = Reader::new(text)?;
        reader.learn_dtypes(dtypes)?;
        let (mut rows, mut rows_by_op) = (Vec::<Row>::new(), BTreeMap::<_, Vec<usize>>::new());
        for FileRow { ops, when, types, inputs, last_input, require, forbid, conditions } in supported {
            let condition = |name| reader.look_up(name, "a condition", CONDITIONS.iter().copied());
            let conditions = conditions.iter().map(condition).collect::<Result<_, _>>()?;
            rows.push(Row { when, form: reader.form(types, require, forbid)?, inputs, last_input, conditions });
            for op in ops {
                reader.check_op(&op)?;
                let earlier = rows_by_op.entry(op.get_ref().clone()).or_default();
                if earlier.iter().any(|&row| [When::Always, when].contains(&rows[row].when)) {
                    return Err(reader.mistake(&op, &format!("{} is listed twice", op.get_ref())));
                }
                earlier.push(rows.len() - 1);
            }
        }
        let (tensor_dtypes, weight_dtypes) = (reader.dtypes(&tensors)?, reader.dtypes(&weights)?);
        Ok(Self { segmenter, tensor_dtypes, weight_dtypes, rows, rows_by_op })
    }
}

impl Support {
    /// The first whose mode is on counts.
    pub fn rows(&self, op: &str) -> impl Iterator<Item = &Row> + Clone {
        self.rows_by_op.get(op).into_iter().flatten().map(|&row| &self.rows[row])
    }
}

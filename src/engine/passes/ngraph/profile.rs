//! What a backend supports, as a TOML file says it.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::{Spanned, Value};

use crate::engine::{graph::DType, words};

/// The first is the default.
pub const BUILT_IN: [(&str, &str); 2] = [
    ("0.22", include_str!("../../../../assets/profiles/ngraph-0.22.toml")),
    ("0.11", include_str!("../../../../assets/profiles/ngraph-0.11.toml")),
];

#[derive(Debug, PartialEq)]
pub struct Profile {
    pub backend: String,
    /// A cluster with fewer members than this, not counting `Const` and `Identity`, is dissolved.
    pub minimum_cluster_size: usize,
    rows: Vec<Row>,
    row_by_op: BTreeMap<String, usize>,
}

#[derive(Debug, PartialEq)]
pub struct Row {
    /// By type attribute.
    pub types: BTreeMap<String, Vec<DType>>,
    pub static_inputs: Vec<StaticInput>,
    pub require: BTreeMap<String, Value>,
    pub forbid: BTreeMap<String, Value>,
}

/// An input whose value the compiler needs.
#[derive(Debug, PartialEq, Deserialize)]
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
    require: BTreeMap<String, Value>,
    #[serde(default)]
    forbid: BTreeMap<String, Value>,
}

impl Profile {
    /// The error starts with its line.
    pub fn parse(text: &str) -> Result<Self, String> {
        let at = |offset: usize, cause: String| {
            format!("line {}: {cause}", 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count())
        };
        let file: File = toml::from_str(text)
            .map_err(|error| at(error.span().map_or(0, |span| span.start), error.message().to_owned()))?;
        let unknown = |name: &Spanned<String>, what: &str, known: Vec<&str>| {
            at(
                name.span().start,
                format!(
                    "`{}` is not {what}{}",
                    name.get_ref(),
                    words::did_you_mean(words::closest(name.get_ref(), known))
                ),
            )
        };
        let dtype = |name: &Spanned<String>| {
            DType::all()
                .find(|dtype| dtype.name() == name.get_ref())
                .ok_or_else(|| unknown(name, "a dtype", DType::all().map(DType::name).collect()))
        };
        let sets = file
            .dtypes
            .iter()
            .map(|(set, names)| Ok((set.as_str(), names.iter().map(dtype).collect::<Result<Vec<_>, String>>()?)));
        let sets: BTreeMap<_, _> = sets.collect::<Result<_, String>>()?;

        let (mut rows, mut row_by_op) = (Vec::new(), BTreeMap::new());
        for FileRow { ops, types, static_inputs, require, forbid } in file.supported {
            for op in ops {
                if row_by_op.insert(op.get_ref().clone(), rows.len()).is_some() {
                    return Err(at(op.span().start, format!("{} is listed twice", op.get_ref())));
                }
            }
            let resolve = |(attr, set): (String, Spanned<String>)| match sets.get(set.get_ref().as_str()) {
                Some(dtypes) => Ok((attr, dtypes.clone())),
                None => Err(unknown(&set, "a list under [dtypes]", sets.keys().copied().collect())),
            };
            rows.push(Row {
                types: types.into_iter().map(resolve).collect::<Result<_, _>>()?,
                static_inputs,
                require,
                forbid,
            });
        }
        Ok(Self { backend: file.backend, minimum_cluster_size: file.minimum_cluster_size, rows, row_by_op })
    }

    pub fn row(&self, op: &str) -> Option<&Row> {
        self.row_by_op.get(op).map(|&row| &self.rows[row])
    }
}

//! What the search field understands.

use foldhash::HashSet;
use itertools::Itertools;
use regex::{Regex, RegexBuilder};

use super::{analysis::Analysis, document::Document};
use crate::engine::{
    ir::{Frame, NodeId, Shape, split_port},
    trace::Cluster,
};

/// An example of each kind of word, and what it finds.
pub const FORMS: [(&str, &str); 8] = [
    ("layer_7 softmax", "Every word is in the name"),
    ("/conv[0-9]+$/", "The name matches a regular expression"),
    ("op:Conv2D", "The op"),
    ("shape:?x64", "These sizes, in a row, in an output"),
    ("attr:padding=SAME", "An attribute, with or without its value"),
    ("cluster:TRTEngineOp_000", "The members of a cluster"),
    ("code:unknown-shape", "The nodes of remarks with this code or title"),
    ("model.py:42", "The nodes that this line, or any line of the file, made"),
];

#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    #[error("Not a regular expression: {}", last_line(.0))]
    Pattern(#[from] regex::Error),
    #[error("Write a shape as in shape:?x64")]
    Shape,
}

/// The lines before the last only draw the pattern.
fn last_line(error: &regex::Error) -> String {
    error.to_string().lines().last().unwrap_or_default().replace("error: ", "")
}

/// One word of a query.
enum Term {
    Name(Regex),
    /// Lowercase ASCII, as nearly every name is ASCII. This is several times quicker than a pattern.
    PlainName(String),
    Op(Regex),
    /// Sizes in a row. No sizes at all find a scalar.
    Sizes(Vec<i64>),
    Attr {
        key: String,
        value: Option<Regex>,
    },
    Among(HashSet<NodeId>),
}

/// The nodes for which every word holds, likeliest first.
pub fn find(document: &Document, query: &str) -> Result<Vec<NodeId>, QueryError> {
    let graph = &document.cursor.graph;
    let terms: Vec<_> = query.split_whitespace().map(|word| Term::parse(document, word)).try_collect()?;
    let clusters = document.analysis.run.clusters().filter(|cluster| graph.contains(cluster.node));
    let in_clusters = clusters.flat_map(|cluster| cluster.members.iter().copied());
    let in_functions = graph.bodies().flat_map(|body| graph.ids_in(Some(body))).filter(|&id| !graph.is_wrapper(id));

    let whole_query = query.trim();
    let last_word = query.split_whitespace().last().unwrap_or_default();
    let mut by_rank: [Vec<NodeId>; RANKS] = Default::default();
    for id in graph.ids().chain(in_clusters).chain(in_functions) {
        if terms.iter().all(|term| term.holds(document, id)) {
            by_rank[rank(document, id, whole_query, last_word)].push(id);
        }
    }
    Ok(by_rank.concat())
}

const DOUBTS: usize = 4;
const RANKS: usize = 1 << DOUBTS;

/// 0 is the likeliest. Each doubt is one bit, the gravest first.
fn rank(document: &Document, id: NodeId, whole_query: &str, last_word: &str) -> usize {
    let node = &document.cursor.graph[id];
    let op = node.op.name();
    let doubts: [bool; DOUBTS] = [
        !node.name.eq_ignore_ascii_case(whole_query),
        !document.is_in_body_on_show(id),
        !op.eq_ignore_ascii_case(last_word),
        matches!(op, "Const" | "Identity"),
    ];
    doubts.into_iter().fold(0, |rank, doubt| 2 * rank + usize::from(doubt))
}

impl Term {
    fn parse(document: &Document, word: &str) -> Result<Self, QueryError> {
        let (prefix, rest) = word.split_once(':').unwrap_or(("", word));
        Ok(match prefix.to_lowercase().as_str() {
            "op" => Self::Op(substring(rest)?),
            "shape" if rest.is_empty() => Self::Sizes(Vec::new()),
            "shape" => {
                let Ok(shape) = rest.parse::<Shape>() else { return Err(QueryError::Shape) };
                Self::Sizes(shape.dims().unwrap_or_default().to_vec())
            }
            "attr" => match rest.split_once('=') {
                Some((key, value)) => Self::Attr { key: key.to_owned(), value: Some(substring(value)?) },
                None => Self::Attr { key: rest.to_owned(), value: None },
            },
            "cluster" => Self::Among(cluster_members(document, rest)?),
            "code" => Self::Among(nodes_of_remarks(document, rest)?),
            _ if let Some(nodes) = nodes_of_source(document, word) => Self::Among(nodes),
            _ => Self::of_name(word)?,
        })
    }

    fn of_name(word: &str) -> Result<Self, QueryError> {
        if let Some(source) = word.strip_prefix('/').and_then(|word| word.strip_suffix('/')) {
            return Ok(Self::Name(pattern(source)?));
        }
        let (name, _port) = split_port(word.trim_start_matches('^'));
        if name.is_ascii() && !name.is_empty() {
            return Ok(Self::PlainName(name.to_lowercase()));
        }
        Ok(Self::Name(substring(name)?))
    }

    fn holds(&self, document: &Document, id: NodeId) -> bool {
        let node = &document.cursor.graph[id];
        match self {
            Self::Name(name) => name.is_match(&node.name),
            Self::PlainName(word) => contains_ignoring_case(node.name.as_bytes(), word.as_bytes()),
            Self::Op(op) => op.is_match(node.op.name()),
            Self::Sizes(sizes) => {
                document.cursor.shapes.outputs(id).iter().any(|tensor| has_sizes(&tensor.shape, sizes))
            }
            Self::Attr { key, value: None } => node.attr(key).is_some(),
            Self::Attr { key, value: Some(value) } => {
                node.attr(key).is_some_and(|attr| value.is_match(&attr.to_string()))
            }
            Self::Among(nodes) => nodes.contains(&id),
        }
    }
}

fn pattern(source: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(source).case_insensitive(true).build()
}

fn substring(text: &str) -> Result<Regex, regex::Error> {
    pattern(&regex::escape(text))
}

/// `word` is lowercase ASCII, and not empty.
fn contains_ignoring_case(name: &[u8], word: &[u8]) -> bool {
    let mut starts = memchr::memchr2_iter(word[0], word[0].to_ascii_uppercase(), name);
    starts.any(|start| name.get(start..start + word.len()).is_some_and(|part| part.eq_ignore_ascii_case(word)))
}

fn has_sizes(shape: &Shape, sizes: &[i64]) -> bool {
    let Some(dims) = shape.dims() else { return false };
    if sizes.is_empty() { dims.is_empty() } else { dims.windows(sizes.len()).any(|window| window == sizes) }
}

/// The members of the clusters with this very name if there are any, else of the clusters whose names contain it.
fn cluster_members(document: &Document, typed: &str) -> Result<HashSet<NodeId>, QueryError> {
    let part = substring(typed)?;
    let is_exact = |cluster: &Cluster| cluster.short_name().eq_ignore_ascii_case(typed);
    let clusters = &document.analysis.run.clustering().all;
    let has_exact = clusters.iter().any(is_exact);
    let named =
        clusters.iter().filter(|cluster| if has_exact { is_exact(cluster) } else { part.is_match(&cluster.name) });
    Ok(named.flat_map(|cluster| cluster.members.iter().copied()).collect())
}

/// `None` unless the model has source lines, and `typed` is `FILE.py` or `FILE.py:LINE`.
fn nodes_of_source(document: &Document, typed: &str) -> Option<HashSet<NodeId>> {
    let Analysis { model, run, .. } = &*document.analysis;
    let (stem, line) = typed.rsplit_once(".py")?;
    let line: Option<u32> = if matches!(line, "" | ":") { None } else { Some(line.strip_prefix(':')?.parse().ok()?) };
    if model.sources.is_empty() {
        return None;
    }
    let file = format!("{stem}.py");
    let is_meant = |frame: &Frame| {
        let is_file = frame.file_name().eq_ignore_ascii_case(&file)
            || (file.contains(['/', '\\']) && frame.file.ends_with(&file));
        is_file && line.is_none_or(|line| line == frame.line)
    };
    let has_frame = |&id: &NodeId| run.source_of(model, id).is_some_and(|source| source.frames.iter().any(is_meant));
    Some(run.cursor.graph.all_ids().filter(has_frame).collect())
}

/// The nodes of the remarks whose code or title contains `typed`.
fn nodes_of_remarks(document: &Document, typed: &str) -> Result<HashSet<NodeId>, QueryError> {
    let part = substring(typed)?;
    let remarks = &document.trace().remarks;
    // Remarks come in long runs of one code, and dropping repeats first spares hashing each.
    let used_codes =
        remarks.iter().map(|remark| remark.code).dedup_by(|a, b| std::ptr::eq(*a, *b)).unique_by(|code| code.id);
    let codes = used_codes.filter(|code| part.is_match(code.id) || part.is_match(code.title)).collect_vec();
    let matching = remarks.iter().filter(|remark| codes.iter().any(|code| std::ptr::eq(*code, remark.code)));
    Ok(matching.flat_map(|remark| remark.nodes()).collect())
}

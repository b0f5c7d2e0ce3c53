//! What the search field understands.

use std::str::FromStr;

use foldhash::HashSet;
use itertools::Itertools;
use regex::{Regex, RegexBuilder};

use super::document::Document;
use crate::engine::ir::{NodeId, Outlined, Shape, split_port};

pub const FORMS: [(&str, &str); 7] = [
    ("layer_7 softmax", "Every word is in the name"),
    ("/conv[0-9]+$/", "The name matches a regular expression"),
    ("op:Conv2D", "The op"),
    ("shape:?x64", "These sizes, in a row, in an output"),
    ("attr:padding=SAME", "An attribute, with or without its value"),
    ("cluster:TRTEngineOp_000", "The members of a cluster"),
    ("code:unknown-shape", "The nodes of remarks with this code or title"),
];

enum Term {
    Name(Regex),
    /// ASCII, as nearly every name is. This is several times quicker than a pattern.
    PlainName(String),
    Op(Regex),
    Shape(Vec<i64>),
    Attr(String, Option<Regex>),
    Among(HashSet<NodeId>),
}

fn pattern(source: &str) -> Result<Regex, String> {
    let cause = |error: regex::Error| error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
    RegexBuilder::new(source)
        .case_insensitive(true)
        .build()
        .map_err(|error| format!("Not a regular expression: {}", cause(error)))
}

fn part(text: &str) -> Result<Regex, String> {
    pattern(&regex::escape(text))
}

fn sizes(typed: &str) -> Result<Vec<i64>, String> {
    let shape = Shape::from_str(if typed.is_empty() { "scalar" } else { typed });
    Ok(shape.map_err(|_| "Write a shape as in shape:?x64")?.dims().unwrap_or_default().to_vec())
}

impl Term {
    fn parse(document: &Document, word: &str) -> Result<Self, String> {
        let (graph, trace) = (&document.cursor.graph, document.trace());
        let (kind, rest) = word.split_once(':').unwrap_or(("", word));
        Ok(match kind.to_lowercase().as_str() {
            "op" => Self::Op(part(rest)?),
            "shape" => Self::Shape(sizes(rest)?),
            "attr" => match rest.split_once('=') {
                Some((key, value)) => Self::Attr(key.to_owned(), Some(part(value)?)),
                None => Self::Attr(rest.to_owned(), None),
            },
            "cluster" => {
                let name = part(rest)?;
                let (all, own) =
                    (document.analysis.run.clusters(), |cluster: &Outlined| graph[cluster.node].name.as_str());
                let is_exact = |cluster: &Outlined| {
                    own(cluster).rsplit('/').next().is_some_and(|own| own.eq_ignore_ascii_case(rest))
                };
                let has_exact = all.clone().any(|cluster| is_exact(cluster));
                let named =
                    all.filter(|cluster| if has_exact { is_exact(cluster) } else { name.is_match(own(cluster)) });
                Self::Among(named.flat_map(|cluster| cluster.members.iter().copied()).collect())
            }
            "code" => {
                let name = part(rest)?;
                let codes = trace.remarks.iter().map(|remark| remark.code).dedup_by(|a, b| std::ptr::eq(*a, *b));
                let codes = codes
                    .unique_by(|code| code.id)
                    .filter(|code| name.is_match(code.id) || name.is_match(code.title))
                    .collect_vec();
                let remarks =
                    trace.remarks.iter().filter(|remark| codes.iter().any(|code| std::ptr::eq(*code, remark.code)));
                Self::Among(remarks.flat_map(|remark| remark.nodes().into_iter()).collect())
            }
            _ => match word.strip_prefix('/').and_then(|word| word.strip_suffix('/')) {
                Some(source) => Self::Name(pattern(source)?),
                None => match split_port(word.trim_start_matches('^')).0 {
                    plain if plain.is_ascii() && !plain.is_empty() => Self::PlainName(plain.to_lowercase()),
                    other => Self::Name(part(other)?),
                },
            },
        })
    }

    fn holds(&self, document: &Document, id: NodeId) -> bool {
        let node = &document.cursor.graph[id];
        let has = |shape: &Shape, sizes: &[i64]| match shape.dims() {
            Some(dims) if sizes.is_empty() => dims.is_empty(),
            dims => dims.is_some_and(|dims| dims.windows(sizes.len()).any(|window| window == sizes)),
        };
        match self {
            Self::Name(name) => name.is_match(&node.name),
            Self::PlainName(word) => {
                let (name, word) = (node.name.as_bytes(), word.as_bytes());
                let mut starts = memchr::memchr2_iter(word[0], word[0].to_ascii_uppercase(), name);
                starts.any(|start| {
                    name.get(start..start + word.len()).is_some_and(|part| part.eq_ignore_ascii_case(word))
                })
            }
            Self::Op(op) => op.is_match(node.op.name()),
            Self::Shape(sizes) => document.cursor.shapes.outputs(id).iter().any(|tensor| has(&tensor.shape, sizes)),
            Self::Attr(key, value) => {
                node.attr(key).is_some_and(|attr| value.as_ref().is_none_or(|value| value.is_match(&attr.to_string())))
            }
            Self::Among(nodes) => nodes.contains(&id),
        }
    }
}

/// The nodes for which every word holds, likeliest first.
pub fn find(document: &Document, query: &str) -> Result<Vec<NodeId>, String> {
    let graph = &document.cursor.graph;
    let terms: Vec<_> = query.split_whitespace().map(|word| Term::parse(document, word)).try_collect()?;
    let clusters = document.analysis.run.clusters().filter(|cluster| graph.contains(cluster.node));
    let in_functions = graph.bodies().flat_map(|body| graph.ids_in(Some(body))).filter(|&id| !graph.is_wrapper(id));
    let nodes = graph.ids().chain(clusters.flat_map(|cluster| cluster.members.iter().copied())).chain(in_functions);
    let (whole, last_word) = (query.trim(), query.split_whitespace().last().unwrap_or_default());
    let mut by_rank: [Vec<NodeId>; 16] = Default::default();
    for id in nodes.filter(|&id| terms.iter().all(|term| term.holds(document, id))) {
        let (name, op) = (&graph[id].name, graph[id].op.name());
        let doubts = [
            !name.eq_ignore_ascii_case(whole),
            graph.body_of(id) != document.body(),
            !op.eq_ignore_ascii_case(last_word),
            matches!(op, "Const" | "Identity"),
        ];
        by_rank[doubts.into_iter().fold(0, |rank, doubt| 2 * rank + usize::from(doubt))].push(id);
    }
    Ok(by_rank.concat())
}

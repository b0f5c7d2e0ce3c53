//! What `info --xla` says: whether `jit_compile=True` would work.

use std::{io, io::Write};

use itertools::Itertools;
use serde::Serialize;

use super::terminal::printable;
use crate::engine::driver::jit::{JitVerdict, Refused};

/// Programs read this: keys may be added, and never changed.
#[derive(Serialize)]
pub struct VerdictEntry<'a> {
    compiles: bool,
    refused: Vec<RefusedEntry<'a>>,
}

#[derive(Serialize)]
struct RefusedEntry<'a> {
    node: &'a str,
    op: &'a str,
    /// Empty for the main graph.
    function: &'a str,
    code: &'static str,
    reason: &'a str,
    path: Vec<String>,
}

impl<'a> From<&'a JitVerdict> for VerdictEntry<'a> {
    fn from(verdict: &'a JitVerdict) -> Self {
        let entry = |refused: &'a Refused| RefusedEntry {
            node: &refused.site.node,
            op: &refused.op,
            function: refused.site.function.as_deref().unwrap_or_default(),
            code: refused.code.id,
            reason: &refused.because,
            path: refused.path.iter().map(ToString::to_string).collect(),
        };
        Self { compiles: verdict.compiles(), refused: verdict.refused.iter().map(entry).collect() }
    }
}

/// The nodes of one function are listed together, under the calls that lead there.
pub fn print(verdict: &JitVerdict, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "\njit_compile=True\n  {}", printable(&verdict.summary()))?;
    for of_function in verdict.refused.chunk_by(|a, b| a.site.function == b.site.function && a.path == b.path) {
        let Refused { site, path, .. } = &of_function[0];
        let mut heading = format!("in {}", site.function.as_deref().unwrap_or("the main graph"));
        if !path.is_empty() {
            heading += &format!(", through {}", path.iter().map(|call| &call.node).join(" → "));
        }
        writeln!(out, "  {}", printable(&heading))?;
        for Refused { site, because, .. } in of_function {
            writeln!(out, "    {}", printable(&format!("{}: {because}", site.node)))?;
        }
    }
    Ok(())
}

//! The table of rejected ops that TF-TRT writes for `TF_TRT_SHOW_DETAILED_REPORT`.

use std::{io, io::Write};

use crate::engine::trace::Findings;

pub fn write(findings: &Findings, out: &mut dyn Write) -> io::Result<()> {
    let cell = |text: &str| text.replace(|c: char| c == '|' || c.is_control(), " ");
    writeln!(out, "OP Name|Reason|Count")?;
    for rejection in &findings.rejections {
        writeln!(out, "{}|{}|{}", cell(&rejection.op), cell(&rejection.because), rejection.nodes.len())?;
    }
    Ok(())
}

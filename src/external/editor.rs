//! Opens a line of Python in the user's editor.
//!
//! The path comes from a model, which anyone may have made. So it is never given to a shell, nor to the system's own
//! opener, which would run a script.

use std::{
    env,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::engine::ir::Frame;

/// The user's own command, as in `kitty nvim +{line} {file}`.
const VARIABLE: &str = "PASSLENS_EDITOR";

/// Editors that have a window of their own, and the arguments that take them to a line.
const EDITORS: [(&str, &str); 10] = [
    ("code", "--goto {file}:{line}"),
    ("cursor", "--goto {file}:{line}"),
    ("codium", "--goto {file}:{line}"),
    ("pycharm", "--line {line} {file}"),
    ("subl", "{file}:{line}"),
    ("zed", "{file}:{line}"),
    ("kate", "--line {line} {file}"),
    ("gedit", "+{line} {file}"),
    ("gvim", "+{line} {file}"),
    ("emacs", "+{line} {file}"),
];

#[derive(Debug, thiserror::Error)]
pub enum EditorError {
    #[error("{} is not on this machine", .0.display())]
    NoFile(PathBuf),
    #[error("no editor was found; set {VARIABLE} to a command such as `code --goto {{file}}:{{line}}`")]
    NoEditor,
    #[error("cannot start `{program}`: {cause}")]
    Start { program: String, cause: io::Error },
}

pub fn open(frame: &Frame) -> Result<(), EditorError> {
    // An absolute path cannot pass for an option.
    let file = std::path::absolute(&*frame.file).ok().filter(|file| file.is_file());
    let file = file.ok_or_else(|| EditorError::NoFile((*frame.file).into()))?;
    if let Ok(command) = env::var(VARIABLE)
        && let Some(program) = command.split_whitespace().next()
    {
        let template = command.trim_start().strip_prefix(program).unwrap_or_default();
        let started = start(program, &arguments(template, &file, frame.line));
        return started.map_err(|cause| EditorError::Start { program: program.to_owned(), cause });
    }
    let preferred = ["VISUAL", "EDITOR"].map(|variable| env::var(variable).unwrap_or_default());
    let is_preferred = |editor: &str| {
        let mut programs =
            preferred.iter().filter_map(|command| Path::new(command.split_whitespace().next()?).file_stem());
        programs.any(|program| program == editor)
    };
    let mut editors = EDITORS;
    editors.sort_by_key(|&(editor, _)| !is_preferred(editor));
    for (editor, template) in editors {
        if start(editor, &arguments(template, &file, frame.line)).is_ok() {
            return Ok(());
        }
    }
    Err(EditorError::NoEditor)
}

/// Each word of the template is one argument, whatever the path has in it. A template without `{file}` gets it last.
fn arguments(template: &str, file: &Path, line: u32) -> Vec<OsString> {
    let mut arguments = Vec::new();
    for word in template.split_whitespace() {
        arguments.push(word.replace("{line}", &line.to_string()).replace("{file}", &file.to_string_lossy()).into());
    }
    if !template.contains("{file}") {
        arguments.push(file.into());
    }
    arguments
}

fn start(program: &str, arguments: &[OsString]) -> io::Result<()> {
    let mut editor = Command::new(program).args(arguments).stdin(Stdio::null()).spawn()?;
    // A child that nobody waits for stays in the table of processes.
    std::thread::Builder::new().spawn(move || editor.wait())?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_one_argument() {
        let file = Path::new("/a b/{line}; rm.py");
        assert_eq!(arguments("--goto {file}:{line}", file, 7), ["--goto", "/a b/{line}; rm.py:7"]);
        assert_eq!(arguments(" +{line}", file, 7), ["+7", "/a b/{line}; rm.py"]);
    }
}

//! The message about how a piece of work ended.

use std::path::Path;

use egui::Color32;

use crate::app::style::theme;

pub struct Notice {
    pub message: String,
    severity: Severity,
}

#[derive(Clone, Copy, PartialEq)]
enum Severity {
    Done,
    Result,
    Warning,
    Error,
}

impl Notice {
    /// Good news that goes when the user moves on.
    pub fn done(message: String) -> Self {
        Self { message, severity: Severity::Done }
    }

    /// Good news that stays until it is dismissed.
    pub fn result(message: String) -> Self {
        Self { message, severity: Severity::Result }
    }

    pub fn warning(message: String) -> Self {
        Self { message, severity: Severity::Warning }
    }

    pub fn error(message: String) -> Self {
        Self { message, severity: Severity::Error }
    }

    pub fn saved(path: &Path) -> Self {
        Self::done(format!("Saved {}", path.display()))
    }

    pub fn exported(path: &Path, warnings: &[String]) -> Self {
        let message = format!("Exported {}", path.display());
        if warnings.is_empty() {
            Self::done(message)
        } else {
            Self::warning(format!("{message}; {}", warnings.join("; ")))
        }
    }

    /// Whether the next command dismisses it.
    pub fn is_transient(&self) -> bool {
        self.severity == Severity::Done
    }

    pub fn color(&self) -> Color32 {
        match self.severity {
            Severity::Done | Severity::Result => theme::added(),
            Severity::Warning => theme::changed(),
            Severity::Error => theme::removed(),
        }
    }
}

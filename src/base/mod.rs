//! What knows nothing of graphs: threads, the values that users type, and numbers and lists in words.

pub mod line_error;
pub mod parallel;
pub mod typed;
pub mod words;

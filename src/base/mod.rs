//! What knows nothing of graphs: threads, the values that users type, and numbers and lists in words.

pub mod parallel;
pub mod words;

//! What a profile has measured, under the names by which TensorFlow ran the ops.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timings {
    /// What to call the profile.
    pub name: String,
    /// Whether the times are of one run. Otherwise they add up a number of runs that the profile does not state.
    pub is_of_one_run: bool,
    /// Sorted by name.
    pub ops: Vec<TimedOp>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TimedOp {
    pub name: String,
    /// Empty if the profile does not say.
    pub op: String,
    pub micros: f64,
    /// How often it ran in that time.
    pub count: u64,
}

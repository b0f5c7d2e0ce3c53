//! A rough grouping of ops, for colouring a picture of a graph. No pass depends on it.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpCategory {
    Convolution,
    MatrixProduct,
    Elementwise,
    Reduction,
    Movement,
    State,
    Control,
}

impl OpCategory {
    /// In the order of declaration, so that `category as usize` is an index into this list.
    pub const ALL: [Self; 7] = [
        Self::Convolution,
        Self::MatrixProduct,
        Self::Elementwise,
        Self::Reduction,
        Self::Movement,
        Self::State,
        Self::Control,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::Convolution => "Convolution, pool, norm",
            Self::MatrixProduct => "Matrix product",
            Self::Elementwise => "Elementwise",
            Self::Reduction => "Reduction, softmax",
            Self::Movement => "Shape and movement",
            Self::State => "State and input",
            Self::Control => "Control and calls",
        }
    }
}

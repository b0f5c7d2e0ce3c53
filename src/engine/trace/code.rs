//! The kinds of decisions that a pass can make.

/// How much of the user's attention a remark deserves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// TensorFlow itself would fail or go wrong here.
    Warning,
    /// It costs something at run time.
    Costly,
    Routine,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Code {
    /// Stable: reports hold it.
    pub id: &'static str,
    pub title: &'static str,
    /// For a narrow list.
    pub short_title: &'static str,
    pub weight: Weight,
    /// For the manual's table. It is the comment on the code, and starts with a space.
    pub meaning: &'static str,
}

/// Declares a pass's codes, and `ALL` with all of them. Each has a comment, which the manual shows, and then
/// `NAME "id" Weight "Title",`. A long title may be followed by `| "Short title"`.
#[doc(hidden)]
#[macro_export]
macro_rules! __codes {
    (@last $title:literal) => { $title };
    (@last $title:literal $short_title:literal) => { $short_title };
    ($($(#[doc = $meaning:literal])* $name:ident $id:literal $weight:ident $title:literal $(| $short_title:literal)?,)*) => {
        use $crate::unstable::engine::trace::{Code, Weight};
        $(
            $(#[doc = $meaning])*
            pub static $name: Code = Code {
                id: $id,
                title: $title,
                short_title: $crate::__codes!(@last $title $($short_title)?),
                weight: Weight::$weight,
                meaning: concat!($($meaning),*),
            };
        )*
        pub static ALL: &[&Code] = &[$(&$name),*];
    };
}
pub use __codes as codes;

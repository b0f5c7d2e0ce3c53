//! What can be wrong with a configuration.

use crate::base::{typed::ValueError, words};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error("{key}: {cause}")]
    Setting { key: String, cause: ValueError },
    #[error("there is no setting `{key}` (the settings are {}){}", listed.join(", "), words::did_you_mean(closest.as_deref()))]
    UnknownSetting { key: String, listed: Vec<String>, closest: Option<String> },
    #[error("write an edit as edit.NODE.KEY=VALUE, as in edit.relu.op=Elu")]
    EditWithoutKey,
    #[error("{pass} must come before {clustering}: it does not look inside clusters")]
    AfterClustering { pass: &'static str, clustering: &'static str },
    #[error("there can be at most {0} plugins")]
    TooManyPlugins(usize),
    #[error("name one profile, or two to compare")]
    TooManyProfiles,
    #[error(
        "the target `{}` is neither cpu nor gpu, and no plugin is named whose device type it could be",
        .0.to_lowercase()
    )]
    UnknownTarget(String),
}

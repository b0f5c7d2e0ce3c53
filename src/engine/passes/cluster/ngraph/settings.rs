//! The `ngraph.*` settings.

use super::profile::Profile;
use crate::{
    base::typed::parse_number,
    engine::passes::{
        cluster::core::{CommonSettings, ProfileSetting},
        settings::{Field, PassSettings, Variable},
    },
};

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub profile: ProfileSetting,
    pub common: CommonSettings,
    pub disable: bool,
    pub disable_deassign_clusters: bool,
    pub disabled_ops: Vec<String>,
    /// The rank of the process, in a distributed build. It only names the dumps.
    pub rank: Option<i64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            profile: ProfileSetting::new::<Profile>(),
            common: CommonSettings::default(),
            disable: false,
            disable_deassign_clusters: false,
            disabled_ops: Vec::new(),
            rank: None,
        }
    }
}

impl PassSettings for Settings {
    fn fields(&mut self) -> Vec<Field<'_>> {
        let mut fields = vec![self.profile.field()];
        fields.extend(self.common.fields());
        fields.extend([
            Field::ops("disabled_ops", &mut self.disabled_ops, "Op types to leave on the host")
                .or_variable(Variable::Value("NGRAPH_TF_DISABLED_OPS")),
            Field::flag("disable_deassign_clusters", &mut self.disable_deassign_clusters, "Keep the small clusters")
                .or_variable(Variable::Switch("NGRAPH_TF_DISABLE_DEASSIGN_CLUSTERS")),
            Field::flag("disable", &mut self.disable, "Leave the graph as it is")
                .or_variable(Variable::Switch("NGRAPH_TF_DISABLE")),
            Field::optional(
                "rank",
                &mut self.rank,
                |typed| parse_number(typed, 0),
                "The process's rank, for the names of dumps",
            ),
        ]);
        fields
    }
}

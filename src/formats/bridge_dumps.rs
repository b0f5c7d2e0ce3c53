//! The graphs that the nGraph bridge dumps. We write dumps under the same names, and read the bridge's own.

use crate::engine::passes::cluster::ngraph::SERIAL;

pub struct BridgeDump {
    pub name: &'static str,
    pub title: &'static str,
    /// The environment variable that asks for this dump.
    pub variable: &'static str,
    /// How many phases of the nGraph pass come before this dump.
    pub phases_before: usize,
    /// The number in the file's name.
    pub serial: i64,
}

pub const BRIDGE_DUMPS: [BridgeDump; 8] = [
    BridgeDump {
        name: "precapture",
        title: "Pre-Capture Graph",
        variable: "NGRAPH_TF_DUMP_PRE_CAPTURED_GRAPHS",
        phases_before: 0,
        serial: 0,
    },
    BridgeDump {
        name: "captured",
        title: "Graph With Variables Captured",
        variable: "NGRAPH_TF_DUMP_CAPTURED_GRAPHS",
        phases_before: 1,
        serial: 0,
    },
    BridgeDump {
        name: "unmarked",
        title: "Unmarked Graph",
        variable: "NGRAPH_TF_DUMP_UNMARKED_GRAPHS",
        phases_before: 1,
        serial: SERIAL,
    },
    BridgeDump {
        name: "marked",
        title: "Graph Marked for Clustering",
        variable: "NGRAPH_TF_DUMP_MARKED_GRAPHS",
        phases_before: 2,
        serial: SERIAL,
    },
    BridgeDump {
        name: "clustered",
        title: "Graph with Clusters Assigned",
        variable: "NGRAPH_TF_DUMP_CLUSTERED_GRAPHS",
        phases_before: 3,
        serial: SERIAL,
    },
    BridgeDump {
        name: "declustered",
        title: "Graph with Trivial Clusters De-Assigned",
        variable: "NGRAPH_TF_DUMP_DECLUSTERED_GRAPHS",
        phases_before: 4,
        serial: SERIAL,
    },
    BridgeDump {
        name: "encapsulated",
        title: "Graph with Clusters Encapsulated",
        variable: "NGRAPH_TF_DUMP_ENCAPSULATED_GRAPHS",
        phases_before: 5,
        serial: SERIAL,
    },
    BridgeDump {
        name: "tracked",
        title: "Graph with Variables Rewritten for Tracking",
        variable: "NGRAPH_TF_DUMP_TRACKED_GRAPHS",
        phases_before: 6,
        serial: SERIAL,
    },
];

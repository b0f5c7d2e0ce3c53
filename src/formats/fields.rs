//! The numbers of the fields that are read or written without decoding their message. Each module is one message.

pub mod saved_model {
    pub const META_GRAPH: u32 = 2;
}

pub mod meta_graph_def {
    pub const INFO: u32 = 1;
    pub const GRAPH: u32 = 2;
    pub const SAVER: u32 = 3;
    pub const COLLECTION: u32 = 4;
    pub const SIGNATURE: u32 = 5;
    pub const ASSET: u32 = 6;
    pub const OBJECT_GRAPH: u32 = 7;
}

pub mod meta_info_def {
    pub const OP_LIST: u32 = 2;
    pub const TAGS: u32 = 4;
}

pub mod op_list {
    pub const OP: u32 = 1;
}

pub mod op_def {
    pub const NAME: u32 = 1;
}

pub mod signature_def {
    pub const INPUTS: u32 = 1;
    pub const OUTPUTS: u32 = 2;
    pub const METHOD_NAME: u32 = 3;
}

pub mod tensor_info {
    pub const NAME: u32 = 1;
    pub const DTYPE: u32 = 2;
    pub const SHAPE: u32 = 3;
}

pub mod graph_def {
    pub const NODE: u32 = 1;
    pub const LIBRARY: u32 = 2;
    pub const VERSIONS: u32 = 4;
    pub const DEBUG_INFO: u32 = 5;
}

pub mod function_library {
    pub const FUNCTION: u32 = 1;
}

pub mod function_def {
    pub const SIGNATURE: u32 = 1;
    pub const NODE: u32 = 3;
    pub const RETURN: u32 = 4;
    pub const CONTROL_RETURN: u32 = 6;
}

pub mod gradient_def {
    pub const FUNCTION_NAME: u32 = 1;
}

pub mod any {
    pub const TYPE_URL: u32 = 1;
    pub const VALUE: u32 = 2;
}

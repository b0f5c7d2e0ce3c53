//! The field numbers of the messages in `proto/` that are read or written in wire form.

pub mod node_def {
    pub const NAME: u32 = 1;
    pub const OP: u32 = 2;
    pub const INPUT: u32 = 3;
    pub const DEVICE: u32 = 4;
    pub const ATTR: u32 = 5;
}

/// `AttrValue`. The fields of its `ListValue` have the same numbers, except for functions.
pub mod attr_value {
    pub const LIST: u32 = 1;
    pub const STRING: u32 = 2;
    pub const INT: u32 = 3;
    pub const FLOAT: u32 = 4;
    pub const BOOL: u32 = 5;
    pub const TYPE: u32 = 6;
    pub const SHAPE: u32 = 7;
    pub const TENSOR: u32 = 8;
    pub const PLACEHOLDER: u32 = 9;
    pub const FUNCTION: u32 = 10;
    pub const LISTED_FUNCTION: u32 = 9;
}

pub mod name_attr_list {
    pub const NAME: u32 = 1;
}

pub mod tensor_proto {
    pub const DTYPE: u32 = 1;
    pub const SHAPE: u32 = 2;
    pub const CONTENT: u32 = 4;
    pub const FLOAT_VAL: u32 = 5;
    pub const DOUBLE_VAL: u32 = 6;
    pub const INT_VAL: u32 = 7;
    pub const STRING_VAL: u32 = 8;
    pub const SCOMPLEX_VAL: u32 = 9;
    pub const INT64_VAL: u32 = 10;
    pub const BOOL_VAL: u32 = 11;
    pub const DCOMPLEX_VAL: u32 = 12;
    pub const HALF_VAL: u32 = 13;
    pub const UINT32_VAL: u32 = 16;
    pub const UINT64_VAL: u32 = 17;
}

pub mod tensor_shape {
    pub const DIM: u32 = 2;
    pub const UNKNOWN_RANK: u32 = 3;
    /// A field of `Dim`.
    pub const DIM_SIZE: u32 = 1;
}

pub mod function_library {
    pub const FUNCTION: u32 = 1;
    pub const GRADIENT: u32 = 2;
}

pub mod function {
    pub const SIGNATURE: u32 = 1;
    pub const NODE: u32 = 3;
    pub const RETURN: u32 = 4;
    pub const ATTR: u32 = 5;
    pub const CONTROL_RETURN: u32 = 6;
    pub const ARGUMENT_ATTR: u32 = 7;
    pub const RESOURCE_ID: u32 = 8;
}

/// `FunctionDef.ArgAttrs`
pub mod argument_attrs {
    pub const ATTR: u32 = 1;
}

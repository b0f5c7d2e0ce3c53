//! TensorFlow's messages, generated from `proto/`.

#![allow(clippy::all, dead_code)]

include!(concat!(env!("OUT_DIR"), "/tensorflow.rs"));

//! The process in which a plugin runs. It plays TensorFlow's part, and notes each step for its parent.
//!
//! The `unsafe` code here is sound only if the plugin keeps to the interface. A plugin that does not can break nothing
//! but this process.

#![allow(unsafe_code)]

mod answers;
mod callbacks;
mod error;
mod events;
mod loading;
mod status;
mod stub_library;

use std::{
    ffi::{CStr, c_void},
    fs, io,
    path::Path,
    process::ExitCode,
    ptr,
};

use passlens::unstable::{
    engine::passes::plugin::Registration,
    external::plugin::{
        abi,
        abi::{Buffer, Configs, Optimize, Optimizer, Params},
        graphs, protocol,
        protocol::Event,
    },
    formats,
};

use self::{
    answers::GrapplerItem,
    error::ChildError,
    events::{enter, note},
    status::Status,
};

pub fn main(library: &Path, folder: &Path) -> ExitCode {
    if events::open(folder).is_err() {
        return ExitCode::FAILURE;
    }
    std::thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        // The parent is gone.
        std::process::exit(1);
    });
    match register_and_run(library, folder) {
        Ok(()) => note(&Event::Finished),
        Err(error) => note(&Event::Failed(error.to_string())),
    }
    ExitCode::SUCCESS
}

fn register_and_run(library: &Path, folder: &Path) -> Result<(), ChildError> {
    let (optimizer, optimize) = register(library, folder)?;
    if folder.join(protocol::ITEM).exists() {
        run(&optimizer, optimize, folder)?;
    }
    Ok(())
}

/// A zeroed struct, with room for the fields that a later header may add. It is never freed, as a plugin may keep the address.
fn allocate_with_room<T>() -> *mut T {
    const WORDS: usize = 512;
    const { assert!(size_of::<T>() <= WORDS && align_of::<T>() <= align_of::<u64>()) };
    Box::into_raw(Box::new([0_u64; WORDS])).cast()
}

fn register(library: &Path, folder: &Path) -> Result<(Optimizer, Optimize), ChildError> {
    enter("as it was loaded");
    let loading::Loaded { init, unresolved } = loading::load(library, folder)?;
    let params = allocate_with_room::<Params>();
    let configs = allocate_with_room::<Configs>();
    let optimizer = allocate_with_room::<Optimizer>();
    let mut status = Status::default();
    enter("in TF_InitGraph");
    // SAFETY: the three are large enough, aligned and zeroed, and any bits are a value of their fields. They are read
    // from our own addresses, whatever the plugin does to the pointers in `params`.
    let (params, configs, optimizer) = unsafe {
        (*configs).struct_size = Configs::SIZE;
        (*optimizer).struct_size = size_of::<Optimizer>();
        params.write(Params {
            struct_size: size_of::<Params>(),
            ext: ptr::null_mut(),
            version: [0, 0, 1],
            device_type: ptr::null(),
            configs,
            optimizer,
        });
        init(params, (&raw mut status).cast());
        (params.read(), configs.read(), optimizer.read())
    };
    status.check("TF_InitGraph")?;
    let optimize = check_registration(&params, &optimizer, &configs)?;

    // SAFETY: the pointer has just been found not to be null, and the interface has it be a C string.
    let device_type = unsafe { CStr::from_ptr(params.device_type) }.to_string_lossy().into_owned();
    note(&Event::Registered(Registration { device_type, vetoes: vetoes(&configs), unresolved }));
    Ok((optimizer, optimize))
}

/// Fails if `TF_InitGraph` has left out what TensorFlow needs. Returns the plugin's `optimize_func`.
fn check_registration(params: &Params, optimizer: &Optimizer, configs: &Configs) -> Result<Optimize, ChildError> {
    const PARAMS: &str = "TP_OptimizerRegistrationParams";
    const OPTIMIZER: &str = "TP_Optimizer";
    const CONFIGS: &str = "TP_OptimizerConfigs";
    if params.struct_size == 0 {
        return Err(ChildError::ZeroSize {
            structure: PARAMS,
            constant: "TP_OPTIMIZER_REGISTRATION_PARAMS_STRUCT_SIZE",
        });
    }
    if params.device_type.is_null() {
        return Err(ChildError::Unset { structure: PARAMS, field: "device_type" });
    }
    if optimizer.struct_size == 0 {
        return Err(ChildError::ZeroSize { structure: OPTIMIZER, constant: "TP_OPTIMIZER_STRUCT_SIZE" });
    }
    let Some(optimize) = optimizer.optimize else {
        return Err(ChildError::Unset { structure: OPTIMIZER, field: "optimize_func" });
    };
    if configs.struct_size == 0 {
        return Err(ChildError::ZeroSize { structure: CONFIGS, constant: "TP_OPTIMIZER_CONFIGS_STRUCT_SIZE" });
    }
    Ok(optimize)
}

/// The toggles by which the plugin switches one of Grappler's passes off.
fn vetoes(configs: &Configs) -> Vec<String> {
    let mut vetoes = Vec::new();
    for ((toggle, vetoing_state), state) in Configs::fields(configs.struct_size).zip(configs.toggles) {
        if state == vetoing_state {
            vetoes.push(toggle.to_owned());
        }
    }
    vetoes
}

fn read_item(folder: &Path) -> Result<GrapplerItem, ChildError> {
    let read = |name| fs::read(folder.join(name)).map_err(ChildError::RequestUnreadable);
    let model = formats::parse_graph(&read(protocol::GRAPH)?.into())?;
    let names = serde_json::from_slice(&read(protocol::ITEM)?)?;
    Ok(GrapplerItem { model, names })
}

fn run(optimizer: &Optimizer, optimize: Optimize, folder: &Path) -> Result<(), ChildError> {
    enter("before it was given the graph");
    let item = read_item(folder)?;
    let given = graphs::for_plugin(&item.model, item.names.default_device.as_deref());
    let input = Buffer { data: given.as_ptr().cast(), length: given.len(), deallocator: None };
    let mut output = Buffer::EMPTY;
    let mut status = Status::default();

    enter("in create_func");
    // SAFETY: the plugin registered it with this signature.
    let state: *mut c_void = optimizer.create.map_or(ptr::null_mut(), |create| unsafe { create() });
    enter("in optimize_func");
    // SAFETY: all outlive the call, and our callbacks take the item and the status for the types that they have here.
    unsafe { optimize(state, &input, (&raw const item).cast(), &mut output, (&raw mut status).cast()) };
    enter("over the buffer that it returned");
    let outcome = match status.code {
        // The plugin has changed nothing.
        abi::ABORTED => Ok(()),
        abi::OK => {
            // SAFETY: with OK the plugin has filled the buffer or left it empty, and it is released only below.
            let bytes = unsafe { output.bytes() };
            fs::write(folder.join(protocol::RESULT), bytes).map_err(ChildError::ResultUnwritable)
        }
        _ => status.check("optimize_func"),
    };
    // SAFETY: the plugin set both fields, and the bytes are not read again.
    unsafe { output.release() };
    if let Some(destroy) = optimizer.destroy {
        enter("in destroy_func");
        // SAFETY: this is the plugin's own state, given back once.
        unsafe { destroy(state) };
    }
    outcome
}

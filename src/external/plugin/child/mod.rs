//! The process in which a plugin runs. It plays TensorFlow's part, and notes each step for its parent.
//!
//! Whatever is sound here is so only if the plugin keeps to the interface. If it does not, this process is all that it
//! can break.

#![allow(unsafe_code)]

mod answers;
mod callbacks;
mod loading;
mod status;

use std::{
    ffi::{CStr, c_void},
    fs,
    fs::File,
    io,
    io::Write,
    path::Path,
    process::ExitCode,
    ptr,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use passlens::unstable::{
    engine::{passes::plugin::Registration, trace::Question},
    external::plugin::{
        abi,
        abi::{Buffer, Configs, Optimize, Optimizer, Params},
        graphs, protocol,
        protocol::Event,
    },
    formats,
};

use self::{answers::GrapplerItem, status::Status};

/// A plugin that asks without end must not fill the disk.
const MAX_QUESTIONS: usize = 100_000;

static EVENTS: OnceLock<File> = OnceLock::new();

/// In one write, so that threads do not mix their lines and a crash loses none.
fn note(event: &Event) {
    if let (Some(mut file), Ok(line)) = (EVENTS.get(), serde_json::to_string(event)) {
        let _ = file.write_all((line + "\n").as_bytes());
    }
}

fn enter(place: &str) {
    note(&Event::Entered(place.to_owned()));
}

fn asked(function: &str, subject: Option<&str>, answer: impl FnOnce() -> String) {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    if COUNT.fetch_add(1, Ordering::Relaxed) < MAX_QUESTIONS {
        note(&Event::Asked(Question {
            function: function.to_owned(),
            subject: subject.map(str::to_owned),
            answer: answer(),
        }));
    }
}

pub fn main(library: &Path, folder: &Path) -> ExitCode {
    let Ok(events) = File::create(folder.join(protocol::EVENTS)) else { return ExitCode::FAILURE };
    EVENTS.get_or_init(|| events);
    std::thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        // The parent is gone.
        std::process::exit(1);
    });
    let outcome =
        register(library, folder).and_then(|(optimizer, optimize)| match folder.join(protocol::ITEM).exists() {
            true => run(&optimizer, optimize, folder),
            false => Ok(()),
        });
    note(&outcome.map_or_else(Event::Failed, |()| Event::Finished));
    ExitCode::SUCCESS
}

/// Zeroed, with room for the fields that a later header may add. It is never freed, as a plugin may keep the address.
fn roomy<T>() -> *mut T {
    const WORDS: usize = 512;
    const { assert!(size_of::<T>() <= WORDS && align_of::<T>() <= align_of::<u64>()) };
    Box::into_raw(Box::new([0_u64; WORDS])).cast()
}

fn register(library: &Path, folder: &Path) -> Result<(Optimizer, Optimize), String> {
    enter("as it was loaded");
    let (init, unresolved) = loading::load(library, folder)?;
    let (params, configs, optimizer, mut status) =
        (roomy::<Params>(), roomy::<Configs>(), roomy::<Optimizer>(), Status::default());
    enter("in TF_InitGraph");
    // SAFETY: the three are large enough, aligned and zeroed, and any bits are a value of their fields. They are read
    // from our own addresses, whatever the plugin does to the pointers in `params`.
    let (params, configs, optimizer) = unsafe {
        ((*configs).struct_size, (*optimizer).struct_size) = (Configs::SIZE, size_of::<Optimizer>());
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
    let sized = |size: usize, name: &str, constant: &str| match size {
        0 => Err(format!("struct_size in {name} is 0; set it to {constant}")),
        _ => Ok(()),
    };
    sized(params.struct_size, "TP_OptimizerRegistrationParams", "TP_OPTIMIZER_REGISTRATION_PARAMS_STRUCT_SIZE")?;
    if params.device_type.is_null() {
        return Err("device_type in TP_OptimizerRegistrationParams is not set".to_owned());
    }
    sized(optimizer.struct_size, "TP_Optimizer", "TP_OPTIMIZER_STRUCT_SIZE")?;
    let optimize = optimizer.optimize.ok_or("optimize_func in TP_Optimizer is not set")?;
    sized(configs.struct_size, "TP_OptimizerConfigs", "TP_OPTIMIZER_CONFIGS_STRUCT_SIZE")?;

    // SAFETY: it is not null, and the interface has it be a C string.
    let device_type = unsafe { CStr::from_ptr(params.device_type) }.to_string_lossy().into_owned();
    let vetoes = Configs::fields(configs.struct_size).zip(configs.toggles).filter(|((_, veto), state)| state == veto);
    let vetoes = vetoes.map(|((toggle, _), _)| toggle.to_owned()).collect();
    note(&Event::Registered(Registration { device_type, vetoes, unresolved }));
    Ok((optimizer, optimize))
}

fn run(optimizer: &Optimizer, optimize: Optimize, folder: &Path) -> Result<(), String> {
    enter("before it was given the graph");
    let read = |name| fs::read(folder.join(name)).map_err(|error| format!("cannot give it the graph: {error}"));
    let model = formats::parse_graph(&read(protocol::GRAPH)?.into())?;
    let item = GrapplerItem {
        names: serde_json::from_slice(&read(protocol::ITEM)?).map_err(|error| error.to_string())?,
        model,
    };
    let given = graphs::for_plugin(&item.model, item.names.default_device.as_deref());
    let (input, mut output, mut status) = (
        Buffer { data: given.as_ptr().cast(), length: given.len(), deallocator: None },
        Buffer::EMPTY,
        Status::default(),
    );

    enter("in create_func");
    // SAFETY: the plugin registered it with this signature.
    let state: *mut c_void = optimizer.create.map_or(ptr::null_mut(), |create| unsafe { create() });
    enter("in optimize_func");
    // SAFETY: all outlive the call, and our callbacks take the item and the status for the types that they have here.
    unsafe { optimize(state, &input, (&raw const item).cast(), &mut output, (&raw mut status).cast()) };
    enter("over the buffer that it returned");
    let outcome = if status.code == abi::ABORTED {
        Ok(())
    } else {
        status.check("optimize_func").and_then(|()| {
            // SAFETY: with OK the plugin has filled the buffer or left it empty, and it is released only below.
            let bytes = unsafe { output.bytes() };
            fs::write(folder.join(protocol::RESULT), bytes).map_err(|error| format!("cannot take its result: {error}"))
        })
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

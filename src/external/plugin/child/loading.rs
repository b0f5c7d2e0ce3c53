//! Loads a plugin where the TensorFlow that it was linked to may not be.

use std::{error::Error, ffi::c_void, fs, path::Path};

use itertools::Itertools;
use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL, RTLD_NOW};
use object::{Endianness, Object, ObjectSymbol, read::elf::ElfFile64};
use passlens::unstable::external::plugin::abi::Params;

use super::{error::ChildError, stub_library};

pub type Init = unsafe extern "C" fn(*mut Params, *mut c_void);

/// The loader wants these libraries to exist, though every function that a graph plugin takes from them comes from us.
const TENSORFLOW_LIBRARIES: [&str; 3] =
    ["libtensorflow_framework.so.2", "libtensorflow_cc.so.2", "_pywrap_tensorflow_internal.so"];

/// What the name of a function of TensorFlow has in it, in C or mangled from C++.
const TENSORFLOW_NAME_PARTS: [&str; 4] = ["TF_", "TFE_", "10tensorflow", "3tsl"];

pub struct Loaded {
    /// The plugin's `TF_InitGraph`.
    pub init: Init,
    /// The plugin's imports that nothing provides.
    pub unresolved: Vec<String>,
}

fn open(path: &Path, binding: i32) -> Result<&'static Library, libloading::Error> {
    // SAFETY: this runs the library's initializers, which the user has asked for. It is never unloaded.
    let library = unsafe { Library::open(Some(path), binding | RTLD_LOCAL) }?;
    Ok(Box::leak(Box::new(library)))
}

pub fn load(path: &Path, scratch: &Path) -> Result<Loaded, ChildError> {
    let (library, unresolved) = match open(path, RTLD_NOW) {
        Ok(library) => (library, Vec::new()),
        Err(_) => load_without_tensorflow(path, scratch)?,
    };
    // SAFETY: the interface gives this name this signature.
    let init = unsafe { library.get::<Init>(b"TF_InitGraph") }.map_err(|_| ChildError::NoInit)?;
    Ok(Loaded { init: *init, unresolved })
}

/// Also returns the imports that nothing provides.
fn load_without_tensorflow(path: &Path, scratch: &Path) -> Result<(&'static Library, Vec<String>), ChildError> {
    let bytes = fs::read(path).map_err(ChildError::Unreadable)?;
    let file = ElfFile64::<Endianness>::parse(&*bytes).map_err(|_| ChildError::NotElf)?;
    // With lazy binding, a function that is missing fails only once it is called.
    let mut opened = open(path, RTLD_LAZY);
    if opened.is_err() {
        for name in TENSORFLOW_LIBRARIES {
            // If this fails, the loader's own message names the library.
            let _ = load_stub(name, &file, scratch);
        }
        opened = open(path, RTLD_LAZY);
    }
    let mut imports = imports_that_we_lack(&file);
    match opened {
        Ok(library) => {
            imports.retain(|name| !provides(library, name));
            Ok((library, imports))
        }
        Err(cause) => {
            // The plugin's other libraries may provide the rest.
            imports.retain(|name| TENSORFLOW_NAME_PARTS.iter().any(|part| name.contains(part)));
            Err(ChildError::DoesNotLoad { cause, tensorflow_imports: imports })
        }
    }
}

fn imports_that_we_lack(plugin: &ElfFile64<Endianness>) -> Vec<String> {
    let program = Library::this();
    let imports = plugin.dynamic_symbols().filter(|symbol| symbol.is_undefined() && !symbol.is_weak());
    let names = imports.filter_map(|symbol| symbol.name().ok());
    names.filter(|name| !name.is_empty() && !provides(&program, name)).sorted().map(str::to_owned).collect()
}

/// The loader also looks in the libraries that `library` is linked to.
fn provides(library: &Library, symbol: &str) -> bool {
    // SAFETY: the address is never used.
    unsafe { library.get::<*const c_void>(symbol.as_bytes()) }.is_ok()
}

fn load_stub(name: &str, plugin: &ElfFile64<Endianness>, scratch: &Path) -> Result<(), Box<dyn Error>> {
    let path = scratch.join(name);
    fs::write(&path, stub_library::build(name, plugin)?)?;
    open(&path, RTLD_NOW)?;
    Ok(())
}

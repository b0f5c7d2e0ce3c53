//! Loads a plugin where the TensorFlow that it was linked to may not be.

use std::{error::Error, ffi::c_void, fs, path::Path};

use itertools::Itertools;
use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL, RTLD_NOW};
use object::{
    Endianness, Object, ObjectSymbol, elf,
    read::elf::ElfFile64,
    write::elf::{FileHeader, ProgramHeader, Writer},
};
use passlens::unstable::{base::words, external::plugin::abi::Params};

pub type Init = unsafe extern "C" fn(*mut Params, *mut c_void);

/// The loader wants them to exist, though every function that a graph plugin takes from them comes from us.
const TENSORFLOW_LIBRARIES: [&str; 3] =
    ["libtensorflow_framework.so.2", "libtensorflow_cc.so.2", "_pywrap_tensorflow_internal.so"];

fn open(path: &Path, binding: i32) -> Result<&'static Library, libloading::Error> {
    // SAFETY: this runs the library's initializers, which the user has asked for. It is never unloaded.
    unsafe { Library::open(Some(path), binding | RTLD_LOCAL) }.map(|library| &*Box::leak(Box::new(library)))
}

/// Returns its `TF_InitGraph`, and the imports that nothing provides.
pub fn load(path: &Path, scratch: &Path) -> Result<(Init, Vec<String>), String> {
    let (library, unresolved) = match open(path, RTLD_NOW) {
        Ok(library) => (library, Vec::new()),
        Err(_) => load_without_tensorflow(path, scratch)?,
    };
    // SAFETY: the interface gives this name this signature.
    let init = unsafe { library.get::<Init>(b"TF_InitGraph") };
    Ok((*init.map_err(|_| "it has no TF_InitGraph, so it is no Grappler plugin")?, unresolved))
}

fn load_without_tensorflow(path: &Path, scratch: &Path) -> Result<(&'static Library, Vec<String>), String> {
    let bytes = fs::read(path).map_err(|error| format!("cannot read it: {error}"))?;
    let file = ElfFile64::<Endianness>::parse(&*bytes).map_err(|_| "it is not a 64-bit shared library for Linux")?;
    // A function that is missing fails only once it is called.
    let opened = open(path, RTLD_LAZY).or_else(|_| {
        // If this fails, the loader's own message names the library.
        TENSORFLOW_LIBRARIES.into_iter().for_each(|name| drop(provide(name, &file, scratch)));
        open(path, RTLD_LAZY)
    });
    // SAFETY: the address is never used.
    let has = |library: &Library, name: &str| unsafe { library.get::<*const c_void>(name.as_bytes()) }.is_ok();
    let (program, imports) =
        (Library::this(), file.dynamic_symbols().filter(|symbol| symbol.is_undefined() && !symbol.is_weak()));
    let lacking = imports
        .filter_map(|symbol| symbol.name().ok())
        .filter(|name| !name.is_empty() && !has(&program, name))
        .sorted();
    match opened {
        Ok(library) => Ok((library, lacking.filter(|name| !has(library, name)).map(str::to_owned).collect())),
        Err(error) => {
            // Its other libraries may provide the rest.
            let of_tensorflow = lacking
                .filter(|name| ["TF_", "TFE_", "10tensorflow", "3tsl"].iter().any(|part| name.contains(part)))
                .collect_vec();
            let listed = match of_tensorflow.as_slice() {
                [] => String::new(),
                names => {
                    format!(". It imports what only TensorFlow has ({}), so run it there", words::first_of(names, 20))
                }
            };
            Err(format!("it does not load: {error}{listed}"))
        }
    }
}

/// Loads a library that has nothing but this name, for the plugin's kind of machine.
fn provide(name: &str, plugin: &ElfFile64<Endianness>, scratch: &Path) -> Result<(), Box<dyn Error>> {
    const DYNAMIC_ENTRIES: usize = 7;
    let mut bytes = Vec::new();
    let mut writer = Writer::new(plugin.endian(), true, &mut bytes);
    let soname = writer.add_dynamic_string(name.as_bytes());
    // The writer wants each part named, though the loader reads no section headers.
    let _ = (
        writer.reserve_dynsym_section_index(),
        writer.reserve_dynstr_section_index(),
        writer.reserve_hash_section_index(),
        writer.reserve_dynamic_section_index(),
    );
    writer.reserve_file_header();
    writer.reserve_program_headers(3);
    writer.reserve_null_dynamic_symbol_index();
    let (symbols, strings, hash) = (writer.reserve_dynsym(), writer.reserve_dynstr()?, writer.reserve_hash(1, 1));
    let (dynamic, end) = (writer.reserve_dynamic(DYNAMIC_ENTRIES), writer.reserved_len());

    let (header, endian) = (plugin.elf_header(), plugin.endian());
    let (e_machine, e_flags) = (header.e_machine.get(endian), header.e_flags.get(endian));
    writer.write_file_header(&FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_DYN,
        e_machine,
        e_entry: 0,
        e_flags,
    })?;
    writer.write_align_program_headers();
    for (p_type, at, size, p_align) in
        [(elf::PT_LOAD, 0, end, 0x10000), (elf::PT_DYNAMIC, dynamic, end - dynamic, 8), (elf::PT_GNU_STACK, 0, 0, 16)]
    {
        writer.write_program_header(&ProgramHeader {
            p_type,
            p_flags: elf::PF_R | elf::PF_W,
            p_offset: at,
            p_vaddr: at,
            p_paddr: at,
            p_filesz: size,
            p_memsz: size,
            p_align,
        });
    }
    writer.write_null_dynamic_symbol();
    writer.write_dynstr();
    writer.write_hash(1, 1, |_| None);
    writer.write_align_dynamic();
    writer.write_dynamic_string(elf::DT_SONAME, soname)?;
    let symbol_size = size_of::<elf::Sym64<Endianness>>() as u64;
    for (tag, value) in [
        (elf::DT_SYMTAB, symbols),
        (elf::DT_SYMENT, symbol_size),
        (elf::DT_STRTAB, strings),
        (elf::DT_STRSZ, writer.dynstr_len().into()),
        (elf::DT_HASH, hash),
        (elf::DT_NULL, 0),
    ] {
        writer.write_dynamic(tag, value)?;
    }
    let path = scratch.join(name);
    fs::write(&path, bytes)?;
    Ok(open(&path, RTLD_NOW).map(drop)?)
}

//! Writes a shared library that has a name and no code, to stand in for one of TensorFlow's.

use object::{
    Endianness, elf,
    read::elf::ElfFile64,
    write::elf::{FileHeader, ProgramHeader, Writer},
};

/// The ELF file, for the plugin's kind of machine.
pub fn build(name: &str, plugin: &ElfFile64<Endianness>) -> object::write::Result<Vec<u8>> {
    const LARGEST_PAGE: u64 = 0x10000;
    const PROGRAM_HEADERS: u32 = 3;
    const DYNAMIC_ENTRIES: usize = 7;
    let mut bytes = Vec::new();
    let mut writer = Writer::new(plugin.endian(), true, &mut bytes);
    let soname = writer.add_dynamic_string(name.as_bytes());
    // The writer wants each part named, though the loader reads no section headers.
    writer.reserve_dynsym_section_index();
    writer.reserve_dynstr_section_index();
    writer.reserve_hash_section_index();
    writer.reserve_dynamic_section_index();
    writer.reserve_file_header();
    writer.reserve_program_headers(PROGRAM_HEADERS);
    writer.reserve_null_dynamic_symbol_index();
    let symbols = writer.reserve_dynsym();
    let strings = writer.reserve_dynstr()?;
    let hash = writer.reserve_hash(1, 1);
    let dynamic = writer.reserve_dynamic(DYNAMIC_ENTRIES);
    let end = writer.reserved_len();

    writer.write_file_header(&FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_DYN,
        e_machine: plugin.elf_header().e_machine.get(plugin.endian()),
        e_entry: 0,
        e_flags: plugin.elf_header().e_flags.get(plugin.endian()),
    })?;
    writer.write_align_program_headers();
    for (p_type, at, size, p_align) in [
        (elf::PT_LOAD, 0, end, LARGEST_PAGE),
        (elf::PT_DYNAMIC, dynamic, end - dynamic, 8),
        (elf::PT_GNU_STACK, 0, 0, 16),
    ] {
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
    Ok(bytes)
}

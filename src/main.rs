//! The `passlens` binary: the command line, or the child process in which a plugin runs.

#[cfg(target_os = "linux")]
#[path = "cli/code_pages.rs"]
mod code_pages;
#[cfg(target_os = "linux")]
#[path = "external/plugin/child/mod.rs"]
mod plugin_child;

/// Only the binary chooses an allocator. The library uses that of the program that loads it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    #[cfg(target_os = "linux")]
    code_pages::cache_in_large_pieces();
    #[cfg(target_os = "linux")]
    if let [first, library, folder] = &std::env::args_os().skip(1).collect::<Vec<_>>()[..]
        && first == passlens::unstable::external::plugin::protocol::ARGUMENT
    {
        return plugin_child::main(library.as_ref(), folder.as_ref());
    }
    passlens::unstable::main()
}

#[cfg(target_os = "linux")]
#[path = "external/plugin/child/mod.rs"]
mod plugin_child;

/// The library leaves the choice to its host.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    #[cfg(target_os = "linux")]
    if let [first, library, folder] = &std::env::args_os().skip(1).collect::<Vec<_>>()[..]
        && first == passlens::unstable::external::plugin::protocol::ARGUMENT
    {
        return plugin_child::main(library.as_ref(), folder.as_ref());
    }
    passlens::unstable::main()
}

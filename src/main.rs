#[cfg(target_os = "linux")]
#[path = "plugin/child/mod.rs"]
mod plugin_child;

fn main() -> std::process::ExitCode {
    #[cfg(target_os = "linux")]
    if let [first, library, folder] = &std::env::args_os().skip(1).collect::<Vec<_>>()[..]
        && first == passlens::plugin::protocol::ARGUMENT
    {
        return plugin_child::main(library.as_ref(), folder.as_ref());
    }
    passlens::cli::main()
}

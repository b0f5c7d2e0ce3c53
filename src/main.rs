fn main() -> std::process::ExitCode {
    passlens::cli::main()
}

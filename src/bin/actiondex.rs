fn main() -> std::process::ExitCode {
    actiondex::cli::main()
}

fn main() -> std::process::ExitCode {
    actiondex::cli::index_inspect()
}

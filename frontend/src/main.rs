fn main() -> std::process::ExitCode {
    ibidem::main()
}

fn main() -> std::process::ExitCode {
    remuda::main()
}

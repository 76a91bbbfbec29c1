//! The running program, for a child process to run again.

/// On Linux this still leads to the running program after an upgrade has replaced its file.
pub fn own_program() -> std::io::Result<std::path::PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

//! The `irislive` command.

/// Frames are allocated on one thread and freed on another. The system's allocator returns such memory to the kernel
/// and faults it in again, which costs a fifth of a request's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    irislive::cli::main()
}

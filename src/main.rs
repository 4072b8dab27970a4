//! The `fabricbench` command.

/// With glibc's allocator, threads that parse logs spend much of their time growing their arenas.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    fabricbench::cli::main()
}

//! The binary, and the choices for the whole process that a library must not make.

use std::process::ExitCode;
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // candle spreads large element-wise operations over threads that spin, which stalls training on a busy machine
    // and takes cores from requests. Our own layers use rayon, and this is candle's only switch.
    // SAFETY: no other thread exists yet.
    unsafe { std::env::set_var("CANDLE_NUM_THREADS", "1") };
    // The allocator returns freed memory only when it is next busy, so an idle server would keep what an upload took.
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(Duration::from_secs(1));
            mimalloc::collect(true);
        }
    });
    match regimen::run_command_line() {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever read the output, such as `head`, has had enough.
        Err(error) if error.chain().any(is_broken_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn is_broken_pipe(cause: &(dyn std::error::Error + 'static)) -> bool {
    cause.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}

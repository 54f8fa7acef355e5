//! Files, output and the progress bar, for commands that run without a server.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::{Context, ensure};
use atomic_write_file::AtomicWriteFile;
use indicatif::{ProgressBar, ProgressStyle};

use crate::limits;
use crate::models::Model;
use crate::progress::Progress;

pub fn read_file(path: &Path, most: usize) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(most as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() <= most, "{} is larger than {} MiB, the limit", path.display(), most >> 20);
    Ok(bytes)
}

pub fn read_text(path: &Path) -> anyhow::Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_model(path: &Path) -> anyhow::Result<Model> {
    Model::load(&read_file(path, limits::CHECKPOINT_BYTES)?).with_context(|| format!("cannot open {}", path.display()))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A private file that gets its name when it is committed. On Linux it has none until then, so a kill leaves nothing.
pub fn draft_of(path: &Path) -> anyhow::Result<AtomicWriteFile> {
    let mut options = AtomicWriteFile::options();
    #[cfg(unix)]
    {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        atomic_write_file::unix::OpenOptionsExt::preserve_mode(&mut options, false);
    }
    let draft = std::fs::create_dir_all(folder_of(path)).and_then(|()| options.open(path));
    draft.with_context(|| format!("cannot write {}", path.display()))
}

/// Writes all of a file or none of it, for its owner alone to read.
pub fn write_private_file(path: &Path, content: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let mut draft = draft_of(path)?;
    draft
        .write_all(content.as_ref())
        .and_then(|()| draft.commit())
        .with_context(|| format!("cannot write {}", path.display()))
}

/// For files that hold no records. A container's user must be able to read them.
pub fn write_file(path: &Path, content: impl AsRef<[u8]>) -> anyhow::Result<()> {
    write_private_file(path, content).and_then(|()| set_mode(path, 0o644))
}

/// Does nothing where files have no modes.
pub fn set_mode(path: &Path, mode: u32) -> anyhow::Result<()> {
    #[cfg(unix)]
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
        .with_context(|| format!("cannot set who may read {}", path.display()))?;
    Ok(())
}

/// Unlike `println!`, does not panic when the reader has gone.
pub fn print(text: &str) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

/// Runs `work` with a progress bar, which shows only on a terminal.
pub fn with_bar<T>(label: &str, work: impl FnOnce(&Progress) -> T) -> T {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {elapsed}").expect("the template is valid");
    let (bar, progress) =
        (ProgressBar::new(1_000).with_style(style).with_message(label.to_owned()), &Progress::default());
    let (working, finished) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while finished.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                bar.set_position((1_000.0 * progress.done()) as u64);
            }
            bar.finish_and_clear();
        });
        let _working = working;
        work(progress)
    })
}

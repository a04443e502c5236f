//! Where an uploaded clip waits to be read.

use std::fs::File;

/// A seekable file that has no name and vanishes when it is closed. On Linux it lives in memory, never on disk.
pub fn memory_file() -> std::io::Result<File> {
    #[cfg(target_os = "linux")]
    return memfile::MemFile::create_default("irislive-clip").map(memfile::MemFile::into_file);
    #[cfg(not(target_os = "linux"))]
    return tempfile::tempfile();
}

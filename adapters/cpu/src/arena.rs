//! The one sparse memory file that holds all device memory, so that another process can map any of
//! it, and no piece needs a file descriptor of its own.
//!
//! A plain allocation lies at the offset that equals its address. Pieces of physical memory lie
//! above all addresses, each at an offset that is never used again.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::mapping;

const FIRST_PIECE: u64 = 1 << 57;
const FILE_BYTES: u64 = 1 << 62;

pub struct Arena {
    pub file: File,
    /// The process that made it. A forked child shares the file, and must leave it alone.
    pub process: u32,
    next_piece: AtomicU64,
    /// Pieces that this process has released, and that an importer still holds.
    imported_elsewhere: Mutex<Vec<Range<u64>>>,
}

impl Arena {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            file: mapping::memory_file(c"urox-device", FILE_BYTES)?,
            process: std::process::id(),
            next_piece: AtomicU64::new(FIRST_PIECE),
            imported_elsewhere: Mutex::default(),
        })
    }

    /// Sets aside a piece of zeros.
    pub fn add_piece(&self, bytes: u64) -> io::Result<Range<u64>> {
        self.reclaim();
        let after = |start: u64| start.checked_add(bytes).filter(|&end| end <= FILE_BYTES);
        let start = self.next_piece.fetch_update(Relaxed, Relaxed, after).map_err(|_| io::ErrorKind::FileTooLarge)?;
        Ok(start..start + bytes)
    }

    /// Gives a piece's memory back to the system, now or when its last importer has let go.
    pub fn release_piece(&self, piece: Range<u64>) {
        if self.process == std::process::id() {
            self.imported_elsewhere.lock().push(piece);
            self.reclaim();
        }
    }

    /// Opens the file anew for an importer. The file's position says where the piece starts. Its lock
    /// on the piece lasts until its last copy and mapping are gone, in whichever process.
    pub fn export_piece(&self, piece: &Range<u64>) -> io::Result<File> {
        let mut file =
            File::options().read(true).write(true).open(format!("/proc/self/fd/{}", self.file.as_raw_fd()))?;
        file.seek(SeekFrom::Start(piece.start))?;
        lock(&file, libc::F_OFD_SETLK, libc::F_RDLCK, piece)?;
        Ok(file)
    }

    /// Where the piece starts that an exported file stands for. Any other file is one whole piece.
    pub fn start_of_export(mut file: &File) -> io::Result<u64> {
        if file.metadata()?.len() == FILE_BYTES { file.stream_position() } else { Ok(0) }
    }

    fn reclaim(&self) {
        let is_unlocked = |piece: &mut Range<u64>| {
            // Where locks do not work, nothing was exported.
            lock(&self.file, libc::F_OFD_GETLK, libc::F_WRLCK, piece).unwrap_or(libc::F_UNLCK) == libc::F_UNLCK
        };
        for piece in self.imported_elsewhere.lock().extract_if(.., is_unlocked) {
            let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
            // SAFETY: it takes no pointer, and nobody has the piece mapped.
            unsafe { libc::fallocate(self.file.as_raw_fd(), mode, piece.start as _, (piece.end - piece.start) as _) };
        }
    }
}

/// Sets or tests a lock on a range, and returns the kind of lock that the system answers with.
fn lock(file: &File, command: libc::c_int, kind: libc::c_int, range: &Range<u64>) -> io::Result<libc::c_int> {
    let mut lock = libc::flock {
        l_type: kind as _,
        l_whence: libc::SEEK_SET as _,
        l_start: range.start as _,
        l_len: (range.end - range.start) as _,
        l_pid: 0,
    };
    // SAFETY: these commands take a pointer to a live `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &mut lock) } {
        0 => Ok(lock.l_type.into()),
        _ => Err(io::Error::last_os_error()),
    }
}

//! The trace's file. After every write it is whole JSON: each batch brings the closing lines along,
//! and the next one overwrites them.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, OFlags, fcntl_setfl, flock};
use rustix::io::Errno;

use super::Report;
use super::format::{self, Formatter};
use crate::{Error, Result, ensure, error, log};

/// A program that makes this much text in calls has done work, even with no command.
const MOST_HELD_BYTES: usize = 4 << 20;

pub(super) struct TraceFile {
    path: PathBuf,
    /// `None` until there is work to write.
    file: Option<File>,
    is_regular: bool,
    has_work: bool,
    /// Where the closing lines begin.
    length: u64,
    failure: Option<Error>,
}

impl TraceFile {
    /// Replaces the file, unless another tracer is writing it.
    pub(super) fn create(path: &Path) -> Result<Self> {
        let mut trace = Self::on_first_command(path)?;
        let file = open(path, OpenOptions::new().create(true)).map_err(|cause| trace.io_error(&cause))?;
        trace.adopt(file)?;
        trace.has_work = true;
        Ok(trace)
    }

    /// Makes no file until there is a command, and then overwrites none.
    pub(super) fn on_first_command(path: &Path) -> Result<Self> {
        // The program may change its directory before then.
        let path = std::path::absolute(path).map_err(|cause| error!(Io, "{path:?} cannot hold a trace: {cause}"))?;
        Ok(Self { path, file: None, is_regular: false, has_work: false, length: 0, failure: None })
    }

    pub(super) fn path(&self) -> Option<PathBuf> {
        self.file.as_ref().map(|_| self.path.clone())
    }

    pub(super) fn failure(&self) -> Option<Error> {
        self.failure.clone()
    }

    pub(super) fn note_work(&mut self) {
        self.has_work = true;
    }

    /// Writes out the formatter's lines, and returns how many records were lost instead.
    pub(super) fn append(&mut self, lines: &mut Formatter, report: &Report, is_last: bool) -> u64 {
        self.has_work |= lines.text.len() > MOST_HELD_BYTES;
        if !self.has_work || lines.text.is_empty() && self.length > 0 && !is_last {
            return 0;
        }
        if self.failure.is_none()
            && let Err(error) = self.write(&mut lines.text, &format::tail(report, 0, is_last), is_last)
        {
            log!(Error, "{error}; the program goes on, and later records are lost");
            self.failure = Some(error);
        }
        lines.text.clear();
        let records = std::mem::take(&mut lines.records);
        if self.failure.is_none() {
            return 0;
        }
        if let Some(file) = self.file.as_ref().filter(|_| self.is_regular && self.length > 0) {
            // These bytes were the file's before, so even a full disk takes them.
            let tail = format::tail(report, records, is_last);
            _ = file.write_all_at(tail.as_bytes(), self.length).and(file.set_len(self.length + tail.len() as u64));
        }
        records
    }

    fn write(&mut self, text: &mut String, tail: &str, is_last: bool) -> Result<()> {
        if self.file.is_none() {
            let file = self.open_unused().map_err(|cause| self.io_error(&cause))?;
            self.adopt(file)?;
        }
        if self.length == 0 {
            text.insert_str(0, &format::head());
        }
        let body = text.len() as u64;
        if self.is_regular || is_last {
            text.push_str(tail);
        }
        match self.file.as_ref() {
            Some(file) if self.is_regular => file.write_all_at(text.as_bytes(), self.length),
            Some(mut pipe) => pipe.write_all(text.as_bytes()),
            None => Ok(()),
        }
        .map_err(|cause| self.io_error(&cause))?;
        self.length += body;
        Ok(())
    }

    /// Tries `NAME.json`, then `NAME-PID.json`, `NAME-PID-2.json` and so on.
    fn open_unused(&mut self) -> io::Result<File> {
        let asked = self.path.clone();
        if asked.metadata().is_ok_and(|found| !found.is_file()) {
            return open(&asked, &mut OpenOptions::new());
        }
        for attempt in 1.. {
            match open(&self.path, OpenOptions::new().create_new(true)) {
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
                opened if attempt == 1 => return opened,
                opened => {
                    return opened.inspect(|_| log!(Warn, "{asked:?} exists, so this trace is in {:?}", self.path));
                }
            }
            let mut name = asked.file_stem().unwrap_or_default().to_owned();
            name.push(format!("-{}", std::process::id()));
            if attempt > 1 {
                name.push(format!("-{attempt}"));
            }
            name.extend(asked.extension().into_iter().flat_map(|extension| [".".as_ref(), extension]));
            self.path = asked.with_file_name(name);
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }

    fn adopt(&mut self, file: File) -> Result<()> {
        self.is_regular = file.metadata().is_ok_and(|found| found.is_file());
        // Only the opening was not to block.
        _ = fcntl_setfl(&file, OFlags::empty());
        let is_taken =
            self.is_regular && flock(&file, FlockOperation::NonBlockingLockExclusive) == Err(Errno::WOULDBLOCK);
        ensure!(!is_taken, InvalidOperation, "another tracer is writing {:?}", self.path);
        if self.is_regular {
            file.set_len(0).map_err(|cause| self.io_error(&cause))?;
        }
        self.file = Some(file);
        Ok(())
    }

    fn io_error(&self, cause: &io::Error) -> Error {
        error!(Io, "the trace {:?} could not be written: {cause}", self.path)
    }
}

impl Drop for TraceFile {
    fn drop(&mut self) {
        if let Some(file) = &self.file {
            // A forked child shares the lock, so closing would not free it.
            _ = flock(file, FlockOperation::Unlock);
        }
    }
}

/// A pipe with no reader is an error, not a wait.
fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.write(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(path)
}

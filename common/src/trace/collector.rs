//! The tracer's thread: it waits for commands' times, and writes every record.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::file::TraceFile;
use super::format::{Formatter, Span};
use super::{Report, Session, Unfinished};
use crate::Result;
use crate::base::intake::{CommandRecord, Record, Status};
use crate::base::time;
use crate::lifecycle::ExitGuard;

// In a model no time passes.
const PAUSE: Duration = Duration::from_millis(if cfg!(loom) { 0 } else { 4 });
const PAUSE_WHILE_STOPPING: Duration = Duration::from_micros(if cfg!(loom) { 0 } else { 200 });
/// The most unfinished commands that are waited for. Further ones count as lost.
const MOST_PENDING: usize = 1 << 18;
/// A stream with no work is forgotten after this long.
const BACKLOG_MEMORY: u64 = 1_000_000_000;

#[derive(Default)]
struct Backlog {
    commands: VecDeque<CommandRecord>,
    last_end: u64,
}

struct Collector {
    file: TraceFile,
    text: Formatter,
    backlogs: BTreeMap<u64, Backlog>,
    pending: usize,
    report: Report,
}

pub(super) fn run(session: &Session, file: TraceFile) {
    let mut collector =
        Collector { file, text: Formatter::new(), backlogs: BTreeMap::new(), pending: 0, report: Report::default() };
    let (mut batch, mut pause) = (Vec::new(), PAUSE);
    loop {
        collector.write(session, false);
        let status = session.channel.take(&mut batch, pause, collector.pending == 0);
        let Some(_exit_guard) = ExitGuard::begin() else { return };
        collector.absorb(&mut batch, &status);
        if status.stop_at.is_some() {
            // Published before any driver call, any of which may stall.
            session.report.lock().unfinished = collector.unfinished().take(64).map(Unfinished::of).collect();
            pause = PAUSE_WHILE_STOPPING;
        }
        collector.harvest();
        if status.stop_at.is_some_and(|stop_at| status.is_final && collector.pending == 0 || time::now() >= stop_at) {
            break;
        }
        #[cfg(loom)]
        crate::base::sync::yield_now();
    }
    let status = session.channel.close(&mut batch);
    collector.absorb(&mut batch, &status);
    collector.abandon();
    collector.write(session, true);
    drop(collector);
    session.channel.finish();
}

impl Collector {
    fn absorb(&mut self, batch: &mut Vec<Record>, status: &Status) {
        self.report.lost += status.lost;
        for record in batch.drain(..) {
            match record {
                Record::Call(call) => {
                    self.report.calls += 1;
                    self.text.call(&call);
                }
                Record::Command(_) if self.pending >= MOST_PENDING => self.report.lost += 1,
                Record::Command(command) => {
                    self.pending += 1;
                    self.file.note_work();
                    self.backlogs.entry(command.stream).or_default().commands.push_back(command);
                }
                Record::Pool(pool) => self.text.pool(&pool),
            }
        }
    }

    /// Writes the commands that have ended.
    fn harvest(&mut self) {
        let now = time::now();
        self.backlogs.retain(|&stream, backlog| {
            let ended = backlog.ended();
            // Measuring and dropping take locks that launches need too. Each is done in one rush, so
            // that those locks do not travel between two cores for every command.
            let span_of = |command: &CommandRecord| {
                let span = match measure(command, backlog.last_end) {
                    Ok((start, end)) => Span::Ran(start, end),
                    Err(error) => Span::Failed(command.submitted.max(backlog.last_end), error),
                };
                backlog.last_end = span.end();
                span
            };
            let spans: Vec<Span> = backlog.commands.range(..ended).map(span_of).collect();
            backlog.commands.iter().zip(&spans).for_each(|(command, span)| self.text.command(command, span));
            backlog.commands.drain(..ended);
            self.report.commands += ended as u64;
            self.pending -= ended;
            let is_kept = !backlog.commands.is_empty() || now < backlog.last_end + BACKLOG_MEMORY;
            if !is_kept {
                self.text.forget(stream);
            }
            is_kept
        });
    }

    fn unfinished(&self) -> impl Iterator<Item = &CommandRecord> {
        self.backlogs.values().flat_map(|backlog| &backlog.commands)
    }

    /// Writes the commands that have not ended, as such.
    fn abandon(&mut self) {
        self.report.unfinished = self.unfinished().map(Unfinished::of).collect();
        for backlog in self.backlogs.values() {
            for command in &backlog.commands {
                self.text.command(command, &Span::Unfinished(command.submitted.max(backlog.last_end)));
            }
        }
    }

    fn write(&mut self, session: &Session, is_last: bool) {
        self.report.lost += self.file.append(&mut self.text, &self.report, is_last);
        self.report.path = self.file.path();
        self.report.failure = self.file.failure();
        let mut published = session.report.lock();
        let unfinished = std::mem::take(if is_last { &mut self.report.unfinished } else { &mut published.unfinished });
        *published = Report { unfinished, ..self.report.clone() };
    }
}

impl Backlog {
    /// How many commands have ended or failed, and can be put on the host's clock.
    fn ended(&mut self) -> usize {
        let commands = self.commands.make_contiguous();
        // One with no event has ended when the timed one before it has.
        let has_ended = |count: usize| {
            let timing = commands[..count].iter().rev().find_map(|command| command.timing.as_ref());
            timing.is_none_or(|timing| timing.has_ended())
        };
        if has_ended(commands.len()) {
            return commands.len();
        }
        let (mut ended, mut running) = (0, if has_ended(1) { commands.len() } else { 1 });
        while running - ended > 1 {
            let middle = ended.midpoint(running);
            *(if has_ended(middle) { &mut ended } else { &mut running }) = middle;
        }
        ended
    }
}

/// Whatever the clocks say, a command follows its submission and its stream's last command.
fn measure(command: &CommandRecord, last_end: u64) -> Result<(u64, u64)> {
    let timing = command.timing.as_ref().ok_or_else(|| crate::error!(Driver, "the driver would not time it"))?;
    let ((started, ended), earliest) = (timing.measure()?, command.submitted.max(last_end));
    let started = started.unwrap_or(earliest);
    Ok((started.max(earliest), ended.max(started).max(earliest)))
}

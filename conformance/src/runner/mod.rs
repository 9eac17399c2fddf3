//! The runner. Tests run one after another in a worker process, which is replaced after a failure,
//! a crash or a hang. So each costs one test, and a GPU starts up only once.

mod report;
mod skips;
mod supervisor;
mod worker;

use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use clap::Parser;

use crate::case::Test;
use crate::{Adapter, Case};
use report::{Record, Report, Verdict};
use supervisor::Supervisor;

/// The exit status of a child whose test is skipped.
pub(crate) const SKIPPED: u8 = 77;

/// Runs the conformance suite.
#[derive(Parser)]
#[command(name = "urox-conformance")]
struct Options {
    /// Run only the tests whose names contain one of these
    filter: Vec<String>,
    /// Test this adapter, and fail if it has no device [default: each that has a device]
    #[arg(long, value_name = "NAME")]
    adapter: Vec<String>,
    /// Leave out the tests whose names contain this
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
    /// Let a test be skipped if the reason contains this, although the adapter does not expect it
    #[arg(long, value_name = "TEXT")]
    allow_skip: Vec<String>,
    /// Fail a test that is skipped for a reason that contains this, although the adapter expects it
    #[arg(long, value_name = "TEXT")]
    forbid_skip: Vec<String>,
    /// Print the names of the tests, and run none
    #[arg(long)]
    list: bool,
    /// Print only the tests that do not pass
    #[arg(long, short)]
    quiet: bool,
    /// Also print what passing tests print, such as the figures of a soak
    #[arg(long)]
    show_output: bool,
    /// The seed of the first round; each further round adds one
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Run each test this many times. Rounds after the first are shuffled
    #[arg(long, value_name = "ROUNDS", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Keep each randomised test going for this long
    #[arg(long, value_name = "SECONDS")]
    soak: Option<u32>,
    /// Fail a test that takes longer than this, besides its soak
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Write the results to a file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[arg(long, hide = true)]
    worker: bool,
    #[arg(long, hide = true)]
    role: Option<String>,
}

impl Options {
    fn selects(&self, test: &Test) -> bool {
        let matches = |texts: &[String]| texts.iter().any(|text| test.name.contains(text));
        (self.filter.is_empty() || matches(&self.filter)) && !matches(&self.skip)
    }

    fn case(&self, adapter: Adapter, name: &str, seed: u64) -> Case {
        let soak = self.soak.map(|seconds| Duration::from_secs(seconds.into()));
        Case { adapter, name: name.to_owned(), seed, soak, role: self.role.clone() }
    }
}

/// The `main` of a program that tests these adapters. It reads the command line.
pub fn run(adapters: &[Adapter]) -> ExitCode {
    run_tests(adapters, crate::cases::all())
}

/// The same, with tests of the caller's own in place of the suite.
pub fn run_tests(adapters: &[Adapter], tests: Vec<Test>) -> ExitCode {
    let options = Options::parse();
    let outcome = choose(adapters, &options.adapter).and_then(|chosen| match options.role {
        Some(_) => Ok(worker::run_child(chosen[0], &tests, &options)),
        None if options.worker => worker::serve(chosen[0], &tests, &options).map(|()| ExitCode::SUCCESS),
        None => supervise(&chosen, &tests, &options),
    });
    outcome.unwrap_or_else(|error| {
        eprintln!("urox-conformance: {error}");
        ExitCode::from(2)
    })
}

fn choose(adapters: &[Adapter], names: &[String]) -> std::io::Result<Vec<Adapter>> {
    let known: Vec<_> = adapters.iter().map(|adapter| adapter.name).collect();
    match names.iter().find(|name| !known.contains(&name.as_str())) {
        Some(name) => Err(std::io::Error::other(format!("there is no adapter {name:?}; try {}", known.join(", ")))),
        None => Ok(adapters.iter().filter(|it| names.is_empty() || names.contains(&it.name.into())).copied().collect()),
    }
}

fn supervise(adapters: &[Adapter], tests: &[Test], options: &Options) -> std::io::Result<ExitCode> {
    let names: Vec<&str> = tests.iter().filter(|test| options.selects(test)).map(|test| &*test.name).collect();
    if names.is_empty() {
        return Err(std::io::Error::other("no test matches; --list names them all"));
    }
    let mut expected = adapters.iter().flat_map(|adapter| adapter.expected_failures);
    if let Some((name, _)) = expected.find(|(name, _)| tests.iter().all(|test| test.name != *name)) {
        return Err(std::io::Error::other(format!("the expected failure {name:?} names no test")));
    }
    if options.list {
        return report::say(&names.join("\n")).map(|()| ExitCode::SUCCESS);
    }
    let mut report = Report::new(options.quiet, options.junit.as_deref())?;
    for &adapter in adapters {
        let mut supervisor = Supervisor::new(adapter, options);
        match supervisor.start()? {
            Ok(device) => report::say(&format!("{}: {device}", adapter.name))?,
            Err(reason) => {
                report.not_run(adapter.name, &reason, !options.adapter.is_empty())?;
                continue;
            }
        }
        for round in 0..options.repeat {
            let seed = options.seed.wrapping_add(round.into());
            for name in if round == 0 { names.clone() } else { shuffled(&names, seed) } {
                let start = Instant::now();
                let (verdict, output) = supervisor.run(name, seed)?;
                let verdict = expecting(adapter, options, name, verdict);
                report.add(Record {
                    adapter: adapter.name,
                    test: name.into(),
                    seed,
                    verdict,
                    took: start.elapsed(),
                })?;
                if options.show_output {
                    output.lines().try_for_each(|line| report::say(&format!("      {line}")))?;
                }
            }
        }
        if let Some(complaint) = supervisor.stop()? {
            let (verdict, seed) = (Verdict::Failed(complaint), options.seed);
            report.add(Record { adapter: adapter.name, test: "exit".into(), seed, verdict, took: Duration::ZERO })?;
        }
    }
    report.finish()
}

fn shuffled<'a>(names: &[&'a str], seed: u64) -> Vec<&'a str> {
    let (mut names, mut random) = (names.to_vec(), crate::Random::new(seed));
    names.sort_by_cached_key(|_| random.bits());
    names
}

fn expecting(adapter: Adapter, options: &Options, name: &str, verdict: Verdict) -> Verdict {
    if let Verdict::Skipped(text) = &verdict
        && !skips::is_expected(adapter, options, text)
    {
        return Verdict::Failed(format!("it was skipped, which is not expected here (see --allow-skip): {text}"));
    }
    let Some((_, reason)) = adapter.expected_failures.iter().find(|(test, _)| *test == name) else { return verdict };
    match verdict {
        Verdict::Passed => Verdict::Failed(format!("it passed, but is listed as an expected failure: {reason}")),
        Verdict::Failed(_) => Verdict::FailedAsExpected((*reason).to_owned()),
        other => other,
    }
}

/// A command that starts this program again, for one adapter.
pub(crate) fn this_program(adapter: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap_or_else(|_| "/proc/self/exe".into()));
    command.args(["--adapter", adapter]);
    command
}

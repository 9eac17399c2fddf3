//! What a test is, what it is given, and how it ends.

use std::any::Any;
use std::panic::Location;
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use urox_common::driver::Driver;
use urox_common::{Error, ErrorKind, Result, settings};

use crate::client::{CClient, Client, Via};
use crate::fixture::SharedDevice;
use crate::{Fixture, Random};

/// An adapter to test.
#[derive(Clone, Copy, Debug)]
pub struct Adapter {
    pub(crate) name: &'static str,
    pub(crate) open: fn() -> Result<Box<dyn Driver>>,
    pub(crate) expected_failures: &'static [(&'static str, &'static str)],
    pub(crate) expected_skips: Option<&'static [(&'static str, &'static str)]>,
}

impl Adapter {
    /// The adapter of that name, which `open` opens.
    pub const fn new(name: &'static str, open: fn() -> Result<Box<dyn Driver>>) -> Self {
        Self { name, open, expected_failures: &[], expected_skips: None }
    }

    /// Names the tests that it is known to fail, each with the reason. They still run, and one that
    /// passes is an error.
    pub const fn expecting_failures(self, expected_failures: &'static [(&'static str, &'static str)]) -> Self {
        Self { expected_failures, ..self }
    }

    /// Lists what its tests may lack, each as the first words given to [`skip`] and with the reason.
    /// Any other skip is then a failure, unless it is for a capability that the adapter does not promise.
    pub const fn expecting_skips(self, expected_skips: &'static [(&'static str, &'static str)]) -> Self {
        Self { expected_skips: Some(expected_skips), ..self }
    }

    /// Its driver, opened at the first call. A process tests one adapter only.
    pub(crate) fn driver(&self) -> Result<&'static dyn Driver> {
        static DRIVER: OnceLock<Result<Box<dyn Driver>>> = OnceLock::new();
        DRIVER.get_or_init(self.open).as_deref().map_err(Error::clone)
    }
}

/// How a test ends. It may also panic, which fails it.
pub type Outcome<T = ()> = Result<T, Stop>;

/// Why a test did not pass. `?` turns any error into a failure that names the line, but
/// `Unavailable`, as for a missing compiler, into a skip, which the runner fails unless it is expected.
#[derive(Debug)]
pub enum Stop {
    /// The device lacks what is named.
    Skip(String),
    /// It failed for this reason.
    Fail(String),
}

impl<E: std::error::Error + 'static> From<E> for Stop {
    #[track_caller]
    fn from(error: E) -> Self {
        match (&error as &dyn Any).downcast_ref::<Error>().map(Error::kind) {
            Some(ErrorKind::Unavailable) => Self::Skip(error.to_string()),
            _ => Self::Fail(format!("{}: {error}", Location::caller())),
        }
    }
}

/// Ends a test that cannot run without `missing`.
pub fn skip<T>(missing: impl std::fmt::Display) -> Outcome<T> {
    Err(Stop::Skip(format!("needs {missing}")))
}

/// One run of one test.
#[derive(Clone, Debug)]
pub struct Case {
    pub(crate) adapter: Adapter,
    pub(crate) name: String,
    pub(crate) seed: u64,
    pub(crate) soak: Option<Duration>,
    pub(crate) role: Option<String>,
}

impl Case {
    /// The name of the adapter under test.
    pub fn adapter(&self) -> &'static str {
        self.adapter.name
    }

    /// A generator that starts from this run's seed.
    pub fn random(&self) -> Random {
        Random::new(self.seed)
    }

    /// How long a randomised test should go on, if `--soak` was given.
    pub fn soak(&self) -> Option<Duration> {
        self.soak
    }

    /// Skips the test if pooling is off, as it is for a memory checker.
    pub fn need_pooling(&self) -> Outcome {
        match settings::try_read("UROX_POOL_KEEP", settings::parse_size) {
            Ok(Some(0)) => skip("pooling, which UROX_POOL_KEEP=0 turns off"),
            _ => Ok(()),
        }
    }

    /// What [`Case::child`] named this process; `None` in the test's first process.
    pub fn role(&self) -> Option<&str> {
        self.role.as_deref()
    }

    /// A command that runs this same test in a new process, in which [`Case::role`] is `role`. That
    /// process prints nothing of its own and exits with 0 if the test passes there.
    pub fn child(&self, role: &str) -> Command {
        let mut command = crate::runner::this_program(self.adapter.name);
        command.args(["--role", role, "--seed", &self.seed.to_string(), &self.name]).stdin(Stdio::null());
        command
    }

    /// Runs a [`Case::child`] to its end, and fails unless that passes.
    pub fn run_child(&self, command: &mut Command) -> Outcome<Output> {
        let output = command.output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        match output.status.code() {
            Some(0) => Ok(output),
            Some(code) if code == i32::from(crate::runner::SKIPPED) => Err(Stop::Skip(said.trim().to_owned())),
            _ => Err(Stop::Fail(format!("a child ended with {}: {said}", output.status))),
        }
    }
}

/// A test by its full name.
pub struct Test {
    pub(crate) name: String,
    pub(crate) body: Box<dyn Fn(&Case) -> Outcome>,
}

impl Test {
    /// A test of the Rust API, named `topic::name`.
    pub fn new(name: impl Into<String>, body: fn(&Fixture) -> Outcome) -> Self {
        Self { name: name.into(), body: Box::new(move |case| Fixture::with(case, body)) }
    }
}

/// What a test function can take as its parameter.
pub(crate) trait Setting: Sized + 'static {
    fn add(tests: &mut Vec<Test>, name: String, body: fn(&Self) -> Outcome);
}

impl Setting for Case {
    fn add(tests: &mut Vec<Test>, name: String, body: fn(&Self) -> Outcome) {
        tests.push(Test { name, body: Box::new(body) });
    }
}

impl Setting for Fixture {
    fn add(tests: &mut Vec<Test>, name: String, body: fn(&Self) -> Outcome) {
        tests.push(Test::new(name, body));
    }
}

impl Setting for SharedDevice {
    fn add(tests: &mut Vec<Test>, name: String, body: fn(&Self) -> Outcome) {
        tests.push(Test { name, body: Box::new(move |case| SharedDevice::with(case, body)) });
    }
}

impl Setting for Client {
    fn add(tests: &mut Vec<Test>, name: String, body: fn(&Self) -> Outcome) {
        for (via, suffix) in [(Via::Rust, "rust"), (Via::C, "c")] {
            let body = Box::new(move |case: &Case| Client::with(case, via, body));
            tests.push(Test { name: format!("{name}@{suffix}"), body });
        }
    }
}

impl Setting for CClient {
    fn add(tests: &mut Vec<Test>, name: String, body: fn(&Self) -> Outcome) {
        tests.push(Test { name: format!("{name}@c"), body: Box::new(move |case| CClient::with(case, body)) });
    }
}

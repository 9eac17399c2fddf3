//! Results: as lines, as a table of adapters side by side, and as JUnit XML.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

#[derive(Debug)]
pub(super) enum Verdict {
    Passed,
    Failed(String),
    Skipped(String),
    /// It counts as skipped, since it shows nothing to work.
    FailedAsExpected(String),
}

pub(super) struct Record {
    pub(super) adapter: &'static str,
    pub(super) test: String,
    pub(super) seed: u64,
    pub(super) verdict: Verdict,
    pub(super) took: Duration,
}

impl Record {
    fn topic(&self) -> &str {
        self.test.split("::").next().unwrap_or_default()
    }
}

pub(super) struct Report {
    records: Vec<Record>,
    is_quiet: bool,
    junit: Option<File>,
    lacks_a_named_adapter: bool,
}

/// Prints a line. Unlike `println!`, it does not panic on a closed pipe.
pub(super) fn say(line: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}

impl Report {
    pub(super) fn new(is_quiet: bool, junit: Option<&Path>) -> io::Result<Self> {
        let create = |path| File::create(path).map_err(|error| io::Error::other(format!("{path:?}: {error}")));
        Ok(Self { records: Vec::new(), is_quiet, junit: junit.map(create).transpose()?, lacks_a_named_adapter: false })
    }

    pub(super) fn not_run(&mut self, adapter: &str, reason: &str, was_named: bool) -> io::Result<()> {
        self.lacks_a_named_adapter |= was_named;
        say(&format!("{adapter}: not run: {reason}"))
    }

    pub(super) fn add(&mut self, record: Record) -> io::Result<()> {
        let Record { test, seed, took, .. } = &record;
        match &record.verdict {
            Verdict::Passed if self.is_quiet => Ok(()),
            Verdict::Passed => say(&format!("pass  {test} ({} ms)", took.as_millis())),
            Verdict::Skipped(reason) => say(&format!("skip  {test}: {reason}")),
            Verdict::FailedAsExpected(reason) => say(&format!("xfail {test}: {reason}")),
            Verdict::Failed(reason) => {
                say(&format!("FAIL  {test} (seed {seed}): {}", reason.replace('\n', "\n      ")))
            }
        }?;
        self.records.push(record);
        Ok(())
    }

    pub(super) fn finish(self) -> io::Result<ExitCode> {
        if let Some(mut file) = self.junit.as_ref() {
            file.write_all(self.junit().as_bytes())?;
        }
        if self.adapters().len() > 1 {
            say(&self.table())?;
        }
        for record in self.records.iter().filter(|record| matches!(record.verdict, Verdict::Failed(_))) {
            say(&format!("failed: --adapter {} --seed {} {}", record.adapter, record.seed, record.test))?;
        }
        let mut idle_adapters = self.adapters();
        idle_adapters.retain(|adapter| {
            let mut records = self.records.iter().filter(|record| record.adapter == *adapter);
            records.all(|record| matches!(record.verdict, Verdict::Skipped(_)))
        });
        for adapter in &idle_adapters {
            say(&format!("failed: --adapter {adapter}: every test was skipped"))?;
        }
        let [passed, failed, skipped] = self.count(|_| true);
        say(&format!("{passed} passed, {failed} failed, {skipped} skipped"))?;
        let is_good =
            failed == 0 && idle_adapters.is_empty() && !self.records.is_empty() && !self.lacks_a_named_adapter;
        Ok(if is_good { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Passed, failed and skipped.
    fn count(&self, is_wanted: impl Fn(&Record) -> bool) -> [usize; 3] {
        let mut counts = [0; 3];
        for record in self.records.iter().filter(|record| is_wanted(record)) {
            counts[match record.verdict {
                Verdict::Passed => 0,
                Verdict::Failed(_) => 1,
                Verdict::Skipped(_) | Verdict::FailedAsExpected(_) => 2,
            }] += 1;
        }
        counts
    }

    fn adapters(&self) -> Vec<&str> {
        distinct(self.records.iter().map(|record| record.adapter))
    }

    fn table(&self) -> String {
        let adapters = self.adapters();
        let row = |title: &str, cell: &dyn Fn(&str) -> String| {
            adapters.iter().fold(format!("\n{title:<24}"), |row, adapter| format!("{row}{:>14}", cell(adapter)))
        };
        let mut table = row("passed/failed/skipped", &str::to_owned);
        for topic in distinct(self.records.iter().map(Record::topic)) {
            table += &row(topic, &|adapter| {
                let counts = self.count(|record| record.adapter == adapter && record.topic() == topic);
                counts.map(|count| count.to_string()).join("/")
            });
        }
        table + "\n"
    }

    fn junit(&self) -> String {
        let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
        for adapter in self.adapters() {
            let [passed, failed, skipped] = self.count(|record| record.adapter == adapter);
            let (name, tests) = (escape(adapter), passed + failed + skipped);
            xml +=
                &format!("<testsuite name=\"{name}\" tests=\"{tests}\" failures=\"{failed}\" skipped=\"{skipped}\">\n");
            for record in self.records.iter().filter(|record| record.adapter == adapter) {
                let detail = match &record.verdict {
                    Verdict::Passed => String::new(),
                    Verdict::Failed(why) => {
                        format!("<failure message=\"seed {}\">{}</failure>", record.seed, escape(why))
                    }
                    Verdict::Skipped(why) => format!("<skipped message=\"{}\"/>", escape(why)),
                    Verdict::FailedAsExpected(why) => {
                        format!("<skipped message=\"expected failure: {}\"/>", escape(why))
                    }
                };
                let (test, time) = (escape(&record.test), record.took.as_secs_f64());
                xml +=
                    &format!("<testcase classname=\"{name}\" name=\"{test}\" time=\"{time:.3}\">{detail}</testcase>\n");
            }
            xml += "</testsuite>\n";
        }
        xml + "</testsuites>\n"
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}

/// XML cannot hold most control characters at all.
fn escape(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

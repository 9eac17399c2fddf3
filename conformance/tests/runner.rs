//! The runner itself, through this crate's examples.

use std::process::Command;

/// Runs an example, and returns its exit code and what it printed.
fn run(example: &str, arguments: &[&str]) -> (i32, String) {
    let path = std::path::Path::new(env!("CARGO_BIN_EXE_urox-conformance")).with_file_name("examples").join(example);
    let output = Command::new(path).args(arguments).output().expect("`cargo build --examples` builds it");
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn assert_shows(printed: &str, texts: &[&str]) {
    texts.iter().for_each(|text| assert!(printed.contains(text), "{text:?} is not in:\n{printed}"));
}

#[test]
fn a_crash_or_a_hang_costs_one_test() {
    let (code, printed) = run("broken_tests", &["--adapter=cpu", "--timeout=3", "fatal::", "quick::passes"]);
    assert_shows(&printed, &["SIGABRT", "hung for 3s", "pass  quick::passes", "1 passed, 2 failed, 0 skipped"]);
    assert_eq!(code, 1);
}

#[test]
fn a_test_that_leaves_a_handle_fails() {
    assert_shows(&run("broken_tests", &["--adapter=cpu", "leak::of_a_handle"]).1, &["leaked 1 contexts"]);
}

#[test]
fn a_test_that_leaves_a_native_object_fails() {
    assert_shows(
        &run("broken_tests", &["--adapter=cpu", "leak::of_a_native"]).1,
        &["leaked 0 contexts and {Event: 1}"],
    );
}

#[test]
fn an_expected_failure_runs_and_must_fail() {
    let (code, printed) = run("broken_tests", &["--adapter=excused", "quick::panics"]);
    assert_shows(&printed, &["xfail quick::panics: it always has"]);
    assert_eq!(code, 0);
    let (code, printed) = run("broken_tests", &["--adapter=excused", "quick::passes"]);
    assert_shows(&printed, &["it passed, but is listed as an expected failure: it once did"]);
    assert_eq!(code, 1);
}

#[test]
fn an_absent_device_fails_the_run_only_if_it_was_named() {
    let (code, printed) = run("broken_tests", &["quick::skips", "plain::passes"]);
    assert_shows(&printed, &["absent: not run: it has no device", "skip  quick::skips: needs a miracle"]);
    assert_eq!((code, run("broken_tests", &["--adapter=absent", "--adapter=cpu", "plain::passes"]).0), (0, 1));
}

#[test]
fn only_an_expected_skip_passes() {
    let code_with =
        |arguments: &[&str]| run("broken_tests", &[&["--adapter=cpu", "quick::passes"], arguments].concat()).0;
    assert_eq!(code_with(&["quick::skips", "lacks::another_capability"]), 0);
    assert_eq!(code_with(&["lacks::a_promised_capability"]), 1);
    assert_eq!(code_with(&["lacks::a_tool"]), 1);
    assert_eq!(code_with(&["lacks::a_tool", "--allow-skip=compiler"]), 0);
    assert_eq!(code_with(&["quick::skips", "--forbid-skip=miracle"]), 1);
}

#[test]
fn a_run_in_which_everything_is_skipped_fails() {
    for adapter in ["--adapter=cpu", "--adapter=excused"] {
        let (code, printed) = run("broken_tests", &[adapter, "quick::skips"]);
        assert_shows(&printed, &["every test was skipped", "0 passed, 0 failed, 1 skipped"]);
        assert_eq!(code, 1);
    }
}

#[test]
fn a_round_can_be_repeated_from_its_seed() {
    let draws = |rounds: &[&str]| {
        let printed = run("broken_tests", &[&["--adapter=cpu", "--show-output", "quick::passes"], rounds].concat()).1;
        printed.lines().filter(|line| line.contains("drew")).map(str::to_owned).collect::<Vec<_>>()
    };
    let three = draws(&["--seed=5", "--repeat=3"]);
    assert!(three.len() == 3 && three[0] != three[1], "{three:?}");
    assert_eq!(draws(&["--seed=7"]), three[2..]);
}

#[test]
fn results_come_as_a_table_and_as_junit() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let printed = run("broken_tests", &["--junit", file.path().to_str().unwrap(), "quick::"]).1;
    let table: Vec<Vec<_>> = printed.lines().map(|line| line.split_whitespace().collect()).collect();
    let wanted = [vec!["passed/failed/skipped", "cpu", "excused"], vec!["quick", "1/1/1", "0/1/2"]];
    assert!(table.windows(2).any(|rows| rows == wanted), "{printed}");

    let parse = "import sys, xml.etree.ElementTree as T
for suite in T.parse(sys.argv[1]).getroot():
    print(*suite.attrib.values())
    for case in suite:
        print(case.get('name'), *[(it.tag, it.get('message'), '1 < 2 & \"so on\"' in (it.text or '')) for it in case])";
    let parsed = Command::new("python3").args(["-c", parse]).arg(file.path()).output().unwrap();
    insta::assert_snapshot!(String::from_utf8_lossy(&[parsed.stdout, parsed.stderr].concat()));
}

#[test]
fn an_outside_driver_gets_the_suite_from_one_macro() {
    let (code, printed) = run("heap_suite", &["--skip=fuzz::", "--skip=eight_threads"]);
    assert_shows(&printed, &["heap: the heap", "pass  fills::long_patterns@rust", "xfail events::", " 0 failed"]);
    assert_eq!(code, 0);
}

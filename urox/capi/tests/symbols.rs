//! The symbols of `liburox.so`. They may only grow.

use std::process::Command;

fn read(tool: &str, options: &[&str]) -> String {
    let library = std::env::current_exe().unwrap().with_file_name("liburox_capi.so");
    let output = Command::new(tool).args(options).arg(library).env("LC_ALL", "C").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn exported() -> String {
    read("nm", &["--dynamic", "--defined-only", "--format=just-symbols"])
}

#[test]
fn exported_symbols() {
    insta::assert_snapshot!(exported());
}

#[test]
fn every_call_of_the_header_is_exported_with_our_version() {
    let (header, exported) = (urox_abi::header::generate(), exported());
    let calls: Vec<_> =
        header.lines().filter_map(|line| line.strip_prefix("ur_result_t ")?.split('(').next()).collect();
    assert!(calls.contains(&"urLoaderInit"));
    for call in calls {
        assert!(exported.lines().any(|symbol| symbol == format!("{call}@@liburox.so.0")), "{call}");
    }
}

#[test]
fn it_has_its_soname_and_stays_mapped() {
    let dynamic = read("readelf", &["--dynamic"]);
    assert!(dynamic.contains("[liburox.so.0]") && dynamic.contains("NODELETE"), "{dynamic}");
}

#[test]
fn pkg_config_names_this_version() {
    let line = format!("Version: {}", env!("CARGO_PKG_VERSION"));
    assert!(include_str!("../urox.pc").lines().any(|own| own == line));
}

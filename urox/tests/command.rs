//! The `urox` command, as a user runs it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const SEARCH_PATH: &str = "UR_ADAPTERS_SEARCH_PATH";

/// An installation: the real command, beside a stand-in for an adapter file.
struct Prefix(TempDir);

impl Prefix {
    fn named(name: &str) -> Self {
        let prefix = Self(tempfile::Builder::new().prefix(name).tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        for folder in ["bin", "lib"] {
            fs::create_dir(prefix.path(folder)).unwrap();
        }
        fs::hard_link(env!("CARGO_BIN_EXE_urox"), prefix.path("bin/urox")).unwrap();
        fs::write(prefix.path("lib/libur_adapter_cuda.so.0"), "").unwrap();
        prefix
    }

    fn new() -> Self {
        Self::named("urox")
    }

    fn path(&self, within: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(within)
    }

    fn urox(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.path("bin/urox"));
        command.args(arguments).current_dir(self.0.path()).env_clear();
        command.env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        command.env("UROX_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("kernels"));
        command
    }

    /// A profiler that prints its arguments and the settings that matter to it.
    fn add_profiler(&self, name: &str) {
        let script = "#!/bin/sh\nprintf '%s|' \"$@\"; echo \"log=$UROX_LOG rust=${RUST_LOG-unset}\"; exit 7\n";
        // A file that this process had open for writing could still be so in another test's fork.
        let write = ["-c", "printf %s \"$1\" >\"$2\"; chmod +x \"$2\"", "sh", script];
        assert!(Command::new("sh").args(write).arg(self.path("bin").join(name)).status().unwrap().success());
    }
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[track_caller]
fn ends_with(status: i32, command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    output
}

#[track_caller]
fn complains(status: i32, command: &mut Command, words: &str) {
    let output = ends_with(status, command);
    assert!(text(&output.stderr).contains(words), "{output:?}");
}

fn json(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn devices_lists_each_device_and_why_an_adapter_has_none() {
    let prefix = Prefix::new();
    let hidden = [("CUDA_VISIBLE_DEVICES", "-1"), ("HIP_VISIBLE_DEVICES", "-1"), ("UROX_CPU_DEVICES", "2")];
    let listed = ends_with(0, prefix.urox(&["devices"]).envs(hidden));
    let starts: Vec<_> = text(&listed.stdout).lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(starts, ["cuda", "hip", "cpu:0", "cpu:1"]);
    assert!(text(&listed.stdout).starts_with("cuda    no device: the NVIDIA driver "));

    let adapters = &json(&ends_with(0, prefix.urox(&["devices", "--json"]).envs(hidden)))["adapters"];
    assert!(adapters[0]["reason"].is_string() && adapters[0]["devices"] == Value::Array(vec![]));
    assert!(adapters[2]["reason"].is_null() && adapters[2]["devices"][1]["id"] == "cpu:1");
}

#[test]
fn the_demo_runs_on_the_device_that_is_asked_for() {
    let prefix = Prefix::new();
    let settings = [("UROX_CPU_DEVICES", "2"), ("UROX_DEVICE", "cpu:1")];
    let output = ends_with(0, prefix.urox(&["demo", "--size", "48"]).envs(settings));
    let output = text(&output.stdout);
    assert!(output.starts_with("device   cpu:1 ") && output.ends_with("the answer is correct\n"), "{output}");
    complains(1, &mut prefix.urox(&["demo", "--device", "cpu:7"]), "the last is cpu:0");
    complains(1, prefix.urox(&["demo"]).env("UROX_DEVICE", "tpu"), "UROX_DEVICE=\"tpu\": there is no adapter");
    complains(2, &mut prefix.urox(&["demo", "--size", "50"]), "a multiple of 16");
}

#[test]
fn env_puts_our_folder_first_and_survives_the_shell() {
    let prefix = Prefix::named("it's a $(path) ");
    let printed = ends_with(0, prefix.urox(&["env"]).env(SEARCH_PATH, "/one:/two"));
    let script = format!("{}printenv {SEARCH_PATH}", text(&printed.stdout));
    let value = ends_with(0, Command::new("sh").args(["-c", &script]));
    let expected = format!("{},/one,/two", prefix.path("lib").display());
    assert_eq!(text(&value.stdout).trim_end(), expected);
    assert_eq!(ends_with(0, prefix.urox(&["env"]).env(SEARCH_PATH, expected)).stdout, printed.stdout);
}

#[test]
fn env_and_run_say_when_the_loader_would_miss_our_adapters() {
    complains(1, &mut Prefix::named("a,b").urox(&["env"]), "move urox to a path without");
    let prefix = Prefix::new();
    complains(0, prefix.urox(&["run", "true"]).env("UR_ADAPTERS_FORCE_LOAD", "/bin/true"), "unset it");
    fs::remove_file(prefix.path("lib/libur_adapter_cuda.so.0")).unwrap();
    complains(1, &mut prefix.urox(&["run", "true"]), "there are no adapters for SYCL in");
    complains(0, &mut prefix.urox(&["run", "--trace", "t.json", "true"]), "there are no adapters for SYCL in");
}

#[test]
fn run_keeps_arguments_status_and_signals() {
    let prefix = Prefix::new();
    let mut printf = prefix.urox(&["run", "--", "printf", "%s|", "a b", "", "--nsys", "--", "$HOME"]);
    assert_eq!(ends_with(0, printf.arg(OsStr::from_bytes(b"\xff"))).stdout, b"a b||--nsys|--|$HOME|\xff|");
    ends_with(42, &mut prefix.urox(&["run", "sh", "-c", "exit 42"]));
    assert_eq!(prefix.urox(&["run", "sh", "-c", "kill -TERM $$"]).status().unwrap().signal(), Some(15));
    complains(127, &mut prefix.urox(&["run", "no-such-program"]), "\"no-such-program\" could not be run");
    complains(126, &mut prefix.urox(&["run", "lib/libur_adapter_cuda.so.0"]), "could not be run");
}

#[test]
fn run_sets_the_search_path_and_an_absolute_trace_file() {
    let prefix = Prefix::new();
    let output = ends_with(0, &mut prefix.urox(&["run", "--trace", "t.json", "printenv", SEARCH_PATH, "UROX_TRACE"]));
    assert_eq!(
        text(&output.stdout).lines().map(PathBuf::from).collect::<Vec<_>>(),
        ["lib", "t.json"].map(|it| prefix.path(it))
    );
    complains(2, &mut prefix.urox(&["run", "--trace", "t.json", "--ncu", "true"]), "cannot be used with");
    complains(2, &mut prefix.urox(&["run", "--nsys", "--ncu", "true"]), "cannot be used with");
}

#[test]
fn a_traced_run_can_be_summed_up() {
    let prefix = Prefix::new();
    ends_with(0, &mut prefix.urox(&["run", "--trace", "t.json", "urox", "demo", "--device=cpu", "--size=32"]));
    assert!(text(&ends_with(0, &mut prefix.urox(&["summary", "t.json"])).stdout).contains("demo_multiply"));
    complains(1, &mut prefix.urox(&["summary", "absent.json"]), "absent.json");
    complains(1, &mut prefix.urox(&["summary", "bin/urox"]), "bin/urox");
}

#[test]
fn each_profiler_gets_its_flags_and_no_logging() {
    let prefix = Prefix::new();
    for (tool, flags, expected) in [
        ("nsys", &["--nsys"][..], "profile|--trace=cuda,nvtx|--cuda-graph-trace=node|--sample=none"),
        (
            "nsys",
            &["--nsys", "--with", "-t", "--with=osrt", "--with=--sample=cpu"],
            "profile|--cuda-graph-trace=node|-t|osrt|--sample=cpu",
        ),
        ("ncu", &["--ncu", "--with=--set=full"], "--clock-control|none|--nvtx|--target-processes|all|--set=full"),
        (
            "rocprofv3",
            &["--rocprof"],
            "--hip-runtime-trace|--kernel-trace|--memory-copy-trace|--marker-trace|--output-format|pftrace|--",
        ),
    ] {
        prefix.add_profiler(tool);
        let mut command = prefix.urox(&[&["run"], flags, &["--", "/bin/sh", "a b"]].concat());
        let output = ends_with(7, command.envs([("UROX_LOG", "debug"), ("RUST_LOG", "debug")]));
        assert_eq!(text(&output.stdout), format!("{expected}|/bin/sh|a b|log=off rust=unset\n"));
    }
    complains(127, &mut prefix.urox(&["run", "--ncu", "no-such-program"]), "\"no-such-program\" was not found");
}

#[test]
fn a_missing_profiler_gets_a_line_on_how_to_install_it() {
    let prefix = Prefix::new();
    let mut command = prefix.urox(&["run", "--rocprof", "/bin/true"]);
    command.env("PATH", "").env("ROCM_PATH", prefix.path(""));
    complains(127, &mut command, "rocprofv3 was not found: install the package rocprofiler-sdk");
    prefix.add_profiler("rocprofv3");
    ends_with(7, &mut command);
}

#[test]
fn doctor_runs_a_job_and_gives_the_fix_for_a_colon() {
    let prefix = Prefix::new();
    let report = json(&ends_with(1, prefix.urox(&["doctor", "--json"]).env(SEARCH_PATH, "/one:/two")));
    let about =
        |subject: &str| report["findings"].as_array().unwrap().iter().find(|it| it["subject"] == subject).unwrap();
    assert!(about("cpu:0")["detail"].as_str().unwrap().ends_with("ran a small job correctly"));
    assert_eq!(about(SEARCH_PATH)["status"], "problem");
    assert_eq!(about(SEARCH_PATH)["fix"], "separate its entries with commas: \"/one,/two\"");
}

#[test]
#[ignore = "needs the CUDA toolkit and ROCm in $UROX_TOOLS"]
fn the_demos_ready_built_kernels_are_current() {
    let tools = PathBuf::from(std::env::var_os("UROX_TOOLS").unwrap());
    let (cuda, rocm) = (tools.join("cuda-12.9"), tools.join("rocm-6.3"));
    if std::env::var_os("CUDA_HOME").is_none_or(|home| home != cuda) {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args(["--ignored", "ready_built"]).env("CUDA_HOME", cuda).env("LD_LIBRARY_PATH", rocm.join("lib"));
        assert!(text(&ends_with(0, again.env("ROCM_PATH", rocm)).stdout).contains("1 passed"));
        return;
    }
    let source = include_str!("../src/bin/urox/kernels/demo.cu");
    let code = |ptx: &str| ptx.lines().filter(|line| !line.starts_with("//")).collect::<Vec<_>>().join("\n");
    assert_eq!(
        code(include_str!("../src/bin/urox/kernels/demo.ptx")),
        code(&urox_cuda::portable_ptx(source, &[]).unwrap())
    );
    let bundle = urox_hip::offload_bundle(source, urox_hip::TARGETS).unwrap();
    assert!(bundle == include_bytes!("../src/bin/urox/kernels/demo.hipfb"), "demo.hipfb is stale");
}

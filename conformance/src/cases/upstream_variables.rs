//! The environment variables of upstream's adapters.

use std::ptr::null_mut;

use urox_abi::c;
use urox_common::driver::{Backend, MemoryKind};

use crate::Outcome;
use crate::client::{Arg, CClient};

fn upstream_name(t: &CClient) -> &'static str {
    match t.backend() {
        Backend::Cuda => "CUDA",
        Backend::Hip => "HIP",
        _ => "NATIVE_CPU",
    }
}

fn ur_log_sets_the_level_and_the_output(t: &CClient) -> Outcome {
    if t.role().is_some() {
        assert!(t.kernel("absent").is_err());
        return Ok(());
    }
    let (variable, folder) = (format!("UR_LOG_{}", upstream_name(t)), tempfile::tempdir()?);
    let run = |value: &str, ours: &str| -> Outcome<[String; 2]> {
        let output = t.run_child(t.child("fails").env(&variable, value).env("UROX_LOG", ours))?;
        Ok([String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?])
    };
    let has_cause = |text: String| text.contains("urox: info: urKernelCreate");
    assert_eq!(run("level:info;flush:info", "")?.map(has_cause), [false, true]);
    assert_eq!(run("level:debug; output:stdout", "")?.map(has_cause), [true, false]);
    assert_eq!(run("level:error", "")?, ["", ""]);
    assert_eq!(run("level:info", "off")?, ["", ""]);
    assert_eq!(run("level:quiet", "info")?.map(has_cause), [false, true]);

    let file = folder.path().join("my ur.log");
    assert_eq!(run(&format!("level:info;output:file,{}", file.display()), "")?, ["", ""]);
    assert!(has_cause(std::fs::read_to_string(&file)?));
    for bad in ["level:loud".to_owned(), format!("output:file,{}/below", file.display())] {
        let [_, said] = run(&bad, "")?;
        assert!(said.lines().count() == 1 && said.contains(&format!("{variable}={bad:?} is ignored")), "{said}");
    }
    Ok(())
}

fn max_local_mem_size_sets_the_reported_size_and_the_launch_limit(t: &CClient) -> Outcome {
    let most = t.info().local_bytes;
    let Some(role) = t.role() else {
        let [new, old] = ["UR", "SYCL_PI"].map(|prefix| format!("{prefix}_{}_MAX_LOCAL_MEM_SIZE", upstream_name(t)));
        for (new_value, old_value, limit) in
            [("", "", most), ("4096", "1024", 4096), ("", " 1024", 1024), ("2000000000", "", most), ("0", "", most)]
        {
            // Upstream's CPU adapter has no such variable.
            let limit = if t.backend() == Backend::Cpu { most } else { limit };
            t.run_child(t.child(&limit.to_string()).env(&new, new_value).env(&old, old_value))?;
        }
        return Ok(());
    };
    let (limit, mut reported) = (role.parse::<u32>()?, 0_u64);
    let (device, query) = (t.library.devices[0], c::DeviceInfo::LOCAL_MEM_SIZE);
    t.library.check(ur!(urDeviceGetInfo(device, query, 8, (&raw mut reported).cast(), null_mut())))?;
    assert_eq!(reported, u64::from(limit));
    let (kernel, sum) = (t.kernel("sum_local")?, t.block_of(MemoryKind::Device, &[0_u32])?);
    let launch = |bytes: u32| {
        t.queue.run(kernel.over(&[64]).in_groups_of(&[64]).with(&sum).with(Arg::Local(bytes as usize)).with(bytes))
    };
    launch(limit)?;
    let refusal = refused!(launch(limit + 1), OutOfResources);
    assert_eq!(refusal.message().contains("MAX_LOCAL_MEM_SIZE"), limit < most);
    Ok(())
}

tests![ur_log_sets_the_level_and_the_output, max_local_mem_size_sets_the_reported_size_and_the_launch_limit];

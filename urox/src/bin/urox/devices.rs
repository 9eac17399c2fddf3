//! `urox devices`.

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::{Value, json};
use urox::{Device, adapters};

use crate::Outcome;

/// A built-in adapter's devices, or why it has none.
pub fn of(adapter: &str) -> urox::Result<Vec<Device>> {
    (0..adapters::open(adapter)?.devices().len()).map(|index| Device::named(&format!("{adapter}:{index}"))).collect()
}

fn describe(device: &Device) -> Value {
    let info = device.info();
    json!({
        "id": device.name(),
        "name": info.name,
        "architecture": info.architecture,
        "compute_units": info.compute_units,
        "memory_bytes": info.memory_bytes,
        "local_memory_bytes": info.local_bytes,
        "max_group_items": info.max_group_items,
        "sub_group_size": info.sub_group_size,
        "pci_address": info.pci_address,
        "uuid": info.uuid.map(|byte| format!("{byte:02x}")).concat(),
        "capabilities": info.capabilities.iter_names().map(|(name, _)| name.to_lowercase()).collect::<Vec<_>>(),
    })
}

pub fn run(as_json: bool) -> Outcome {
    let mut out = io::stdout().lock();
    let found = adapters::names().map(|name| (name, of(name)));
    if as_json {
        let entry = |(name, devices): (_, urox::Result<Vec<Device>>)| {
            let (reason, devices) = (devices.as_ref().err().map(ToString::to_string), devices.unwrap_or_default());
            let driver = devices.first().map(|device| &device.platform_info().version);
            json!({ "name": name, "driver": driver, "reason": reason, "devices": Vec::from_iter(devices.iter().map(describe)) })
        };
        writeln!(out, "{:#}", json!({ "adapters": Vec::from_iter(found.map(entry)) }))?;
        return Ok(ExitCode::SUCCESS);
    }
    for (name, devices) in found {
        match devices {
            Err(reason) => writeln!(out, "{name:8}no device: {reason}")?,
            Ok(devices) => devices.iter().try_for_each(|device| {
                let (info, driver) = (device.info(), &device.platform_info().version);
                let (units, memory) = (info.compute_units, info.memory_bytes as f64 / f64::from(1 << 30));
                let facts = format!("{}, {units} compute units, {memory:.1} GiB, {driver}", info.architecture);
                writeln!(out, "{:8}{} ({facts})", device.name(), info.name)
            })?,
        }
    }
    Ok(ExitCode::SUCCESS)
}

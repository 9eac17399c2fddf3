//! Facts about the machine, each read once.

use std::fs;
use std::sync::LazyLock;
use std::time::Instant;

/// The cores that the process may use.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

pub fn page_bytes() -> usize {
    system_value(libc::_SC_PAGESIZE) as usize
}

pub fn physical_bytes() -> u64 {
    system_value(libc::_SC_PHYS_PAGES) * page_bytes() as u64
}

pub fn cache_bytes() -> u64 {
    system_value(libc::_SC_LEVEL3_CACHE_SIZE).max(system_value(libc::_SC_LEVEL2_CACHE_SIZE))
}

pub fn processor_name() -> String {
    processor_field("model name").unwrap_or_else(|| format!("{} processor", std::env::consts::ARCH))
}

/// The maker, and its PCI vendor id.
pub fn vendor() -> (&'static str, u32) {
    match processor_field("vendor_id").as_deref() {
        Some("GenuineIntel") => ("Intel", 0x8086),
        Some("AuthenticAMD") => ("AMD", 0x1022),
        _ => ("Unknown", 0),
    }
}

/// The highest core clock; 1,000 where the system does not tell.
pub fn clock_mhz() -> u32 {
    static MHZ: LazyLock<u32> = LazyLock::new(|| {
        let highest = number_in("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq").map(|khz| (khz / 1000) as u32);
        let present = || Some(processor_field("cpu MHz")?.parse::<f64>().ok()? as u32);
        highest.or_else(present).filter(|&mhz| mhz > 0).unwrap_or(1000)
    });
    *MHZ
}

/// The devices' clock.
pub fn nanos() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

/// The x86-64 feature level of the cores, from 1 to 4.
pub fn feature_level() -> u8 {
    macro_rules! has {
        ($($feature:tt)+) => { $(is_x86_feature_detected!($feature))&&+ };
    }
    let steps = [
        has!("sse4.2" "ssse3" "popcnt" "cmpxchg16b"),
        has!("avx2" "fma" "bmi1" "bmi2" "f16c" "lzcnt" "movbe"),
        has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"),
    ];
    1 + steps.iter().take_while(|&&present| present).count() as u8
}

/// The instruction set that kernels are built for.
pub fn architecture() -> String {
    match feature_level() {
        1 => "x86-64".to_owned(),
        level => format!("x86-64-v{level}"),
    }
}

fn system_value(name: libc::c_int) -> u64 {
    // SAFETY: `sysconf` takes any name.
    unsafe { libc::sysconf(name) }.max(0) as u64
}

fn number_in(path: &str) -> Option<u64> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

fn processor_field(name: &str) -> Option<String> {
    use std::io::{BufRead, BufReader};
    let lines = BufReader::new(fs::File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).find_map(|line| {
        let (key, value) = line.split_once(':')?;
        (key.trim() == name).then(|| value.trim().to_owned())
    })
}

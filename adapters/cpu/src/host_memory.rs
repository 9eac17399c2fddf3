//! How much memory the process may use: the machine's, within the limits of its control groups.

use std::fs;
use std::path::Path;

use urox_common::driver::MemoryUse;

/// Where one version of control groups keeps its figures.
struct Hierarchy {
    /// As `/proc/self/cgroup` lists it. It is also the folder under `/sys/fs/cgroup`.
    controller: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The lines of `memory.stat` that count the file cache, which the kernel gives up on demand.
    cache: [&'static str; 2],
}

const HIERARCHIES: [Hierarchy; 2] = [
    Hierarchy { controller: "", limit: "memory.max", usage: "memory.current", cache: ["active_file", "inactive_file"] },
    Hierarchy {
        controller: "memory",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        cache: ["total_active_file", "total_inactive_file"],
    },
];

/// The most that the process may use, and how much more it could touch now.
pub fn memory_use() -> MemoryUse {
    read(Path::new("/"), crate::host::physical_bytes())
}

fn read(root: &Path, physical_bytes: u64) -> MemoryUse {
    let available_kib = field(&text(&root.join("proc/meminfo")), "MemAvailable:");
    let mut memory = MemoryUse { total: physical_bytes, free: available_kib.map_or(physical_bytes, |kib| kib << 10) };
    for line in text(&root.join("proc/self/cgroup")).lines() {
        let [_, controllers, group] = line.splitn(3, ':').collect::<Vec<_>>()[..] else { continue };
        let is_listed = |hierarchy: &&Hierarchy| controllers.split(',').any(|name| name == hierarchy.controller);
        let Some(hierarchy) = HIERARCHIES.iter().find(is_listed) else { continue };
        let mount = root.join("sys/fs/cgroup").join(hierarchy.controller);
        // Every group above ours limits it too. A container may see its own group as the top one.
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            if let Some(limited) = hierarchy.read(&mount.join(group), physical_bytes) {
                memory = MemoryUse { total: memory.total.min(limited.total), free: memory.free.min(limited.free) };
            }
        }
    }
    memory
}

impl Hierarchy {
    /// The figures of a group; `None` unless it has a limit below the machine's memory.
    fn read(&self, group: &Path, physical_bytes: u64) -> Option<MemoryUse> {
        let number = |name| text(&group.join(name)).trim().parse::<u64>().ok();
        let total = number(self.limit).filter(|&limit| limit < physical_bytes)?;
        let statistics = text(&group.join("memory.stat"));
        let cached: u64 = self.cache.iter().filter_map(|name| field(&statistics, name)).sum();
        let used = number(self.usage).unwrap_or(0).saturating_sub(cached);
        Some(MemoryUse { total, free: total.saturating_sub(used) })
    }
}

/// A file that is missing reads as empty.
fn text(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

/// The number that follows `name` at the start of a line.
fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.split_whitespace().next()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Free and total bytes of a machine with 64 KiB, 50 KiB of them available, and these files.
    fn with(groups: &str, files: &[(&str, &str)]) -> (u64, u64) {
        let root = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        write("proc/meminfo", "MemTotal:   64 kB\nMemAvailable:   50 kB\n");
        write("proc/self/cgroup", groups);
        for (path, text) in files {
            write(&format!("sys/fs/cgroup/{path}"), text);
        }
        let memory = read(root.path(), 64 << 10);
        (memory.free, memory.total)
    }

    #[test]
    fn without_a_limit_the_machines_figures_apply() {
        assert_eq!(with("0::/a\n", &[("a/memory.max", "max\n")]), (50 << 10, 64 << 10));
        let unlimited = [("memory/memory.limit_in_bytes", "9223372036854771712\n")];
        assert_eq!(with("4:memory:/\n", &unlimited), (50 << 10, 64 << 10));
    }

    #[test]
    fn the_tightest_group_of_version_2_applies_and_its_file_cache_is_free() {
        let files = [
            ("a/b:c/memory.max", "8000\n"),
            ("a/b:c/memory.current", "1000\n"),
            ("a/memory.max", "9000\n"),
            ("a/memory.current", "7000\n"),
            ("a/memory.stat", "anon 4000\ninactive_file 2000\nactive_file 1000\n"),
        ];
        assert_eq!(with("0::/a/b:c\n", &files), (5000, 8000));
    }

    #[test]
    fn a_container_of_version_1_finds_its_limit_at_the_top() {
        let files = [
            ("memory/memory.limit_in_bytes", "8000\n"),
            ("memory/memory.usage_in_bytes", "3000\n"),
            ("memory/memory.stat", "inactive_file 1\ntotal_inactive_file 500\n"),
        ];
        assert_eq!(with("5:cpu,cpuacct:/\n4:memory:/docker/1f\n0::/\n", &files), (5500, 8000));
    }
}

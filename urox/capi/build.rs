//! How `liburox.so` is linked.

fn main() {
    // Our threads may outlive `dlclose`, so the file stays mapped.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete,-soname,liburox.so.0");
    // libsycl imports the same names from Intel's loader. With the soname as our symbols' version,
    // its calls never bind to them. rustc's own version script rules out a second one, and only
    // GNU ld has this option.
    println!("cargo::rustc-cdylib-link-arg=-fuse-ld=bfd");
    println!("cargo::rustc-cdylib-link-arg=-Wl,--default-symver");
}

//! `liburox.so` and `liburox.a`. Their interface is `include/urox.h`.

urox_abi::export_library!(urox_cuda, urox_hip, urox_cpu);

// What the checks of sycl_neighbours.cpp and its sister programs share: a stand-in for another library in the process.
// Upstream's CUDA adapter passes each of their checks, but for those whose names start with `unlike_upstream`.
#pragma once
#include "harness.hpp"

#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <dlfcn.h>
#include <functional>
#include <future>
#include <sys/mman.h>
#include <thread>

namespace ext = sycl::ext::oneapi::experimental;
constexpr auto kCuda = sycl::backend::ext_oneapi_cuda;
constexpr size_t KiB = 1 << 10, MiB = 1 << 20, GiB = 1 << 30;

// Calls the driver, as cuBLAS, PyTorch or MPI do, and returns its status.
template <class... Args> int cu(const char *name, Args... args) {
  static void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  auto function = reinterpret_cast<int (*)(Args...)>(driver ? dlsym(driver, name) : nullptr);
  EXPECT(function);
  return function(args...);
}
#define CU(name, ...) EXPECT(cu(#name, ##__VA_ARGS__) == 0)

inline void *primary_context() {
  void *context;
  CU(cuDevicePrimaryCtxRetain, &context, 0);
  return context;
}

inline void enter_primary_context() { CU(cuCtxSetCurrent, primary_context()); }

inline void *library_stream() {
  constexpr int kNonBlocking = 1;
  void *stream;
  enter_primary_context();
  CU(cuStreamCreate, &stream, kNonBlocking);
  return stream;
}

inline size_t driver_free() {
  size_t free, total;
  CU(cuMemGetInfo_v2, &free, &total);
  return free;
}

inline size_t percent_of_card(sycl::queue &q, double percent) {
  return q.get_device().get_info<sycl::info::device::global_mem_size>() * percent / 100;
}

inline char *device_bytes(sycl::queue &q, size_t bytes) {
  char *p = sycl::malloc_device<char>(bytes, q);
  EXPECT(p);
  return p;
}

inline unsigned long long device_ns() {
  unsigned long long ns = 0;
#ifdef __SYCL_DEVICE_ONLY__
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
#endif
  return ns;
}

// One work-item that runs for `us`, then writes to `touched` if there is one.
inline sycl::event busy(sycl::queue &q, unsigned long long us, char *touched = nullptr) {
  return q.single_task([=] {
    for (auto end = device_ns() + us * 1000; device_ns() < end;) {}
    if (touched) *touched = 1;
  });
}

inline void run_captured(void *stream) {
  void *graph = nullptr, *executable = nullptr;
  CU(cuStreamEndCapture, stream, &graph);
  CU(cuGraphInstantiateWithFlags, &executable, graph, 0ull);
  CU(cuGraphLaunch, executable, stream);
  CU(cuStreamSynchronize, stream);
}

// Polls for up to `seconds`.
template <class F> bool becomes_true(double seconds, F condition) {
  auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    usleep(1000);
  }
  return true;
}

// Memory that the children of a later `fork` share.
template <class T> T *shared_with_children() {
  return new (mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) T{};
}

// Starts a process that runs `body` and exits. The driver does not survive a fork, so this comes before any use of it.
template <class F> pid_t start_child(F body) {
  std::fflush(nullptr);
  if (pid_t child = fork()) return child;
  alarm(15);
  try {
    body();
  } catch (const std::exception &e) {
    std::printf("  in a child: %s\n", e.what());
    std::fflush(stdout);
    _exit(1);
  }
  std::exit(0);
}

inline bool ends_well(pid_t child) {
  int status = 1;
  return waitpid(child, &status, 0) == child && status == 0;
}

// One variant of a check.
struct Shape { const char *name; std::function<void()> body; };

// Gives `check` each shape's body, and names all that fail.
template <class F> void for_each_shape(const std::vector<Shape> &shapes, F check) {
  std::string failures;
  for (auto &shape : shapes) {
    try {
      check(shape.body);
    } catch (const std::exception &e) {
      failures += std::string("\n    ") + shape.name + ": " + e.what();
    }
  }
  if (!failures.empty()) throw std::runtime_error("these shapes fail:" + failures);
}

// Runs `body` on a new thread, and passes on what it throws.
template <class F> void on_another_thread(F body) { std::async(std::launch::async, body).get(); }

#define CHECK(name) {#name, name}

// A SYCL library with a C interface, which conformance/clients/beside_torch.py loads. A call that fails returns zero.
#include <sycl/sycl.hpp>

#include <cstdio>

// It is never destroyed, since Python unloads nothing in order.
static sycl::queue &queue() {
  static auto *q = new sycl::queue{sycl::property::queue::in_order{}};
  return *q;
}

template <class F> static int attempt(F call) {
  try {
    call();
    return 1;
  } catch (const std::exception &e) {
    std::fprintf(stderr, "SYCL: %s\n", e.what());
    return 0;
  }
}

extern "C" {

void *allocate(size_t bytes) {
  void *block = nullptr;
  attempt([&] { block = sycl::malloc_device(bytes, queue()); });
  return block;
}

int release(void *block) { return attempt([&] { sycl::free(block, queue()); }); }

int fill(int *values, size_t count, int value) { return attempt([&] { queue().fill(values, value, count); }); }

int add(int *values, size_t count, int amount) {
  return attempt([&] { queue().parallel_for(count, [=](sycl::id<1> i) { values[i] += amount; }); });
}

int copy(void *to, const void *from, size_t bytes) { return attempt([&] { queue().memcpy(to, from, bytes); }); }

int finish() { return attempt([] { queue().wait_and_throw(); }); }
}

// No call waits for unrelated work, and independent work overlaps. These checks need the card to themselves.
// The driver may wait when it loads a kernel or makes a stream, so each check does that first.
#include "neighbours.hpp"

using Word = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>;

// Work that waits for a signal, as a persistent or communication kernel does. It gives up after three seconds;
// without that limit, a failure is a deadlock.
struct Listener {
  struct Flags { volatile int started, signal, heard; } *flags;

  explicit Listener(sycl::queue &q) : flags(sycl::malloc_host<Flags>(1, q)) {}

  void start(sycl::queue &q) {
    reset();
    q.single_task([flags = flags] {
      flags->started = 1;
      for (auto end = device_ns() + 3'000'000'000; !flags->signal && device_ns() < end;) {}
      flags->heard = flags->signal;
    });
    EXPECT(becomes_true(3, [&] { return flags->started; }));
  }

  void start(void *stream) {
    reset();
    auto listen = [](void *data) {
      auto *flags = static_cast<Flags *>(data);
      flags->heard = becomes_true(3, [&] { return flags->signal; });
    };
    CU(cuLaunchHostFunc, stream, +listen, flags);
  }

  void reset() { flags->started = flags->signal = flags->heard = 0; }
};

template <int N> static void add(sycl::queue &q, int *count, size_t groups = 1) {
  ext::nd_launch(q, sycl::nd_range<1>{groups * 32, 32}, [=](sycl::nd_item<1> at) { if (at.get_global_id(0) == 0) *count += N; });
}

static void add_each(sycl::queue &q, int *count, size_t groups) {
  add<1>(q, count, groups), add<2>(q, count, groups), add<3>(q, count, groups), add<4>(q, count, groups);
}

// Runs each shape while work waits on a queue, or on a library's stream.
static void pass_waiting_work(sycl::queue &q, bool on_a_library_stream, const std::vector<Shape> &shapes,
                              std::function<void()> prepare = [] {}) {
  auto listening = in_order();
  void *stream = library_stream();
  Listener listener(q);
  for_each_shape(shapes, [&](auto shape) {
    prepare();
    on_a_library_stream ? listener.start(stream) : listener.start(listening);
    shape();
    listener.flags->signal = 1;
    listening.wait();
    CU(cuStreamSynchronize, stream);
    EXPECT(listener.flags->heard);
  });
}

static void first_uses(bool on_a_library_stream) {
  auto q = in_order();
  sycl::queue timed{{sycl::property::queue::in_order{}, sycl::property::queue::enable_profiling{}}};
  std::optional<sycl::queue> used = in_order();
  int *count = zeroed<int>(q, 1);
  auto *block = zeroed<uint64_t>(q, 4 * MiB);
  std::vector<uint64_t> host(4 * MiB, 5);
  for (int i = 0; i < 100; i++) add<5>(*used, count);
  used->wait();
  add_each(q, count, 1), q.wait();
  busy(timed, 1).wait();
  auto fill = [&](auto pattern) {
    auto *p = reinterpret_cast<decltype(pattern) *>(block);
    q.fill(p, pattern, 100'000);
    EXPECT(download(q, p + 99'999, 1)[0] == pattern);
  };
  pass_waiting_work(q, on_a_library_stream, {
      {"an 8-byte fill", [&] { fill(uint64_t{0x0102030405060708}); }},
      {"a 24-byte fill", [&] { fill(std::array<uint64_t, 3>{1, 2, 3}); }},
      {"large pageable copies", [&] { q.copy(host.data(), block, host.size()); EXPECT(download(q, block, host.size()) == host); }},
      {"device allocations", [&] { for (size_t bytes : {KiB, MiB, 300 * MiB}) q.memset(device_bytes(q, bytes), 0, bytes).wait(); }},
      {"a host allocation", [&] { EXPECT(sycl::malloc_host(MiB, q)); }},
      {"several kernels in turn", [&] { for (int i = 0; i < 600; i++) add_each(q, count, 1 + i % 50); q.wait(); }},
      {"an event's times", [&] { EXPECT(busy(timed, 1).get_profiling_info<sycl::info::event_profiling::command_end>()); }},
      {"the free memory", [&] { EXPECT(q.get_device().get_info<sycl::ext::intel::info::device::free_memory>()); }},
      {"the end of a queue", [&] { used.reset(); }},
  });
  EXPECT(download(q, count, 1)[0] == 500 + 601 * 10);
}

static void first_uses_pass_a_waiting_kernel() { first_uses(false); }
static void first_uses_pass_a_librarys_waiting_stream() { first_uses(true); }

// The frees have returned before the waiting starts, so whatever is left of them must not hold up later calls.
static void after_frees(bool on_a_library_stream) {
  auto q = in_order();
  int *count = zeroed<int>(q, 1);
  add<1>(q, count), q.wait();
  auto free_some = [&] {
    for (size_t bytes : {4 * KiB, 64 * MiB, GiB}) {
      char *p = device_bytes(q, bytes);
      busy(q, 100, p);
      sycl::free(p, q);
    }
  };
  auto launch_for_two_seconds = [&] { becomes_true(2, [&] { return add<1>(q, count), q.wait(), false; }); };
  pass_waiting_work(q, on_a_library_stream, {
      {"a wait", [&] { add<1>(q, count), q.wait(); }},
      {"allocations", [&] { q.wait(); for (size_t bytes : {4 * KiB, 64 * MiB, GiB}) q.memset(device_bytes(q, bytes), 0, KiB).wait(); }},
      {"the free memory", [&] { EXPECT(q.get_device().get_info<sycl::ext::intel::info::device::free_memory>()); }},
      {"launches for two seconds", launch_for_two_seconds},
  }, free_some);
}

static void calls_after_frees_pass_a_waiting_kernel() { after_frees(false); }
static void calls_after_frees_pass_a_librarys_waiting_stream() { after_frees(true); }

static void a_host_task_can_launch_a_new_kernel_and_free() {
  auto q = in_order(), other = in_order();
  int *count = zeroed<int>(q, 1);
  add<1>(q, count);
  q.submit([&](sycl::handler &h) {
    h.host_task([&] {
      add<7>(other, count), other.wait();
      sycl::free(sycl::malloc_device(64 * MiB, other), other);
    });
  });
  for (int i = 0; i < 1000; i++) add<1>(q, count);
  EXPECT(download(q, count, 1)[0] == 1008);
}

// The most of `count` kernels that ran at one time, each on `queue_for` its number.
template <class F> static int most_at_once(int count, F queue_for) {
  int *v = zeroed<int>(queue_for(0), 2);
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < count; i++)
      queue_for(i).single_task([=] {
        Word{v[1]}.fetch_max(Word{v[0]}.fetch_add(1) + 1);
        for (auto end = device_ns() + 30'000'000; device_ns() < end;) {}
        Word{v[0]}.fetch_sub(1);
      });
    for (int i = 0; i < count; i++) queue_for(i).wait();
  }
  int most = download(queue_for(0), v + 1, 1)[0];
  std::printf("  %d of %d kernels ran at once\n", most, count);
  return most;
}

static void many_independent_kernels_overlap() {
  sycl::queue q;
  auto same = [&](int) -> sycl::queue & { return q; };
  EXPECT(most_at_once(32, same) == 32);
  EXPECT(most_at_once(100, same) >= 90);
}

static void many_in_order_queues_overlap() {
  std::vector<sycl::queue> queues;
  for (int i = 0; i < 32; i++) queues.push_back(in_order());
  EXPECT(most_at_once(32, [&](int i) -> sycl::queue & { return queues[i]; }) == 32);
}

// The last of the short kernels gives the signal, so none may queue behind the listener.
static void short_kernels_pass_a_long_one_on_its_queue() {
  constexpr int kShort = 100;
  sycl::queue q;
  int *count = zeroed<int>(q, 1);
  Listener listener(q);
  auto short_kernel = [&] {
    q.single_task([=, flags = listener.flags] { if (Word{*count}.fetch_add(1) + 1 == kShort) flags->signal = 1; });
  };
  for (int i = 0; i < 200; i++) short_kernel();
  q.wait();
  q.memset(count, 0, sizeof(int)).wait();
  listener.start(q);
  for (int i = 0; i < kShort; i++) short_kernel();
  q.wait();
  EXPECT(listener.flags->heard);
}

int main(int argc, char **argv) {
  return run_checks(argc, argv, {
      CHECK(first_uses_pass_a_waiting_kernel), CHECK(first_uses_pass_a_librarys_waiting_stream),
      CHECK(calls_after_frees_pass_a_waiting_kernel), CHECK(calls_after_frees_pass_a_librarys_waiting_stream),
      CHECK(a_host_task_can_launch_a_new_kernel_and_free), CHECK(many_independent_kernels_overlap),
      CHECK(many_in_order_queues_overlap), CHECK(short_kernels_pass_a_long_one_on_its_queue)});
}

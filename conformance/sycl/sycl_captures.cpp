// Another library's stream capture survives the program's SYCL calls, and the adapter's own threads.
#include "neighbours.hpp"

// From cuda.h.
enum Mode { kGlobal, kThreadLocal, kRelaxed };

static void count(sycl::queue &q, int *v) { ext::single_task(q, [=] { *v += 1; }); }
static sycl::event count_with_event(sycl::queue &q, int *v) { return q.single_task([=] { *v += 1; }); }

static void count_in_a_buffer(sycl::queue &q) {
  sycl::buffer<int> buffer{1000};
  q.submit([&](sycl::handler &h) {
    sycl::accessor all{buffer, h, sycl::write_only, sycl::no_init};
    h.single_task([=] { all[0] = 1; });
  });
  EXPECT(sycl::host_accessor{buffer}[0] == 1);
}

// A program whose kernels are loaded, beside a library with a stream.
struct Program {
  sycl::queue q = in_order(), unordered;
  int *v = zeroed<int>(q, 1), *theirs = zeroed<int>(q, 1);
  uint64_t *block = zeroed<uint64_t>(q, 2 * MiB);
  void *stream = library_stream();

  Program() {
    count(q, v), count_with_event(q, v), busy(q, 1), count_in_a_buffer(q);
    busy(unordered, 1).wait();
    q.wait();
  }

  // The library captures one memset while `meanwhile` runs, and its graph must then do that.
  void captures(Mode mode, const std::function<void()> &meanwhile) {
    CU(cuMemsetD32Async, theirs, 0, size_t(1), stream);
    CU(cuStreamBeginCapture_v2, stream, mode);
    CU(cuMemsetD32Async, theirs, 6, size_t(1), stream);
    try {
      meanwhile();
    } catch (...) {
      void *graph;
      cu("cuStreamEndCapture", stream, &graph);
      throw;
    }
    run_captured(stream);
    EXPECT(download(q, theirs, 1)[0] == 6);
    unordered.wait_and_throw();
  }

  // CUDA allows these beside any capture.
  std::vector<Shape> submissions() {
    return {
        {"launches", [this] { for (int i = 0; i < 400; i++) count(q, v); }},
        {"launches with events", [this] { for (int i = 0; i < 400; i++) count_with_event(q, v); }},
        {"unordered launches", [this] { for (int i = 0; i < 400; i++) busy(unordered, 10); }},
        {"a barrier", [this] { busy(unordered, 10), busy(unordered, 10), unordered.ext_oneapi_submit_barrier(); }},
        {"an 8-byte fill", [this] { q.fill(block, uint64_t{0x0102030405060708}, 1000); }},
        {"a copy on the device", [this] { q.copy(block, block + 1000, 1000); }},
    };
  }

  // For these the driver makes calls that a capture can forbid.
  std::vector<Shape> all_calls() {
    auto allocate_and_free = [this](sycl::usm::alloc kind, size_t bytes) {
      for (int i = 0; i < 3; i++) {
        void *p = sycl::malloc(bytes, q, kind);
        EXPECT(p);
        q.memset(p, 0, bytes);
        sycl::free(p, q);
      }
    };
    auto poll = [this] {
      auto event = busy(q, 2000);
      using Status = sycl::info::event_command_status;
      EXPECT(becomes_true(5, [&] { return event.get_info<sycl::info::event::command_execution_status>() == Status::complete; }));
    };
    auto time = [this] {
      sycl::queue timed{sycl::property::queue::enable_profiling{}};
      EXPECT(busy(timed, 1).get_profiling_info<sycl::info::event_profiling::command_end>());
    };
    auto replay = [this] {
      ext::command_graph graph{q.get_context(), q.get_device()};
      graph.begin_recording(q), count_with_event(q, v), graph.end_recording();
      q.ext_oneapi_graph(graph.finalize()).wait_and_throw();
    };
    auto shapes = submissions();
    shapes.insert(shapes.end(), {
        {"small device blocks", [=] { allocate_and_free(sycl::usm::alloc::device, 4 * KiB); }},
        {"large device blocks", [=] { allocate_and_free(sycl::usm::alloc::device, GiB); }},
        {"host blocks", [=] { allocate_and_free(sycl::usm::alloc::host, MiB); }},
        {"shared blocks", [=] { allocate_and_free(sycl::usm::alloc::shared, MiB); }},
        {"a stream-ordered block", [this] { ext::async_free(q, ext::async_malloc(q, sycl::usm::alloc::device, 9 * MiB)); }},
        {"the free memory", [this] { EXPECT(q.get_device().get_info<sycl::ext::intel::info::device::free_memory>()); }},
        {"a wait for a queue", [this] { busy(q, 2000), q.wait_and_throw(); }},
        {"a wait for an event", [this] { busy(unordered, 2000).wait_and_throw(); }},
        {"a poll", poll},
        {"a large pageable copy", [this] { download(q, block, 2 * MiB); }},
        {"a queue's life", [this] { auto brief = in_order(); count(brief, v); }},
        {"a context's life", [this] { sycl::queue brief{sycl::context{q.get_device()}, q.get_device()}; sycl::free(zeroed<int>(brief, 9), brief); }},
        {"an event's times", time},
        {"a buffer", [this] { count_in_a_buffer(q); }},
        {"a host task", [this] { busy(q, 100), q.submit([](sycl::handler &h) { h.host_task([] {}); }), count(q, v), q.wait_and_throw(); }},
        {"a SYCL graph", replay},
    });
    return shapes;
  }

  void survives(Mode mode, const std::vector<Shape> &shapes) {
    for_each_shape(shapes, [&](auto shape) { captures(mode, shape); });
  }

  void survives_on_another_thread(Mode mode, const std::vector<Shape> &shapes) {
    for_each_shape(shapes, [&](auto shape) { captures(mode, [&] { on_another_thread(shape); }); });
  }
};

static void a_global_capture_survives_submissions() {
  Program program;
  program.survives(kGlobal, program.submissions());
  program.survives_on_another_thread(kGlobal, program.submissions());
}

static void a_relaxed_capture_survives_all_calls() {
  Program program;
  program.survives(kRelaxed, program.all_calls());
}

static void a_thread_local_capture_survives_all_calls_of_another_thread() {
  Program program;
  program.survives_on_another_thread(kThreadLocal, program.all_calls());
}

static void unlike_upstream_a_global_capture_survives_all_calls() {
  Program program;
  program.survives(kGlobal, program.all_calls());
}

static void unlike_upstream_a_global_capture_survives_all_calls_of_another_thread() {
  Program program;
  program.survives_on_another_thread(kGlobal, program.all_calls());
}

// Frees and commands are pending when the capture starts, and it lasts until any timer has fired.
static void a_global_capture_survives_an_idle_program() {
  Program program;
  sycl::free(device_bytes(program.q, GiB), program.q);
  busy(program.q, 50'000), busy(program.unordered, 100'000);
  program.captures(kGlobal, [&] { count(program.q, program.v), usleep(2'500'000); });
}

static void a_global_capture_survives_a_trace() {
  setenv("UROX_TRACE", "/dev/null", 1);
  Program program;
  program.survives(kGlobal, program.submissions());
  busy(program.q, 50'000);
  program.captures(kGlobal, [&] { count_with_event(program.q, program.v), usleep(500'000); });
}

// ---- A capture of the queue's own stream ----

// The queue allocates, launches, frees and waits as before.
static void works_on(Program &program) {
  auto &q = program.q;
  for (int round = 0; round < 3; round++) {
    int *v = zeroed<int>(q, MiB);
    for (int i = 0; i < 100; i++) i % 2 ? count(q, v) : void(count_with_event(q, v));
    EXPECT(download(q, v, 1)[0] == 100);
    sycl::free(v, q);
    q.wait_and_throw();
  }
}

template <class F> static void is_captured(Mode mode, F launch) {
  Program program;
  auto &q = program.q;
  int *v = zeroed<int>(q, 1);
  for (int i = 0; i < 100; i++) launch(q, v);
  q.wait();
  void *stream = sycl::get_native<kCuda>(q), *graph, *executable;
  CU(cuStreamBeginCapture_v2, stream, mode);
  for (int i = 0; i < 100; i++) launch(q, v);
  ext::fill(q, program.block, uint64_t{0x0102030405060708}, 1000);
  CU(cuStreamEndCapture, stream, &graph);
  CU(cuGraphInstantiateWithFlags, &executable, graph, 0ull);
  for (int i = 0; i < 3; i++) CU(cuGraphLaunch, executable, stream);
  q.wait_and_throw();
  EXPECT(download(q, v, 1)[0] == 400 && download(q, program.block + 999, 1)[0] == 0x0102030405060708);
  works_on(program);
}

static void launches_on_a_captured_queue_enter_the_graph() { is_captured(kGlobal, count); }
static void launches_with_events_on_a_captured_queue_enter_the_graph() { is_captured(kThreadLocal, count_with_event); }

static void a_queue_outlives_a_spoilt_capture() {
  Program program;
  void *stream = sycl::get_native<kCuda>(program.q), *graph;
  CU(cuStreamBeginCapture_v2, stream, kRelaxed);
  count(program.q, program.v);
  on_another_thread([&] { sycl::free(program.block, program.unordered); });
  EXPECT(cu("cuStreamSynchronize", stream) != 0 && cu("cuStreamEndCapture", stream, &graph) != 0);
  works_on(program);
}

int main(int argc, char **argv) {
  return run_checks(argc, argv, {
      CHECK(a_global_capture_survives_an_idle_program), CHECK(a_global_capture_survives_submissions),
      CHECK(a_relaxed_capture_survives_all_calls), CHECK(a_thread_local_capture_survives_all_calls_of_another_thread),
      CHECK(unlike_upstream_a_global_capture_survives_all_calls),
      CHECK(unlike_upstream_a_global_capture_survives_all_calls_of_another_thread), CHECK(a_global_capture_survives_a_trace),
      CHECK(launches_on_a_captured_queue_enter_the_graph), CHECK(launches_with_events_on_a_captured_queue_enter_the_graph),
      CHECK(a_queue_outlives_a_spoilt_capture)}, 5);
}

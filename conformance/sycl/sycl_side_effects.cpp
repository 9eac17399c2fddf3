// What programs see besides results: the current context, printed text, errors, and the effect of variables.
#include "neighbours.hpp"

static void *current_context() {
  void *context = nullptr;
  CU(cuCtxGetCurrent, &context);
  return context;
}

// Each call follows a library that has left no context current, or one of its own.
static void calls_make_the_primary_context_current() {
  auto q = in_order();
  char *byte = zeroed<char>(q, 1);
  auto done = busy(q, 1);
  done.wait();
  void *theirs;
  CU(cuCtxCreate_v2, &theirs, 0, 0);
  for (void *left : {(void *)nullptr, theirs})
    for_each_shape({{"a launch", [&] { busy(q, 1); }},
                    {"a launch with no event", [&] { ext::single_task(q, [=] { *byte = 1; }); }},
                    {"a memset", [&] { q.memset(byte, 0, 1); }},
                    {"a copy", [&] { download(q, byte, 1); }},
                    {"a wait for an idle queue", [&] { q.wait(); }},
                    {"a shared allocation", [&] { sycl::malloc_shared(4, q); }},
                    {"a reused block", [&] { sycl::free(sycl::malloc_device(4, q), q); }},
                    {"the free memory", [&] { q.get_device().get_info<sycl::ext::intel::info::device::free_memory>(); }}},
                   [&](auto call) {
                     call();
                     CU(cuCtxSetCurrent, left);
                     call();
                     EXPECT(current_context() == primary_context());
                   });
  q.wait_and_throw();
}

static void work_has_ended_when_an_unordered_queue_has() {
  sycl::queue first;
  volatile int *v = sycl::malloc_host<int>(8, first);
  std::fill_n(v, 8, 0);
  {
    sycl::queue q;
    for (int i = 0; i < 8; i++) q.single_task([=] { v[i] = after_a_while(8); });
  }
  EXPECT(std::count(v, v + 8, 8) == 8);
}

// ---- Printed text ----

// What a program with this `main` writes to a descriptor, to its very end.
template <class F> static std::string written_to(int descriptor, F main) {
  FILE *file = std::tmpfile();
  EXPECT(ends_well(start_child([&] { dup2(fileno(file), descriptor), main(); })));
  std::string text(64 * KiB, '\0');
  text.resize(std::max<ssize_t>(0, pread(fileno(file), text.data(), text.size(), 0)));
  return text;
}

static bool has(const std::string &text, const char *part) { return strcasestr(text.c_str(), part); }

static sycl::event print_answer(sycl::queue &q) { return q.single_task([] { ext::printf("answer %d\n", after_a_while(42)); }); }

static void printf_is_out_at_an_exit_with_no_wait() {
  EXPECT(written_to(1, [] { auto q = in_order(); print_answer(q); }) == "answer 42\n");
}

static void printf_is_out_after_a_wait_for_an_event() {
  auto main = [] {
    auto q = in_order();
    auto event = print_answer(q);
    EXPECT(becomes_true(10, [&] { return q.ext_oneapi_empty(); }));
    event.wait();
    std::puts("after"), std::fflush(stdout), _exit(0);
  };
  EXPECT(written_to(1, main) == "answer 42\nafter\n");
}

// ---- Errors ----

// Writes the exception to standard error, as a program would: the cause may come by either way.
template <class F> static void fails(F call) {
  try {
    call();
  } catch (const sycl::exception &e) {
    std::fprintf(stderr, "%s\n", e.what());
    return;
  }
  EXPECT(!"it was refused");
}

static void a_refused_launch_gives_its_cause() {
  auto main = [] {
    auto q = in_order();
    fails([&] {
      q.submit([](sycl::handler &h) {
         sycl::local_accessor<char> tile{MiB, h};
         h.parallel_for(sycl::nd_range<1>{1, 1}, [=](sycl::nd_item<1>) { static_cast<volatile char &>(tile[0]) = 1; });
       }).wait_and_throw();
    });
  };
  EXPECT(has(written_to(2, main), "local memory"));
}

static void use_too_large_a_buffer() {
  auto q = in_order();
  try {
    // It is never destroyed, since libsycl cannot undo a failed allocation.
    auto &buffer = *new sycl::buffer<char>{percent_of_card(q, 100) - MiB};
    q.submit([&](sycl::handler &h) {
       sycl::accessor all{buffer, h, sycl::write_only, sycl::no_init};
       h.single_task([=] { all[0] = 1; });
     }).wait_and_throw();
  } catch (const sycl::exception &) {
    _exit(0);
  }
  EXPECT(!"it was refused");
}

static void a_failed_driver_call_is_printed() { EXPECT(has(written_to(2, use_too_large_a_buffer), "memory")); }

static void the_log_variable_can_silence_errors() {
  setenv("UR_LOG_CUDA", "level:quiet", 1);
  EXPECT(written_to(2, use_too_large_a_buffer).empty());
}

static void unlike_upstream_a_refused_allocation_is_printed_once() {
  auto text = written_to(2, [] { auto q = in_order(); EXPECT(!sycl::malloc_device(percent_of_card(q, 200), q)); });
  EXPECT(has(text, "memory") && std::count(text.begin(), text.end(), '\n') == 1);
}

static void a_correct_program_prints_nothing() {
  auto main = [] {
    sycl::queue q;
    int on_stack;
    EXPECT(sycl::get_pointer_type(&on_stack, q.get_context()) == sycl::usm::alloc::unknown);
    q.get_device().get_info<sycl::info::device::aspects>();
    auto *shared = sycl::malloc_shared<double>(1000, q);
    q.prefetch(shared, 8000).wait();
    q.fill(shared, 1.5, 1000).wait();
    sycl::buffer<int> buffer{1000};
    q.submit([&](sycl::handler &h) {
      sycl::accessor all{buffer, h, sycl::write_only, sycl::no_init};
      h.parallel_for(1000, [=](sycl::id<1> i) { all[i] = 2 * shared[i]; });
    });
    EXPECT(sycl::host_accessor{buffer}[999] == 3);
    sycl::free(shared, q);
  };
  std::string text = written_to(2, main);
  if (!text.empty()) throw std::runtime_error("it printed: " + text);
}

// ---- Variables ----

static void launch_blocking_blocks_launches_with_no_event() {
  setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
  sycl::queue ordered = in_order(), unordered;
  volatile int *v = sycl::malloc_host<int>(1, ordered);
  for (int i = 1; i <= 300; i++) {
    ext::single_task(i <= 200 ? ordered : unordered, [=] { for (volatile int spin = 0; spin < 20'000;) spin += 1; *v = i; });
    EXPECT(*v == i);
  }
}

static void the_older_local_memory_variable_is_obeyed() {
  setenv("SYCL_PI_CUDA_MAX_LOCAL_MEM_SIZE", "65536", 1);
  EXPECT(sycl::device{}.get_info<sycl::info::device::local_mem_size>() == 65536);
}

int main(int argc, char **argv) {
  return run_checks(argc, argv, {
      CHECK(calls_make_the_primary_context_current), CHECK(work_has_ended_when_an_unordered_queue_has),
      CHECK(printf_is_out_at_an_exit_with_no_wait), CHECK(printf_is_out_after_a_wait_for_an_event),
      CHECK(a_refused_launch_gives_its_cause), CHECK(a_failed_driver_call_is_printed), CHECK(the_log_variable_can_silence_errors),
      CHECK(unlike_upstream_a_refused_allocation_is_printed_once), CHECK(a_correct_program_prints_nothing),
      CHECK(launch_blocking_blocks_launches_with_no_event), CHECK(the_older_local_memory_variable_is_obeyed)}, 4);
}

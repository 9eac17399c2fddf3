// What programs and their other libraries take for granted. Upstream's CUDA adapter passes every check.
// The checks under "Room" need the card to themselves.
#include "neighbours.hpp"

// ---- Blocks, as other libraries see them ----

static void mpi_can_export_a_block() {
  auto q = in_order();
  enter_primary_context();
  char handle[64];
  for (size_t bytes : {4 * KiB, 257 * KiB, 3 * MiB, 64 * MiB, GiB}) CU(cuIpcGetMemHandle, &handle[0], device_bytes(q, bytes));
}

static void a_block_can_back_a_texture() {
  auto q = in_order();
  for (size_t bytes : {700, 1200, 40'100, 300'200})
    for (int i = 0; i < 4; i++) EXPECT(uintptr_t(device_bytes(q, bytes)) % 512 == 0);
}

// The blocks on both sides keep the page mapped, so a late write cannot fault.
static void a_freed_block_waits_for_a_librarys_stream() {
  auto q = in_order();
  void *stream = library_stream();
  zeroed<int>(q, 1024);
  int *old = zeroed<int>(q, 1024);
  zeroed<int>(q, 1024);
  CU(cuLaunchHostFunc, stream, +[](void *) { usleep(200'000); }, nullptr);
  CU(cuMemsetD32Async, old, 7, size_t(1), stream);
  sycl::free(old, q);
  std::vector<int *> fresh;
  for (int i = 0; i < 200; i++) fresh.push_back(zeroed<int>(q, 1024));
  CU(cuStreamSynchronize, stream);
  for (int *block : fresh) EXPECT(download(q, block, 1)[0] == 0);
}

// ---- Room ----

static void memory_called_free_can_be_had_by_a_library() {
  auto q = in_order();
  enter_primary_context();
  void *p = device_bytes(q, 8 * GiB);
  q.memset(p, 0, MiB).wait();
  sycl::free(p, q);
  size_t said = q.get_device().get_info<sycl::ext::intel::info::device::free_memory>();
  CU(cuMemAlloc_v2, &p, said - GiB);
}

// The driver takes about 2 GiB at this kernel's first launch, for its private arrays.
static void a_kernel_can_use_freed_memory() {
  auto q = in_order();
  enter_primary_context();
  int *out = zeroed<int>(q, 1024);
  std::vector<char *> temporaries;
  for (int i = 0; i < 64; i++) temporaries.push_back(device_bytes(q, 64 * MiB));
  device_bytes(q, driver_free() - 256 * MiB);
  for (char *p : temporaries) sycl::free(p, q);
  q.parallel_for(sycl::range{1024}, [=](sycl::id<1> i) {
     volatile int table[2048];
     for (int k = 0; k < 2048; k++) table[k] = k;
     out[i] = table[(i * 7 + out[i]) % 2048];
   }).wait_and_throw();
  EXPECT(download(q, out, 2)[1] == 7);
}

static void temporaries_do_not_fill_the_card() {
  auto q = in_order();
  enter_primary_context();
  for (int step = 0; step < 90; step++) {
    char *p = device_bytes(q, percent_of_card(q, 1.5));
    busy(q, 20'000, p);
    sycl::free(p, q);
    EXPECT(driver_free() >= percent_of_card(q, 85));
  }
  q.wait();
}

// Ten MPI ranks share the card, and take turns at a step that needs 12% of it.
static void ranks_take_turns() {
  auto *shared = (std::atomic<int> *)mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  auto &ready = shared[0], &turn = shared[1], &refused = shared[2];
  for (int rank = 0; rank < 10; rank++) {
    if (fork()) continue;
    alarm(15);
    auto q = in_order();
    busy(q, 1).wait();
    for (ready++; ready < 10 || turn != rank;) usleep(1000);
    char *p = sycl::malloc_device<char>(percent_of_card(q, 12), q);
    if (p) busy(q, 1, p).wait(), sycl::free(p, q), q.wait();
    refused += !p;
    for (turn++; turn < 10;) usleep(1000);
    _exit(0);
  }
  while (wait(nullptr) > 0) {}
  EXPECT(turn == 10 && refused == 0);
}

// ---- A library's stream capture ----

static void a_capture_survives_a_free_elsewhere() {
  constexpr int kRelaxed = 2;
  auto q = in_order(), other = in_order();
  int *v = zeroed<int>(q, 1), *unrelated = zeroed<int>(other, 1000);
  enter_primary_context();
  void *stream = sycl::get_native<kCuda>(q);
  CU(cuStreamBeginCapture_v2, stream, kRelaxed);
  CU(cuMemsetD32Async, v, 6, size_t(1), stream);
  std::thread([&] { sycl::free(unrelated, other), sycl::malloc_device<int>(1000, other), other.wait(); }).join();
  run_captured(stream);
  EXPECT(download(q, v, 1)[0] == 6);
}

static void a_capture_survives_launches_elsewhere() {
  constexpr int kGlobal = 0;
  auto q = in_order();
  int *v = zeroed<int>(q, 2);
  auto count = [&] { ext::single_task(q, [=] { *v += 1; }); };
  count(), q.wait();
  void *stream = library_stream();
  CU(cuStreamBeginCapture_v2, stream, kGlobal);
  CU(cuMemsetD32Async, v + 1, 6, size_t(1), stream);
  for (int i = 0; i < 400; i++) count();
  run_captured(stream);
  EXPECT(download(q, v, 2) == (std::vector{401, 6}));
}

// ---- Side effects of calls that could be skipped ----

static void calls_leave_a_context_current() {
  auto q = in_order();
  zeroed<int>(q, 1);
  auto leaves_one = [](auto call) {
    void *current = nullptr;
    std::thread([&] { call(), cu("cuCtxGetCurrent", &current); }).join();
    return current != nullptr;
  };
  EXPECT(leaves_one([] { sycl::queue{}; }));
  EXPECT(leaves_one([&] { sycl::get_native<kCuda>(q); }));
  EXPECT(leaves_one([&] { sycl::malloc_device(4, q); }));
  EXPECT(leaves_one([] { sycl::queue{}.wait(); }));
}

static void printf_is_out_after_a_poll_and_a_wait() {
  auto q = in_order();
  FILE *file = std::tmpfile();
  int saved = dup(1);
  dup2(fileno(file), 1);
  auto e = q.single_task([] { ext::printf("answer %d\n", after_a_while(42)); });
  while (e.get_info<sycl::info::event::command_execution_status>() != sycl::info::event_command_status::complete) usleep(100);
  q.wait();
  std::fflush(stdout);
  dup2(saved, 1);
  char text[32] = {};
  EXPECT(pread(fileno(file), text, sizeof text - 1, 0) > 0 && std::string(text) == "answer 42\n");
}

// SYCL does not promise this, but programs that were written on upstream's adapter may rest on it.
static void work_has_ended_when_its_queue_has() {
  sycl::queue first;
  volatile int *v = sycl::malloc_host<int>(1, first);
  *v = 0;
  {
    auto q = in_order();
    ext::single_task(q, [=] { *v = after_a_while(8); });
  }
  EXPECT(*v == 8);
}

// ---- Progress ----

// A kernel waits for the host's signal, as a persistent or communication kernel does. It gives up after three
// seconds; without that limit, a failure is a deadlock.
static void launches_pass_a_waiting_kernel() {
  auto q = in_order(), listener = in_order();
  int *count = zeroed<int>(q, 1);
  auto launch = [&](size_t groups) {
    q.parallel_for(sycl::nd_range<1>{groups * 32, 32}, [=](sycl::nd_item<1> at) { if (at.get_global_id(0) == 0) ++*count; });
  };
  volatile int *signal = sycl::malloc_host<int>(2, q);
  launch(1), q.wait();
  signal[0] = 0;
  listener.single_task([=] {
    for (auto end = device_ns() + 3'000'000'000; !signal[0] && device_ns() < end;) {}
    signal[1] = signal[0];
  });
  for (int i = 0; i < 1600; i++) launch(1 + i % 40);
  q.wait();
  signal[0] = 1;
  listener.wait();
  EXPECT(signal[1] == 1 && download(q, count, 1)[0] == 1601);
}

static void independent_kernels_overlap() {
  sycl::queue q;
  int *v = zeroed<int>(q, 2);
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < 16; i++)
      q.single_task([=] {
        using Word = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>;
        Word{v[1]}.fetch_max(Word{v[0]}.fetch_add(1) + 1);
        Word{v[0]}.fetch_sub(after_a_while(1));
      });
    q.wait();
  }
  EXPECT(download(q, v + 1, 1)[0] >= 8);
}

// ---- Variables that users are told to set ----

static void launch_blocking_blocks() {
  setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
  auto q = in_order();
  volatile int *v = sycl::malloc_host<int>(1, q);
  for (int i = 1; i <= 100; i++) {
    q.single_task([=] { for (volatile int spin = 0; spin < 20'000;) spin += 1; *v = i; });
    EXPECT(*v == i);
  }
}

static void the_local_memory_variable_is_obeyed() {
  setenv("UR_CUDA_MAX_LOCAL_MEM_SIZE", "49152", 1);
  EXPECT(sycl::device{}.get_info<sycl::info::device::local_mem_size>() == 49152);
}

int main(int argc, char **argv) {
  return run_checks(argc, argv, {
      CHECK(mpi_can_export_a_block), CHECK(a_block_can_back_a_texture), CHECK(a_freed_block_waits_for_a_librarys_stream),
      CHECK(memory_called_free_can_be_had_by_a_library), CHECK(a_kernel_can_use_freed_memory),
      CHECK(temporaries_do_not_fill_the_card), CHECK(ranks_take_turns), CHECK(a_capture_survives_a_free_elsewhere),
      CHECK(a_capture_survives_launches_elsewhere), CHECK(calls_leave_a_context_current),
      CHECK(printf_is_out_after_a_poll_and_a_wait), CHECK(work_has_ended_when_its_queue_has),
      CHECK(launches_pass_a_waiting_kernel), CHECK(independent_kernels_overlap), CHECK(launch_blocking_blocks),
      CHECK(the_local_memory_variable_is_obeyed)});
}

// Memory that a program has freed is there for whoever needs it. These checks need the card to themselves.
#include "neighbours.hpp"

static std::vector<char *> blocks_of(sycl::queue &q, int count, size_t bytes) {
  std::vector<char *> blocks;
  for (int i = 0; i < count; i++) blocks.push_back(device_bytes(q, bytes));
  return blocks;
}

static void free_all(sycl::queue &q, const std::vector<char *> &blocks) {
  for (char *p : blocks) sycl::free(p, q);
}

static void memory_called_free_can_be_had_in_one_block() {
  auto q = in_order();
  // Small blocks that live on lie between the large ones, and must not pin them.
  std::vector<char *> large;
  for (int i = 0; i < 100; i++) large.push_back(device_bytes(q, 50 * MiB + i * KiB)), device_bytes(q, 300 * KiB);
  free_all(q, large);
  size_t said = q.get_device().get_info<sycl::ext::intel::info::device::free_memory>();
  EXPECT(said > percent_of_card(q, 100) - 2 * GiB);
  device_bytes(q, said - 64 * MiB);
}

static void small_blocks_do_not_pin_large_freed_ones() {
  auto q = in_order();
  for (int i = 0; i < 8; i++) {
    sycl::free(device_bytes(q, percent_of_card(q, 5) + i * 64 * MiB), q);
    q.wait();
    device_bytes(q, 3 * MiB);
  }
  device_bytes(q, percent_of_card(q, 100) - 2 * GiB);
}

static void unused_memory_goes_back_however_the_program_waits() {
  auto q = in_order();
  busy(q, 1).wait();
  enter_primary_context();
  size_t before = driver_free();
  sycl::event last;
  auto is_done = [&] { return last.get_info<sycl::info::event::command_execution_status>() == sycl::info::event_command_status::complete; };
  for_each_shape({{"not at all", [] {}}, {"for an event", [&] { last.wait(); }}, {"by polling", [&] { becomes_true(5, is_done); }}},
                 [&](auto wait) {
                   auto blocks = blocks_of(q, 32, 64 * MiB);
                   last = busy(q, 20'000, blocks[0]);
                   free_all(q, blocks);
                   wait();
                   EXPECT(becomes_true(5, [&] { return driver_free() + 256 * MiB > before; }));
                 });
}

static void many_small_temporaries_do_not_fill_the_card() {
  sycl::queue q;
  enter_primary_context();
  for (int step = 0; step < 400; step++) {
    char *p = device_bytes(q, percent_of_card(q, 0.1) + step * 4 * KiB);
    if (step % 100 == 0) busy(q, 100'000);
    busy(q, 100, p);
    sycl::free(p, q);
    EXPECT(driver_free() >= percent_of_card(q, 85));
  }
  q.wait();
}

// A library holds the rest of the card, so each shape has only what the program has just freed.
static void freed_memory_serves_any_call() {
  auto q = in_order();
  enter_primary_context();
  char *byte = zeroed<char>(q, 1);
  busy(q, 1).wait();
  auto in_a_buffer = [&] {
    sycl::buffer<char> buffer{3 * GiB};
    q.submit([&](sycl::handler &h) { h.fill(sycl::accessor{buffer, h, sycl::write_only, sycl::no_init}, char(1)); }).wait_and_throw();
  };
  auto in_another_context = [&] {
    sycl::queue other{sycl::context{q.get_device()}, q.get_device()};
    sycl::free(device_bytes(other, 3 * GiB), other);
  };
  auto on_new_queues = [&] {
    std::vector<sycl::queue> queues;
    for (int i = 0; i < 64; i++) busy(queues.emplace_back(in_order()), 1000, byte);
    for (auto &queue : queues) queue.wait_and_throw();
  };
  auto stream_ordered = [&] {
    void *p = ext::async_malloc(q, sycl::usm::alloc::device, 3 * GiB);
    q.memset(p, 0, MiB).wait_and_throw();
    ext::async_free(q, p);
  };
  for_each_shape({{"a buffer", in_a_buffer}, {"another context", in_another_context}, {"new queues", on_new_queues},
                  {"a stream-ordered block", stream_ordered}},
                 [&](auto use) {
                   auto temporaries = blocks_of(q, 64, 64 * MiB);
                   void *rest;
                   CU(cuMemAlloc_v2, &rest, driver_free() - 16 * MiB);
                   std::shared_ptr<void> held(rest, [](void *p) { cu("cuMemFree_v2", p); });
                   busy(q, 20'000, temporaries[0]);
                   free_all(q, temporaries);
                   use();
                 });
}

static void a_library_can_have_a_large_block_right_after_its_free() {
  auto q = in_order();
  enter_primary_context();
  void *p = device_bytes(q, percent_of_card(q, 60));
  busy(q, 20'000, static_cast<char *>(p));
  sycl::free(p, q);
  CU(cuMemAlloc_v2, &p, percent_of_card(q, 60));
}

int main(int argc, char **argv) {
  return run_checks(argc, argv, {
      CHECK(memory_called_free_can_be_had_in_one_block), CHECK(small_blocks_do_not_pin_large_freed_ones),
      CHECK(unused_memory_goes_back_however_the_program_waits), CHECK(many_small_temporaries_do_not_fill_the_card),
      CHECK(freed_memory_serves_any_call), CHECK(a_library_can_have_a_large_block_right_after_its_free)});
}

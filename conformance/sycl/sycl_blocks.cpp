// Blocks as MPI, UCX and textures see them, and their reuse beside other libraries' work.
#include "neighbours.hpp"

constexpr size_t kSizes[] = {4 * KiB, 300'200, 3 * MiB, 3 * MiB, 70 * MiB, 4 * KiB, GiB};

// From cuda.h.
enum Attribute { kContext = 1, kMemoryType = 2, kSyncMemops = 6, kBufferId = 7, kIsManaged = 8, kIsIpcCapable = 10 };
enum MemoryType { kHost = 1, kDevice = 2 };
struct IpcHandle { char bytes[64]; };

static uint64_t attribute(const void *p, Attribute which) {
  uint64_t value = 0;
  CU(cuPointerGetAttribute, &value, which, p);
  return value;
}

static void is_plain_device_memory(char *p, size_t bytes) {
  char *base, *last = p + bytes - 1;
  size_t size;
  CU(cuMemGetAddressRange_v2, &base, &size, p);
  EXPECT(base <= p && last < base + size);
  EXPECT(attribute(p, kBufferId) == attribute(last, kBufferId));
  EXPECT(attribute(p, kMemoryType) == kDevice && !attribute(p, kIsManaged) && attribute(last, kIsIpcCapable));
  EXPECT(attribute(p, kContext) == uintptr_t(primary_context()));
  EXPECT(uintptr_t(p) % 512 == 0);
  int on = 1;
  IpcHandle handle;
  CU(cuPointerSetAttribute, &on, kSyncMemops, p);
  CU(cuIpcGetMemHandle, &handle, base);
}

static void new_and_reused_blocks_lie_in_one_allocation() {
  auto q = in_order();
  enter_primary_context();
  for (int round = 0; round < 3; round++) {
    std::vector<char *> blocks;
    // Later rounds ask for what only neighbours of the earlier ones could give together.
    for (size_t bytes : kSizes) is_plain_device_memory(blocks.emplace_back(device_bytes(q, bytes << round)), bytes << round);
    for (char *p : blocks) sycl::free(p, q);
    q.wait();
  }
}

// Calls `use` with the device memory of a buffer, on a thread of libsycl, and waits for that.
template <class F> static void with_native_memory(sycl::queue &q, sycl::buffer<char> &buffer, F use) {
  std::promise<char *> address;
  q.submit([&](sycl::handler &h) {
     sycl::accessor all{buffer, h, sycl::write_only, sycl::no_init};
     h.host_task([&, all](sycl::interop_handle native) {
       address.set_value(reinterpret_cast<char *>(native.get_native_mem<kCuda>(all)));
     });
   }).wait_and_throw();
  use(address.get_future().get());
}

static void a_buffer_lies_in_one_allocation() {
  auto q = in_order();
  enter_primary_context();
  for (size_t bytes : kSizes) {
    sycl::buffer<char> buffer{bytes};
    with_native_memory(q, buffer, [&](char *p) { is_plain_device_memory(p, bytes); });
  }
}

static void host_and_shared_blocks_are_known_to_the_driver() {
  auto q = in_order();
  enter_primary_context();
  for (size_t bytes : {700, 300'200, 5'000'000}) {
    char *host = sycl::malloc_host<char>(bytes, q), *shared = sycl::malloc_shared<char>(bytes, q), *on_device;
    EXPECT(attribute(host + bytes - 1, kMemoryType) == kHost && !attribute(host, kIsManaged));
    CU(cuMemHostGetDevicePointer_v2, &on_device, host, 0);
    EXPECT(on_device == host && attribute(shared + bytes - 1, kIsManaged));
  }
}

// The receiver keeps its mapping while the sender's buffer id stays the same, as UCX's cache does.
static void another_process_reads_and_writes_blocks() {
  struct Message { std::atomic<int> sent, answered; IpcHandle handle; uint64_t id; size_t first, last; };
  constexpr int kMessages = std::size(kSizes), kPeersOnDemand = 1;
  auto *message = shared_with_children<Message>();
  pid_t receiver = start_child([&] {
    CU(cuInit, 0);
    enter_primary_context();
    char *base = nullptr;
    uint64_t id = 0;
    for (int number = 1; number <= kMessages; number++) {
      EXPECT(becomes_true(10, [&] { return message->sent == number; }));
      if (base && id != message->id) CU(cuIpcCloseMemHandle, std::exchange(base, nullptr));
      if (!base) CU(cuIpcOpenMemHandle_v2, &base, message->handle, kPeersOnDemand);
      id = message->id;
      char last = 0;
      CU(cuMemcpyDtoH_v2, &last, base + message->last, size_t(1));
      CU(cuMemsetD8_v2, base + message->first, last + 100, size_t(1));
      CU(cuCtxSynchronize);
      message->answered = number;
    }
  });
  auto q = in_order();
  enter_primary_context();
  device_bytes(q, KiB);
  for (size_t bytes : kSizes) {
    char *p = device_bytes(q, bytes), *base;
    int number = message->sent + 1;
    size_t size;
    q.memset(p, number, bytes).wait();
    CU(cuMemGetAddressRange_v2, &base, &size, p);
    CU(cuIpcGetMemHandle, &message->handle, base);
    message->id = attribute(p, kBufferId), message->first = p - base, message->last = p - base + bytes - 1;
    message->sent = number;
    EXPECT(becomes_true(10, [&] { return message->answered == number; }));
    EXPECT(download(q, p, 1)[0] == number + 100);
    sycl::free(p, q);
  }
  EXPECT(ends_well(receiver));
}

static void the_driver_makes_a_texture_of_a_block() {
  // CUDA_RESOURCE_DESC, for linear memory of one float a texel.
  struct Resource { int type = 2; void *address; int format = 0x20, channels = 1; size_t bytes; char rest[112] = {}; };
  const int sampling[26] = {};
  auto q = in_order();
  enter_primary_context();
  for (size_t bytes : {4, 260, 700, 700, 1200, 40'100, 40'100, 300'200, 3'000'004}) {
    Resource resource;
    resource.address = device_bytes(q, bytes), resource.bytes = bytes;
    uint64_t texture;
    CU(cuTexObjectCreate, &texture, &resource, &sampling[0], nullptr);
  }
}

// ---- Reuse. Live blocks on both sides keep the page mapped, so a late write cannot fault. ----

static void write_late(void *stream, void *p) {
  CU(cuLaunchHostFunc, stream, +[](void *) { usleep(200'000); }, nullptr);
  CU(cuMemsetD32Async, p, 7, size_t(1), stream);
}

static int *zeroed_page(sycl::queue &q, sycl::usm::alloc kind) {
  int *p = sycl::malloc<int>(1024, q, kind);
  EXPECT(p);
  q.memset(p, 0, 4 * KiB).wait();
  return p;
}

// `free_in_use` frees a block that some unfinished work will write, and `finish` waits for that work.
template <class F, class G> static void is_not_reused_early(sycl::queue &q, sycl::usm::alloc kind, F free_in_use, G finish) {
  zeroed_page(q, kind);
  int *old = zeroed_page(q, kind);
  zeroed_page(q, kind);
  free_in_use(old);
  std::vector<int *> fresh;
  for (int i = 0; i < 64; i++) fresh.push_back(zeroed_page(q, kind));
  finish();
  for (int *block : fresh) EXPECT(download(q, block, 1)[0] == 0);
}

static void waits_for_stream(sycl::queue &q, sycl::usm::alloc kind, void *stream) {
  is_not_reused_early(q, kind, [&](int *old) { write_late(stream, old), sycl::free(old, q); },
                      [&] { CU(cuStreamSynchronize, stream); });
}

static void freed_host_and_shared_blocks_wait_for_a_librarys_stream() {
  auto q = in_order();
  waits_for_stream(q, sycl::usm::alloc::host, library_stream());
  waits_for_stream(q, sycl::usm::alloc::shared, library_stream());
}

static void a_freed_block_waits_for_the_default_streams() {
  auto q = in_order();
  enter_primary_context();
  void *legacy = nullptr, *per_thread = reinterpret_cast<void *>(2);
  waits_for_stream(q, sycl::usm::alloc::device, legacy);
  waits_for_stream(q, sycl::usm::alloc::device, per_thread);
}

static void a_freed_block_waits_for_a_librarys_work_on_our_stream() {
  auto q = in_order(), lent = in_order();
  enter_primary_context();
  waits_for_stream(q, sycl::usm::alloc::device, sycl::get_native<kCuda>(lent));
}

static void a_freed_block_waits_for_another_contexts_queue() {
  auto q = in_order();
  sycl::queue other{sycl::context{q.get_device()}, q.get_device()};
  busy(other, 1).wait();
  auto free_in_use = [&](int *old) { busy(other, 200'000, reinterpret_cast<char *>(old)), sycl::free(old, q); };
  is_not_reused_early(q, sycl::usm::alloc::device, free_in_use, [&] { other.wait(); });
}

static void a_destroyed_buffer_waits_for_a_librarys_stream() {
  auto q = in_order();
  void *stream = library_stream();
  auto destroy_in_use = [&](int *) {
    sycl::buffer<char> buffer{4 * KiB};
    with_native_memory(q, buffer, [&](char *p) { zeroed<int>(q, 1024), write_late(stream, p); });
  };
  is_not_reused_early(q, sycl::usm::alloc::device, destroy_in_use, [&] { CU(cuStreamSynchronize, stream); });
}

static void a_stream_ordered_block_is_not_one_that_a_library_still_writes() {
  auto q = in_order();
  void *stream = library_stream();
  zeroed<int>(q, 1024);
  int *old = zeroed<int>(q, 1024);
  zeroed<int>(q, 1024);
  write_late(stream, old);
  sycl::free(old, q);
  std::vector<int *> fresh;
  for (int i = 0; i < 64; i++) {
    fresh.push_back(static_cast<int *>(ext::async_malloc(q, sycl::usm::alloc::device, 4 * KiB)));
    q.memset(fresh.back(), 0, 4 * KiB).wait();
  }
  CU(cuStreamSynchronize, stream);
  for (int *block : fresh) EXPECT(download(q, block, 1)[0] == 0);
}

int main(int argc, char **argv) {
  return run_checks(argc, argv, {
      CHECK(new_and_reused_blocks_lie_in_one_allocation), CHECK(a_buffer_lies_in_one_allocation),
      CHECK(host_and_shared_blocks_are_known_to_the_driver), CHECK(another_process_reads_and_writes_blocks),
      CHECK(the_driver_makes_a_texture_of_a_block), CHECK(freed_host_and_shared_blocks_wait_for_a_librarys_stream),
      CHECK(a_freed_block_waits_for_the_default_streams), CHECK(a_freed_block_waits_for_a_librarys_work_on_our_stream),
      CHECK(a_freed_block_waits_for_another_contexts_queue), CHECK(a_destroyed_buffer_waits_for_a_librarys_stream),
      CHECK(a_stream_ordered_block_is_not_one_that_a_library_still_writes)}, 4);
}

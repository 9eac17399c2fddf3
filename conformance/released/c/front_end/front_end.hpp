// A small SYCL-like front end over urox.h: counted handles, a queue, typed buffers whose
// dependencies are tracked for the user, and kernels built from CUDA-style source.
#pragma once
#include <urox.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace mini {

inline void check(ur_result_t result, const std::string &doing) {
  if (result != UR_RESULT_SUCCESS) throw std::runtime_error(doing + " failed with error " + std::to_string(result));
}

// Owns one reference to a UR handle, which copies share.
template <class Handle> using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;
using Event = Owned<ur_event_handle_t>;

class Runtime {
public:
  Runtime() {
    uint32_t count = 0;
    check(urLoaderInit(0, nullptr), "starting urox");
    check(urAdapterGet(0, nullptr, &count), "counting adapters");
    adapters_.resize(count);
    check(urAdapterGet(count, adapters_.data(), nullptr), "listing adapters");
  }
  Runtime(const Runtime &) = delete;
  Runtime &operator=(const Runtime &) = delete;
  ~Runtime() {
    for (auto adapter : adapters_) urAdapterRelease(adapter);
    urLoaderTearDown();
  }

  // The first device of this type, or null. An adapter with no driver has no platform.
  ur_device_handle_t find(ur_device_type_t type) const {
    for (auto adapter : adapters_) {
      uint32_t count = 0;
      ur_platform_handle_t platform;
      ur_device_handle_t device;
      check(urPlatformGet(adapter, 0, nullptr, &count), "counting platforms");
      if (count == 0) continue;
      check(urPlatformGet(adapter, 1, &platform, nullptr), "listing platforms");
      check(urDeviceGet(platform, type, 0, nullptr, &count), "counting devices");
      if (count == 0) continue;
      check(urDeviceGet(platform, type, 1, &device, nullptr), "listing devices");
      return device;
    }
    return nullptr;
  }

private:
  std::vector<ur_adapter_handle_t> adapters_;
};

// Device memory. Each command that uses it waits for the last one that did.
template <class T> struct Buffer {
  std::shared_ptr<void> memory;
  size_t count;
  Event last_use;
};

using Kernel = Owned<ur_kernel_handle_t>;

struct NdRange { size_t global, local; };

// An out-of-order queue: commands that share no buffer may overlap.
class Queue {
public:
  explicit Queue(ur_device_handle_t device) : device_(device) {
    const ur_queue_properties_t unordered{UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, nullptr,
                                          UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE};
    ur_context_handle_t context;
    ur_queue_handle_t queue;
    check(urContextCreate(1, &device, nullptr, &context), "making a context");
    context_.reset(context, urContextRelease);
    check(urQueueCreate(context, device, &unordered, &queue), "making a queue");
    queue_.reset(queue, urQueueRelease);
  }

  // Throws the compiler's text if the source does not build.
  Kernel kernel(const std::string &source, const std::string &name) {
    auto text = reinterpret_cast<const uint8_t *>(source.data());
    size_t length = source.size();
    ur_program_handle_t program;
    check(urProgramCreateWithBinary(context_.get(), 1, &device_, &length, &text, nullptr, &program), "reading source");
    Owned<ur_program_handle_t> owner{program, urProgramRelease};
    if (urProgramBuild(context_.get(), program, nullptr) != UR_RESULT_SUCCESS) throw std::runtime_error(log_of(program));
    ur_kernel_handle_t kernel;
    check(urKernelCreate(program, name.c_str(), &kernel), "finding the kernel " + name);
    return {kernel, urKernelRelease};
  }

  template <class T> Buffer<T> upload(const std::vector<T> &values) {
    const size_t bytes = values.size() * sizeof(T);
    void *memory;
    check(urUSMDeviceAlloc(context_.get(), device_, nullptr, nullptr, bytes, &memory), "allocating");
    Buffer<T> buffer{{memory, [context = context_](void *p) { urUSMFree(context.get(), p); }}, values.size(), {}};
    check(urEnqueueUSMMemcpy(queue_.get(), true, memory, values.data(), bytes, 0, nullptr, nullptr), "uploading");
    return buffer;
  }

  template <class T> std::vector<T> download(const Buffer<T> &buffer) {
    std::vector<T> values(buffer.count);
    ur_event_handle_t after = buffer.last_use.get();
    check(urEnqueueUSMMemcpy(queue_.get(), true, values.data(), buffer.memory.get(), buffer.count * sizeof(T),
                             after ? 1 : 0, after ? &after : nullptr, nullptr), "downloading");
    return values;
  }

  // Each argument is a Buffer or a plain value.
  template <class... Args> void parallel_for(NdRange range, const Kernel &kernel, Args &&...args) {
    Launch launch;
    (launch.add(args), ...);
    ur_event_handle_t done;
    check(urEnqueueKernelLaunchWithArgsExp(queue_.get(), kernel.get(), 1, nullptr, &range.global, &range.local,
                                           uint32_t(launch.arguments.size()), launch.arguments.data(), nullptr,
                                           uint32_t(launch.after.size()), launch.after.data(), &done), "launching");
    const Event event{done, urEventRelease};
    for (Event *use : launch.uses) *use = event;
  }

private:
  struct Launch {
    std::vector<ur_exp_kernel_arg_properties_t> arguments;
    std::vector<ur_event_handle_t> after;
    std::vector<Event *> uses;

    template <class T> void add(Buffer<T> &buffer) {
      next(UR_EXP_KERNEL_ARG_TYPE_POINTER, sizeof(T *)).pointer = buffer.memory.get();
      if (buffer.last_use) after.push_back(buffer.last_use.get());
      uses.push_back(&buffer.last_use);
    }
    template <class T> void add(const T &value) {
      static_assert(std::is_trivially_copyable_v<T>);
      next(UR_EXP_KERNEL_ARG_TYPE_VALUE, sizeof value).value = &value;
    }
    ur_exp_kernel_arg_value_t &next(ur_exp_kernel_arg_type_t type, size_t size) {
      arguments.push_back({UR_STRUCTURE_TYPE_EXP_KERNEL_ARG_PROPERTIES, nullptr, type, uint32_t(arguments.size()), size, {}});
      return arguments.back().value;
    }
  };

  std::string log_of(ur_program_handle_t program) const {
    size_t size = 0;
    check(urProgramGetBuildInfo(program, device_, UR_PROGRAM_BUILD_INFO_LOG, 0, nullptr, &size), "sizing the log");
    std::vector<char> log(size);
    check(urProgramGetBuildInfo(program, device_, UR_PROGRAM_BUILD_INFO_LOG, size, log.data(), nullptr), "reading the log");
    return log.data();
  }

  ur_device_handle_t device_;
  Owned<ur_context_handle_t> context_;
  Owned<ur_queue_handle_t> queue_;
};

}  // namespace mini

// Uses the front end of front_end.hpp, on a GPU if there is one.  usage: front_end [cpu]
//
//     c++ -std=c++17 main.cpp $(pkg-config --cflags --libs urox) -o front_end
#include "front_end.hpp"

#include <cstdio>
#include <numeric>

static const char *const kSource = R"(
extern "C" __global__ void axpy(int a, const int *x, int *y) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] += a * x[i];
})";

static bool compile_error_is_shown(mini::Queue &q) {
  try {
    q.kernel("extern \"C\" __global__ void broken() { no_such_name(); }", "broken");
    return false;
  } catch (const std::runtime_error &error) {
    return std::string(error.what()).find("no_such_name") != std::string::npos;
  }
}

int main(int argc, char **argv) try {
  mini::Runtime runtime;
  const bool on_cpu = argc > 1 && std::string(argv[1]) == "cpu";
  ur_device_handle_t gpu = on_cpu ? nullptr : runtime.find(UR_DEVICE_TYPE_GPU);
  mini::Queue q{gpu ? gpu : runtime.find(UR_DEVICE_TYPE_CPU)};

  const mini::NdRange range{4096, 128};
  std::vector<int> values(range.global);
  std::iota(values.begin(), values.end(), 0);
  auto x = q.upload(values), y = q.upload(values), z = q.upload(values);

  const mini::Kernel axpy = q.kernel(kSource, "axpy");
  q.parallel_for(range, axpy, 2, x, y);  // y = 3i
  q.parallel_for(range, axpy, 5, y, z);  // z = 16i, once y is ready

  for (int &value : values) value *= 16;
  const bool right = q.download(z) == values && compile_error_is_shown(q);
  std::puts(right ? "the result is right" : "the result is wrong");
  return right ? 0 : 1;
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

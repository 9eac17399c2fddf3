// Each kernel has a twin in openmp.cpp.
#define KERNEL(name) extern "C" __global__ void name(float *out, const float *a, const float *b, int n)

KERNEL(triad) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = a[i] + 3 * b[i];
}

KERNEL(polynomial) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float x = a[i] / 8, sum = b[i];
    for (int k = 0; k < 16; k++) sum = sum * x + k;
    out[i] = sum;
}

KERNEL(stencil) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x > 0 && x < n - 1 && y > 0 && y < n - 1) {
        int i = y * n + x;
        out[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
    }
}

KERNEL(collatz) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int steps = 0;
    for (unsigned long long v = i + 1; v != 1; steps++) v = v & 1 ? 3 * v + 1 : v / 2;
    out[i] = steps;
}

constexpr int TILE = 16;

#define PRODUCT(barrier)                                                                                               \
    __shared__ float left[TILE][TILE], right[TILE][TILE];                                                              \
    int tx = threadIdx.x, ty = threadIdx.y;                                                                            \
    int column = blockIdx.x * TILE + threadIdx.x, row = blockIdx.y * TILE + threadIdx.y;                               \
    float sum = 0;                                                                                                     \
    for (int t = 0; t < n; t += TILE) {                                                                                \
        left[ty][tx] = a[row * n + t + tx];                                                                            \
        right[ty][tx] = b[(t + ty) * n + column];                                                                      \
        barrier();                                                                                                     \
        for (int k = 0; k < TILE; k++) sum += left[ty][k] * right[k][tx];                                              \
        barrier();                                                                                                     \
    }                                                                                                                  \
    out[row * n + column] = sum;

KERNEL(tiled_product) { PRODUCT(__syncthreads) }

// A barrier in a function keeps the kernel from being cut into loops.
__device__ void hidden_barrier() { __syncthreads(); }
KERNEL(tiled_product_on_fibers) { PRODUCT(hidden_barrier) }

KERNEL(tree_sum) {
    __shared__ float part[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + threadIdx.x;
    part[t] = a[i] * b[i];
    for (int step = blockDim.x / 2; step > 0; step /= 2) {
        __syncthreads();
        if (t < step) part[t] += part[t + step];
    }
    if (t == 0) out[blockIdx.x] = part[0];
}

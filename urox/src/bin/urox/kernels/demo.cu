// The demo's kernels, on square matrices whose side is a multiple of TILE.
// Each work-group is TILE by TILE, and stages tiles in local memory.

#define TILE 16

extern "C" __global__ void demo_transpose(float *to, const float *from, unsigned side) {
  __shared__ float tile[TILE][TILE + 1];  // The spare column spreads a column over the memory banks.
  const unsigned x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = from[(blockIdx.y * TILE + y) * side + blockIdx.x * TILE + x];
  __syncthreads();
  to[(blockIdx.x * TILE + y) * side + blockIdx.y * TILE + x] = tile[x][y];
}

extern "C" __global__ void demo_multiply(float *product, const float *left, const float *right, unsigned side) {
  __shared__ float left_tile[TILE][TILE], right_tile[TILE][TILE];
  const unsigned x = threadIdx.x, y = threadIdx.y;
  const unsigned column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
  float sum = 0;
  for (unsigned start = 0; start < side; start += TILE) {
    left_tile[y][x] = left[row * side + start + x];
    right_tile[y][x] = right[(start + y) * side + column];
    __syncthreads();
    for (unsigned k = 0; k < TILE; k++) sum += left_tile[y][k] * right_tile[k][x];
    __syncthreads();
  }
  product[row * side + column] = sum;
}

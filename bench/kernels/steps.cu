// The benchmark's kernels. Each takes one block of words and one number. `model.rs` repeats them.

#define HALF 1024
#define ITEM (blockIdx.x * blockDim.x + threadIdx.x)

// A plain increment: it counts right only if launches really run one after another.
extern "C" __global__ void bump(unsigned *words, unsigned by) { words[0] += by; }

// These three do not commute, so a lost, repeated or reordered launch shows.
extern "C" __global__ void scale(unsigned *words, unsigned by) { words[ITEM] = words[ITEM] * 3 + by; }
extern "C" __global__ void flip(unsigned *words, unsigned by) { words[ITEM] ^= by + ITEM; }
extern "C" __global__ void turn(unsigned *words, unsigned by) { words[ITEM] = (words[ITEM] << 1 | words[ITEM] >> 31) + by; }

// One Jacobi sweep of a heated rod, from one half of the block to the other.
extern "C" __global__ void relax(unsigned *words, unsigned from) {
  const unsigned *old = words + from * HALF;
  words[(1 - from) * HALF + ITEM] = ((ITEM ? old[ITEM - 1] : 1 << 20) + (ITEM + 1 < HALF ? old[ITEM + 1] : 0)) / 2;
}

// Adds the distance between the two halves to the word after them.
extern "C" __global__ void residual(unsigned *words, unsigned) {
  const unsigned a = words[ITEM], b = words[HALF + ITEM];
  if (a != b) atomicAdd(words + 2 * HALF, a > b ? a - b : b - a);
}

// Twins of the kernels that tests write in PTX.

extern "C" __global__ void size(unsigned *out) { out[0] = blockDim.x, out[1] = blockDim.y, out[2] = blockDim.z; }

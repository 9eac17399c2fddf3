// The kernels of kernels.cu, as one would write them for a processor.
#define LOOP(name) extern "C" void name(float *out, const float *a, const float *b, int n)

LOOP(triad) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) out[i] = a[i] + 3 * b[i];
}

LOOP(polynomial) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        float x = a[i] / 8, sum = b[i];
        for (int k = 0; k < 16; k++) sum = sum * x + k;
        out[i] = sum;
    }
}

LOOP(stencil) {
#pragma omp parallel for
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++) {
            int i = y * n + x;
            out[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
        }
}

LOOP(collatz) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int steps = 0;
        for (unsigned long long v = i + 1; v != 1; steps++) v = v & 1 ? 3 * v + 1 : v / 2;
        out[i] = steps;
    }
}

constexpr int TILE = 16;

LOOP(tiled_product) {
#pragma omp parallel for collapse(2)
    for (int row = 0; row < n; row += TILE)
        for (int column = 0; column < n; column += TILE) {
            float left[TILE][TILE], right[TILE][TILE], sum[TILE][TILE] = {};
            for (int t = 0; t < n; t += TILE) {
                for (int y = 0; y < TILE; y++)
                    for (int x = 0; x < TILE; x++) {
                        left[y][x] = a[(row + y) * n + t + x];
                        right[y][x] = b[(t + y) * n + column + x];
                    }
                for (int y = 0; y < TILE; y++)
#pragma omp simd
                    for (int x = 0; x < TILE; x++)
                        for (int k = 0; k < TILE; k++) sum[y][x] += left[y][k] * right[k][x];
            }
            for (int y = 0; y < TILE; y++)
                for (int x = 0; x < TILE; x++) out[(row + y) * n + column + x] = sum[y][x];
        }
}

LOOP(tiled_product_on_fibers) { tiled_product(out, a, b, n); }

LOOP(tree_sum) {
#pragma omp parallel for
    for (int group = 0; group < n / 256; group++) {
        float part[256];
        for (int t = 0; t < 256; t++) part[t] = a[group * 256 + t] * b[group * 256 + t];
        for (int step = 128; step > 0; step /= 2)
            for (int t = 0; t < step; t++) part[t] += part[t + step];
        out[group] = part[0];
    }
}

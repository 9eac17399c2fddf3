typedef struct { char tag; long values[2]; } Settings;

KERNEL(arguments, char small, Settings settings, local int *first, float4 vector, local int *second) {
    BEGIN;
    first[t] = x, second[t] = -x, settings.values[t & 1] += t;
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(small + settings.tag + vector.w, -3 + 5 + 4);
    CHECK(settings.values[0] + settings.values[1], 30 + t);
    CHECK(first[items - 1 - t] - second[items - 1 - t], 2 * all[items - 1 - t]);
}

kernel void positions(global ulong *out, global const int *in) {
    out += 19 * get_global_linear_id();
    *out++ = get_work_dim();
    for (int axis = in[0]; axis < 3; axis++) {
        *out++ = get_global_id(axis), *out++ = get_global_offset(axis), *out++ = get_global_size(axis);
        *out++ = get_local_id(axis), *out++ = get_group_id(axis), *out++ = get_num_groups(axis);
    }
}

#define AT(T, index) ((volatile global atomic_##T *)(out + index))
kernel void atomics(global long *out, global const int *in) {
    const int x = in[get_global_id(0)];
    local atomic_int in_group;
    if (!get_local_id(0)) atomic_store_explicit(&in_group, 0, memory_order_relaxed, memory_scope_work_group);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_sub_explicit(&in_group, x, memory_order_acq_rel, memory_scope_work_group);
    work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    if (!get_local_id(0)) atomic_fetch_sub(AT(long, 0), atomic_load(&in_group));
    atomic_fetch_min_explicit(AT(long, 1), x, memory_order_release, memory_scope_all_svm_devices);
    atomic_fetch_max_explicit(AT(uint, 2), x, memory_order_acquire, memory_scope_device);
    atomic_fetch_xor(AT(uint, 3), x);
    atomic_fetch_or(AT(ulong, 4), 1ul << (x & 63));
    atomic_fetch_add(AT(double, 5), (double)x);
    atomic_fetch_max(AT(float, 6), (float)x);
    atomic_inc((volatile global int *)(out + 7));
    for (long old = 0; !atomic_compare_exchange_weak(AT(long, 8), &old, old + x);) {}
    // Each value but the last is taken out once.
    atomic_fetch_add(AT(long, 9), atomic_exchange(AT(long, 10), x));
    if (!atomic_flag_test_and_set(AT(flag, 11))) atomic_fetch_add(AT(int, 12), 1);
}

kernel void print(global int *out, global const int *in) {
    printf("<%d %5.2f %s %#lx %c%% %hhd>\n", in[0], 1.5f, "\"); }", 255L << 32, 'q', 200);
    printf("<%v4hld|%.1v2hlf|%*d> \"\\?\?/ */ __global__ é\n", (int4)(1, 2, 3, in[0]), (float2)(0.5f), 3, 4);
    printf("<%n %d>\n", out);
}

// As a SYCL device library has it, with a body that loses the assertion.
__attribute__((noinline)) void __devicelib_assert_fail(constant char *what, constant char *file, int line, constant char *in) {
    volatile int lost = line + *what + *file + *in;
}

kernel void asserts(global int *out, global const int *in) {
    if (get_global_id(0) == in[0]) __devicelib_assert_fail("x > 0", "file.cpp", 12, "asserts");
}

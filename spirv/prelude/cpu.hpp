// ---- The CPU adapter. A plain function here is chosen over the template of its name below.

#define UROX_LIBRARY(name) __builtin_##name
#define UROX_UNREACHABLE __trap()
#ifdef __FP_FAST_FMA
constexpr bool has_fast_fma = true;
#else
constexpr bool has_fast_fma = false;
#endif

// The first work-item of a group does the work of all.
#define UROX_GROUP_FUNCTION static __attribute__((noinline)) void
UROX_FUNCTION bool is_first_item() { return threadIdx.x < 1 && (threadIdx.y | threadIdx.z) == 0; }
UROX_FUNCTION u32 count_items(uint3 size) {
    if (size.x - 1 >= 1024 || size.y - 1 >= 1024 || size.z - 1 >= 1024) __builtin_unreachable();
    return size.x * size.y * size.z;
}
#define UROX_EACH_ROW                                                                                                  \
    for (u64 item_z = 0, item = 0; item_z < size.z; item_z++)                                                          \
        for (u64 item_y = 0; item_y < size.y; item_y++)
#define UROX_ALONG_ROW for (u64 item_x = 0; item_x < size.x; item_x++, item++)
#define UROX_EACH_ITEM UROX_EACH_ROW UROX_ALONG_ROW
#define UROX_EACH_INDEPENDENT_ITEM UROX_EACH_ROW _Pragma("GCC ivdep") UROX_ALONG_ROW

// The result is undefined for these, but the kernel must go on.
template <class T> UROX_FUNCTION T shift_count(T count) { return count % (8 * sizeof(T)); }
template <class T> UROX_FUNCTION T divisor(T x, T by) {
    const bool overflows = T(-1) < 0 && by == T(-1) && x == T(1ull << (8 * sizeof(T) - 1));
    return by == 0 || overflows ? 1 : by;
}

UROX_FUNCTION f32 half_to_float(u16 bits) {
    const u32 size = bits & 0x7fff, shifted = size << 13;
    const u32 wide = size >= 0x7c00  ? shifted | 0x7f800000
                     : size >= 0x400 ? shifted + 0x38000000
                                     : bit_cast<u32>(i32(size) * 0x1p-24f);
    return bit_cast<f32>(wide | u32(bits & 0x8000) << 16);
}
UROX_FUNCTION u16 half_from(f32 x) {
    const u32 bits = bit_cast<u32>(x), size = bits & 0x7fffffff;
    // Adding a half leaves a subnormal's digits, rounded, at the end of the sum.
    const u32 subnormal = bit_cast<u32>(bit_cast<f32>(size) + 0.5f) - 0x3f000000;
    const u32 normal = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
    const u32 narrow = size > 0x7f800000    ? 0x7e00 | (size >> 13 & 0x1ff)
                       : size >= 0x477ff000 ? 0x7c00
                       : size < 0x38800000  ? subnormal
                                            : normal;
    return narrow | (bits >> 16 & 0x8000);
}
UROX_FUNCTION u16 half_from(f64 x) {
    // The digits that a float lacks are gathered into its last, so that only the second step rounds.
    const u64 bits = bit_cast<u64>(x), lost = (1ull << 29) - 1;
    return half_from(f32(bit_cast<f64>(bits & lost ? (bits & ~lost) | (lost + 1) : bits)));
}

UROX_FUNCTION u32 clz(u32 x) { return x ? __builtin_clz(x) : 32; }
UROX_FUNCTION u64 clz(u64 x) { return x ? __builtin_clzll(x) : 64; }
UROX_FUNCTION u32 popcount(u32 x) { return __builtin_popcount(x); }
UROX_FUNCTION u64 popcount(u64 x) { return __builtin_popcountll(x); }
UROX_FUNCTION u64 u_mul_hi(u64 x, u64 y) { return (__uint128_t)x * y >> 64; }

// The library's `fmin` and `fmax` are calls, and its `lgamma` writes to the program's `signgam`.
#define UROX_OWN(T, suffix)                                                                                            \
    UROX_FUNCTION T fmin(T x, T y) { return y < x || x != x ? y : x; }                                                 \
    UROX_FUNCTION T fmax(T x, T y) { return y > x || x != x ? y : x; }                                                 \
    UROX_FUNCTION T lgamma(T x) { return lgamma##suffix##_r(x, &ignored_sign); }
extern "C" f32 lgammaf_r(f32, i32 *) noexcept;
extern "C" f64 lgamma_r(f64, i32 *) noexcept;
static __thread i32 ignored_sign;
UROX_OWN(f32, f) UROX_OWN(f64, )
// The library's may be 4 ulp off, and OpenCL allows 2.
UROX_FUNCTION f64 cbrt(f64 x) {
    const f64 root = __builtin_cbrt(x);
    return x == 0 || root - root != 0 ? root : root - (root - x / (root * root)) / 3;
}

UROX_FUNCTION void copy_bytes(void *to, const void *from, u64 bytes) { __builtin_memcpy(to, from, bytes); }
template <unsigned Alignment> UROX_FUNCTION void copy(ptr to, ptr from, u64 bytes) {
    __builtin_memmove(to, from, bytes);
}

// Whether a pointer is in one of the ranges that follow it.
UROX_FUNCTION bool is_within(ptr) { return false; }
template <class... Rest> UROX_FUNCTION bool is_within(ptr p, ptr start, u64 bytes, Rest... rest) {
    return (u64)p - (u64)start < bytes || is_within(p, rest...);
}
template <class... Ranges> UROX_FUNCTION bool is_outside(ptr p, Ranges... ranges) { return !is_within(p, ranges...); }

// One thread runs a whole work-group, so local memory needs no locked instruction.
template <Scope S, class T> UROX_FUNCTION T atomic_load(ptr p) { return __atomic_load_n((T *)p, __ATOMIC_RELAXED); }
template <Scope S, class T> UROX_FUNCTION void atomic_store(ptr p, T x) {
    __atomic_store_n((T *)p, x, __ATOMIC_RELAXED);
}
template <Scope S, class T> UROX_FUNCTION T atomic_compare_exchange(ptr p, T expected, T x) {
    if (S != Scope::Local)
        return __atomic_compare_exchange_n((T *)p, &expected, x, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED), expected;
    const T old = *(T *)p;
    if (old == expected) *(T *)p = x;
    return old;
}
#define UROX_UPDATE(name, ...)                                                                                         \
    template <Scope S, class T> UROX_FUNCTION T name(ptr p, T x) {                                                     \
        return atomic_update<S, T>(p, [=](T old) { return __VA_ARGS__; });                                             \
    }
#define UROX_RELAXED(name, own, ...)                                                                                   \
    template <Scope S, class T> UROX_FUNCTION T name(ptr p, T x) {                                                     \
        if (S != Scope::Local) return __atomic_##own((T *)p, x, __ATOMIC_RELAXED);                                     \
        const T old = *(T *)p;                                                                                         \
        return *(T *)p = __VA_ARGS__, old;                                                                             \
    }
UROX_RELAXED(atomic_exchange, exchange_n, x) UROX_RELAXED(atomic_add, fetch_add, old + x)
UROX_RELAXED(atomic_and, fetch_and, old & x) UROX_RELAXED(atomic_or, fetch_or, old | x)
UROX_RELAXED(atomic_xor, fetch_xor, old ^ x) UROX_UPDATE(atomic_fadd, old + x)
UROX_UPDATE(atomic_u_min, x < old ? x : old) UROX_UPDATE(atomic_s_min, Signed<T>(x) < Signed<T>(old) ? x : old)
UROX_UPDATE(atomic_u_max, x > old ? x : old) UROX_UPDATE(atomic_s_max, Signed<T>(x) > Signed<T>(old) ? x : old)
template <Scope S, bool Sequential> UROX_FUNCTION void fence() {
    if (S <= Scope::Group) __atomic_signal_fence(__ATOMIC_SEQ_CST);
    else __atomic_thread_fence(Sequential ? __ATOMIC_SEQ_CST : __ATOMIC_ACQ_REL);
}

UROX_FUNCTION void fail_assertion(ptr condition, ptr file, u32 line, ptr function) {
    printf("%s:%u: %s: assertion failed: %s\n", file, line, function, condition);
    __trap();
}

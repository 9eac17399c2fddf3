// ---- OpenCL's mathematics, for floats and doubles. Halves are computed as floats.

#define UROX_FROM_LIBRARY(name, parameters, ...)                                                                       \
    UROX_GENERIC T name parameters {                                                                                   \
        if constexpr (sizeof(T) == 4) return UROX_LIBRARY(name##f)(__VA_ARGS__);                                       \
        else return UROX_LIBRARY(name)(__VA_ARGS__);                                                                   \
    }
#define UROX_OF_1(name) UROX_FROM_LIBRARY(name, (T x), x)
#define UROX_OF_2(name) UROX_FROM_LIBRARY(name, (T x, T y), x, y)
UROX_OF_1(acos) UROX_OF_1(acosh) UROX_OF_1(asin) UROX_OF_1(asinh) UROX_OF_1(atan) UROX_OF_1(atanh) UROX_OF_1(cbrt)
UROX_OF_1(ceil) UROX_OF_1(cos) UROX_OF_1(cosh) UROX_OF_1(erf) UROX_OF_1(erfc) UROX_OF_1(exp) UROX_OF_1(exp2)
UROX_OF_1(exp10) UROX_OF_1(expm1) UROX_OF_1(fabs) UROX_OF_1(floor) UROX_OF_1(lgamma) UROX_OF_1(log) UROX_OF_1(log2)
UROX_OF_1(log10) UROX_OF_1(log1p) UROX_OF_1(logb) UROX_OF_1(rint) UROX_OF_1(round) UROX_OF_1(sin) UROX_OF_1(sinh)
UROX_OF_1(sqrt) UROX_OF_1(tan) UROX_OF_1(tanh) UROX_OF_1(tgamma) UROX_OF_1(trunc)
UROX_OF_2(atan2) UROX_OF_2(copysign) UROX_OF_2(fdim) UROX_OF_2(fmax) UROX_OF_2(fmin) UROX_OF_2(fmod) UROX_OF_2(hypot)
UROX_OF_2(pow) UROX_OF_2(remainder)
UROX_FROM_LIBRARY(ldexp, (T x, u32 exponent), x, i32(exponent))

UROX_GENERIC T fma(T x, T y, T z) {
    if constexpr (sizeof(T) == 2) return T(f64(x) * f64(y) + f64(z));
    else if constexpr (sizeof(T) == 4) return UROX_LIBRARY(fmaf)(x, y, z);
    else return UROX_LIBRARY(fma)(x, y, z);
}
UROX_GENERIC T mad(T x, T y, T z) { return has_fast_fma ? fma(x, y, z) : x * y + z; }
UROX_GENERIC T rsqrt(T x) { return 1 / sqrt(x); }

constexpr f64 pi = 3.141592653589793;

// In doubles, since a division may double the error in units of a float's last place.
UROX_GENERIC T acospi(T x) { return acos(f64(x)) / pi; }
UROX_GENERIC T asinpi(T x) { return asin(f64(x)) / pi; }
UROX_GENERIC T atanpi(T x) { return atan(f64(x)) / pi; }
UROX_GENERIC T atan2pi(T y, T x) { return atan2(f64(y), f64(x)) / pi; }

// The sine of `size` half turns and `more` quarter turns. Each step before the product with pi is exact.
UROX_FUNCTION f64 sine_of_turns(f64 size, f64 more) {
    const f64 within = size - 2 * floor(size / 2), nearest = rint(2 * within), angle = pi * (within - nearest / 2);
    const f64 quarter = nearest + more;
    const f64 value = quarter == 1 || quarter == 3 || quarter == 5 ? cos(angle) : sin(angle);
    return (quarter == 2 || quarter == 3 ? -value : value) + 0.0;
}
UROX_GENERIC T sinpi(T x) { return copysign<T>(1, x) * T(sine_of_turns(fabs(x), 0)); }
UROX_GENERIC T cospi(T x) { return sine_of_turns(fabs(x), 1); }
UROX_GENERIC T tanpi(T x) { return sinpi(f64(x)) / cospi(f64(x)); }

UROX_GENERIC T pown(T x, u32 n) { return i32(n) == i64(T(i32(n))) ? pow(x, T(i32(n))) : T(pow(f64(x), f64(i32(n)))); }
UROX_GENERIC T powr(T x, T y) {
    const bool is_undefined =
        !(x >= 0) || y != y || (y == 0 && (x == 0 || is_infinite(x))) || (x == 1 && is_infinite(y));
    return is_undefined ? not_a_number<T>() : pow(fabs(x), y);
}
UROX_GENERIC T rootn(T x, u32 degree) {
    const i32 n = degree;
    if (n == 0 || (x < 0 && n % 2 == 0)) return not_a_number<T>();
    // The error of 1/n grows with the exponent, so whole multiples of n are taken out of that first.
    const f64 size = fabs(x);
    const i32 whole = size != 0 && is_finite(size) ? i32(logb(size)) / n : 0;
    const T root = ldexp(pow(ldexp(size, -whole * n), 1.0 / n), whole);
    return n % 2 ? copysign(root, x) : root;
}

UROX_GENERIC u32 ilogb(T x) { return x == 0 ? 0x80000000u : is_finite(x) ? u32(i32(logb(x))) : 0x7fffffffu; }
UROX_GENERIC u32 frexp_exponent(T x) { return x != 0 && is_finite(x) ? i32(logb(x)) + 1 : 0; }
UROX_GENERIC T frexp(T x) { return ldexp(x, 0 - frexp_exponent(x)); }
UROX_GENERIC T modf(T x) { return copysign<T>(is_infinite(x) ? 0 : x - trunc(x), x); }
UROX_GENERIC T fract(T narrow) {
    const auto x = widen(narrow), part = x == 0 || is_infinite(x) ? copysign(decltype(x)(0), x) : x - floor(x);
    return widen(T(part)) == 1 ? neighbour(T(1.0f), false) : T(part);
}
UROX_GENERIC u32 gamma_sign(T x) {
    if (x == 0) return has_sign(x) ? -1 : 1;
    return x < 0 && x != floor(x) && fmod<T>(floor(x), 2) != 0 ? -1 : 1;
}
// OpenCL wants seven bits of the quotient, and C's `remquo` gives three.
UROX_GENERIC u32 remquo_quotient(T x, T y) {
    const T by = fabs(y), rest = fmod(fabs(x), 128 * by), quotient = rint(rest / by - remainder(rest, by) / by);
    const i32 low = quotient == quotient ? i32(quotient) & 127 : 0;
    return has_sign(x) != has_sign(y) ? -low : low;
}
UROX_GENERIC T floored_fmod(T x, T y) {
    const T rest = fmod(x, y);
    return rest == 0 ? copysign(rest, y) : has_sign(rest) != has_sign(y) ? rest + y : rest;
}

UROX_GENERIC T maxmag(T x, T y) { return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y); }
UROX_GENERIC T minmag(T x, T y) { return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y); }
UROX_GENERIC T fclamp(T x, T low, T high) { return fmin(fmax(x, low), high); }
UROX_GENERIC T degrees(T x) { return x * T(180 / pi); }
UROX_GENERIC T radians(T x) { return x * T(pi / 180); }
UROX_GENERIC T mix(T x, T y, T share) { return x + (y - x) * share; }
UROX_GENERIC T step(T edge, T x) { return x < edge ? 0 : 1; }
UROX_GENERIC T sign(T x) { return x != x ? 0 : x == 0 ? x : copysign<T>(1, x); }
UROX_GENERIC T smoothstep(T low, T high, T x) {
    const T t = fclamp<T>((x - low) / (high - low), 0, 1);
    return t * t * (3 - 2 * t);
}

#define UROX_NATIVE(name) UROX_GENERIC T native_##name(T x) { return name(x); }
UROX_NATIVE(sin) UROX_NATIVE(cos) UROX_NATIVE(tan) UROX_NATIVE(exp) UROX_NATIVE(exp2) UROX_NATIVE(exp10)
UROX_NATIVE(log) UROX_NATIVE(log2) UROX_NATIVE(log10) UROX_NATIVE(sqrt) UROX_NATIVE(rsqrt)
UROX_GENERIC T native_powr(T x, T y) { return pow(x, y); }
UROX_GENERIC T native_divide(T x, T y) { return x / y; }

// ---- Geometry, on four components

UROX_GENERIC T squares(T x, T y, T z, T w) { return x * x + y * y + z * z + w * w; }
UROX_GENERIC T fast_length(T x, T y, T z, T w) { return sqrt(squares(x, y, z, w)); }
UROX_GENERIC T fast_normalize(T own, T x, T y, T z, T w) {
    const T sum = squares(x, y, z, w);
    return sum == 0 ? own : own * rsqrt(sum);
}
// A power of two that keeps the squares from overflowing or vanishing.
UROX_GENERIC T safe_scale(T x, T y, T z, T w) {
    const T sum = squares(x, y, z, w);
    if constexpr (sizeof(T) == 4) return is_infinite(sum) ? 0x1p-70f : sum < 0x1p-100f ? 0x1p100f : 1;
    else return is_infinite(sum) ? 0x1p-600 : sum < 0x1p-900 ? 0x1p600 : 1;
}
UROX_GENERIC T length(T x, T y, T z, T w) {
    const T scale = safe_scale(x, y, z, w);
    return fast_length(x * scale, y * scale, z * scale, w * scale) / scale;
}
UROX_GENERIC T normalize(T own, T x, T y, T z, T w) {
    const T scale = safe_scale(x, y, z, w), size = fast_length(x * scale, y * scale, z * scale, w * scale);
    if (!is_infinite(size)) return size == 0 ? own : scale < 1 ? own / size * scale : own * scale / size;
    // The infinite components share the direction.
    return copysign<T>(is_infinite(own), own) /
           sqrt(T(is_infinite(x) + is_infinite(y) + is_infinite(z) + is_infinite(w)));
}

// ---- What collectives combine values with

#define UROX_COMBINER(name, ...) struct name { UROX_GENERIC T of(T x, T y) { return __VA_ARGS__; } };
UROX_COMBINER(Add, x + y) UROX_COMBINER(Multiply, x * y) UROX_COMBINER(And, x & y) UROX_COMBINER(Or, x | y)
UROX_COMBINER(Xor, x ^ y) UROX_COMBINER(UMin, u_min(x, y)) UROX_COMBINER(UMax, u_max(x, y))
UROX_COMBINER(SMin, s_min(x, y)) UROX_COMBINER(SMax, s_max(x, y))
UROX_COMBINER(FMin, fmin(x, y)) UROX_COMBINER(FMax, fmax(x, y))

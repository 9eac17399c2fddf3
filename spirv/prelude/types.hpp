// ---- Types. No header is included, since run-time compilers have none.

#define UROX_FUNCTION static __device__ __forceinline__

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef float f32;
typedef double f64;
typedef u8 *ptr;

template <unsigned Bytes> struct Sized;
template <> struct Sized<1> { typedef u8 Unsigned; typedef i8 Signed; };
template <> struct Sized<2> { typedef u16 Unsigned; typedef i16 Signed; };
template <> struct Sized<4> { typedef u32 Unsigned; typedef i32 Signed; };
template <> struct Sized<8> { typedef u64 Unsigned; typedef i64 Signed; };
template <class T> using Unsigned = typename Sized<sizeof(T)>::Unsigned;
template <class T> using Signed = typename Sized<sizeof(T)>::Signed;

template <unsigned Size, unsigned Alignment> struct alignas(Alignment) Bytes { u8 bytes[Size]; };

// Who must see an atomic or a fence. `Local` is the work-group, for an address in local memory.
enum class Scope { Local, Group, Device, System };

template <class To, class From> UROX_FUNCTION To bit_cast(From from) {
    union { From from; To to; } both = {from};
    return both.to;
}

UROX_FUNCTION f32 half_to_float(u16 bits);
UROX_FUNCTION u16 half_from(f32 x);
UROX_FUNCTION u16 half_from(f64 x);

struct f16 {
    u16 bits;
    f16() = default;
    __device__ __forceinline__ explicit f16(f32 x) : bits(half_from(x)) {}
    __device__ __forceinline__ explicit f16(f64 x) : bits(half_from(x)) {}
    __device__ __forceinline__ explicit operator f32() const { return half_to_float(bits); }
    __device__ __forceinline__ explicit operator f64() const { return half_to_float(bits); }
};

template <Scope S, class T, class Change> UROX_FUNCTION T atomic_update(ptr p, Change change);

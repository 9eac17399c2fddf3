// Values that OpenCL fixes, and that Intel's runtime cannot vouch for.
KERNEL(edges) {
    BEGIN;
    volatile float infinite = INFINITY, zero = 0, no_number = NAN;
    half whole;
    CHECK(as_ushort(fract((half)-infinite, &whole)), 0x8000);
    CHECK(as_ushort(fract((half)-zero, &whole)), 0x8000);
    CHECK(!!isnan(fract((half)no_number, &whole)), 1);
    CHECK(convert_uint_sat(no_number), 0);
    CHECK(step(no_number, zero), 1);
    CHECK(normalize((float2)(3, -infinite)).y, -1);
    CHECK(normalize((float4)infinite).w, 0.5f);
    CHECK(ilogb(zero), FP_ILOGB0);
    CHECK(ilogb(no_number), FP_ILOGBNAN);
}

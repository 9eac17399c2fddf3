typedef struct __attribute__((packed)) { char tag; long wide; short narrow[3]; } Packed;
typedef struct { char tag; float3 point; half small; double last; } Padded;
constant Packed records[2] = {{1, -2, {3, 4, 5}}, {6, 1L << 40, {8, 9, 10}}};
constant char *constant names[2] = {"zero", "one"};

// Large, and called twice, so it stays a function.
__attribute__((noinline)) uint stir(uint *state, uint by) {
#pragma unroll
    for (int i = 0; i < 24; i++) *state = rotate(*state * 5 + by, 7u) ^ i;
    return *state;
}
__attribute__((noinline)) int change(Padded copy, int by) { return copy.tag += by; }
int space_of(int *p) { return (to_global(p) != 0) + 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0); }

KERNEL(layouts) {
    BEGIN;
    const Packed record = records[t & 1];
    CHECK(record.tag + record.wide + record.narrow[t % 3], (t & 1 ? 14 + (1L << 40) : 2) + t % 3);
    CHECK(names[t & 1][1], t & 1 ? 'n' : 'e');
    const global Packed *overlaid = (const global Packed *)all;
    CHECK(overlaid->wide, (uint)all[0] >> 8 | (ulong)(uint)all[1] << 24 | (ulong)all[2] << 56);
    Padded padded = {1, (float3)(x, 2, 3), 0.5, 4};
    CHECK(change(padded, t & 7) + padded.tag, 2 + (t & 7));
    CHECK(*(volatile double *)((char *)&padded + 40) + *(volatile half *)((char *)&padded + 32), 4.5);
    uint one = x, other = x;
    CHECK(stir(&one, t) + stir(&other, t), 2 * one);
    const int8 vector = vload8(0, in).s76543210;
    CHECK(vector[t & 7], in[7 - (t & 7)]);
    CHECK(as_uchar8(vload2(0, in).yx)[t & 7], ((global const uchar *)in)[(t & 7) ^ 4]);
    CHECK(shuffle2(vector.lo, vector.hi, (uint2)(t, 0)).x, in[7 - (t & 7)]);
    local int shared;
    int own, *volatile unknown[3] = {(global int *)in, &shared, &own};
    CHECK(space_of(unknown[t % 3]), 1 << t % 3);
    CHECK(space_of(&shared), 2);
}

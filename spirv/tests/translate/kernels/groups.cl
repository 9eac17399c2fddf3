int __attribute__((overloadable, convergent)) intel_sub_group_shuffle_down(int, int, uint);
int __attribute__((overloadable, convergent)) intel_sub_group_shuffle_up(int, int, uint);
uint2 __attribute__((overloadable, convergent)) intel_sub_group_block_read2(const global uint *);

KERNEL(work_group) {
    BEGIN;
    CHECK(work_group_reduce_add(x), FOLD(int, 0, 0, items, a + all[u]));
    CHECK(work_group_reduce_min((long)x << 32), FOLD(long, LONG_MAX, 0, items, min(a, (long)all[u] << 32)));
    CHECK(work_group_reduce_max((double)x), FOLD(int, INT_MIN, 0, items, max(a, all[u])));
    CHECK(work_group_scan_inclusive_add((float)x), FOLD(int, 0, 0, t + 1, a + all[u]));
    CHECK(work_group_scan_exclusive_max((uint)x), FOLD(uint, 0, 0, t, max(a, (uint)all[u])));
    CHECK(work_group_scan_exclusive_min(x), FOLD(int, INT_MAX, 0, t, min(a, all[u])));
    CHECK(work_group_broadcast(x, get_local_size(0) - 1, get_local_size(1) / 2), all[(get_local_size(1) / 2 + 1) * get_local_size(0) - 1]);
    CHECK(!!work_group_any(t == items - 1) + 2 * !!work_group_all(t > 0) + 4 * !!work_group_all(x < 1000), 5);
}

#define SUB_GROUP                                                                                                      \
    BEGIN;                                                                                                             \
    const int width = get_max_sub_group_size(), lane = t % width, lanes = min(width, items - (t - lane));              \
    global const int *own = all + t - lane

KERNEL(sub_group) {
    SUB_GROUP;
    CHECK(get_sub_group_local_id() + 100 * get_sub_group_size() + 10000 * get_sub_group_id(), lane + 100 * lanes + t / width * 10000);
    CHECK(get_num_sub_groups(), (items + width - 1) / width);
    CHECK(sub_group_reduce_add(x), FOLD(int, 0, 0, lanes, a + own[u]));
    CHECK(sub_group_reduce_max((char)x), FOLD(int, -128, 0, lanes, max(a, (int)(char)own[u])));
    CHECK(sub_group_scan_inclusive_min((half)x), FOLD(int, INT_MAX, 0, lane + 1, min(a, own[u])));
    CHECK(sub_group_scan_exclusive_add((long)x), FOLD(long, 0, 0, lane, a + own[u]));
    CHECK(sub_group_broadcast((double)x, lanes - 1), own[lanes - 1]);
    CHECK(!!sub_group_any(lane == lanes - 1) + 2 * !!sub_group_all(lane), 1);
    CHECK(sub_group_shuffle((short)x, lanes - 1 - lane), own[lanes - 1 - lane]);
    const int across = sub_group_shuffle_xor(x, 5), up = sub_group_shuffle_up(x, 2), down = sub_group_shuffle_down(x, 3);
    if ((lane ^ 5) < lanes) CHECK(across, own[lane ^ 5]);
    if (lane >= 2) CHECK(up, own[lane - 2]);
    if (lane + 3 < lanes) CHECK(down, own[lane + 3]);
    const int after = intel_sub_group_shuffle_down(x, -x, 3), before = intel_sub_group_shuffle_up(-x, x, 3);
    const uint2 block = intel_sub_group_block_read2((global const uint *)in);
    if (lanes == width) {
        CHECK(after, lane + 3 < width ? own[lane + 3] : -own[lane + 3 - width]);
        CHECK(before, lane >= 3 ? own[lane - 3] : -own[lane - 3 + width]);
        CHECK((int)block.y, in[lane + width]);
    }
}

__attribute__((intel_reqd_sub_group_size(8))) KERNEL(narrow_sub_group) {
    SUB_GROUP;
    CHECK(width, 8);
    CHECK(sub_group_reduce_add(x), FOLD(int, 0, 0, lanes, a + own[u]));
    CHECK(sub_group_scan_exclusive_add(x), FOLD(int, 0, 0, lane, a + own[u]));
    CHECK(sub_group_shuffle(x, lanes - 1 - lane), own[lanes - 1 - lane]);
    CHECK(sub_group_ballot(x & 1).x, FOLD(uint, 0, 0, lanes, a | (own[u] & 1) << u));
}

KERNEL(some_lanes) {
    SUB_GROUP;
    const uint4 odd = sub_group_ballot(x & 1);
    CHECK(as_ulong(odd.xy), FOLD(ulong, 0, 0, lanes, a | (ulong)(own[u] & 1) << u));
    CHECK(sub_group_ballot_exclusive_scan(odd), FOLD(uint, 0, 0, lane, a + (own[u] & 1)));
    CHECK(!!sub_group_inverse_ballot(odd), x & 1);
    CHECK(as_ulong(get_sub_group_ge_mask().xy), FOLD(ulong, 0, lane, lanes, a | 1ul << u));
    CHECK(sub_group_clustered_reduce_add(x, 4), FOLD(int, 0, lane / 4 * 4, min(lane / 4 * 4 + 4, lanes), a + own[u]));
    if (x & 1) {
        const int first = FOLD(int, 99, 0, lanes, own[u] & 1 ? min(a, u) : a);
        CHECK(sub_group_ballot_find_lsb(odd), first);
        CHECK(sub_group_ballot_find_msb(odd), FOLD(int, 0, 0, lanes, own[u] & 1 ? u : a));
        CHECK(!!sub_group_elect(), lane == first);
        CHECK(sub_group_broadcast_first(x), own[first]);
        CHECK(sub_group_non_uniform_reduce_mul((uint)x), FOLD(uint, 1, 0, lanes, own[u] & 1 ? a * own[u] : a));
    } else {
        CHECK(sub_group_non_uniform_scan_exclusive_xor(x), FOLD(int, 0, 0, lane, own[u] & 1 ? a : a ^ own[u]));
        CHECK(!!sub_group_non_uniform_all_equal(x & 1) + !!sub_group_non_uniform_all(~x & 1), 2);
    }
    // Lanes leave this loop one by one, and some skip the end of a round.
    for (int round = 0; round < (x & 7); round++) {
        CHECK(sub_group_non_uniform_reduce_add(1), FOLD(int, 0, 0, lanes, a + (round < (own[u] & 7))));
        if (x & 8) CHECK(sub_group_non_uniform_reduce_add(1), FOLD(int, 0, 0, lanes, a + (round < (own[u] & 7) && own[u] & 8)));
    }
    CHECK(sub_group_reduce_add(1), lanes);
}

// Sub-groups go round a different number of times, between barriers of the whole group.
KERNEL(sub_groups_apart) {
    SUB_GROUP;
    local int sums[128];
    for (int turn = 1; turn <= 2; turn++) {
        int sum = 0;
        for (int round = 0; round <= t / width; round++) sum += sub_group_reduce_add(x * turn);
        if (!lane) sums[t / width] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        CHECK(FOLD(int, 0, 0, get_num_sub_groups(), a + sums[u]), FOLD(int, 0, 0, items, a + all[u] * turn * (u / width + 1)));
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

__attribute__((noinline)) int pass_on(local int *ring, int t, int items, int value) {
    ring[(t + 1) % items] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = ring[t];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

KERNEL(barriers) {
    BEGIN;
    local int ring[1024];
    // An array that lasts across barriers, values that swap, and a choice between barriers.
    int seen[5], value = x, p = t, q = -1;
    for (int step = 0; step < 5 + (in[0] > 1000); step++) {
        seen[step] = value = pass_on(ring, t, items, value);
        const int old = p;
        p = q, q = old;
    }
    CHECK(seen[x & 3], all[(t + 4 * items - 1 - (x & 3)) % items]);
    CHECK(p + 2 * q, 2 * t - 1);
    switch (get_group_id(0)) {
    case 0: value = pass_on(ring, t, items, 7); break;
    case 1: value = pass_on(ring, t, items, 8); break;
    default: value = 9;
    }
    CHECK(value, 7 + min(get_group_id(0), 2ul));
}

// Each work-item keeps more than fits onto the stack.
KERNEL(large_state) {
    BEGIN;
    int many[200];
    for (int i = 0; i < 200; i++) many[(i + t) % 200] = x + i;
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(many[(t + (x & 63)) % 200], x + (x & 63));
}

KERNEL(async_copies) {
    BEGIN;
    local int forth[1024], strided[512];
    event_t event = async_work_group_copy(forth, all, items, 0);
    event = async_work_group_strided_copy(strided, all, (items + 1) / 2, 2, event);
    wait_group_events(1, &event);
    CHECK(forth[items - 1 - t], all[items - 1 - t]);
    CHECK(strided[t / 2], all[t / 2 * 2]);
}

// A race, which real kernels have and which lock step hides.
KERNEL(missing_barrier) {
    BEGIN;
    local volatile int table[8];
    for (int i = t; i < 8; i += items) table[i] = all[i];
    const int seen = table[7 - t % 8];
    CHECK(t < 8 ? seen : 0, t < 8 ? all[7 - t] : 0);
}

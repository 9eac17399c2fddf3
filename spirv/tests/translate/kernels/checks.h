// A kernel made of CHECKs writes two words for each work-item: how many it made, and the line of the first that failed.
#define KERNEL(name, ...) kernel void name(global uint *out, global const int *in, ##__VA_ARGS__)
#define BEGIN                                                                                                          \
    global uint *report = out + 2 * get_global_linear_id();                                                            \
    const int t = get_local_linear_id(), items = get_local_size(0) * get_local_size(1) * get_local_size(2);           \
    global const int *all = in + items * (get_group_id(0) + get_num_groups(0) * get_group_id(1));                      \
    const int x = all[t]
#define CHECK(got, wanted) (report[0]++, (got) == (wanted) || report[1] || (report[1] = __LINE__))
// Works out, without any collective, what one should give: `each` may read `u`, which runs from `first` to `end`.
#define FOLD(T, start, first, end, each) ({ T a = start; for (int u = first; u < end; u++) a = each; a; })

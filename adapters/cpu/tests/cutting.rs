//! A kernel that is cut into loops must compute what it computes on fibers.
#![allow(unsafe_code)]

mod generator;

use urox_cpu::kernels::{Module, compile};

const HELPERS: &str = "constexpr int WIDTH = 8; enum { HALF = 4 }; __device__ int limit = 3; struct Pair { int a, b; };
    struct Row { int cells[2]; };
    __device__ void hidden() { __syncthreads(); } __device__ void bump(int &x) { x++; }
    __device__ int me() { return threadIdx.x; }";

/// Whether it can be cut, and the body. `SYNC` is a barrier and `OUT` the work-item's result.
const BODIES: &[(bool, &str)] = &[
    (
        true,
        "int t = threadIdx.x, sum = 0; for (int i = 0; i < n; i++) { s[t] = t * i; SYNC; sum += s[7 - t]; SYNC; } OUT = sum;",
    ),
    (true, "int v[2] = {me(), 1}, *p = v; SYNC; p[1] += v[0]; SYNC; OUT = v[1];"),
    (true, "int hidden_by_pointer = me(); int *p = &hidden_by_pointer; SYNC; OUT = *p;"),
    (true, "const int fixed = threadIdx.x; const int *p = &fixed; SYNC; OUT = *p;"),
    (true, "Row row = {{me(), 2}}; int *p = row.cells; SYNC; OUT = p[0] * p[1];"),
    (true, "int x = 1; bump(x); SYNC; bump(x); SYNC; OUT = x;"),
    (true, "s[me()] = me() + 1; SYNC; int first = s[0], seen = *s; SYNC; s[0] = 9; SYNC; OUT = first + seen;"),
    (true, "Pair p = {me(), n}; const auto t = threadIdx.x; SYNC; if (t >= HALF) return; OUT = p.a * p.b;"),
    (true, "s[me()] = me(); if (blockIdx.x & 1) { SYNC; OUT = s[(me() + 1) % WIDTH]; } else OUT = -1;"),
    (
        true,
        "const int steps = min(n, WIDTH / 2); for (int a = 0, b = 9; a < steps; ++a, b--) { int c = a * b + me(); SYNC; OUT += c; }",
    ),
    (
        true,
        "extern __shared__ int d[]; int *const own = d + threadIdx.x + 8 * threadIdx.y; *own = me(); SYNC; OUT = d[1] + *own;",
    ),
    (
        true,
        "int i = threadIdx.x + blockIdx.x * blockDim.x, kept = limit; SYNC; { int j = i * 2; SYNC; OUT = j + kept; }",
    ),
    (false, "if (me() > 4) return; s[me()] = me(); SYNC; OUT = s[4 - me()];"),
    (false, "for (int i = 0; i < 9; i++) { SYNC; if (i == n) break; OUT += i; }"),
    (false, "int left = n; while (left > 0) { SYNC; OUT += left--; }"),
    (false, "for (int i = 0; i < limit; i++) { SYNC; OUT += i; }"),
    (false, "n += me(); SYNC; OUT = n;"),
    (false, "int x = 1; int &alias = x; SYNC; alias += me(); SYNC; OUT = x;"),
    (true, "int x = 1; SYNC; { int &alias = x; alias += me(); } SYNC; OUT = x;"),
    (false, "int x = me(); SYNC; { OUT = x; int x = 5; SYNC; OUT += x; }"),
    (false, "OUT = WIDTH; const int WIDTH = 2; SYNC; OUT += WIDTH;"),
];

fn load(image: &[u8]) -> urox_common::Result<Module> {
    // SAFETY: every image here is the compiler's, or a damaged copy.
    unsafe { Module::load_trusted(image) }
}

fn results(module: &Module, name: &str) -> Vec<i32> {
    let mut out = vec![0; 3 * 16];
    let arguments = [&(out.as_mut_ptr() as usize).to_ne_bytes()[..], &5i32.to_ne_bytes()].concat();
    // SAFETY: each work-item writes only its own element.
    unsafe { module.kernel(name).unwrap().run([3, 1, 1], [8, 2, 1], 64, &arguments) }.unwrap();
    out
}

fn kernel(name: &str, body: &str) -> String {
    let body = body.replace("OUT", "out[blockIdx.x * 16 + threadIdx.y * 8 + threadIdx.x]");
    format!("extern \"C\" __global__ void {name}(int *out, int n) {{ {body} }}\n")
}

/// Compares each body as it is written with the same on fibers, and returns whether each was cut.
fn compare(helpers: &str, bodies: &[impl AsRef<str>], options: &[&str]) -> Vec<bool> {
    let mut source = format!("{HELPERS} {helpers}\n");
    for (index, body) in bodies.iter().enumerate() {
        let body = format!("__shared__ int s[WIDTH]; {}", body.as_ref());
        source += &kernel(&format!("cut{index}"), &body.replace("SYNC", "__syncthreads()"));
        source += &kernel(&format!("fibers{index}"), &body.replace("SYNC", "hidden()"));
    }
    let compiled = compile(&source, options).unwrap_or_else(|error| panic!("{error}"));
    let module = load(&compiled.binary).unwrap();
    let is_cut = |(index, body): (usize, &str)| {
        assert_eq!(results(&module, &format!("cut{index}")), results(&module, &format!("fibers{index}")), "{body}");
        assert!(compiled.log.contains(&format!(" fibers{index} ")));
        !compiled.log.contains(&format!(" cut{index} "))
    };
    bodies.iter().map(AsRef::as_ref).enumerate().map(is_cut).collect()
}

fn compare_listed(helpers: &str, listed: &[(bool, &str)]) {
    let bodies: Vec<_> = listed.iter().map(|(_, body)| body).collect();
    let wrong: Vec<_> =
        listed.iter().zip(compare(helpers, &bodies, &["-O1"])).filter(|(case, is_cut)| case.0 != *is_cut).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn cutting_at_barriers_changes_no_result() {
    compare_listed("", BODIES);
}

#[test]
fn a_variable_whose_address_may_be_kept_is_stored() {
    let helpers = "typedef int Two[2]; using Real = float; typedef int *Pointer; struct Vec { int x[2]; };
        template <class T> __device__ T *address(T &v) { return &v; }
        __device__ const int *keep(const int &v) { return &v; }
        __device__ int which(int &) { return 1; } __device__ int which(const int &) { return 2; }
        struct Box { const int *p; __device__ void hold(const int &v) { p = &v; } };
        __device__ float2 operator+(const float2 &a, float2 const &b) { return {a.x + b.x, a.y + b.y}; }";
    compare_listed(helpers, &[
        (true, "float2 a = make_float2(me(), 0); float *q = &(a.x); SYNC; OUT = *q;"),
        (true, "Two r = {me(), 1}; int *q = r; SYNC; OUT = *q;"),
        (true, "Vec v = {{me(), 1}}; int *q = v.x; SYNC; OUT = *q;"),
        (true, "int a = me(); Pointer q = address<int>(a); SYNC; OUT = *q;"),
        (true, "int a = threadIdx.x, b = 1; int *q = &(n ? a : b); SYNC; OUT = *q;"),
        (true, "int a = threadIdx.x; int *q = (int *)&a; SYNC; ++*q; SYNC; OUT = a;"),
        (true, "int a = me(); int *q = bitand a; SYNC; OUT = *q;"),
        (true, "int a = me(); int *q = &(a += 2); SYNC; OUT = *q;"),
        (true, "int a = me(); int *q = &++a; SYNC; OUT = *q;"),
        (true, "const int a = threadIdx.x; const int *q = keep(a); SYNC; OUT = *q;"),
        (true, "const int a = n + 1; const int *q = keep(a); SYNC; OUT = *q * (q == &a);"),
        (true, "const int a = threadIdx.x; Box b; b.hold({a}); SYNC; OUT = *b.p;"),
        (true, "int a = me(), *q; { int &r = a; q = &r; } SYNC; OUT = *q;"),
        (true, "int a = me(), *q; (void)[&] { q = &a; }(); SYNC; OUT = *q;"),
        (true, "int a = 1; const int b = me(); SYNC; OUT = 10 * which(a) + which(b);"),
        (true, "int a = 1; SYNC; *(int *)&a += me(); SYNC; OUT = a;"),
        (true, "int a = 1; SYNC; (int &)a += me(); SYNC; OUT = a;"),
        (true, "const int *q = &n; SYNC; OUT = *q + me();"),
        (true, "bump(n); *address(n) += me(); SYNC; OUT = n;"),
        (false, "for (int i = 0; i < 6; i++) { SYNC; *(int *)&i += 1; OUT += i; }"),
        (false, "for (int i = 0; i < 6; i++) { SYNC; (i) += 1; OUT += i; }"),
        (false, "Two (r); r[0] = me(); int *q = r; SYNC; OUT = *q;"),
        (false, "int *q = (int *)__builtin_alloca(4); *q = me(); SYNC; OUT = *q;"),
        (false, "int a = 1; SYNC; decltype(a) b = a; b++; OUT = 10 * a + b;"),
        (true, "float2 sum = {}; for (int i = 0; i < n; i++) { Real r = static_cast<Real>(i); SYNC; sum = sum + make_float2(r, n); }
            *reinterpret_cast<float *>(&s[me()]) = sum.x; int &own = OUT; own = sum.x + sum.y;"),
    ]);
}

#[test]
fn operators_and_constructors_may_keep_a_reference_too() {
    let helpers = "struct Keeper { const int *p; __device__ void operator<<(const int &v) { p = &v; } };
        struct Ref { int &r; }; typedef int &Alias;
        struct Own { int v, *p; Own() = default; __device__ Own(int v) : v(v), p(&this->v) {} };";
    compare_listed(
        helpers,
        &[
            (true, "int a = threadIdx.x; Keeper k; k << a; SYNC; OUT = *k.p;"),
            (true, "int a = me(); int *q = &Ref{a}.r; SYNC; OUT = *q;"),
            (true, "int a = me(), *q; { Alias r = a; q = &r; } SYNC; OUT = *q;"),
            (false, "Own own = me(); SYNC; OUT = *own.p;"),
        ],
    );
}

#[test]
fn moving_a_declaration_changes_the_meaning_of_no_name() {
    let helpers = "constexpr int N = 2; typedef int Number; namespace inner { const int shifting = 1; } __device__ int shifting;
        __device__ int calls[48]; __device__ int max(int a, int) { return a + ++calls[blockIdx.x * 16 + threadIdx.y * 8 + threadIdx.x] % 2; }";
    compare_listed(
        helpers,
        &[
            (false, "int i = threadIdx.x * N; SYNC; int N = 5; SYNC; OUT = i + N;"),
            (false, "int i = threadIdx.x * N; for (int N = 5; N < 7; N++) { SYNC; OUT += i; }"),
            (false, "int i = threadIdx.x * N; SYNC; __shared__ int N; N = 9; SYNC; OUT = i;"),
            (false, "Number i = threadIdx.x; SYNC; int Number = 3; SYNC; OUT = i + Number;"),
            (true, "int i = threadIdx.x * N; SYNC; int N = 5; OUT = i + N;"),
            (false, "char N = me(); int row[sizeof(N)]; SYNC; OUT = sizeof row;"),
            (true, "int once = max(1, 0); SYNC; OUT = once; SYNC; OUT += once + 0 * max(0, 0);"),
            (true, "int warpSize = me(); int i = warpSize; SYNC; OUT = i;"),
            (false, "SYNC; OUT = sizeof(__func__) == sizeof(\"operator()\");"),
            (true, "for (int i = 0; i < 2; i++) { SYNC; OUT += i; } for (int i = 0; i < N; i++) { SYNC; OUT += i; }"),
        ],
    );
}

/// `UROX_TEST_SEED` chooses other kernels.
#[test]
fn generated_kernels_compute_the_same_cut_and_on_fibers() {
    let seed = std::env::var("UROX_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    for (has_operators, count) in [(false, 60), (true, 20)] {
        let (helpers, bodies) = generator::kernels(seed, has_operators, count);
        let cut = compare(&helpers, &bodies, &["-O0", "-fwrapv"]).into_iter().filter(|&is_cut| is_cut).count();
        println!("{cut} of {count} were cut");
        assert!(cut >= count / 5, "only {cut} of {count} kernels were cut, which compares little");
    }
}

#[test]
fn struct_parameters_are_shared_only_while_they_are_only_read() {
    let source = r#"struct Arguments { int *out; int n, row[2]; static int shared; }; int Arguments::shared;
        __device__ void change(Arguments &a) { a.n += threadIdx.x; }
        #define KERNEL(name, ...) extern "C" __global__ void name(Arguments a) { __VA_ARGS__ }
        KERNEL(read, for (int i = 0; i < a.n; i++) { __syncthreads(); a.out[threadIdx.x] += a.row[i % 2]; })
        KERNEL(passed, change(a); __syncthreads(); a.out[threadIdx.x] = a.n;)
        KERNEL(decayed, ((int *)a.row)[0] += threadIdx.x; __syncthreads(); a.out[threadIdx.x] = a.row[0];)
        KERNEL(in_memory, int before = a.shared + 0 * threadIdx.x; __syncthreads(); Arguments::shared = 7; __syncthreads();
            a.out[threadIdx.x] = before;)"#;
    let compiled = compile(source, &[]).unwrap();
    let module = load(&compiled.binary).unwrap();
    for (name, wanted) in [("read", [40, 40]), ("passed", [3, 4]), ("decayed", [10, 11]), ("in_memory", [0, 0])] {
        let mut out = [0; 2];
        let arguments = [out.as_mut_ptr() as u64, 3 | 10 << 32, 20].map(u64::to_le_bytes);
        // SAFETY: each work-item writes only its own element.
        unsafe { module.kernel(name).unwrap().run([1; 3], [2, 1, 1], 0, arguments.as_flattened()) }.unwrap();
        assert_eq!(out, wanted, "{name}");
    }
    assert!(!compiled.log.contains(" read ") && !compiled.log.contains(" passed "), "{}", compiled.log);
}

#[test]
fn a_division_does_not_move_before_a_trap() {
    let source = kernel("k", "if (n == 5) __trap(); int each = 100 / (n - 5); __syncthreads(); OUT = each;");
    let module = load(&compile(&source, &["-O0"]).unwrap().binary).unwrap();
    // SAFETY: the kernel traps before it touches memory.
    let outcome =
        unsafe { module.kernels()[0].run([1; 3], [1; 3], 0, [0_u64, 5].map(u64::to_le_bytes).as_flattened()) };
    assert_eq!(outcome.unwrap_err().message(), "the kernel k trapped");
}

#[test]
fn the_benchmarks_kernels_are_cut() {
    let log = compile(include_str!("../../../bench/cpu/kernels.cu"), &["-O0"]).unwrap().log;
    assert!(log.lines().count() == 1 && log.contains("tiled_product_on_fibers"), "{log}");
}

#[test]
fn lifting_a_range_check_changes_no_result() {
    let bodies = [
        "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < 2 * n + 1) OUT = i + 1;",
        "unsigned t = threadIdx.x; if (t % 3 == 0 || t == 7) return; if (threadIdx.y) { return; } OUT = ++n + t;",
        "const int t = threadIdx.x; if (t - 2) { n *= t; OUT = n; }",
        "int t = threadIdx.x; if (t < 2) OUT = 1; OUT += 2;",
        "int t = threadIdx.x; if (t < 2) OUT = 1; else OUT = 2;",
        "int old = OUT++; if (old) return; OUT += 5;",
        "if (OUT++ == 0) OUT += 5;",
        "if (min(out + blockIdx.x * 16 + threadIdx.y * 8 + threadIdx.x, 0)) OUT += 5;",
        "int row[++OUT]; if (n) OUT += sizeof row;",
        "if (n, threadIdx.x) OUT = 1;",
    ];
    let mut source = format!("{HELPERS} __device__ int *min(int *p, int) {{ ++*p; return p; }}\n");
    for (index, body) in bodies.iter().enumerate() {
        source += &kernel(&format!("lifted{index}"), body);
        source += &kernel(&format!("plain{index}"), &format!("me(); {body}"));
    }
    let module = load(&compile(&source, &[]).unwrap().binary).unwrap();
    for (index, body) in bodies.iter().enumerate() {
        let expected = results(&module, &format!("plain{index}"));
        assert!(expected.iter().any(|&value| value != 0));
        assert_eq!(results(&module, &format!("lifted{index}")), expected, "{body}");
    }
}

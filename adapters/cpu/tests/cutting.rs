//! A kernel that is cut into loops must compute what it computes on fibers.
#![allow(unsafe_code)]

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
    (false, "int x = 1; SYNC; { int &alias = x; alias += me(); } SYNC; OUT = x;"),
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

#[test]
fn cutting_at_barriers_changes_no_result() {
    let mut source = HELPERS.to_owned();
    for (index, (_, body)) in BODIES.iter().enumerate() {
        let body = format!("__shared__ int s[WIDTH]; {body}");
        source += &kernel(&format!("cut{index}"), &body.replace("SYNC", "__syncthreads()"));
        source += &kernel(&format!("fibers{index}"), &body.replace("SYNC", "hidden()"));
    }
    let compiled = compile(&source, &[]).unwrap();
    let module = load(&compiled.binary).unwrap();
    for (index, (can_be_cut, body)) in BODIES.iter().enumerate() {
        assert_eq!(results(&module, &format!("cut{index}")), results(&module, &format!("fibers{index}")), "{body}");
        assert_eq!(!compiled.log.contains(&format!(" cut{index} ")), *can_be_cut, "{body}");
        assert!(compiled.log.contains(&format!(" fibers{index} ")));
    }
}

#[test]
fn lifting_a_guard_changes_no_result() {
    let bodies = [
        "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < 2 * n + 1) OUT = i + 1;",
        "unsigned t = threadIdx.x; if (t % 3 == 0 || t == 7) return; if (threadIdx.y) { return; } OUT = ++n + t;",
        "const int t = threadIdx.x; if (t - 2) { n *= t; OUT = n; }",
        "int t = threadIdx.x; if (t < 2) OUT = 1; OUT += 2;",
        "int t = threadIdx.x; if (t < 2) OUT = 1; else OUT = 2;",
        "int old = OUT++; if (old) return; OUT += 5;",
        "if (OUT++ == 0) OUT += 5;",
    ];
    let mut source = HELPERS.to_owned();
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

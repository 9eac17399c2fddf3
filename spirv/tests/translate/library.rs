//! OpenCL.std and the conversions, against Intel's runtime.

use crate::support::{Launch, Loaded, Random, intel, opencl};

/// Expressions in `x`, `y`, `z` and the integer `n`, with the error that OpenCL allows a float or a double, in ulp.
/// `w` and `m` take second results.
const BOUNDED: &str = "acos(x) 4; acosh(x) 4; acospi(x) 5; asin(x) 4; asinh(x) 4; asinpi(x) 5; atan(x) 5; atan2(x,y) 6; \
    atanh(x) 5; atanpi(x) 5; atan2pi(x,y) 6; cbrt(x) 2; cos(x) 4; cosh(x) 4; cospi(x) 4; erfc(x) 16; erf(x) 16; exp(x) 3; \
    exp2(x) 3; exp10(x) 3; expm1(x) 3; hypot(x,y) 4; log(x) 3; log2(x) 3; log10(x) 3; log1p(x) 2; pow(x,y) 16; \
    pown(x,n) 16; powr(x,y) 16; rootn(x,n) 16; rsqrt(x) 2; sin(x) 4; sincos(x,&w) 4; (sincos(x,&w),w) 4; sinh(x) 4; \
    sinpi(x) 4; tan(x) 5; tanh(x) 5; tanpi(x) 6; tgamma(x) 16; lgamma(ceil(fmin(fabs(x),99))+2) 16; degrees(x) 2; radians(x) 2; \
    length((V)(x,y,z)) 4; distance((V)(x,y,z),(V)(0)) 4; isinf(x)||isinf(y)||isinf(z)?0:normalize((V)(x,y,z)).y 5; \
    x+y 0; x*y 0; x/y 0; -x 0; sqrt(x) 0; ceil(x) 0; floor(x) 0; trunc(x) 0; rint(x) 0; round(x) 0; fabs(x) 0; \
    copysign(x,isnan(y)?1:y) 0; fdim(x,y) 0; fmod(x,y) 0; remainder(x,y) 0; remquo(x,y,&m) 0; ldexp(x,n) 0; logb(x) 0; \
    frexp(x,&m) 0; (frexp(x,&m),m) 0; modf(x,&w) 0; (modf(x,&w),w) 0; (fract(x,&w),w) 0; fmax(x,y)+0 0; fmin(x,y)+0 0; \
    maxmag(x,y)+0 0; minmag(x,y)+0 0; sign(x) 0; isunordered(x,y)?0:step(x,y) 0; (lgamma_r(x,&m),x==floor(x)||isnan(x)?0:m) 0; \
    (remquo(x,y,&m),isfinite(x)&&y!=0&&!isnan(y)?m%128:0) 0; clamp(ilogb(x),-2000,2000) 0; \
    isnan(x)+2*isinf(x)+4*isfinite(x)+8*isordered(x,y)+16*islessgreater(x,y)+32*(x<y)+64*!(x>=y)+128*(x!=y) 0";

/// What depends on the format, or is not specified closely enough to compare on any but small whole numbers.
const EXACT_FLOAT: &str = "fma(x,y,z); nextafter(x,y); x==0||!isfinite(x)?0:fract(x,&w); isnormal(x); signbit(isnan(x)?y=0:x); \
    bitselect(x,y,(T)3); nan((U)1); mad(i,j,i); mix(i,j,(T)0.25); smoothstep((T)0,(T)4,i); clamp(i,(T)-2,(T)3); \
    cross((V)(i,j,2),(V)(3,i,j)).y; dot((V)(i,j,2),(V)(3,i,j)); max(i,j); min(i,j)";

const EXACT_INTEGER: &str = "abs(x); abs_diff(x,y); add_sat(x,y); sub_sat(x,y); hadd(x,y); rhadd(x,y); \
    clamp(x,min(y,z),max(y,z)); clz(x); ctz(x); popcount(x); mul_hi(x,y); mad_hi(x,y,z); mad_sat(x,y,z); rotate(x,y); \
    select(x,y,z); select((V)x,(V)y,(V)z).y; bitselect(x,y,z); x>>(y&7); (U)x*(ulong)y; y==0||y==(T)-1?0:x/y; \
    y==0||y==(T)-1?0:x%y; any((S)(x,y,z))+2*all((S)(x,y,z)); upsample((short)x,(ushort)y); mad24((short)x,(short)y,1)";

const INTEGERS: [&str; 8] = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"];
const FLOATS: [(&str, i32, i32); 3] = [("half", 11, -14), ("float", 24, -126), ("double", 53, -1022)];
const MODES: [&str; 4] = ["_rte", "_rtz", "_rtp", "_rtn"];
const ITEMS: usize = 4096;

fn bounded() -> impl Iterator<Item = (&'static str, f64)> {
    BOUNDED.split("; ").map(|it| it.rsplit_once(' ').unwrap()).map(|(text, ulps)| (text, ulps.parse().unwrap()))
}

/// A kernel with a row of results for each expression.
fn kernel(name: &str, array: &str, start: &str, rows: impl Iterator<Item = String>) -> String {
    let rows: String = rows.enumerate().map(|(row, text)| format!("out[{row} * {ITEMS}] = {text};\n")).collect();
    format!(
        "kernel void {name}(global {array} *out, global {array} *in) {{ out += get_global_id(0); in += 4 * get_global_id(0);\n{start}\n{rows}}}\n"
    )
}

/// A kernel that rounds its inputs to one type, and computes in another.
fn float_kernel(name: &str, input: &str, ty: &str) -> String {
    let start = format!(
        "typedef {ty}3 V; {ty} x = ({input})in[0], y = ({input})in[1], z = ({input})in[2], w; int n = in[3], m;"
    );
    kernel(name, "double", &start, bounded().map(|(text, _)| format!("({ty})({text})")))
}

pub fn float_source() -> String {
    let fast = "sin cos tan exp exp2 exp10 log log2 log10 sqrt rsqrt recip".split(' ').map(|name| format!("{name}(x)"));
    let fast = fast
        .chain(["powr(x,x)".into(), "divide(x,3)".into()])
        .flat_map(|call| [format!("native_{call}"), format!("half_{call}")]);
    let fast = fast.chain(
        ["fast_length((float2)x)", "fast_distance((float2)x,1)", "fast_normalize((float3)x).z"].map(String::from),
    );
    FLOATS.map(|(ty, ..)| float_kernel(&format!("{ty}s"), ty, ty)).concat()
        + &kernel("fast", "double", "float x = in[0];", fast)
}

fn float_inputs() -> Vec<f64> {
    let special =
        [0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 1e-7, 1e-42, 1e-310, 65504.0, 3e38, 1e308, f64::INFINITY, f64::NAN];
    let special: Vec<_> = special.into_iter().flat_map(|it| [it, -it]).collect();
    let mut random = Random::new(2);
    let mut inputs = Vec::new();
    for item in 0..ITEMS {
        let range = random.pick(&[1, 3, 8, 20, 130, 1000]);
        let mut number =
            || (random.bits() as i64 as f64 / 2e18) * 2_f64.powi(random.below(2 * range) as i32 - range as i32);
        let mut operands = [number(), number(), number()];
        if let Some(&y) = special.get(item / special.len()) {
            operands[..2].copy_from_slice(&[special[item % special.len()], y]);
        }
        inputs.extend(
            operands.into_iter().chain([random.below(4 * range.min(100)) as f64 - 2.0 * range.min(100) as f64]),
        );
    }
    inputs
}

/// How far a result is from a more exact one, in units of its format's last place.
fn ulps(result: f64, exact: f64, digits: i32, least_exponent: i32) -> f64 {
    let beyond = 2_f64.powi(2 - least_exponent);
    if result.is_nan() || exact.is_nan() || exact == 0.0 && result == 0.0 {
        let agree = result.is_nan() && exact.is_nan() || result.to_bits() == exact.to_bits();
        return if agree { 0.0 } else { f64::INFINITY };
    }
    let (result, exact) = (result.clamp(-beyond, beyond), exact.clamp(-beyond, beyond));
    let exponent = ((exact.to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(least_exponent, 1 - least_exponent);
    if result == exact { 0.0 } else { (result - exact).abs() / 2_f64.powi(exponent) * 2_f64.powi(digits - 1) }
}

#[test]
#[ignore = "needs oneAPI in $UROX_TOOLS"]
fn mathematics_is_within_opencls_bounds() {
    let (loaded, launch, inputs) =
        (Loaded::from_words(&opencl(&float_source(), "-O2")), Launch::linear(ITEMS, 64), float_inputs());
    let (count, mut misses) = (bounded().count() * ITEMS, Vec::new());
    for (ty, digits, least_exponent) in FLOATS {
        let results = loaded.run::<f64, _>(&format!("{ty}s"), launch, count, &inputs);
        let exact = intel::run::<f64, _>(&opencl(&float_kernel("k", ty, "double"), "-O2"), "k", launch, count, &inputs);
        for (row, (text, bound)) in bounded().enumerate() {
            // Doubles have no more exact oracle, so its own error counts too. Halves must be within 2 ulp or so.
            let allowed = match ty {
                "double" => 2.0 * bound,
                "half" => bound.clamp(0.5, 2.0),
                _ => bound.max(0.5),
            };
            let error =
                |item: usize| ulps(results[row * ITEMS + item], exact[row * ITEMS + item], digits, least_exponent);
            if let Some(item) = (0..ITEMS).find(|&item| error(item) > allowed) {
                let (at, operands) = (row * ITEMS + item, &inputs[4 * item..][..4]);
                misses.push(format!("{ty} {text} of {operands:?} is {:e}, not {:e}", results[at], exact[at]));
            }
        }
    }
    assert!(misses.is_empty(), "{misses:#?}");

    // These may be as far off as the device likes, so this only shows that each is the right function.
    let inputs: Vec<_> = (0..4 * ITEMS).map(|index| 0.3 + index as f64 / 16384.0).collect();
    let results = loaded.run::<f64, _>("fast", launch, 31 * ITEMS, &inputs);
    let wanted = intel::run::<f64, _>(&opencl(&float_source(), "-O2"), "fast", launch, 31 * ITEMS, &inputs);
    assert!(results.iter().zip(wanted).all(|(result, wanted)| (result - wanted).abs() < 0.01 * (1.0 + wanted.abs())));
}

/// For each type, its expressions whose bits are fixed, and the start of their kernel.
fn exact_cases(integers: &[&str]) -> Vec<(String, String, Vec<String>)> {
    let bits = |text: String| format!("({{ double r = {text}; isnan(r) ? 1 : as_ulong(r); }})");
    let rounded = |to: &str| MODES.map(|mode| bits(format!("convert_{to}{mode}(x)")));
    let mut cases = Vec::new();
    for ty in integers {
        let signed = ty.trim_start_matches('u');
        let start = format!(
            "typedef {ty} T; typedef {ty}3 V; typedef {signed}3 S; typedef u{signed} U; T x = in[0], y = in[1], z = in[2];"
        );
        let mut rows: Vec<_> = EXACT_INTEGER.split("; ").map(|text| format!("({text})")).collect();
        rows.extend(INTEGERS.map(|to| format!("convert_{to}_sat(x)")));
        rows.extend(["float", "double"].into_iter().flat_map(rounded));
        cases.push((format!("exact_{ty}"), start, rows));
    }
    for ((ty, ..), unsigned) in FLOATS.into_iter().zip(["ushort", "uint", "ulong"]) {
        let start = format!(
            "typedef {ty} T; typedef {ty}3 V; typedef {unsigned} U; global double *from = (global double *)in; half h[4];
             T x = from[0], y = from[1], z = from[2], w, i = (int)from[3] % 7, j = (int)from[3] % 5;"
        );
        let mut rows: Vec<_> = EXACT_FLOAT.split("; ").map(|text| bits(text.to_owned())).collect();
        rows.extend(["uchar", "short", "int", "uint", "long", "ulong"].into_iter().flat_map(|to| {
            MODES.map(|mode| format!("isnan(x) ? convert_{to}_sat_rte(x) : convert_{to}_sat{mode}(x)"))
        }));
        if ty != "half" {
            rows.extend(rounded("float"));
            rows.extend(MODES.map(|mode| bits(format!("(vstorea_half3{mode}((V)(y, x, z), 0, h), vload_half(1, h))"))));
        }
        cases.push((format!("exact_{ty}"), start, rows));
    }
    cases
}

pub fn exact_source(integers: &[&str]) -> String {
    exact_cases(integers)
        .into_iter()
        .map(|(name, start, rows)| kernel(&name, "ulong", &start, rows.into_iter()))
        .collect()
}

/// Intel's runtime gets this wrong. `kernels/edges.cl` has the other values that it cannot vouch for.
fn mad_sat(kernel: &str, operands: &[u64]) -> u64 {
    let index = INTEGERS.iter().position(|ty| kernel == format!("exact_{ty}")).unwrap();
    let (size, is_signed) = (1_i128 << (8 << (index / 2)), index % 2 == 0);
    let least = if is_signed { -size / 2 } else { 0 };
    let [x, y, z] = [0, 1, 2].map(|at| (i128::from(operands[at]) - least).rem_euclid(size) + least);
    x.saturating_mul(y).saturating_add(z).clamp(least, least + size - 1) as u64
}

#[test]
#[ignore = "needs oneAPI in $UROX_TOOLS"]
fn integer_functions_and_conversions_give_the_same_bits() {
    let mut random = Random::new(3);
    let mut integer = |_| {
        let near_a_power = (1_u64 << random.pick(&[0, 7, 8, 15, 16, 24, 31, 32, 53, 63]))
            .wrapping_add(random.below(5) as u64)
            .wrapping_sub(2);
        let any = random.bits() >> random.below(64);
        random.pick(&[near_a_power, !near_a_power, any, !any])
    };
    let integers: Vec<_> = (0..4 * ITEMS).map(&mut integer).collect();
    let floats: Vec<_> = float_inputs().into_iter().map(f64::to_bits).collect();
    let (launch, mut misses) = (Launch::linear(ITEMS, 64), Vec::new());
    for (name, start, rows) in exact_cases(&INTEGERS) {
        let words = opencl(&kernel(&name, "ulong", &start, rows.iter().cloned()), "-O2");
        let inputs = if start.contains("from") { &floats } else { &integers };
        let results = Loaded::from_words(&words).run::<u64, _>(&name, launch, rows.len() * ITEMS, inputs);
        let mut wanted = intel::run::<u64, _>(&words, &name, launch, results.len(), inputs);
        if let Some(row) = rows.iter().position(|text| text.contains("mad_sat")) {
            let right = inputs.chunks(4).map(|operands| mad_sat(&name, operands));
            wanted.splice(row * ITEMS..(row + 1) * ITEMS, right);
        }
        for (row, text) in rows.iter().enumerate() {
            if let Some(at) = (row * ITEMS..(row + 1) * ITEMS).find(|&at| results[at] != wanted[at]) {
                let operands = &inputs[at % ITEMS * 4..][..4];
                misses.push(format!("{name}: {text} of {operands:x?} is {:x}, not {:x}", results[at], wanted[at]));
            }
        }
    }
    assert!(misses.is_empty(), "{misses:#?}");
}

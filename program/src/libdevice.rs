//! The functions of libdevice, NVIDIA's library of device maths, and their types.

use std::sync::LazyLock;

use indexmap::IndexMap;
use kopt_dialects::ir::{Cx, Float, Type};
use kopt_dialects::{Function, Result};

use self::Kind::{F32, F64, I16, I32, I64, Pointer};

/// How the name of every function starts.
pub const PREFIX: &str = "__nv_";

/// The functions that have a `__nv_fast_` version for f32.
const HAVE_APPROXIMATIONS: &[&str] = &["cos", "exp", "exp10", "log", "log10", "log2", "pow", "sin", "tan"];

/// The symbol of a function such as `sin` for floats of so many bits. Narrow ones go through f32.
pub fn symbol(name: &str, bits: u64, may_approximate: bool) -> String {
    match bits {
        64 => format!("{PREFIX}{name}"),
        _ if may_approximate && HAVE_APPROXIMATIONS.contains(&name) => format!("{PREFIX}fast_{name}f"),
        _ => format!("{PREFIX}{name}f"),
    }
}

/// The type of a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    I16,
    I32,
    I64,
    F32,
    F64,
    /// The function writes `bytes` bytes there. It is 0 for a string or an array that the function only reads.
    Pointer {
        bytes: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub parameters: Vec<Kind>,
    pub result: Option<Kind>,
}

/// The type of a function such as `__nv_sinf`, if libdevice has it.
pub fn signature(name: &str) -> Option<&'static Signature> {
    FUNCTIONS.get(name)
}

/// Every function, by its full name.
pub fn functions() -> impl Iterator<Item = (&'static str, &'static Signature)> {
    FUNCTIONS.iter().map(|(name, signature)| (name.as_str(), signature))
}

/// Refuses an import from libdevice that is not there or has another type, and a definition under one of its names.
pub fn check_import(function: Function) -> Result {
    let (name, cx) = (function.symbol(), function.cx());
    if function.entry().is_some() && signature(name).is_some() {
        return Err(
            function.error(format!("'{name}' is a function of libdevice; define yours under another name"))
        );
    }
    if function.entry().is_some() || !name.starts_with(PREFIX) {
        return Ok(());
    }
    let (parameters, results) = function.signature();
    let declared = cx.function(&parameters, &results);
    let Some(expected) = signature(name).map(|signature| signature.ty(cx)) else {
        return Err(function.error(format!(
            "a name that starts with '{PREFIX}' is imported from libdevice, which has no function '{name}'"
        )));
    };
    if declared == expected {
        return Ok(());
    }
    let sibling = [&format!("{name}f"), name.strip_suffix('f').unwrap_or(name)]
        .into_iter()
        .find(|sibling| signature(sibling).is_some_and(|signature| signature.ty(cx) == declared))
        .map(|sibling| format!("; that is the type of '{sibling}'"))
        .unwrap_or_default();
    Err(function.error(format!("libdevice's '{name}' has the type {expected}, not {declared}{sibling}")))
}

impl Signature {
    fn ty<'c>(&self, cx: Cx<'c>) -> Type<'c> {
        let types = |kinds: &[Kind]| Vec::from_iter(kinds.iter().map(|kind| kind.ty(cx)));
        cx.function(&types(&self.parameters), &types(self.result.as_slice()))
    }
}

impl Kind {
    pub fn ty(self, cx: Cx) -> Type {
        match self {
            I16 => cx.int(16),
            I32 => cx.int(32),
            I64 => cx.int(64),
            F32 => cx.float(Float::F32),
            F64 => cx.float(Float::F64),
            Pointer { .. } => cx.pointer(),
        }
    }
}

/// Names without the prefix, then the parameters and the result that they share.
type Family<'a> = (&'a str, &'a [Kind], Option<Kind>);

static FUNCTIONS: LazyLock<IndexMap<String, Signature>> = LazyLock::new(|| {
    let mut functions = IndexMap::new();
    let mut add = |families: &[Family], suffix: &str| {
        for &(names, parameters, result) in families {
            let signature = Signature { parameters: parameters.to_vec(), result };
            for name in names.split_whitespace() {
                functions.insert(format!("{PREFIX}{name}{suffix}"), signature.clone());
            }
        }
    };
    for (real, bytes, suffix) in [(F64, 8, ""), (F32, 4, "f")] {
        let (real_out, int_out, input) = (Pointer { bytes }, Pointer { bytes: 4 }, Pointer { bytes: 0 });
        let in_both_precisions: &[Family] = &[
            (UNARY, &[real], Some(real)),
            (BINARY, &[real, real], Some(real)),
            ("fma norm3d rnorm3d", &[real; 3], Some(real)),
            ("norm4d rnorm4d", &[real; 4], Some(real)),
            ("ldexp powi scalbn", &[real, I32], Some(real)),
            ("jn yn", &[I32, real], Some(real)),
            ("ilogb", &[real], Some(I32)),
            ("llrint llround", &[real], Some(I64)),
            ("frexp", &[real, int_out], Some(real)),
            ("modf", &[real, real_out], Some(real)),
            ("remquo", &[real, real, int_out], Some(real)),
            ("sincos sincospi", &[real, real_out, real_out], None),
            ("nan", &[input], Some(real)),
            ("norm rnorm", &[I32, input], Some(real)),
        ];
        add(in_both_precisions, suffix);
    }
    for mode in ["_rn", "_rz", "_ru", "_rd"] {
        add(IN_EVERY_ROUNDING_MODE, mode);
    }
    add(OTHERS, "");
    functions
});

const UNARY: &str = "acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi cyl_bessel_i0 cyl_bessel_i1 \
    erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 fabs floor j0 j1 lgamma log log10 log1p log2 logb \
    nearbyint normcdf normcdfinv rcbrt rint round rsqrt sin sinh sinpi sqrt tan tanh tgamma trunc y0 y1";

const BINARY: &str = "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder rhypot";

const IN_EVERY_ROUNDING_MODE: &[Family] = &[
    ("frcp fsqrt", &[F32], Some(F32)),
    ("drcp dsqrt", &[F64], Some(F64)),
    ("fadd fsub fmul fdiv", &[F32, F32], Some(F32)),
    ("dadd dsub dmul ddiv", &[F64, F64], Some(F64)),
    ("fmaf fmaf_ieee", &[F32; 3], Some(F32)),
    ("fma", &[F64; 3], Some(F64)),
    ("double2float", &[F64], Some(F32)),
    ("float2int float2uint", &[F32], Some(I32)),
    ("float2ll float2ull", &[F32], Some(I64)),
    ("double2int double2uint", &[F64], Some(I32)),
    ("double2ll double2ull", &[F64], Some(I64)),
    ("int2float uint2float", &[I32], Some(F32)),
    ("ll2float ull2float", &[I64], Some(F32)),
    ("ll2double ull2double", &[I64], Some(F64)),
];

const OTHERS: &[Family] = &[
    ("abs brev clz ffs popc", &[I32], Some(I32)),
    ("hadd max min mul24 mulhi rhadd uhadd umax umin umul24 umulhi urhadd", &[I32, I32], Some(I32)),
    ("byte_perm sad usad", &[I32; 3], Some(I32)),
    ("brevll llabs", &[I64], Some(I64)),
    ("clzll ffsll popcll", &[I64], Some(I32)),
    ("llmax llmin mul64hi ullmax ullmin umul64hi", &[I64, I64], Some(I64)),
    ("fast_cosf fast_sinf fast_tanf fast_tanhf frsqrt_rn saturatef", &[F32], Some(F32)),
    ("fast_exp10f fast_expf fast_log10f fast_log2f fast_logf", &[F32], Some(F32)),
    ("fast_fdividef fast_powf", &[F32, F32], Some(F32)),
    ("fast_sincosf", &[F32, Pointer { bytes: 4 }, Pointer { bytes: 4 }], None),
    ("rcp64h", &[F64], Some(F64)),
    ("finitef float_as_int float_as_uint isinff isnanf signbitf", &[F32], Some(I32)),
    ("double2hiint double2loint isfinited isinfd isnand signbitd", &[F64], Some(I32)),
    ("int_as_float uint_as_float", &[I32], Some(F32)),
    ("int2double_rn uint2double_rn", &[I32], Some(F64)),
    ("hiloint2double", &[I32, I32], Some(F64)),
    ("double_as_longlong", &[F64], Some(I64)),
    ("longlong_as_double", &[I64], Some(F64)),
    ("float2half_rn", &[F32], Some(I16)),
    ("half2float", &[I16], Some(F32)),
];

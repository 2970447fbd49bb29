//! The ops that are built by name: their keywords, their operands, and the types of their results.

use kopt_dialects::ops::{arith, kernel};

use super::Step;

pub struct Family {
    pub dialect: &'static str,
    /// Separated by spaces.
    pub names: &'static str,
    pub keywords: &'static [Keyword],
    pub operands: &'static [Slot],
    pub results: &'static [Slot],
}

/// The type of an operand or a result. Which types `T` may be is for the op's verifier to say.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    /// One type for all of the op's `T`s.
    T,
    Any,
    I1,
    I32,
    Index,
    Pointer,
    /// An array of `T`, and an index for each of its dimensions.
    Cell,
    /// An index that may be left out. It comes last.
    Limit,
    /// One or more of `T`. It comes last.
    Several,
    /// An i1 for each lane of `T`.
    Booleans,
    /// The lane of the vector `T`, or the part of the complex number `T`.
    Part,
    /// The complex number with parts of `T`.
    Complex,
    /// The vector with a lane for each operand.
    Vector,
    /// The type that the caller gives.
    Given,
}

pub struct Keyword {
    /// Also the name of its property, unless `form` says otherwise.
    name: &'static str,
    /// An optional one is written `name=value`.
    required: bool,
    form: Form,
}

enum Form {
    /// The cases of an enum, which is stored as a position of this type.
    Case(fn() -> Vec<String>, &'static str),
    Number,
    Lane,
    /// `true` or `false`.
    Switch,
    /// The m, n and k of a product, as in `16x8x16`.
    Shape,
    /// The property, its attribute, and the flags.
    Flags(&'static str, &'static str, &'static str),
}

const fn required(name: &'static str, form: Form) -> Keyword {
    Keyword { name, required: true, form }
}

const fn optional(name: &'static str, form: Form) -> Keyword {
    Keyword { name, required: false, form }
}

macro_rules! cases {
    ($enum:ty, $storage:literal) => {
        Form::Case(|| <$enum>::ALL.iter().map(ToString::to_string).collect(), $storage)
    };
    ($enum:ty) => {
        cases!($enum, "i32")
    };
}

const FAST: Keyword = optional(
    "fastmath",
    Form::Flags("fastmath", "arith.fastmath", "fast reassoc nnan ninf nsz arcp contract afn"),
);
const WRAP: Keyword = optional("overflow", Form::Flags("overflowFlags", "arith.overflow", "nsw nuw"));
const SCOPE: Keyword = optional("scope", cases!(kernel::Scope));
const ORDER: Keyword = optional("order", cases!(kernel::Order));
const HINT: Keyword = required("hint", cases!(kernel::CacheHint));
const SHAPE: Keyword = optional("shape", Form::Shape);
const TRANSPOSED: Keyword = optional("transposed", Form::Switch);
const LANE: Keyword = required("lane", Form::Lane);

macro_rules! families {
    ($($dialect:ident $names:literal [$($keyword:expr),*] ($($operand:ident),*) -> ($($result:ident),*);)*) => {
        static FAMILIES: &[Family] = &[$(Family {
            dialect: stringify!($dialect),
            names: $names,
            keywords: &[$($keyword),*],
            operands: &[$(Slot::$operand),*],
            results: &[$(Slot::$result),*],
        }),*];
    };
}

families! {
    kernel "thread_id block_id block_dim grid_dim global_id grid_size cluster_dim cluster_id \
        cluster_block_id" [required("axis", cases!(kernel::Axis))] () -> (Index);
    kernel "lane_id warp_size" [] () -> (Index);
    kernel "shared_array dynamic_shared local_array" [optional("alignment", Form::Number)] () -> (Given);
    kernel "address_of" [] (Cell) -> (Pointer);
    kernel "barrier cluster_barrier grid_sync async_commit" [] () -> ();
    kernel "barrier_count" [] (I1) -> (I32);
    kernel "barrier_all barrier_any" [] (I1) -> (I1);
    kernel "sync_warp nanosleep" [] (I32) -> ();
    kernel "fence" [required("scope", cases!(kernel::Scope))] () -> ();
    kernel "shuffle" [required("mode", cases!(kernel::ShuffleMode)), optional("width", Form::Number)] (I32, T, I32) -> (T);
    kernel "vote" [required("kind", cases!(kernel::VoteKind))] (I32, I1) -> (I1);
    kernel "ballot" [] (I32, I1) -> (I32);
    kernel "match_any" [] (I32, T) -> (I32);
    kernel "match_all" [] (I32, T) -> (I32, I1);
    kernel "warp_reduce" [required("kind", cases!(kernel::ReduceKind))] (I32, T) -> (T);
    kernel "block_reduce" [required("kind", cases!(kernel::ReduceKind))] (T) -> (T);
    kernel "active_mask" [] () -> (I32);
    kernel "lane_mask" [required("relation", cases!(kernel::LaneRelation))] () -> (I32);
    kernel "atomic" [required("kind", cases!(kernel::AtomicKind)), SCOPE, ORDER] (T, Cell) -> (T);
    kernel "atomic_cas" [SCOPE, ORDER] (T, T, Cell) -> (T);
    kernel "atomic_load" [SCOPE, ORDER] (Cell) -> (T);
    kernel "atomic_store" [SCOPE, ORDER] (T, Cell) -> ();
    kernel "hinted_load" [HINT] (Cell) -> (T);
    kernel "hinted_store" [HINT] (T, Cell) -> ();
    kernel "async_copy" [optional("count", Form::Number)] (Cell, Cell, Limit) -> ();
    kernel "async_wait" [optional("pending", Form::Number)] () -> ();
    kernel "matrix_load" [required("role", cases!(kernel::MatrixRole)), SHAPE, TRANSPOSED, optional("aligned", Form::Switch)]
        (Cell) -> (Given);
    kernel "matrix_multiply" [SHAPE, optional("unsigned_a", Form::Switch), optional("unsigned_b", Form::Switch)]
        (Any, Any, T) -> (T);
    kernel "matrix_store" [SHAPE, TRANSPOSED] (Any, Cell) -> ();
    kernel "hadd hsub hmul hdiv hmax hmin" [] (T, T) -> (T);
    kernel "hfma" [] (T, T, T) -> (T);
    kernel "hneg habs hsin hcos hlog hlog2 hlog10 hexp hexp2 hexp10 hfloor hceil hrint htrunc hsqrt hrsqrt hrcp \
        brev ffs" [] (T) -> (T);
    kernel "cmath" [required("function", cases!(kernel::ComplexFunction))] (T) -> (T);
    kernel "hcmp" [required("comparison", cases!(kernel::Comparison))] (T, T) -> (Booleans);

    arith "addi subi muli shli" [WRAP] (T, T) -> (T);
    arith "divsi divui ceildivsi ceildivui floordivsi remsi remui andi ori xori shrsi shrui maxsi maxui minsi \
        minui" [] (T, T) -> (T);
    arith "mulsi_extended mului_extended" [] (T, T) -> (T, T);
    arith "addui_extended" [] (T, T) -> (T, Booleans);
    arith "addf subf mulf divf remf maximumf minimumf maxnumf minnumf" [FAST] (T, T) -> (T);
    arith "negf" [FAST] (T) -> (T);
    arith "cmpi" [required("predicate", cases!(arith::CmpIPredicate, "i64"))] (T, T) -> (Booleans);
    arith "cmpf" [required("predicate", cases!(arith::CmpFPredicate, "i64")), FAST] (T, T) -> (Booleans);
    arith "select" [] (Any, T, T) -> (T);
    arith "extsi extui trunci extf truncf sitofp uitofp fptosi fptoui index_cast index_castui bitcast" [] (T) -> (Given);

    math "absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log log10 log1p \
        log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc" [FAST] (T) -> (T);
    math "atan2 copysign powf" [FAST] (T, T) -> (T);
    math "fma" [FAST] (T, T, T) -> (T);
    math "fpowi" [FAST] (T, Any) -> (T);
    math "isfinite isinf isnan isnormal" [] (T) -> (Booleans);
    math "absi ctlz cttz ctpop" [] (T) -> (T);
    math "ipowi" [] (T, T) -> (T);

    complex "create" [] (T, T) -> (Complex);
    complex "re im abs angle" [FAST] (T) -> (Part);
    complex "neg conj sign exp expm1 log log1p sqrt rsqrt sin cos tan tanh" [FAST] (T) -> (T);
    complex "add sub mul div pow atan2" [FAST] (T, T) -> (T);
    complex "eq neq" [] (T, T) -> (I1);

    vector "from_elements" [] (Several) -> (Vector);
    vector "broadcast bitcast" [] (T) -> (Given);
    vector "extract" [LANE] (T) -> (Part);
    vector "insert" [LANE] (Any, T) -> (T);
    vector "load" [optional("alignment", Form::Number)] (Cell) -> (Given);
    vector "store" [optional("alignment", Form::Number)] (Any, Cell) -> ();

    memref "load" [] (Cell) -> (T);
    memref "store" [] (T, Cell) -> ();
    memref "copy" [] (Any, Any) -> ();

    llvm "ptrtoint inttoptr load" [] (T) -> (Given);
    llvm "store" [] (T, Pointer) -> ();
}

impl Family {
    pub fn of(name: &str) -> Option<&'static Self> {
        let (dialect, name) = name.split_once('.')?;
        FAMILIES
            .iter()
            .find(|family| family.dialect == dialect && family.names.split(' ').any(|known| known == name))
    }

    /// The properties that `words` stand for. A refusal follows the op's name.
    pub fn properties(&self, words: &[&str]) -> Step<Vec<String>> {
        let (mut words, mut properties) = (words.to_vec(), Vec::new());
        for keyword in self.keywords {
            let found = words.iter().enumerate().find_map(|(index, word)| match word.split_once('=') {
                None => keyword.required.then_some((index, *word)),
                Some((name, value)) => (name == keyword.name).then_some((index, value)),
            });
            match found {
                Some((index, value)) => {
                    let property = keyword.property(value, self.dialect);
                    properties.push(
                        property.ok_or_else(|| format!("needs {}, not '{value}'", keyword.describe()))?,
                    );
                    words.remove(index);
                }
                None if keyword.required => {
                    return Err(format!("needs {} after its name", keyword.describe()));
                }
                None => {}
            }
        }
        properties.retain(|property| !property.is_empty());
        let Some(extra) = words.first() else { return Ok(properties) };
        let options = self.keywords.iter().filter(|keyword| !keyword.required);
        let options: String = options.map(|keyword| format!("; it may have {}=…", keyword.name)).collect();
        Err(format!("has no use for '{extra}'{options}"))
    }
}

impl Keyword {
    fn property(&self, value: &str, dialect: &str) -> Option<String> {
        let name = self.name;
        Some(match self.form {
            Form::Case(cases, ty) => {
                format!("{name} = {} : {ty}", cases().iter().position(|case| case == value)?)
            }
            Form::Number => {
                format!(
                    "{name} = {} : {}",
                    value.parse::<u16>().ok()?,
                    if dialect == "kernel" { "i32" } else { "i64" }
                )
            }
            Form::Lane => format!("static_position = array<i64: {}>", value.parse::<u8>().ok()?),
            Form::Switch => if value.parse().ok()? { name } else { "" }.into(),
            Form::Shape => {
                let sizes = value.split('x').map(|size| size.parse().ok()).collect::<Option<Vec<u8>>>()?;
                let [m, n, k] = sizes.try_into().ok()?;
                format!("shape = array<i32: {m}, {n}, {k}>")
            }
            Form::Flags(property, attribute, flags) => {
                let valid = value.split(',').all(|flag| flags.split(' ').any(|known| known == flag));
                valid.then(|| format!("{property} = #{attribute}<{value}>"))?
            }
        })
    }

    fn describe(&self) -> String {
        let values = match self.form {
            Form::Case(cases, _) => cases().join("|"),
            Form::Number | Form::Lane => "a small number".into(),
            Form::Switch => "true|false".into(),
            Form::Shape => "as in 16x8x16".into(),
            Form::Flags(_, _, flags) => format!("some of {}", flags.replace(' ', ",")),
        };
        format!("its {} ({values})", self.name)
    }
}

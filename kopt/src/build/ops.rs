//! Ops: constants, those that are built by name, and those that carry text.

use half::{bf16, f16};
use kopt_dialects::table::{Entry, Relation, Types};
use kopt_program::rounding::round_to_odd;

use super::literal;
use super::text::{list, quote};
use super::tree::{Known, Op, Statement};
use super::{Builder, Step, Type, Value};
use crate::{ElementType, Scalar, ScalarType};

impl Builder {
    /// Builds any op by its name and keywords, and returns its results.
    ///
    /// `op` is MLIR's name, then the keyword that the op needs, then any options as `name=value`. Operands are in
    /// MLIR's order, an array followed by its indices. `result` is the type of a result that they do not determine.
    ///
    /// The manual's page on the builder's ops lists them all. These take other operands than MLIR's:
    ///
    /// | ops | for example | operands | `result` |
    /// |---|---|---|---|
    /// | `arith.extf`, `truncf` of fp8, which is held in an i8 | `arith.extf f8E4M3FN`, `arith.truncf f8E5M2` | the i8; the float | the float, for `extf` |
    /// | `memref.dim`, `memref.stride` | `memref.dim 0` | array | |
    /// | `memref.subview` | `memref.subview at range all`, a word for each dimension | array; an index for each `at`; start, length and step for each `range` | |
    /// | `memref.reinterpret_cast` | | array, new sizes, new strides; the first element stays | |
    /// | `memref.view` | | array of i8, offset in bytes, dynamic sizes | the array |
    /// | `memref.cast` | | array | the array |
    ///
    /// Constants, tables, calls, printing, assertions and inline PTX have methods of their own.
    ///
    /// ```
    /// # use kopt::{ScalarType, build::*};
    /// # kopt::cache::set_folder(None);
    /// # let mut b = Builder::new("example");
    /// b.kernel("sum", [("x", Type::I32), ("total", Type::array(ScalarType::F32, &[]))], |b, [x, total]| {
    ///     let number = b.apply("arith.sitofp", &[x], Some(Type::F32))[0];
    ///     b.apply("kernel.atomic add scope=block", &[number, total], None);
    /// });
    /// # b.finish()?;
    /// # Ok::<(), kopt::Error>(())
    /// ```
    pub fn apply(&mut self, op: &str, operands: &[Value], result: Option<Type>) -> Vec<Value> {
        let mut words = op.split_whitespace();
        let (name, words) = (words.next().unwrap_or_default(), Vec::from_iter(words));
        let values = self.attempt(|b| {
            let types = b.operands(operands)?;
            result.iter().try_for_each(Type::check)?;
            let values = match (entry(name), &words[..]) {
                (_, &[format @ ("f8E4M3FN" | "f8E5M2")]) if matches!(name, "arith.extf" | "arith.truncf") => {
                    vec![b.convert_fp8(name, format, operands, result.as_ref())?]
                }
                (Some(entry), _) => {
                    let named = |rule| format!("'{name}' {rule}");
                    if entry.regions > 0 || entry.is_terminator {
                        return Err(named("is built by the methods for functions and control flow".into()));
                    }
                    let mut attributes = entry.attributes(&words, |_| false).map_err(named)?;
                    let results =
                        entry.infer(&Own, &types, result.as_slice(), &mut attributes).map_err(named)?;
                    let properties = list(attributes.iter().map(|(name, value)| format!("{name} = {value}")));
                    b.emit(name, properties, operands, &results)?
                }
                (None, _) => vec![b.view(name, &words, operands, result.as_ref())?],
            };
            let made = Vec::from_iter(values.iter().map(|value| &b.values[value.index()].ty));
            if let Some(result) = result.filter(|result| made != [result]) {
                return Err(format!("'{name}' gives ({}), not {result}", list(made)));
            }
            b.learn(name, operands, &values);
            Ok(Some(values))
        });
        values.unwrap_or_else(|| vec![Value::default(); entry(name).map_or(1, |entry| entry.results.len())])
    }

    /// [`apply`](Self::apply) without a type, for the first result. An op that has none gives a value for nothing.
    pub fn op(&mut self, op: &str, operands: &[Value]) -> Value {
        self.apply(op, operands, None).first().copied().unwrap_or_default()
    }

    /// [`apply`](Self::apply) for a conversion of `value` to `ty`, such as `arith.sitofp`.
    pub fn convert(&mut self, op: &str, value: Value, ty: Type) -> Value {
        self.apply(op, &[value], Some(ty)).first().copied().unwrap_or_default()
    }

    /// A constant of any element type, bit for bit.
    pub fn constant(&mut self, value: impl Into<Scalar>) -> Value {
        let value = value.into();
        self.attempt(|b| {
            let ty = Type::from(value.element());
            ty.check()?;
            let ((name, properties), is_integer) = (literal::constant(value), ty.integer_bits().is_some());
            let result = b.emit_one(name, properties, &[], ty)?;
            if is_integer {
                b.values[result.index()].known = Known::Constant(literal::signed(value.bytes()));
            }
            Ok(result)
        })
    }

    /// A constant of type `index`.
    pub fn index(&mut self, value: i64) -> Value {
        self.attempt(|b| {
            let result =
                b.emit_one("arith.constant", format!("value = {value} : index"), &[], Type::Index)?;
            b.values[result.index()].known = Known::Constant(value);
            Ok(result)
        })
    }

    /// A constant of an integer type, which must hold `value` as a signed or an unsigned number.
    pub fn integer(&mut self, ty: Type, value: i64) -> Value {
        self.attempt(|b| {
            let bits = ty.integer_bits().ok_or_else(|| format!("{ty} is not an integer type"))?;
            if !(-1 << (bits - 1)..1 << bits).contains(&i128::from(value)) {
                return Err(format!("{value} does not fit {ty}"));
            }
            let Type::Element(element) = ty else { return Ok(b.index(value)) };
            let scalar = Scalar::from_bytes(element, &value.to_le_bytes()[..element.size()]);
            Ok(b.constant(scalar.expect("the bytes fill the type")))
        })
    }

    /// A constant of a float type: `value`, rounded to nearest.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.attempt(|b| match ty {
            Type::Element(ElementType { scalar, lanes: None }) => match scalar {
                ScalarType::F16 => Ok(b.constant(f16::from_f32(round_to_odd(value)))),
                ScalarType::BF16 => Ok(b.constant(bf16::from_f32(round_to_odd(value)))),
                ScalarType::F32 => Ok(b.constant(value as f32)),
                ScalarType::F64 => Ok(b.constant(value)),
                _ => Err(format!("{ty} is not a float type")),
            },
            _ => Err(format!("{ty} is not a float type")),
        })
    }

    /// A table in constant memory: an array with a static shape, whose elements are `bytes` in row-major order.
    ///
    /// ```
    /// # use kopt::{ScalarType, build::*};
    /// # kopt::cache::set_folder(None);
    /// # let mut b = Builder::new("example");
    /// b.kernel("prime", [("i", Type::Index)], |b, [i]| {
    ///     let primes = b.table(Type::array(ScalarType::I8, &[Some(4)]), &[2, 3, 5, 7]);
    ///     let count = b.dim(primes, 0);
    ///     let inside = b.op("arith.cmpi ult", &[i, count]);
    ///     b.assert(inside, "there is no prime number {}", &[i]);
    ///     let prime = b.load(primes, &[i]);
    ///     b.printf("%d\n", &[prime]);
    /// });
    /// # b.finish()?;
    /// # Ok::<(), kopt::Error>(())
    /// ```
    pub fn table(&mut self, ty: Type, bytes: &[u8]) -> Value {
        self.attempt(|b| {
            let properties = format!("value = {} : {ty}", literal::dense(&ty, Some(bytes))?);
            b.emit_one("kernel.const_array", properties, &[], ty)
        })
    }

    /// Prints on the host's standard output, as C's `printf` does.
    pub fn printf(&mut self, format: &str, values: &[Value]) {
        self.attempt(|b| b.emit("kernel.printf", format!("format = {}", quote(format)), values, &[]));
    }

    /// Ends the thread, and reports `message` to the host, unless `condition` holds.
    /// If there are `values`, which are indices, each takes the place of a `{}`.
    pub fn assert(&mut self, condition: Value, message: &str, values: &[Value]) {
        let operands = [&[condition], values].concat();
        self.attempt(|b| b.emit("kernel.assert", format!("message = {}", quote(message)), &operands, &[]));
    }

    /// Inline PTX, which only a GPU runs. `$0`, `$1` and so on are the results and then the operands, and
    /// `constraints` are LLVM's, as in `=r,r`. Unless it has `side_effects`, it may be moved, merged or dropped.
    ///
    /// ```
    /// # use kopt::{ScalarType, build::*};
    /// # kopt::cache::set_folder(None);
    /// # let mut b = Builder::new("example");
    /// b.kernel("k", [("x", Type::I32)], |b, [x]| {
    ///     let reversed = b.asm("brev.b32 $0, $1;", "=r,r", &[x], &[Type::I32], false)[0];
    ///     b.printf("%x\n", &[reversed]);
    /// });
    /// # b.finish()?;
    /// # Ok::<(), kopt::Error>(())
    /// ```
    pub fn asm(
        &mut self,
        ptx: &str,
        constraints: &str,
        operands: &[Value],
        results: &[Type],
        side_effects: bool,
    ) -> Vec<Value> {
        let mut values = self.attempt(|b| {
            let types = b.operands(operands)?;
            results.iter().try_for_each(Type::check)?;
            if let Some(ty) = types.iter().chain(results).find(|ty| {
                matches!(ty, Type::Index | Type::Array { .. })
                    || part(ty).is_some_and(|_| lanes(ty).is_none())
            }) {
                return Err(format!("inline PTX works on integers, floats, vectors and pointers, not {ty}"));
            }
            let effects = if side_effects { ", has_side_effects" } else { "" };
            let properties =
                format!("asm_string = {}, constraints = {}{effects}", quote(ptx), quote(constraints));
            if results.len() < 2 {
                return b.emit("llvm.inline_asm", properties, operands, results);
            }
            // Several results come as a struct, for which there is no `Type`.
            let (all, record) = (b.new_value(Type::Pointer)?, format!("!llvm.struct<({})>", list(results)));
            b.record(
                "llvm.inline_asm",
                properties,
                operands,
                &[all],
                format!("({}) -> {record}", list(types)),
            )?;
            let field = |(index, ty): (usize, &Type)| {
                let (value, position) = (b.new_value(ty.clone())?, format!("position = array<i64: {index}>"));
                b.record("llvm.extractvalue", position, &[all], &[value], format!("({record}) -> {ty}"))?;
                Ok(value)
            };
            results.iter().enumerate().map(field).collect()
        });
        values.resize(results.len(), Value::default());
        values
    }

    /// There is no `Type` for fp8, so a value has that type only between the conversion and a bitcast.
    fn convert_fp8(
        &mut self,
        name: &str,
        format: &str,
        operands: &[Value],
        result: Option<&Type>,
    ) -> Step<Value> {
        let (from, to, ops) = match (name, &self.operands(operands)?[..], result) {
            ("arith.extf", [Type::I8], Some(to)) => (Type::I8, to.clone(), ["arith.bitcast", name]),
            ("arith.extf", ..) => {
                return Err(format!("'{name} {format}' takes an i8, and the type of its result"));
            }
            (_, [from], _) => (from.clone(), Type::I8, [name, "arith.bitcast"]),
            _ => return Err(format!("'{name} {format}' takes one float")),
        };
        let (narrow, value) = (self.new_value(Type::I8)?, self.new_value(to.clone())?);
        self.record(ops[0], String::new(), operands, &[narrow], format!("({from}) -> {format}"))?;
        self.record(ops[1], String::new(), &[narrow], &[value], format!("({format}) -> {to}"))?;
        Ok(value)
    }

    pub(super) fn emit(
        &mut self,
        name: &str,
        properties: String,
        operands: &[Value],
        results: &[Type],
    ) -> Step<Vec<Value>> {
        let signature = format!("({}) -> ({})", list(self.operands(operands)?), list(results));
        let results = results.iter().map(|ty| self.new_value(ty.clone())).collect::<Step<Vec<_>>>()?;
        self.record(name, properties, operands, &results, signature)?;
        Ok(results)
    }

    pub(super) fn emit_one(
        &mut self,
        name: &str,
        properties: String,
        operands: &[Value],
        result: Type,
    ) -> Step<Value> {
        Ok(self.emit(name, properties, operands, &[result])?[0])
    }

    fn record(
        &mut self,
        name: &str,
        properties: String,
        operands: &[Value],
        results: &[Value],
        signature: String,
    ) -> Step {
        let (name, operands, results) = (name.to_owned(), operands.to_vec(), results.to_vec());
        self.push(Statement::Op(Op { name, properties, operands, results, signature, location: self.here }))
    }

    /// Notes enough for a grid-stride loop to be seen to count up.
    fn learn(&mut self, name: &str, operands: &[Value], results: &[Value]) {
        let &[result] = results else { return };
        let is_wide = self.values[result.index()].ty.integer_bits() == Some(64);
        self.values[result.index()].known = match name {
            "kernel.block_dim" | "kernel.grid_dim" | "kernel.grid_size" | "kernel.warp_size" => {
                Known::Positive
            }
            "arith.index_cast" | "arith.extsi" if is_wide && self.type_of(operands[0]) != Some(&Type::I1) => {
                self.known(operands[0])
            }
            _ => Known::Nothing,
        };
    }
}

/// Views have simpler operands than MLIR's.
fn entry(name: &str) -> Option<&'static Entry> {
    let is_view = ["dim", "subview", "reinterpret_cast", "view", "cast"]
        .map(Some)
        .contains(&name.strip_prefix("memref."));
    Entry::of(name).filter(|_| !is_view)
}

/// The builder's own [`Type`]s.
struct Own;

impl Types for Own {
    type Type = Type;

    fn named(&self, name: &str) -> Option<Type> {
        Type::parse(name)
    }

    fn rank(&self, ty: &Type) -> Option<usize> {
        if let Type::Array { shape, .. } = ty { Some(shape.len()) } else { None }
    }

    fn related(&self, ty: &Type, relation: Relation, count: usize) -> Option<Type> {
        let related = match (relation, ty) {
            (Relation::Same, _) => Some(ty.clone()),
            (Relation::Element, Type::Array { element, .. }) => Some((*element).into()),
            (Relation::Element, _) => part(ty),
            (Relation::Booleans, _) => Some(ElementType { scalar: ScalarType::I1, lanes: lanes(ty) }.into()),
            (Relation::Complex, _) => {
                [Type::COMPLEX64, Type::COMPLEX128].into_iter().find(|whole| part(whole).as_ref() == Some(ty))
            }
            (Relation::Vector, &Type::Element(ElementType { scalar, lanes: None })) => {
                Some(ElementType { scalar, lanes: Some(count.try_into().ok()?) }.into())
            }
            (Relation::Vector, _) => None,
        };
        related.filter(|ty| ty.check().is_ok())
    }
}

fn lanes(ty: &Type) -> Option<u8> {
    if let Type::Element(element) = ty { element.lanes } else { None }
}

/// The lane of a vector, or the part of a complex number.
fn part(ty: &Type) -> Option<Type> {
    match *ty {
        Type::Element(ElementType { scalar, lanes: Some(_) }) => Some(scalar.into()),
        Type::Element(ElementType { scalar: ScalarType::Complex64, .. }) => Some(Type::F32),
        Type::Element(ElementType { scalar: ScalarType::Complex128, .. }) => Some(Type::F64),
        _ => None,
    }
}

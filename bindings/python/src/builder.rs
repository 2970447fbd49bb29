//! The builder of modules. Where Rust's keeps a misuse for `finish`, this one also raises it at once.

use kopt::build::{self, Type};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::PyTuple;

use crate::argument::{Few, number_type};
use crate::data::{Raise, invalid};
use crate::module::Module;
use crate::scalar;
use crate::sequence::{items, optional_items};

macro_rules! handles {
    ($($name:ident)*) => {$(
        #[pyclass(frozen, eq, hash, from_py_object, module = "kopt.build")]
        #[derive(Clone, Copy, PartialEq, Hash)]
        pub(crate) struct $name(build::$name);
    )*};
}

handles!(Value Variable Function Global);

#[pyclass(module = "kopt.build")]
pub(crate) struct Builder(build::Builder);

#[pymethods]
impl Builder {
    #[new]
    fn new(name: &str) -> Self {
        Self(build::Builder::new(name))
    }

    fn finish(&mut self, py: Python) -> PyResult<Module> {
        self.step(|_| ())?;
        let whole = std::mem::replace(&mut self.0, build::Builder::new("kopt.build"));
        self.0.fail("this builder has finished; make a new one");
        py.detach(|| whole.finish()).map(Module).raise(py)
    }

    fn to_mlir(&self, py: Python) -> PyResult<String> {
        self.0.to_mlir().raise(py)
    }

    fn fail(&mut self, message: &str) -> PyResult<()> {
        self.step(|b| _ = b.fail(message))
    }

    fn set_location(&mut self, file: &str, line: u32, column: u32) {
        self.0.set_location(file, line, column);
    }

    fn call_site(this: &Bound<Self>, callee: &str) -> PyResult<Construct> {
        Construct::open(this, build::Builder::pop_call_site, |b| b.push_call_site(callee))
    }

    fn type_of(&self, value: Value) -> PyResult<String> {
        self.0.type_of(value.0).map(Type::to_string).ok_or_else(|| invalid("this builder made no such value"))
    }

    #[pyo3(signature = (name, parameters, *, max_threads = None, min_blocks = None, max_registers = None))]
    fn kernel(
        this: &Bound<Self>,
        name: &str,
        #[pyo3(from_py_with = items)] parameters: Vec<(PyBackedStr, Spelled)>,
        max_threads: Option<u32>,
        min_blocks: Option<u32>,
        max_registers: Option<u32>,
    ) -> PyResult<Construct> {
        use build::Bound::*;
        let bounds = [(MaxThreads, max_threads), (MinBlocks, min_blocks), (MaxRegisters, max_registers)];
        Construct::open(this, build::Builder::end, |b| {
            let arguments = b.begin_kernel(name, &named(&parameters));
            bounds
                .iter()
                .for_each(|&(bound, limit)| limit.into_iter().for_each(|limit| b.set_bound(bound, limit)));
            wrap(arguments)
        })
    }

    #[pyo3(signature = (name, parameters, results = Vec::new(), *, export = false))]
    fn function(
        this: &Bound<Self>,
        name: &str,
        #[pyo3(from_py_with = items)] parameters: Vec<(PyBackedStr, Spelled)>,
        #[pyo3(from_py_with = items)] results: Vec<Spelled>,
        export: bool,
    ) -> PyResult<Construct> {
        let begin = if export { build::Builder::begin_export } else { build::Builder::begin_function };
        Construct::open(this, build::Builder::end, |b| {
            let (function, arguments) = begin(b, name, &named(&parameters), &types(results));
            (Function(function), wrap(arguments))
        })
    }

    #[pyo3(signature = (name, parameters, results = Vec::new()))]
    fn import_(
        &mut self,
        name: &str,
        #[pyo3(from_py_with = items)] parameters: Vec<Spelled>,
        #[pyo3(from_py_with = items)] results: Vec<Spelled>,
    ) -> PyResult<Function> {
        self.step(|b| Function(b.import(name, &types(parameters), &types(results))))
    }

    #[pyo3(signature = (function, /, *arguments))]
    fn call(&mut self, function: Function, arguments: Values) -> PyResult<Vec<Value>> {
        self.step(|b| wrap(b.call(function.0, &arguments.0)))
    }

    #[pyo3(signature = (name, r#type, data = None))]
    fn global_(&mut self, name: &str, r#type: Spelled, data: Option<PyBackedBytes>) -> PyResult<Global> {
        self.step(|b| Global(b.global(name, r#type.0, data.as_deref())))
    }

    fn get_global(&mut self, variable: Global) -> PyResult<Value> {
        self.step(|b| Value(b.get_global(variable.0)))
    }

    fn variable(&mut self, name: &str, r#type: Spelled) -> PyResult<Variable> {
        self.step(|b| Variable(b.variable(name, r#type.0)))
    }

    fn get(&mut self, variable: Variable) -> PyResult<Value> {
        self.step(|b| Value(b.get(variable.0)))
    }

    fn set(&mut self, variable: Variable, value: Value) -> PyResult<()> {
        self.step(|b| b.set(variable.0, value.0))
    }

    fn if_(this: &Bound<Self>, condition: Value) -> PyResult<Construct> {
        Construct::open(this, build::Builder::end, |b| b.begin_if(condition.0))
    }

    fn else_(&mut self) -> PyResult<()> {
        self.step(build::Builder::begin_else)
    }

    fn for_(this: &Bound<Self>, start: Value, stop: Value, step: Value) -> PyResult<Construct> {
        Construct::open(this, build::Builder::end, |b| Value(b.begin_for(start.0, stop.0, step.0)))
    }

    fn while_(this: &Bound<Self>) -> PyResult<Construct> {
        Construct::open(this, build::Builder::end, build::Builder::begin_while)
    }

    fn r#do(&mut self, condition: Value) -> PyResult<()> {
        self.step(|b| b.begin_do(condition.0))
    }

    fn break_(&mut self) -> PyResult<()> {
        self.step(build::Builder::break_)
    }

    fn continue_(&mut self) -> PyResult<()> {
        self.step(build::Builder::continue_)
    }

    #[pyo3(signature = (*values))]
    fn return_(&mut self, values: Values) -> PyResult<()> {
        self.step(|b| b.return_(&values.0))
    }

    #[pyo3(signature = (op, /, *operands, result = None))]
    fn apply(&mut self, op: &str, operands: Values, result: Option<Spelled>) -> PyResult<Vec<Value>> {
        self.step(|b| wrap(b.apply(op, &operands.0, result.map(|result| result.0))))
    }

    #[pyo3(signature = (op, /, *operands, result = None))]
    fn op(&mut self, op: &str, operands: Values, result: Option<Spelled>) -> PyResult<Value> {
        self.apply(op, operands, result)
            .map(|results| results.first().copied().unwrap_or(Value(Default::default())))
    }

    fn constant(&mut self, value: &Bound<PyAny>, r#type: Spelled) -> PyResult<Value> {
        match r#type.0 {
            Type::Index => self.index(value.extract()?),
            Type::Element(element) => {
                let scalar = scalar::convert(value, number_type(value)?, element)?;
                self.step(|b| Value(b.constant(scalar)))
            }
            other => Err(invalid(format!("a constant cannot be a {other}"))),
        }
    }

    fn index(&mut self, value: i64) -> PyResult<Value> {
        self.step(|b| Value(b.index(value)))
    }

    fn table(&mut self, r#type: Spelled, data: PyBackedBytes) -> PyResult<Value> {
        self.step(|b| Value(b.table(r#type.0, &data)))
    }

    fn load(&mut self, array: Value, indices: Values) -> PyResult<Value> {
        self.step(|b| Value(b.load(array.0, &indices.0)))
    }

    fn store(&mut self, value: Value, array: Value, indices: Values) -> PyResult<()> {
        self.step(|b| b.store(value.0, array.0, &indices.0))
    }

    fn dim(&mut self, array: Value, dimension: usize) -> PyResult<Value> {
        self.step(|b| Value(b.dim(array.0, dimension)))
    }

    fn shared_array(&mut self, r#type: Spelled) -> PyResult<Value> {
        self.step(|b| Value(b.shared_array(r#type.0)))
    }

    fn local_array(&mut self, r#type: Spelled) -> PyResult<Value> {
        self.step(|b| Value(b.local_array(r#type.0)))
    }

    #[pyo3(signature = (format, /, *values))]
    fn printf(&mut self, format: &str, values: Values) -> PyResult<()> {
        self.step(|b| b.printf(format, &values.0))
    }

    #[pyo3(signature = (condition, message, /, *values))]
    fn assert_(&mut self, condition: Value, message: &str, values: Values) -> PyResult<()> {
        self.step(|b| b.assert(condition.0, message, &values.0))
    }

    #[pyo3(signature = (ptx, constraints, operands, results, *, side_effects = true))]
    fn asm(
        &mut self,
        ptx: &str,
        constraints: &str,
        operands: Values,
        #[pyo3(from_py_with = items)] results: Vec<Spelled>,
        side_effects: bool,
    ) -> PyResult<Vec<Value>> {
        self.step(|b| wrap(b.asm(ptx, constraints, &operands.0, &types(results), side_effects)))
    }
}

impl Builder {
    fn step<T>(&mut self, step: impl FnOnce(&mut build::Builder) -> T) -> PyResult<T> {
        let made = step(&mut self.0);
        self.0.error().map_or(Ok(made), |error| Python::attach(|py| Err(error.clone()).raise(py)))
    }
}

/// Something that is open, until its `with` block ends.
#[pyclass(frozen, module = "kopt.build")]
pub(crate) struct Construct {
    builder: Py<Builder>,
    close: fn(&mut build::Builder),
    inside: Py<PyAny>,
}

#[pymethods]
impl Construct {
    fn __enter__(&self) -> &Py<PyAny> {
        &self.inside
    }

    #[pyo3(signature = (kind, _error, _traceback, /))]
    fn __exit__(
        &self,
        kind: &Bound<PyAny>,
        _error: &Bound<PyAny>,
        _traceback: &Bound<PyAny>,
    ) -> PyResult<()> {
        let mut builder = self.builder.try_borrow_mut(kind.py())?;
        if kind.is_none() {
            return builder.step(self.close);
        }
        builder.0.fail("an exception left this half built");
        Ok(())
    }
}

impl Construct {
    fn open<'py, T: IntoPyObject<'py>>(
        builder: &Bound<'py, Builder>,
        close: fn(&mut build::Builder),
        begin: impl FnOnce(&mut build::Builder) -> T,
    ) -> PyResult<Self> {
        let inside =
            pyo3::IntoPyObjectExt::into_py_any(builder.try_borrow_mut()?.step(begin)?, builder.py())?;
        // Rust's unit becomes an empty tuple.
        let inside = if size_of::<T>() == 0 { builder.py().None() } else { inside };
        Ok(Self { builder: builder.clone().unbind(), close, inside })
    }
}

#[pyfunction]
#[pyo3(signature = (element, shape, strides = None))]
pub(crate) fn array_type(
    element: Spelled,
    #[pyo3(from_py_with = items)] shape: Vec<Option<i64>>,
    #[pyo3(from_py_with = optional_items)] strides: Option<Vec<Option<i64>>>,
) -> PyResult<String> {
    let Type::Element(element) = element.0 else {
        return Err(invalid(format!("no array can hold {}", element.0)));
    };
    Ok(strides
        .map_or_else(|| Type::array(element, &shape), |strides| Type::strided(element, &shape, &strides))
        .to_string())
}

/// A type, which Python gives as MLIR spells it.
pub(crate) struct Spelled(Type);

impl FromPyObject<'_, '_> for Spelled {
    type Error = PyErr;

    fn extract(text: Borrowed<PyAny>) -> PyResult<Self> {
        text.extract::<&str>()?.parse().map(Self).raise(text.py())
    }
}

struct Values(Few<build::Value>);

impl FromPyObject<'_, '_> for Values {
    type Error = PyErr;

    fn extract(values: Borrowed<PyAny>) -> PyResult<Self> {
        let unwrap = |value: Bound<PyAny>| PyResult::Ok(value.cast::<Value>()?.get().0);
        match values.cast::<PyTuple>() {
            Ok(tuple) => tuple.iter().map(unwrap).collect::<PyResult<_>>().map(Self),
            Err(_) => values.try_iter()?.map(|value| unwrap(value?)).collect::<PyResult<_>>().map(Self),
        }
    }
}

fn wrap(values: Vec<build::Value>) -> Vec<Value> {
    values.into_iter().map(Value).collect()
}

fn types(spelled: Vec<Spelled>) -> Vec<Type> {
    spelled.into_iter().map(|spelled| spelled.0).collect()
}

fn named(parameters: &[(PyBackedStr, Spelled)]) -> Vec<(&str, Type)> {
    parameters.iter().map(|(name, spelled)| (&**name, spelled.0.clone())).collect()
}

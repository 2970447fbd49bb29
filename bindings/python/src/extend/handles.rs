//! The parts of the IR.

use kopt::extend;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::Handle;
use crate::data::{self, Raise, invalid};

macro_rules! handles {
    ($($name:ident, erased if $is_erased:expr;)*) => {$(
        #[pyclass(frozen, eq, hash, module = "kopt.extend")]
        #[derive(PartialEq, Hash)]
        pub(crate) struct $name(Handle<extend::$name<'static>>);

        impl From<extend::$name<'static>> for $name {
            fn from(inner: extend::$name<'static>) -> Self {
                Self(Handle::new(inner))
            }
        }

        impl $name {
            pub(super) fn live(&self) -> PyResult<extend::$name<'static>> {
                self.0.unless_erased($is_erased)
            }
        }
    )*};
}

handles! {
    Op, erased if extend::Op::is_erased;
    Value, erased if extend::Value::is_erased;
    Block, erased if |block| block.parent().is_erased();
    Type, erased if |_| false;
    Attribute, erased if |_| false;
}

/// Declares a handle or the text that MLIR spells it with, which the builder's method reads.
macro_rules! spelled {
    ($name:ident, $handle:ident, $read:ident) => {
        #[derive(FromPyObject)]
        pub(super) enum $name {
            Handle(Py<$handle>),
            #[pyo3(annotation = "str")]
            Text(String),
        }

        impl $name {
            pub fn resolve(
                &self,
                py: Python,
                b: extend::Builder<'static>,
            ) -> PyResult<extend::$handle<'static>> {
                match self {
                    Self::Handle(handle) => handle.get().live(),
                    Self::Text(text) => b.$read(text).raise(py),
                }
            }
        }
    };
}

spelled!(AnyType, Type, ty);
spelled!(AnyAttribute, Attribute, attribute);

pub(super) fn values(all: &[Py<Value>]) -> PyResult<Vec<extend::Value<'static>>> {
    all.iter().map(|value| value.get().live()).collect()
}

fn wrap<T, U: From<T>>(all: Vec<T>) -> Vec<U> {
    all.into_iter().map(U::from).collect()
}

#[pymethods]
impl Op {
    #[getter]
    fn name(&self) -> PyResult<String> {
        Ok(self.live()?.name().into())
    }

    #[getter]
    fn location<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.live()?.location().map(|at| data::location(py, &at)).transpose()
    }

    #[getter]
    fn operands(&self) -> PyResult<Vec<Value>> {
        Ok(wrap(self.live()?.operands()))
    }

    #[getter]
    fn results(&self) -> PyResult<Vec<Value>> {
        Ok(wrap(self.live()?.results()))
    }

    #[getter]
    fn parent(&self) -> PyResult<Option<Self>> {
        Ok(self.live()?.parent().map(Self::from))
    }

    #[getter]
    fn regions(&self) -> PyResult<Vec<Vec<Block>>> {
        Ok(self.live()?.regions().into_iter().map(wrap).collect())
    }

    #[getter]
    fn is_erased(&self) -> PyResult<bool> {
        Ok(self.0.get()?.is_erased())
    }

    #[pyo3(signature = (*names))]
    fn walk(&self, names: Vec<String>) -> PyResult<Vec<Self>> {
        let mut ops = self.live()?.walk();
        ops.retain(|op| names.is_empty() || names.iter().any(|name| name == op.name()));
        Ok(wrap(ops))
    }

    fn attribute(&self, name: &str) -> PyResult<Option<Attribute>> {
        Ok(self.live()?.attribute(name).map(Attribute::from))
    }

    fn set_attribute(&self, py: Python, name: &str, value: Option<AnyAttribute>) -> PyResult<()> {
        let op = self.live()?;
        if name.is_empty() {
            return Err(invalid("an attribute needs a name"));
        }
        op.set_attribute(
            name,
            value.map(|value| value.resolve(py, extend::Builder::before(op))).transpose()?,
        );
        Ok(())
    }

    fn set_operand(&self, py: Python, position: usize, value: &Value) -> PyResult<()> {
        self.live()?.set_operand(position, value.live()?).raise(py)
    }

    #[pyo3(signature = (region, arguments = Vec::new()))]
    fn add_block(&self, py: Python, region: usize, arguments: Vec<AnyType>) -> PyResult<Block> {
        let op = self.live()?;
        let types = arguments.iter().map(|ty| ty.resolve(py, extend::Builder::before(op)));
        op.add_block(region, &types.collect::<PyResult<Vec<_>>>()?).map(Block::from).raise(py)
    }

    fn erase(&self, py: Python) -> PyResult<()> {
        self.live()?.erase().raise(py)
    }

    #[pyo3(signature = (*values))]
    fn replace(&self, py: Python, values: Vec<Py<Value>>) -> PyResult<()> {
        self.live()?.replace(&self::values(&values)?).raise(py)
    }

    fn error(&self, py: Python, message: &str) -> PyResult<PyErr> {
        Ok(data::exception(py, "CompileError", &[self.live()?.error(message)]))
    }

    fn warn(&self, message: &str) -> PyResult<()> {
        self.live().map(|op| op.warn(message))
    }

    fn remark(&self, message: &str) -> PyResult<()> {
        self.live().map(|op| op.remark(message))
    }

    fn __str__(&self) -> PyResult<String> {
        Ok(self.live()?.to_string())
    }

    fn __repr__(&self) -> String {
        format!("<kopt.extend.Op {}>", self.live().map_or("that is stale", extend::Op::name))
    }
}

#[pymethods]
impl Value {
    #[getter]
    fn r#type(&self) -> PyResult<Type> {
        Ok(self.live()?.ty().into())
    }

    #[getter]
    fn defining_op(&self) -> PyResult<Option<Op>> {
        Ok(self.live()?.defining_op().map(Op::from))
    }

    #[getter]
    fn users(&self) -> PyResult<Vec<Op>> {
        Ok(wrap(self.live()?.users()))
    }

    fn replace_uses(&self, other: &Self) -> PyResult<()> {
        self.live()?.replace_uses(other.live()?);
        Ok(())
    }
}

#[pymethods]
impl Block {
    #[getter]
    fn arguments(&self) -> PyResult<Vec<Value>> {
        Ok(wrap(self.live()?.arguments()))
    }

    #[getter]
    fn ops(&self) -> PyResult<Vec<Op>> {
        Ok(wrap(self.live()?.ops()))
    }

    #[getter]
    fn parent(&self) -> PyResult<Op> {
        Ok(self.live()?.parent().into())
    }
}

#[pymethods]
impl Type {
    #[getter]
    fn element(&self) -> PyResult<Option<Self>> {
        Ok(self.live()?.element().map(Self::from))
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        self.live()?.shape().map(|shape| PyTuple::new(py, shape)).transpose()
    }

    fn __str__(&self) -> PyResult<String> {
        Ok(self.live()?.to_string())
    }
}

#[pymethods]
impl Attribute {
    #[getter]
    fn value(&self, py: Python) -> PyResult<Py<PyAny>> {
        let attribute = self.live()?;
        match (attribute.as_integer(), attribute.as_float()) {
            (Some(integer), _) => integer.into_py_any(py),
            (_, Some(float)) => float.into_py_any(py),
            _ => attribute.as_str().into_py_any(py),
        }
    }

    fn __str__(&self) -> PyResult<String> {
        Ok(self.live()?.to_string())
    }
}

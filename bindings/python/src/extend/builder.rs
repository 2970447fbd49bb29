//! Making ops in a pass.

use std::collections::BTreeMap;

use kopt::extend;
use pyo3::prelude::*;

use super::handles::{AnyAttribute, AnyType, values};
use super::{Block, Handle, Op, Value};
use crate::data::Raise;

#[pyclass(frozen, module = "kopt.extend")]
pub(crate) struct Builder(Handle<extend::Builder<'static>>);

#[derive(FromPyObject)]
enum Number {
    #[pyo3(annotation = "int")]
    Integer(i64),
    #[pyo3(annotation = "float")]
    Float(f64),
}

#[pymethods]
impl Builder {
    #[staticmethod]
    fn before(op: &Op) -> PyResult<Self> {
        Ok(Self(Handle::new(extend::Builder::before(op.live()?))))
    }

    #[staticmethod]
    fn at_end(block: &Block) -> PyResult<Self> {
        Ok(Self(Handle::new(extend::Builder::at_end(block.live()?))))
    }

    fn constant(&self, py: Python, value: Number, r#type: AnyType) -> PyResult<Value> {
        let b = self.live()?;
        let ty = r#type.resolve(py, b)?;
        let made = match value {
            Number::Integer(value) => b.integer(ty, value).or_else(|_| b.float(ty, value as f64)),
            Number::Float(value) => b.float(ty, value),
        };
        made.map(Value::from).raise(py)
    }

    #[pyo3(signature = (op, /, *operands))]
    fn op(&self, py: Python, op: &str, operands: Vec<Py<Value>>) -> PyResult<Value> {
        self.live()?.op(op, &values(&operands)?).map(Value::from).raise(py)
    }

    #[pyo3(signature = (op, /, *operands, results = Vec::new(), attributes = BTreeMap::new()))]
    fn build(
        &self,
        py: Python,
        op: &str,
        operands: Vec<Py<Value>>,
        results: Vec<AnyType>,
        attributes: BTreeMap<String, AnyAttribute>,
    ) -> PyResult<Op> {
        let b = self.live()?;
        let results = results.iter().map(|ty| ty.resolve(py, b)).collect::<PyResult<Vec<_>>>()?;
        let attributes = attributes.iter().map(|(name, value)| Ok((name.as_str(), value.resolve(py, b)?)));
        let attributes = attributes.collect::<PyResult<Vec<_>>>()?;
        b.build(op, &values(&operands)?, &results, &attributes).map(Op::from).raise(py)
    }

    fn take(&self, py: Python, op: &Op) -> PyResult<()> {
        self.live()?.take(op.live()?).raise(py)
    }
}

impl Builder {
    fn live(&self) -> PyResult<extend::Builder<'static>> {
        self.0.unless_erased(extend::Builder::is_erased)
    }
}

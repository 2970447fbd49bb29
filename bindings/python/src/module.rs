//! Modules, and what shapes their compilation.

use std::path::PathBuf;

use kopt::extend::Dialect;
use kopt::{Cuda, DebugInfo, OptLevel, Stage};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::PyTuple;

use crate::data::{self, Raise, choose, invalid};
use crate::extend;
use crate::kernel::Kernel;
use crate::launch::{Configuration, Goal, describe};
use crate::sequence::items;

#[pyclass(frozen, module = "kopt")]
pub(crate) struct Module(pub kopt::Module);

#[pymethods]
impl Module {
    #[staticmethod]
    #[pyo3(signature = (source, name = "module.mlir", *, options = None))]
    fn parse(py: Python, source: Source, name: &str, options: Option<Options>) -> PyResult<Self> {
        let (bytes, options) = (source.into_bytes(), Options::resolve(options)?);
        py.detach(|| kopt::Module::parse_with(name, bytes, &options)).map(Self).raise(py)
    }

    #[staticmethod]
    #[pyo3(signature = (source, name = "module.cu", *, includes = Vec::new(), defines = Vec::new(), options = None))]
    fn parse_cuda(
        py: Python,
        source: Source,
        name: &str,
        includes: Vec<PathBuf>,
        defines: Vec<String>,
        options: Option<Options>,
    ) -> PyResult<Self> {
        let cuda = includes.into_iter().fold(Cuda::new(name, source.into_bytes()), Cuda::with_include);
        let (cuda, options) = (defines.into_iter().fold(cuda, Cuda::with_define), Options::resolve(options)?);
        py.detach(|| cuda.parse(&options)).map(Self).raise(py)
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn text(&self) -> Option<&str> {
        self.0.text()
    }

    fn run_passes(&self, py: Python, passes: &Bound<PyAny>) -> PyResult<Self> {
        let pass = extend::pass(passes)?;
        py.detach(|| self.0.run_passes(&pass)).map(Self).raise(py)
    }

    #[pyo3(signature = (targets, launches = Vec::new(), options = None))]
    fn bundle<'py>(
        &self,
        py: Python<'py>,
        targets: Vec<String>,
        launches: Vec<Bound<'py, PyTuple>>,
        options: Option<Options>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let launches =
            launches.iter().map(|launch| describe(&self.0, launch)).collect::<PyResult<Vec<_>>>()?;
        let (targets, options) =
            (Vec::from_iter(targets.iter().map(String::as_str)), Options::resolve(options)?);
        let artifact = py.detach(|| self.0.bundle(&targets, &launches, &options)).raise(py)?;
        data::artifact(py, &artifact)
    }

    #[getter]
    fn signatures<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        data::tuple(py, self.0.signatures(), |kernel| data::signature(py, kernel))
    }

    #[pyo3(signature = (stage, options = None))]
    fn compile<'py>(
        &self,
        py: Python<'py>,
        stage: &str,
        options: Option<Options>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (stage, options) = (choose("a stage", stage, &STAGES)?, Options::resolve(options)?);
        let artifact = py.detach(|| self.0.compile(stage, &options)).raise(py)?;
        data::artifact(py, &artifact)
    }

    #[pyo3(signature = (kernel, grid, block, /, *args, stage, options = None, shared_bytes = 0, cluster = None))]
    #[allow(clippy::too_many_arguments)]
    fn compile_for<'py>(
        &self,
        kernel: &Kernel,
        grid: &Bound<PyAny>,
        block: &Bound<PyAny>,
        args: &Bound<'py, PyTuple>,
        stage: &str,
        options: Option<Options>,
        shared_bytes: usize,
        cluster: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (stage, options) = (choose("a stage", stage, &STAGES)?, Options::resolve(options)?);
        let configuration = Configuration::new(grid, block, None, shared_bytes, cluster)?;
        kernel.run(&configuration, args, Goal::Compile(&self.0, stage, &options))
    }

    fn __repr__(&self) -> String {
        format!("<kopt.Module {}>", self.0.name())
    }
}

const STAGES: [(&str, Stage); 9] = [
    ("kernel", Stage::Kernel),
    ("gpu", Stage::Gpu),
    ("nvvm", Stage::Nvvm),
    ("llvm", Stage::Llvm),
    ("nvvm-ir", Stage::NvvmIr),
    ("ptx", Stage::Ptx),
    ("ltoir", Stage::LtoIr),
    ("cubin", Stage::Cubin),
    ("manifest", Stage::Manifest),
];

#[derive(FromPyObject)]
enum Source {
    #[pyo3(annotation = "str")]
    Text(PyBackedStr),
    #[pyo3(annotation = "bytes")]
    Bytes(PyBackedBytes),
}

impl Source {
    fn into_bytes(self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.as_bytes().to_vec(),
            Self::Bytes(bytes) => bytes.to_vec(),
        }
    }
}

#[pyclass(frozen, eq, hash, module = "kopt")]
#[derive(PartialEq, Hash)]
pub(crate) struct Link(kopt::Link);

#[pymethods]
impl Link {
    #[new]
    #[pyo3(signature = (name, code, *, includes = Vec::new()))]
    fn new(
        py: Python,
        name: &str,
        code: Source,
        #[pyo3(from_py_with = items)] includes: Vec<PathBuf>,
    ) -> PyResult<Self> {
        let link = kopt::Link::new(name, code.into_bytes()).raise(py)?;
        Ok(Self(includes.into_iter().fold(link, kopt::Link::with_include)))
    }

    #[staticmethod]
    #[pyo3(signature = (path, *, includes = Vec::new()))]
    fn read(
        py: Python,
        path: PathBuf,
        #[pyo3(from_py_with = items)] includes: Vec<PathBuf>,
    ) -> PyResult<Self> {
        let link = py.detach(|| kopt::Link::read(path)).raise(py)?;
        Ok(Self(includes.into_iter().fold(link, kopt::Link::with_include)))
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    fn __repr__(&self) -> String {
        format!("<kopt.Link {}>", self.0.name())
    }
}

/// The fields of the Python class.
#[derive(FromPyObject)]
pub(crate) struct Options {
    arch: Option<String>,
    opt_level: i64,
    fast_math: bool,
    ftz: Option<bool>,
    prec_div: Option<bool>,
    prec_sqrt: Option<bool>,
    reassociate: bool,
    fma: Option<bool>,
    check: bool,
    debug: String,
    #[pyo3(from_py_with = items)]
    link: Vec<Py<Link>>,
    lto: bool,
    remarks: bool,
    dialects: Vec<String>,
    passes: Vec<(String, Py<PyAny>)>,
}

impl Options {
    pub(crate) fn resolve(given: Option<Self>) -> PyResult<kopt::Options> {
        let mut options = kopt::Options::default();
        let Some(given) = given else { return Ok(options) };
        if given.fast_math {
            options = options.with_fast_math();
        }
        let levels = [("0", OptLevel::O0), ("1", OptLevel::O1), ("2", OptLevel::O2), ("3", OptLevel::O3)];
        let infos = [("none", DebugInfo::None), ("lines", DebugInfo::Lines), ("full", DebugInfo::Full)];
        options.arch = given
            .arch
            .map(|arch| arch.parse::<kopt::Arch>())
            .transpose()
            .map_err(|why| invalid(why.to_string()))?;
        options.opt_level = choose("an optimisation level", &given.opt_level.to_string(), &levels)?;
        options.ftz = given.ftz.unwrap_or(options.ftz);
        options.prec_div = given.prec_div.unwrap_or(options.prec_div);
        options.reassociate = given.reassociate;
        options.prec_sqrt = given.prec_sqrt.unwrap_or(options.prec_sqrt);
        options.fma = given.fma.unwrap_or(options.fma);
        options.check = given.check;
        options.debug = choose("a kind of debug information", &given.debug, &infos)?;
        options.link = given.link.iter().map(|link| link.get().0.clone()).collect();
        options.lto = given.lto;
        options.remarks = given.remarks;
        options.dialects = given.dialects.into_iter().map(|irdl| Dialect::new("<dialect>", irdl)).collect();
        for (point, pass) in given.passes {
            let point = point.parse().map_err(|why: String| invalid(why))?;
            options.passes.push((point, Python::attach(|py| extend::pass(pass.bind(py)))?));
        }
        Ok(options)
    }
}

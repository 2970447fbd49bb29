//! What no protocol says about PyTorch: its stream, where no tensor names it. Nothing here imports it.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;

struct Torch {
    tensor: Py<PyAny>,
    /// Takes a GPU's number. A build without CUDA has none.
    current_stream: Option<Py<PyAny>>,
}

pub(crate) fn is_tensor(object: &Bound<PyAny>) -> PyResult<bool> {
    loaded(object.py())?.map_or(Ok(false), |torch| object.is_instance(torch.tensor.bind(object.py())))
}

/// The handle of this thread's current stream on that GPU.
pub(crate) fn current_stream(py: Python, ordinal: usize) -> PyResult<Option<usize>> {
    let function = loaded(py)?.and_then(|torch| torch.current_stream.as_ref());
    function.map(|function| function.bind(py).call1((ordinal,))?.extract()).transpose()
}

fn loaded(py: Python<'_>) -> PyResult<Option<&Torch>> {
    static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    static TORCH: PyOnceLock<Torch> = PyOnceLock::new();
    if let Some(torch) = TORCH.get(py) {
        return Ok(Some(torch));
    }
    let Some(torch) = MODULES.import(py, "sys", "modules")?.get_item(intern!(py, "torch"))? else {
        return Ok(None);
    };
    // It may still be being imported.
    let Some((tensor, native)) = torch.getattr_opt("Tensor")?.zip(torch.getattr_opt("_C")?) else {
        return Ok(None);
    };
    let current_stream = native.getattr_opt("_cuda_getCurrentRawStream")?.map(Bound::unbind);
    Ok(Some(TORCH.get_or_init(py, || Torch { tensor: tensor.unbind(), current_stream })))
}

//! One launch: arguments become what the parameters take, and other libraries' streams are kept in step.
#![allow(unsafe_code)]

use std::borrow::Cow;

use kopt::{Dim3, Parameter, Scalar, ScalarType};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyTuple};

use crate::argument::{self, Argument, Few, blame};
use crate::classes::{Stream, is_gpu};
use crate::data::{self, Raise, a_type, invalid};
use crate::foreign::{Pending, Place};
use crate::sequence::items;
use crate::staging::Staging;
use crate::{interrupt, ordering, scalar, view};

/// All of a launch but the kernel and its arguments.
pub(crate) struct Configuration {
    pub shape: kopt::Launch,
    pub stream: Option<Py<Stream>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Goal<'a> {
    Launch,
    Prepare,
    Tune,
    Compile(&'a kopt::Module, kopt::Stage, &'a kopt::Options),
}

enum Outcome {
    Launched,
    Explained(kopt::Explanation),
    Compiled(kopt::Artifact),
}

impl Configuration {
    pub fn new(
        grid: &Bound<PyAny>,
        block: &Bound<PyAny>,
        stream: Option<&Bound<PyAny>>,
        shared_bytes: usize,
        cluster: Option<&Bound<PyAny>>,
    ) -> PyResult<Self> {
        let mut shape = kopt::Launch::new(dimensions("grid", grid)?, dimensions("block", block)?);
        if let Some(cluster) = cluster {
            shape = shape.with_cluster(dimensions("cluster", cluster)?);
        }
        let is_default = |stream: &Bound<PyAny>| {
            stream.is_none() || stream.is_instance_of::<PyInt>() && matches!(stream.extract(), Ok(0))
        };
        let stream = stream.filter(|stream| !is_default(stream)).map(|stream| {
            stream.cast::<Stream>().map(|stream| stream.clone().unbind()).map_err(|_| {
                invalid(format!("{} is not a kopt.Stream; write kopt.Stream(device, it)", a_type(stream)))
            })
        });
        Ok(Self { shape: shape.with_shared_bytes(shared_bytes), stream: stream.transpose()? })
    }

    pub fn stream_handle(&self) -> usize {
        self.stream.as_ref().map_or(0, |stream| stream.get().handle())
    }

    /// Each argument comes with the position that the caller knows it by. The result is the goal's: `None` for a launch.
    pub fn run<'py>(
        &self,
        py: Python<'py>,
        kernel: &kopt::Kernel,
        arguments: &mut Few<(usize, Argument)>,
        goal: Goal,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (device, given) = (kernel.device(), self.stream.as_ref().map(Py::get));
        let is_own_capture = given.is_some_and(Stream::is_capturing);
        let mut guests = Guests { are_kept: is_own_capture, ..Guests::default() };
        let mut values = guests.admit(py, "launch", kernel.signature(), device, arguments)?;
        let stream = match given.filter(|given| given.handle() != 0) {
            Some(given) => Cow::Borrowed(&given.inner),
            None => {
                let named = given.map_or(device, |given| given.inner.device());
                Cow::Owned(ordering::implied(py, named, guests.streams())?)
            }
        };
        if is_gpu(device) && stream.is_capturing() && guests.is_any_on_host {
            return Err(invalid("a graph cannot copy the host's arrays in and out; pass arrays of the GPU"));
        }
        if is_own_capture {
            guests = Guests::default();
        }
        match interrupt::run(py, device, || guests.host(kernel, &stream, self.shape, &mut values, goal))? {
            Outcome::Launched => Ok(py.None().into_bound(py)),
            Outcome::Explained(explanation) => data::explanation(py, &explanation),
            Outcome::Compiled(artifact) => data::artifact(py, &artifact),
        }
    }
}

/// A launch for a bundle, from a kernel's name, a grid, a block and the arguments.
pub(crate) fn describe(
    module: &kopt::Module,
    items: &Bound<PyTuple>,
) -> PyResult<(String, kopt::Launch, Vec<kopt::OwnedArgument>)> {
    let (py, usage) = (items.py(), |_| {
        invalid("a launch is a tuple of a kernel's name, a grid, a block, and then its arguments")
    });
    let (name, grid, block): (String, _, _) = items.get_slice(0, 3).extract().map_err(usage)?;
    let (signature, shape) =
        (module.signature(&name).raise(py)?, Configuration::new(&grid, &block, None, 0, None)?.shape);
    let mut arguments = argument::all(&items.get_slice(3, items.len()), signature, 0)?;
    let mut guests = Guests { are_kept: true, ..Guests::default() };
    let values = guests.admit(py, "bundle", signature, &kopt::Device::cpu(), &mut arguments)?;
    Ok((name, shape, values.iter().map(|value| kopt::OwnedArgument::new(&value.lend())).collect()))
}

/// Calls a host function. A result may be a view of any argument, so other libraries' arrays are kept.
pub(crate) fn call(
    py: Python,
    function: &kopt::HostFunction,
    arguments: &mut Few<(usize, Argument)>,
) -> PyResult<kopt::Returned> {
    let (device, signature) = (function.device(), function.signature());
    let mut guests = Guests { are_kept: true, ..Guests::default() };
    let mut values = guests.admit(py, "call", signature, device, arguments)?;
    interrupt::run(py, device, || {
        let stream = device.default_stream();
        let staging = guests.stage(&stream, signature, &mut values)?;
        guests.other_streams(&stream).iter().try_for_each(|other| ordering::order(other, &stream))?;
        let returned = function.call(&Few::from_iter(values.iter().map(Value::lend)))?;
        staging.copy_out(&stream).map(|()| returned)
    })
}

fn dimensions(role: &str, object: &Bound<PyAny>) -> PyResult<Dim3> {
    let mut sizes = [1; 3];
    let mut fill = |given: &mut dyn ExactSizeIterator<Item = Bound<PyAny>>| {
        (1..=3).contains(&given.len())
            && sizes
                .iter_mut()
                .zip(given)
                .all(|(size, given)| given.extract().map(|given| *size = given).is_ok())
    };
    let is_valid = if let Ok(tuple) = object.cast::<PyTuple>() {
        fill(&mut tuple.iter())
    } else {
        fill(&mut std::iter::once(object.clone()))
            || items(object).is_ok_and(|all: Vec<Py<PyAny>>| {
                fill(&mut all.into_iter().map(|item| item.into_bound(object.py())))
            })
    };
    if is_valid {
        Ok(Dim3(sizes))
    } else {
        Err(invalid(format!("a {role} is one to three sizes, not {object:?}")))
    }
}

/// An argument as its parameter takes it.
enum Value<'a> {
    Scalar(Scalar),
    Bytes(&'a [u8]),
    Own(&'a kopt::Array),
    /// Another library's array, or a view that was made for this launch.
    Made(kopt::Array),
    Host(kopt::Array),
}

impl<'a> Value<'a> {
    /// What the library's own check would word well is left to it.
    fn new(
        py: Python,
        argument: &'a mut Argument,
        parameter: &Parameter,
        device: &kopt::Device,
        guests: &mut Guests,
    ) -> PyResult<Self> {
        let vectors = |array: &kopt::Array| match parameter {
            Parameter::Array(wanted)
                if array.element() == wanted.element.scalar.into()
                    && wanted
                        .element
                        .lanes
                        .is_some_and(|lanes| array.shape().last() == Some(&lanes.into())) =>
            {
                view::as_vectors(py, array, wanted.element).map(Some)
            }
            _ => Ok(None),
        };
        if let Argument::Foreign(foreign) = argument {
            let is_on_host = foreign.place == Place::Host;
            guests.is_any_on_host |= is_on_host;
            if foreign.pending != Pending::Nowhere && !guests.pending.contains(&foreign.pending) {
                guests.pending.push(foreign.pending);
            }
            let array = match foreign.pending {
                // SAFETY: the argument outlives the launch, and its library's later work will wait for the kernel.
                Pending::On(_) if !guests.are_kept => unsafe { foreign.array(py, device, ()) },
                _ => foreign.take_array(py, device),
            }?;
            let array = vectors(&array)?.unwrap_or(array);
            return Ok(if is_on_host { Self::Host(array) } else { Self::Made(array) });
        }
        let element = match parameter {
            Parameter::Scalar { element, .. } => Some(*element),
            Parameter::Pointer { .. } => Some(ScalarType::I64.into()),
            _ => None,
        };
        match (&*argument, element) {
            (Argument::Own(array), _) => {
                let array = &*array.get().inner;
                Ok(vectors(array)?.map_or(Self::Own(array), Self::Made))
            }
            (Argument::Number(object, dtype), Some(element)) => {
                scalar::convert(object, Some(*dtype), element).map(Self::Scalar)
            }
            (Argument::Other(object), Some(element)) => {
                scalar::convert(object, None, element).map(Self::Scalar)
            }
            (Argument::Other(object), None) if object.is_instance_of::<PyBytes>() => {
                Ok(Self::Bytes(object.cast::<PyBytes>()?.as_bytes()))
            }
            (other, _) => {
                let wanted =
                    if matches!(parameter, Parameter::Array(_)) { "an array" } else { "a struct's bytes" };
                Err(invalid(format!("the parameter is {wanted}, and cannot take {}", other.describe())))
            }
        }
    }

    fn lend(&self) -> kopt::Argument<'_> {
        match self {
            Self::Scalar(scalar) => (*scalar).into(),
            Self::Bytes(bytes) => kopt::Argument::Bytes(bytes),
            Self::Own(array) => (*array).into(),
            Self::Made(array) | Self::Host(array) => array.into(),
        }
    }
}

/// What other libraries' arrays need around a launch.
#[derive(Default)]
struct Guests {
    /// Whether a graph of kopt's, or a result, may keep them.
    are_kept: bool,
    is_any_on_host: bool,
    pending: Few<Pending>,
}

impl Guests {
    /// Makes each argument what its parameter takes, and notes those of other libraries.
    fn admit<'a>(
        &mut self,
        py: Python,
        verb: &str,
        kopt::Signature { name, parameters, .. }: &kopt::Signature,
        device: &kopt::Device,
        arguments: &'a mut Few<(usize, Argument)>,
    ) -> PyResult<Few<Value<'a>>> {
        let (wanted, given) = (parameters.len(), arguments.len());
        if wanted != given {
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(invalid(format!(
                "cannot {verb} '{name}': it takes {wanted} argument{plural}, not {given}"
            )));
        }
        let mut values = Few::new();
        for ((position, argument), parameter) in arguments.iter_mut().zip(parameters) {
            let value = Value::new(py, argument, parameter, device, self);
            values.push(value.map_err(|error| blame(py, *position, error))?);
        }
        Ok(values)
    }

    /// On a GPU, replaces the host's arrays by copies.
    fn stage(
        &self,
        stream: &kopt::Stream,
        signature: &kopt::Signature,
        values: &mut [Value],
    ) -> kopt::Result<Staging> {
        if !self.is_any_on_host || !is_gpu(stream.device()) {
            return Ok(Staging::default());
        }
        let arrays = values.iter_mut().zip(&signature.parameters).filter_map(|pair| match pair {
            (Value::Host(array), parameter) => Some((array, parameter)),
            _ => None,
        });
        Staging::copy_in(stream, arrays.collect())
    }

    /// Their streams, but for `own`.
    fn other_streams(&self, own: &kopt::Stream) -> Few<kopt::Stream> {
        // SAFETY: the array's library has just named the stream as its own.
        let other = |handle| unsafe { kopt::Stream::from_raw(own.device(), handle, ()) };
        self.streams().filter(|handle| *handle != own.handle()).map(other).collect()
    }

    /// The handles that their libraries have named.
    fn streams(&self) -> impl Iterator<Item = usize> {
        self.pending
            .iter()
            .filter_map(|pending| if let Pending::On(handle) = pending { Some(*handle) } else { None })
    }

    /// The kernel starts after their libraries' earlier work, and ends before their later work.
    fn host(
        &self,
        kernel: &kopt::Kernel,
        stream: &kopt::Stream,
        shape: kopt::Launch,
        values: &mut [Value],
        goal: Goal,
    ) -> kopt::Result<Outcome> {
        let staging = self.stage(stream, kernel.signature(), values)?;
        let arguments = Few::from_iter(values.iter().map(Value::lend));
        match goal {
            Goal::Prepare => return kernel.explain(shape, &arguments).map(Outcome::Explained),
            Goal::Tune => return kernel.tune(shape, &arguments).map(Outcome::Explained),
            Goal::Compile(module, stage, options) => {
                let name = &kernel.signature().name;
                return module.compile_for(name, shape, &arguments, stage, options).map(Outcome::Compiled);
            }
            Goal::Launch => {}
        }
        let mut others = self.other_streams(stream);
        // A graph cannot wait for what is outside it.
        let is_captured = !self.pending.is_empty() && stream.is_capturing();
        others.retain(|other| !is_captured || other.is_capturing());

        others.iter().try_for_each(|other| ordering::order(other, stream))?;
        kernel.launch_on(stream, shape, &arguments)?;
        others.iter().try_for_each(|other| ordering::order(stream, other))?;
        if self.is_any_on_host || self.pending.contains(&Pending::Hidden) && !is_captured {
            staging.copy_out(stream)?;
            stream.finish(&[])?;
        }
        Ok(Outcome::Launched)
    }
}

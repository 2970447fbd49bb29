//! A dispatcher's arguments, as the types that choose a kernel and the numbers and arrays that it gets.

use pyo3::exceptions::PyException;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple, PyType};
use smallvec::SmallVec;

use crate::argument::{Argument, Few, blame};
use crate::data::{self, invalid, record};
use crate::dtype::DType;
use crate::view;

/// Tuples within tuples go no deeper.
const MAX_DEPTH: usize = 32;

/// One part of the arguments' types, which are listed in prefix order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Token {
    Tuple {
        length: usize,
        class: Option<usize>,
    },
    None,
    Number(DType),
    Array {
        dtype: DType,
        rank: usize,
        layout: char,
        is_read_only: bool,
    },
    /// The address of one of an [`Encoder`]'s types.
    Encoded(usize),
}

/// A frontend's function that gives a type, and the numbers and arrays to pass, for any other kind of argument.
pub(crate) struct Encoder {
    pub encode: Py<PyAny>,
    /// The first of each set of equal types that it has given. Holding one keeps its address its own.
    pub types: Py<PyDict>,
}

impl Encoder {
    pub fn new(encode: Bound<PyAny>) -> Self {
        Self { types: PyDict::new(encode.py()).unbind(), encode: encode.unbind() }
    }
}

pub(crate) struct Call<'a, 'py> {
    pub key: SmallVec<[Token; 16]>,
    pub leaves: Few<(usize, Argument<'py>)>,
    /// The objects whose addresses are in the key, in order. Whoever keeps the key must keep them too.
    pub named: Vec<Bound<'py, PyAny>>,
    encoder: Option<&'a Encoder>,
    stream: usize,
}

impl<'a, 'py> Call<'a, 'py> {
    pub fn new(args: &Bound<'py, PyTuple>, stream: usize, encoder: Option<&'a Encoder>) -> PyResult<Self> {
        let mut call = Self { key: SmallVec::new(), leaves: Few::new(), named: Vec::new(), encoder, stream };
        call.key.push(Token::Tuple { length: args.len(), class: None });
        for (position, object) in args.iter_borrowed().enumerate() {
            call.add(position, &object, 0).map_err(|error| blame(args.py(), position, error))?;
        }
        Ok(call)
    }

    /// What the frontend is asked to compile for.
    pub fn types(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        types(py, &mut self.key.iter(), &mut self.named.iter())
    }

    fn add(&mut self, position: usize, object: &Bound<'py, PyAny>, depth: usize) -> PyResult<()> {
        if object.is_none() {
            self.key.push(Token::None);
            return Ok(());
        }
        if self.encoder.is_some() && is_member_of_enum(object)? && self.try_encoded(position, object)? {
            return Ok(());
        }
        if let Ok(tuple) = object.cast::<PyTuple>() {
            if depth == MAX_DEPTH {
                return Err(invalid(format!("tuples nest at most {MAX_DEPTH} deep")));
            }
            let is_named =
                !tuple.is_exact_instance_of::<PyTuple>() && tuple.hasattr(intern!(tuple.py(), "_make"))?;
            self.key.push(Token::Tuple {
                length: tuple.len(),
                class: is_named.then(|| tuple.get_type_ptr().addr()),
            });
            self.named.extend(is_named.then(|| tuple.get_type().into_any()));
            return tuple.iter_borrowed().try_for_each(|item| self.add(position, &item, depth + 1));
        }
        let array = |dtype, shape: &[usize], strides: &[isize], is_read_only| Token::Array {
            dtype,
            rank: shape.len(),
            layout: view::layout(shape, strides),
            is_read_only,
        };
        let argument = match Argument::new(object.clone(), self.stream, true) {
            Ok(argument) => argument,
            Err(refusal) => return self.add_encoded(position, object, Some(refusal)),
        };
        let token = match &argument {
            Argument::Number(_, dtype) => Token::Number(*dtype),
            Argument::Own(own) if !own.get().is_encoded => {
                let (dtype, inner) = (own.get().dtype, &own.get().inner);
                array(dtype, inner.shape(), inner.strides(), inner.is_read_only())
            }
            Argument::Foreign(it) if it.is_misaligned_on_host() => {
                let refusal = invalid(format!("the array's address is not aligned for {}", it.dtype.name()));
                return self.add_encoded(position, object, Some(refusal));
            }
            Argument::Foreign(it) => array(it.dtype, &it.shape, &it.strides, it.is_read_only),
            _ => return self.add_encoded(position, object, None),
        };
        self.key.push(token);
        self.leaves.push((position, argument));
        Ok(())
    }

    /// `refusal` says why the object is no plain number or array, and stands if the encoder does not know it.
    #[cold]
    fn add_encoded(
        &mut self,
        position: usize,
        object: &Bound<'py, PyAny>,
        refusal: Option<PyErr>,
    ) -> PyResult<()> {
        let py = object.py();
        let is_interrupted = refusal.as_ref().is_some_and(|error| !error.is_instance_of::<PyException>(py));
        if !is_interrupted && self.try_encoded(position, object)? {
            return Ok(());
        }
        let rule = "a kernel takes numbers of up to 64 bits, arrays, None and tuples of these";
        Err(refusal.unwrap_or_else(|| invalid(format!("{rule}, not {}", data::a_type(object)))))
    }

    /// Whether the encoder has taken the object.
    fn try_encoded(&mut self, position: usize, object: &Bound<'py, PyAny>) -> PyResult<bool> {
        let (py, Some(encoder)) = (object.py(), self.encoder) else { return Ok(false) };
        let answer = encoder.encode.bind(py).call1((object,))?;
        if answer.is_none() {
            return Ok(false);
        }
        let (ty, values): (Bound<PyAny>, Bound<PyTuple>) = answer.extract()?;
        let ty = encoder.types.bind(py).call_method1(intern!(py, "setdefault"), (&ty, &ty))?;
        self.key.push(Token::Encoded(ty.as_ptr().addr()));
        self.named.push(ty);
        for value in values {
            self.leaves.push((position, Argument::new(value, self.stream, true)?));
        }
        Ok(true)
    }
}

/// Such a member may be a number or a tuple as well, but its class matters. Most objects are ruled out by their metaclass.
fn is_member_of_enum(object: &Bound<PyAny>) -> PyResult<bool> {
    static ENUM: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let class = object.get_type();
    Ok(!class.is_exact_instance_of::<PyType>()
        && class.is_subclass(ENUM.import(object.py(), "enum", "Enum")?)?)
}

/// The type that starts at the next token.
fn types<'py>(
    py: Python<'py>,
    key: &mut std::slice::Iter<Token>,
    named: &mut std::slice::Iter<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    match key.next().copied().unwrap_or(Token::None) {
        Token::Tuple { length, class } => {
            let class = class.and_then(|_| named.next());
            let items = data::tuple(py, 0..length, |_| types(py, key, named))?.into_any();
            let Some(class) = class else { return Ok(items) };
            class.call_method1("_make", (items,))
        }
        Token::None => Ok(py.None().into_bound(py)),
        Token::Encoded(_) => Ok(named.next().map_or_else(|| py.None().into_bound(py), Bound::clone)),
        Token::Number(dtype) => record(py, "NumberType", (dtype.name(),)),
        Token::Array { dtype, rank, layout, is_read_only } => {
            record(py, "ArrayType", (dtype.name(), rank, layout, is_read_only))
        }
    }
}

//! One call of a host function: what each of its requests does.

use std::collections::HashMap;
use std::time::SystemTime;

use kopt_passes::host::Request;
use kopt_program::interface::{ArrayType, Parameter};
use kopt_simulator::{Call, HostArray, HostProgram};

use super::Returned;
use super::buffers::{Buffers, Side};
use super::lanes::Lanes;
use crate::{Argument, Array, Error, ErrorKind, Launch, OwnedArgument, Program, Result, Scalar, Tiles};

pub struct Server<'a> {
    program: &'a Program,
    code: &'a HostProgram,
    arguments: &'a [Argument<'a>],
    buffers: Buffers,
    lanes: Lanes,
    /// Each tensor map, by the address at which the host knows it.
    maps: HashMap<u64, TensorMap>,
    returned: Returned,
}

#[derive(Clone)]
struct TensorMap {
    on_device: Array,
    /// What the host has in its place.
    name: HostArray,
    described: HostArray,
    ty: ArrayType,
}

impl<'a> Server<'a> {
    pub fn new(program: &'a Program, code: &'a HostProgram, arguments: &'a [Argument<'a>]) -> Result<Self> {
        let (buffers, lanes) =
            (Buffers::new(&program.device, code.variables())?, Lanes::new(&program.device));
        Ok(Self {
            program,
            code,
            arguments,
            buffers,
            lanes,
            maps: HashMap::new(),
            returned: Returned::default(),
        })
    }

    pub fn serve(&mut self, request: &Request, call: &mut Call) -> Result<()> {
        let outcome = self.dispatch(request, call).and(self.buffers.release_locals(&mut self.lanes));
        outcome.map_err(|error| error.at(call.location()))
    }

    pub fn finish(mut self) -> Result<Returned> {
        self.lanes.finish().and(self.buffers.settle(self.code.variables(), &mut self.lanes))?;
        Ok(self.returned)
    }

    fn dispatch(&mut self, request: &Request, call: &mut Call) -> Result<()> {
        match request {
            Request::Arguments { offsets } => self.give_arguments(offsets, call)?,
            Request::Return => {
                self.returned.results = self.take_values(&self.code.host.results, false, call)?
            }
            Request::Allocate { array, on_device } => {
                let sizes = Vec::from_iter(array.shape.iter().map(|_| call.integer()));
                let shape = sizes.iter().map(|&size| size.try_into()).collect::<Result<_, _>>();
                let negative =
                    |_| Error::new(ErrorKind::Fault, format!("an array cannot have the shape {sizes:?}"));
                call.give_array(&self.buffers.allocate(
                    array.element,
                    shape.map_err(negative)?,
                    *on_device,
                )?);
            }
            Request::TensorMap { array: ty, map } => {
                let described = call.array(ty.shape.len());
                let mut tiles = Tiles::new(&Vec::from_iter(ty.shape.iter().map(|_| call.integer() as usize)));
                (tiles.swizzle, tiles.fills_nan) = (map.swizzle as usize, map.fills_nan);
                let map = self.view(Side::Device, ty, false, &described, call)?.tensor_map(&tiles)?;
                let name = self.buffers.allocate(map.element(), map.shape().into(), false)?;
                call.give_array(&name);
                self.maps.insert(name.base, TensorMap { on_device: map, name, described, ty: ty.clone() });
            }
            Request::Free(ty) => self.free(&call.array(ty.shape.len()))?,
            Request::Access(ty) => {
                let buffer = self.buffers.find(&call.array(ty.shape.len()), &call.locals)?;
                buffer.bring(Side::Host, ty.written, &self.program.device, &mut self.lanes)?;
            }
            Request::Copy { array, is_transfer } => self.copy(array, *is_transfer, call)?,
            Request::Launch { kernel, parameters } => self.launch(kernel, parameters, call)?,
            Request::Fork => call.give(&self.lanes.fork()?.to_ne_bytes()),
            Request::Join => self.lanes.join(call.integer(), call.integer())?,
            Request::Wait => self.lanes.stream(call.integer())?.finish(&[])?,
            Request::Clock => {
                call.give(&SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64().to_ne_bytes())
            }
        }
        Ok(())
    }

    /// An array's tensor maps go with it, since each would keep it alive.
    fn free(&mut self, array: &HostArray) -> Result<()> {
        self.buffers.free(array)?;
        let maps = self.maps.extract_if(|_, map| map.described.allocation == array.allocation);
        Vec::from_iter(maps).iter().try_for_each(|(_, map)| self.buffers.free(&map.name))
    }

    fn give_arguments(&mut self, offsets: &[i64], call: &mut Call) -> Result<()> {
        // What the function cannot write to is never copied back.
        let protect = |(argument, parameter): (&Argument, &Parameter)| {
            let array = argument.array()?.clone();
            Some(if parameter.is_written() { array } else { array.read_only() })
        };
        let arrays = Vec::from_iter(
            self.arguments.iter().zip(&self.code.host.signature.parameters).filter_map(protect),
        );
        let mut adopted = self.buffers.adopt(&arrays)?.into_iter();
        for (argument, &offset) in self.arguments.iter().zip(offsets) {
            match argument {
                Argument::Scalar(scalar) => call.give(scalar.bytes()),
                Argument::Bytes(bytes) => call.give(bytes),
                Argument::Array(array) => {
                    let first = adopted.next().expect("each array has been adopted");
                    let base =
                        first.base.wrapping_sub(offset.wrapping_mul(array.element().size() as i64) as u64);
                    call.give_array(&HostArray { base, offset, ..first });
                }
            }
        }
        Ok(())
    }

    /// The request's next operands, with their arrays on the device.
    fn take_values(
        &mut self,
        types: &[Parameter],
        is_launch: bool,
        call: &mut Call,
    ) -> Result<Vec<OwnedArgument>> {
        let take = |ty: &Parameter| match ty {
            Parameter::Array(ty) => {
                let array = call.array(ty.shape.len());
                if let Some(TensorMap { on_device: map, described, ty, .. }) =
                    self.maps.get(&array.base).cloned()
                {
                    return self
                        .view(Side::Device, &ty, true, &described, call)
                        .map(|_| OwnedArgument::Array(map));
                }
                match self.view(Side::Device, ty, ty.written, &array, call) {
                    Err(error) if is_launch && ty.shape.is_empty() && error.kind() == ErrorKind::Invalid => {
                        self.buffers.find(&array, &call.locals)?.base(ty.element, &array)
                    }
                    view => view,
                }
                .map(OwnedArgument::Array)
            }
            Parameter::Scalar { element, .. } => {
                Scalar::from_bytes(*element, call.value(element.size())).map(OwnedArgument::Scalar)
            }
            Parameter::Bytes { size, .. } => Ok(OwnedArgument::Bytes(call.value(*size as usize).to_vec())),
            _ => unreachable!("host code passes no pointer"),
        };
        types.iter().map(take).collect()
    }

    fn view(
        &mut self,
        side: Side,
        ty: &ArrayType,
        will_write: bool,
        array: &HostArray,
        call: &Call,
    ) -> Result<Array> {
        let buffer = self.buffers.find(array, &call.locals)?;
        buffer.bring(side, will_write, &self.program.device, &mut self.lanes)?;
        buffer.view(side, ty.element, array)
    }

    /// Each end stays on the side where it is up to date, so that only the copied elements move.
    fn copy(&mut self, ty: &ArrayType, is_transfer: bool, call: &mut Call) -> Result<()> {
        let token = call.integer();
        let [target, source] = [(); 2].map(|()| call.array(ty.shape.len()));
        let to = self.buffers.find(&target, &call.locals)?.ahead;
        let from = self.buffers.find(&source, &call.locals)?.ahead;
        let to = to.or(from.filter(|_| !is_transfer)).unwrap_or(Side::Host);
        let source = self.view(from.unwrap_or(to), ty, false, &source, call)?;
        let target = self.view(to, ty, true, &target, call)?;
        // This also ends the simulator's work on the token.
        let stream = self.lanes.stream(token)?;
        match [&source, &target].map(|array| array.device() == stream.device()) {
            [false, false] => source.device().default_stream().copy(&source, &target),
            _ => stream.copy(&source, &target),
        }
    }

    fn launch(&mut self, name: &str, parameters: &[Parameter], call: &mut Call) -> Result<()> {
        let token = call.integer();
        let [grid, block, cluster] = [(); 3].map(|()| [(); 3].map(|()| call.integer() as usize));
        let launch =
            Launch::new(grid, block).with_cluster(cluster).with_shared_bytes(call.integer() as usize);
        let (kernel, arguments) = (self.program.kernel(name)?, self.take_values(parameters, true, call)?);
        if self.program.options.remarks {
            let explanation =
                kernel.explain(launch, &Vec::from_iter(arguments.iter().map(OwnedArgument::lend)))?;
            for diagnostic in explanation.diagnostics {
                if !self.returned.diagnostics.contains(&diagnostic) {
                    self.returned.diagnostics.push(diagnostic);
                }
            }
        }
        self.lanes.launch(token, kernel, launch, arguments)
    }
}

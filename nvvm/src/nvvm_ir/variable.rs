//! Global variables.
//!
//! Each is printed as its bytes, with the addresses among them. libNVVM lays out typed initializers wrongly:
//! it packs fields that follow a `<3 x i8>`, misplaces an `i128`, and writes a `half` as a double.

use indexmap::IndexSet;
use kopt_dialects::Diagnostic;
use kopt_program::space::MAX_ON_CHIP;
use petgraph::algo::toposort;
use petgraph::graph::DiGraph;

use super::operand::Operand;
use super::types::{CONSTANT, GENERIC, GLOBAL, LOCAL, SHARED, Ty};
use super::{Literal, Printer, Result, commas, limits, linkage, quoted_name};
use crate::llvm::{Cast, Module, Operation, TypeKind, Value, ValueKind, Variable};

/// The most bytes that an initializer other than zeros may have.
const MAX_IMAGE: u64 = 256 << 20;
const ADDRESS_SIZE: usize = 8;

/// The first contents of a variable.
#[derive(Default)]
struct Image<'m> {
    /// Empty if the initializer is missing, undefined or zero.
    bytes: Vec<u8>,
    /// What the loader fills in, by rising offset.
    addresses: Vec<(usize, Value<'m>)>,
}

/// A run of an image.
enum Piece<'a, 'm> {
    Bytes(&'a [u8]),
    Address(Value<'m>),
}

impl<'m> Printer<'m> {
    /// The text of all variables. Initializers name one another, so all get their addresses first.
    pub fn variables(&mut self, module: &'m Module) -> Result<String, Diagnostic> {
        let locate = |variable: Variable, refusal| {
            Diagnostic::error(
                variable.location(),
                format!("in variable {}: {refusal}", quoted_name(variable.value())),
            )
        };
        let place = |variable| self.place(variable).map_err(|refusal| locate(variable, refusal));
        let placed = module.variables().map(place).collect::<Result<Vec<_>, _>>()?;
        if let Some(variable) = in_a_cycle(module.variables().zip(placed.iter().map(|(image, _)| image))) {
            let cause =
                "its initializer leads back to its own address, which PTX cannot state; set it in a kernel";
            return Err(locate(variable, cause.into()));
        }
        let define = |(variable, (image, ty)): (_, (Image<'m>, String))| {
            self.variable(variable, &image, &ty).map_err(|refusal| locate(variable, refusal))
        };
        module.variables().zip(placed).map(define).collect()
    }

    /// A shared variable of no bytes, as upstream's lowering defines one, is the dynamic shared memory. That is external.
    fn initializer(&self, variable: Variable<'m>) -> Option<Value<'m>> {
        let is_dynamic = home(variable) == SHARED && self.layout.size(variable.content_type()) == 0;
        variable.initializer().filter(|_| !is_dynamic)
    }

    /// Records the address of a variable, and gives its image and printed type.
    fn place(&mut self, variable: Variable<'m>) -> Result<(Image<'m>, String)> {
        self.types.convert(variable.content_type())?;
        // PTX defines no variable of no bytes.
        let size = self.layout.size(variable.content_type()).max(self.initializer(variable).is_some().into());
        if size > MAX_ON_CHIP && matches!(home(variable), SHARED | CONSTANT) {
            return Err(format!(
                "a shared or constant variable may have {MAX_ON_CHIP} bytes at most, not {size}"
            ));
        }
        let mut image = Image::default();
        if let Some(initializer) = variable.initializer().filter(|&value| !is_blank(value)) {
            if size > MAX_IMAGE {
                return Err(format!("an initializer may have {MAX_IMAGE} bytes at most, not {size}"));
            }
            image.bytes = vec![0; size as usize];
            self.draw(&mut image, 0, initializer)?;
        }
        let ty = if image.addresses.is_empty() {
            format!("[{size} x i8]")
        } else {
            // libNVVM writes such a variable as whole words.
            image.bytes.resize(image.bytes.len().next_multiple_of(ADDRESS_SIZE), 0);
            let piece_type = |piece| match piece {
                Piece::Bytes(bytes) => Ok(format!("[{} x i8]", bytes.len())),
                Piece::Address(address) => self.types.convert(address.ty()).map(|ty| ty.to_string()),
            };
            format!(
                "{{ {} }}",
                commas(image.pieces().into_iter().map(piece_type).collect::<Result<Vec<_>>>()?)
            )
        };
        let (pointer, home) = (self.types.convert(variable.value().ty())?, Ty::pointer(home(variable)));
        let mut address =
            format!("bitcast ({} @{} to {home})", home.pointing_to(&ty), self.symbol(variable.value())?);
        if pointer != home {
            address = format!("addrspacecast ({home} {address} to {pointer})");
        }
        self.addresses.insert(variable.value(), Operand::new(pointer, address));
        Ok((image, ty))
    }

    fn variable(&mut self, variable: Variable<'m>, image: &Image<'m>, ty: &str) -> Result<String> {
        let (symbol, space) = (self.symbol(variable.value())?, home(variable));
        if variable.is_thread_local() || space == LOCAL {
            return Err("a variable cannot be local to a thread; use an alloca".into());
        }
        let natural = self.layout.alignment(variable.content_type());
        let least = if image.addresses.is_empty() { 1 } else { ADDRESS_SIZE as u32 };
        let alignment = variable.alignment().unwrap_or(natural).max(least);
        limits::check_alignment(alignment)?;
        let linkage = linkage(variable.linkage())?;
        let Some(initializer) = self.initializer(variable) else {
            return Ok(format!("@{symbol} = external addrspace({space}) global {ty}, align {alignment}\n"));
        };
        let contents = match initializer.kind() {
            ValueKind::Undefined if space == SHARED => "undef".into(),
            _ if space == SHARED => return Err("shared memory cannot be initialized; use undef".into()),
            _ if image.bytes.is_empty() => "zeroinitializer".into(),
            _ if image.addresses.is_empty() => format!("c{}", Literal(&image.bytes)),
            _ => {
                let piece = |piece| match piece {
                    Piece::Bytes(bytes) => Ok(format!("[{} x i8] c{}", bytes.len(), Literal(bytes))),
                    Piece::Address(address) => self.operand(address).map(|address| address.to_string()),
                };
                format!(
                    "{{ {} }}",
                    commas(image.pieces().into_iter().map(piece).collect::<Result<Vec<_>>>()?)
                )
            }
        };
        // The host may write any variable that it can look up, so libNVVM must not fold the initializer into
        // loads.
        let host_writes = variable.is_externally_initialized() || linkage.is_empty();
        if host_writes && space != SHARED {
            self.metadata
                .keep("addrspacecast", format_args!("{} @{symbol}", Ty::pointer(space).pointing_to(ty)));
        }
        let kind = match space {
            GLOBAL | CONSTANT if host_writes => "externally_initialized global",
            GLOBAL | CONSTANT if variable.is_constant() => "constant",
            _ => "global",
        };
        Ok(format!("@{symbol} = {linkage}addrspace({space}) {kind} {ty} {contents}, align {alignment}\n"))
    }

    /// Writes `constant` into the image at `offset`.
    fn draw(&mut self, image: &mut Image<'m>, offset: usize, constant: Value<'m>) -> Result<()> {
        let ty = self.types.convert(constant.ty())?;
        let mut copy = |bytes: &[u8]| image.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
        if let Some(data) = constant.data() {
            copy(data);
            return Ok(());
        }
        match constant.kind() {
            ValueKind::Undefined | ValueKind::Zero => {}
            ValueKind::Bits(bits) => copy(&bits.to_le_bytes()[..ty.bits().div_ceil(8) as usize]),
            ValueKind::Expression(Operation::Cast(Cast::Plain("inttoptr"), integer))
                if integer.bits().is_some() =>
            {
                copy(&(integer.bits().unwrap_or(0) as u64).to_le_bytes());
            }
            ValueKind::Elements if ty.is_mask() => {
                for (index, lane) in constant.elements().enumerate() {
                    if !is_blank(lane) {
                        let bit = lane.bits().ok_or_else(|| not_loadable(lane))?;
                        image.bytes[offset + index / 8] |= (bit as u8) << (index % 8);
                    }
                }
            }
            ValueKind::Elements => {
                let fields = self.layout.field_offsets(constant.ty());
                for (index, element) in constant.elements().enumerate() {
                    let start = fields
                        .get(index)
                        .copied()
                        .unwrap_or_else(|| index as u64 * self.layout.size(element.ty()));
                    self.draw(image, offset + start as usize, element)?;
                }
            }
            _ if base(constant).is_none() || ty.lanes().is_some() || ty.bits() != 64 => {
                return Err(not_loadable(constant));
            }
            _ if !offset.is_multiple_of(ADDRESS_SIZE) => {
                return Err(format!(
                    "an address must lie at a multiple of {ADDRESS_SIZE} bytes, not at {offset}"
                ));
            }
            _ => image.addresses.push((offset, constant)),
        }
        Ok(())
    }
}

impl<'m> Image<'m> {
    fn pieces(&self) -> Vec<Piece<'_, 'm>> {
        let (mut pieces, mut start) = (Vec::new(), 0);
        for &(offset, address) in &self.addresses {
            pieces.extend([Piece::Bytes(&self.bytes[start..offset]), Piece::Address(address)]);
            start = offset + ADDRESS_SIZE;
        }
        pieces.push(Piece::Bytes(&self.bytes[start..]));
        pieces.retain(|piece| !matches!(piece, Piece::Bytes([])));
        pieces
    }
}

/// A variable that holds its own address, itself or through others.
fn in_a_cycle<'a, 'm: 'a>(
    images: impl Iterator<Item = (Variable<'m>, &'a Image<'m>)>,
) -> Option<Variable<'m>> {
    let (mut variables, mut edges) = (IndexSet::new(), Vec::new());
    for (from, image) in images {
        for to in image.addresses.iter().filter_map(|&(_, address)| base(address)) {
            if let ValueKind::Variable(to) = to.kind() {
                edges.push([from, to].map(|variable| variables.insert_full(variable).0 as u32).into());
            }
        }
    }
    let cycle = toposort(&DiGraph::<(), ()>::from_edges::<Vec<(u32, u32)>>(edges), None).err()?;
    Some(variables[cycle.node_id().index()])
}

/// The address space that holds a variable.
fn home(variable: Variable) -> u32 {
    match variable.value().ty().kind() {
        TypeKind::Pointer(space) if space != GENERIC => space,
        _ => GLOBAL,
    }
}

fn is_blank(constant: Value) -> bool {
    matches!(constant.kind(), ValueKind::Undefined | ValueKind::Zero)
}

/// What `constant` is a fixed distance from, if that has one address for the whole device.
fn base(constant: Value) -> Option<Value> {
    match constant.kind() {
        ValueKind::Function(_) => Some(constant),
        ValueKind::Variable(variable) if home(variable) != SHARED => Some(constant),
        ValueKind::Expression(Operation::Cast(Cast::Plain("addrspacecast" | "ptrtoint"), inner)) => {
            base(inner)
        }
        ValueKind::Expression(Operation::ElementPointer { base: inner, indices, .. }) => {
            base(inner).filter(|_| indices.iter().all(|index| index.bits().is_some()))
        }
        _ => None,
    }
}

fn not_loadable(constant: Value) -> String {
    format!(
        "an initializer may hold numbers, and addresses of functions and of global or constant memory, \
         but not '{constant}'"
    )
}

//! A thread's list of heap blocks, and the device functions that work on it.
//!
//! The list is a pointer to a word, which holds the first block's address, or 0. A block starts with two words: the next
//! block's address, and its own bytes, whose sign is set while it is pinned. The array follows.

use kopt_dialects::ir::{Builder, Location, Type, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{func, llvm};
use kopt_dialects::{Function, Result};
use kopt_program::Program;
use rustc_hash::FxHashMap;

/// It is also what CUDA's `malloc` aligns to.
const HEADER_BYTES: i64 = 16;
const PINNED: i64 = i64::MIN;

pub struct Routines<'c> {
    allocate: &'c str,
    set_pinned: &'c str,
    free_all: &'c str,
    /// One for each number of arrays to keep.
    collect: FxHashMap<usize, &'c str>,
}

/// A new list. `b` is at the start of a function.
pub fn empty(b: Builder) -> Value {
    let list = llvm::AllocaOp::build(b, b.pointer(), b.i32(1), b.int(64)).set_alignment(8).result();
    store(b, b.i64(0), list);
    list
}

/// The address of the newest block.
pub fn first<'c>(b: Builder<'c>, list: Value<'c>) -> Value<'c> {
    load(b, list)
}

impl<'c> Routines<'c> {
    pub fn define(program: &mut Program<'c>, location: Location<'c>) -> Result<'c, Self> {
        let mut namesakes =
            ["malloc", "free"].into_iter().filter_map(|name| program.lookup::<Function>(name));
        if let Some(function) = namesakes.find(|function| function.entry().is_some()) {
            let error =
                location.error(format!("an array on the heap needs CUDA's function '{}'", function.symbol()));
            return Err(error.with_note(function.location(), "so give this function another name"));
        }
        let (pointer, word) = (location.cx().pointer(), location.cx().int(64));
        Ok(Self {
            allocate: define(program, location, "kopt_allocate", &[pointer, word, word], allocate)?,
            set_pinned: define(program, location, "kopt_set_pinned", &[pointer, word, word], set_pinned)?,
            free_all: define(program, location, "kopt_free_all", &[pointer], free_all)?,
            collect: FxHashMap::default(),
        })
    }

    /// A pointer to new bytes, or null if the heap is full.
    pub fn allocate(&self, b: Builder<'c>, list: Value<'c>, bytes: Value<'c>, alignment: i64) -> Value<'c> {
        func::CallOp::build(
            b,
            &[b.pointer()],
            self.allocate,
            &[list, bytes, b.i64(alignment.max(HEADER_BYTES))],
        )
        .result()
    }

    /// For the block that holds `address`, if one does.
    pub fn set_pinned(&self, b: Builder<'c>, list: Value<'c>, address: Value<'c>, is_pinned: bool) {
        func::CallOp::build(
            b,
            &[],
            self.set_pinned,
            &[list, address, b.i64(if is_pinned { PINNED } else { 0 })],
        );
    }

    pub fn free_all(&self, b: Builder<'c>, list: Value<'c>) {
        func::CallOp::build(b, &[], self.free_all, &[list]);
    }

    /// Frees the blocks that are newer than `floor`, are not pinned, and hold none of the `kept` addresses.
    pub fn collect(
        &mut self,
        program: &mut Program<'c>,
        b: Builder<'c>,
        list: Value<'c>,
        floor: Value<'c>,
        kept: &[Value<'c>],
    ) -> Result<'c> {
        let arguments = [&[list, floor], kept].concat();
        let name = match self.collect.get(&kept.len()) {
            Some(name) => name,
            None => define(program, b.location, "kopt_collect", &Value::types(&arguments), collect)?,
        };
        self.collect.insert(kept.len(), name);
        func::CallOp::build(b, &[], name, &arguments);
        Ok(())
    }
}

/// Builds a function's body from its parameters, and gives its results.
type Body<'c> = fn(&mut Program<'c>, Builder<'c>, &[Value<'c>]) -> Result<'c, Vec<Value<'c>>>;

fn define<'c>(
    program: &mut Program<'c>,
    location: Location<'c>,
    stem: &str,
    parameters: &[Type<'c>],
    body: Body<'c>,
) -> Result<'c, &'c str> {
    let function = program.define(location, stem, |b, name| {
        func::FuncOp::build(b, name, b.function(parameters, &[])).set_sym_visibility("private")
    });
    let entry = function.body().add_block(parameters, location);
    let b = Builder::at_end(entry, location);
    let results = body(program, b, &entry.arguments())?;
    func::ReturnOp::build(b, &results);
    Ok(function.set_function_type(b.function(parameters, &Value::types(&results))).sym_name())
}

fn allocate<'c>(
    program: &mut Program<'c>,
    b: Builder<'c>,
    parameters: &[Value<'c>],
) -> Result<'c, Vec<Value<'c>>> {
    let [list, bytes, alignment] = [0, 1, 2].map(|position| parameters[position]);
    // The array starts at the next multiple of the alignment after the block's start, which leaves room for the header.
    let all = arith::addi(b, bytes, alignment);
    let call = program.call_import(b, "malloc", &[all], &[b.pointer()])?;
    let (block, address) = (call.result(), llvm::ptrtoint(b, b.int(64), call.result()));
    let link = |b: Builder<'c>| {
        store(b, first(b, list), block);
        store(b, all, size_word(b, block));
        store(b, address, list);
        let excess = arith::andi(b, address, arith::subi(b, alignment, b.i64(1)));
        b.offset(block, b.int(8), arith::subi(b, alignment, excess))
    };
    Ok(vec![b.if_else(b.compare(address, CmpIPredicate::Ne, 0), b.pointer(), link, |_| block)])
}

fn set_pinned<'c>(
    _: &mut Program<'c>,
    b: Builder<'c>,
    parameters: &[Value<'c>],
) -> Result<'c, Vec<Value<'c>>> {
    let [list, address, pin] = [0, 1, 2].map(|position| parameters[position]);
    walk(b, list, |b, block| {
        let bytes = arith::andi(b, load(b, size_word(b, block)), b.i64(!PINNED));
        let mark = |b: Builder<'c>| {
            store(b, arith::ori(b, bytes, pin), size_word(b, block));
            b.i64(0)
        };
        b.if_else(holds(b, block, bytes, address), b.int(64), mark, |b| load(b, block))
    });
    Ok(Vec::new())
}

fn free_all<'c>(
    program: &mut Program<'c>,
    b: Builder<'c>,
    parameters: &[Value<'c>],
) -> Result<'c, Vec<Value<'c>>> {
    let mut outcome = Ok(());
    walk(b, parameters[0], |b, block| {
        let next = load(b, block);
        outcome = free(program, b, block);
        next
    });
    store(b, b.i64(0), parameters[0]);
    outcome.map(|()| Vec::new())
}

fn collect<'c>(
    program: &mut Program<'c>,
    b: Builder<'c>,
    parameters: &[Value<'c>],
) -> Result<'c, Vec<Value<'c>>> {
    let (list, floor, kept) = (parameters[0], parameters[1], &parameters[2..]);
    let mut outcome = Ok(());
    // `link` is the word that leads to the block: the list itself, or the start of the last block that was kept.
    b.do_while([list], |b, [link]| {
        let address = load(b, link);
        let is_own = arith::cmpi(b, CmpIPredicate::Ne, address, floor);
        let visit = |b: Builder<'c>| {
            let block = llvm::inttoptr(b, b.pointer(), address);
            let bytes = load(b, size_word(b, block));
            let is_pinned = b.compare(bytes, CmpIPredicate::Slt, 0);
            let is_needed =
                kept.iter().fold(is_pinned, |any, array| arith::ori(b, any, holds(b, block, bytes, *array)));
            let unlink = |b: Builder<'c>| {
                store(b, load(b, block), link);
                outcome = free(program, b, block);
                link
            };
            b.if_else(is_needed, b.pointer(), |_| block, unlink)
        };
        (is_own, [b.if_else(is_own, b.pointer(), visit, |_| link)])
    });
    outcome.map(|()| Vec::new())
}

/// Visits the list's blocks. `visit` gives the next one's address, or 0 to stop.
fn walk<'c>(b: Builder<'c>, list: Value<'c>, visit: impl FnOnce(Builder<'c>, Value<'c>) -> Value<'c>) {
    b.do_while([first(b, list)], |b, [address]| {
        let is_block = b.compare(address, CmpIPredicate::Ne, 0);
        let visit = |b: Builder<'c>| visit(b, llvm::inttoptr(b, b.pointer(), address));
        (is_block, [b.if_else(is_block, b.int(64), visit, |_| address)])
    });
}

/// The block's end counts, where an empty view may lie. Its start does not, as that may be another block's end.
fn holds<'c>(b: Builder<'c>, block: Value<'c>, bytes: Value<'c>, address: Value<'c>) -> Value<'c> {
    let second_byte = arith::addi(b, llvm::ptrtoint(b, b.int(64), block), b.i64(1));
    arith::cmpi(b, CmpIPredicate::Ult, arith::subi(b, address, second_byte), bytes)
}

fn free<'c>(program: &mut Program<'c>, b: Builder<'c>, block: Value<'c>) -> Result<'c> {
    program.call_import(b, "free", &[block], &[]).map(drop)
}

fn size_word<'c>(b: Builder<'c>, block: Value<'c>) -> Value<'c> {
    b.offset(block, b.int(64), b.i64(1))
}

fn load<'c>(b: Builder<'c>, pointer: Value<'c>) -> Value<'c> {
    llvm::LoadOp::build(b, b.int(64), pointer).set_alignment(8).result()
}

fn store<'c>(b: Builder<'c>, word: Value<'c>, pointer: Value<'c>) {
    llvm::StoreOp::build(b, word, pointer).set_alignment(8);
}

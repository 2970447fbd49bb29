//! Kernels, device functions, imports and device variables.

use super::literal;
use super::text::{list, quote};
use super::tree::{Bound, Definition, FunctionData, Linkage, ScopeKind, Symbol};
use super::{Builder, Function, Global, Sort, Step, Type, Value};

impl Builder {
    /// Begins an entry point, and returns its parameters. Their names are for debuggers, and may be empty.
    ///
    /// ```
    /// # use kopt::{ScalarType, build::*};
    /// # kopt::cache::set_folder(None);
    /// # let mut b = Builder::new("example");
    /// let parameters = b.begin_kernel("show", &[("x", Type::F32)]);
    /// b.set_bound(Bound::MaxThreads, 128);
    /// b.printf("%f\n", &parameters);
    /// b.end();
    /// # b.finish()?;
    /// # Ok::<(), kopt::Error>(())
    /// ```
    pub fn begin_kernel(&mut self, name: &str, parameters: &[(&str, Type)]) -> Vec<Value> {
        self.begin(Linkage::Kernel, name, parameters, &[]).1
    }

    /// Begins a device function. It can be called at once, from itself too.
    pub fn begin_function(
        &mut self,
        name: &str,
        parameters: &[(&str, Type)],
        results: &[Type],
    ) -> (Function, Vec<Value>) {
        self.begin(Linkage::Private, name, parameters, results)
    }

    /// Begins a device function that linked code can call by `name`, with the CUDA C ABI.
    pub fn begin_export(
        &mut self,
        name: &str,
        parameters: &[(&str, Type)],
        results: &[Type],
    ) -> (Function, Vec<Value>) {
        self.begin(Linkage::Export, name, parameters, results)
    }

    /// Bounds the kernel that is being built.
    pub fn set_bound(&mut self, bound: Bound, limit: u32) {
        self.attempt(|b| {
            let function = b.current_function()?;
            if function.linkage != Linkage::Kernel {
                return Err("only a kernel has launch bounds, and this is a device function".into());
            }
            function.bounds.insert(bound, limit);
            Ok(())
        });
    }

    /// Declares a function with the C ABI: one of libdevice's `__nv_*`, or one from a linked file.
    /// Declaring it again gives the same function.
    ///
    /// ```
    /// # use kopt::{ScalarType, build::*};
    /// # kopt::cache::set_folder(None);
    /// # let mut b = Builder::new("example");
    /// let cube_root = b.import("__nv_cbrtf", &[Type::F32], &[Type::F32]);
    /// b.kernel("k", [("x", Type::F32)], |b, [x]| {
    ///     let root = b.call(cube_root, &[x]);
    ///     b.printf("%f\n", &root);
    /// });
    /// # b.finish()?;
    /// # Ok::<(), kopt::Error>(())
    /// ```
    pub fn import(&mut self, name: &str, parameters: &[Type], results: &[Type]) -> Function {
        self.attempt(|b| {
            let earlier = b.symbols.iter().position(|symbol| {
                symbol.name == name
                    && matches!(&symbol.definition, Definition::Function(function)
                        if function.linkage == Linkage::Import
                            && function.parameters == parameters
                            && function.results == results)
            });
            let index = earlier.map_or_else(|| b.declare(Linkage::Import, name, parameters, results), Ok)?;
            Ok(Function(b.handle(Sort::Function, index)))
        })
    }

    /// Calls a device function or an import. An array may have a more precise type than its parameter.
    pub fn call(&mut self, function: Function, arguments: &[Value]) -> Vec<Value> {
        let count = self.callee(function).map_or(1, |(_, callee)| callee.results.len());
        let mut results = self.attempt(|b| {
            let (name, callee) = b.callee(function)?;
            let (what, properties) = (format!("'{name}' takes"), format!("callee = @{}", quote(name)));
            let (parameters, results) = (callee.parameters.clone(), callee.results.clone());
            let arguments = b.coerce(&what, arguments, &parameters)?;
            b.emit("func.call", properties, &arguments, &results)
        });
        results.resize(count, Value::default());
        results
    }

    /// Defines a device variable: an array with a static shape, which starts as `bytes`, or else as zeros.
    /// It keeps its contents between launches, and the host can reach it by `name`.
    ///
    /// ```
    /// # use kopt::{ScalarType, build::*};
    /// # kopt::cache::set_folder(None);
    /// # let mut b = Builder::new("example");
    /// let visits = b.global("visits", Type::array(ScalarType::I32, &[]), None);
    /// b.kernel("visit", [], |b, []| {
    ///     let (visits, one) = (b.get_global(visits), b.constant(1));
    ///     b.op("kernel.atomic add", &[one, visits]);
    /// });
    /// # b.finish()?;
    /// # Ok::<(), kopt::Error>(())
    /// ```
    pub fn global(&mut self, name: &str, ty: Type, bytes: Option<&[u8]>) -> Global {
        self.attempt(|b| {
            let contents = literal::dense(&ty, bytes)?;
            let index = b.define(name, Definition::Global { ty, contents })?;
            Ok(Global(b.handle(Sort::Global, index)))
        })
    }

    /// A device variable, as an array.
    pub fn get_global(&mut self, global: Global) -> Value {
        self.attempt(|b| match b.find(&b.symbols, global.0, Sort::Global)? {
            Symbol { name, definition: Definition::Global { ty, .. }, .. } => {
                b.emit_one("memref.get_global", format!("name = @{}", quote(name)), &[], ty.clone())
            }
            _ => Err("this builder made no such device variable".into()),
        })
    }

    fn begin(
        &mut self,
        linkage: Linkage,
        name: &str,
        parameters: &[(&str, Type)],
        results: &[Type],
    ) -> (Function, Vec<Value>) {
        let (function, mut arguments) = self.attempt(|b| {
            let types = Vec::from_iter(parameters.iter().map(|(_, ty)| ty.clone()));
            let index = b.declare(linkage, name, &types, results)?;
            b.open(ScopeKind::Function, index, b.here)?;
            let mut arguments = Vec::new();
            for (name, ty) in parameters {
                let argument = b.new_value(ty.clone())?;
                b.name_newest(argument, name);
                arguments.push(argument);
            }
            b.current_function()?.arguments.clone_from(&arguments);
            Ok((Function(b.handle(Sort::Function, index)), arguments))
        });
        arguments.resize(parameters.len(), Value::default());
        (function, arguments)
    }

    fn declare(
        &mut self,
        linkage: Linkage,
        name: &str,
        parameters: &[Type],
        results: &[Type],
    ) -> Step<usize> {
        parameters.iter().chain(results).try_for_each(Type::check)?;
        let function = FunctionData {
            linkage,
            parameters: parameters.to_vec(),
            results: results.to_vec(),
            bounds: Default::default(),
            arguments: Vec::new(),
            body: Default::default(),
        };
        self.define(name, Definition::Function(function))
    }

    fn define(&mut self, name: &str, definition: Definition) -> Step<usize> {
        if name.is_empty() {
            return Err("a function or a device variable needs a name".into());
        }
        if let Some(earlier) = self.symbols.iter().find(|symbol| symbol.name == name) {
            return Err(format!("the name '{name}' was taken at {}", self.locations[earlier.location].place));
        }
        self.symbols.push(Symbol { name: name.to_owned(), location: self.here, definition });
        Ok(self.symbols.len() - 1)
    }

    fn callee(&self, function: Function) -> Step<(&str, &FunctionData)> {
        let symbol = self.find(&self.symbols, function.0, Sort::Function)?;
        match &symbol.definition {
            Definition::Function(callee) if callee.linkage != Linkage::Kernel => Ok((&symbol.name, callee)),
            _ => Err("this builder made no such function".into()),
        }
    }

    pub(super) fn current_function(&mut self) -> Step<&mut FunctionData> {
        let index = self.scope()?.function;
        match &mut self.symbols[index].definition {
            Definition::Function(function) => Ok(function),
            Definition::Global { .. } => unreachable!("only a function opens a scope"),
        }
    }

    /// `values` as values of `types`, which may say less about arrays than theirs do.
    pub(super) fn coerce(&mut self, what: &str, values: &[Value], types: &[Type]) -> Step<Vec<Value>> {
        let given = self.operands(values)?;
        if given.len() != types.len() || !given.iter().zip(types).all(|(given, ty)| ty.covers(given)) {
            return Err(format!("{what} ({}), not ({})", list(types), list(given)));
        }
        let cast = |((&value, given), ty): ((&Value, Type), &Type)| match given == *ty {
            true => Ok(value),
            false => self.emit_one("memref.cast", String::new(), &[value], ty.clone()),
        };
        values.iter().zip(given).zip(types).map(cast).collect()
    }
}

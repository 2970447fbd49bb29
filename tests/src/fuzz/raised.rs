//! A random kernel as another frontend would hand it over: lowered to LLVM IR, and optimised by LLVM.

use std::fmt::Write;

use kopt::{Argument, Device, Module, OptLevel, Options, Parameter, Stage};

use super::sample::{Memory, Sample, Verdict};

impl Sample {
    /// Compares what a device gives for that LLVM IR, as it is and in a variant, with the kernel as written.
    pub fn judge_raised(&self, device: &Device) -> Verdict {
        let prepared = self.expected().and_then(|expected| Ok((expected, self.through_llvm()?)));
        let (expected, module) = match prepared {
            Ok(prepared) => prepared,
            Err(error) => return Verdict::Invalid(error.to_string()),
        };
        let compare = |opt_level| {
            let mut options = self.options();
            options.opt_level = opt_level;
            let outcome = self.run_as(&module, device, &options, |memory| self.pointer_arguments(memory));
            let (found, remarks) = outcome.map_err(|error| format!("at {opt_level:?}: {error}"))?;
            let difference = self.difference(&found, &expected);
            difference.map_or(Ok(remarks), |fault| Err(format!("at {opt_level:?}: {fault}")))
        };
        Verdict::new(device, compare(OptLevel::O0).and_then(|_| compare(OptLevel::O3)))
    }

    fn through_llvm(&self) -> kopt::Result<Module> {
        Module::parse("fuzz.ll", self.llvm_ir()?)
    }

    /// A new kernel takes whole buffers, as a variant needs, and calls the old one with each array's start.
    pub fn llvm_ir(&self) -> kopt::Result<String> {
        let mut options = Options::default();
        (options.arch, options.fma) = ("sm_90".parse().ok(), false);
        let lowered = self.module()?.compile(Stage::Llvm, &options)?;
        let mut text = hide_casts(lowered.text().unwrap_or_default())
            .replace("ptx_kernel void @k(", "internal void @old(");

        let (mut parameters, mut passed, mut body) = (Vec::new(), Vec::new(), String::new());
        for (n, (array, numbers)) in self.plan.arrays.iter().zip(self.dynamic_numbers()?).enumerate() {
            let start = array.first * array.element.bytes();
            writeln!(body, "  %a{n} = getelementptr i8, ptr %b{n}, i64 {start}").ok();
            let numbers = Vec::from_iter((0..numbers.len()).map(|each| format!("i64 %n{n}.{each}")));
            parameters.extend([format!("ptr %b{n}")].into_iter().chain(numbers.clone()));
            passed.extend([format!("ptr %a{n}")].into_iter().chain(numbers));
        }
        let words = (0..self.plan.scalars.len()).map(|n| format!("i{} %w{n}", 8 * self.plan.word.bytes()));
        let [parameters, passed] =
            [parameters, passed].map(|list| Vec::from_iter(list.into_iter().chain(words.clone())).join(", "));
        write!(text, "define ptx_kernel void @k({parameters}) convergent {{\n{body}").ok();
        write!(text, "  call void @old({passed}) convergent\n  ret void\n}}\n").ok();

        let mut module = kopt_nvvm::llvm::Module::parse("fuzz.ll", text.as_bytes()).expect("it is valid");
        module.run([c"default<O3>", c"default<O2>", c"default<Os>"][text.len() % 3]);
        Ok(module.to_string())
    }

    /// What the kernel ABI passes after each array's pointer.
    fn dynamic_numbers(&self) -> kopt::Result<Vec<Vec<i64>>> {
        let module = self.module()?;
        let pairs = module.signatures()[0].parameters.iter().zip(&self.plan.arrays);
        let numbers = pairs.map(|(parameter, array)| {
            let Parameter::Array(ty) = parameter else { unreachable!("the arrays come first") };
            let sizes = ty.shape.iter().zip(array.shape.iter().map(|&size| size as i64));
            let strides = ty.strides.iter().flatten().zip(array.strides.iter().map(|&stride| stride as i64));
            sizes.chain(strides).filter(|(fixed, _)| fixed.is_none()).map(|(_, number)| number).collect()
        });
        Ok(numbers.collect())
    }

    fn pointer_arguments<'a>(&self, memory: &'a Memory) -> kopt::Result<Vec<Argument<'a>>> {
        let mut arguments = Vec::new();
        for (array, numbers) in self.plan.arrays.iter().zip(self.dynamic_numbers()?) {
            arguments.push((&memory.buffers[array.buffer]).into());
            arguments.extend(numbers.into_iter().map(Argument::from));
        }
        arguments.extend(&self.arguments(memory)?[self.plan.arrays.len()..]);
        Ok(arguments)
    }
}

/// kopt defines the cast of a float that is out of range, and LLVM does not. So a zero that LLVM cannot see is mixed into
/// each operand, and into each result, whose range LLVM would infer.
fn hide_casts(text: &str) -> String {
    let hide = |(n, line): (usize, &str)| {
        let words = Vec::from_iter(line.split_whitespace());
        let [name, "=", cast @ ("fptosi" | "fptoui"), from, operand, "to", to] = words[..] else {
            return None;
        };
        let (_, bits) =
            [("half", "i16"), ("float", "i32"), ("double", "i64")].into_iter().find(|it| it.0 == from)?;
        Some(format!(
            "%bits{n} = bitcast {from} {operand} to {bits}
             %zero{n} = load {bits}, ptr addrspace(1) @zero
             %mixed{n} = xor {bits} %bits{n}, %zero{n}
             %float{n} = bitcast {bits} %mixed{n} to {from}
             %cast{n} = {cast} {from} %float{n} to {to}
             %none{n} = load {to}, ptr addrspace(1) @zero
             %shifted{n} = lshr {to} %cast{n}, %none{n}
             {name} = sub {to} %shifted{n}, %none{n}"
        ))
    };
    let lines = text.lines().enumerate().map(|line| hide(line).unwrap_or(line.1.into()) + "\n");
    String::from_iter(lines) + "@zero = addrspace(1) externally_initialized global i64 0\n"
}

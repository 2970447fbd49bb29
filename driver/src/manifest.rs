//! The manifest: what a host needs to launch a cubin's kernels without kopt, and what they use.
//!
//! The figures come from the cubin and from nvJitLink's log, so they need no GPU.

use std::collections::HashMap;

use kopt_program::Arch;
use kopt_program::facts::Facts;
use kopt_program::fault::Faults;
use kopt_program::interface::{Interface, Kernel};
use kopt_program::launch::LaunchPlan;
use serde::Serialize;

use crate::options::Purpose;
use crate::toolkit::cubin::Figures;

/// Rises when a field changes its meaning or goes away. New fields leave it alone.
const FORMAT_VERSION: u32 = 2;

#[derive(Serialize)]
struct Manifest<'a> {
    format_version: u32,
    arch: String,
    constant_bytes: u64,
    kernels: Vec<Entry<'a>>,
    faults: &'a Option<Faults>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variant: Option<Variant<'a>>,
}

#[derive(Serialize)]
struct Variant<'a> {
    assumptions: &'a Facts,
    plan: &'a Option<LaunchPlan>,
    launch: Shape,
}

/// What to start in place of the launch that a variant was made for.
#[derive(Serialize)]
struct Shape {
    grid: [usize; 3],
    block: [usize; 3],
    shared_bytes: usize,
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    kernel: &'a Kernel,
    #[serde(flatten)]
    usage: Usage,
}

/// A figure that neither gives is `null`, not a guess.
#[derive(Debug, PartialEq, Serialize)]
struct Usage {
    registers: Option<u64>,
    stack_bytes: Option<u64>,
    spill_store_bytes: Option<u64>,
    spill_load_bytes: Option<u64>,
}

pub(crate) fn write(interface: &Interface, purpose: &Purpose, arch: Arch, cubin: &[u8], log: &str) -> String {
    let variant = if let Purpose::Ahead(variant, launch) = purpose {
        let own = launch.planned(interface.plan.as_ref()).unwrap_or(*launch);
        let extra = interface.kernels.first().map_or(0, |kernel| kernel.extra_shared_bytes as usize);
        let launch = Shape { grid: own.grid.0, block: own.block.0, shared_bytes: own.shared_bytes + extra };
        Some(Variant { assumptions: &variant.facts, plan: &interface.plan, launch })
    } else {
        None
    };
    let sections = Sections::of(log);
    let figures = Figures::read(cubin).unwrap_or_default();
    let usage = |symbol: &str| {
        let logged = sections.usage(symbol);
        Usage {
            registers: figures.registers(symbol).or(logged.registers),
            stack_bytes: figures.stack_bytes(symbol).or(logged.stack_bytes),
            ..logged
        }
    };
    let entry = |kernel| Entry { kernel, usage: usage(&kernel.symbol) };
    let manifest = Manifest {
        format_version: FORMAT_VERSION,
        arch: arch.to_string(),
        // Bank 3 holds the program's own constants. The log leaves an empty bank out.
        constant_bytes: log.lines().rev().find_map(|line| figure(line, "bytes cmem[3]")).unwrap_or(0),
        kernels: interface.kernels.iter().map(entry).collect(),
        faults: &interface.faults,
        variant,
    };
    serde_json::to_string_pretty(&manifest).expect("a manifest has only string keys") + "\n"
}

/// The two lines after each heading in a log, by the function's name as the heading has it.
struct Sections<'a> {
    lines: HashMap<&'a str, [&'a str; 2]>,
    has_linked: bool,
}

impl<'a> Sections<'a> {
    fn of(log: &'a str) -> Self {
        let all = Vec::from_iter(log.lines().chain(["", ""]));
        let section = |lines: &[&'a str]| {
            Some((lines[0].split_once("Function properties for ")?.1, [lines[1], lines[2]]))
        };
        Self {
            lines: all.windows(3).rev().filter_map(section).collect(),
            has_linked: log.contains("Function properties for '"),
        }
    }

    /// Only the assembler counts spills, and only the linker counts what a kernel's callees use.
    fn usage(&self, symbol: &str) -> Usage {
        let after = |heading: &str| self.lines.get(heading).copied().unwrap_or_default();
        let ([assembled, whole], [linked, _]) = (after(symbol), after(&format!("'{symbol}':")));
        // After link-time optimisation of the whole program, the assembler has seen the callees and no linker runs.
        let whole = if self.has_linked { "" } else { whole };
        let whole_stack =
            || figure(whole, "bytes cumulative stack").or(figure(assembled, "bytes stack frame"));
        Usage {
            registers: figure(linked, "registers").or(figure(whole, "registers")),
            stack_bytes: if whole.is_empty() { figure(linked, "stack") } else { whole_stack() },
            spill_store_bytes: figure(assembled, "bytes spill stores"),
            spill_load_bytes: figure(assembled, "bytes spill loads"),
        }
    }
}

/// The number before `unit`.
fn figure(line: &str, unit: &str) -> Option<u64> {
    line.split_once(unit)?.0.split_whitespace().next_back()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "\
ptxas info    : Function properties for k2
ptxas         .     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Function properties for k
ptxas         .     8 bytes stack frame, 12 bytes spill stores, 20 bytes spill loads
ptxas info    : Used 22 registers, used 0 barriers, 256 bytes smem
info    : 0 bytes gmem, 16 bytes cmem[3]
info    : Function properties for 'k':
info    : used 24 registers, used 0 barriers, 200 stack, 1280 bytes smem, 540 bytes cmem[0], 0 bytes lmem
";

    #[test]
    fn reads_the_figures_of_the_named_kernel() {
        let expected = Usage {
            registers: Some(24),
            stack_bytes: Some(200),
            spill_store_bytes: Some(12),
            spill_load_bytes: Some(20),
        };
        assert_eq!(Sections::of(LOG).usage("k"), expected);
        assert_eq!(Sections::of(LOG).usage("k2").registers, None);
    }

    #[test]
    fn reads_the_constant_bank() {
        assert!(
            write(&Interface::default(), &Purpose::Whole, Arch::OLDEST, &[], LOG)
                .contains("\"constant_bytes\": 16")
        );
    }
}

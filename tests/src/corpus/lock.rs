//! Locks and flags: between blocks, warps and lanes, in every way that the memory model lets them be written.

use crate::harness::{Module, tabulate};

/// How to take the lock at `%at`, to poll the flag at `%place`, to write `%signal` at `%at`, and to wait.
struct Style {
    name: &'static str,
    take: &'static str,
    poll: &'static str,
    signal: &'static str,
    fenced: bool,
    pause: &'static str,
}

const STYLES: [Style; 4] = [
    // The only way that Numba has.
    Style {
        name: "fences",
        take: "kernel.atomic_cas %zero, %one, %state[%at]",
        poll: "kernel.atomic add %zero, %state[%place]",
        signal: "%_ = kernel.atomic exch %signal, %state[%at]",
        fenced: true,
        pause: "",
    },
    Style {
        name: "fenced_loads_and_stores",
        take: "kernel.atomic exch %one, %state[%at]",
        poll: "kernel.atomic_load %state[%place]",
        signal: "kernel.atomic_store %signal, %state[%at]",
        fenced: true,
        pause: "kernel.nanosleep %three",
    },
    Style {
        name: "acquire_release",
        take: "kernel.atomic_cas %zero, %one, %state[%at] order(acquire)",
        poll: "kernel.atomic_load %state[%place] order(acquire)",
        signal: "kernel.atomic_store %signal, %state[%at] order(release)",
        fenced: false,
        pause: "",
    },
    Style {
        name: "acq_rel",
        take: "kernel.atomic or %one, %state[%at] order(acq_rel)",
        poll: "kernel.atomic umax %zero, %state[%place] order(acq_rel)",
        signal: "%_ = kernel.atomic exch %signal, %state[%at] order(acq_rel)",
        fenced: false,
        pause: "kernel.nanosleep %zero",
    },
];

const BLOCK: usize = 96;

/// Who takes part: one thread in so many.
const CROWDS: [(&str, usize); 3] = [("blocks", BLOCK), ("warps", 32), ("lanes", 1)];

pub fn module() -> Module {
    let mut module = Module::new("lock", "");
    for style in &STYLES {
        for scope in ["block", "device", "system"] {
            let name = format!("{}_{scope}", style.name);
            let access = |op| format!("{op} scope({scope}) : memref<?xi32>");
            let fence = if style.fenced { format!("kernel.fence {scope}") } else { String::new() };
            let replacements = [
                ("$name", &*name),
                ("$take", &access(style.take)),
                ("$poll", &access(style.poll)),
                ("$signal", &access(style.signal)),
                ("$fence", &fence),
                ("$pause", style.pause),
            ];
            module.instantiate(include_str!("lock.mlir"), &replacements);
            let (template, blocks) = if scope == "block" { (IN_SHARED, 1) } else { (IN_GLOBAL, 3) };
            for function in ["count", "relay"] {
                module.instantiate(template, &[("$name", &format!("{function}_{name}"))]);
            }
            for (crowd, spacing) in CROWDS.into_iter().filter(|&(_, spacing)| blocks * BLOCK > spacing) {
                cases(&mut module, &name, crowd, blocks, spacing);
            }
        }
    }
    module
}

const IN_GLOBAL: &str = "
kernel.func @run_$name(%state: memref<?xi32>, %places: memref<?xindex>, %data: memref<?xi32>) {
  func.call @$name(%state, %places, %data) : (memref<?xi32>, memref<?xindex>, memref<?xi32>) -> ()
  kernel.return
}";

const IN_SHARED: &str = "
kernel.func @run_$name(%state: memref<?xi32>, %places: memref<?xindex>, %data: memref<?xi32>) {
  %copy = kernel.dynamic_shared : memref<?xi32>
  func.call @copy_together_$name(%state, %copy) : (memref<?xi32>, memref<?xi32>) -> ()
  func.call @$name(%copy, %places, %data) : (memref<?xi32>, memref<?xindex>, memref<?xi32>) -> ()
  func.call @copy_together_$name(%copy, %state) : (memref<?xi32>, memref<?xi32>) -> ()
  kernel.return
}

func.func private @copy_together_$name(%from: memref<?xi32>, %to: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %t = kernel.thread_id x
  %first = arith.cmpi eq, %t, %c0 : index
  kernel.barrier
  scf.if %first {
    memref.copy %from, %to : memref<?xi32> to memref<?xi32>
  }
  kernel.barrier
  return
}";

fn cases(module: &mut Module, name: &str, crowd: &str, blocks: usize, spacing: usize) {
    let count = blocks * BLOCK / spacing;
    // Within a block the last thread goes first, so all the others must let it run.
    let place = move |i: usize| (i / BLOCK * BLOCK + BLOCK - 1 - i % BLOCK) / spacing;
    let places = move || tabulate(blocks * BLOCK, |i| if i % spacing == 0 { place(i) as i64 } else { -1 });

    let kernel = format!("run_count_{name}");
    module.case(format!("lock_{name}_{crowd}"), move |case| {
        let case = case.kernel(&kernel).grid([blocks]).block([BLOCK]).shared_bytes(8);
        let case = case.inout(&[0, 0], &[0, count as i32]).input(&places());
        case.output(&tabulate(count, |ticket| ticket as i32)).in_any_order()
    });
    let kernel = format!("run_relay_{name}");
    module.case(format!("flags_{name}_{crowd}"), move |case| {
        let first_only = tabulate(count + 1, |place| i32::from(place == 0));
        let case = case.kernel(&kernel).grid([blocks]).block([BLOCK]).shared_bytes(4 * (count + 1));
        let case = case.inout(&first_only, &vec![1; count + 1]).input(&places());
        case.inout(&first_only, &tabulate(count + 1, |place| 3i32.wrapping_pow(place as u32)))
    });
}

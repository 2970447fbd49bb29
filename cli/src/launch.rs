//! The flags that describe a launch: the one that `run` makes, or that `compile` specialises to.

use clap::Args;
use kopt::{Dim3, Launch, Module, Signature};

use crate::report::Result;

#[derive(Args, Clone)]
#[group(requires_all = ["grid", "block"])]
pub struct LaunchFlags {
    /// The kernel to launch, if the module has several
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The blocks of the grid
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = dimensions, required = true)]
    grid: Option<Dim3>,
    /// The threads of each block
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = dimensions, required = true)]
    block: Option<Dim3>,
    /// The blocks of each cluster; more than one needs sm_90
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = dimensions, default_value = "1")]
    cluster: Dim3,
    /// The dynamic shared memory of each block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: usize,
    /// One for each parameter: 2.5, [[1,2],[3,4]], x.npy, zeros:64x64, ones:…, iota:…, random:…, or @1[3:]
    #[arg(long = "arg", value_name = "VALUE", allow_hyphen_values = true)]
    pub args: Vec<String>,
}

impl LaunchFlags {
    pub fn shape(&self) -> Launch {
        let (grid, block) = self.grid.zip(self.block).expect("only a host function's call has no shape");
        Launch::new(grid, block).with_cluster(self.cluster).with_shared_bytes(self.shared)
    }

    pub fn choose_kernel<'a>(&self, module: &'a Module) -> Result<&'a Signature> {
        match (&self.kernel, module.signatures()) {
            (Some(name), _) => Ok(module.signature(name)?),
            (None, [only]) => Ok(only),
            (None, []) => Err(format!("{} has no kernel", module.name()).into()),
            (None, several) => {
                let names =
                    Vec::from_iter(several.iter().map(|kernel| format!("'{}'", kernel.name))).join(", ");
                Err(format!("{} has several kernels; choose with --kernel among {names}", module.name())
                    .into())
            }
        }
    }
}

fn dimensions(text: &str) -> Result<Dim3, &'static str> {
    match text.split(',').map(|size| size.trim().parse()).collect::<Result<Vec<usize>, _>>().as_deref() {
        Ok(&[x]) => Ok(x.into()),
        Ok(&[x, y]) => Ok([x, y].into()),
        Ok(&[x, y, z]) => Ok([x, y, z].into()),
        _ => Err("write one to three whole numbers, like 16,16"),
    }
}

//! A `kopt` command that also knows the `shader` dialect.

use std::process::ExitCode;

use kopt::extend::{Builder, Dialect, Op, Pass, Point, Result};

fn main() -> ExitCode {
    kopt_cli::Command::default()
        .with_dialect(Dialect::new("shader.irdl.mlir", include_str!("shader.irdl.mlir")))
        .with_pass_at(Point::Input, Pass::new("convert-shader-to-arith", lower))
        .main()
}

fn lower(module: Op) -> Result {
    for op in module.walk() {
        let b = Builder::before(op);
        let value = match (op.name(), &op.operands()[..]) {
            ("shader.mix", &[from, to, t]) => {
                b.op("math.fma", &[t, b.op("arith.subf", &[to, from])?, from])?
            }
            ("shader.saturate", &[x]) => {
                let at_least_zero = b.op("arith.maxnumf", &[x, b.float(x.ty(), 0.0)?])?;
                b.op("arith.minnumf", &[at_least_zero, b.float(x.ty(), 1.0)?])?
            }
            _ => continue,
        };
        op.replace(&[value])?;
    }
    Ok(())
}

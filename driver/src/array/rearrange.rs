//! A strided copy within a GPU, by a kernel that is compiled when it is first needed.

use std::sync::{Arc, OnceLock};

use kopt_program::interface::ScalarType::{self, I8, I16, I32, I64};

use super::Array;
use super::layout::Layout;
use crate::backend::Entry;
use crate::walk::{Axis, Walk, step};
use crate::{Launch, Module, Options, Result, Stream};

const SOURCE: &str = include_str!("rearrange.mlir");
/// The kernel's. The host loops over any further axes.
const RANK: usize = 4;
const WORDS: [ScalarType; 4] = [I8, I16, I32, I64];
const THREADS: usize = 256;
const MAX_BLOCKS: usize = 1 << 14;

/// A kernel for each size of word.
#[derive(Default)]
pub(crate) struct Rearrangers([OnceLock<Arc<dyn Entry>>; WORDS.len()]);

impl Rearrangers {
    /// Starts the copy that `walk` describes.
    pub fn launch(&self, stream: &Stream, from: &Array, to: &Array, walk: &Walk) -> Result<()> {
        let strides = walk.axes.iter().flat_map(|axis| axis.strides).map(|stride| stride as u64);
        let all_bits = strides.chain(walk.starts).fold(walk.run as u64, |bits, number| bits | number);
        let widest = (all_bits.trailing_zeros() as usize).min(WORDS.len() - 1);
        let (kernel, word) = (self.kernel(stream, widest)?, WORDS[widest]);

        let mut axes = walk.axes.to_vec();
        let within_run = Axis { count: walk.run / word.size(), strides: [word.size() as isize; 2] };
        axes.extend(Some(within_run).filter(|axis| axis.count > 1));
        // The kernel gets the longest axes, in the order that they had.
        let mut looped = Vec::new();
        while let Some(shortest) =
            (0..axes.len()).min_by_key(|&at| axes[at].count).filter(|_| axes.len() > RANK)
        {
            looped.push(axes.remove(shortest));
        }
        axes.splice(..0, vec![Axis { count: 1, strides: [0; 2] }; RANK - axes.len()]);

        let shape = Vec::from_iter(axes.iter().map(|axis| axis.count));
        let count: usize = shape.iter().product();
        let launch = Launch::new(count.div_ceil(THREADS).min(MAX_BLOCKS), THREADS);
        for starts in looped.iter().fold(vec![walk.starts], along) {
            let [from, to] = [(0, from), (1, to)].map(|(end, array)| {
                let strides = axes.iter().map(|axis| axis.strides[end] / word.size() as isize).collect();
                array.with(starts[end], word.into(), Layout { shape: shape.clone(), strides })
            });
            stream.launch(kernel, launch, &[(&from).into(), (&to).into(), count.into()], &[])?;
        }
        Ok(())
    }

    fn kernel(&self, stream: &Stream, position: usize) -> Result<&Arc<dyn Entry>> {
        if let Some(kernel) = self.0[position].get() {
            return Ok(kernel);
        }
        let module = Module::parse("<strided copy>", format!("!word = {}\n{SOURCE}", WORDS[position]))?;
        let mut loaded = stream.device().backend().load(&module, &Options::default())?;
        Ok(self.0[position].get_or_init(|| loaded.entries.remove(0)))
    }
}

/// Every pair of addresses along the axis from each of `starts`.
fn along(starts: Vec<[u64; 2]>, axis: &Axis) -> Vec<[u64; 2]> {
    let from = |start| (0..axis.count as isize).map(move |index| step(start, axis.strides, index));
    starts.into_iter().flat_map(from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;
    use crate::walk::End;

    /// The simulator itself copies with the host's loop, which is the reference here.
    #[test]
    fn the_kernel_agrees_with_the_host() {
        let stream = Device::cpu().default_stream();
        let all = Array::from_slice(stream.device(), &Vec::from_iter(0..4096i16)).unwrap();
        let views: [(isize, &[usize], &[isize]); 4] = [
            (1, &[7], &[3]),
            (4088, &[5, 8], &[-16, 1]),
            (0, &[3, 4], &[0, 9]),
            (3, &[2, 3, 2, 4, 2, 2], &[1, 5, 2000, 17, 400, 100]),
        ];
        for (offset, shape, strides) in views {
            let from = all.view(offset, shape, strides).unwrap();
            let to = Array::zeros(stream.device(), I16, shape).unwrap();
            stream
                .device()
                .rearrangers()
                .launch(&stream, &from, &to, &Walk::new(&from, &to, End::To))
                .unwrap();
            assert_eq!(to.to_vec::<i16>().unwrap(), from.to_vec::<i16>().unwrap(), "{strides:?}");
        }
    }
}

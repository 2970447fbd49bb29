//! Arrays as NumPy prints them, with commas, so that `--arg` reads them back.

use super::number;
use super::tensor::Tensor;

const LINE_WIDTH: usize = 80;
/// A summary of more elements than this keeps only the edges of each axis.
const THRESHOLD: usize = 1000;
const EDGE: usize = 3;

pub fn in_full(tensor: &Tensor) -> String {
    render(tensor, false)
}

pub fn summary(tensor: &Tensor) -> String {
    render(tensor, tensor.bytes.len() / tensor.dtype.scalar.size() > THRESHOLD)
}

enum Node {
    Number(String),
    List(Vec<Node>),
    Gap,
}

fn render(tensor: &Tensor, elide: bool) -> String {
    if tensor.bytes.is_empty() {
        return "[]\n".to_owned();
    }
    let tree = Node::new(tensor, &tensor.shape, &tensor.bytes, elide);
    let mut text = String::new();
    tree.write(&mut text, 0, tensor.shape.len(), tree.widest());
    text + "\n"
}

impl Node {
    fn new(tensor: &Tensor, shape: &[usize], bytes: &[u8], elide: bool) -> Self {
        let &[length, ref inner @ ..] = shape else {
            return Self::Number(number::format(bytes, tensor.dtype));
        };
        let step = bytes.len() / length;
        let item = |i: usize| Self::new(tensor, inner, &bytes[i * step..][..step], elide);
        Self::List(if elide && length > 2 * EDGE {
            (0..EDGE).map(item).chain([Self::Gap]).chain((length - EDGE..length).map(item)).collect()
        } else {
            (0..length).map(item).collect()
        })
    }

    fn widest(&self) -> usize {
        match self {
            Self::Number(number) => number.len(),
            Self::List(items) => items.iter().map(Self::widest).max().unwrap_or(0),
            Self::Gap => 0,
        }
    }

    fn write(&self, text: &mut String, depth: usize, rank: usize, width: usize) {
        let items = match self {
            Self::Number(number) => return text.push_str(&format!("{number:>width$}")),
            Self::Gap => return text.push_str("..."),
            Self::List(items) => items,
        };
        let numbers_per_line = (LINE_WIDTH.saturating_sub(2 * rank) / (width + 2)).max(1);
        text.push('[');
        for (i, item) in items.iter().enumerate() {
            // Rows go on lines of their own, and each further axis adds a blank line.
            let newlines = (rank - depth - 1).max(usize::from(i % numbers_per_line == 0));
            match (i, newlines) {
                (0, _) => {}
                (_, 0) => text.push_str(", "),
                _ => text.push_str(&format!(",{}{}", "\n".repeat(newlines), " ".repeat(depth + 1))),
            }
            item.write(text, depth + 1, rank, width);
        }
        text.push(']');
    }
}

#[cfg(test)]
mod tests {
    use kopt::ScalarType::{F32, I32};

    use super::super::{generate, literal};
    use super::*;

    fn iota(shape: &str) -> Tensor {
        generate::tensor("iota", shape, I32.into(), 0).unwrap()
    }

    #[test]
    fn aligns_as_numpy_does() {
        assert_eq!(in_full(&iota("")), "0\n");
        assert_eq!(in_full(&iota("3x0")), "[]\n");
        assert_eq!(
            in_full(&iota("2x2x3")),
            "[[[ 0,  1,  2],\n  [ 3,  4,  5]],\n\n [[ 6,  7,  8],\n  [ 9, 10, 11]]]\n"
        );
    }

    #[test]
    fn a_summary_keeps_the_edges() {
        assert_eq!(summary(&iota("1001")), "[   0,    1,    2, ...,  998,  999, 1000]\n");
        assert_eq!(
            summary(&iota("1001x1")),
            "[[   0],\n [   1],\n [   2],\n ...,\n [ 998],\n [ 999],\n [1000]]\n"
        );
        assert_eq!(summary(&iota("1000")), in_full(&iota("1000")));
    }

    #[test]
    fn full_text_fits_the_line_and_reads_back() {
        let tensor = generate::tensor("random", "3x700", F32.into(), 0).unwrap();
        let text = in_full(&tensor);
        assert!(text.lines().all(|line| line.len() <= LINE_WIDTH));
        assert_eq!(literal::parse(&text, F32), Ok(tensor));
    }
}

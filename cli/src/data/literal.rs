//! A number, or nested lists of numbers: `-2.5`, `[[1, 2], [3, 4]]`.

use kopt::ScalarType::{self, I8, I16, I32, I64};

use super::number;
use super::tensor::{Dtype, MAX_RANK, Tensor};

pub fn parse(text: &str, scalar: ScalarType) -> Result<Tensor, String> {
    let mut parser = Parser { rest: text.trim(), numbers: Vec::new() };
    let shape = parser.value(0)?;
    if !parser.rest.is_empty() {
        return Err(format!("'{}' follows the value; a list is written like [1, 2]", parser.rest));
    }
    let mut bytes = Vec::new();
    parser.numbers.iter().try_for_each(|text| number::parse(text, scalar, &mut bytes))?;
    // What only an unsigned type holds should print as it was written.
    let too_big =
        |text: &&str| number::integer(text).is_some_and(|value| value >= 1 << (8 * scalar.size() - 1));
    let unsigned = matches!(scalar, I8 | I16 | I32 | I64) && parser.numbers.iter().any(too_big);
    Ok(Tensor::new(Dtype { unsigned, ..scalar.into() }, shape, bytes))
}

struct Parser<'a> {
    rest: &'a str,
    numbers: Vec<&'a str>,
}

impl Parser<'_> {
    /// Reads a number or a list, and gives its shape.
    fn value(&mut self, depth: usize) -> Result<Vec<usize>, String> {
        if !self.eat('[') {
            let (number, rest) =
                self.rest.split_at(self.rest.find([',', '[', ']']).unwrap_or(self.rest.len()));
            self.numbers.push(number.trim());
            self.rest = rest;
            return Ok(Vec::new());
        }
        if depth == MAX_RANK {
            return Err(format!("lists nest at most {MAX_RANK} deep"));
        }
        let (mut length, mut item_shape) = (0, None);
        while !self.eat(']') {
            if length > 0 && !self.eat(',') {
                return Err("a list's items need commas between them, and ']' after them".to_owned());
            }
            // As in Python, a comma may follow the last item.
            if self.eat(']') {
                break;
            }
            let shape = self.value(depth + 1)?;
            let first = item_shape.get_or_insert_with(|| shape.clone());
            if *first != shape {
                return Err(format!("a list's items must have one shape, not {first:?} and {shape:?}"));
            }
            length += 1;
        }
        Ok([vec![length], item_shape.unwrap_or_default()].concat())
    }

    fn eat(&mut self, token: char) -> bool {
        let rest = self.rest.strip_prefix(token);
        self.rest = rest.unwrap_or(self.rest).trim_start();
        rest.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nesting_gives_the_shape() {
        assert_eq!(parse("-2", I8), Ok(Tensor::new(I8, vec![], vec![0xfe])));
        assert_eq!(
            parse(" [ [1, 2 ,3],\n [4,5,6,], ] ", I8),
            Ok(Tensor::new(I8, vec![2, 3], vec![1, 2, 3, 4, 5, 6]))
        );
        assert_eq!(parse("[[], []]", I8), Ok(Tensor::new(I8, vec![2, 0], vec![])));
    }

    #[test]
    fn a_number_past_the_sign_bit_makes_the_list_unsigned() {
        assert!(parse("[1, 128]", I8).unwrap().dtype.unsigned);
        assert!(!parse("[1, 127]", I8).unwrap().dtype.unsigned);
    }

    #[test]
    fn refuses_what_is_not_an_array() {
        for text in
            ["", "[", "[1", "[1,", "[1]]", "[1 2]", "[1,,2]", "1,2", "[[1],[2,3]]", "[1,[2]]", "[[1][2]]"]
        {
            assert!(parse(text, I8).is_err(), "{text}");
        }
        assert_eq!(parse(&"[".repeat(100_000), I8), Err("lists nest at most 64 deep".to_owned()));
    }
}

//! Each construct as one call, whose closure builds its inside.

use super::{Builder, Function, Type, Value};

impl Builder {
    /// A whole kernel; see [`begin_kernel`](Self::begin_kernel).
    pub fn kernel<const N: usize>(
        &mut self,
        name: &str,
        parameters: [(&str, Type); N],
        body: impl FnOnce(&mut Self, [Value; N]),
    ) {
        let arguments = self.begin_kernel(name, &parameters);
        body(self, std::array::from_fn(|index| arguments[index]));
        self.end();
    }

    /// A whole device function; see [`begin_function`](Self::begin_function). `body` gets the function itself.
    ///
    /// ```
    /// use kopt::build::{Builder, Type};
    ///
    /// let mut b = Builder::new("euclid");
    /// b.function("gcd", [("x", Type::I32), ("y", Type::I32)], &[Type::I32], |b, gcd, [x, y]| {
    ///     let zero = b.constant(0);
    ///     let done = b.op("arith.cmpi eq", &[y, zero]);
    ///     b.if_(done, |b| b.return_(&[x]));
    ///     let rest = b.op("arith.remui", &[x, y]);
    ///     let result = b.call(gcd, &[y, rest]);
    ///     b.return_(&result);
    /// });
    /// # kopt::cache::set_folder(None);
    /// b.finish()?;
    /// # Ok::<(), kopt::Error>(())
    /// ```
    pub fn function<const N: usize>(
        &mut self,
        name: &str,
        parameters: [(&str, Type); N],
        results: &[Type],
        body: impl FnOnce(&mut Self, Function, [Value; N]),
    ) -> Function {
        let (function, arguments) = self.begin_function(name, &parameters, results);
        body(self, function, std::array::from_fn(|index| arguments[index]));
        self.end();
        function
    }

    /// An `if` with one arm.
    pub fn if_(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        self.begin_if(condition);
        then(self);
        self.end();
    }

    /// An `if` with two arms.
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        self.begin_if(condition);
        then(self);
        self.begin_else();
        otherwise(self);
        self.end();
    }

    /// A counted loop; see [`begin_for`](Self::begin_for).
    pub fn for_(&mut self, start: Value, stop: Value, step: Value, body: impl FnOnce(&mut Self, Value)) {
        let counter = self.begin_for(start, stop, step);
        body(self, counter);
        self.end();
    }

    /// A loop that runs as long as `condition` gives true.
    pub fn while_(&mut self, condition: impl FnOnce(&mut Self) -> Value, body: impl FnOnce(&mut Self)) {
        self.begin_while();
        let condition = condition(self);
        self.begin_do(condition);
        body(self);
        self.end();
    }
}

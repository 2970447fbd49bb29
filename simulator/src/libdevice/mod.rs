//! libdevice for the host.
//!
//! The integer functions, the conversions and whatever names a rounding mode give the GPU's bits, but for a NaN's.
//! The rest are within the errors that CUDA documents, so they may differ from the GPU's in the last places.
//! No function panics or traps. `norm` and `rnorm` are absent, since their types do not say how much they read.

/// The function that `$name` names, among lines of the form `"name" | "alias" (x: T) -> R = body;`.
macro_rules! functions {
    ($name:expr; $($($names:literal)|+ ($($parameter:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {
        match $name {
            $($($names)|+ => {
                extern "C" fn function($($parameter: $ty),*) -> $result {
                    $body
                }
                Some(function as *const ())
            })*
            _ => None,
        }
    };
}

mod bits;
mod real;
mod rounded;
mod special;

/// The address of an `extern "C"` function of the type that [`kopt_program::libdevice::signature`] gives.
///
/// The caller must see to it that each pointer argument is valid for the bytes that its kind says.
pub(crate) fn host_function(name: &str) -> Option<*const ()> {
    let name = name.strip_prefix(kopt_program::libdevice::PREFIX)?;
    [bits::find, rounded::find, real::find].into_iter().find_map(|find| find(name))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_norms_of_arrays_are_absent() {
        let names = kopt_program::libdevice::functions().map(|(name, _)| name);
        let absent = Vec::from_iter(names.filter(|name| super::host_function(name).is_none()));
        assert_eq!(absent, ["__nv_norm", "__nv_rnorm", "__nv_normf", "__nv_rnormf"]);
    }
}

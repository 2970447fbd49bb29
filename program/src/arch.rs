//! GPU architectures, and what each can do.

use std::fmt;
use std::str::FromStr;

/// A GPU architecture, such as `sm_90` or `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Arch {
    number: u32,
    suffix: Option<char>,
}

impl Arch {
    /// The oldest architecture that kopt compiles for, and the default without a GPU.
    pub const OLDEST: Self = Self { number: 75, suffix: None };

    /// The option that names a pass's target.
    #[doc(hidden)]
    pub const OPTION: (&str, &str) = ("arch", "the GPU architecture, such as sm_90 (default sm_75)");

    /// The architecture of a compute capability.
    pub fn new(major: u32, minor: u32) -> Self {
        Self { number: major * 10 + minor, suffix: None }
    }

    /// 90 for `sm_90` and `sm_90a`.
    pub fn number(self) -> u32 {
        self.number
    }

    /// The target with the instructions that only this architecture has, if it has any and this target lacks them.
    #[doc(hidden)]
    pub fn specific(self) -> Option<Self> {
        (self.number >= 90 && self.suffix.is_none()).then_some(Self { suffix: Some('a'), ..self })
    }

    /// Whether a GPU of this architecture runs a cubin: one of its generation that is no later, or for `sm_90a` and its like,
    /// only its own.
    #[doc(hidden)]
    pub fn runs_cubins_of(self, target: Self) -> bool {
        let is_compatible = self.number / 10 == target.number / 10 && self.number >= target.number;
        is_compatible && (target.suffix != Some('a') || self.number == target.number)
    }

    /// For a message, the targets that have all that this one has.
    #[doc(hidden)]
    pub fn or_later(self) -> String {
        format!("{self}{}", if self.suffix.is_none() { " or later" } else { "" })
    }

    /// Whether one instruction reduces integers across a warp.
    #[doc(hidden)]
    pub fn has_redux(self) -> bool {
        self.number >= 80
    }

    #[doc(hidden)]
    pub fn has_async_copies(self) -> bool {
        self.number >= 80
    }

    #[doc(hidden)]
    pub fn has_clusters(self) -> bool {
        self.number >= 90
    }

    /// `compute_90a` for `sm_90a`.
    #[doc(hidden)]
    pub fn virtual_name(self) -> String {
        self.to_string().replace("sm_", "compute_")
    }
}

/// Instructions for 16-bit floats. Every target has the arithmetic of f16.
impl Arch {
    #[doc(hidden)]
    pub fn has_half_extrema(self) -> bool {
        self.number >= 80
    }

    #[doc(hidden)]
    pub fn has_bf16_fma(self) -> bool {
        self.number >= 80
    }

    /// Sums, products, comparisons, and rounding to integers.
    #[doc(hidden)]
    pub fn has_bf16_arithmetic(self) -> bool {
        self.number >= 90
    }
}

/// Reads `sm_90`, `sm_90a`, `compute_90`, `90` and `9.0`.
impl FromStr for Arch {
    type Err = ParseArchError;

    fn from_str(text: &str) -> Result<Self, ParseArchError> {
        let bare = text.strip_prefix("sm_").or(text.strip_prefix("compute_")).unwrap_or(text);
        let suffix = bare.chars().last().filter(|last| matches!(last, 'a' | 'f'));
        let digits = &bare[..bare.len() - usize::from(suffix.is_some())];
        let number = match digits.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}").parse(),
            _ => digits.parse(),
        };
        match number {
            Ok(number) => Ok(Self { number, suffix }),
            Err(_) => Err(ParseArchError(text.into())),
        }
    }
}

/// Text that names no [`Arch`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseArchError(String);

impl std::error::Error for ParseArchError {}

impl fmt::Display for ParseArchError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "'{}' is not a GPU architecture; write one like sm_90", self.0)
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sm_{}", self.number)?;
        self.suffix.map_or(Ok(()), |suffix| write!(f, "{suffix}"))
    }
}

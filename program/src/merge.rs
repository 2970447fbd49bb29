//! The choice among the plans for a launch.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Which plan a launch gets: the `merge` option of `kernel-optimize`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Merge {
    /// As the cost model says.
    #[default]
    Auto,
    Off,
    /// The best of those that give a thread about four iterations, however small the launch is.
    Eager,
    /// The best of those that give a thread so many per cent of the iterations that the cost model does.
    Scaled(u32),
    /// The one at this place in the cost model's ranking, from 0.
    Ranked(u8),
    /// Any legal one, which this seed picks.
    Drawn(u32),
}

impl fmt::Display for Merge {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Off => f.write_str("off"),
            Self::Eager => f.write_str("eager"),
            Self::Scaled(per_cent) => write!(f, "{per_cent}"),
            Self::Ranked(place) => write!(f, "rank{place}"),
            Self::Drawn(seed) => write!(f, "seed{seed}"),
        }
    }
}

impl FromStr for Merge {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "auto" => Ok(Self::Auto),
            "off" => Ok(Self::Off),
            "eager" => Ok(Self::Eager),
            _ => match (text.strip_prefix("rank"), text.strip_prefix("seed")) {
                (Some(place), _) => place.parse().map(Self::Ranked),
                (_, Some(seed)) => seed.parse().map(Self::Drawn),
                _ => text.parse().map(Self::Scaled),
            }
            .map_err(|_| "write auto, off, eager, rankN, seedN, or a number per cent"),
        }
    }
}

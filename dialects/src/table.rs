//! Every op as data, for builders that are given an op's name at run time. `build/table.rs` derives it from ODS.
//!
//! ```text
//! "kernel.atomic add scope=block" on (f32, memref<?x?xf32>, index, index)
//!     →  kind = 0 : i32, scope = 0 : i32;  operands in groups of 1, 1 and 2;  the result is f32
//! ```

use std::fmt::{self, Display};

/// Sorted by name.
pub static OPS: &[Entry] = include!(concat!(env!("OUT_DIR"), "/table.rs"));

pub struct Entry {
    pub name: &'static str,
    pub keywords: &'static [Keyword],
    pub operands: &'static [Group],
    pub results: &'static [Group],
    pub regions: usize,
    /// Whether it ends a block.
    pub is_terminator: bool,
    /// Whether it records how many operands each group has.
    has_segments: bool,
}

pub struct Group {
    name: &'static str,
    count: Count,
    ty: Rule,
}

#[derive(Clone, Copy, PartialEq)]
enum Count {
    One,
    Optional,
    Many,
    /// One for each dimension of the array before them.
    Indices,
}

/// What ODS says of a type. The rest is for the op's verifier to say.
#[derive(Clone, Copy)]
enum Rule {
    Free,
    Fixed(&'static str),
    /// It follows from this group of operands.
    Like(usize, Relation),
}

/// How one type follows from another.
#[derive(Clone, Copy)]
pub enum Relation {
    Same,
    /// An array's element, a vector's lane, or a complex number's part.
    Element,
    /// An i1 for each lane.
    Booleans,
    /// The complex number with such parts.
    Complex,
    /// The vector with a lane for each operand.
    Vector,
}

/// An attribute, as a word after the op's name.
pub struct Keyword {
    /// An optional one is written `word=value`, and a required one may be its value alone.
    word: &'static str,
    attribute: &'static str,
    is_required: bool,
    form: Form,
}

enum Form {
    /// Each with its attribute.
    Cases(&'static [(&'static str, &'static str)]),
    /// What comes before and after a list of some of the flags.
    Flags([&'static str; 2], &'static [&'static str]),
    /// With its type.
    Integer(&'static str),
    Integers(&'static str),
    /// `true` or `false`, for an attribute that is there or not.
    Switch,
    Boolean,
    /// What comes before the quoted word.
    Name(&'static str),
    /// MLIR's own spelling.
    Attribute,
}

/// A builder's own kind of types.
pub trait Types {
    type Type: Clone + PartialEq + Display;

    fn named(&self, name: &str) -> Option<Self::Type>;

    /// If it is an array.
    fn rank(&self, ty: &Self::Type) -> Option<usize>;

    /// `count` operands have the type.
    fn related(&self, ty: &Self::Type, relation: Relation, count: usize) -> Option<Self::Type>;
}

/// Attributes by name, as MLIR spells them.
pub type Attributes = Vec<(&'static str, String)>;

/// It follows the op's name.
type Refusal = String;

impl Entry {
    pub fn of(name: &str) -> Option<&'static Self> {
        OPS.binary_search_by_key(&name, |entry| entry.name).ok().map(|position| &OPS[position])
    }

    /// The attributes that `words` stand for. Those that `is_given` names need no word.
    pub fn attributes(&self, words: &[&str], is_given: impl Fn(&str) -> bool) -> Result<Attributes, Refusal> {
        let (mut words, mut attributes) = (words.to_vec(), Vec::new());
        for keyword in self.keywords.iter().filter(|keyword| !is_given(keyword.attribute)) {
            let found = words.iter().enumerate().find_map(|(index, word)| match word.split_once('=') {
                None => keyword.is_required.then_some((index, *word)),
                Some((name, value)) => (name == keyword.word).then_some((index, value)),
            });
            let needs = || format!("needs its {} ({})", keyword.word, keyword.form);
            match found {
                Some((index, value)) => {
                    let text =
                        keyword.form.spell(value).ok_or_else(|| format!("{}, not '{value}'", needs()))?;
                    attributes.extend((!text.is_empty()).then_some((keyword.attribute, text)));
                    words.remove(index);
                }
                None if keyword.is_required => return Err(format!("{} after its name", needs())),
                None => {}
            }
        }
        let Some(extra) = words.first() else { return Ok(attributes) };
        let options = self.keywords.iter().filter(|keyword| !keyword.is_required);
        let options: String = options.map(|keyword| format!("; it may have {}=…", keyword.word)).collect();
        Err(format!("has no use for '{extra}'{options}"))
    }

    /// Checks the operands, and gives the types of the results. Those that do not follow are taken from `given`.
    /// `attributes` gets the sizes of the groups, if the op records them.
    pub fn infer<T: Types>(
        &self,
        types: &T,
        operands: &[T::Type],
        given: &[T::Type],
        attributes: &mut Attributes,
    ) -> Result<Vec<T::Type>, Refusal> {
        let has_indices = self.operands.iter().any(|group| group.count == Count::Indices);
        let hint = if has_indices { "; an array needs an index for each dimension" } else { "" };
        let refusal = || format!("takes ({}), not ({}){hint}", self.describe(self.operands), list(operands));
        let groups = self.split(types, operands).ok_or_else(refusal)?;
        let follow = |rule| match rule {
            Rule::Free => None,
            Rule::Fixed(name) => types.named(name),
            Rule::Like(group, relation) => {
                types.related(groups[group].first()?, relation, groups[group].len())
            }
        };
        let fits = |(group, own): (&Group, &&[T::Type])| {
            follow(group.ty).is_none_or(|wanted| own.iter().all(|ty| *ty == wanted))
        };
        if !self.operands.iter().zip(&groups).all(fits) {
            return Err(refusal());
        }
        if self.has_segments {
            let sizes = list(groups.iter().map(|group| group.len()));
            attributes.push(("operandSegmentSizes", format!("array<i32: {sizes}>")));
        }
        if self.results.iter().any(|group| group.count != Count::One) {
            return Ok(given.to_vec());
        }
        let result = |(position, group): (usize, &Group)| match group.ty {
            Rule::Free => {
                given.get(position).or(given.last()).cloned().ok_or("needs the type of its result".into())
            }
            rule => follow(rule).ok_or_else(|| format!("cannot take ({})", list(operands))),
        };
        self.results.iter().enumerate().map(result).collect()
    }

    /// A group of no set length takes all that the single operands after it leave.
    fn split<'a, T: Types>(&self, types: &T, mut rest: &'a [T::Type]) -> Option<Vec<&'a [T::Type]>> {
        let mut groups: Vec<&[T::Type]> = Vec::new();
        for (position, group) in self.operands.iter().enumerate() {
            let later = self.operands[position + 1..].iter().filter(|later| later.count == Count::One);
            let spare = rest.len().saturating_sub(later.count());
            let length = match group.count {
                Count::One => 1,
                Count::Optional => spare.min(1),
                Count::Many => spare,
                Count::Indices => types.rank(groups.last()?.last()?)?,
            };
            groups.push(rest.split_off(..length)?);
        }
        rest.is_empty().then_some(groups)
    }

    /// As in `value: element of array, array, indices: index…`.
    pub fn describe(&self, groups: &[Group]) -> String {
        list(groups.iter().map(|Group { name, count, ty }| {
            let ty = match *ty {
                Rule::Fixed(ty) => format!(": {ty}"),
                Rule::Like(other, relation) if self.operands[other].name != *name => {
                    let relation = match relation {
                        Relation::Same => "as",
                        Relation::Element => "element of",
                        Relation::Booleans => "i1s of",
                        Relation::Complex => "complex of",
                        Relation::Vector => "vector of",
                    };
                    format!(": {relation} {}", self.operands[other].name)
                }
                _ => String::new(),
            };
            let count = match count {
                Count::One => "",
                Count::Optional => "?",
                Count::Many | Count::Indices => "…",
            };
            format!("{name}{count}{ty}")
        }))
    }
}

impl Form {
    /// Empty for a switch that is off.
    fn spell(&self, value: &str) -> Option<String> {
        Some(match *self {
            Self::Cases(cases) => cases.iter().find(|(case, _)| *case == value)?.1.into(),
            Self::Flags([before, after], flags) => value
                .split(',')
                .all(|flag| flags.contains(&flag))
                .then(|| format!("{before}{value}{after}"))?,
            Self::Integer(ty) => format!("{} : {ty}", value.parse::<i32>().ok()?),
            Self::Integers(ty) => {
                let numbers: Option<Vec<i32>> = value.split([',', 'x']).map(|it| it.parse().ok()).collect();
                format!("array<{ty}: {}>", list(numbers?))
            }
            Self::Switch => if value.parse().ok()? { "unit" } else { "" }.into(),
            Self::Boolean => value.parse::<bool>().ok()?.to_string(),
            Self::Name(before) => {
                let bytes: String = value.bytes().map(|byte| format!("\\{byte:02X}")).collect();
                format!("{before}\"{bytes}\"")
            }
            Self::Attribute => is_one_attribute(value).then(|| value.into())?,
        })
    }
}

/// Whether the text, put among others, can be nothing but one attribute.
fn is_one_attribute(text: &str) -> bool {
    let depth = text.replace("->", "").chars().try_fold(0u32, |depth, next| match next {
        '<' | '(' | '[' | '{' => Some(depth + 1).filter(|depth| *depth < 16),
        '>' | ')' | ']' | '}' => depth.checked_sub(1),
        ',' if depth == 0 => None,
        '"' | '/' | '\\' => None,
        _ => Some(depth),
    });
    depth == Some(0) && !text.is_empty()
}

impl Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cases(cases) => f.write_str(&Vec::from_iter(cases.iter().map(|(case, _)| *case)).join("|")),
            Self::Flags(_, flags) => write!(f, "some of {}", flags.join(",")),
            Self::Integer(_) => f.write_str("a number"),
            Self::Integers(_) => f.write_str("numbers, as in 1,0 or 16x8x16"),
            Self::Switch | Self::Boolean => f.write_str("true|false"),
            Self::Name(_) => f.write_str("a name"),
            Self::Attribute => f.write_str("an attribute as MLIR spells it, without spaces"),
        }
    }
}

/// As in `kind` or `scope=`.
impl Display for Keyword {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.word, if self.is_required { "" } else { "=" })
    }
}

fn list(items: impl IntoIterator<Item: Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

//! The decisions that make a kernel, kept as a tree.
//!
//! Any tree makes a valid kernel, and 0 is always the plainest decision. So a failure is shrunk by pruning its tree,
//! with no knowledge of kernels.

use fastrand::Rng;

#[derive(Clone, Default)]
pub struct Tree {
    /// Trees of one kind can stand in for each other.
    kind: &'static str,
    numbers: Vec<usize>,
    children: Vec<Tree>,
}

/// Makes decisions, at random or as a tree says, and records them.
pub struct Choices {
    random: Option<Rng>,
    /// For each open group, the tree to follow and the one so far.
    open: Vec<(Tree, Tree)>,
}

/// Whatever makes its decisions through [`Choices`].
pub trait Chooser: Sized {
    fn choices(&mut self) -> &mut Choices;

    fn below(&mut self, limit: usize) -> usize {
        let Choices { random, open } = self.choices();
        let (given, made) = open.last_mut().expect("the root is open");
        let again = || given.numbers.get(made.numbers.len()).map_or(0, |&number| number.min(limit - 1));
        let number = random.as_mut().map_or_else(again, |random| random.usize(..limit));
        made.numbers.push(number);
        number
    }

    fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == times - 1
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// Each option comes with its weight, which is 0 to rule it out.
    fn weigh<T: Clone>(&mut self, options: &[(usize, T)]) -> T {
        self.pick(&Vec::from_iter(options.iter().flat_map(|(weight, option)| vec![option; *weight]))).clone()
    }

    /// Keeps the decisions of `make` together.
    fn group<T>(&mut self, kind: &'static str, make: impl FnOnce(&mut Self) -> T) -> T {
        let open = &mut self.choices().open;
        let (given, made) = open.last().expect("the root is open");
        let next = given.children.get(made.children.len()).cloned();
        open.push((next.unwrap_or_default(), Tree { kind, ..Tree::default() }));
        let result = make(self);
        let open = &mut self.choices().open;
        let (_, child) = open.pop().expect("it was opened above");
        open.last_mut().expect("the root is open").1.children.push(child);
        result
    }

    /// Calls `make` up to `most` times, each of which can be shrunk away.
    fn several(&mut self, most: usize, kind: &'static str, mut make: impl FnMut(&mut Self)) {
        self.group("list", |this| {
            let Choices { random, open } = this.choices();
            let given = open.last().expect("the list is open").0.children.len();
            let count = random.as_mut().map_or(given.min(most), |random| random.usize(..=most));
            (0..count).for_each(|_| this.group(kind, &mut make));
        });
    }
}

impl Chooser for Choices {
    fn choices(&mut self) -> &mut Choices {
        self
    }
}

impl Choices {
    pub fn at_random(seed: u64) -> Self {
        Self { random: Some(Rng::with_seed(seed)), open: vec![Default::default()] }
    }

    pub fn following(tree: Tree) -> Self {
        Self { random: None, open: vec![(tree, Tree::default())] }
    }

    pub fn into_tree(mut self) -> Tree {
        self.open.swap_remove(0).1
    }
}

impl Tree {
    /// Prunes until nothing more can go. `fails` gives the decisions that a candidate really led to, if it still fails.
    pub fn shrink(mut self, mut fails: impl FnMut(Self) -> Option<Self>) -> Self {
        loop {
            let before = self.size();
            // Whole branches go first, since each attempt compiles.
            for simplify in [Self::prunings, Self::lowerings] {
                let mut position = 0;
                while let Some(node) = self.nodes().get(position) {
                    let candidates = simplify(node).into_iter().map(|simpler| self.with(position, simpler));
                    let smaller = candidates.filter_map(&mut fails).find(|tree| tree.size() < self.size());
                    match smaller {
                        Some(smaller) => self = smaller,
                        None => position += 1,
                    }
                }
            }
            if self.size() == before {
                return self;
            }
        }
    }

    fn size(&self) -> (usize, usize) {
        (self.nodes().len(), self.nodes().iter().flat_map(|node| &node.numbers).sum())
    }

    /// In preorder.
    fn nodes(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children.iter().flat_map(Self::nodes)).collect()
    }

    fn with(&self, mut position: usize, replacement: Self) -> Self {
        if position == 0 {
            return replacement;
        }
        position -= 1;
        let mut tree = self.clone();
        for child in &mut tree.children {
            let count = child.nodes().len();
            if position < count {
                *child = child.with(position, replacement);
                break;
            }
            position -= count;
        }
        tree
    }

    fn prunings(&self) -> Vec<Self> {
        let without = |position| {
            let mut tree = self.clone();
            tree.children.remove(position);
            tree
        };
        let shorter = (0..self.children.len()).filter(|_| self.kind == "list").map(without);
        let inner = self.nodes().into_iter().skip(1).filter(|node| node.kind == self.kind).cloned();
        [Self::default()].into_iter().chain(shorter).chain(inner).collect()
    }

    fn lowerings(&self) -> Vec<Self> {
        let lower = |(position, &number): (usize, &usize)| {
            [0, number / 2].into_iter().filter(move |&lower| lower < number).map(move |lower| {
                let mut tree = self.clone();
                tree.numbers[position] = lower;
                tree
            })
        };
        self.numbers.iter().enumerate().flat_map(lower).collect()
    }
}

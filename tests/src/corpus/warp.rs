//! Votes, matches and reductions, over every way to be or not to be a member.

use half::{bf16, f16};

use crate::harness::{Element, Float, Module, random, tabulate};

/// A name, the lanes that exist in a block's last warp, and each lane's mask; `None` for a lane that returns.
type Gathering = (&'static str, usize, fn(usize) -> Option<u32>);

const SPARSE: u32 = 0x8421_1649;

const GATHERINGS: [Gathering; 9] = [
    ("full", 32, |_| Some(!0)),
    ("halves", 32, |lane| Some(0xffff << (lane / 16 * 16))),
    ("first_lanes", 32, |lane| (lane < 21).then_some((1 << 21) - 1)),
    ("sparse", 32, |lane| Some(if SPARSE >> lane & 1 == 1 { SPARSE } else { !SPARSE })),
    ("alone", 32, |lane| Some(1 << lane)),
    ("returned", 32, |lane| (lane % 3 != 0).then_some(!0)),
    ("returned_from_halves", 32, |lane| (SPARSE >> lane & 1 == 0).then_some(0xffff << (lane / 16 * 16))),
    ("partial_warp", 13, |_| Some(!0)),
    ("partial_warp_of_one", 1, |_| Some(!0)),
];

/// What a lane sees: its own value, and the lane and value of each member, itself included.
struct Members<T> {
    own: T,
    all: Vec<(usize, T)>,
}

impl<T: Element> Members<T> {
    fn mask_of(&self, chosen: impl Fn(T) -> bool) -> u32 {
        self.all.iter().filter(|&&(_, value)| chosen(value)).map(|(lane, _)| 1 << lane).sum()
    }

    fn like_own(&self) -> u32 {
        self.mask_of(|value| value.bits() == self.own.bits())
    }

    fn agree(&self) -> bool {
        self.like_own().count_ones() as usize == self.all.len()
    }

    /// A full warp combines as a tree, first the lanes 16 apart; fewer members go in the order of their lanes.
    fn reduce(&self, combine: fn(T, T) -> T) -> T {
        let mut values = Vec::from_iter(self.all.iter().map(|&(_, value)| value));
        if values.len() == 32 {
            for half in [16, 8, 4, 2, 1] {
                values = tabulate(half, |lane| combine(values[lane], values[lane + half]));
            }
        }
        values.into_iter().reduce(combine).expect("a lane is its own member")
    }
}

pub fn modules() -> [Module; 2] {
    [votes(), reductions()]
}

fn votes() -> Module {
    let mut module = Module::new("warp::votes", include_str!("warp.mlir"));
    let m = &mut module;
    collective(m, "all", "%r = kernel.vote all %mask, %v", |members: &Members<bool>| {
        members.mask_of(|p| !p) == 0
    });
    collective(m, "any", "%r = kernel.vote any %mask, %v", |members: &Members<bool>| {
        members.mask_of(|p| p) != 0
    });
    collective(m, "uniform", "%r = kernel.vote uniform %mask, %v", Members::<bool>::agree);
    collective(m, "ballot", "%r = kernel.ballot %mask, %v", |members: &Members<bool>| members.mask_of(|p| p));
    [matches::<i32>, matches::<i64>, matches::<f32>, matches::<f64>].iter().for_each(|add| add(m));
    let broadcast = "%true = arith.constant true
                     %members = kernel.ballot %mask, %true
                     %first = math.cttz %members : i32
                     %r = kernel.shuffle idx %mask, %v, %first : $T";
    collective(m, "broadcast", broadcast, |members: &Members<f64>| members.all[0].1);
    collective(m, "broadcast", broadcast, |members: &Members<i8>| members.all[0].1);

    module.case("lane_masks", |case| {
        let relations: [fn(&usize, &usize) -> bool; 5] =
            [usize::lt, usize::le, usize::eq, usize::ge, usize::gt];
        let mask = |i: usize| {
            (0..32).filter(|lane| relations[i % 5](lane, &(i / 5 % 32))).map(|lane| 1 << lane).sum()
        };
        case.block([45]).output(&tabulate::<u32>(45 * 5, mask)).shape([45, 5])
    });
    module.case("active_mask", |case| {
        // 0 returns; 1 and 2 are the arms of a branch.
        let paths = tabulate(77, |i| (i * i / 3 % 3) as i32);
        case.block([77]).input(&paths).scratch(&[0u32; 77]).verify(move |results| {
            for (i, mask) in results.array::<u32>(1).into_iter().enumerate().filter(|&(i, _)| paths[i] != 0) {
                let went_along = |lane: &usize| paths.get(i / 32 * 32 + lane) == Some(&paths[i]);
                let allowed: u32 = (0..32).filter(went_along).map(|lane| 1 << lane).sum();
                assert!(
                    mask >> (i % 32) & 1 == 1 && mask & !allowed == 0,
                    "thread {i} has {mask:#x} of {allowed:#x}"
                );
            }
        })
    });
    module.case("ballot_is_not_sunk_into_a_branch", |case| {
        case.block([32]).inout(&[0; 32], &tabulate(32, |lane| if lane % 2 == 1 { 0xaaaa_aaaau32 } else { 0 }))
    });
    module.case("ballot_is_not_hoisted_from_a_loop", |case| {
        // Lane l goes round l times, and round k has the lanes above k.
        case.block([32]).output(&tabulate(32, |lane| (0..lane as i32).map(|k| 31 - k).sum::<i32>()))
    });
    module.case("ballots_before_and_after_a_return_differ", |case| {
        case.block([32]).inout(&[0; 32], &tabulate(32, |lane| if lane < 8 { !0xffu32 } else { 0 }))
    });
    module
}

fn matches<T: Element>(module: &mut Module) {
    collective(module, "match_any", "%r = kernel.match_any %mask, %v : $T", Members::<T>::like_own);
    collective(module, "match_all_same", "%_, %r = kernel.match_all %mask, %v : $T", Members::<T>::agree);
    collective(
        module,
        "match_all_members",
        "%r, %_ = kernel.match_all %mask, %v : $T",
        |members: &Members<T>| members.mask_of(|_| members.agree()),
    );
}

fn reductions() -> Module {
    let mut module = Module::new("warp::reductions", "");
    macro_rules! integers {
        ($($S:ty, $U:ty);*) => {$(
            reduction(&mut module, "add", <$U>::wrapping_add);
            reduction(&mut module, "and", |a: $U, b| a & b);
            reduction(&mut module, "or", |a: $U, b| a | b);
            reduction(&mut module, "xor", |a: $U, b| a ^ b);
            reduction(&mut module, "smax", <$S>::max);
            reduction(&mut module, "smin", <$S>::min);
            reduction(&mut module, "umax", <$U>::max);
            reduction(&mut module, "umin", <$U>::min);
        )*};
    }
    integers!(i32, u32; i64, u64);
    reduction(&mut module, "add", |a: f16, b| a + b);
    reduction(&mut module, "add", |a: bf16, b| a + b);
    reduction(&mut module, "add", |a: f32, b| a + b);
    reduction(&mut module, "add", |a: f64, b| a + b);
    extreme(&mut module, "nanmax", f32::max);
    extreme(&mut module, "nanmin", f32::min);
    extreme(&mut module, "nanmax", f64::max);
    extreme(&mut module, "nanmin", f64::min);
    module
}

fn reduction<T: Element>(module: &mut Module, kind: &str, combine: fn(T, T) -> T) {
    let op = format!("%r = kernel.warp_reduce {kind} %mask, %v : $T");
    collective(module, kind, &op, move |members: &Members<T>| members.reduce(combine));
}

/// Either zero may win, so adding +0 hides which; but all members must have got the same one.
fn extreme<F: Float>(module: &mut Module, kind: &str, combine: fn(F, F) -> F) {
    let ops = format!(
        "%extreme = kernel.warp_reduce {kind} %mask, %v : $T
         %_, %same = kernel.match_all %mask, %extreme : $T
         %zero = arith.constant 0.0 : $T
         %wrong = arith.constant 12345.0 : $T
         %unsigned = arith.addf %extreme, %zero : $T
         %r = arith.select %same, %unsigned, %wrong : $T"
    );
    collective(module, kind, &ops, move |members: &Members<F>| {
        F::nearest(members.reduce(combine).wide() + 0.0)
    });
}

/// Checks `ops`, which make `%r` of `%mask` and `%v`, in every gathering.
fn collective<T: Element, R: Element>(
    module: &mut Module,
    name: &str,
    ops: &str,
    rule: impl Fn(&Members<T>) -> R + Copy + Send + Sync + 'static,
) {
    let kernel = format!("{name}_{}", T::MLIR);
    module.instantiate(
        "kernel.func @$name(%masks: memref<?xi32>, %values: memref<?x$T>, %results: memref<?x$R>) {
           %none = arith.constant 0 : i32
           %i = kernel.global_id x
           %mask = memref.load %masks[%i] : memref<?xi32>
           %returns = arith.cmpi eq, %mask, %none : i32
           cf.cond_br %returns, ^leave, ^meet
         ^leave:
           kernel.return
         ^meet:
           %v = memref.load %values[%i] : memref<?x$T>
           $ops
           memref.store %r, %results[%i] : memref<?x$R>
           kernel.return
         }",
        &[("$ops", ops), ("$name", &kernel), ("$T", T::MLIR), ("$R", R::MLIR)],
    );
    for (gathering, last_warp, mask) in GATHERINGS {
        let kernel = kernel.clone();
        module.case(format!("{kernel}_{gathering}"), move |case| {
            let (rows, block) = (rows::<T>(), 32 + last_warp);
            let lane = |i: usize| i % block % 32;
            let threads = rows.len() * block;
            let values = tabulate(threads, |i| rows[i / block][lane(i)]);
            let expected = tabulate(threads, |i| {
                let Some(named) = mask(lane(i)) else { return R::whole(0) };
                let lanes = 0..if i % block < 32 { 32 } else { last_warp };
                let members = lanes.filter(|&lane| named >> lane & 1 == 1 && mask(lane).is_some());
                rule(&Members {
                    own: values[i],
                    all: members.map(|lane| (lane, rows[i / block][lane])).collect(),
                })
            });
            let wrong = tabulate(threads, |i| match mask(lane(i)) {
                Some(_) => R::with_bits(!expected[i].bits()),
                None => expected[i],
            });
            let case = case.kernel(&kernel).grid([rows.len()]).block([block]);
            case.input(&tabulate(threads, |i| mask(lane(i)).unwrap_or(0)))
                .input(&values)
                .inout(&wrong, &expected)
        });
    }
}

/// A warp's values for each block.
fn rows<T: Element>() -> Vec<Vec<T>> {
    let (edges, any) = (T::edges(), random::<T>(4 * 32));
    let mut rows = Vec::from_iter(any.chunks(32).map(<[T]>::to_vec));
    // Edge cases come in pairs that differ in sign, such as the zeros.
    for pair in edges.chunks(2) {
        rows.push(vec![pair[1]; 32]);
        rows.push(tabulate(32, |lane| pair[usize::from(lane % 5 == 3)]));
    }
    rows.push(tabulate(32, |lane| edges[lane % edges.len()]));
    // Values that differ only in one lane and the upper half, and floats whose sum depends on the order.
    rows.push(tabulate(32, |lane| T::with_bits(u64::from(lane == 31) << (8 * T::TYPE.size - 2))));
    rows.push(tabulate(32, |lane| T::whole(((lane * lane * 37) % 3001) as i64 - 1500)));
    rows.push(tabulate(32, |lane| T::whole((lane as i64 * 7 % 11 - 5) << (lane * 13 % 60))));
    rows
}

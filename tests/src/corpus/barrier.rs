//! Barriers of a warp, a block and the grid.

use crate::harness::{Case, Module, random, tabulate};

/// What a thread does at a counting barrier.
const RETURNS: i8 = 0;
const NO: i8 = 1;
const YES: i8 = 2;

/// One for each block.
const VOTES: [fn(usize) -> i8; 8] = [
    |_| YES,
    |_| NO,
    |t| if t % 3 == 0 { YES } else { NO },
    |t| if t == 32 { NO } else { YES },
    |t| if t % 5 == 0 { RETURNS } else { YES },
    |t| if t < 32 { RETURNS } else { NO },
    |t| if t == 7 { YES } else { RETURNS },
    |t| (t * t / 7 % 3) as i8,
];

pub fn modules() -> [Module; 2] {
    [block(), grid()]
}

fn block() -> Module {
    let mut module = Module::new("barrier::block", include_str!("barrier.mlir"));
    for threads in [1, 33, 100, 1024] {
        module.case(format!("counting_{threads}"), move |case| {
            let votes = tabulate(VOTES.len() * threads, |i| VOTES[i / threads](i % threads));
            let tally = |block: &[i8], vote| block.iter().filter(|&&cast| cast == vote).count() as i32;
            let tallies =
                Vec::from_iter(votes.chunks(threads).map(|block| (tally(block, YES), tally(block, NO))));
            let expected = tabulate(votes.len(), |i| match tallies[i / threads] {
                _ if votes[i] == RETURNS => [-1; 3],
                (yes, no) => [yes, i32::from(no == 0), i32::from(yes > 0)],
            });
            let case = case.kernel("counting").grid([VOTES.len()]).block([threads]).input(&votes);
            case.inout(&vec![-1; 3 * votes.len()], expected.as_flattened()).shape([votes.len(), 3])
        });
    }
    module.case("counting_barriers_order_memory", |case| {
        let x = random::<i32>(96);
        case.block([96]).inout(&x, &tabulate(96, |t| x[(t + 3 * 37) % 96]))
    });
    module.case("threads_leave_round_by_round", |case| {
        case.block([70]).output(&tabulate(70, |t| (0..t as i32).map(|round| 69 - round).sum::<i32>()))
    });
    module.case("global_memory_is_not_cached_across_a_barrier", |case| {
        let x = random::<i32>(96);
        let step = |x: Vec<i32>, _| tabulate(96, |t| x[t].wrapping_add(x[(t + 37) % 96]));
        case.block([96]).scalar(5i64).inout(&x, &(0..5).fold(x.clone(), step))
    });
    module.case("barriers_in_both_arms", |case| {
        let x = random::<i32>(4 * 96);
        let expected = tabulate(4 * 96, |i| x[i / 96 * 96 + (i % 96 + [37, 5][i / 96 % 2]) % 96]);
        case.grid([4]).block([96]).inout(&x, &expected)
    });
    for (name, threads, width) in [("whole", 64, 32), ("partial", 45, 32), ("quarters", 64, 8)] {
        module.case(format!("warp_synchronous_scan_{name}"), move |case| {
            let x = random::<i32>(threads);
            let sums =
                tabulate(threads, |t| x[t / width * width..=t].iter().fold(0, |a, b| b.wrapping_add(a)));
            let masks = tabulate(threads, |t| u32::MAX >> (32 - width) << (t % 32 / width * width));
            let case = case.kernel("warp_synchronous_scan").block([threads]).scalar(width as i64);
            case.input(&masks).inout(&x, &sums)
        });
    }
    module.case("sync_warp_meets_across_arms", |case| {
        let x = random::<i32>(24);
        case.block([32]).input(&x).output(&tabulate(24, |lane| x[lane ^ 1]))
    });
    module.case("last_block_sums", |case| {
        let x = random::<i32>(7 * 64);
        let total = x.iter().fold(0, |sum, x| x.wrapping_add(sum));
        let case = case.grid([7]).block([64]).input(&x).output(&x);
        case.inout(&[0], &[7]).shape([]).output(&[total]).shape([])
    });
    module.case("nanosleep_ends", |case| {
        case.block([4]).input(&[0, 100, 1_000_000, u32::MAX]).output(&[true; 4])
    });
    module
}

fn grid() -> Module {
    let mut module = Module::new("barrier::grid", include_str!("grid.mlir"));
    for (name, blocks, threads, length) in
        [("one_block", 1, 64, 64), ("blocks", 7, 96, 672), ("returned", 5, 100, 403)]
    {
        module.case(name, move |case| {
            let x = random::<i32>(length);
            let step = |x: Vec<i32>, _| tabulate(length, |i| x[i].wrapping_add(x[(i + 101) % length]));
            let case = case.kernel("mix").grid([blocks]).block([threads]).scalar(6i64).scalar(-1i64);
            case.inout(&x, &(0..6).fold(x.clone(), step))
        });
    }
    module.case("three_dimensions", |case| {
        case.grid([2, 3, 2])
            .block([4, 3, 5])
            .inout(&[0], &[720])
            .shape([])
            .inout(&[0], &[720 * 720])
            .shape([])
    });
    module.case("failed_assertion_ends_the_wait", |case| {
        let mix =
            |case: Case, failing: i64| case.kernel("mix").grid([4]).block([64]).scalar(3i64).scalar(failing);
        let failed = mix(case, 130).scratch(&[1; 256]).fails("thread 130 gives up");
        mix(failed.then("mix"), -1).inout(&[1; 256], &[8; 256])
    });
    module.case("failed_block_ends_the_wait", |case| {
        let case = case.kernel("mix").grid([4]).block([1]).scalar(3i64).scalar(2i64);
        case.scratch(&[1; 4]).fails("thread 2 gives up")
    });
    module.case("too_many_blocks", |case| {
        case.kernel("mix")
            .grid([1 << 20])
            .block([1024])
            .scalar(1i64)
            .scalar(-1i64)
            .input(&[1])
            .fails("resident")
    });
    module
}

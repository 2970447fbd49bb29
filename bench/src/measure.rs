//! Time and memory on the host, and the table that holds a time against its target.

use std::time::Instant;

use anyhow::{Context, Result};

/// What kopt's time should be, by the other's.
pub enum Target {
    AtMostTimes(f64),
    TimesFaster(f64),
}

pub fn heading() {
    println!("{:22} {:>9}  {:18} {:>9} {:>9}  target", "job", "kopt", "beside", "ms", "ratio");
}

pub fn row(job: &str, ours: f64, peer: &str, theirs: f64, target: Target) {
    let (ratio, is_met, target) = match target {
        Target::AtMostTimes(most) => {
            (ours / theirs, ours <= most * theirs, format!("at most {most}x the time"))
        }
        Target::TimesFaster(least) => {
            (theirs / ours, theirs >= least * ours, format!("at least {least}x faster"))
        }
    };
    let (ours, theirs, verdict) = (ours * 1e3, theirs * 1e3, if is_met { "met" } else { "MISSED" });
    println!("{job:22} {ours:9.2}  {peer:18} {theirs:9.2} {ratio:8.2}x  {target}: {verdict}");
}

pub fn median_seconds(repeats: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    interleaved_medians(repeats, [&mut work]).map(|[seconds]| seconds)
}

/// The jobs take turns, so that a busy spell slows them all. An untimed round takes out compilation and page faults.
pub fn interleaved_medians<const N: usize>(
    repeats: usize,
    mut jobs: [&mut dyn FnMut() -> Result<()>; N],
) -> Result<[f64; N]> {
    let mut times = [(); N].map(|()| Vec::new());
    for round in 0..=repeats {
        for (job, times) in jobs.iter_mut().zip(&mut times) {
            let start = Instant::now();
            job()?;
            times.extend((round > 0).then(|| start.elapsed()));
        }
    }
    Ok(times.map(|mut times| times.select_nth_unstable(repeats / 2).1.as_secs_f64()))
}

pub fn geometric_mean(figures: impl IntoIterator<Item = f64>) -> f64 {
    let logarithms = Vec::from_iter(figures.into_iter().map(f64::ln));
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}

/// One of the process's figures in `/proc`, such as `VmRSS`.
pub fn memory_mib(figure: &str) -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kib =
        status.lines().find_map(|line| line.strip_prefix(figure)?.strip_prefix(':')?.strip_suffix("kB"));
    Ok(kib.with_context(|| format!("Linux gives no {figure}"))?.trim().parse::<f64>()? / 1024.0)
}

//! The two readers of the library's `tracing` spans: the log that `KOPT_LOG` asks for, and `--time`.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use tracing::Subscriber;
use tracing::span::{Attributes, Id};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::report::{Failure, Result};

/// Runs `work` with both readers listening. They are not installed for good, since the process may be a host's.
pub fn observe(work: impl FnOnce(&Timings) -> Result<()>) -> Result<()> {
    let filter = match std::env::var("KOPT_LOG").unwrap_or_default().as_str() {
        "" => Targets::new(),
        text => {
            text.parse().map_err(|why| Failure::from(format!("KOPT_LOG is not a filter: {why}")).usage())?
        }
    };
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_span_events(FmtSpan::CLOSE);
    let timings = Timings::default();
    // Joined by `and_then`, both would stop at the level of the second.
    let readers = tracing_subscriber::registry()
        .with(log.with_filter(filter))
        .with(timings.clone().with_filter(LevelFilter::INFO));
    tracing::subscriber::with_default(readers, || work(&timings))
}

/// The total time in each stage, by its path of span names, in the order in which the stages began.
#[derive(Clone, Default)]
pub struct Timings(Arc<Mutex<IndexMap<Vec<&'static str>, Duration>>>);

impl Timings {
    /// A line for each stage, with inner stages indented.
    pub fn table(&self) -> String {
        let line = |(path, time): (&Vec<&str>, &Duration)| {
            row(&format!("{}{}", "  ".repeat(path.len() - 1), path[path.len() - 1]), *time)
        };
        self.stages().iter().map(line).collect()
    }

    fn stages(&self) -> MutexGuard<'_, IndexMap<Vec<&'static str>, Duration>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn row(name: &str, time: Duration) -> String {
    format!("{:10.3} ms  {name}\n", time.as_secs_f64() * 1e3)
}

/// A stage's place in the table, and when it began.
struct Began(usize, Instant);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Timings {
    fn on_new_span(&self, _: &Attributes, id: &Id, context: Context<S>) {
        let Some(span) = context.span(id) else { return };
        let mut stages = self.stages();
        let stage = stages.entry(span.scope().from_root().map(|span| span.name()).collect());
        span.extensions_mut().insert(Began(stage.index(), Instant::now()));
        stage.or_default();
    }

    fn on_close(&self, id: Id, context: Context<S>) {
        if let Some(Began(index, start)) = context.span(&id).and_then(|span| span.extensions_mut().remove()) {
            self.stages()[index] += start.elapsed();
        }
    }
}

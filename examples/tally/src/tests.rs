//! Programs run on the simulator, and the manual quotes this crate as it is.

use kopt::{Device, Result};

fn run(source: &str, inputs: &[Vec<f32>]) -> Result<Vec<Vec<f32>>> {
    // A fault goes to whichever thread waits for the device next.
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock();
    kopt::cache::set_folder(None);
    Ok(super::run(&Device::cpu(), "t.tally", source, inputs)?.into_iter().map(|(_, values)| values).collect())
}

#[test]
fn the_example_runs() {
    let outputs =
        run(include_str!("../distance.tally"), &[vec![1.0, 5.0, 3.0], vec![2.0, 2.0, 2.0]]).unwrap();
    assert_eq!(outputs, [&[-1.0, 3.0, 1.0][..], &[0.0, 3.0, 1.0], &[0.0, 1.0, 5.0], &[11.0]]);
}

#[test]
fn operators_bind_as_in_arithmetic() {
    let outputs = run("in x\n\ny = 20 - x - 2 * -sqrt(x) / (1 + abs(-3))", &[vec![4.0, 16.0]]).unwrap();
    assert_eq!(outputs, [[17.0, 6.0]]);
}

#[test]
fn a_sum_covers_any_length() {
    for length in [0, 1, 257, 300_000] {
        assert_eq!(run("in x\nn += x", &[vec![1.0; length]]).unwrap(), [[length as f32]]);
    }
}

#[test]
fn errors_point_into_the_source() {
    let cases = [
        ("in x\ny = (x + 1", "t.tally:2:11: error: expected ')'"),
        ("in x\ny = x €", "t.tally:2:7: error: expected the end of the line"),
        ("in x\ny = x + z", "t.tally:2:9: error: 'z' is not defined"),
        ("in x\nx = 1", "t.tally:2:1: error: 'x' is defined already"),
        ("in x\ny = tan(x)", "t.tally:2:5: error: 'tan' is not one of"),
        ("in x\ny = 1 + (x < 2)", "t.tally:2:12: error: expected a number"),
        ("in x\ny = if x then 1 else 2", "t.tally:2:8: error: expected a comparison"),
        ("in x\ns += x\ny = s", "t.tally:3:5: error: 's' is a sum"),
        ("in x\ny = x\nz = y[0]", "t.tally:3:5: error: only an input"),
        ("in x, y", "t.tally:1:4: error: the program has 2 inputs"),
        ("y = 1", "t.tally: error: a program needs an input"),
    ];
    for (source, expected) in cases {
        let message = run(source, &[vec![1.0]]).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn a_fault_points_into_the_source() {
    let message = run("in x\ny = x[i + 1]", &[vec![1.0, 2.0]]).unwrap_err().to_string();
    assert!(
        message.starts_with("t.tally:2:6: error: ") && message.contains("no element 2 among 2"),
        "{message}"
    );
}

/// Its excerpts are marked `rs`, which rustdoc does not run.
#[test]
fn the_walk_through_quotes_the_source() {
    let words = |text: &str| text.split_whitespace().collect::<String>();
    let source = words(concat!(include_str!("lower.rs"), include_str!("main.rs")));
    let quotes = Vec::from_iter(include_str!("../../../docs/embedding.md").split("```rs").skip(1));
    assert!(!quotes.is_empty());
    for quote in quotes.into_iter().filter_map(|rest| rest.split("```").next()) {
        assert!(source.contains(&words(quote)), "{quote}");
    }
}

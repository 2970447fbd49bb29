"""What the compiler works with: values, their types, and the tape that records code."""

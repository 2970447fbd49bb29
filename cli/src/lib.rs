//! The kopt command.

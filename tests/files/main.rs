//! The readers of tables and checkpoints, on seeded random files.

mod fuzz;
mod tables;

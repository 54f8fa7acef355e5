//! Tests that cross modules. Those of the running server are under `tests/`.

mod fuzz;
mod models;
mod planning;
mod tables;

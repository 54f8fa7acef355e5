//! Tests that cross modules. Those of the running server are under `tests/`.

mod evidence;
mod fuzz;
mod models;
mod nonlinear;
mod planning;
mod tables;

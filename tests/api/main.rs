//! The real binary, over real sockets. With `REGIMEN_TEST_POSTGRES` set, each test also runs on Postgres.

mod access;
mod asking;
mod cds;
mod characterisation;
mod charts;
mod command_line;
mod contract_model;
mod docs;
mod durability;
mod erasure;
mod evaluation;
mod evidence;
mod exclusions;
mod harness;
mod insight;
mod jobs;
mod outcome_kinds;
mod planning;
mod programs;
mod real_data;
mod recording;
mod regret;
mod releases;
mod safety_model;
mod trade_offs;
mod upkeep;
mod ward;

/// The other tests use Postgres where there is one, so this one stands in the report for their second halves.
#[test]
#[ignore = "needs REGIMEN_TEST_POSTGRES; without it, the other tests run on SQLite alone"]
fn the_tests_run_on_postgres_too() {
    assert!(harness::Database::postgres().is_some(), "REGIMEN_TEST_POSTGRES is not set");
}

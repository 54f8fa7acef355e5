use std::process::Command;

use serde_json::Value;

use crate::harness::*;

#[test]
fn the_committed_description_is_the_served_one() {
    let database = Database::sqlite();
    let served = database.serve(&[]).get("/openapi.yaml");
    assert!(served.text() == include_str!("../../openapi.yaml"), "run: cargo run -- openapi > openapi.yaml");
}

/// Runs a page's shell blocks that call the server, as one script, and returns the JSON that they print.
pub fn run_examples(page: &str, database: &Database) -> Vec<Value> {
    let server = database.serve(&[]);
    let blocks = page
        .split("```sh\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next())
        .filter(|block| block.contains("curl"));
    let script = blocks
        .collect::<String>()
        .replace("localhost:8080", &server.url)
        .replace("regimen sample", &format!("{} sample", env!("CARGO_BIN_EXE_regimen")));
    let output = Command::new("bash")
        .args(["-euo", "pipefail", "-c", &script])
        .env("no_proxy", "*")
        .current_dir(&database.folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}

#[test]
fn the_readmes_exchange_works_as_written() {
    on_each_database(|database| {
        let [first, recorded, second] = &run_examples(include_str!("../../README.md"), database)[..] else {
            panic!("three answers were expected")
        };
        assert!(first["visit"] == 1 && first["treatment"].is_string() && first["warnings"] == serde_json::json!([]));
        assert!(recorded["outcome"].is_number() && second["visit"] == 2 && second["subtypes"] != first["subtypes"]);
    });
}

#[test]
fn the_guide_leads_from_a_table_to_a_served_model() {
    let [columns, program, answer] = &run_examples(include_str!("../../docs/data.md"), &Database::sqlite())[..] else {
        panic!("three answers were expected")
    };
    assert_eq!(columns[0], serde_json::json!({"name": "patient", "type": "number"}));
    assert!(program["name"] == "pressure" && answer["model"] == program["model"] && answer["treatment"].is_string());
}

#[test]
fn the_outcomes_page_moves_the_ranking() {
    let answers = run_examples(include_str!("../../docs/outcomes.md"), &Database::sqlite());
    assert!(answers[0]["treatment"] == "venlafaxine" && answers[2]["treatment"] != "venlafaxine");
}

#[test]
fn the_hooks_page_gets_its_card() {
    let answers = run_examples(include_str!("../../docs/cds-hooks.md"), &Database::sqlite());
    assert!(text(&answers[0]["cards"][0]["summary"]).starts_with("Demonstration: Consider"));
}

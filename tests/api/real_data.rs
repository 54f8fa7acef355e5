//! Public clinical data, read from the folder in `REGIMEN_TEST_DATA`.

use std::collections::HashMap;

use regimen::maths::Moments;
use serde_json::{Value, json};

use crate::harness::*;

pub fn public_file(path: &str) -> Option<String> {
    let folder =
        std::env::var("REGIMEN_TEST_DATA").inspect_err(|_| eprintln!("skipped: REGIMEN_TEST_DATA is not set")).ok()?;
    Some(std::fs::read_to_string(format!("{folder}/{path}")).unwrap())
}

pub fn rows(table: &str, separator: u8) -> Vec<HashMap<String, String>> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .from_reader(table.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

/// Hammer et al., 1996.
#[test]
fn actg175_finds_the_trials_best_arm_and_its_means() {
    let Some(table) = public_file("actg175/ACTG175.txt") else { return };
    let features = "age,wtkg,hemo,homo,drugs,karnof,oprior,z30,zprior,preanti,race,gender,str2,strat,symptom,cd40,cd80";
    let database = Database::sqlite();
    let server = database.serve(&[]);
    server.serve_table(
        "actg",
        &format!("patient=pidnum&treatment=arms&outcome=cd420&goal=maximize&features={features}"),
        table.clone(),
    );
    let (mut means, mut first_is_arm_1) = ([Moments::default(); 4], Moments::default());
    for row in rows(&table, b' ') {
        let context: HashMap<_, f64> = features.split(',').map(|name| (name, row[name].parse().unwrap())).collect();
        let answer = server.post("/v1/programs/actg/recommendations", json!({"context": context})).expect(200);
        first_is_arm_1.add(f64::from(answer["options"][0]["treatment"] == "1"));
        (0..4).for_each(|arm| means[arm].add(number(&option(&answer, &arm.to_string())["expected_outcome"])));
    }
    let means = means.map(|moments| moments.mean);
    eprintln!("arm 1 first for {:.3}; means {means:.1?}", first_is_arm_1.mean);
    assert!(first_is_arm_1.mean >= 0.9);
    assert!(means.iter().zip([336.14, 403.17, 372.04, 374.32]).all(|(mean, trial)| (mean - trial).abs() < 15.0));
}

/// Vetter et al., 2025.
#[test]
fn asip_claims_nothing_on_average_and_finds_its_responder() {
    let Some(table) = public_file("asip/ASIP_data_Nof1_BB.csv") else { return };
    let others: Vec<&str> = table.lines().filter(|line| !line.starts_with("P_16,")).collect();
    let query = "patient=manuscript_ID&time=current_day_of_study&treatment=intervention_period&outcome=survey1_question1_response&goal=minimize";
    let mut own: Vec<_> = rows(&table, b',').into_iter().filter(|row| row["manuscript_ID"] == "P_16").collect();
    own.sort_by_key(|row| row["current_day_of_study"].parse::<u32>().unwrap());
    let database = Database::sqlite();
    let server = database.serve(&[]);
    for features in [vec![], vec!["weekday", "dem_sex_birth", "stress_group"]] {
        let program = format!("asip{}", features.len());
        let result =
            server.serve_table(&program, &format!("{query}&features={}", features.join(",")), others.join("\n"));
        assert!(
            list(&result["effects"]).iter().all(|effect| number(&effect["low"]) < 0.0 && number(&effect["high"]) > 0.0)
        );

        let context = |row: &HashMap<String, String>| -> Value {
            features.iter().map(|&name| (name, row[name].clone())).collect()
        };
        let visit = |row| json!({"context": context(row), "treatment": row["intervention_period"], "outcome": row["survey1_question1_response"].parse::<f64>().unwrap()});
        let patients = format!("/v1/programs/{program}/patients");
        server.put(&format!("{patients}/P_16/visits"), own.iter().map(visit).collect()).expect(200);
        let [new, responder] = ["new", "P_16"].map(|patient| {
            let answer = server
                .post(&format!("{patients}/{patient}/recommendations"), json!({"context": context(&own[0])}))
                .expect(201);
            number(&option(&answer, "1")["probability_best"])
        });
        eprintln!("period 1 is best: {new} for a new patient, {responder} for P_16");
        assert!((0.1..=0.9).contains(&new) && responder >= 0.85);
    }
}

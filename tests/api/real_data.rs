//! Public clinical data, read from the folder in `REGIMEN_TEST_DATA`.

use std::collections::{BTreeMap, HashMap, HashSet};

use regimen::unstable::Moments;
use serde_json::{Value, json};

use crate::harness::*;

pub fn public_file(path: &str) -> String {
    String::from_utf8(public_bytes(path)).unwrap()
}

pub fn public_bytes(path: &str) -> Vec<u8> {
    let folder = std::env::var("REGIMEN_TEST_DATA").expect("REGIMEN_TEST_DATA is not set");
    std::fs::read(format!("{folder}/{path}")).unwrap()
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
#[ignore = "needs REGIMEN_TEST_DATA"]
fn actg175_finds_the_trials_best_arm_and_its_means() {
    let table = public_file("actg175/ACTG175.txt");
    let features = "age,wtkg,hemo,homo,drugs,karnof,oprior,z30,zprior,preanti,race,gender,str2,strat,symptom,cd40,cd80";
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let card = server.serve_table(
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
    assert!(
        first_is_arm_1.mean >= 0.9
            && card["treatments_differ"] == true
            && card["assignment"]["design"] == "looks_randomised"
    );
    assert!(means.iter().zip([336.14, 403.17, 372.04, 374.32]).all(|(mean, trial)| (mean - trial).abs() < 15.0));
}

/// Vetter et al., 2025.
#[test]
#[ignore = "needs REGIMEN_TEST_DATA"]
fn asip_claims_nothing_on_average_and_finds_its_responder() {
    let table = public_file("asip/ASIP_data_Nof1_BB.csv");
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

        assert!(
            server
                .get(text(&result["report"]))
                .text()
                .contains("no clear difference between the treatments on average")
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

/// Jones and Kenward's crossover trial, whose raw means are 107.2, 109.4 and 101.9.
#[test]
#[ignore = "needs REGIMEN_TEST_DATA"]
fn arterial_ranks_its_treatments_as_the_trial_does() {
    let table = public_file("arterial/Arterial.csv");
    let database = Database::sqlite();
    let server = database.serve(&[]);
    server.serve_table(
        "arterial",
        "patient=Subject&time=Period&time=Time&treatment=Treatment&outcome=Pressure&goal=minimize&features=",
        table,
    );
    let answer = server.post("/v1/programs/arterial/recommendations", json!({})).expect(200);
    assert_eq!(list(&answer["options"]).iter().map(|option| text(&option["treatment"])).collect::<String>(), "CAB");
    for (treatment, mean) in [("A", 107.18), ("B", 109.44), ("C", 101.94)] {
        let interval = &option(&answer, treatment)["interval"];
        eprintln!("{treatment}: {}", option(&answer, treatment)["expected_outcome"]);
        assert!((number(&interval[0])..number(&interval[1])).contains(&mean));
    }
}

/// Goldman et al., 1996.
#[test]
#[ignore = "needs REGIMEN_TEST_DATA"]
fn aids_takes_each_count_as_the_outcome_of_the_visit_before() {
    let table = public_file("aids/aids.csv");
    let query = "patient=patient&time=obstime&time_unit=months&treatment=drug&outcome=CD4&outcome_at=next_visit&goal=maximize&features=gender,prevOI,AZT";
    let database = Database::sqlite();
    let card = database.serve(&[]).serve_table("aids", query, table);
    assert!(card["patients"] == 467 && card["visits"] == 1_405);
    assert_eq!(list(&card["support"]).iter().map(number).sum::<f64>(), 1_405.0 - 467.0);
    assert!(number(&card["held_out"]["log_loss"]) < number(&card["baseline"]["log_loss"]));
}

/// A visit is a week on study medication. Its treatment is the drug, and whether the highest dose that week was a
/// usual maintenance dose. Its outcome is whether a urine test in the week after found opioids.
fn weekly_ctn0094() -> String {
    let table = |name: &str| rows(&public_file(&format!("ctn0094/{name}.csv")), b',');
    let week =
        |row: &HashMap<String, String>| Some((row["who"].clone(), row["when"].parse::<i64>().ok()?.div_euclid(7)));
    let people: HashMap<_, _> = table("demographics").into_iter().map(|row| (row["who"].clone(), row)).collect();
    let arms: HashMap<_, _> = table("randomization")
        .into_iter()
        .filter(|row| row["which"] == "1")
        .map(|row| (row["who"].clone(), row["treatment"].clone()))
        .collect();
    let tested: HashSet<_> = table("uds_temp").iter().filter_map(week).collect();
    let found: HashSet<_> = table("uds").iter().filter(|row| row["what"] == "Opioid").filter_map(week).collect();
    let mut doses = BTreeMap::<_, f64>::new();
    for (week, amount) in table("treatment").iter().filter_map(|row| week(row).zip(row["amount"].parse::<f64>().ok())) {
        doses.entry(week).and_modify(|most| *most = most.max(amount)).or_insert(amount);
    }
    let visit = |((who, week), dose): ((String, i64), f64)| {
        let treatment = match arms.get(&who)?.as_str() {
            "Methadone" => ["methadone low", "methadone full"][usize::from(dose >= 60.0)],
            "Inpatient NR-NTX" => "naltrexone",
            _ => ["buprenorphine low", "buprenorphine full"][usize::from(dose >= 16.0)],
        };
        let (next, person) = ((who.clone(), week + 1), people.get(&who)?);
        let opioids = if found.contains(&next) {
            "yes"
        } else if tested.contains(&next) {
            "no"
        } else {
            ""
        };
        Some(format!(
            "{who},{week},{week},{treatment},{opioids},{},{},{}\n",
            person["age"], person["is_male"], person["is_living_stable"]
        ))
    };
    "who,time,week,treatment,opioids,age,is_male,is_living_stable\n".to_owned()
        + &doses.into_iter().filter_map(visit).collect::<String>()
}

/// NIDA's trials, as Balise et al. harmonised them.
#[test]
#[ignore = "needs REGIMEN_TEST_DATA"]
fn ctn0094_is_predicted_no_worse_than_by_a_logistic_regression() {
    let table = weekly_ctn0094();
    let query = "patient=who&time=time&time_unit=weeks&treatment=treatment&outcome=opioids&goal=minimize&features=week,age,is_male,is_living_stable";
    let database = Database::sqlite();
    let card = database.serve(&[]).serve_table("ctn", query, table);
    eprintln!("{} visits: {} against {}", card["visits"], card["held_out"], card["baseline"]);
    assert!(number(&card["held_out"]["log_loss"]) <= number(&card["baseline"]["log_loss"]));
    assert!(number(&card["visits"]) > 20_000.0 && card["assignment"]["design"] == "observational");
}

//! Counts, scales and times to an event, from a table to a chart.

use rand::RngExt;
use regimen::unstable::{Moments, Random, random};
use serde_json::{Value, json};

use crate::harness::*;
use crate::real_data::{public_file, rows};

/// Patients with a feature x from 0 to 1, in arms a and b by turns. `cells` gives the outcomes' cells.
pub fn table(header: &str, patients: usize, cells: impl Fn(f64, bool, &mut Random) -> String) -> String {
    let random = &mut random(5, 0);
    let mut row = |patient: usize| {
        let (x, is_b) = (random.random::<f64>(), patient % 2 == 1);
        format!("{x:.3},{},{}\n", if is_b { "b" } else { "a" }, cells(x, is_b, random))
    };
    (0..patients).fold(format!("x,arm,{header}\n"), |table, patient| table + &row(patient))
}

pub const ROLES: &str = "treatment=arm&features=x";

pub fn exponential(rate: f64, random: &mut Random) -> f64 {
    -(1.0 - random.random::<f64>()).ln() / rate
}

/// Arm b halves the hazard, and is censored four times as fast.
fn follow_ups(patients: usize) -> String {
    table("time,status", patients, |x, is_b, random| {
        let [event, leaving] = if is_b { [0.5, 0.8] } else { [1.0, 0.2] };
        let [event, leaving] = [event * (0.5 + x), leaving].map(|rate| 100.0 * exponential(rate, random));
        format!("{:.2},{}", event.min(leaving), u8::from(event < leaving))
    })
}

#[test]
fn a_censored_time_is_not_taken_for_an_event() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let query = format!("{ROLES}&outcome=time&goal=maximize");
    let upload = |more: &str, table: String| server.upload(&format!("/admin/datasets?{query}{more}"), table);
    upload("", follow_ups(50)).refused(422, "ambiguous_outcome", "status");
    assert_eq!(upload("&outcome_type=number", follow_ups(50)).expect(201)["outcome"]["type"], "number");
    upload("&event=status&feature=status", follow_ups(50)).refused(422, "leaking_feature", "status");
    upload("&event=status&event_horizon=1e6", follow_ups(50)).refused(422, "invalid_parameter", "event_horizon");
    upload("&event=status", follow_ups(50) + "0.5,a,,1\n").refused(422, "missing_time", "row 52");
    upload("&event=status", follow_ups(50) + "0.5,a,-3,1\n").refused(422, "invalid_outcome", "row 52");
    let blanks = || follow_ups(50).replace(",0\n", ",\n");
    upload("", blanks()).refused(422, "ambiguous_outcome", "status");
    upload("&event=status", blanks()).refused(422, "invalid_outcome", "censored");
    let coded = || follow_ups(50).replace(",1\n", ",2\n").replace(",0\n", ",1\n");
    upload("&event=status", coded()).refused(422, "invalid_outcome", "positive");
    let [plain, coded] = [upload("&event=status", follow_ups(50)), upload("&event=status&positive=2", coded())];
    let plain = plain.expect(201);
    assert_eq!(plain["outcome"], coded.expect(201)["outcome"]);
    let by_kds = server.post("/admin/train", json!({"dataset": plain["id"], "method": "kds"}));
    by_kds.refused(422, "unsupported_outcome", "kds");

    let query = format!("{query}&event=status&event_horizon=100");
    let card = server.serve_table("time", &query, follow_ups(2_000));
    let [mean, risk] = [|rate: f64| 100.0 * (1.0 - (-rate).exp()) / rate, |rate: f64| 1.0 - (-rate).exp()];
    let over_x = |of: fn(f64) -> f64, rate: f64| {
        (0..100).map(|x| of(rate * (0.505 + f64::from(x) / 100.0)) / 100.0).sum::<f64>()
    };
    for (name, of) in [("contrasts", mean), ("risk_contrasts", risk)] {
        let ([low, high], truth) =
            (["low", "high"].map(|end| number(&card[name][0][end])), over_x(of, 0.5) - over_x(of, 1.0));
        assert!(low < truth && truth < high && low * high > 0.0, "{truth}: {}", card[name]);
    }
    assert!(server.get(text(&card["report"])).text().contains("Survival"));
    let answer = server.post("/v1/programs/time/recommendations", json!({"context": {"x": 0.5}})).expect(200);
    assert_eq!(answer["options"][0]["treatment"], "b");
    for (arm, rate) in [("a", 1.0), ("b", 0.5)] {
        let option = option(&answer, arm);
        assert!((number(&option["expected_outcome"]) - mean(rate)).abs() < 4.0, "{option}");
        assert!((number(&option["risk"]) - risk(rate)).abs() < 0.06, "{option}");
    }
    let dataset = server.upload(&format!("/admin/datasets?{query}"), follow_ups(2_000)).expect(201);
    let evaluation = server.run_job("evaluate", json!({"dataset": dataset["id"], "policy": {"always": "b"}}));
    assert!((number(&evaluation["estimates"]["wdr"]["value"]) - over_x(mean, 0.5)).abs() < 3.0, "{evaluation}");
}

#[test]
fn a_time_and_its_event_are_recorded_corrected_and_trained_on() {
    on_each_server(|server| {
        server.serve_table("time", &format!("{ROLES}&outcome=time&goal=maximize&event=status"), follow_ups(60));
        let patient = "/v1/programs/time/patients/p";
        let asked = server.post(&format!("{patient}/recommendations"), json!({})).expect(201);
        let patch = |body| server.patch(&format!("{patient}/visits/1"), body);
        patch(json!({"treatment": "a", "event": true})).refused(422, "missing_time", "event");
        patch(json!({"treatment": "a", "outcome": -1})).refused(422, "invalid_outcome", "negative");
        assert!(server.get(patient).json["visits"][0]["treatment"].is_null());
        assert!(patch(json!({"treatment": "a", "outcome": 0})).expect(200)["event"].is_null());
        assert_eq!(patch(json!({"event": false})).expect(200)["event"], false);
        // Censored at once, the patient has told nothing against the prediction.
        let outcomes = || server.get("/admin/programs/time/monitoring").expect(200)["outcomes"].clone();
        assert!((number(&outcomes()["observed"]) - number(&option(&asked, "a")["expected_outcome"])).abs() < 0.01);
        patch(json!({"outcome": 7, "event": true})).expect(200);
        assert_eq!(outcomes()["observed"], 7.0);
        let visits = server.get(patient).json["visits"].clone();
        assert_eq!(server.replace_history(patient, visits.clone()).expect(200)["visits"][0]["event"], true);
        assert!(patch(json!({"outcome": null})).expect(200)["event"].is_null());

        let after = |history| server.post("/v1/programs/time/recommendations", json!({"history": history})).expect(200);
        let uninformative = json!([{"treatment": "a", "outcome": 0, "event": false}]);
        assert_eq!(after(uninformative)["options"], after(json!([{"treatment": "a"}]))["options"]);

        for number in 0..12 {
            let visit = json!({"treatment": (["a", "b"][number % 2]), "outcome": 1 + number, "event": number % 3 == 0});
            server.put(&format!("/v1/programs/time/patients/q{number}/visits"), json!({"visits": [visit]})).expect(200);
        }
        let model = server.run_job("train", json!({"program": "time"}))["model"].clone();
        let outcome = &server.get(&format!("/admin/models/{}", text(&model))).json["schema"]["outcome"];
        // Kaplan and Meier: events at 1, 4, 7 and 10, with 12, 9, 6 and 3 at risk.
        assert!((number(&outcome["survival"][40]) - 11.0 / 12.0 * 8.0 / 9.0 * 5.0 / 6.0 * 2.0 / 3.0).abs() < 1e-4);
    });
}

#[test]
fn a_count_is_found_and_never_expected_to_be_negative() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    // Geometric, with a mean of exp(4 x − 1.5), which arm b halves.
    let mean = |x: f64, is_b: bool| (4.0 * x - 1.5).exp() * if is_b { 0.5 } else { 1.0 };
    let counts =
        || table("fits", 600, |x, is_b, random| exponential(mean(x, is_b).recip().ln_1p(), random).floor().to_string());
    let query = format!("{ROLES}&outcome=fits&goal=minimize");
    let card = server.serve_table("found", &query, counts());
    let ratio = &card["contrasts"][0]["ratio"];
    assert!(number(&ratio["low"]) < 0.5 && 0.5 < number(&ratio["high"]) && number(&ratio["high"]) < 1.0, "{ratio}");
    assert_eq!(server.get("/v1/programs/found").json["outcome"]["type"], "count");
    for x in [0.05, 0.9] {
        let answer = server.post("/v1/programs/found/recommendations", json!({"context": {"x": x}})).expect(200);
        let option = option(&answer, "a");
        assert!((number(&option["expected_outcome"]) / mean(x, false)).ln().abs() < 0.6, "{option}");
        assert!(number(&option["interval"][0]) > 0.0);
    }
    let forecast = server.post("/v1/programs/found/patients/p/forecasts", json!({"plans": [["a"]]})).expect(200);
    let interval = &forecast["forecasts"][0]["steps"][0]["interval"];
    assert!(interval[0] == 0.0 && number(&interval[1]).fract() == 0.0, "{interval}");

    let declared = format!("{query}&outcome_type=count");
    server.upload(&format!("/admin/datasets?{declared}"), counts() + "0.5,a,-1\n").refused(
        422,
        "invalid_outcome",
        "row 602",
    );
    server.serve_table("declared", &declared, counts().lines().take(60).collect::<Vec<_>>().join("\n"));
    let enter = |program: &str, outcome: f64| {
        server
            .put(&format!("/v1/programs/{program}/patients/p/visits"), json!([{"treatment": "a", "outcome": outcome}]))
    };
    enter("found", 2.5).expect(200);
    [2.5, -1.0].into_iter().for_each(|outcome| enter("declared", outcome).refused(422, "invalid_outcome", "count"));
}

#[test]
fn a_scale_gives_the_chance_of_each_level() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let levels = ["none", "mild", "severe"];
    // Arm a has each level equally often, and arm b has none half of the time and severe a sixth.
    let pain = || {
        table("pain", 400, |_, is_b, random| {
            levels[if is_b { [0, 0, 0, 1, 1, 2] } else { [0, 0, 1, 1, 2, 2] }[random.random_range(0..6)]].to_owned()
        })
    };
    let query = format!("{ROLES}&outcome=pain&goal=minimize");
    server.upload(&format!("/admin/datasets?{query}"), pain()).refused(422, "invalid_outcome", "levels");
    server.upload(&format!("/admin/datasets?{query}&levels=none,mild"), pain()).refused(422, "unknown_level", "severe");
    let found = |query: &str, table: String| server.upload(&format!("/admin/datasets?{query}"), table).expect(201);
    let signs = found(&format!("{query}&levels=-,mild,severe"), pain().replace("none", "-"));
    assert_eq!(signs["warnings"], json!([]));
    let grades = table("pain", 400, |_, _, random| exponential(1.2, random).floor().min(4.0).to_string());
    assert_eq!(found(&query, grades)["outcome"]["type"], "ordinal");
    server.serve_table("pain", &format!("{query}&levels=None,mild,severe"), pain());
    let patient = "/v1/programs/pain/patients/p";
    let answer = server.post(&format!("{patient}/recommendations"), json!({"context": {"x": 0.5}})).expect(201);
    for (arm, sixths) in [("a", [2.0, 2.0, 2.0]), ("b", [3.0, 2.0, 1.0])] {
        let chances = Vec::from_iter(list(&option(&answer, arm)["level_probabilities"]).iter().map(number));
        assert!(chances.iter().zip(sixths).all(|(chance, sixths)| (chance - sixths / 6.0).abs() < 0.08), "{answer}");
        let mean = chances[0] + 2.0 * chances[1] + 3.0 * chances[2];
        assert!((mean - number(&option(&answer, arm)["expected_outcome"])).abs() < 1e-4);
    }
    let record =
        |outcome: &str| server.patch(&format!("{patient}/visits/1"), json!({"treatment": "a", "outcome": outcome}));
    record("awful").refused(422, "unknown_level", "severe");
    assert_eq!(record("MILD").expect(200)["outcome"], "mild");
}

/// Where a standard analysis gives [value, low, high]: within one standard error of it.
fn assert_agrees(contrast: &Value, [value, low, high]: [f64; 3]) {
    eprintln!("{contrast}");
    assert!((number(&contrast["value"]) - value).abs() < (high - low) / 3.92, "{contrast} is not {value}");
}

#[test]
#[ignore = "needs REGIMEN_TEST_DATA"]
fn real_times_counts_and_scales_get_their_standard_answers() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let trial = |name: &str| public_file(&format!("trials/{name}.csv"));
    let of = |contrasts: &Value, treatment: &str| {
        list(contrasts).iter().find(|it| it["treatment"] == treatment).unwrap().clone()
    };

    let deaths =
        Vec::from_iter(trial("colon").lines().filter(|line| !line.ends_with(",1")).map(str::to_owned)).join("\n");
    let query = "treatment=rx&outcome=time&event=status&event_horizon=1826&goal=maximize&features=sex,age,obstruct,nodes,extent";
    let card = server.serve_table("colon", query, deaths);
    assert_agrees(&of(&card["contrasts"], "Lev+5FU"), [111.0, 21.0, 202.0]);
    assert_agrees(&of(&card["risk_contrasts"], "Lev+5FU"), [-0.108, -0.186, -0.03]);

    let features = ["age", "meno", "grade", "nodes", "pgr", "er", "chemo"];
    let query = format!(
        "treatment=hormon&outcome=dtime&event=death&event_horizon=2555&goal=maximize&features=size,{}",
        features.join(",")
    );
    let card = server.serve_table("rotterdam", &query, trial("rotterdam"));
    assert!(number(&card["contrasts"][0]["value"]) > 0.0, "{}", card["contrasts"]);
    let advises_it = |row: &std::collections::HashMap<String, String>| {
        let mut context = json!({"size": row["size"]});
        features.iter().for_each(|&name| context[name] = row[name].parse::<f64>().unwrap().into());
        let answer = server.post("/v1/programs/rotterdam/recommendations", json!({"context": context})).expect(200);
        f64::from(answer["options"][0]["treatment"] == "1")
    };
    let treated = rows(&trial("rotterdam"), b',').into_iter().filter(|row| row["hormon"] == "1");
    assert!(treated.map(|row| advises_it(&row)).collect::<Moments>().mean > 0.7);

    let query = "patient=subject&time=period&treatment=treatment&outcome=seizure.rate&goal=minimize&features=base,age";
    let card = server.serve_table("epilepsy", query, trial("epilepsy"));
    assert_agrees(&card["contrasts"][0]["ratio"], [0.97, 0.67, 1.41]);
    let answer =
        server.post("/v1/programs/epilepsy/recommendations", json!({"context": {"base": 6, "age": 22}})).expect(200);
    assert!(
        list(&answer["options"]).iter().all(|it| (0.5..4.0).contains(&number(&it["expected_outcome"]))),
        "{answer}"
    );
    // A patient whose own counts are far above such patients' is believed.
    let context = json!({"base": 6, "age": 22});
    let history = vec![json!({"context": context, "treatment": "placebo", "outcome": 20}); 12];
    let answer = server
        .post("/v1/programs/epilepsy/recommendations", json!({"context": context, "history": history}))
        .expect(200);
    assert!((12.0..28.0).contains(&number(&option(&answer, "placebo")["expected_outcome"])), "{answer}");

    let card = server.serve_table(
        "strep",
        "treatment=arm&outcome=radiologic_6m&goal=maximize&features=gender",
        trial("strep_tb"),
    );
    assert_agrees(&card["contrasts"][0], [1.54, 0.88, 2.19]);
}

use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn one_seed_gives_one_checkpoint_on_any_number_of_cores_and_over_http() {
    let database = Database::sqlite();
    let (server, table) = (
        database.serve(&[]),
        database.run("sample --simulator hypertension --patients 400 --missing-features 0.1").stdout,
    );
    std::fs::write(database.folder.path().join("visits.csv"), &table).unwrap();
    let meaning =
        "patient=patient&time=visit&treatment=treatment&outcome=systolic&goal=minimize&features=age,smoker,egfr,pulse";
    let dataset = server.upload(&format!("/admin/datasets?{meaning}"), table).expect(201)["id"].clone();
    for (flags, mut job) in [
        ("--latent=mixture", json!({})),
        ("--latent=continuous --max-epochs=2", json!({"latent": "continuous", "max_epochs": 2})),
    ] {
        let train = |seed: u64, cores: &str| {
            let arguments = format!("train visits.csv --{} {flags} --seed={seed}", meaning.replace('&', " --"));
            let output =
                database.command().args(arguments.split(' ')).env("RAYON_NUM_THREADS", cores).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            serde_json::from_slice::<Value>(&output.stdout).unwrap()["model"].clone()
        };
        (job["dataset"], job["seed"]) = (dataset.clone(), json!(3));
        let model = server.run_job("train", job)["model"].clone();
        assert_eq!([train(3, "1"), train(3, "5")], [model.clone(), model.clone()]);
        assert_ne!(train(4, "2"), model);
    }
}

#[test]
fn a_simulation_is_the_same_on_any_number_of_cores() {
    let database = Database::sqlite();
    let arguments = format!(
        "simulate --simulator alzheimer_own --patients 70 --rounds 9 --model {}/models/alzheimer.safetensors",
        env!("CARGO_MANIFEST_DIR")
    );
    let [one, many] = ["1", "5"]
        .map(|cores| database.command().args(arguments.split(' ')).env("RAYON_NUM_THREADS", cores).output().unwrap());
    assert!(one.status.success() && one.stdout == many.stdout);
    assert!(database.folder.path().join("simulation/report.html").exists());
}

#[test]
fn the_thesis_is_redrawn_and_an_interrupted_run_resumes() {
    let database = Database::sqlite();
    let figures = database.folder.path().join("figures");
    let draw = || {
        let output = database.run("reproduce thesis --quick");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        (std::fs::read_to_string(figures.join("thesis.html")).unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    let (page, _) = draw();
    assert!((1..=8).all(|figure| page.contains(&format!("Figure 4.{figure}"))));
    std::fs::remove_file(figures.join("quick-steps/alzheimer-0-discrete-10.safetensors")).unwrap();
    assert_eq!(draw(), (page, "made alzheimer-0-discrete-10.safetensors\n".to_owned()));
}

#[test]
fn the_kds_paper_is_redrawn() {
    let database = Database::sqlite();
    let output = database.run("reproduce kds --quick");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let page = std::fs::read_to_string(database.folder.path().join("figures/kds.html")).unwrap();
    assert!(
        ["Table 1", "Table 2", "Figures 1a and 2a", "Figure 1c", "φ against"].iter().all(|part| page.contains(part))
    );
}

#[cfg(unix)]
#[test]
fn only_its_owner_may_read_a_checkpoint_that_holds_visits() {
    use std::os::unix::fs::MetadataExt;
    let database = Database::sqlite();
    let table = database.run("sample --simulator hypertension --patients 30").stdout;
    std::fs::write(database.folder.path().join("visits.csv"), table).unwrap();
    let mode = |method| {
        let columns = "--patient patient --treatment treatment --outcome systolic --goal minimize --features age";
        assert!(database.run(&format!("train visits.csv {columns} --method {method}")).status.success());
        database.folder.path().join("model.safetensors").metadata().unwrap().mode() & 0o777
    };
    assert_eq!(["pomdp", "kernel"].map(mode), [0o644, 0o600]);
}

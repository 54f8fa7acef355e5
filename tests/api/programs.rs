use serde_json::json;

use crate::harness::*;

const PROGRAM: &str = "/admin/programs/alzheimer";

#[test]
fn a_switch_and_a_rollback_change_the_answers_and_lose_nothing() {
    on_each_server(|server| {
        server.treat("p", &history(5));
        let before = server.ask("p", json!({})).expect(201);
        let model = server.small_model("alzheimer_six");
        assert_eq!(server.ask("p", json!({})).expect(200), before, "training changed what is served");
        server.put(PROGRAM, json!({"model": model})).expect(200);
        let switched = server.ask("p", json!({})).expect(201);
        assert_eq!(
            switched["options"],
            server.post("/v1/programs/alzheimer/recommendations", json!({"history": history(5)})).json["options"]
        );
        assert_eq!(switched["model"], model);
        server.put(PROGRAM, json!({"model": before["model"]})).expect(200);
        let restored = server.ask("p", json!({})).expect(201);
        assert_eq!((&restored["options"], &restored["treatment"]), (&before["options"], &before["treatment"]));
    });
}

#[test]
fn a_program_with_patients_refuses_a_model_that_does_not_fit() {
    on_each_database(|database| {
        let (server, table) = (database.serve(&[]), database.run("sample --simulator alzheimer --patients 100").stdout);
        let query = "patient=patient&time=visit&treatment=treatment&outcome=adas13&goal=minimize&features=tau";
        let real = server.serve_table("ward", query, table.clone())["model"].clone();
        let wider = server.serve_table("other", &format!("{query},fdg"), table.clone())["model"].clone();
        let reversed = server.serve_table("other", &query.replace("minimize", "maximize"), table)["model"].clone();
        server.ask("p", json!({})).expect(201);
        server.put(PROGRAM, json!({"model": real, "accept_changes": true})).refused(
            409,
            "incompatible_model",
            "made-up",
        );

        server.post("/v1/programs/ward/patients/p/recommendations", json!({})).expect(201);
        let ward = "/admin/programs/ward";
        server.put(ward, json!({"model": reversed, "accept_changes": true})).refused(409, "incompatible_model", "goal");
        server.put(ward, json!({"model": wider})).refused(409, "model_changes", "fdg");
        server.put(ward, json!({"model": "abc"})).refused(422, "unknown_model", "abc");
        server.put(ward, json!({"model": real, "draws": 0})).refused(422, "invalid_setting", "draws");
        assert_eq!(server.get("/v1/programs/ward").expect(200)["model"], real);
        server.put(ward, json!({"model": wider, "accept_changes": true})).expect(200);
    });
}

#[test]
fn a_treatment_without_support_is_never_offered() {
    on_each_server(|server| {
        let model = &server.get("/v1/programs/alzheimer").expect(200)["model"];
        server.put(PROGRAM, json!({"model": model, "min_support": 7_000, "selection": "greedy"})).expect(200);
        let answer = server.ask("p", json!({})).expect(201);
        assert_eq!((list(&answer["options"]).len(), &answer["probability"]), (5, &json!(1.0)));
        assert!(list(&answer["warnings"]).iter().any(|warning| warning["code"] == "low_support"));
    });
}

#[test]
fn a_checkpoint_travels_whole_or_is_refused() {
    on_each_database(|database| {
        let server = database.serve(&[]);
        let model = server.small_model("hypertension");
        let checkpoint = server.get(&format!("/admin/models/{}/checkpoint", text(&model))).bytes;

        let elsewhere = Database::sqlite();
        std::fs::write(elsewhere.folder.path().join("bp.safetensors"), &checkpoint).unwrap();
        assert_eq!(
            elsewhere.serve(&["--model", "bp=bp.safetensors"]).get("/v1/programs/bp").expect(200)["model"],
            model
        );
        assert_eq!(server.upload("/admin/models", checkpoint.clone()).expect(201)["id"], model);

        let replaced = |from: &[u8], to: &[u8]| {
            let at = checkpoint.windows(from.len()).position(|window| window == from).unwrap();
            [&checkpoint[..at], to, &checkpoint[at + from.len()..]].concat()
        };
        let not_a_number = [&checkpoint[..checkpoint.len() - 4], &f32::NAN.to_le_bytes()].concat();
        for (bytes, code, culprit) in [
            (checkpoint[..checkpoint.len() - 1].to_vec(), "invalid_checkpoint", "incomplete"),
            (b"id,drug\n1,a\n".to_vec(), "invalid_checkpoint", "safetensors header"),
            (replaced(b"\"regimen\"", b"\"pytorch\""), "invalid_checkpoint", "another program"),
            (replaced(b"\"weights\"", b"\"heights\""), "invalid_checkpoint", "no tensor weights"),
            (not_a_number, "invalid_checkpoint", "impossible number"),
            (replaced(br#"\"format\":2"#, br#"\"format\":9"#), "newer_checkpoint", "format 9"),
        ] {
            server.upload("/admin/models", bytes).refused(422, code, culprit);
        }
    });
}

#[test]
fn a_switch_keeps_the_settings_that_it_does_not_name() {
    on_each_server(|server| {
        let model = &server.get("/v1/programs/alzheimer").expect(200)["model"];
        server.put(PROGRAM, json!({"model": model, "selection": "greedy", "draws": 3, "min_support": 5})).expect(200);
        let settings = |body| {
            let program = server.put(PROGRAM, body).expect(200);
            json!([program["selection"], program["draws"], program["min_support"]])
        };
        assert_eq!(settings(json!({"model": server.small_model("alzheimer")})), json!(["greedy", 3, 5]));
        assert_eq!(settings(json!({"model": model, "draws": null})), json!(["greedy", null, 5]));
    });
}

#[test]
fn a_restart_undoes_no_rollback_and_adds_no_unwanted_demonstration() {
    on_each_database(|database| {
        let train = |seed| database.output(&format!("train --simulator hypertension --patients 60 --seed {seed}"));
        let start = || database.serve(&["--demo=false", "--model", "bp=model.safetensors"]);
        let served = |server: &Server| server.get("/v1/programs/bp").expect(200)["model"].clone();
        train(1);
        let first = served(&start());
        train(2);
        let server = start();
        assert_ne!(served(&server), first);
        server.put("/admin/programs/bp", json!({"model": first})).expect(200);
        drop(server);
        let server = start();
        assert_eq!(served(&server), first);
        assert_eq!(list(&server.get("/v1/programs").json["items"]).len(), 1);
    });
}

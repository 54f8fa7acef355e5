use serde_json::json;

use crate::harness::*;

const TOKENS: [&str; 5] =
    ["--demo", "--api-tokens", "ward:secret-of-the-ward", "--admin-tokens", "analyst:secret-of-the-analyst"];

/// Every method and path of the served description, which is generated from the route table.
fn routes(server: &Server) -> Vec<(String, String)> {
    let (description, mut path, mut routes) = (server.get("/openapi.yaml"), "", Vec::new());
    for line in
        description.text().lines().skip_while(|line| *line != "paths:").take_while(|line| *line != "components:")
    {
        match (line.len() - line.trim_start().len(), line.trim().trim_end_matches(':')) {
            (2, key) => path = key,
            (4, method) => routes.push((method.to_uppercase(), path.replace(['{', '}'], ""))),
            _ => {}
        }
    }
    routes
}

#[test]
fn every_route_needs_its_role() {
    on_each_database(|database| {
        let server = database.serve(&TOKENS);
        let routes = routes(&server);
        assert!(routes.len() >= 30);
        for (method, path) in routes {
            let status = |token: Option<&str>| {
                send(
                    token.into_iter().fold(server.request(&method, &path), |request, token| request.bearer_auth(token)),
                )
                .status
            };
            let refusals = [None, Some("wrong"), Some("secret-of-the-ward"), Some("secret-of-the-analyst")]
                .map(status)
                .map(|status| if matches!(status, 401 | 403) { status } else { 0 });
            let expected = match path.as_str() {
                "/healthz" | "/readyz" | "/caller" => [0, 0, 0, 0],
                "/v1/programs/program/patients/patient" if method == "DELETE" => [401, 401, 403, 0],
                admin if admin.starts_with("/admin") => [401, 401, 403, 0],
                _ => [401, 401, 0, 0],
            };
            assert_eq!(refusals, expected, "{method} {path}");
        }
        assert_eq!(
            [
                "/",
                "/console/main.js",
                "/docs",
                "/docs/viewer/swagger-ui.css",
                "/nowhere",
                "/consoles",
                "//admin/models"
            ]
            .map(|path| server.get(path).status),
            [200, 200, 200, 200, 401, 401, 401]
        );
    });
}

#[test]
fn the_audit_trail_says_who_did_what() {
    on_each_database(|database| {
        let server = database.serve(&TOKENS);
        let call = |token, method, path: &str, body| {
            send(server.request(method, path).bearer_auth(token).header("x-request-id", "r-1").json(&body))
        };
        let model =
            call("secret-of-the-ward", "POST", &format!("{PATIENTS}/p/recommendations"), json!({})).json["model"]
                .clone();
        call(
            "secret-of-the-ward",
            "PATCH",
            &format!("{PATIENTS}/p/visits/1"),
            json!({"treatment": "none", "outcome": 20}),
        );
        call("secret-of-the-ward", "PATCH", &format!("{PATIENTS}/p/visits/1"), json!({"outcome": 21}));
        call("secret-of-the-analyst", "GET", &format!("{PATIENTS}/p"), json!({}));
        call("secret-of-the-analyst", "PUT", "/admin/programs/alzheimer", json!({"model": model, "draws": 2}));
        call("secret-of-the-analyst", "DELETE", &format!("{PATIENTS}/p"), json!({}));
        let trail = call("secret-of-the-analyst", "GET", "/admin/audit?limit=6", json!({})).expect(200);
        let events: Vec<_> = list(&trail["items"])
            .iter()
            .rev()
            .map(|event| format!("{} {}", text(&event["actor"]), text(&event["action"])))
            .collect();
        assert_eq!(
            events,
            ["ward recommend", "ward record", "ward correct", "analyst read", "analyst activate", "analyst erase"]
        );
        assert_eq!(trail["items"][0]["request"], "r-1");
        assert!(server.log().contains("\"request\":\"r-1\"") && !database.everything().contains("secret-of-the-ward"));
    });
}

#[test]
fn without_tokens_only_this_machine_is_served() {
    let database = Database::sqlite();
    let open = database.run("serve --listen 0.0.0.0:0");
    assert!(!open.status.success() && String::from_utf8_lossy(&open.stderr).contains("without tokens"));
    let server = database.serve(&[]);
    let with = |name, value: &str| send(server.request("GET", "/v1/programs").header(name, value));
    with("host", "rebound.example").refused(403, "not_local", "Host");
    with("host", "localhost.example:80").refused(403, "not_local", "Host");
    with("origin", "http://localhost:1").refused(403, "not_local", "Origin");
    with("origin", "null").refused(403, "not_local", "Origin");
    with("x-forwarded-for", "127.0.0.1").refused(403, "not_local", "x-forwarded-for");
    assert_eq!(
        [with("origin", &server.url).status, with("host", "[::1]:8080").status, with("host", "LOCALHOST").status],
        [200; 3]
    );
}

#[test]
fn tokens_come_from_files_and_an_empty_one_opens_nothing() {
    let database = Database::sqlite();
    assert!(database.run("secrets kept").status.success());
    let token = std::fs::read_to_string(database.folder.path().join("kept/admin_tokens")).unwrap();
    assert!(database.run("secrets kept").status.success());
    let server = database.serve(&["--admin-tokens-file", "kept/admin_tokens"]);
    let programs = send(server.request("GET", "/v1/programs").bearer_auth(token.trim().split_once(':').unwrap().1));
    assert_eq!(programs.expect(200)["items"], json!([]), "with tokens, the demonstrations need --demo");

    std::fs::write(database.folder.path().join("empty"), "\n").unwrap();
    assert!(!database.run("serve --listen 127.0.0.1:0 --api-tokens-file empty").status.success());
    let nameless = database.run("serve --listen 127.0.0.1:0 --api-tokens hunter2");
    assert!(!nameless.status.success() && !String::from_utf8_lossy(&nameless.stderr).contains("hunter2"));
}

#[test]
fn only_named_origins_may_read_answers() {
    let database = Database::sqlite();
    let server = database.serve(&[&TOKENS[..], &["--cors-origins", "https://ward.example"]].concat());
    let preflight = |origin| {
        send(
            server
                .request("OPTIONS", PATIENTS)
                .header("origin", origin)
                .header("access-control-request-method", "PATCH"),
        )
    };
    assert_eq!(preflight("https://ward.example").header("access-control-allow-origin"), "https://ward.example");
    assert!(!preflight("https://other.example").headers.contains_key("access-control-allow-origin"));
}

#[test]
fn a_caller_learns_whose_token_it_is() {
    let database = Database::sqlite();
    let server = database.serve(&TOKENS);
    let with = |header: &str| send(server.request("GET", "/caller").header("authorization", header)).expect(200);
    assert_eq!(with("bearer secret-of-the-ward"), json!({"tokens": true, "name": "ward", "role": "api"}));
    assert_eq!(with("Bearer secret-of-the-analyst"), json!({"tokens": true, "name": "analyst", "role": "admin"}));
    assert_eq!(with("Basic secret-of-the-analyst"), json!({"tokens": true, "name": null, "role": null}));
}

#[test]
fn tokens_that_go_missing_open_nothing() {
    on_each_database(|database| {
        let serve = "serve --listen 127.0.0.1:0";
        assert!(database.refusal(&format!("{serve} --api-tokens=")).contains("holds no token"));
        assert!(database.refusal(&format!("{serve} --api-tokens=ward:1")).contains("16 characters"));
        drop(database.serve(&[&TOKENS[3..], &["--api-tokens="]].concat()));
        assert!(database.refusal(serve).contains("last served with tokens"));
        drop(database.serve(&["--no-tokens"]));
        database.serve(&[]).get("/v1/programs").expect(200);
    });
}

#[cfg(unix)]
#[test]
fn secrets_are_private_in_a_folder_that_is_not() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    let database = Database::sqlite();
    let folder = database.folder.path();
    std::fs::write(folder.join("api_tokens"), "").unwrap();
    std::fs::set_permissions(folder.join("api_tokens"), PermissionsExt::from_mode(0o644)).unwrap();
    let modes = |flags: &str| {
        database.output(&format!("secrets .{flags}"));
        ["admin_tokens", "api_tokens", "postgres_password"]
            .map(|name| folder.join(name).metadata().unwrap().mode() & 0o777)
    };
    assert_eq!(modes(""), [0o600; 3]);
    assert_eq!(modes(" --share-password-with-group"), [0o600, 0o600, 0o640]);
}

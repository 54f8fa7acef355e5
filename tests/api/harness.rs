//! Starts servers on fresh databases, and talks to them.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command, Output};
use std::time::{Duration, Instant};

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use tempfile::TempDir;

pub const PATIENTS: &str = "/v1/programs/alzheimer/patients";

/// Runs a test on SQLite and, if there is one, on Postgres.
pub fn on_each_database(test: impl Fn(&Database)) {
    test(&Database::sqlite());
    Database::postgres().iter().for_each(test);
}

pub fn on_each_server(test: impl Fn(&Server)) {
    on_each_database(|database| test(&database.serve(&[])));
}

pub struct Database {
    pub url: String,
    pub folder: TempDir,
    /// The server's own URL, and this database's name on it.
    postgres: Option<(String, String)>,
}

fn block_on<T>(work: impl Future<Output = sqlx::Result<T>>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work).unwrap()
}

fn on_postgres(url: &str, statement: String) -> Vec<String> {
    block_on(async {
        sqlx::query_scalar(AssertSqlSafe(statement)).fetch_all(&mut PgConnection::connect(url).await?).await
    })
}

impl Database {
    pub fn sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        Self { url: format!("sqlite://{}/regimen.db", folder.path().display()), folder, postgres: None }
    }

    pub fn postgres() -> Option<Self> {
        let (server, name) =
            (std::env::var("REGIMEN_TEST_POSTGRES").ok()?, format!("regimen_{}", rand::random::<u64>()));
        on_postgres(&server, format!("CREATE DATABASE {name}"));
        let mut url = reqwest::Url::parse(&server).unwrap();
        url.set_path(&name);
        Some(Self { url: url.into(), folder: TempDir::new().unwrap(), postgres: Some((server, name)) })
    }

    /// Runs SQL behind the server's back.
    pub fn execute(&self, script: &str) {
        let script = || sqlx::raw_sql(AssertSqlSafe(script));
        block_on(async {
            match self.postgres {
                Some(_) => script().execute(&mut PgConnection::connect(&self.url).await?).await.map(drop),
                None => {
                    let mut connection = SqliteConnection::connect(&self.url).await?;
                    script().execute(&mut connection).await?;
                    connection.close().await
                }
            }
        });
    }

    /// The one text column of a query's rows.
    pub fn query_postgres(&self, select: &str) -> Vec<String> {
        on_postgres(&self.url, select.to_owned())
    }

    /// The binary, in this database's folder and with nothing else from the environment.
    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_regimen"));
        command.env_clear().env("DATABASE_URL", &self.url).current_dir(&self.folder);
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command().args(arguments.split(' ')).output().unwrap()
    }

    /// What a command that must fail says.
    #[track_caller]
    pub fn refusal(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(!output.status.success(), "{arguments} succeeded");
        String::from_utf8(output.stderr).unwrap()
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn output(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn file_names(&self) -> Vec<String> {
        let names =
            std::fs::read_dir(&self.folder).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
        std::collections::BTreeSet::from_iter(names).into_iter().collect()
    }

    pub fn serve(&self, arguments: &[&str]) -> Server {
        let log = self.folder.path().join(format!("{}.log", rand::random::<u64>()));
        let mut command = self.command();
        command.args(["serve", "--listen", "127.0.0.1:0"]).args(arguments).stderr(File::create(&log).unwrap());
        let client =
            Client::builder().no_proxy().pool_idle_timeout(Duration::from_secs(5)).timeout(None).build().unwrap();
        let mut server = Server { process: command.spawn().unwrap(), log, url: String::new(), client };
        server.url = wait_for(|| {
            assert!(server.process.try_wait().unwrap().is_none(), "the server stopped: {}", server.log());
            let mut lines = server
                .log()
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok())
                .collect::<Vec<Value>>()
                .into_iter();
            lines.find_map(|line| Some(format!("http://{}", line["address"].as_str()?)))
        });
        server
    }

    /// Every byte that is kept: SQLite's files or Postgres's tables, and the servers' logs.
    pub fn everything(&self) -> String {
        let files = std::fs::read_dir(&self.folder).unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
        let mut text: String = files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect();
        if self.postgres.is_some() {
            for table in
                on_postgres(&self.url, "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'".into())
            {
                text.extend(on_postgres(&self.url, format!("SELECT t::text FROM {table} t")));
            }
        }
        text
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Some((server, name)) = &self.postgres {
            on_postgres(server, format!("DROP DATABASE {name} WITH (FORCE)"));
        }
    }
}

pub fn wait_for<T>(mut ready: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = ready() {
            return value;
        }
        assert!(started.elapsed() < Duration::from_secs(300), "waited in vain");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Dropping it is a `SIGKILL`.
pub struct Server {
    pub process: Child,
    log: PathBuf,
    pub url: String,
    pub client: Client,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
    pub json: Value,
}

pub fn try_send(request: RequestBuilder) -> reqwest::Result<Reply> {
    let response = request.send()?;
    let (status, headers, bytes) = (response.status().as_u16(), response.headers().clone(), response.bytes()?.to_vec());
    Ok(Reply { status, headers, json: serde_json::from_slice(&bytes).unwrap_or_default(), bytes })
}

pub fn send(request: RequestBuilder) -> Reply {
    try_send(request).unwrap()
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.json);
        self.json
    }

    /// A problem document with this status and code, whose detail names the culprit.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str, culprit: &str) {
        assert_eq!((self.status, self.json["code"].as_str()), (status, Some(code)), "{}", self.json);
        assert_eq!(self.header("content-type"), "application/problem+json");
        assert!(self.json["detail"].as_str().unwrap().contains(culprit), "{} does not name {culprit}", self.json);
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.bytes).unwrap()
    }
}

impl Server {
    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("bash")
                .args(["-c", &format!("kill -{name} {}", self.process.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.client.request(method.parse().unwrap(), format!("{}{path}", self.url))
    }

    pub fn get(&self, path: &str) -> Reply {
        send(self.request("GET", path))
    }

    pub fn delete(&self, path: &str) -> Reply {
        send(self.request("DELETE", path))
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        send(self.request("POST", path).json(&body))
    }

    pub fn put(&self, path: &str, body: Value) -> Reply {
        send(self.request("PUT", path).json(&body))
    }

    pub fn patch(&self, path: &str, body: Value) -> Reply {
        send(self.request("PATCH", path).json(&body))
    }

    /// Replaces a patient's history, as one who has just read it.
    pub fn replace_history(&self, patient_path: &str, visits: Value) -> Reply {
        let read = self.get(patient_path);
        send(
            self.request("PUT", &format!("{patient_path}/visits"))
                .header("if-match", read.header("etag"))
                .json(&visits),
        )
    }

    pub fn upload(&self, path: &str, bytes: impl Into<Vec<u8>>) -> Reply {
        send(self.request("POST", path).body(bytes.into()))
    }

    pub fn ask(&self, patient: &str, body: Value) -> Reply {
        self.post(&format!("{PATIENTS}/{patient}/recommendations"), body)
    }

    pub fn record(&self, patient: &str, visit: usize, body: Value) -> Reply {
        send(self.request("PATCH", &format!("{PATIENTS}/{patient}/visits/{visit}")).json(&body))
    }

    pub fn visits(&self, patient: &str) -> Vec<Value> {
        list(&self.get(&format!("{PATIENTS}/{patient}")).expect(200)["visits"]).to_vec()
    }

    /// Asks and records each of these visits in turn.
    pub fn treat(&self, patient: &str, visits: &[Value]) {
        for visit in visits {
            let number = self.ask(patient, json!({"context": visit["context"]})).expect(201)["visit"].as_u64().unwrap();
            self.record(
                patient,
                number as usize,
                json!({"treatment": visit["treatment"], "outcome": visit["outcome"]}),
            )
            .expect(200);
        }
    }

    /// Submits a job, and returns its path.
    pub fn submit(&self, kind: &str, body: Value) -> String {
        format!("/admin/jobs/{}", text(&self.post(&format!("/admin/{kind}"), body).expect(202)["id"]))
    }

    pub fn job_once(&self, path: &str, test: impl Fn(&Value) -> bool) -> Value {
        wait_for(|| Some(self.get(path).expect(200)).filter(&test))
    }

    pub fn finished(&self, path: &str) -> Value {
        self.job_once(path, |job| job["status"] != "queued" && job["status"] != "running")
    }

    #[track_caller]
    pub fn run_job(&self, kind: &str, body: Value) -> Value {
        let job = self.finished(&self.submit(kind, body));
        assert_eq!(job["status"], "succeeded", "{job}");
        job["result"].clone()
    }

    /// The id of a new model of a few patients.
    pub fn small_model(&self, simulator: &str) -> Value {
        self.run_job("train", json!({"simulator": simulator, "patients": 150}))["model"].clone()
    }

    /// Uploads a table, trains on it, serves the model as `program`, and returns the training's result.
    pub fn serve_table(&self, program: &str, query: &str, table: impl Into<Vec<u8>>) -> Value {
        let dataset = self.upload(&format!("/admin/datasets?{query}"), table).expect(201);
        let result = self.run_job("train", json!({"dataset": dataset["id"]}));
        self.put(&format!("/admin/programs/{program}"), json!({"model": result["model"]})).expect(200);
        result
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

pub fn option<'a>(answer: &'a Value, treatment: &str) -> &'a Value {
    list(&answer["options"]).iter().find(|option| option["treatment"] == treatment).unwrap()
}

/// Closed visits of the `alzheimer` program that differ from each other.
pub fn history(length: usize) -> Vec<Value> {
    let treatments = ["donepezil_10mg", "galantamine_32mg", "other", "combination", "none"];
    let visit = |i: usize| json!({"context": {"tau": 200 + 17 * (i % 9), "av45": 1.2}, "treatment": treatments[i % 5], "outcome": 14 + i * 7 % 11});
    (0..length).map(visit).collect()
}

//! Backups, restores, and databases that cannot keep their promise.

use std::process::Stdio;

use serde_json::json;

use crate::harness::*;

#[test]
fn erasures_are_applied_again_after_a_restore() {
    on_each_database(|source| {
        let server = source.serve(&[]);
        ["kept", "zebra"].iter().for_each(|patient| server.treat(patient, &history(2)));
        let table = server.upload("/admin/datasets?treatment=a&outcome=b&goal=minimize&features=", "a,b\nx,1.5\ny,2\n");
        let erased = [
            format!("{PATIENTS}/zebra"),
            format!("/admin/datasets/{}", text(&table.expect(201)["id"])),
            format!("/admin/models/{}", text(&server.small_model("alzheimer"))),
        ];
        source.output("backup copy.db");
        erased.iter().for_each(|path| assert!(server.delete(path).status < 300));
        for listing in [source.output("erasures"), server.log()] {
            let target = Database::sqlite();
            target.output(&format!("restore {}/copy.db", source.folder.path().display()));
            std::fs::write(target.folder.path().join("list"), listing).unwrap();
            assert!(target.output("erasures --apply list").starts_with("erased 3 of the 3"));
            assert!(!target.everything().contains("zebra"));
            assert_eq!(target.output("erasures"), source.output("erasures"));
            let restored = target.serve(&[]);
            assert_eq!(erased.each_ref().map(|path| restored.get(path).status), [404; 3]);
            assert_eq!(restored.visits("kept").len(), 2);
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_backup_leaves_no_file() {
    let database = Database::sqlite();
    drop(database.serve(&[]));
    database.execute(
        "WITH RECURSIVE n (i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 2000000)
        INSERT INTO audit (at, actor, action) SELECT i, 'someone', 'read' FROM n",
    );
    let elsewhere = Database::sqlite();
    let mut backup = database
        .command()
        .arg("backup")
        .arg(elsewhere.folder.path().join("copy.db"))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let has_written = |file: std::fs::DirEntry| {
        file.path().read_link().is_ok_and(|path| path.starts_with(&elsewhere.folder))
            && file.path().metadata().is_ok_and(|file| file.len() > 1 << 20)
    };
    wait_for(|| {
        std::fs::read_dir(format!("/proc/{}/fd", backup.id())).unwrap().flatten().any(has_written).then_some(())
    });
    backup.kill().and_then(|()| backup.wait()).unwrap();
    assert_eq!(elsewhere.file_names(), Vec::<String>::new());
}

#[cfg(unix)]
#[test]
fn no_write_is_acknowledged_once_a_file_of_sqlite_is_gone() {
    for file in ["regimen.db", "regimen.db-wal"] {
        let database = Database::sqlite();
        let server = database.serve(&[]);
        server.ask("p", json!({})).expect(201);
        std::fs::remove_file(database.folder.path().join(file)).unwrap();
        (0..3).for_each(|_| server.ask("q", json!({})).refused(503, "database_unavailable", "deleted"));
        server.get("/readyz").expect(503);
    }
}

#[test]
#[ignore = "needs REGIMEN_TEST_POSTGRES"]
fn postgres_commits_to_its_disk_whatever_its_default() {
    let database = Database::postgres().expect("REGIMEN_TEST_POSTGRES is not set");
    let name = database.query_postgres("SELECT current_database()::text").remove(0);
    database.execute(&format!("ALTER DATABASE {name} SET synchronous_commit = off"));
    let server = database.serve(&[]);
    database.execute("ALTER TABLE visits ADD setting TEXT DEFAULT current_setting('synchronous_commit')");
    server.ask("p", json!({})).expect(201);
    assert_eq!(database.query_postgres("SELECT setting FROM visits"), ["on"]);
}

//! A table gives the same cohort however it was saved.

use std::io::Write;

use crate::domain::{Cohort, Goal};
use crate::ingest::{ColumnMapping, Format, Room, preview, read};
use crate::numerics::{Random, random};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

pub struct Row {
    patient: usize,
    day: usize,
    drug: &'static str,
    weight: Option<f64>,
    score: f64,
}

pub fn rows(random: &mut Random) -> Vec<Row> {
    let visits: Vec<_> = (0..30)
        .flat_map(|patient| (0..1 + patient % 4).map(move |visit| (patient, 13 + visit * (1 + patient % 5))))
        .collect();
    let row = |(patient, day)| Row {
        patient,
        day,
        drug: ["Aspirin", "Naproxène", "none"].choose(random).unwrap(),
        weight: random.random_bool(0.8).then(|| f64::from(random.random_range(400..1_200)) / 10.0),
        score: f64::from(random.random_range(-500..500)) / 100.0,
    };
    visits.into_iter().map(row).collect()
}

pub fn mapping() -> ColumnMapping {
    let one = |name: &str| vec![name.to_owned()];
    let (outcome, goal) = (Some("score".to_owned()), Some(Goal::Minimize));
    ColumnMapping {
        patient: one("id"),
        time: one("seen"),
        treatment: one("drug"),
        features: one("weight"),
        outcome,
        goal,
        ..ColumnMapping::default()
    }
}

fn clean(rows: &[Row]) -> String {
    let line = |row: &Row| {
        format!(
            "{},2024-03-{},{},{},{}\n",
            row.patient,
            row.day,
            row.drug,
            row.weight.map_or(String::new(), |kg| kg.to_string()),
            row.score
        )
    };
    "id,seen,drug,weight,score\n".to_owned() + &rows.iter().map(line).collect::<String>()
}

pub fn untidy(rows: &mut [Row], random: &mut Random) -> (Vec<u8>, Format) {
    let (separator, ending) =
        (*[",", ";", "\t", "|"].choose(random).unwrap(), *["\n", "\r\n", "\r"].choose(random).unwrap());
    let (mark, missing) =
        (*[".", ","].choose(random).unwrap(), *["", "NA", "n/a", "#N/A", "."].choose(random).unwrap());
    let date =
        *["2024-03-D", "D.03.2024", "3/D/2024", "D/03/24", "D-Mar-2024", "2024-03-D 00:00"].choose(random).unwrap();
    let header = [["id", "seen", "drug", "weight", "score"], [" ID", "Seen ", "DRUG", "\"Weight\n(kg)\"", "\"score\""]]
        .choose(random)
        .unwrap();
    let mut lines = vec![header.join(separator)];
    rows.shuffle(random);
    for (index, row) in rows.iter().enumerate() {
        let number = |value: f64| format!("\"{value}\"").replace('.', mark);
        let drug = if index % 9 == 0 { format!(" {} ", row.drug.to_uppercase()) } else { row.drug.to_owned() };
        let cells = [
            format!("{:03}", row.patient),
            date.replace('D', &row.day.to_string()),
            drug,
            row.weight.map_or(missing.to_owned(), number),
            number(row.score),
        ];
        lines.push(cells.join(separator) + &separator.repeat(index % 2));
        lines.extend(random.random_bool(0.1).then(|| separator.repeat(index % 5)));
    }
    let text = if random.random() { format!("Pain clinic, March{ending}{ending}") } else { String::new() }
        + &lines.join(ending);
    let (bytes, charset) = match random.random_range(0..4) {
        0 => (text.into_bytes(), None),
        1 => (format!("\u{FEFF}{text}").into_bytes(), None),
        2 => (format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(), None),
        _ => (encoding_rs::WINDOWS_1252.encode(&text).0.into_owned(), Some("windows-1252".to_owned())),
    };
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(&bytes).unwrap();
    (if random.random_bool(0.2) { zipped.finish().unwrap() } else { bytes }, Format { charset, ..Format::default() })
}

#[test]
fn any_mix_of_forms_gives_the_clean_files_cohort() {
    for seed in 0..300 {
        let random = &mut random(seed, 0);
        let mut rows = rows(random);
        let expected = read(clean(&rows).as_bytes(), &mapping(), &Format::default(), Room::ANY).unwrap().cohort;
        let (bytes, format) = untidy(&mut rows, random);
        let found =
            read(&bytes, &mapping(), &format, Room::ANY).unwrap_or_else(|error| panic!("seed {seed}: {error}")).cohort;
        let shown = preview(&bytes, &format, Room::ANY).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let types: Vec<_> = shown.columns.iter().map(|column| format!("{:?}", column.r#type)).collect();
        assert_eq!(
            (shown.rows, types.join(" ")),
            (rows.len(), "Number Date Text Number Number".to_owned()),
            "seed {seed}"
        );
        let facts = |cohort: Cohort| (cohort.hash(), cohort.visit_count(), cohort.schema);
        assert_eq!(facts(found), facts(expected), "seed {seed}");
    }
}

#[test]
fn a_slipped_or_unreadable_row_is_named() {
    for (row, code, culprit) in [
        (&b"2,2024-03-14,none,70,5,3"[..], "ragged_row", "row 4"),
        (b"2,2024-03-14,none,70", "ragged_row", "row 4"),
        (b"2,2024-03-14,none,70,better", "not_a_number", "row 4, column \"score\""),
        (b",2024-03-14,none,70,5", "missing_key", "row 4, column \"id\""),
        (b"2,2024-03-14,Naprox\xE8ne,70,5", "unreadable_table", "row 4"),
    ] {
        let table = [b"id,seen,drug,weight,score\r\n\r\n1,2024-03-13,Aspirin,70,4\r\n", row].concat();
        let error = read(&table, &mapping(), &Format::default(), Room::ANY).unwrap_err();
        assert!(error.code == code && error.detail.contains(culprit), "{error}");
    }
}

/// Large tables are cut into parts at line ends, most of which here lie inside a quoted note.
#[test]
fn notes_of_many_lines_change_nothing_in_a_large_table() {
    let line = |row: usize, note: &str| {
        format!("{row},2024-03-13,{},{},{},{note}\r\n", ["a", "b"][row % 2], row % 90, row % 7)
    };
    let table = |note: &str| {
        "id,seen,drug,weight,score,note\r\n".to_owned() + &(0..30_000).map(|row| line(row, note)).collect::<String>()
    };
    let (plain, noted) = (table("5'10\" tall"), table(&format!("\"{}\"", "9,2024-03-13,c,1,1,x\r\n".repeat(40))));
    let read = |table: &str| read(table, &mapping(), &Format::default(), Room::ANY);
    assert_eq!(read(&noted).unwrap().cohort.hash(), read(&plain).unwrap().cohort.hash());
    assert!(read(&(noted + "1,2\r\n")).unwrap_err().detail.starts_with("row 1230002 "));
}

#[test]
fn a_stray_full_stop_makes_no_new_treatment() {
    let table = "id,seen,drug,weight,score\n1,1,rest,70,4\n2,1,Rest.,70,5\n3,1,rest,70,5\n4,1,ice,70,3\n";
    assert_eq!(
        read(table, &mapping(), &Format::default(), Room::ANY).unwrap().cohort.schema.treatments,
        ["ice", "rest"]
    );
}

#[test]
fn a_workbook_gives_the_cohort_of_its_csv() {
    let table =
        "id,seen,drug,weight,score\n1,2024-03-14,Aspirin,,4.25\n1,2024-03-13,none,70.5,-1\n2,2024-03-13,none,81,3\n";
    let found = read(include_bytes!("../../tests/fixtures/visits.xlsx"), &mapping(), &Format::default(), Room::ANY)
        .unwrap()
        .cohort;
    let expected = read(table.as_bytes(), &mapping(), &Format::default(), Room::ANY).unwrap().cohort;
    assert_eq!((found.hash(), found.schema), (expected.hash(), expected.schema));
}

#[test]
fn a_row_of_totals_is_not_taken_for_a_patient() {
    let rows: String = (0..20).map(|row| format!("{row},1,{},70,{}\n", ["a", "b"][row % 2], row / 10)).collect();
    let ending_in =
        |last| read(format!("id,seen,drug,weight,score\n{rows}{last}"), &mapping(), &Format::default(), Room::ANY);
    assert!(
        ending_in("Summe,20,,1400,10").unwrap_err().detail.starts_with("row 22, column \"score\": \"10\" is the total")
    );
    assert_eq!(ending_in("20,1,a,70,11").unwrap().cohort.patient_count(), 21);
}

//! A damaged file gives an error, and never a panic. `REGIMEN_FUZZ_CASES` makes the run longer.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::tables::{mapping, rows, untidy};
use crate::ingest::{Format, Room, preview, read};
use crate::models::{Model, Training};
use crate::numerics::{Random, random};
use crate::progress::Progress;
use crate::simulators::{NoiseSettings, by_name, logged_cohort};
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use serde_json::{Value, json};

/// Runs `is_accepted` on each case, and expects that some are and some are not.
fn fuzz(is_accepted: impl Fn(&mut Random) -> bool) {
    let cases = std::env::var("REGIMEN_FUZZ_CASES").map_or(1_500, |cases| cases.parse().unwrap());
    let run = |&seed: &u64| {
        catch_unwind(AssertUnwindSafe(|| is_accepted(&mut random(seed, 1)))).unwrap_or_else(|_| panic!("seed {seed}"))
    };
    let accepted = (0..cases).filter(run).count() as u64;
    assert!((cases / 20..cases - cases / 20).contains(&accepted), "{accepted} of {cases} were accepted");
}

fn with_damaged_bytes(mut bytes: Vec<u8>, random: &mut Random) -> Vec<u8> {
    const AWKWARD: [&str; 12] =
        ["\"", "\n", ",", ";", "\0", "1e999", "-", "<", "NaN", "9999-99-99", "é", "99999999999999999999"];
    for _ in 0..random.random_range(1..4) {
        let at = random.random_range(0..=bytes.len());
        let span = at..bytes.len().min(at + random.random_range(0..12));
        let replacement = match random.random_range(0..20) {
            0 => return bytes[..at].to_vec(),
            1..4 => bytes[span.clone()].repeat(random.random_range(0..40)),
            4..10 => AWKWARD.choose(random).unwrap().as_bytes().to_vec(),
            _ => span.clone().map(|_| random.random()).collect(),
        };
        bytes.splice(span, replacement);
    }
    bytes
}

/// Changes one value somewhere inside.
fn damage(value: &mut Value, random: &mut Random) {
    let inner = match value {
        Value::Array(items) if random.random_bool(0.8) => items.iter_mut().choose(random),
        Value::Object(fields) => fields.values_mut().choose(random),
        _ => None,
    };
    if let Some(inner) = inner {
        return damage(inner, random);
    }
    match value {
        Value::Array(items) if random.random() => items.truncate(items.len() / 2),
        Value::Array(items) => items.extend(items.last().cloned()),
        Value::Bool(flag) => *flag = !*flag,
        _ => {
            let extremes = json!([0, 1, 2, 7, -1, 1e-300, 1e300, 1_u64 << 32, u64::MAX, null, ""]);
            *value = extremes.as_array().unwrap().choose(random).unwrap().clone();
        }
    }
}

/// Still well-formed, so that it reaches the checks behind the parsers.
fn with_damaged_content(checkpoint: &[u8], random: &mut Random) -> Vec<u8> {
    let (length, rest) = checkpoint.split_first_chunk().unwrap();
    let (header, weights) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let (mut header, mut weights): (Value, _) = (serde_json::from_slice(header).unwrap(), weights.to_vec());
    if random.random_bool(0.3) {
        let weight = [0.0_f32, -1.0, 1e-30, 9e5, -9e5].choose(random).unwrap().to_le_bytes();
        let start = random.random_range(0..weights.len() / 4);
        weights.as_chunks_mut().0[start..].iter_mut().take(random.random_range(1..50)).for_each(|slot| *slot = weight);
    } else {
        let text = &mut header["__metadata__"]["regimen"];
        let mut document: Value = serde_json::from_str(text.as_str().unwrap()).unwrap();
        damage(&mut document["model"], random);
        *text = document.to_string().into();
    }
    let header = header.to_string().into_bytes();
    [&(header.len() as u64).to_le_bytes()[..], &header, &weights].concat()
}

#[test]
fn damaged_tables_never_panic() {
    fuzz(|random| {
        let (table, format) = match random.random_bool(0.1) {
            true => (include_bytes!("../../tests/fixtures/visits.xlsx").to_vec(), Format::default()),
            false => untidy(&mut rows(random), random),
        };
        let table = with_damaged_bytes(table, random);
        drop(preview(&table, &format, Room::ANY));
        read(table, &mapping(), &format, Room::ANY).is_ok()
    });
}

#[test]
fn damaged_checkpoints_never_panic() {
    let checkpoints = ["mixture", "yes_no", "discrete", "continuous", "kds", "pomdp", "kernel", "mixture_of_experts"]
        .map(|name| std::fs::read(format!("tests/fixtures/0.1.0/{name}.safetensors")).unwrap());
    let single_visits = logged_cohort(&*by_name("alzheimer").unwrap(), NoiseSettings::default(), 100, 1, 0).unwrap();
    let with_surface = Model::train(&single_visits, &Training::default(), None, &Progress::default()).unwrap();
    let checkpoints = [&checkpoints[..], &[with_surface]].concat();
    fuzz(|random| {
        let whole = checkpoints.choose(random).unwrap();
        let damaged = match random.random_bool(0.2) {
            true => with_damaged_bytes(whole.clone(), random),
            false => with_damaged_content(whole, random),
        };
        Model::load(&damaged).is_ok()
    });
}

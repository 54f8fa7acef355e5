//! Columns of names: patients, treatments and categories.

use foldhash::{HashMap, HashMapExt};

use super::column::Column;
use crate::domain::{fold, tidy};

/// A spreadsheet may write the code 1 as 1.0 or 1,00.
fn without_zero_fraction(cell: &str) -> &str {
    let is_code = |whole: &str| whole.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    match cell.split_once(['.', ',']) {
        Some((whole, "0" | "00")) if !whole.is_empty() && is_code(whole) => whole,
        _ => cell,
    }
}

/// A column as indices into its distinct values, which are in order whatever the order of the rows.
pub struct Labels {
    pub values: Vec<String>,
    pub rows: Vec<Option<u32>>,
}

impl Labels {
    /// Spellings that differ only in case, spacing or a last full stop are one value, and the commonest of them names it.
    pub fn read(column: &Column) -> Self {
        let (spellings, rows) = intern(column.cells());
        let mut counts = vec![0_usize; spellings.len()];
        rows.iter().flatten().for_each(|&spelling| counts[spelling as usize] += 1);
        let keys: Vec<String> =
            spellings.iter().map(|spelling| fold(without_zero_fraction(spelling.trim_end_matches('.')))).collect();
        let numbers: Vec<f64> = keys.iter().map(|key| key.parse().unwrap_or(f64::INFINITY)).collect();
        let mut order: Vec<usize> = (0..spellings.len()).collect();
        order.sort_unstable_by(|&a, &b| {
            let by_value = numbers[a].total_cmp(&numbers[b]).then_with(|| keys[a].cmp(&keys[b]));
            by_value.then(counts[b].cmp(&counts[a])).then_with(|| spellings[a].cmp(spellings[b]))
        });
        let (mut values, mut indices) = (Vec::new(), vec![0; spellings.len()]);
        for same in order.chunk_by(|&a, &b| keys[a] == keys[b]) {
            same.iter().for_each(|&spelling| indices[spelling] = values.len() as u32);
            values.push(tidy(without_zero_fraction(spellings[same[0]])));
        }
        Self { values, rows: rows.into_iter().map(|spelling| Some(indices[spelling? as usize])).collect() }
    }

    /// A number for each row from the index of its value, or NaN where it has none.
    pub fn mapped(&self, number: impl Fn(usize) -> f64) -> Vec<f64> {
        self.rows.iter().map(|index| index.map_or(f64::NAN, |index| number(index as usize))).collect()
    }

    /// The labels of a compound key, joined with "+". A row that misses either part misses the whole.
    pub fn joined(self, other: Self) -> Self {
        let pairs = || self.rows.iter().zip(&other.rows).map(|(&a, &b)| a.zip(b));
        let mut distinct = intern(pairs()).0;
        distinct.sort_unstable();
        let name = |&(a, b): &(u32, u32)| format!("{}+{}", self.values[a as usize], other.values[b as usize]);
        Self {
            values: distinct.iter().map(name).collect(),
            rows: pairs().map(|pair| distinct.binary_search(&pair?).ok().map(|index| index as u32)).collect(),
        }
    }
}

/// The distinct items, and each item's index among them.
fn intern<T: Copy + Eq + std::hash::Hash>(items: impl Iterator<Item = Option<T>>) -> (Vec<T>, Vec<Option<u32>>) {
    let (mut distinct, mut indices) = (Vec::new(), HashMap::new());
    let mut index = |item: T| {
        *indices.entry(item).or_insert_with(|| {
            distinct.push(item);
            distinct.len() as u32 - 1
        })
    };
    // A patient's rows mostly stand together.
    let mut last = (None, None);
    let rows = items.map(|item| {
        if item != last.0 {
            last = (item, item.map(&mut index));
        }
        last.1
    });
    let rows = rows.collect();
    (distinct, rows)
}

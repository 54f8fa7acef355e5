use super::*;
use crate::numerics::normal;

#[derive(Default)]
struct Table {
    inputs: Vec<f64>,
    treatments: Vec<usize>,
    outcomes: Vec<f64>,
    is_yes_no: bool,
}

impl Table {
    /// Two normal inputs. `visit` gives a treatment and an outcome from the row's number, the first input and noise.
    fn new(rows: usize, visit: impl Fn(usize, f64, f64) -> (usize, f64)) -> Self {
        let mut random = random(7, 0);
        let mut table = Self::default();
        for row in 0..rows {
            let inputs = [normal(&mut random), normal(&mut random)];
            let (treatment, outcome) = visit(row, inputs[0], normal(&mut random));
            table.inputs.extend(inputs);
            table.treatments.push(treatment);
            table.outcomes.push(outcome);
        }
        table
    }

    /// The third of the three treatments is never given.
    fn try_fit(&self, check: &(dyn Fn(f64) -> bool + Sync)) -> Option<Fitted> {
        let rows = self.outcomes.len();
        let observations = Observations {
            inputs: &self.inputs,
            width: self.inputs.len() / rows,
            treatment_count: 3,
            treatments: &self.treatments,
            patients: &(0..rows).collect::<Vec<_>>(),
            outcomes: &self.outcomes,
            last_outcomes: &vec![f64::NAN; rows],
            is_yes_no: self.is_yes_no,
        };
        Surface::fit(&observations, 1, check)
    }

    fn fit(&self) -> Fitted {
        self.try_fit(&|_| true).unwrap()
    }
}

fn small_trial() -> Table {
    Table::new(60, |row, x, noise| (row % 2, x + noise))
}

#[test]
fn a_harm_to_a_few_is_found() {
    let effect = |x: f64| if x > 1.0 { 7.0 } else { -3.0 };
    let surface = Table::new(300, |row, x, noise| (row % 2, x + (row % 2) as f64 * effect(x) + noise)).fit().surface;
    for x in [-0.5, 1.5] {
        let means = surface.predict(&[x, 0.0], f64::NAN).means;
        assert!((means[1] - means[0] - effect(x)).abs() < 1.0, "{means:?}");
    }
}

#[test]
fn a_rare_event_keeps_its_rate() {
    let table = Table { is_yes_no: true, ..Table::new(300, |row, _, _| (row % 2, f64::from(row < 6))) };
    let prediction = table.fit().surface.predict(&[0.0, 0.0], f64::NAN);
    let variance = prediction.common_variance + prediction.own_variances[0];
    let probability = normal_cdf(prediction.means[0] / (1.0 + variance).sqrt());
    assert!((0.01..0.04).contains(&probability), "{probability}");
}

#[test]
fn odd_tables_give_finite_answers() {
    let tables = [
        Table::new(1, |_, _, _| (0, 1.0)),
        Table::new(5, |row, _, noise| (usize::from(row == 0), noise)),
        Table::new(60, |row, _, _| (row % 2, 3.0)),
        Table { is_yes_no: true, ..Table::new(60, |row, _, _| (row % 2, 0.0)) },
        Table { inputs: Vec::new(), ..small_trial() },
        Table { inputs: vec![1.0; 120], ..small_trial() },
    ];
    for table in tables {
        let Fitted { surface, held_out, effects } = table.fit();
        let (header, arrays) = surface.save();
        let loaded = Surface::load(header, arrays, surface.width, 3).unwrap();
        let prediction = loaded.predict(&table.inputs[..surface.width], f64::NAN);
        let effects = effects.averages.iter().flat_map(|effect| [effect.low, effect.high]).collect();
        let numbers = [prediction.means, prediction.own_variances, held_out, effects].concat();
        assert!(numbers.iter().all(|number| number.is_finite()), "{numbers:?}");
    }
}

#[test]
fn saving_changes_nothing() {
    let surface = small_trial().fit().surface;
    let (header, arrays) = surface.save();
    let header = serde_json::from_str(&serde_json::to_string(&header).unwrap()).unwrap();
    let loaded = Surface::load(header, arrays, 2, 3).unwrap();
    assert_eq!(loaded.predict(&[0.3, -1.0], f64::NAN), surface.predict(&[0.3, -1.0], f64::NAN));
}

#[test]
fn a_damaged_array_is_refused_or_harmless() {
    let (header, arrays) = small_trial().fit().surface.save();
    for name in arrays.keys() {
        for (index, value) in [(0, 1e6), (1, 1e6), (0, -3.5), (1, -3.5), (1, f32::NAN)] {
            let mut damaged = arrays.clone();
            damaged.get_mut(name).unwrap()[index] = value;
            let _ = Surface::load(header.clone(), damaged, 2, 3).map(|surface| surface.predict(&[0.0, 0.0], f64::NAN));
        }
        let mut short = arrays.clone();
        short.get_mut(name).unwrap().pop();
        assert!(Surface::load(header.clone(), short, 2, 3).is_none(), "{name}");
    }
}

#[test]
fn the_number_of_cores_changes_nothing() {
    let fit_on = |cores: usize| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(cores).build().unwrap();
        pool.install(|| small_trial().fit().held_out)
    };
    assert_eq!(fit_on(1), fit_on(3));
}

#[test]
fn a_fit_can_be_stopped() {
    assert!(small_trial().try_fit(&|done| done < 0.5).is_none());
}

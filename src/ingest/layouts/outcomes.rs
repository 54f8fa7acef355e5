//! Reading an outcome's column as the kind that was declared, or that its values plainly are.

use super::values::Reader;
use crate::domain::{Count, OR, Ordinal, Outcome, OutcomeKind, Summary, fold, leading_number, yes_or_no};
use crate::error::{Error, Result, listed, quoted, require};
use crate::ingest::mapping::split_list;
use crate::ingest::outcomes::{Declaration, OutcomeType};
use crate::ingest::table::column::Column;
use crate::ingest::table::labels::Labels;
use crate::ingest::table::numbers::is_number;
use crate::limits;
use crate::numerics::Moments;

/// Whole numbers with more values than this are a scale only if the user says so.
const MOST_FOUND_LEVELS: usize = 7;
/// In fewer rows, no kind but a yes or no is plain.
const LEAST_ROWS: usize = 30;

/// A kind, and each row's outcome or NaN.
pub type Read = (OutcomeKind, Vec<f64>);

/// A spreadsheet's last row may be a sum, under a label in any language. It would pass for a patient.
fn ends_with_its_total(values: &[f64]) -> bool {
    let [above @ .., last] = values else { return false };
    let known = || above.iter().filter(|value| !value.is_nan());
    let stands_out = known().all(|value| 3.0 * value.abs() < last.abs());
    stands_out && (known().sum::<f64>() - last).abs() < 1e-3 * last.abs()
}

/// Whole numbers with some zeros and a long tail are a count. A few that go up from 0 or 1 are a scale.
fn plain_kind(values: &[f64]) -> OutcomeKind {
    let (known, number) = (values.iter().copied().filter(|it| !it.is_nan()), OutcomeKind::Number(Summary::default()));
    if !known.clone().all(Count::allows) {
        return number;
    }
    let (moments, most) = (known.clone().collect::<Moments>(), known.clone().fold(0.0, f64::max));
    let share = |test: &dyn Fn(f64) -> bool| known.clone().filter(|&it| test(it)).count() as f64 / moments.count;
    if most <= 1.0 {
        return OutcomeKind::YesNo { yes: "1".to_owned(), no: "0".to_owned() };
    }
    if moments.count < LEAST_ROWS as f64 {
        return number;
    }
    let zeros = share(&|it| it == 0.0);
    let has_a_tail = share(&|it| it < moments.mean) > 0.5 && most > moments.mean + 3.0 * moments.sd();
    let levels = u64::from(zeros == 0.0)..most as u64 + 1;
    let is_scale = (3..=MOST_FOUND_LEVELS as u64).contains(&(levels.end - levels.start))
        && levels.clone().all(|level| share(&|it| it == level as f64) > 0.0);
    // Grades of a side effect, from 0 to 4, have such a tail too.
    if zeros >= 0.02 && has_a_tail && !(is_scale && most <= 4.0) {
        return OutcomeKind::Count(Count::default());
    }
    if is_scale { OutcomeKind::Ordinal(Ordinal::new(levels.map(|it| it.to_string()).collect(), false)) } else { number }
}

/// Labels such as "1_worse", "2_same" and "3_better", in their order.
fn numbered_scale(labels: &Labels, declared: bool) -> Option<Ordinal> {
    let mut levels = labels.values.clone();
    levels.sort_by_key(|level| leading_number(level).map(|number| number as u64));
    Some(Ordinal::new(levels, declared)).filter(|scale| scale.numbering().is_some())
}

/// For each label, whether it is a yes. Unless `positive` lists several, there may be two labels.
pub fn yeses(
    labels: &Labels,
    column: &Column,
    Declaration { positive, prefix, .. }: &Declaration,
) -> Result<Vec<bool>> {
    let has = |value: &str| labels.values.iter().any(|label| fold(label) == fold(value));
    let named = positive.iter().flat_map(|&list| if has(list) { vec![list] } else { split_list(list).collect() });
    let named = Vec::from_iter(named.map(fold));
    let is_yes = |label: &String| match named.is_empty() {
        true => yes_or_no(label) == Some(true),
        false => named.contains(&fold(label)),
    };
    let yeses = Vec::from_iter(labels.values.iter().map(is_yes));
    require!(
        yeses.contains(&true) && named.iter().all(|value| has(value)),
        "invalid_outcome",
        "set `positive` to {prefix}the \"yes\" of {}: one of {}",
        quoted(&column.name),
        listed(&labels.values)
    );
    Ok(yeses)
}

impl Reader<'_> {
    pub fn outcome(
        &self,
        declared: &Declaration,
        column: &Column,
        event: Option<&Column>,
    ) -> Result<(Outcome, Vec<f64>)> {
        require!(
            column.cells().any(|cell| cell.is_some()),
            "no_outcomes",
            "column {} has no values",
            quoted(&column.name)
        );
        let (kind, values) = match (declared.kind, event) {
            (_, Some(event)) => self.time_to_event(declared, column, event)?,
            (Some(OutcomeType::Number), _) => (OutcomeKind::Number(Summary::default()), self.measurements(column)?),
            (Some(OutcomeType::Count), _) => self.count(column)?,
            (Some(OutcomeType::Ordinal), _) => self.ordinal(declared, column)?,
            (None, _) if column.is_mostly(is_number) => self.measurements(column).map(|it| (plain_kind(&it), it))?,
            _ => self.labelled(declared, column)?,
        };
        Ok((Outcome { name: column.name.clone(), goal: declared.goal, kind }, values))
    }

    pub(super) fn measurements(&self, column: &Column) -> Result<Vec<f64>> {
        let values = self.numbers(column, "list it in `missing` if it means no outcome")?;
        if ends_with_its_total(&values) {
            let complaint = "is the total of the rows above it; remove that row";
            return Err(column.fault("total_row", &self.lines, values.len() - 1, complaint));
        }
        Ok(values)
    }

    fn count(&self, column: &Column) -> Result<Read> {
        let values = self.measurements(column)?;
        match values.iter().position(|&value| !value.is_nan() && !Count::allows(value)) {
            Some(row) => {
                Err(column.fault("invalid_outcome", &self.lines, row, "is no count: a whole number from 0 up"))
            }
            None => Ok((OutcomeKind::Count(Count { declared: true, ..Count::default() }), values)),
        }
    }

    fn ordinal(&self, declared: &Declaration, column: &Column) -> Result<Read> {
        let (labels, name) = (Labels::read(column), quoted(&column.name));
        let unordered = || {
            let detail = format!("list in `levels` the values of {name}, lowest first: {}", listed(&labels.values));
            Error::invalid("missing_parameter", detail)
        };
        let scale = match &declared.levels[..] {
            [] => Some(Ordinal::new(labels.values.clone(), true))
                .filter(|scale| scale.numbers().is_some())
                .or_else(|| numbered_scale(&labels, true))
                .ok_or_else(unordered)?,
            levels => Ordinal::new(levels.iter().map(|level| level.to_string()).collect(), true),
        };
        self.on_scale(scale, &labels, column)
    }

    fn on_scale(&self, scale: Ordinal, labels: &Labels, column: &Column) -> Result<Read> {
        let (levels, most) = (&scale.levels, limits::LEVELS);
        let is_same = |a: &str, b: &str| fold(a) == fold(b) || a.parse().is_ok_and(|a: f64| b.parse() == Ok(a));
        let place = |label: &String| levels.iter().position(|level| is_same(level, label));
        require!(
            (2..=most).contains(&levels.len()) && levels.iter().enumerate().all(|(at, level)| place(level) == Some(at)),
            "invalid_outcome",
            "outcome {} must have 2 to {most} different `levels`, and has {}",
            quoted(&column.name),
            listed(levels)
        );
        let (places, values) = (Vec::from_iter(labels.values.iter().map(place)), scale.values());
        if let Some(row) = labels.rows.iter().position(|label| label.is_some_and(|it| places[it as usize].is_none())) {
            let complaint = format!("is not one of the levels {}", listed(levels));
            return Err(column.fault("unknown_level", &self.lines, row, &complaint));
        }
        let outcomes = labels.mapped(|label| places[label].map_or(f64::NAN, |place| values[place]));
        Ok((OutcomeKind::Ordinal(scale), outcomes))
    }

    /// A yes or no, or a scale whose labels are numbered.
    fn labelled(&self, declared: &Declaration, column: &Column) -> Result<Read> {
        let labels = Labels::read(column);
        let may_be_scale = declared.kind.is_none() && labels.values.len() > 2;
        if let Some(scale) = numbered_scale(&labels, false).filter(|_| may_be_scale) {
            return self.on_scale(scale, &labels, column);
        }
        if let [no] = &labels.values[..]
            && yes_or_no(no) == Some(false)
        {
            return Ok((OutcomeKind::YesNo { yes: "yes".to_owned(), no: no.clone() }, labels.mapped(|_| 0.0)));
        }
        // A third value could be a slip or a code for no outcome, so it is a no only where several are a yes.
        let lists_several = declared.positive.iter().flat_map(|list| split_list(list)).nth(1).is_some();
        require!(
            labels.values.len() == 2 || lists_several && labels.values.len() <= limits::LEVELS,
            "invalid_outcome",
            "outcome {} must hold numbers or two values, and holds {}; if they are a scale, list them in `levels`",
            quoted(&column.name),
            listed(&labels.values)
        );
        let yeses = yeses(&labels, column, declared)?;
        require!(yeses.contains(&false), "invalid_outcome", "every value of {} is a yes", quoted(&column.name));
        let [yes, no] = [true, false].map(|side| {
            let labels = labels.values.iter().zip(&yeses).filter(|it| *it.1 == side);
            Vec::from_iter(labels.map(|it| it.0.as_str())).join(OR)
        });
        Ok((OutcomeKind::YesNo { yes, no }, labels.mapped(|label| f64::from(yeses[label]))))
    }
}

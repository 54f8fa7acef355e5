//! When a visit was.

use jiff::{SignedDuration, Timestamp};

use crate::domain::days;
use crate::error::{Result, require};
use crate::ids::now;
use crate::store::VisitRow;

const YEAR: SignedDuration = SignedDuration::from_hours(8_766);
/// Further from now than this, a year is more likely mistyped than meant.
const FAR_YEARS: i32 = 50;

/// A time as it is stored. One that the visit has already, in `stored`, was checked when it came.
pub fn checked_time(at: Timestamp, confirmed: &[String], stored: Option<&VisitRow>) -> Result<String> {
    require!((-5e9..1e10).contains(&(at.as_second() as f64)), "out_of_range", "at is centuries from now");
    let text = at.to_string();
    let is_vouched_for = confirmed.iter().any(|name| name == "at") || stored.is_some_and(|visit| visit.at == text);
    require!(
        at.duration_since(now()).abs() <= YEAR * FAR_YEARS || is_vouched_for,
        "far_value",
        "at is in {}, over {FAR_YEARS} years from now; if it is right, list \"at\" in \"confirmed\"",
        at.strftime("%Y")
    );
    Ok(text)
}

pub fn is_postdated(at: Timestamp) -> bool {
    at.duration_since(now()) > YEAR
}

/// `None` for an undated visit, whose gaps are unknown and not zero.
pub fn day_of(row: &VisitRow) -> Option<f64> {
    row.at.parse().ok().filter(|_| !row.undated).map(days)
}

//! A simulation's page and table.

use maud::{Markup, html};

use super::page::{estimate, made_up_notice, number, or_dash, page, percent, table};
use super::plot::{Plot, Series};
use crate::error::Result;
use crate::evaluation::{PolicyResult, Simulation};
use crate::models::Estimate;

type ByRound = fn(&PolicyResult) -> &Vec<Estimate>;

/// Each measure's column name, caption, axis label and values.
const MEASURES: [(&str, &str, &str, ByRound); 4] = [
    ("regret", "Regret in each round", "regret", |policy| &policy.regret),
    ("cumulative_regret", "Cumulative regret", "regret so far", |policy| &policy.cumulative_regret),
    ("best_share", "Patients given their best treatment", "share", |policy| &policy.best_share),
    ("cumulative_return", "Summed outcomes", "outcomes so far", |policy| &policy.cumulative_return),
];

pub fn simulation(name: &str, simulation: &Simulation, policies: &[PolicyResult]) -> Result<String> {
    let Simulation { patients, rounds, seed, .. } = *simulation;
    let mut figures = Vec::new();
    for (_, caption, y, values) in MEASURES.into_iter().filter(|measure| !measure.3(&policies[0]).is_empty()) {
        let series: Vec<_> =
            policies.iter().map(|policy| Series::counted(&policy.name, values(policy).iter().copied())).collect();
        figures.push(Plot { caption, x: "round", y }.lines(&series)?);
    }
    let outcome = simulation.simulator.schema().outcome;
    let body = html! {
        p {
            (patients) " patients, " (rounds) " rounds, seed " (seed) ". Every policy met the same patients and the same noise. "
            "The outcome is " (outcome.name) ", and " @if outcome.goal.sign() < 0.0 { "less" } @else { "more" } " is better. "
            @for (name, weight) in &simulation.simulator.weights().0 { "It is summed with " (name) ", at a weight of " (weight) ". " }
            "Regret is the expected outcome lost against the patient's own best treatment. Intervals are 95%."
        }
        (made_up_notice())
        (standings(policies, rounds))
        .figures { @for figure in figures { (figure) } }
        (checkups(policies))
    };
    Ok(page(&format!("Simulation: {name}"), body))
}

fn standings(policies: &[PolicyResult], rounds: usize) -> Markup {
    if policies[0].regret.is_empty() {
        return table(
            &["Policy", "Summed outcomes"],
            policies.iter().map(|policy| vec![policy.name.clone(), estimate(policy.total_return())]),
        );
    }
    let early = rounds.min(6);
    let row = |policy: &PolicyResult| {
        vec![
            policy.name.clone(),
            estimate(policy.cumulative_regret[early - 1]),
            estimate(policy.cumulative_regret[rounds - 1]),
            percent(policy.best_share[rounds - 1].value),
            or_dash(policy.settled_share, percent),
            or_dash(policy.rounds_to_settle, |round| round.to_string()),
        ]
    };
    let (early, late) = (format!("Regret by round {early}"), format!("Regret by round {rounds}"));
    html! {
        (table(&["Policy", &early, &late, "Best at the end", "Settled", "Median round of settling"], policies.iter().map(row)))
        p { "A patient has settled once they get their best treatment five times in a row." }
    }
}

fn checkups(policies: &[PolicyResult]) -> Markup {
    let checkups = policies.iter().flat_map(|policy| policy.checkups.iter().map(move |checkup| (policy, checkup)));
    let rows: Vec<_> = checkups
        .map(|(policy, checkup)| {
            let shares = [checkup.interval_coverage, checkup.first_probability_best, checkup.first_was_best]
                .map(|share| or_dash(share, percent));
            [
                vec![policy.name.clone(), checkup.round.to_string()],
                shares.into(),
                vec![or_dash(checkup.subtype_match, number)],
            ]
            .concat()
        })
        .collect();
    html! { @if !rows.is_empty() {
        h2 { "Beliefs against the truth" }
        (table(&["Policy", "Round", "90% intervals that held", "First option: said to be best", "and was", "Subtype match"], rows))
        p { "The subtype match is the adjusted Rand index of the likeliest subtype against the true one: 1 is a match and 0 is chance." }
    } }
}

/// One row for each policy and round. Policies have fixed names, so no cell holds a user's text.
pub fn rounds_csv(policies: &[PolicyResult]) -> String {
    let headings = MEASURES.map(|(name, ..)| format!("{name},{name}_low,{name}_high"));
    let mut lines = vec![format!("policy,round,{}", headings.join(","))];
    for (policy, round) in
        policies.iter().flat_map(|policy| (0..policy.cumulative_return.len()).map(move |round| (policy, round)))
    {
        let cells = |Estimate { value, low, high }: &Estimate| format!("{value},{low},{high}");
        let cells = MEASURES.map(|(.., values)| values(policy).get(round).map_or(",,".to_owned(), cells));
        lines.push(format!("{},{},{}", policy.name, round + 1, cells.join(",")));
    }
    lines.join("\n") + "\n"
}

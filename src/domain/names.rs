//! Checking and comparing the names that people type.

use unicode_normalization::UnicodeNormalization;

use crate::error::{Result, quoted, require};
use crate::limits;

/// Text without its letter case, stray spaces and Unicode variants, for comparing.
pub fn fold(text: &str) -> String {
    if text.is_ascii() { tidy(text).to_lowercase() } else { tidy(&text.nfkc().collect::<String>()).to_lowercase() }
}

pub fn tidy(text: &str) -> String {
    if text.contains(char::is_whitespace) {
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    } else {
        text.to_owned()
    }
}

pub fn yes_or_no(label: &str) -> Option<bool> {
    match fold(label).as_str() {
        "yes" | "y" | "true" | "t" | "1" => Some(true),
        "no" | "n" | "false" | "f" | "0" => Some(false),
        _ => None,
    }
}

/// Whether a treatment is named as a control arm is.
pub fn is_control(name: &str) -> bool {
    const NAMES: &str = "placebo,pbo,control,ctrl,controls,none,no,n,false,0,sham,vehicle,untreated,no treatment,obs,\
        observation,usual,usual care,care as usual,treatment as usual,tau,standard,standard care,standard of care,soc,\
        waitlist,wait list,waiting list";
    let name = fold(&name.replace(['_', '-'], " "));
    // A table may number its arms, as in `0_placebo`.
    let unnumbered = name.trim_start_matches(|letter: char| !letter.is_alphabetic());
    NAMES.split(',').any(|control| control == name || control.len() > 1 && control == unnumbered)
}

pub fn check_name(what: &str, name: &str) -> Result<()> {
    let most = limits::NAME_CHARS;
    require!(!name.trim().is_empty(), "invalid_name", "{what} has an empty name");
    require!(name.chars().nth(most).is_none(), "invalid_name", "{what} is longer than {most} characters");
    require!(!name.contains(char::is_control), "invalid_name", "{what} holds a control character: {}", quoted(name));
    Ok(())
}

/// An id without what a reader would overlook: letter case, spaces, invisible characters, and letters of one script that
/// look like another's (Unicode's UTS 39). It is stored with each patient, so a change needs a migration.
pub fn fold_id(id: &str) -> String {
    let mut folded = String::new();
    for letter in id.nfkc().flat_map(char::to_uppercase).filter(|letter| !letter.is_whitespace()) {
        // UTS 39 also takes 1 for l and 0 for O, which tell apart many a hospital's ids.
        match letter.is_ascii() {
            true => folded.push(letter),
            false => folded.extend(unicode_security::skeleton(letter.encode_utf8(&mut [0; 4]))),
        }
    }
    folded.to_lowercase()
}

/// Finds a name as it is written or, failing that, whatever its letter case and spacing.
pub fn position<'a>(mut names: impl Iterator<Item = &'a String> + Clone, name: &str) -> Option<usize> {
    names.clone().position(|known| known == name).or_else(|| {
        let name = fold(name);
        names.position(|known| fold(known) == name)
    })
}

//! An evaluation in words for a reader who is no statistician: its conclusion, its caveats and the meaning of each rate.

use std::collections::{BTreeMap, BTreeSet};

use super::evaluate::Evaluation;
use crate::rates::{Rate, counted, percent};

/// The terms that a report uses, and their meanings.
pub(super) const GLOSSARY: [(&str, &str); 9] = [
    ("Subject", "One person, or one fake eye."),
    ("Species", "One kind of attack, such as a print."),
    (
        "APCER",
        "Attack presentation classification error rate: of the attacks of one species that got a verdict, the share accepted as live.",
    ),
    (
        "NPCER",
        "Normal presentation classification error rate, also called BPCER: of the live captures that got a verdict, the share called an attack.",
    ),
    (
        "BPNRR, APNRR",
        "The shares of live captures and of attacks that got no verdict (undetermined), and would be taken again.",
    ),
    (
        "Could be up to",
        "The 95% upper bound: the highest rate on other subjects that these counts leave plausible. It narrows with more subjects, and not with more captures of the same ones.",
    ),
    ("Threshold", "The lowest score that is accepted. Raising it stops more attacks and refuses more live eyes."),
    (
        "EER",
        "Equal error rate: the rate at the threshold where both errors are equally common, with all species pooled.",
    ),
    (
        "BPCER10, 20, 100",
        "The NPCER at the threshold that lets through 1 in 10, 20 or 100 attacks of the worst species.",
    ),
];

impl Evaluation {
    /// One sentence on what the data does and does not show.
    pub(super) fn conclusion(&self) -> String {
        let subjects = self.captures.iter().map(|capture| &capture.label.subject).collect::<BTreeSet<_>>().len();
        let (mut did, mut bounds, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
        let Rate { errors, captures, upper_bound, .. } = self.live_not_accepted;
        if captures > 0 {
            did.push(format!("accepted {} of {}", captures - errors, counted(captures, "live capture")));
            bounds.push(format!("turns away at most {} of live captures", percent(upper_bound)));
        } else {
            unknown.push("live eyes");
        }
        let attacks = self.captures.iter().filter(|capture| !capture.label.is_live()).count();
        let accepted: usize = self.measured.attacks.values().map(|rate| rate.errors).sum();
        did.extend((attacks > 0).then(|| format!("let through {accepted} of {}", counted(attacks, "attack"))));
        match self.measured.apcer_upper_bound {
            Some(bound) => {
                bounds.push(format!("lets through at most {} of any kind of attack that it judged", percent(bound)));
                unknown.push("other kinds of attack");
            }
            None => unknown.push("how often attacks succeed"),
        }
        unknown.push(if self.has_simulated_captures { "any real camera" } else { "other cameras" });
        let shows = match self.subjects_seen_in_training {
            0 if bounds.is_empty() => String::new(),
            0 => format!("shows with 95% confidence that it {}, but ", bounds.join(" and ")),
            seen => format!("does not show how it does on other people, since it was trained on {seen} of these, and "),
        };
        format!(
            "On {}, {} {}; this {shows}says nothing of {}.",
            counted(subjects, "subject"),
            self.model.name,
            did.join(" and "),
            unknown.join(" or ")
        )
    }

    /// What a reader must know before trusting the figures.
    pub(super) fn caveats(&self) -> Vec<String> {
        let unread = self.captures.iter().filter(|capture| capture.error.is_some()).count();
        let (name, seen) = (&self.model.name, self.subjects_seen_in_training);
        let caveats = [
            self.has_simulated_captures
                .then(|| "These captures are simulated. The figures say nothing of a real camera.".to_owned()),
            (seen > 0)
                .then(|| format!("{name} was trained on {seen} of these live subjects, so the figures flatter it.")),
            (unread > 0)
                .then(|| format!("{} could not be read, and count as undetermined.", counted(unread, "capture"))),
        ];
        caveats.into_iter().flatten().collect()
    }

    /// The name and value of every rate that was measured, in the order of the table.
    pub(super) fn rates(&self) -> Vec<(String, Rate)> {
        let named = |name: &str, rate: Rate| (name.to_owned(), rate);
        let by_species = |name: &str, rates: &BTreeMap<String, Rate>| -> Vec<(String, Rate)> {
            rates.iter().map(|(species, &rate)| named(&format!("{name}, {}", printable(species)), rate)).collect()
        };
        let mut rates = vec![
            named("Live not accepted, for any reason", self.live_not_accepted),
            named("Live called an attack: NPCER", self.measured.live),
            named("Live undetermined: BPNRR", self.bpnrr),
        ];
        rates.extend(self.measured.worst_species().map(|rate| named("Attacks accepted: APCER, worst species", rate)));
        rates.extend(by_species("Attacks accepted: APCER", &self.measured.attacks));
        rates.extend(by_species("Attacks undetermined: APNRR", &self.apnrr));
        rates.retain(|(_, rate)| rate.captures > 0);
        rates
    }
}

/// A name from a manifest, with any control characters spelt out so that they cannot drive a terminal.
fn printable(name: &str) -> String {
    name.chars()
        .map(|letter| if letter.is_control() { letter.escape_debug().collect() } else { String::from(letter) })
        .collect()
}

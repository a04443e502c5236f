//! What `evaluate`, `train` and `models list` tell someone who is no statistician.

use crate::common::{run, run_json, trace_data_set};

#[test]
fn an_evaluation_opens_with_what_it_shows_and_defines_its_terms() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    trace_data_set(here, "both.csv", 0..10, true);
    let text = run(here, "evaluate both.csv --report report.html", 0).0;
    // With no error in ten, the bound is 1 − 0.05^(1/10).
    let opening = "On 10 subjects, reflex-default accepted 10 of 10 live captures and let through 0 of 10 attacks; this \
        shows with 95% confidence that it turns away at most 25.9% of live captures and lets through at most 25.9% of \
        any kind of attack that it judged, but says nothing of other kinds of attack or any real camera.";
    assert_eq!(text.lines().next(), Some(opening));
    let page = std::fs::read_to_string(here.join("report.html")).unwrap();
    for words in [opening, "Attack presentation classification error rate", "Equal error rate", "95% upper bound"] {
        assert!(text.contains(words) && page.contains(words), "{words}");
    }
    assert!(page.contains("<h1>Evaluation of reflex-default</h1>"));
    let seen = std::fs::read_to_string(here.join("both.csv")).unwrap().replace(",p0,", ",colorado_raw-s01,");
    std::fs::write(here.join("seen.csv"), seen).unwrap();
    assert!(run(here, "evaluate seen.csv", 0).0.contains("this does not show how it does on other people"));
    trace_data_set(here, "live.csv", 0..3, false);
    let conclusion = run_json(here, "evaluate live.csv --json", 0)["conclusion"].to_string();
    assert!(conclusion.contains("says nothing of how often attacks succeed"), "{conclusion}");
}

#[test]
fn a_requirement_is_met_by_the_bound_and_not_by_the_rate() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    trace_data_set(here, "both.csv", 0..10, true);
    run(here, "evaluate both.csv --require npcer<0.26 --require apcer<26%", 0);
    let (json, complaint) = run(here, "evaluate both.csv --require apcer<0.26 --require npcer<0.05 --json", 1);
    assert!(
        complaint.contains("it takes 59 subjects, and there are 10") && !complaint.contains("apcer"),
        "{complaint}"
    );
    let findings = &serde_json::from_str::<serde_json::Value>(&json).unwrap()["requirements"];
    assert_eq!([&findings[0]["met"], &findings[1]["met"]], [true, false]);
    trace_data_set(here, "live.csv", 0..10, false);
    assert!(run(here, "evaluate live.csv --require apcer<0.9", 1).1.contains("no capture"));
    let manifest = std::fs::read_to_string(here.join("both.csv")).unwrap();
    std::fs::write(here.join("blink.csv"), "t_s,size\n0,4\n0.4,\n0.8,\n1.2,\n1.6,\n2,4\n").unwrap();
    let omissions = [
        ("gone.csv,q,live,", "npcer", "1 of the captures that it counts could not be read"),
        ("gone.csv,q,attack,no_reflex", "apcer", "could not be read, such as \"gone.csv\""),
        ("blink.csv,q,attack,replay", "apcer", "no \"replay\" attack got a verdict"),
    ];
    for (row, rate, cause) in omissions {
        std::fs::write(here.join("partly.csv"), format!("{manifest}{row},0.5,simulated\n")).unwrap();
        let complaint = run(here, &format!("evaluate partly.csv --require {rate}<0.9"), 1).1;
        assert!(complaint.contains(cause), "{complaint}");
    }
    assert!(run(here, "evaluate live.csv --require npcer<5", 2).1.contains("between 0 and 1"));
}

#[test]
fn a_model_of_few_people_says_so_and_can_be_set_beside_another() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    trace_data_set(here, "train.csv", 0..4, true);
    trace_data_set(here, "test.csv", 20..30, true);
    let warning = run(here, "train train.csv --name few --out few.json", 0).1;
    assert!(warning.contains("rest on only 4 people") && warning.contains("takes 59 people"), "{warning}");
    run(here, "models import few.json --database sqlite://registry.db", 0);
    let list = run(here, "models list --database sqlite://registry.db", 0).0;
    assert!(list.contains("NPCER 0.0% (up to 52.7%) on only 4 people"), "{list}");

    let alone = run_json(here, "evaluate test.csv --model few.json --json", 0);
    let both = run_json(here, "evaluate test.csv --compare few.json --json", 0);
    assert_eq!((&both["model"]["name"], &both["compared"]["captures"]), (&"reflex-default".into(), &alone["captures"]));
    let text = run(here, "evaluate test.csv --compare few.json", 0).0;
    assert!(text.contains("At stopping attacks, the two models did equally well"), "{text}");
    let row = text.lines().find(|line| line.contains("NPCER  ")).unwrap();
    assert_eq!(row.matches("could be up to").count(), 2, "{row}");
}

#[test]
fn a_comparison_names_the_better_model_where_the_difference_is_beyond_chance() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    trace_data_set(here, "train.csv", 0..4, true);
    trace_data_set(here, "test.csv", 20..28, false);
    run(here, "train train.csv --name slow --out slow.json --window-s 1.4", 0);
    // Each trace now ends 1.27 s after its light, which is too soon for the model that looks for 1.4 s.
    for seed in 20..28 {
        let path = here.join(format!("{seed}-live.csv"));
        let rows: Vec<String> = std::fs::read_to_string(&path).unwrap().lines().take(55).map(String::from).collect();
        std::fs::write(path, rows.join("\n")).unwrap();
    }
    let text = run(here, "evaluate test.csv --model slow.json --compare reflex-default", 0).0;
    let expected = "slow did better on 0 subjects and reflex-default on 8, so reflex-default is the better";
    assert!(text.contains(expected), "{text}");
}

//! Rebuilds the models in `models/`: `cargo run --release --example built_in_models -- DATA_FOLDER`.
//!
//! The folder holds `traces/manifest.csv` and `runs/manifest.csv`, as described in `docs/models.md`.

#[path = "../tests/suite/common/real_traces.rs"]
mod real_traces;

use std::path::Path;

use irislive::model::{REFLEX_DEFAULT, SIMULATED_RIG};
use irislive::simulate::pair_data_set;
use irislive::study::{Label, PairSample, Trained, Training};
use rayon::prelude::*;

const CREDITS: [&str; 10] = [
    "Czajka and Becker 2018, github.com/aczajka/pupil-dynamics (CC BY 3.0)",
    "Salari and others, github.com/mh-salari/psa_data_quality",
    "github.com/sarahmbird/pupillometer_pipeline",
    "github.com/AngelaYuStat/SCoRES (MIT)",
    "github.com/PyPlr/cvd_pupillometry (MIT)",
    "S. Belgers, piprkit (MIT)",
    "github.com/LABSN-pubs/2016-JASA-pupil-deconv-methods",
    "github.com/HaochenIsMe/Investigation-of-the-Feasibility-of-Individual-Identification-Based-on-Pupil-Diameter-Changes-Caused",
    "github.com/TootEgozy/Visualize-VR",
    "github.com/matildaercolanelli/Auditory-Oddball-Pupillometry",
];
/// Not a seed that the demo, the tests or `simulate` use by default, so that their eyes are new to the model.
const RIG_SEED: u64 = 1000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let data = std::env::args().nth(1).ok_or("give the data folder")?;
    let reflex =
        Training { name: REFLEX_DEFAULT.into(), credits: CREDITS.map(String::from).into(), ..Training::default() };
    save(reflex.reflex(&real_traces::for_training(&real_traces::all_windows(Path::new(&data))), &[]))?;

    let pairs = pair_data_set(60, RIG_SEED).into_par_iter().map(|(subject, presentation, pair)| {
        let species = (!presentation.is_live()).then(|| presentation.to_string());
        let label = Label { name: subject.clone(), subject, species, source: Some("simulated".into()) };
        let capture = pair.six_frames().with_distance_mm(pair.distance_mm())?;
        PairSample::measure(&label, &capture).map(|sample| sample.map_err(|_| label))
    });
    let measured = pairs.collect::<Result<Vec<_>, _>>()?;
    let samples: Vec<PairSample> = measured.iter().flatten().cloned().collect();
    let retakes: Vec<Label> = measured.into_iter().filter_map(Result::err).collect();
    save(Training { name: SIMULATED_RIG.into(), ..Training::default() }.pair(&samples, &retakes))
}

fn save(trained: Trained) -> Result<(), Box<dyn std::error::Error>> {
    let model = trained.model?;
    print!("{}: {}\n{}", model.name(), model.content().provenance.procedure, model.default_point());
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("models/{}.json", model.name()));
    Ok(std::fs::write(path, model.to_json())?)
}

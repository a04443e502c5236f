//! The support vector machines.

use std::process::Command;

use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::{Example, Kernel, Settings, Svm};

const KERNELS: [Kernel; 5] = [
    Kernel::Dot,
    Kernel::Polynomial { d: 3 },
    Kernel::Rbf { r: 0.5 },
    Kernel::Anova { r: 0.5, d: 4, squared: false },
    Kernel::Anova { r: 0.7, d: 4, squared: true },
];

/// Two overlapping clouds.
fn clouds(count: usize, seed: u64) -> Vec<Example> {
    let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
    let mut example = |is_live: bool| {
        let features = [3.0, 40.0]
            .map(|scale| scale * (f64::from(is_live) + rng.random_range(-0.5..0.5) + rng.random_range(-0.5..0.5)));
        Example { features: features.into(), is_live }
    };
    (0..count).map(|index| example(index % 2 == 0)).collect()
}

fn train(kernel: Kernel, examples: &[Example]) -> crate::Result<Svm> {
    Settings { kernel, cost: 1.0 }.train(&examples.iter().collect::<Vec<_>>())
}

#[test]
fn every_kernel_learns_also_from_more_examples_than_fit_in_the_working_set() {
    let runs = KERNELS.into_iter().chain([Kernel::Tanh { a: 0.5, b: 0.5 }]).map(|kernel| (kernel, 200));
    for (kernel, count) in runs.chain([(Kernel::Rbf { r: 0.5 }, 6000)]) {
        let svm = train(kernel, &clouds(count, 1)).unwrap();
        let right =
            clouds(500, 2).iter().filter(|example| (svm.decide(&example.features) > 0.0) == example.is_live).count();
        assert!(right >= 450, "{kernel}: {right} of 500");
        assert!(svm.decide(&[1.0]).is_nan());
    }
}

#[test]
fn one_class_is_an_error() {
    let live: Vec<_> = clouds(20, 1).into_iter().filter(|example| example.is_live).collect();
    assert!(train(Kernel::Dot, &live).unwrap_err().message.contains("both classes"));
}

#[test]
#[ignore = "needs scikit-learn"]
fn decisions_agree_with_scikit_learn() {
    let (training, probes) = (clouds(200, 1), clouds(100, 2));
    let rows = |examples: &[Example]| examples.iter().map(|example| example.features.clone()).collect::<Vec<_>>();
    for kernel in KERNELS {
        let labels: Vec<bool> = training.iter().map(|example| example.is_live).collect();
        let task = json!({"kernel": kernel, "training": rows(&training), "labels": labels, "probes": rows(&probes)});
        let output = Command::new("python3")
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sklearn_decisions.py"))
            .arg(task.to_string())
            .output()
            .unwrap();
        let expected: Vec<f64> = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
        let svm = train(kernel, &training).unwrap();
        let furthest = probes
            .iter()
            .zip(&expected)
            .map(|(probe, expected)| (svm.decide(&probe.features) - expected).abs())
            .fold(0.0, f64::max);
        println!("{kernel}: at most {furthest:.1e} from scikit-learn");
        assert!(expected.len() == probes.len() && furthest < 1e-3, "{kernel}: {furthest}");
    }
}

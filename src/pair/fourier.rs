//! Daugman's test for printed patterns, which Lee and Son compare against (their Table 2).

use std::f32::consts::TAU;

use rustfft::FftPlanner;
use rustfft::num_complex::Complex32;

use super::View;
use crate::numeric::median;

/// The side of the square that is transformed, in pixels.
const SIDE: usize = 128;
/// Printers' dot screens lie above this frequency, in cycles a pixel.
const LOWEST_FREQUENCY: f32 = 0.15;

/// The tallest high-frequency peak of the iris's spectrum over the median there. A dot screen makes it large.
pub fn print_pattern_strength(view: &View) -> f32 {
    let (frame, centre) = (&view.frame, view.iris.outline.centre);
    let pixel =
        |centre: f32, step: usize, length: usize| ((centre + step as f32 - SIDE as f32 / 2.0) as usize).min(length - 1);
    let hann = |step: usize| 0.5 - 0.5 * (TAU * step as f32 / SIDE as f32).cos();
    let mut cells: Vec<Complex32> = (0..SIDE * SIDE)
        .map(|at| {
            let (column, row) = (at % SIDE, at / SIDE);
            let grey = frame.row(pixel(centre.y, row, frame.height()))[pixel(centre.x, column, frame.width())];
            (f32::from(grey) * hann(column) * hann(row)).into()
        })
        .collect();
    let transform = FftPlanner::new().plan_fft_forward(SIDE);
    for _ in 0..2 {
        transform.process(&mut cells);
        cells = (0..SIDE * SIDE).map(|at| cells[at % SIDE * SIDE + at / SIDE]).collect();
    }
    let frequency = |step: usize| step.min(SIDE - step) as f32 / SIDE as f32;
    let is_high = |at: &usize| frequency(at % SIDE).hypot(frequency(at / SIDE)) > LOWEST_FREQUENCY;
    let high: Vec<f32> = (0..SIDE * SIDE).filter(is_high).map(|at| cells[at].norm()).collect();
    high.iter().copied().fold(0.0, f32::max) / median(high.iter().copied()).max(1e-6)
}

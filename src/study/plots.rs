//! The charts of an evaluation report, as SVG.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal};

use super::{CzajkaRow, Evaluation};
use crate::model::Kind;
use crate::rates::{RULED_OUT, Scores, Trials};
use crate::{Code, Error, Result};

const LIVE: RGBColor = RGBColor(0, 114, 178);
const ATTACK: RGBColor = RGBColor(213, 94, 0);
/// Okabe and Ito's colours, which stay apart for colour-blind readers.
const OTHERS: [RGBColor; 6] =
    [ATTACK, RGBColor(0, 158, 115), RGBColor(204, 121, 167), LIVE, RGBColor(230, 159, 0), RGBColor(86, 180, 233)];
/// The rates marked on a DET curve's axes. Its ends are the first and the last.
const DET_TICKS: [f64; 7] = [0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.5];
/// With more labels on an axis, they run into each other.
const MOST_LABELS: usize = 7;
/// A chart draws at most this many points of one series. More would only grow the page.
const MOST_POINTS: usize = 2000;
/// An axis runs this share of its span beyond its values, and treats a span as at least this wide.
const AXIS_MARGIN: f64 = 0.04;
const LEAST_SPAN: f64 = 0.1;
/// A DET curve's axes start this many deviations before their first tick, so that a line there stays in view.
const DET_MARGIN: f64 = 0.1;
/// The axis of scores does not stretch below this to show a threshold, which may lie next to the score of −10.
const LOWEST_SHOWN_THRESHOLD: f64 = -3.0;
/// The threshold's line stands this many times as high as the highest bar.
const THRESHOLD_HEIGHT: f64 = 1.3;
/// The bars of a histogram of scores.
const BINS: usize = 40;
/// A chart's size. It is small, so that its text is still legible when it is scaled to a phone's width.
const SIZE_PX: (u32, u32) = (420, 320);

/// A drawing, and its legend. The page sets the legend under the drawing, where it covers no point.
pub(super) struct Chart {
    pub(super) svg: String,
    pub(super) legend: Vec<LegendKey>,
}

/// The name of one series, and its colour in CSS.
pub(super) struct LegendKey {
    pub(super) name: String,
    pub(super) colour: String,
}

/// One named set of points.
struct Series {
    name: String,
    colour: RGBColor,
    points: Vec<(f64, f64)>,
    is_line: bool,
}

/// A linear axis or, for a DET curve, one of normal deviates labelled as percentages.
struct Axis {
    title: &'static str,
    range: Range<f64>,
    is_deviates: bool,
}

impl Axis {
    fn over(title: &'static str, values: impl Iterator<Item = f64>) -> Self {
        let (least, most) =
            values.fold((f64::MAX, f64::MIN), |(least, most), value| (least.min(value), most.max(value)));
        let room = AXIS_MARGIN * (most - least).max(LEAST_SPAN);
        Self { title, range: if least <= most { least - room..most + room } else { 0.0..1.0 }, is_deviates: false }
    }

    fn det(title: &'static str) -> Self {
        Self { title, range: deviate(0.0) - DET_MARGIN..deviate(1.0), is_deviates: true }
    }

    fn linear(&self) -> plotters::coord::types::RangedCoordf64 {
        self.range.clone().into()
    }
}

impl Ranged for &Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        self.linear().map(value, limit)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if self.is_deviates { DET_TICKS.map(deviate).to_vec() } else { self.linear().key_points(hint) }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for &Axis {
    fn format_ext(&self, value: &f64) -> String {
        let shown = if self.is_deviates { 100.0 * Normal::standard().cdf(*value) } else { *value };
        ((shown * 1e3).round() / 1e3).to_string()
    }
}

fn deviate(rate: f64) -> f64 {
    Normal::standard().inverse_cdf(rate.clamp(DET_TICKS[0], DET_TICKS[DET_TICKS.len() - 1]))
}

fn draw(x: &Axis, y: &Axis, series: Vec<Series>) -> Result<Chart> {
    let key = |Series { name, colour: RGBColor(red, green, blue), .. }: &Series| LegendKey {
        name: name.clone(),
        colour: format!("#{red:02x}{green:02x}{blue:02x}"),
    };
    let (mut svg, legend) = (String::new(), series.iter().map(key).collect());
    paint(&mut svg, x, y, series).map_err(|cause| Error::new(Code::Internal, cause))?;
    Ok(Chart { svg, legend })
}

fn paint(svg: &mut String, x: &Axis, y: &Axis, series: Vec<Series>) -> Result<(), Box<dyn std::error::Error>> {
    let area = SVGBackend::with_string(svg, SIZE_PX).into_drawing_area();
    let mut chart =
        ChartBuilder::on(&area).margin(12).x_label_area_size(40).y_label_area_size(50).build_cartesian_2d(x, y)?;
    let font = ("sans-serif", 15);
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_labels(MOST_LABELS)
        .y_labels(MOST_LABELS)
        .bold_line_style(BLACK.mix(0.1))
        .x_desc(x.title)
        .y_desc(y.title)
        .label_style(font)
        .draw()?;
    for Series { colour, points, is_line, .. } in series {
        match is_line {
            true => chart.draw_series(LineSeries::new(points, colour.stroke_width(2)))?,
            false => {
                chart.draw_series(points.into_iter().map(|point| Circle::new(point, 3, colour.mix(0.5).filled())))?
            }
        };
    }
    Ok(area.present()?)
}

fn draw_fitted(titles: (&'static str, &'static str), series: Vec<Series>) -> Result<Chart> {
    let points = || series.iter().flat_map(|series| &series.points);
    let (x, y) =
        (Axis::over(titles.0, points().map(|point| point.0)), Axis::over(titles.1, points().map(|point| point.1)));
    draw(&x, &y, series)
}

/// NPCER against each species' APCER.
pub(super) fn det(scores: &Scores) -> Result<Chart> {
    let thresholds = crate::svm::spread(&scores.thresholds(), MOST_POINTS);
    let curve = |((species, trials), colour): ((&String, &Trials), &RGBColor)| {
        let mut points: Vec<_> =
            det_steps(trials, &scores.live, &thresholds).map(|(x, y)| (deviate(x), deviate(y))).collect();
        points.dedup();
        Series { name: species.clone(), colour: *colour, points, is_line: true }
    };
    let attacks = scores.attacks.iter().filter(|_| !scores.live.is_empty());
    draw(
        &Axis::det("attacks accepted (APCER), %"),
        &Axis::det("live called an attack (NPCER), %"),
        attacks.zip(OTHERS.iter().cycle()).map(curve).collect(),
    )
}

/// The corners of a DET curve, as `(APCER, NPCER)`. It is a staircase: an APCER between those of two thresholds takes
/// the stricter one, and so has its NPCER.
fn det_steps(attacks: &Trials, live: &Trials, thresholds: &[f64]) -> impl Iterator<Item = (f64, f64)> {
    thresholds.windows(2).flat_map(|pair| {
        let npcer = live.share_below(pair[1]);
        [(attacks.share_accepted(pair[0]), npcer), (attacks.share_accepted(pair[1]), npcer)]
    })
}

/// The scores of the captures that were not ruled out, as shares of their class.
pub(super) fn distributions(scores: &Scores, threshold: f64) -> Result<Chart> {
    let classes = [("live", LIVE, scores.live.clone()), ("attacks", ATTACK, scores.pooled_attacks())];
    let scored = classes
        .iter()
        .flat_map(|(.., trials)| trials.iter().map(|trial| trial.score))
        .filter(|&score| score > RULED_OUT);
    let Range { start, end } = Axis::over("", scored.chain([threshold.max(LOWEST_SHOWN_THRESHOLD)])).range;
    let edge = |bin: usize| start + (end - start) * bin as f64 / BINS as f64;
    let histogram = |(name, colour, trials): &(&str, RGBColor, Trials)| {
        let share = |bin| 100.0 * (trials.share_below(edge(bin + 1)) - trials.share_below(edge(bin)));
        let points = (0..BINS).flat_map(|bin| [(edge(bin), share(bin)), (edge(bin + 1), share(bin))]).collect();
        Series {
            name: format!("{name} ({} more ruled out)", trials.below(RULED_OUT.next_up())),
            colour: *colour,
            points,
            is_line: true,
        }
    };
    let mut series: Vec<Series> = classes.iter().filter(|(.., trials)| !trials.is_empty()).map(histogram).collect();
    let top = series.iter().flat_map(|series| &series.points).map(|point| point.1).fold(1.0, f64::max);
    series.push(Series {
        name: "threshold".into(),
        colour: BLACK,
        points: vec![(threshold, 0.0), (threshold, THRESHOLD_HEIGHT * top)],
        is_line: true,
    });
    draw_fitted(("score", "% of the class"), series)
}

/// Czajka's figure 5, or Lee and Son's figure 14.
pub(super) fn plane(evaluation: &Evaluation) -> Result<Chart> {
    let class = |(name, colour, is_live): (&str, RGBColor, bool)| {
        let members = evaluation.captures.iter().filter(|capture| capture.label.is_live() == is_live);
        Series {
            name: name.into(),
            colour,
            points: crate::svm::spread(&members.filter_map(|capture| capture.plane).collect::<Vec<_>>(), MOST_POINTS),
            is_line: false,
        }
    };
    let titles = match evaluation.kind {
        Kind::Reflex => ("score (−10 where ruled out)", "fit to a living pupil's curve"),
        Kind::Pair => ("F1, Purkinje distance", "F2, change of shadow"),
    };
    draw_fitted(titles, [("attacks", ATTACK, false), ("live", LIVE, true)].map(class).into())
}

/// Czajka's figures 6 to 8.
pub(super) fn error_by_window(rows: &[CzajkaRow]) -> Result<Chart> {
    let kernels: std::collections::BTreeSet<&String> = rows.iter().map(|row| &row.kernel).collect();
    type Rate = fn(&CzajkaRow) -> f64;
    let rates: [(&str, Rate); 2] = [("APCER", |row| row.apcer), ("NPCER", |row| row.npcer)];
    let lines = kernels.into_iter().flat_map(|kernel| rates.map(|rate| (kernel, rate))).zip(OTHERS).map(
        |((kernel, (name, rate)), colour)| {
            let points =
                rows.iter().filter(|row| row.kernel == *kernel).map(|row| (row.window_s, 100.0 * rate(row))).collect();
            Series { name: format!("{name}, {kernel}"), colour, points, is_line: true }
        },
    );
    draw_fitted(("observation time, s", "error, %"), lines.collect())
}

#[test]
fn a_det_curve_does_not_cut_across_a_block_of_tied_scores() {
    let live = (0..10).map(|index| (None, None, if index == 0 { RULED_OUT } else { 2.0 }));
    let attacks = (0..10).map(|index| (Some("print"), None, if index == 0 { 1.0 } else { RULED_OUT }));
    let scores = Scores::gather(live.chain(attacks));
    let corners: Vec<_> = det_steps(&scores.attacks["print"], &scores.live, &scores.thresholds()).collect();
    assert_eq!(corners[..2], [(1.0, 0.1), (0.1, 0.1)]);
}

//! The table that lists a data set's captures.

use std::path::{Path, PathBuf};

use super::label::{Label, RESTING};
use crate::capture::table::{self, Column, Table};
use crate::capture::{Flash, Limits, Picture, Timing, read_file};
use crate::error::fail;
use crate::model::Kind;
use crate::pair::PairCapture;
use crate::rates::plain_name;
use crate::reflex::CHALLENGE_S;
use crate::verify::Stimulus;
use crate::{Error, Result};

/// What is called each time that a capture has been measured, from any thread.
pub type OnProgress<'a> = &'a (dyn Fn() + Sync);

const PATH: Column = &["path"];
const SUBJECT: Column = &["subject"];
const LABEL: Column = &["label"];
const LIGHT_ON: Column = &["light_on_s"];
const FLASHES: Column = &["flashes"];
/// The columns of a pair's other images, in the order of [`PairCapture::FIELDS`].
const OTHER_PATHS: [Column; 5] = [&["side_path"], &["center2_path"], &["side2_path"], &["z_on_path"], &["z_off_path"]];

/// One capture.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// Who it is of, and what it is.
    pub label: Label,
    /// The clip, trace or centre-lit image.
    pub path: PathBuf,
    /// A reflex's first light. A pair has none, nor has a recording of a resting pupil.
    pub flash: Option<Flash>,
    /// All its lights, in order.
    pub flashes: Vec<Flash>,
    /// A clip's frame times.
    pub timing: Timing,
    other_paths: [Option<PathBuf>; 5],
    distance_mm: Option<f64>,
}

/// The captures of one method.
///
/// ```
/// use irislive::model::Kind;
/// use irislive::study::Manifest;
///
/// let table = "path,subject,label,light_on_s\nclips/001.mp4,p01,live,0.5\n";
/// let manifest = Manifest::parse(table.as_bytes(), "data".as_ref())?;
/// assert_eq!(manifest.kind(), Kind::Reflex);
/// assert!(manifest.rows()[0].path.starts_with("data/clips"));
/// # Ok::<(), irislive::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub(crate) kind: Kind,
    /// There is at least one, and all are of that kind.
    pub(crate) rows: Vec<Row>,
}

impl Manifest {
    /// The method that its captures are for.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Its captures, in order.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Reads the manifest at `path`. The paths in it are absolute, or relative to it.
    pub fn read(path: &Path) -> Result<Self> {
        let file = read_file(path, &Limits::default())?;
        Self::parse(&file, path.parent().unwrap_or(path)).map_err(|error| error.about(path.display()))
    }

    /// Parses a manifest whose relative paths start from `folder`.
    pub fn parse(file: &[u8], folder: &Path) -> Result<Self> {
        let mut rows = Vec::new();
        Table::for_each_row(&table::text(file), &[PATH, SUBJECT, LABEL], |cells| {
            Row::parse(cells, folder).map(|row| rows.push(row))
        })?;
        let kind = match rows.iter().filter(|row| row.is_pair()).count() {
            _ if rows.is_empty() => fail!(UnusableData, "the manifest lists no captures"),
            0 => Kind::Reflex,
            pairs if pairs == rows.len() => Kind::Pair,
            pairs => fail!(
                UnusableData,
                "{pairs} of the {} rows have a side_path; list pairs and reflexes apart",
                rows.len()
            ),
        };
        Ok(Self { kind, rows })
    }
}

impl Row {
    fn parse(cells: &table::Row, folder: &Path) -> Result<Self> {
        // Manifests written on Windows separate folders with backslashes.
        let locate = |name: &str| folder.join(name.replace('\\', "/"));
        let species = match cells.required_text(LABEL)?.to_lowercase().as_str() {
            "live" | "bonafide" | "bona fide" | "bona_fide" => None,
            "attack" => Some(plain_name(cells.value(&["species"])?.unwrap_or("attack"))),
            other => return Err(Error::invalid(LABEL[0], format!("{other:?} is neither live nor attack"))),
        };
        let mut other_paths: [Option<PathBuf>; 5] = Default::default();
        for (path, column) in other_paths.iter_mut().zip(OTHER_PATHS) {
            *path = cells.value(column)?.map(locate);
        }
        let flashes = match (cells.value(FLASHES)?, cells.number(LIGHT_ON)?) {
            _ if other_paths[0].is_some() => Vec::new(),
            (Some(_), Some(_)) => {
                return Err(Error::invalid(FLASHES[0], "give either flashes or light_on_s, not both"));
            }
            (Some(list), None) => parse_flashes(list)?,
            (None, Some(on_s)) => vec![Flash::new(on_s, cells.number(&["light_off_s"])?)?],
            (None, None) if species.as_deref() == Some(RESTING) => Vec::new(),
            (None, None) => return Err(Error::missing(LIGHT_ON[0])),
        };
        let name = cells.required_text(PATH)?;
        Ok(Self {
            label: Label {
                name: name.to_owned(),
                // One person in two spellings would land on both sides of a split.
                subject: plain_name(cells.required_text(SUBJECT)?),
                species,
                source: cells.value(&["source"])?.map(str::to_lowercase),
            },
            path: locate(name),
            flash: flashes.first().copied(),
            flashes,
            timing: Timing::from_fields(cells.number(&["fps"])?, None)?,
            other_paths,
            distance_mm: cells.number(&["distance_mm"])?,
        })
    }

    /// Whether it lists a pair, and not a reflex.
    pub fn is_pair(&self) -> bool {
        self.other_paths[0].is_some()
    }

    /// When its recording has shown all that a model which looks `window_s` past a light can use.
    pub(super) fn end_s(&self, window_s: f64) -> f64 {
        match self.flashes[..] {
            [] => f64::INFINITY,
            [flash] => Stimulus::Light(flash).end_s(window_s),
            [.., last] => last.on_s + window_s.max(CHALLENGE_S),
        }
    }

    /// Reads a pair row's images.
    pub fn pair(&self, limits: &Limits) -> Result<PairCapture> {
        let path = |at: usize| if at == 0 { Some(&self.path) } else { self.other_paths[at - 1].as_ref() };
        PairCapture::gather(|at| path(at).map(|path| Picture::read(path, None, limits)).transpose(), self.distance_mm)
    }
}

/// Reads `on:off on:off …`, in seconds with either decimal mark.
fn parse_flashes(list: &str) -> Result<Vec<Flash>> {
    let wrong = || Error::invalid(FLASHES[0], format!("{list:?} is not on:off on:off …, in seconds and in order"));
    let seconds = |text: &str| text.replace(',', ".").parse::<f64>().ok();
    let flash = |pair: &str| {
        let (on, off) = pair.split_once(':')?;
        Flash::new(seconds(on)?, Some(seconds(off)?)).ok()
    };
    let flashes = list.split_whitespace().map(flash).collect::<Option<Vec<Flash>>>().ok_or_else(wrong)?;
    if flashes.is_sorted_by(|one, next| one.on_s < next.on_s) { Ok(flashes) } else { Err(wrong()) }
}

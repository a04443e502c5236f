//! The table that lists a data set's captures.

use std::path::{Path, PathBuf};

use super::Label;
use crate::capture::table::{self, Column, Table};
use crate::capture::{Flash, Limits, Picture, Timing, read_file};
use crate::error::fail;
use crate::model::Kind;
use crate::pair::PairCapture;
use crate::{Error, Result};

const PATH: Column = &["path"];
const SUBJECT: Column = &["subject"];
const LABEL: Column = &["label"];
const LIGHT_ON: Column = &["light_on_s"];
/// The columns of a pair's other images, in the order of [`PairCapture::FIELDS`].
const OTHER_PATHS: [Column; 5] = [&["side_path"], &["center2_path"], &["side2_path"], &["z_on_path"], &["z_off_path"]];

/// One capture.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// Who it is of, and what it is.
    pub label: Label,
    /// The clip, trace or centre-lit image.
    pub path: PathBuf,
    /// A reflex's light. A pair has none.
    pub flash: Option<Flash>,
    /// A clip's frame times.
    pub timing: Timing,
    other_paths: [Option<PathBuf>; 5],
    distance_mm: Option<f64>,
}

/// The captures of one method.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    /// Which method.
    pub kind: Kind,
    /// The captures.
    pub rows: Vec<Row>,
}

impl Manifest {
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
        let kind = match rows.iter().filter(|row| row.flash.is_none()).count() {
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
            "attack" => Some(cells.value(&["species"])?.unwrap_or("attack").to_lowercase()),
            other => return Err(Error::invalid(LABEL[0], format!("{other:?} is neither live nor attack"))),
        };
        let mut other_paths: [Option<PathBuf>; 5] = Default::default();
        for (path, column) in other_paths.iter_mut().zip(OTHER_PATHS) {
            *path = cells.value(column)?.map(locate);
        }
        let flash = match other_paths[0] {
            Some(_) => None,
            None => Some(Flash::new(cells.required_number(LIGHT_ON)?, cells.number(&["light_off_s"])?)?),
        };
        let name = cells.required_text(PATH)?;
        Ok(Self {
            label: Label {
                name: name.to_owned(),
                // One person in two spellings would land on both sides of a split.
                subject: cells.required_text(SUBJECT)?.to_lowercase(),
                species,
                source: cells.value(&["source"])?.map(str::to_lowercase),
            },
            path: locate(name),
            flash,
            timing: Timing::from_fields(cells.number(&["fps"])?, None)?,
            other_paths,
            distance_mm: cells.number(&["distance_mm"])?,
        })
    }

    /// Reads a pair row's images.
    pub fn pair(&self, limits: &Limits) -> Result<PairCapture> {
        let path = |at: usize| if at == 0 { Some(&self.path) } else { self.other_paths[at - 1].as_ref() };
        PairCapture::gather(|at| path(at).map(|path| Picture::read(path, None, limits)).transpose(), self.distance_mm)
    }
}

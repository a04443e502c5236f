//! JPEG 2000 images.

use hayro_jpeg2000::{DecodeSettings, DecoderContext, Image};

use super::{Frame, corrupt};
use crate::Result;
use crate::error::fail;

/// The decoder sets memory aside for every tile, and for every layer of every code block, before it reads any. A few
/// header bytes could ask for gigabytes. These admit 64-pixel tiles, or 32-pixel blocks in 60 layers, at 4096×4096.
const MOST_TILES: u64 = 4096;
const MOST_BLOCK_LAYERS: u64 = 3 << 20;
const MOST_COMPONENTS: u64 = 4;

/// Markers, from ISO/IEC 15444-1 annex A.
const SIZE: u64 = 0xff51;
const CODING_STYLE: u64 = 0xff52;
const COMPONENT_STYLE: u64 = 0xff53;
const TILE_PART: u64 = 0xff90;
const TILE_DATA: u64 = 0xff93;

/// What the decoder holds for each sample (coefficients, their inverse transform and the result, as floats), and for
/// each layer of each code block.
const BYTES_A_SAMPLE: u64 = 15;
const BYTES_A_BLOCK_LAYER: u64 = 160;

/// The image's size, and the most memory that decoding it takes.
pub(super) fn outline(file: &[u8]) -> Result<((usize, usize), usize)> {
    let header = header(file)?;
    let scratch_bytes = codestreams(file).filter_map(Demands::of).map(|demands| demands.scratch_bytes()).max();
    Ok(((header.width() as usize, header.height() as usize), scratch_bytes.unwrap_or(0) as usize))
}

fn header(file: &[u8]) -> Result<Image<'_>> {
    let settings = DecodeSettings { strict: true, ..Default::default() };
    let header = Image::new(file, &settings).map_err(corrupt("JPEG 2000"))?;
    if header.color_space().num_channels() > 3 {
        fail!(UnsupportedFormat, "the JPEG 2000 image is neither grey nor RGB");
    }
    if !codestreams(file).all(|stream| Demands::of(stream).is_some_and(|demands| demands.is_modest())) {
        fail!(LimitExceeded, "the JPEG 2000 header asks for too many components, tiles or code blocks");
    }
    Ok(header)
}

pub(super) fn read(file: &[u8]) -> Result<Frame> {
    let (header, mut context) = (header(file)?, DecoderContext::default());
    let image = header.decode(&mut context).map_err(corrupt("JPEG 2000"))?;
    let planes = image.components();
    let (width, height) = (header.width() as usize, header.height() as usize);
    let mut samples = vec![0; width * height * planes.len()];
    for (channel, plane) in planes.iter().enumerate() {
        let brightest = 2f32.powi(plane.bit_depth().into()) - 1.0;
        for (sample, value) in samples[channel..].iter_mut().step_by(planes.len()).zip(plane.samples()) {
            *sample = (value.min(brightest) + 0.5) as u16;
        }
    }
    Frame::from_deep_samples(width, height, planes.len(), &samples)
}

fn number(bytes: &[u8], at: usize, length: usize) -> Option<u64> {
    Some(bytes.get(at..)?.get(..length)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

/// The file itself if it is a bare codestream, or else those in its boxes.
fn codestreams(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_bare = file.starts_with(&[0xff]);
    let after =
        |rest: &[u8]| number(rest, 0, 4).and_then(|length| if length == 1 { number(rest, 8, 8) } else { Some(length) });
    let boxes = std::iter::successors((!is_bare).then_some(file), move |rest| {
        rest.get(after(rest).filter(|&length| length >= 8)? as usize..)
    });
    let boxed = boxes.filter(|rest| rest.get(4..8) == Some(b"jp2c"));
    let streams = boxed.filter_map(|rest| rest.get(if number(rest, 0, 4) == Some(1) { 16 } else { 8 }..));
    streams.chain(is_bare.then_some(file))
}

/// The most that any header of a codestream asks for.
#[derive(Default)]
struct Demands {
    pixels: u64,
    tiles: u64,
    components: u64,
    layers: u64,
    blocks: u64,
}

impl Demands {
    /// Walks the main header and each tile's, up to the end or to any damage, which is the decoder's to report.
    fn of(stream: &[u8]) -> Option<Self> {
        let (mut demands, mut at, mut next_part) = (Self::default(), 2, 0);
        while let Some((marker, length)) = number(stream, at, 2).zip(number(stream, at + 2, 2)) {
            let field = |offset: usize, length: usize| number(stream, at + offset, length);
            match marker {
                SIZE => demands.add_size(field)?,
                CODING_STYLE => {
                    demands.layers = demands.layers.max(field(6, 2)?);
                    demands.add_style(field(4, 1)?, |offset| field(9 + offset, 1))?;
                }
                COMPONENT_STYLE => demands.add_style(field(5, 1)?, |offset| field(6 + offset, 1))?,
                TILE_PART => next_part = at + field(6, 4)? as usize,
                TILE_DATA if next_part <= at => break,
                _ => {}
            }
            at = if marker == TILE_DATA { next_part } else { at + 2 + length as usize };
        }
        Some(demands)
    }

    fn add_size(&mut self, field: impl Fn(usize, usize) -> Option<u64>) -> Option<()> {
        let (width, height) = (field(6, 4)?, field(10, 4)?);
        self.pixels = width * height;
        self.tiles = width.div_ceil(field(22, 4)?.max(1)) * height.div_ceil(field(26, 4)?.max(1));
        self.components = field(38, 2)?;
        Some(())
    }

    /// Counts the code blocks of each resolution, which are cut down to its precincts where those are smaller.
    fn add_style(&mut self, flags: u64, byte: impl Fn(usize) -> Option<u64>) -> Option<()> {
        let (levels, across, down) = (byte(0)?.min(32), byte(1)? + 2, byte(2)? + 2);
        let mut blocks = 0u64;
        for resolution in 0..=levels {
            let precinct = if flags & 1 == 1 { byte(5 + resolution as usize)? } else { 0xff };
            let halvings = 2 * (levels - resolution) + across.min(precinct & 15) + down.min(precinct >> 4);
            blocks = blocks.saturating_add(self.pixels.unbounded_shr(halvings as u32));
        }
        self.blocks = self.blocks.max(blocks);
        Some(())
    }

    fn scratch_bytes(&self) -> u64 {
        let blocks = self.blocks.saturating_mul(self.layers * BYTES_A_BLOCK_LAYER);
        self.pixels.saturating_mul(BYTES_A_SAMPLE).saturating_add(blocks).saturating_mul(self.components)
    }

    fn is_modest(&self) -> bool {
        self.tiles <= MOST_TILES
            && self.components <= MOST_COMPONENTS
            && self.blocks.saturating_mul(self.components * self.layers) <= MOST_BLOCK_LAYERS
    }
}

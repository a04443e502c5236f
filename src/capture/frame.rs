//! The grey image that everything is measured on.

use bytes::Bytes;
use image::ImageEncoder;
use image::codecs::{jpeg::JpegEncoder, png::PngEncoder};

use crate::Result;
use crate::error::fail;
use crate::numeric::vectorised;

/// An 8-bit grey image, row by row from the top. Cloning shares the pixels.
///
/// ```
/// let pixels = vec![0u8; 640 * 480]; // as a camera's driver gives them
/// let frame = irislive::capture::Frame::new(640, 480, pixels)?;
/// assert_eq!(frame.row(479).len(), 640);
/// # Ok::<(), irislive::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Frame {
    width: usize,
    height: usize,
    pixels: Bytes,
}

/// Eye images are biometric data, so no log line can show the pixels.
impl std::fmt::Debug for Frame {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Frame({}×{})", self.width, self.height)
    }
}

impl Frame {
    /// Wraps `width × height` grey pixels without copying them.
    pub fn new(width: usize, height: usize, pixels: impl Into<Bytes>) -> Result<Self> {
        let pixels = pixels.into();
        if pixels.is_empty() || width.checked_mul(height) != Some(pixels.len()) {
            fail!(CorruptInput, "{} pixels do not make an image of {width}×{height}", pixels.len());
        }
        Ok(Self { width, height, pixels })
    }

    /// Makes a frame from interleaved 8-bit samples: grey, grey and alpha, RGB or RGBA.
    pub fn from_samples(width: usize, height: usize, channels: usize, samples: Vec<u8>) -> Result<Self> {
        let grey = match channels {
            1 => samples,
            2 => samples.iter().step_by(2).copied().collect(),
            3 => vectorised!(lumas::<3>(&samples)),
            4 => vectorised!(lumas::<4>(&samples)),
            _ => fail!(UnsupportedFormat, "an image of {channels} channels is neither grey nor RGB"),
        };
        Self::new(width, height, grey)
    }

    /// Makes a frame from interleaved samples of up to 16 bits.
    ///
    /// Cameras put 10 or 12 bits in either end of a 16-bit sample without saying so. The depth is therefore taken
    /// from the brightest sample, and the top 8 bits of that depth are kept.
    pub fn from_deep_samples(width: usize, height: usize, channels: usize, samples: &[u16]) -> Result<Self> {
        let brightest = match channels {
            2 | 4 => samples.chunks_exact(channels).flat_map(|pixel| &pixel[..channels - 1]).copied().max(),
            _ => vectorised!(samples.iter().copied().max()),
        };
        let bits = (u16::BITS - brightest.unwrap_or(0).leading_zeros()).next_multiple_of(2);
        let shift = bits.saturating_sub(8);
        Self::from_samples(width, height, channels, vectorised!(samples.iter().map(|v| (v >> shift) as u8).collect()))
    }

    /// Makes a grey frame from one byte a pixel, or from two, which `sample` puts together.
    pub(super) fn from_raw(size: (usize, usize), bytes: Bytes, sample: impl Fn([u8; 2]) -> u16) -> Result<Self> {
        if bytes.len() == size.0 * size.1 {
            return Self::new(size.0, size.1, bytes);
        }
        let samples: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| sample(pair)).collect();
        Self::from_deep_samples(size.0, size.1, 1, &samples)
    }

    /// Pixels in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Rows.
    pub fn height(&self) -> usize {
        self.height
    }

    /// All the pixels.
    pub fn pixels(&self) -> &[u8] {
        &self.pixels
    }

    /// The pixels of row `y`.
    pub fn row(&self, y: usize) -> &[u8] {
        &self.pixels[y * self.width..][..self.width]
    }

    /// The pixels, shared and not copied.
    pub fn into_bytes(self) -> Bytes {
        self.pixels
    }

    /// The frame with each grey replaced by its entry in `table`.
    pub fn map(&self, table: &[u8; 256]) -> Self {
        Self { pixels: self.pixels.iter().map(|&grey| table[usize::from(grey)]).collect::<Vec<_>>().into(), ..*self }
    }

    /// The frame with video's black, 16, moved to 0 and its white, 235, to 255.
    pub(super) fn to_full_range(&self) -> Self {
        const GAIN: u32 = (255 << 16) / 219;
        let mut pixels = self.pixels.to_vec();
        vectorised!(for grey in &mut pixels {
            *grey = ((u32::from((*grey).clamp(16, 235) - 16) * GAIN + (1 << 15)) >> 16) as u8;
        });
        Self { pixels: pixels.into(), ..*self }
    }

    /// The frame as a binary PGM file, the cheapest form to upload.
    pub fn to_pgm(&self) -> Vec<u8> {
        [format!("P5\n{} {}\n255\n", self.width, self.height).as_bytes(), self.pixels()].concat()
    }

    /// The frame as a PNG file.
    pub fn to_png(&self) -> Vec<u8> {
        let mut file = Vec::new();
        self.encode(PngEncoder::new(&mut file));
        file
    }

    /// The frame as a JPEG file, of a `quality` from 1 to 100.
    pub fn to_jpeg(&self, quality: u8) -> Vec<u8> {
        let mut file = Vec::new();
        self.encode(JpegEncoder::new_with_quality(&mut file, quality));
        file
    }

    fn encode(&self, encoder: impl ImageEncoder) {
        encoder
            .write_image(self.pixels(), self.width as u32, self.height as u32, image::ExtendedColorType::L8)
            .expect("a frame's size matches its pixels, and memory takes any write");
    }
}

/// Rec. 601 luma, as JPEG and video store it. The weights sum to 256, so grey stored as colour is unchanged.
#[inline(always)]
pub(super) fn luma(pixel: &[u8]) -> u8 {
    ((77 * u16::from(pixel[0]) + 150 * u16::from(pixel[1]) + 29 * u16::from(pixel[2]) + 128) >> 8) as u8
}

#[inline(always)]
fn lumas<const CHANNELS: usize>(samples: &[u8]) -> Vec<u8> {
    let mut grey = vec![0; samples.len() / CHANNELS];
    for (grey, pixel) in grey.iter_mut().zip(samples.as_chunks::<CHANNELS>().0) {
        *grey = luma(pixel);
    }
    grey
}

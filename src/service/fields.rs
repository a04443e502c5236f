//! Every field of every call: its name, its type and what it means. HTTP, gRPC, the OpenAPI description and the command
//! line all take them from here.

use crate::capture::Limits;
use crate::{Error, Result};

/// The longest text, in bytes.
const MOST_TEXT_BYTES: usize = 256;
/// An error quotes this much of a value, which is enough to recognise it.
const MOST_QUOTED_BYTES: usize = 40;
/// Room for one number of a list that is sent as text, with its separator.
const NUMBER_BYTES: usize = 40;

/// Declares [`Field`] and [`Fields`] from one list. A value's comment is what callers read about it.
macro_rules! fields {
    (
        files { $($(#[doc = $file_doc:literal])+ $file:ident $file_name:ident,)+ }
        values { $($(#[doc = $doc:literal])+ $variant:ident $name:ident: $type:ty,)+ }
    ) => {
        /// One field.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Field {
            $($(#[doc = $file_doc])+ $file,)+
            $($(#[doc = $doc])+ $variant,)+
        }

        /// The values that a call was given. Its files are not kept here.
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
        pub struct Fields {
            $($(#[doc = $doc])+ #[serde(skip_serializing_if = "Option::is_none")] pub $name: Option<$type>,)+
        }

        impl Field {
            /// Its name on every transport.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$file => stringify!($file_name),)+
                    $(Self::$variant => stringify!($name),)+
                }
            }

            /// What it means.
            pub fn help(self) -> &'static str {
                match self {
                    $(Self::$file => concat!($($file_doc),+).trim(),)+
                    $(Self::$variant => concat!($($doc),+).trim(),)+
                }
            }

            /// What it holds.
            pub fn r#type(self) -> FieldType {
                match self {
                    $(Self::$file => FieldType::File,)+
                    $(Self::$variant => <$type>::TYPE,)+
                }
            }
        }

        impl Fields {
            /// Takes a `value` of `field`, and says whether it is news. A list is appended to. Any other field may be
            /// repeated, but not changed.
            pub fn put(&mut self, field: Field, value: Value, limits: &Limits) -> Result<bool> {
                let taken = match field {
                    // An empty name would put everyone whose id is unset under one limit.
                    Field::Subject if matches!(value, Value::Text("")) => Err(invalid("it is empty")),
                    $(Field::$file)|+ => Err(invalid("this field is a file, and not text")),
                    $(Field::$variant => <$type>::put(&mut self.$name, value, &|count| field.check_count(count, limits)),)+
                };
                taken.map_err(|error| error.in_field(field.name()))
            }
        }
    };
}

fields! {
    files {
        /// The frames, in order: image files, or raw pixels of `width` by `height`.
        Frame frame,
        /// A video, archive, multi-page TIFF or file of raw frames, in place of frames. A check takes a trace here too.
        Clip clip,
        /// The centre-lit image.
        Center center,
        /// The side-lit image.
        Side side,
        /// The centre-lit image from the other side's lamps. The pair with less glare is judged.
        Center2 center2,
        /// The side-lit image from the other side's lamps.
        Side2 side2,
        /// The image with the Z-IR beam on.
        ZOn z_on,
        /// The image with the Z-IR beam off.
        ZOff z_off,
        /// The image.
        Image image,
    }
    values {
        /// Frames a second, with frame 0 at 0 s. A video has its own times.
        Fps fps: f64,
        /// The time of each frame in seconds, separated by commas, in place of `fps`.
        TimesS times_s: Vec<f64>,
        /// The time of each sample, in seconds.
        TS t_s: Vec<f64>,
        /// The pupil's size at each sample, in any unit, or `null` where it was not measured.
        Size size: Vec<f64>,
        /// What the sizes measure: `length`, which is the default, or `area`.
        SizeIs size_is: String,
        /// The header's text for a CSV table's column of times, if it is not `t_s`.
        TimeColumn time_column: String,
        /// The header's text for its column of pupil sizes, if it is not `size`.
        SizeColumn size_column: String,
        /// The unit of its times: `s`, `ms`, `us` or `ns`. `light_on_s` stays in seconds.
        TimeUnit time_unit: String,
        /// Which of its rows to read, as `COLUMN=VALUE`, where it holds both eyes or several trials.
        Rows rows: String,
        /// When the light came on, in seconds. A verdict needs either this or `challenge`.
        LightOnS light_on_s: f64,
        /// When the light went off. Left out, it is of unknown length, 0.2 s or more.
        LightOffS light_off_s: f64,
        /// A challenge's id, in place of the light's times.
        Challenge challenge: String,
        /// The pupil-to-iris ratio of the enrolled image, to which the best frame should be nearest.
        EnrolledRatio enrolled_ratio: f64,
        /// The distance to the eye, where the sensor knows it.
        DistanceMm distance_mm: f64,
        /// The width of raw pixels: one byte each, or two with the low byte first.
        Width width: u32,
        /// The height of raw pixels.
        Height height: u32,
        /// The model, if not the active one.
        Model model: String,
        /// The model for the pair, where `model` names the one for the sequence.
        PairModel pair_model: String,
        /// `default`, `apcer:X` or `npcer:X`.
        OperatingPoint operating_point: String,
        /// Whether to include the measurements. Where keys are set, this needs the admin key.
        Detail detail: bool,
        /// The caller's own name for the call, by which its record can be found.
        TransactionId transaction_id: String,
        /// The caller's own opaque name for the person, whose attempts are limited.
        Subject subject: String,
        /// Whether to include each best frame's iris as a PNG. It must come before frames that stream.
        ReturnFrames return_frames: bool,
        /// `live`, `attack` or `undetermined`.
        Verdict verdict: String,
        /// From this RFC 3339 time or date on.
        Since since: String,
        /// Before this time or date.
        Until until: String,
        /// The name of a key. Only the admin may give another's, and otherwise means all.
        Caller caller: String,
        /// The most records on a page, up to 1000. Left out, it is 50.
        Limit limit: u32,
        /// The `next` of the page before.
        Cursor cursor: String,
        /// Which frames of a clip to show, from 0, separated by commas. At most 8 are.
        Frames frames: Vec<f64>,
        /// The `request_id` of a verdict.
        RequestId request_id: String,
        /// Serve the model even though it was calibrated on no attacks.
        AcceptUnknownApcer accept_unknown_apcer: bool,
    }
}

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldType {
    /// An image or a clip.
    File,
    /// Any number.
    Number,
    /// A whole number from 0.
    Whole,
    /// True or false.
    Flag,
    /// One line of text.
    Text,
    /// A list of numbers.
    Numbers,
}

/// A value as a transport read it.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    /// Text, which may spell any type.
    Text(&'a str),
    /// A number.
    Number(f64),
    /// True or false.
    Flag(bool),
    /// A list, with NaN for `null`.
    Numbers(Vec<f64>),
}

impl Field {
    /// Refuses a list of `count` numbers that is too long for this field.
    pub fn check_count(self, count: usize, limits: &Limits) -> Result<()> {
        let checked = match self {
            Self::TS | Self::Size => limits.check_samples(count),
            _ => limits.check_frames(count),
        };
        checked.map_err(|error| error.in_field(self.name()))
    }

    /// Refuses `bytes` of this field in a form, before they are held.
    pub fn check_bytes(self, bytes: usize, limits: &Limits) -> Result<()> {
        let checked = match self.r#type() {
            FieldType::File => limits.check_frame_bytes(bytes),
            FieldType::Numbers => self.check_count(bytes / NUMBER_BYTES, limits),
            // UTF-16 takes twice the room, and a byte order mark.
            _ if bytes > 2 * MOST_TEXT_BYTES + 2 => Err(unfit_text()),
            _ => Ok(()),
        };
        checked.map_err(|error| error.in_field(self.name()))
    }
}

/// A type that a field may have.
trait Typed: PartialEq + Sized {
    const TYPE: FieldType;

    fn read(value: Value) -> Result<Self>;

    /// Puts `value` in `slot`, and says whether that changed it.
    fn put(slot: &mut Option<Self>, value: Value, _check_count: &dyn Fn(usize) -> Result<()>) -> Result<bool> {
        let new = Self::read(value)?;
        if slot.as_ref().is_some_and(|old| *old != new) {
            return Err(invalid("it was given twice, with different values"));
        }
        Ok(slot.replace(new).is_none())
    }
}

impl Typed for f64 {
    const TYPE: FieldType = FieldType::Number;

    fn read(value: Value) -> Result<Self> {
        match value {
            Value::Number(number) => Ok(number),
            Value::Text(text) => text.trim().parse().map_err(|_| value.is_not("a number")),
            _ => Err(value.is_not("a number")),
        }
    }
}

impl Typed for u32 {
    const TYPE: FieldType = FieldType::Whole;

    fn read(value: Value) -> Result<Self> {
        let whole = f64::read(value.clone()).ok().filter(|&number| f64::from(number as u32) == number);
        whole.map(|number| number as u32).ok_or_else(|| value.is_not("a whole number"))
    }
}

impl Typed for bool {
    const TYPE: FieldType = FieldType::Flag;

    fn read(value: Value) -> Result<Self> {
        match value {
            Value::Flag(flag) => Ok(flag),
            Value::Text(text) if text.trim().eq_ignore_ascii_case("true") => Ok(true),
            Value::Text(text) if text.trim().eq_ignore_ascii_case("false") => Ok(false),
            _ => Err(value.is_not("true or false")),
        }
    }
}

impl Typed for String {
    const TYPE: FieldType = FieldType::Text;

    fn read(value: Value) -> Result<Self> {
        match value {
            Value::Text(text) if text.len() > MOST_TEXT_BYTES || text.contains(char::is_control) => Err(unfit_text()),
            Value::Text(text) => Ok(text.to_owned()),
            _ => Err(value.is_not("text")),
        }
    }
}

impl Typed for Vec<f64> {
    const TYPE: FieldType = FieldType::Numbers;

    fn read(value: Value) -> Result<Self> {
        match value {
            Value::Numbers(numbers) => Ok(numbers),
            Value::Text(text) => items(text).map(|item| f64::read(Value::Text(item))).collect(),
            _ => Err(value.is_not("a list of numbers")),
        }
    }

    fn put(slot: &mut Option<Self>, value: Value, check_count: &dyn Fn(usize) -> Result<()>) -> Result<bool> {
        let list = slot.get_or_insert_default();
        if let Value::Text(text) = value {
            check_count(items(text).count())?;
        }
        let more = Self::read(value)?;
        check_count(list.len() + more.len())?;
        list.extend(more);
        Ok(true)
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(|letter: char| letter.is_whitespace() || ",[]".contains(letter)).filter(|item| !item.is_empty())
}

impl Value<'_> {
    fn is_not(&self, expected: &str) -> Error {
        match self {
            Self::Text(text) => {
                invalid(format!("{:?} is not {expected}", &text[..text.floor_char_boundary(MOST_QUOTED_BYTES)]))
            }
            _ => invalid(format!("expected {expected}")),
        }
    }
}

fn invalid(problem: impl ToString) -> Error {
    Error::new(crate::Code::InvalidField, problem)
}

fn unfit_text() -> Error {
    invalid(format!("it may have up to {MOST_TEXT_BYTES} bytes, and no control characters"))
}

//! The calls, and the fields that each takes.

use super::Field;
use crate::{Code, Error, Result};

/// The calls that take a capture, which the operator may close.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::IntoStaticStr, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum CallKind {
    /// Frames or a clip
    Sequence,
    /// Frames as they are captured, over gRPC
    Stream,
    /// Pupil sizes
    Trace,
    /// Centre-lit and side-lit images
    Pair,
    /// A sequence and a pair
    Combined,
    /// One image's measurements, the check of a capture, and the console's pictures
    Inspect,
}

/// Every call that needs a key. It is spelt as its `operationId` in the OpenAPI description.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::EnumIter, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the routes describe each")]
pub enum Method {
    Sequence,
    Stream,
    Trace,
    Pair,
    Combined,
    Inspect,
    Check,
    Preview,
    Sample,
    Challenge,
    Verification,
    Search,
    ClearAttempts,
    #[strum(serialize = "list")]
    ListModels,
    #[strum(serialize = "import")]
    ImportModel,
    #[strum(serialize = "export")]
    ExportModel,
    #[strum(serialize = "delete")]
    DeleteModel,
    #[strum(serialize = "activate")]
    ActivateModel,
    #[strum(serialize = "roll_back")]
    RollBackModel,
    ModelHistory,
}

impl Method {
    /// The fields that it takes. Any other is refused.
    pub fn fields(self) -> impl Iterator<Item = Field> + Clone {
        use Field::*;
        const LIGHT: &[Field] = &[LightOnS, LightOffS, Challenge];
        const FRAMES: &[Field] = &[Frame, Fps, TimesS, EnrolledRatio, ReturnFrames];
        const TABLE: &[Field] = &[SizeIs, TimeColumn, SizeColumn, TimeUnit, Rows];
        const PAIR: &[Field] = &[Center, Side, Center2, Side2, ZOn, ZOff, DistanceMm];
        const PIXELS: &[Field] = &[Width, Height];
        const VERDICT: &[Field] = &[Model, OperatingPoint, Detail, TransactionId, Subject];
        let groups: &[&[Field]] = match self {
            Self::Sequence => &[FRAMES, &[Clip], LIGHT, PIXELS, VERDICT],
            Self::Stream => &[FRAMES, LIGHT, PIXELS, VERDICT],
            Self::Trace => &[&[TS, Size], TABLE, LIGHT, VERDICT],
            Self::Pair => &[PAIR, &[ReturnFrames], PIXELS, VERDICT],
            Self::Combined => &[FRAMES, &[Clip], LIGHT, PAIR, PIXELS, VERDICT, &[PairModel]],
            Self::Inspect => &[&[Image], PIXELS],
            Self::Check => {
                &[&[Frame, Clip, Fps, TimesS, LightOnS], TABLE, &[Center, Side, Center2, Side2, ZOn, ZOff], PIXELS]
            }
            Self::Preview => &[&[Image, Clip, Frames], PIXELS],
            Self::Verification => &[&[RequestId]],
            Self::Challenge => &[&[TransactionId, Subject]],
            Self::Search => &[&[TransactionId, Subject, Verdict, Since, Until, Caller, Limit, Cursor]],
            Self::ClearAttempts => &[&[Subject, Caller]],
            Self::ActivateModel => &[&[AcceptUnknownApcer]],
            Self::Sample
            | Self::ListModels
            | Self::ImportModel
            | Self::ExportModel
            | Self::DeleteModel
            | Self::RollBackModel
            | Self::ModelHistory => &[],
        };
        groups.iter().copied().flatten().copied()
    }

    /// Its field of that name.
    pub fn field(self, name: &str) -> Result<Field> {
        self.fields().find(|field| field.name() == name).ok_or_else(|| {
            let taken = self.fields().map(Field::name).collect::<Vec<_>>().join(", ");
            let taken = if taken.is_empty() { "none" } else { &taken };
            Error::new(Code::UnknownField, format!("this call has no such field; it takes {taken}")).in_field(name)
        })
    }

    /// The kind of capture that it takes, if it takes one.
    pub fn kind(self) -> Option<CallKind> {
        match self {
            Self::Sequence => Some(CallKind::Sequence),
            Self::Stream => Some(CallKind::Stream),
            Self::Trace => Some(CallKind::Trace),
            Self::Pair => Some(CallKind::Pair),
            Self::Combined => Some(CallKind::Combined),
            Self::Inspect | Self::Check | Self::Preview | Self::Sample => Some(CallKind::Inspect),
            _ => None,
        }
    }

    /// Whether it ends in a verdict.
    pub fn is_verify(self) -> bool {
        self.kind().is_some_and(|kind| kind != CallKind::Inspect)
    }

    /// Whether only the admin may call it.
    pub fn needs_admin(self) -> bool {
        matches!(
            self,
            Self::ImportModel | Self::DeleteModel | Self::ActivateModel | Self::RollBackModel | Self::ClearAttempts
        )
    }
}

//! Request messages as the service's fields and files.

use bytes::Bytes;

use super::proto::{CombinedRequest, InspectRequest, PairRequest, SequenceRequest};
use crate::Result;
use crate::service::{Fields, Upload, fields_of};

/// What one message brings.
pub(super) struct Parts {
    fields: Fields,
    files: Vec<(&'static str, Option<Bytes>)>,
}

impl Parts {
    /// Adds it all to `upload`, and says whether there was a frame among it.
    pub(super) async fn add_to(self, upload: &mut Upload) -> Result<bool> {
        upload.add_fields(self.fields)?;
        let mut has_frame = false;
        for (field, file) in self.files.into_iter().filter_map(|(field, file)| Some((field, file?))) {
            has_frame |= field == "frame";
            upload.add_file(field, file).await?;
        }
        Ok(has_frame)
    }
}

/// Messages and [`Fields`] use the same names, so each conversion is two lists of them.
macro_rules! parts_of {
    ($message:ty, fields: [$($field:ident),+], files: [$($file:ident),+]) => {
        impl From<$message> for Parts {
            #[allow(clippy::needless_update, reason = "one message has every field")]
            fn from(message: $message) -> Self {
                Self {
                    fields: fields_of!(message: $($field),+),
                    files: vec![$((stringify!($file), message.$file)),+],
                }
            }
        }
    };
}

parts_of!(InspectRequest, fields: [width, height], files: [image]);
parts_of!(
    SequenceRequest,
    fields: [
        fps, times_s, light_on_s, light_off_s, challenge, enrolled_ratio, width, height, model, operating_point, detail,
        transaction_id
    ],
    files: [frame, clip]
);
parts_of!(
    PairRequest,
    fields: [distance_mm, width, height, model, operating_point, detail, transaction_id],
    files: [center, side, center2, side2, z_on, z_off]
);
parts_of!(
    CombinedRequest,
    fields: [
        fps, times_s, light_on_s, light_off_s, challenge, enrolled_ratio, distance_mm, width, height, model, pair_model,
        operating_point, detail, transaction_id
    ],
    files: [frame, clip, center, side, center2, side2, z_on, z_off]
);

//! How a reader asks for memory that its input's length does not show.

use crate::Result;

/// A limit on memory that several captures share. A few bytes of an archive, a TIFF or a video can stand for hundreds
/// of megabytes, so their readers ask here before they allocate.
pub trait Budget: Send + Sync {
    /// Sets `bytes` aside, and blocks until that is possible or is refused.
    fn reserve(&self, bytes: usize) -> Result<Box<dyn Reservation>>;

    /// Whether the capture is no longer wanted, so that all that was reserved for it should be given back.
    fn is_withdrawn(&self) -> bool;
}

/// Memory that is set aside until this is dropped.
pub trait Reservation: Send + Sync {
    /// Gives back all but `bytes`.
    fn shrink_to(&mut self, bytes: usize);
}

/// The budget of a program that reads one capture at a time, which [`Limits`](super::Limits) alone bound.
pub struct Unlimited;

impl Budget for Unlimited {
    fn reserve(&self, _: usize) -> Result<Box<dyn Reservation>> {
        Ok(Box::new(Self))
    }

    fn is_withdrawn(&self) -> bool {
        false
    }
}

impl Reservation for Unlimited {
    fn shrink_to(&mut self, _: usize) {}
}

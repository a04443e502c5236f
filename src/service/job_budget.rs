//! A request's memory budget, as the jobs on the worker pool see it.

use std::sync::Arc;

use tokio::runtime::Handle;

use super::resources::{Need, Permit, RequestResources};
use crate::Result;
use crate::capture::{Budget, Picture, Reservation};

/// What measuring an image holds for each of its pixels.
const MEASURING_BYTES_A_PIXEL: usize = 2;

/// A request's budget on a thread that may block.
#[derive(Clone)]
pub(super) struct JobBudget {
    resources: Arc<RequestResources>,
    runtime: Handle,
}

impl JobBudget {
    pub(super) fn new(resources: Arc<RequestResources>) -> Self {
        Self { resources, runtime: Handle::current() }
    }

    pub(super) fn acquire(&self, need: Need) -> Result<Permit> {
        self.runtime.block_on(self.resources.acquire(need))
    }

    /// Room to decode and measure `picture`.
    pub(super) fn scratch_for(&self, picture: &Picture) -> Result<Permit> {
        let (width, height) = picture.size();
        self.acquire(Need::Scratch(picture.scratch_bytes().max(MEASURING_BYTES_A_PIXEL * width * height)))
    }
}

impl Budget for JobBudget {
    fn reserve(&self, bytes: usize) -> Result<Box<dyn Reservation>> {
        Ok(Box::new(self.acquire(Need::Scratch(bytes))?))
    }

    fn is_withdrawn(&self) -> bool {
        self.resources.is_leaving()
    }
}

impl Reservation for Permit {
    fn shrink_to(&mut self, bytes: usize) {
        self.shrink_scratch(bytes);
    }
}

//! Who holds how much of what all requests share, and who gives way when it runs out.
//!
//! A lone key may hold everything. When a request finds too little left, the newest requests of the key that holds
//! most are shed to make room, for as long as that key holds more than the asker's would. Shares thus even out, with
//! no quota to set.

mod request;
mod shared;
mod usage;

pub(super) use request::{Permit, RequestResources};
pub(super) use shared::SharedResources;
pub(super) use usage::{Amounts, Need, Resource};

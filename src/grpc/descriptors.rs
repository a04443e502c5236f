//! The proto file, compiled.

/// The compiled proto file, as a `FileDescriptorSet`.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
/// The full name of its one service.
pub(super) const SERVICE_NAME: &str = "irislive.v1.Liveness";

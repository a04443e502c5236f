//! Generates the gRPC code from `proto/`, with no need for `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    println!("cargo::rerun-if-changed=migrations");
    #[cfg(feature = "server")]
    {
        let mut compiler = protox::Compiler::new(["proto"])?;
        compiler.include_imports(true).include_source_info(true).open_file("irislive/v1/liveness.proto")?;
        std::fs::write(
            std::path::Path::new(&std::env::var("OUT_DIR")?).join("descriptors.bin"),
            compiler.encode_file_descriptor_set(),
        )?;
        // A reply is read from the JSON of the same answer.
        let mut builder = tonic_prost_build::configure();
        for message in
            ["Verdict", "Reason", "OperatingPoint", "Rate", "Model", "BestFrame", "Circle", "Challenge", "Flash"]
        {
            builder = builder.message_attribute(
                format!(".irislive.v1.{message}"),
                "#[derive(serde::Deserialize)] #[serde(default)]",
            );
        }
        for (field, reader) in
            [("Verdict.verdict", "read_outcome"), ("Verdict.detail", "read_struct"), ("BestFrame.png", "read_base64")]
        {
            builder = builder.field_attribute(
                format!(".irislive.v1.{field}"),
                format!("#[serde(deserialize_with = \"super::replies::{reader}\")]"),
            );
        }
        builder
            .build_server(false)
            .bytes(".")
            .boxed(".irislive.v1.StreamUpdate.update.verdict")
            .compile_fds(compiler.file_descriptor_set())?;
    }
    Ok(())
}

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
        tonic_prost_build::configure()
            .build_server(false)
            .bytes(".")
            .boxed(".irislive.v1.StreamUpdate.update.verdict")
            .compile_fds(compiler.file_descriptor_set())?;
    }
    Ok(())
}

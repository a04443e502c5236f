//! The costliest bodies that the default limits admit, and ways to hold on to the service. The benchmarks use these too.

use std::io::{Cursor, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use bytes::Bytes;
use irislive::http::multipart::Form;

const MIB: usize = 1 << 20;
const FILE_BYTES: usize = 32 * MIB;
const SIDE: u32 = 4096;

/// One HTTP request.
#[derive(Clone)]
pub struct Post {
    pub name: &'static str,
    pub path: &'static str,
    pub content_type: &'static str,
    pub body: Bytes,
}

impl Post {
    /// Sends it on a connection of its own, and gives the status, unless the connection broke.
    pub fn send(&self, address: &str, key: &str) -> Option<u16> {
        let mut stream = self.begin(address, key)?;
        // A refusal may come, and the connection close, before all is written.
        let _ = stream.write_all(&self.body);
        let mut status = [0; 12];
        stream.read_exact(&mut status).ok()?;
        str::from_utf8(&status[9..]).ok()?.parse().ok()
    }

    /// Sends only its head.
    pub fn begin(&self, address: &str, key: &str) -> Option<TcpStream> {
        let mut stream = TcpStream::connect(address).ok()?;
        stream.set_read_timeout(Some(Duration::from_secs(150))).ok()?;
        let Self { path, content_type, body, .. } = self;
        let head = format!(
            "POST {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nAuthorization: Bearer {key}\r\n\
             Content-Type: {content_type}\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        stream.write_all(head.as_bytes()).ok().map(|()| stream)
    }
}

/// `start`, then `unit` repeated up to the limit on a file, then `end`.
fn filled(start: &str, unit: &[u8], end: &str) -> Vec<u8> {
    [start.as_bytes(), &unit.repeat((FILE_BYTES - start.len() - end.len()) / unit.len()), end.as_bytes()].concat()
}

/// Makes each in turn, since together they are a third of a gigabyte.
pub fn traces() -> impl Iterator<Item = Post> {
    type Body = fn() -> Vec<u8>;
    let bodies: [(&str, &str, Body); 12] = [
        ("a row of commas", "text/csv", || filled("t_s,size\n", b",", "")),
        ("a header of commas", "text/csv", || filled("", b",", "")),
        ("a row of quoted line breaks", "text/csv", || filled("t_s,size\n", b"\"\n\",", "")),
        ("blank rows", "text/csv", || filled("t_s,size\n", b",\n", "")),
        ("rows of zeros", "text/csv", || filled("t_s,size\n", b"0,0\n", "")),
        ("a table that is not UTF-8", "text/csv", || filled("t_s,size\n", b"a\xff", "")),
        ("JSON behind blanks, sent as a table", "text/csv", || {
            filled(&format!("{:50000}{{\"t_s\":[", ""), b"0,", "0]}")
        }),
        ("a list of zeros", "application/json", || filled("{\"t_s\":[", b"0,", "0]}")),
        ("a name in UTF-16", "application/json", || {
            let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
            [wide("\u{feff}{\"\\n"), wide("眼").repeat(FILE_BYTES / 2 - 20), wide("\":0}")].concat()
        }),
        ("a string in a list", "application/json", || filled("{\"t_s\":[\"", b"\x7f", "\"]}")),
        ("nested lists", "application/json", || filled("{\"t_s\":", b"[", "")),
        ("the most samples, with detail", "application/json", || {
            let t_s: Vec<f64> = (0..200_000).map(|index| f64::from(index) / 1e5).collect();
            let size: Vec<f64> = t_s.iter().map(|t_s| 4.0 - (t_s - 0.7).clamp(0.0, 0.6)).collect();
            serde_json::json!({"t_s": t_s, "size": size, "detail": true}).to_string().into_bytes()
        }),
    ];
    let path = "/v1/verify/trace?light_on_s=0.5";
    bodies.into_iter().map(move |(name, content_type, body)| Post { name, path, content_type, body: body().into() })
}

fn form(name: &'static str, path: &'static str, parts: &[(&str, &[u8])]) -> Post {
    let mut form = Form::default();
    parts.iter().for_each(|(field, content)| _ = form.add(field, content));
    Post { name, path, content_type: Form::CONTENT_TYPE, body: form.finish() }
}

fn sequence(name: &'static str, parts: &[(&str, &[u8])]) -> Post {
    form(name, "/v1/verify/sequence?fps=30&light_on_s=0", parts)
}

/// Captures that are small and decode to much, and those that are held whole.
pub fn captures() -> Vec<Post> {
    let deep = image::DynamicImage::ImageRgba16(image::ImageBuffer::new(SIDE, SIDE));
    let mut png = Cursor::new(Vec::new());
    deep.write_to(&mut png, image::ImageFormat::Png).unwrap();
    let (png, mut tiff) = (png.into_inner(), Cursor::new(Vec::new()));
    let encoder = tiff::encoder::TiffEncoder::new(&mut tiff).unwrap();
    let mut encoder = encoder.with_compression(tiff::encoder::Compression::Packbits);
    encoder.write_image::<tiff::encoder::colortype::RGBA16>(SIDE, SIDE, deep.as_rgba16().unwrap()).unwrap();
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..4 {
        zip.start_file(format!("{index}.pgm"), zip::write::SimpleFileOptions::default().compression_level(Some(1)))
            .unwrap();
        zip.write_all(&[&b"P5 4096 4095 65535\n"[..], &vec![1; 2 * 4096 * 4095]].concat()).unwrap();
    }
    let six = ["center", "side", "center2", "side2", "z_on", "z_off"].map(|field| (field, &png[..]));
    vec![
        sequence("deep PNG frames", &[("frame", &png[..]); 6]),
        sequence("a deep TIFF clip", &[("clip", &tiff.into_inner())]),
        sequence("a zip of large frames", &[("clip", &zip.finish().unwrap().into_inner())]),
        sequence("a held clip of 150 MiB", &[("clip", &vec![0; 150 * MIB])]),
        sequence("a list of times", &[("times_s", &filled("", b"0,", ""))]),
        form("a pair of six deep PNGs", "/v1/verify/pair", &six),
        form("a deep PNG to inspect", "/v1/inspect", &[("image", &png)]),
    ]
}

/// The file that ffmpeg makes with these options.
pub fn made_by_ffmpeg(options: &str, name: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let mut ffmpeg = Command::new("ffmpeg");
    assert!(
        ffmpeg
            .current_dir(&folder)
            .args(["-v", "error", "-f", "lavfi", "-i"])
            .args(options.split(' '))
            .arg(name)
            .status()
            .unwrap()
            .success()
    );
    std::fs::read(folder.path().join(name)).unwrap()
}

/// A small video that ffmpeg would decode in 2 GB.
pub fn video_bomb() -> Post {
    let options =
        "color=size=4096x4096:rate=30:duration=0.3 -pix_fmt yuv444p10le -preset ultrafast -refs 16 -threads 1";
    sequence("a video of huge frames", &[("clip", &made_by_ffmpeg(options, "a.mp4"))])
}

/// Those that take ffmpeg to make.
pub fn captures_from_ffmpeg() -> Vec<Post> {
    let jpeg2000 = made_by_ffmpeg("color=size=4096x4096 -frames:v 1 -pix_fmt gray16le -c:v libopenjpeg", "a.jp2");
    let video = made_by_ffmpeg(
        "testsrc=size=1920x1080:rate=30:duration=1.3 -pix_fmt yuv420p -preset ultrafast -refs 16",
        "a.mp4",
    );
    vec![
        video_bomb(),
        sequence("JPEG 2000 frames", &[("frame", &jpeg2000[..]); 4]),
        sequence("a full HD video", &[("clip", &video)]),
    ]
}

/// The usual limit on open files is less than a crowd of connections needs.
pub fn allow_many_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    }
}

/// Connections that have sent `bytes` of a request's head, and no key.
pub fn half_open(address: &str, count: usize, bytes: usize) -> Vec<TcpStream> {
    allow_many_files();
    let head = format!("POST /v1/verify/trace HTTP/1.1\r\nX-Filler: {}", "x".repeat(bytes));
    let open = |_| {
        let mut stream = TcpStream::connect(address).unwrap();
        // The service may close it at any time.
        let _ = stream.write_all(head.as_bytes());
        stream
    };
    (0..count).map(open).collect()
}

/// The memory that a container would be charged for `process`: its own, its children's, and its held clips'.
pub fn charged_bytes(process: u32) -> usize {
    let entries = |folder: &str| {
        std::fs::read_dir(format!("/proc/{process}/{folder}")).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    let is_clip = |file: &std::path::PathBuf| {
        std::fs::read_link(file).is_ok_and(|target| target.to_string_lossy().contains("irislive-clip"))
    };
    let resident = |process: &str| {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        // Until a new child has become ffmpeg, it shows its parent's memory.
        let is_counted = status.contains("ffmpeg") || status.contains(&format!("\nPPid:\t{}\n", std::process::id()));
        status.split("VmRSS:").nth(1).filter(|_| is_counted)?.split_whitespace().next()?.parse::<usize>().ok()
    };
    let children: String = entries("task").flat_map(|task| std::fs::read_to_string(task.join("children"))).collect();
    let kilobytes: usize = children.split_whitespace().chain([&*process.to_string()]).filter_map(resident).sum();
    1024 * kilobytes
        + entries("fd").filter(is_clip).flat_map(std::fs::metadata).map(|clip| clip.len() as usize).sum::<usize>()
}

//! A real Prometheus on loopback, with a past that `promtool` fills in.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::Command;

use quotum_testkit::{Http, Process, Run, Value, free_port, json, prometheus, wait_until};
use tempfile::TempDir;

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// Samples that are being written, and then the blocks that were made of them.
pub struct Past {
    /// The time of the last sample, a little before the present and on no whole minute.
    pub now: i64,
    interval: usize,
    folder: TempDir,
    text: BufWriter<File>,
}

impl Past {
    /// With a sample every so many seconds.
    pub fn new(interval: usize) -> Past {
        let folder = TempDir::new().unwrap();
        let text = BufWriter::new(File::create(folder.path().join("samples")).unwrap());
        Past { now: jiff::Timestamp::now().as_second() / MINUTE * MINUTE - 53, interval, folder, text }
    }

    /// Records a series for the last `length` seconds. `value` is told how long ago a sample was taken.
    pub fn record(&mut self, series: &str, length: i64, value: impl Fn(i64) -> Option<f64>) {
        for ago in (0..=length).rev().step_by(self.interval) {
            if let Some(value) = value(ago) {
                writeln!(self.text, "{series} {value} {}", self.now - ago).unwrap();
            }
        }
    }

    pub fn backfill(&mut self) {
        writeln!(self.text, "# EOF").and_then(|()| self.text.flush()).unwrap();
        let mut promtool = prometheus("promtool");
        // It reads the whole text again for each block.
        promtool.args(["tsdb", "create-blocks-from", "--max-block-duration=2000h", "openmetrics", "samples", "blocks"]);
        promtool.current_dir(self.folder.path()).run();
        fs::remove_file(self.folder.path().join("samples")).unwrap();
    }

    pub fn serve(&self, flags: &[&str]) -> Server {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        Command::new("cp").arg("-R").arg(self.folder.path().join("blocks")).arg(folder.path().join("data")).run();
        let query_log = folder.path().join("queries.log");
        fs::write(folder.path().join("prometheus.yml"), json!({"global": {"query_log_file": query_log}}).to_string())
            .unwrap();
        let mut command = prometheus("prometheus");
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--storage.tsdb.retention.time=90d"]);
        command.arg(format!("--web.listen-address=127.0.0.1:{port}")).args(flags).current_dir(folder.path());
        let mut process = Process::spawn(&command, folder.path().join("log"));
        wait_until("Prometheus", || {
            assert_eq!(process.exit_status(), None, "{}", process.log());
            let log = process.log();
            log.contains("Server is ready to receive web requests") && log.contains("Listening on")
        });
        Server { port, query_log, _process: process, _folder: folder }
    }
}

pub struct Server {
    pub port: u16,
    query_log: PathBuf,
    _process: Process,
    _folder: TempDir,
}

impl Server {
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The `query`, `start`, `end` and `step` of everything that it has been asked.
    pub fn queries(&self) -> Vec<Value> {
        let log = fs::read_to_string(&self.query_log).unwrap_or_default();
        log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["params"].take()).collect()
    }

    /// Posts a form to `/api/v1/ENDPOINT`, and gives the body of a successful answer.
    pub fn ask(&self, endpoint: &str, fields: &[(&str, String)], encoding: &str) -> Vec<u8> {
        let encoded = |text| percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC);
        let form: Vec<String> = fields.iter().map(|(name, value)| format!("{name}={}", encoded(value))).collect();
        let request = http::Request::post(format!("/api/v1/{endpoint}")).header("accept-encoding", encoding);
        let request = request.header("content-type", "application/x-www-form-urlencoded");
        let reply = Http::plain(self.port).call(request.body(form.join("&").into()).unwrap());
        assert!(reply.is_ok(), "{fields:?}: {reply:?}");
        reply.body.into()
    }
}

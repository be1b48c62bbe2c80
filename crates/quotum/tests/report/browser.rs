//! Headless Chromium, driven over its DevTools pipe. It is `chromium` on the PATH, or else `$QUOTUM_TEST_CHROMIUM`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Value,
    events: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    pub fn open(page: &Path) -> Self {
        let profile = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        // Chromium reads commands from descriptor 3 and answers on 4.
        command.args(["-c", r#"exec "${QUOTUM_TEST_CHROMIUM:-chromium}" "$@" 3<&0 4>&1 >/dev/null"#, "sh"]);
        command.args(["--headless", "--remote-debugging-pipe", "--disable-gpu", "--no-first-run", "--disable-sync"]);
        command.args(["--disable-background-networking", "--disable-component-update", "--disable-quic"]);
        command.args(["--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1280,900"]);
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        // Its sandbox refuses to start as root.
        command.args((profile.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, replies, session: Value::Null, events: Vec::new(), _profile: profile };

        let target = browser.call("Target.createTarget", &json!({"url": "about:blank"}))["targetId"].take();
        let attached = browser.call("Target.attachToTarget", &json!({"targetId": target, "flatten": true}));
        browser.session = attached["sessionId"].clone();
        for domain in ["Page", "Runtime", "Network", "Log"] {
            browser.call(&format!("{domain}.enable"), &json!({}));
        }
        browser.call("Page.navigate", &json!({"url": format!("file://{}", page.display())}));
        while browser.eval("location.protocol + document.readyState") != "file:complete" {
            std::thread::yield_now();
        }
        browser
    }

    pub fn call(&mut self, method: &str, params: &Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": params});
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        // If it is gone, the read below says so.
        let _ = self.process.stdin.as_mut().unwrap().write_all(format!("{request}\0").as_bytes());
        loop {
            let mut text = Vec::new();
            self.replies.read_until(0, &mut text).unwrap();
            assert_eq!(text.pop(), Some(0), "Chromium ended: is it installed?");
            let mut message: Value = serde_json::from_slice(&text).unwrap();
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    pub fn eval(&mut self, expression: &str) -> Value {
        let mut outcome = self.call("Runtime.evaluate", &json!({"expression": expression, "returnByValue": true}));
        assert!(outcome["exceptionDetails"].is_null(), "{expression}: {outcome}");
        outcome["result"]["value"].take()
    }

    /// The parameters of the events of one kind so far.
    pub fn events(&self, method: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["method"] == method).map(|event| &event["params"]).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium quits, with its children, when the pipe closes.
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}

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
        browser.go_to(page, "");
        browser
    }

    /// Loads a page afresh. `fragment` is empty or begins with `#`.
    pub fn go_to(&mut self, page: &Path, fragment: &str) {
        for (url, protocol) in
            [("about:blank".into(), "about:"), (format!("file://{}{fragment}", page.display()), "file:")]
        {
            self.call("Page.navigate", &json!({"url": url}));
            self.wait_until(&format!("location.protocol == '{protocol}' && document.readyState == 'complete'"));
        }
    }

    /// An expression may fail while a page is being replaced, which counts as not yet.
    pub fn wait_until(&mut self, condition: &str) {
        quotum_testkit::wait_until(condition, || {
            self.try_call("Runtime.evaluate", &json!({"expression": condition}))["result"]["result"]["value"] == true
        });
    }

    /// The width of the window, in CSS pixels.
    pub fn resize(&mut self, width: u32) {
        let metrics = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", &metrics);
    }

    pub fn click(&mut self, selector: &str) {
        self.eval(&format!("document.querySelector({}).click()", json!(selector)));
    }

    /// The text that a reader sees in each of these elements, with one space between words.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let visible = format!("[...document.querySelectorAll({})].filter(it => it.checkVisibility())", json!(selector));
        serde_json::from_value(self.eval(&format!("{visible}.map(it => it.innerText.replace(/\\s+/g, ' ').trim())")))
            .unwrap()
    }

    /// The names in the rows that a reader sees.
    pub fn rows(&mut self, list: &str) -> Vec<String> {
        let rows = format!("[...document.querySelectorAll('#{list} .row')].filter(row => row.offsetParent)");
        let names = self.eval(&format!("{rows}.map(row => row.querySelector('.name').firstChild.data.trimEnd())"));
        serde_json::from_value(names).unwrap()
    }

    pub fn call(&mut self, method: &str, params: &Value) -> Value {
        let mut answer = self.try_call(method, params);
        assert!(answer["error"].is_null(), "{method}: {answer}");
        answer["result"].take()
    }

    fn try_call(&mut self, method: &str, params: &Value) -> Value {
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
            let message: Value = serde_json::from_slice(&text).unwrap();
            if message["id"] == 1 {
                return message;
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

//! Headless Chromium, driven through its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value as Json, json};

use crate::support::{Sandbox, wait_until};

/// Chromium reads commands from descriptor 3 and answers on 4. Root can't use its sandbox.
const START: &str = "exec chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage \
    --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=profile \
    --remote-debugging-pipe 3<&0 4>&1 >/dev/null";

pub struct Browser {
    child: Child,
    answers: BufReader<ChildStdout>,
    target: Json,
    calls: u64,
    events: Vec<Json>,
    _home: Sandbox,
}

impl Browser {
    pub fn open(page: &Path) -> Self {
        Self::open_with(page, |_| {})
    }

    /// `prepare` changes the browser's settings before the page loads.
    pub fn open_with(page: &Path, prepare: impl FnOnce(&mut Self)) -> Self {
        let home = Sandbox::new();
        let mut command = home.command("sh", "-c");
        let mut child =
            command.arg(START).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut browser =
            Self { child, answers, target: Json::Null, calls: 0, events: Vec::new(), _home: home };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": tab["targetId"], "flatten": true});
        browser.target = browser.call("Target.attachToTarget", attach)["sessionId"].take();
        for domain in ["Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        let size = json!({"width": 1280, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        browser.call("Emulation.setDeviceMetricsOverride", size);
        prepare(&mut browser);
        browser.call("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        browser.wait_for("location.protocol == 'file:' && document.readyState == 'complete'");
        browser
    }

    pub fn call(&mut self, method: &str, parameters: Json) -> Json {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": parameters});
        if !self.target.is_null() {
            call["sessionId"] = self.target.clone();
        }
        self.child.stdin.as_mut().unwrap().write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "chromium is missing, or has ended");
            let mut message: Json = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    pub fn value(&mut self, script: &str) -> Json {
        let mut answer =
            self.call("Runtime.evaluate", json!({"expression": script, "returnByValue": true}));
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    /// The script must end in a boolean: a promise or an element would pass for true at once.
    pub fn wait_for(&mut self, script: &str) {
        wait_until(script, || self.value(script).as_bool().expect(script));
    }

    /// The text of each such element that is not hidden.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll('{selector}')]");
        let texts = self
            .value(&format!("{all}.filter(e => !e.closest('[hidden]')).map(e => e.textContent)"));
        serde_json::from_value(texts).unwrap()
    }

    /// The left, top, right and bottom of an element, in pixels of the window.
    pub fn bounds(&mut self, selector: &str) -> [f64; 4] {
        let it = format!("document.querySelector('{selector}').getBoundingClientRect()");
        let sides =
            self.value(&format!("{{ const r = {it}; [r.left, r.top, r.right, r.bottom] }}"));
        serde_json::from_value(sides).unwrap()
    }

    /// Moves the mouse to this share of an element's width, until the tip shows.
    pub fn hover(&mut self, selector: &str, share: f64) -> String {
        let mut tips = Vec::new();
        self.call("Input.dispatchMouseEvent", json!({"type": "mouseMoved", "x": 0, "y": 0}));
        wait_until("the tip shows", || {
            let place = self.value(&format!(
                "{{ const e = document.querySelector('{selector}'); e.scrollIntoView({{block: 'center'}});
                    const r = e.getBoundingClientRect();
                    ({{type: 'mouseMoved', x: r.x + r.width * {share}, y: r.y + r.height / 2}}) }}"
            ));
            self.call("Input.dispatchMouseEvent", place);
            tips = self.texts("#tip");
            !tips.is_empty()
        });
        tips.remove(0)
    }

    /// Errors in the script or the console, and requests for anything but the page.
    pub fn complaints(&self) -> Vec<&Json> {
        let is_complaint = |event: &&Json| match event["method"].as_str() {
            Some("Network.requestWillBeSent") => event["params"]["type"] != "Document",
            other => matches!(other, Some("Runtime.exceptionThrown" | "Log.entryAdded")),
        };
        self.events.iter().filter(is_complaint).collect()
    }
}

impl Drop for Browser {
    /// It ends when its pipe closes.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}

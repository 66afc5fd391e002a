"""Headless Chromium, driven over its DevTools pipe."""

import json
import os
import subprocess
import time
from itertools import count

FLAGS = (
    "--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --no-first-run "
    "--disable-background-networking --disable-component-update --remote-debugging-pipe"
)


class Browser:
    """`complaints` gathers the page's exceptions, policy violations and requests."""

    def __init__(self, program, profile):
        # Chromium reads commands from descriptor 3 and answers on 4.
        line = f'exec "$@" {FLAGS} 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        options = (f"--user-data-dir={profile}", "--host-resolver-rules=MAP * ~NOTFOUND")
        self._process = subprocess.Popen(
            ["sh", "-c", line, "sh", program, *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._ids, self._pending, self._session = count(1), b"", {}
        self.complaints = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._receive()).get("id") != request["id"]:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, page, fragment=""):
        self.call("Page.navigate", url="about:blank")
        assert "errorText" not in self.call("Page.navigate", url=f"{page.as_uri()}#{fragment}")
        self._wait_for_load()

    def reload(self):
        self.js("window.isOld = true")
        self.call("Page.reload")
        self._wait_for_load()

    def back(self):
        self.js("new Promise(done => { addEventListener('hashchange', done); history.back() })")

    def press(self, key, code):
        for kind in ("rawKeyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code)

    def resize(self, width):
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)

    def boxes(self, selector):
        """The position and size of each matching element that a reader can see."""
        shown = f"{self._all(selector)}.filter(e => e.checkVisibility())"
        return self.js(f"{shown}.map(e => e.getBoundingClientRect().toJSON())")

    def js(self, code):
        reply = self.call(
            "Runtime.evaluate", expression=code, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        """The text of each matching element that a reader can see."""
        shown = f"{self._all(selector)}.filter(e => e.checkVisibility())"
        return self.js(f"{shown}.map(e => e.textContent)")

    def click(self, selector, text=""):
        self.js(f"{self._all(selector)}.find(e => e.textContent.includes({text!r})).click()")
        self.js("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def search(self, words):
        self.js("document.querySelector('input[type=search]').select()")
        self.call("Input.insertText", text=words)

    def close(self):
        self._session = {}
        self.call("Browser.close")
        self._process.communicate()

    def _wait_for_load(self):
        loaded = "location.protocol === 'file:' && document.readyState === 'complete'"
        while not self.js(f"{loaded} && !window.isOld"):
            time.sleep(0.01)

    def _all(self, selector):
        return f"[...document.querySelectorAll({selector!r})]"

    def _receive(self):
        while b"\0" not in self._pending:
            chunk = os.read(self._process.stdout.fileno(), 1 << 20)
            assert chunk, "Chromium has gone"
            self._pending += chunk
        text, _, self._pending = self._pending.partition(b"\0")
        message = json.loads(text)
        method = message.get("method")
        fetches = method == "Network.requestWillBeSent" and message["params"]["type"] != "Document"
        if fetches or method in ("Runtime.exceptionThrown", "Log.entryAdded"):
            self.complaints.append(message)
        return message

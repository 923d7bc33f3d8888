"""The report in a real Chromium, driven over its DevTools pipe."""

import base64
import json
import os
import re
import shutil
import subprocess

import pytest
from catalogs import Catalog, entry_file, model
from harness import BUILD
from snapshots import other

MARKUP = '</script><img src=x onerror="document.title=1"><!-- &amp; @rows@'


class Browser:
    def __init__(self, process):
        self.process = process
        self.session = {}
        self.events = []
        self.received = b""
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.received:
            chunk = os.read(self.process.stdout.fileno(), 1 << 20)
            assert chunk, "Chromium ended"
            self.received += chunk
        message, self.received = self.received.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while "id" not in (reply := self.receive()):
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def heard(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def open(self, catalog, width=1200, scheme="light", scripts=True):
        page = catalog.devpick.folder / "report.html"
        page.write_text(catalog.run("report").stdout)
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": width < 500}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        colours = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[colours])
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.events.clear()
        self.call("Page.navigate", url=page.as_uri())
        while not self.heard("Page.loadEventFired"):
            self.receive()

    def value(self, expression):
        options = {"returnByValue": True, "awaitPromise": True}
        return self.call("Runtime.evaluate", expression=expression, **options)["result"].get(
            "value"
        )

    def each(self, selector, expression="e.textContent"):
        shown = f"[...document.querySelectorAll('{selector}')].filter(e => e.checkVisibility())"
        return self.value(f"{shown}.map(e => {expression})")

    def names(self):
        return self.each("td:nth-child(2)")

    def click(self, selector):
        self.each(selector, "e.scrollIntoView({block: 'center'})")
        box, *_ = self.each(selector, "e.getBoundingClientRect().toJSON()")
        at = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **at)
        self.value("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def details(self):
        return dict(zip(self.each("dt"), self.each("dd")))

    def photograph(self, name):
        picture = self.call("Page.captureScreenshot")["data"]
        (BUILD / f"report-{name}.png").write_bytes(base64.b64decode(picture))


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    home = tmp_path_factory.mktemp("chromium")
    # It reads commands on descriptor 3 and answers on 4. The time limit ends a hung test.
    command = ["sh", "-c", 'exec timeout 120 chromium "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh"]
    command += ["--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe"]
    command += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += [f"--user-data-dir={home}"]
    env = {"PATH": os.environ["PATH"], "HOME": str(home)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, env=env, **pipes) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.heard("Runtime.exceptionThrown", "Log.entryAdded") == []
    assert len(chromium.heard("Network.requestWillBeSent")) == 1


@pytest.fixture
def catalog(devpick):
    def measured(fp32, bandwidth):
        return {"measured": {"fp32_gflops": fp32, "memory_gb_s": bandwidth}}

    catalog = Catalog(devpick)
    properties = {"properties": {"warp_size": 32, "extensions": ["one", "two"]}}
    catalog.add(model("Big", route=properties, **measured(50000, 3000)), label="rack 1")
    catalog.add(
        model("Big", route=properties, **measured(52000, 2800)),
        model("Small", gib=8, **measured(900, 90)),
        model(
            "Radeon", "6.4", vendor="amd", gib=24, fp32=9000, bandwidth=500, route={"api": "hip"}
        ),
        other("vulkan:0", "intel", "integrated"),
    )
    return catalog


def test_sorting_and_filtering(browser, catalog):
    browser.open(catalog)
    assert browser.names() == ["Radeon", "intel GPU", "Big", "Small"]
    assert browser.each("td:nth-child(3)") == ["discrete", "integrated", "discrete", "discrete"]
    assert browser.each("td a") == [record["id"] for record in catalog.records()]
    assert browser.each("td:nth-child(7)") == ["~9000", "", "51000", "900"]
    browser.click("th:nth-child(7) button")
    assert browser.names() == ["Big", "Radeon", "Small", "intel GPU"]
    browser.click("th:nth-child(7) button")
    assert browser.names() == ["Small", "Radeon", "Big", "intel GPU"]
    browser.each("#vendor", "(e.value = 'nvidia', e.dispatchEvent(new Event('change')))")
    assert browser.names() == ["Small", "Big"]
    browser.click("#words")
    browser.call("Input.insertText", text=" RACK cuda")
    assert browser.names() == ["Big"]
    assert browser.each("#count") == ["1 of 4 records"]
    assert len(browser.each("circle")) == 1


def test_the_chart_and_details(browser, catalog):
    browser.open(catalog)
    rated, big, small = browser.each("circle", "[e.cx.baseVal.value, e.cy.baseVal.value]")
    assert small[0] < rated[0] < big[0]
    assert small[1] > rated[1] > big[1]
    browser.click("circle.rated")
    assert browser.details()["Driver"] == "6.4"
    browser.click("dialog button")
    assert browser.details() == {}
    browser.click("tbody tr:nth-child(3)")
    details = browser.details()
    assert (details["warp_size"], details["extensions"]) == ("32", "one, two")
    assert details["2027-01-02 rack 1"] == "FP32 50,000 GFLOPS; Memory 3,000 GB/s"
    assert "Median of 2 readings" in browser.each("h3")


def test_names_stay_text(browser, devpick):
    catalog = Catalog(devpick)
    route = {"properties": {"version": MARKUP}}
    catalog.add(model(MARKUP, MARKUP, vendor=MARKUP, route=route), label=MARKUP)
    head = '{"api":"cuda","format":1,"name":"One","vendor":"acme"}'
    name, content = entry_file(head, "{" + MARKUP + "}")
    catalog.path(name).write_bytes(content)
    browser.open(catalog)
    assert browser.names() == [MARKUP, "One"]
    browser.click("tbody tr:first-child a")
    details = browser.details()
    assert details["Driver"] == details["Labels"] == details["version"] == MARKUP
    browser.click("dialog button")
    browser.click("tbody tr:last-child a")
    assert "damaged" in browser.details()["Error"]
    assert browser.value("[document.title, document.images.length]") == ["Device catalog", 0]


@pytest.mark.parametrize("width", [1200, 360])
def test_every_row_is_in_reach(browser, devpick, width):
    catalog = Catalog(devpick)
    browser.open(catalog, width)
    assert browser.each("#count") == ["0 records"]
    catalog.add(*(model(f"Card {index}") for index in range(450)))
    browser.open(catalog, width)
    assert len(browser.names()) == 200
    browser.click("#more")
    assert browser.names() == catalog.names()
    browser.open(catalog, width, scripts=False)
    assert browser.names() == catalog.names()


def luminance(colour):
    red, green, blue = ((int(part) / 255) ** 2.2 for part in re.findall(r"\d+", colour)[:3])
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [1080, 360])
def test_it_reads_well(browser, catalog, scheme, width):
    catalog.add(model("W" * 90, "Mesa 22.3.6 (LLVM 15.0.6)", fp32=None))
    browser.open(catalog, width, scheme)
    browser.photograph(f"{scheme}-{width}")
    assert browser.value("document.documentElement.scrollWidth") <= width
    page = luminance(*browser.each("body", "getComputedStyle(e).backgroundColor"))
    assert (page > 0.5) == (scheme == "light")
    for colour in browser.each("td, a, button, .note, #legend span", "getComputedStyle(e).color"):
        assert max(page, luminance(colour)) / min(page, luminance(colour)) >= 4.5
    browser.click("tbody tr:nth-child(3) a")
    browser.photograph(f"{scheme}-{width}-details")
    assert browser.each("dialog", "e.scrollWidth <= e.clientWidth") == [True]

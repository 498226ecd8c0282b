"""Open a page in headless Chromium and ask it a question."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH.")

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update",
]  # fmt: skip
WATCH = """<script>
const errors = [];
addEventListener("error", (event) => errors.push(event.message));
addEventListener("securitypolicyviolation", (event) => errors.push(event.blockedURI));
</script>"""


def chromium_command(file, *flags):
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    profile = f"--user-data-dir={file.parent / 'profile'}"
    return [CHROMIUM, *FLAGS, *as_root, profile, *flags, file.as_uri()]


def ask(page, body, folder):
    """What a JavaScript function with this body returns. Any script error fails the test."""
    probe = f"""<pre id="reply"></pre>
    <script>const reply = {{}};</script>
    <script>reply.value = (() => {{ {body} }})();</script>
    <script>document.getElementById("reply").textContent = JSON.stringify({{errors, ...reply}});
    </script></body>"""
    file = folder / "page.html"
    file.write_text(page.replace("<body>", f"<body>{WATCH}").replace("</body>", probe), "utf-8")
    command = chromium_command(file, "--dump-dom")
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120)
    reply = json.loads(html.unescape(re.search('<pre id="reply">(.*?)</pre>', dom.stdout)[1]))
    assert reply["errors"] == []
    return reply["value"]

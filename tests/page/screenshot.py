"""Usage: python3 -m page.screenshot PAGE.html PICTURE.png"""

import base64
import sys
from pathlib import Path

from .browser import open_browser

page, picture = map(Path, sys.argv[1:])
with open_browser() as browser:
    browser.open(page.resolve().as_uri())
    picture.write_bytes(base64.b64decode(browser.call("Page.captureScreenshot")["data"]))

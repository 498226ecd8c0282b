"""Fetching a source that is given by URL."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests

from covidst_dist.core.errors import InputError
from covidst_dist.data import limits
from covidst_dist.data.file_settings import Url

_SILENT_SECONDS = 60


def download(url: Url, folder: Path) -> Path:
    """The file, under the name that the URL gives it. Messages leave out the URL's secrets."""
    name = re.sub(r"[^\w .-]", "_", unquote(urlsplit(url).path.rpartition("/")[2]))[-100:]
    path = folder / (name.lstrip(".") or "download")
    try:
        with requests.get(url, stream=True, timeout=_SILENT_SECONDS) as reply:
            if not reply.ok:
                raise _refusal(url, f"the server answers {reply.status_code} {reply.reason}")
            stated = reply.headers.get("Content-Length", "")
            size = int(stated) if stated.isdigit() else 0
            with path.open("wb") as file:
                for piece in reply.iter_content(1 << 20):
                    if not file.tell() and re.match(rb"\s*<(!doctype )?html", piece, re.I):
                        raise _refusal(url, "it is a web page, and no file of data")
                    size = max(size, file.tell() + len(piece))
                    limits.check_limit(url.public, size, limits.MOST_FILE_BYTES, "bytes")
                    file.write(piece)
    except requests.RequestException as error:
        raise _refusal(url, f"the transfer failed ({type(error).__name__})") from None
    except OSError as error:
        raise _refusal(url, str(error.strerror)) from None
    return path


def _refusal(url: Url, cause: str) -> InputError:
    return InputError(
        f"Cannot fetch {url.public}: {cause}. Check the address, or save the file and give its "
        "path."
    )

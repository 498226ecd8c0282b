"""Files that appear whole or not at all, on a disk or in object storage."""

import os
import shutil
import tempfile
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from covidst_dist.core.errors import InputError
from covidst_dist.sweep.errors import StorageError

#: The file whose presence says that a Zarr store is complete.
ROOT_METADATA = "zarr.json"
#: The program's own files within a results folder.
STATE = ".covidst"
ABANDONED_AFTER_SECONDS = 3600


class Folder(ABC):
    """Names are relative, with forward slashes. Any number of processes may write at once."""

    location: str

    def path(self, name: str) -> str:
        return f"{self.location}/{name}"

    @abstractmethod
    def read(self, name: str) -> bytes | None:
        """A file's content, or None if there is no such file."""

    @abstractmethod
    def names(self, directory: str = "") -> list[str]:
        """What a directory holds; nothing if it does not exist."""

    @abstractmethod
    def published(self, directory: str) -> set[str]:
        """The complete Zarr stores in a directory."""

    @abstractmethod
    def on_disk(self, name: str) -> AbstractContextManager[Path]:
        """A file or directory, or a passing copy of it, for readers that need a path."""

    def write(self, name: str, content: bytes) -> None:
        self.write_chunks(name, [content])

    @abstractmethod
    def write_chunks(self, name: str, chunks: Iterable[bytes]) -> None: ...

    @abstractmethod
    def publish(self, name: str, files: Mapping[str, bytes]) -> None:
        """Create a Zarr store. If another writer is first, its store stands."""

    @abstractmethod
    def remove(self, name: str) -> None:
        """Delete a file or a directory, if it exists."""

    @abstractmethod
    def remove_abandoned(self) -> None:
        """Delete what killed writers left half written."""


class DiskFolder(Folder):
    """Writes elsewhere on the same file system, then renames."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.location = str(root)
        self._drafts = root / STATE / "drafts"

    def read(self, name: str) -> bytes | None:
        try:
            return (self.root / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def names(self, directory: str = "") -> list[str]:
        try:
            return sorted(os.listdir(self.root / directory))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def published(self, directory: str) -> set[str]:
        return {
            name
            for name in self.names(directory)
            if os.path.exists(self.path(f"{directory}/{name}/{ROOT_METADATA}"))
        }

    def on_disk(self, name: str) -> AbstractContextManager[Path]:
        return nullcontext(self.root / name)

    def write_chunks(self, name: str, chunks: Iterable[bytes]) -> None:
        with self._draft_of(name) as draft:
            with draft.open("wb") as stream:
                stream.writelines(chunks)
            draft.replace(self.root / name)

    def publish(self, name: str, files: Mapping[str, bytes]) -> None:
        target = self.root / name
        with self._draft_of(name) as draft:
            for directory in sorted({os.path.dirname(file) for file in files}):
                os.makedirs(f"{draft}/{directory}", exist_ok=True)
            for file, content in files.items():
                with open(f"{draft}/{file}", "wb") as stream:
                    stream.write(content)
            if target.exists() and not (target / ROOT_METADATA).exists():
                self.remove(name)
            try:
                draft.rename(target)
            except OSError:
                if not (target / ROOT_METADATA).exists():
                    raise

    def remove(self, name: str) -> None:
        if os.path.lexists(self.root / name):
            with self._draft_of(name) as draft, suppress(FileNotFoundError):
                (self.root / name).rename(draft)

    def remove_abandoned(self) -> None:
        for draft in self._drafts.glob("*"):
            with suppress(FileNotFoundError):
                if time.time() - draft.lstat().st_mtime > ABANDONED_AFTER_SECONDS:
                    _delete(draft)

    @contextmanager
    def _draft_of(self, name: str) -> Iterator[Path]:
        draft = self._drafts / uuid.uuid4().hex
        try:
            self._drafts.mkdir(parents=True, exist_ok=True)
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            yield draft
        except OSError as error:
            raise StorageError(
                f"Cannot write {self.path(name)}: {error.strerror or error}. Finished fits are "
                "kept: make room or restore access, then run the same command again."
            ) from error
        finally:
            if os.path.lexists(draft):
                _delete(draft)


class ObjectFolder(Folder):
    """An object appears whole by itself; a store's root metadata is written last."""

    def __init__(self, url: str) -> None:
        import fsspec

        self.location = url.rstrip("/")
        try:
            self._files, self._root = fsspec.url_to_fs(self.location, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(f"Cannot open {url}: {error}") from None

    def read(self, name: str) -> bytes | None:
        with self._reaching(), suppress(FileNotFoundError):
            return self._files.cat_file(f"{self._root}/{name}")
        return None

    def names(self, directory: str = "") -> list[str]:
        with self._reaching(), suppress(FileNotFoundError):
            root = f"{self._root}/{directory}".rstrip("/")
            paths = (path.rstrip("/") for path in self._files.ls(root, detail=False))
            return sorted({path.rpartition("/")[2] for path in paths if path != root})
        return []

    def published(self, directory: str) -> set[str]:
        with self._reaching():
            paths = self._files.find(f"{self._root}/{directory}")
        below = (path.removeprefix(f"{self._root}/{directory}/").partition("/") for path in paths)
        return {store for store, _, file in below if file == ROOT_METADATA}

    @contextmanager
    def on_disk(self, name: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as scratch:
            with self._reaching():
                self._files.get(f"{self._root}/{name}", f"{scratch}/copy", recursive=True)
            yield Path(scratch, "copy")

    def write(self, name: str, content: bytes) -> None:
        with self._reaching():
            self._files.pipe_file(f"{self._root}/{name}", content)

    def write_chunks(self, name: str, chunks: Iterable[bytes]) -> None:
        # Through a file, since an upload that is cut short would still be published when closed.
        with tempfile.NamedTemporaryFile() as draft:
            draft.writelines(chunks)
            draft.flush()
            with self._reaching():
                self._files.put_file(draft.name, f"{self._root}/{name}")

    def publish(self, name: str, files: Mapping[str, bytes]) -> None:
        if self.read(f"{name}/{ROOT_METADATA}") is not None:
            return
        arrays = {f"{self._root}/{name}/{f}": c for f, c in files.items() if f != ROOT_METADATA}
        with self._reaching():
            self._files.pipe(arrays)
        self.write(f"{name}/{ROOT_METADATA}", files[ROOT_METADATA])

    def remove(self, name: str) -> None:
        root = f"{self._root}/{name}"
        with self._reaching():
            # The root metadata goes first, so that a half-deleted store is not taken as whole.
            for path in sorted(self._files.find(root), key=f"{root}/{ROOT_METADATA}".__ne__):
                self._files.rm_file(path)

    def remove_abandoned(self) -> None:
        """Nothing to do: the next writer of a half-written store overwrites it."""

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        # Storage clients raise classes of their own for a missing credential or a dead endpoint.
        try:
            yield
        except Exception as error:
            raise StorageError(
                f"Cannot use {self.location}: {error}. Check the address, the credentials and "
                "the quota. Finished fits are kept."
            ) from error


def open_folder(location: str | os.PathLike[str]) -> Folder:
    """A directory, or a URL such as s3://bucket/prefix."""
    text = os.fspath(location).removeprefix("file://")
    if not text:
        raise InputError("The results folder has an empty name. Give a path, or . for this one.")
    if "://" in text:
        return ObjectFolder(text)
    root = Path(text).expanduser().absolute()
    if root.exists() and not root.is_dir():
        raise InputError(f"{text} is a file. Results need a folder.")
    return DiskFolder(root)


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
